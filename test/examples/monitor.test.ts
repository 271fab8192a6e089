import { expect } from 'chai';
import { apply, destroy, plan, Stack, type TaskOptions } from 'trueup';
import { assertPlan, checkTask, MemoryInventory } from 'trueup/testing';
import { Monitor, Uptime } from '../../docs/examples/monitor.js';
import { actions, failure } from '../support/expect.js';
import { TOKEN, UptimeServer } from './uptime-server.js';

describe('the example of a type with assigned IDs', () => {
  let server: UptimeServer;
  let inventory: MemoryInventory;
  let foreign: string[];
  const url = 'https://example.com/';
  const connections = () => [new Uptime({ url: server.url, token: TOKEN })];
  const own = () => [...server.monitors.keys()].filter((id) => !foreign.includes(id));
  function stackOf(names: string[], props = {}, options: TaskOptions = {}, name = 'site') {
    const stack = new Stack(name, { connections: connections(), inventory });
    for (const one of names) stack.add(Monitor, one, { url, ...props }, options);
    return stack;
  }

  beforeEach(async () => {
    server = await new UptimeServer().start();
    inventory = new MemoryInventory();
    // They look like the tasks' own, which so are never on the first page.
    foreign = [1, 2, 3].map(() => server.add({ url }));
  });
  afterEach(() => server.stop());

  it('passes checkTask, and leaves the monitors of others', async () => {
    await checkTask(
      Monitor,
      {
        name: 'home',
        props: { url, region: 'eu', intervalSeconds: 30 },
        changes: { url: `${url}health`, region: 'us', intervalSeconds: 10 },
        drift: ({ id }) => (server.monitors.get(id!).intervalSeconds = 600),
      },
      { connections: connections() },
    );
    expect([...server.monitors.keys()]).to.eql(foreign);
  });

  it('plans any number of tasks from one listing', async () => {
    const stack = stackOf(['a', 'b', 'c', 'd', 'e']);
    await apply(stack);
    server.log.length = 0;
    assertPlan(await plan(stack), {});
    expect(server.log.filter((line) => line === 'GET /monitors')).to.have.length(1);
  });

  it('makes one monitor if the answer is lost and the listing lags', async () => {
    server.listsLate = true;
    server.faults.push(['POST', 'hang up']);
    await apply(stackOf(['a']));
    expect(server.log.filter((line) => line === 'POST /monitors')).to.have.length(2);
    expect(own()).to.have.length(1);
  });

  it('waits out a rate limit, and takes no refusal for a missing monitor', async () => {
    server.faults.push(['GET', 429], ['POST', 503]);
    await apply(stackOf(['a']));
    for (const [status, code] of [
      [403, 'ACCESS_DENIED'],
      [500, 'TASK_FAILED'],
    ] as const) {
      server.faults.push(['GET', status]);
      await failure(apply(stackOf(['a'])), code, `gave ${status}`);
    }
    expect(own()).to.have.length(1);
  });

  it('refuses another account behind the same URL', async () => {
    await apply(stackOf(['a']));
    server.account = 'acct-2';
    await failure(plan(stackOf(['a'])), 'WRONG_TARGET');
  });

  it('keeps its monitor through a rename and a lost inventory', async () => {
    await apply(stackOf(['a']));
    const before = own();
    await apply(stackOf(['b'], {}, { renamedFrom: 'a' }), { prune: true });
    inventory = new MemoryInventory();
    assertPlan(await plan(stackOf(['b'])), {});
    expect(own()).to.eql(before);
    await destroy(stackOf(['b']));
    expect([...server.monitors.keys()]).to.eql(foreign);
  });

  it('makes the successor first when the region changes', async () => {
    await apply(stackOf(['a'], { region: 'eu' }));
    await apply(stackOf(['a'], { region: 'us' }, { replace: 'createFirst' }), { prune: true });
    const writes = server.log.map((line) => line.split(' ')[0]).filter((one) => one !== 'GET');
    expect(writes).to.eql(['POST', 'POST', 'DELETE']);
    expect(own().map((id) => server.monitors.get(id).region)).to.eql(['us']);
  });

  it('neither marks nor deletes a monitor that it only names, until it adopts it', async () => {
    const [id] = foreign;
    await apply(stackOf(['a'], { id, intervalSeconds: 5 }));
    expect(actions(await destroy(stackOf(['a'], { id })))).to.eql([]);
    expect(server.monitors.get(id!)).to.deep.include({ intervalSeconds: 5, metadata: {} });
    await apply(stackOf(['a'], { id }, { adopt: true }));
    await apply(stackOf(['a'], { id }, { adopt: true }, 'other'));
    expect(actions(await destroy(stackOf(['a'], { id })))).to.eql([]);
    await destroy(stackOf(['a'], { id }, {}, 'other'));
    expect(server.monitors.has(id!)).to.equal(false);
  });
});
