import { expect } from 'chai';
import {
  apply,
  destroy,
  explain,
  field,
  formatPlan,
  loadPlan,
  output,
  plan,
  randomPassword,
  secret,
  status,
  t,
  watch,
} from '../../../src/index.js';
import { Cloud, Thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { actions, failure, messages } from '../../support/expect.js';
import { Database, Row, Server, Site } from './site.js';

const SERVER = 'test.Server/server';
const [A, B] = ['test.Row/a@db', 'test.Row/b@db'];

describe('a connection that waits', () => {
  let site: Site;
  beforeEach(() => (site = new Site()));
  const stop = () => (site.named('server').running = false);
  const applied = async (...stack: Parameters<Site['withRows']>) => {
    await apply(site.withRows(...stack));
    site.takeLog();
  };
  const saved = async (stack, options = {}) =>
    loadPlan(stack, (await plan(stack, options)).serialize());

  it('is made in the apply of one saved plan, and the next plan is empty', async () => {
    const stack = site.withRows({ a: [{ value: '1' }] }, { password: 'correct horse' });
    const first = await saved(stack);
    expect(site.made).to.eql([]);
    expect(first.steps.map(({ task, unread }) => [task, unread])).to.eql([
      [A, true],
      [SERVER, undefined],
    ]);
    expect(formatPlan(first))
      .to.include(`Not read yet: the connection database@db waits for ${SERVER}`)
      .and.include('2 to create (1 not read yet)');
    await apply(first);
    expect(site.takeLog()).to.eql(['create server', 'create a']);
    expect((await plan(stack)).hasChanges).to.equal(false);
    expect(first.serialize() + site.store.text).not.to.include('correct horse');
  });

  it('waits for a task that only its options take from', async () => {
    const stack = site.stack();
    const host = output(stack.add(Server, 'server'), 'arn');
    stack.connect(Database, { name: 'db', cloud: site, host });
    stack.add(Row, 'a', {}, { connection: 'db' });
    await apply(await plan(stack));
    expect(site.made).to.eql(['arn:id-1']);
    expect([...site.rowsOf().keys()]).to.eql(['a']);
  });

  it('waits until after is ready, also in a run that does not wait', async () => {
    let asked = 0;
    site.starting = () => ++asked < 3;
    await apply(site.withRows({ a: [] }), { wait: false });
    expect(site.takeLog()).to.eql(['create server', 'create a']);
  });

  it('is not made in a plan while after is not ready', async () => {
    await applied({ a: [] });
    site.made = [];
    site.starting = () => true;
    expect((await plan(site.withRows({ a: [] }))).steps[0]).to.include({ task: A, unread: true });
    expect(site.made).to.eql([]);
  });

  it('is read through an update of its server, and opened again after it', async () => {
    await applied({ a: [], b: [] });
    const reviewed = await plan(site.withRows({ a: [{ value: '2' }], b: [] }, { value: 'new' }));
    expect(actions(reviewed)).to.eql([`update ${A}`, `update ${SERVER}`]);
    site.closed = 0;
    let closedBefore;
    site.before = (operation, name) => void (name === 'a' && (closedBefore = site.closed));
    await apply(reviewed);
    expect(closedBefore).to.equal(1);
  });

  it('fails the plan if it does not answer and nothing is to be written', async () => {
    await applied({ a: [] }, { password: 'correct horse' });
    const wrong = { password: secret('battery staple') };
    const stack = site.withRows({ a: [] }, { password: 'correct horse' }, {}, wrong);
    const error = await failure(plan(stack), 'CONNECTION_FAILED', 'wrong password');
    expect(error.message).not.to.include('battery staple');
  });

  describe('while its server is stopped', () => {
    beforeEach(async () => {
      await applied({ a: [{ value: '1', zone: 'x' }], b: [] });
      stop();
    });

    it('updates what turns out to exist, and still owns it', async () => {
      const stack = site.withRows({ a: [{ value: '2' }], b: [] });
      const result = await apply(await saved(stack));
      expect(actions(result)).to.eql([`update ${A}`, `update ${SERVER}`]);
      site.takeLog();
      await destroy(stack);
      expect(site.takeLog().sort()).to.eql(['delete a', 'delete b', 'delete server']);
    });

    for (const reviewed of [true, false]) {
      const run = async (stack, options = {}) =>
        reviewed ? apply(await saved(stack, options)) : apply(stack, options);
      const kind = reviewed ? 'a reviewed plan' : 'a plain apply';

      it(`replaces nothing in ${kind}`, async () => {
        const stack = site.withRows({ a: [{ zone: 'y' }, { replace: 'deleteFirst' }], b: [] });
        await failure(run(stack), 'PLAN_STALE', 'has to be replaced');
        expect(site.takeLog()).to.eql(['update server']);
        expect(actions(await run(stack))).to.eql([`replace ${A}`]);
      });

      it(`deletes nothing absent in ${kind}`, async () => {
        const stack = site.withRows({ a: [{}, { absent: true }], b: [] });
        expect(messages(await plan(stack))).to.include('takes another plan to delete it');
        await failure(run(stack), 'PLAN_STALE', 'has to be deleted');
        expect(site.takeLog()).to.eql(['update server']);
        expect(actions(await run(stack))).to.eql([`delete ${A}`]);
      });

      it(`prunes nothing in ${kind}`, async () => {
        const result = await run(site.withRows({ b: [] }), { prune: true });
        expect(site.takeLog()).to.eql(['update server']);
        expect(result.undeclared[0]!.reason).to.include('not read yet');
        expect(actions(await run(site.withRows({}), { prune: true }))).to.eql([
          `delete ${A}`,
          `delete ${B}`,
        ]);
      });
    }

    it('refuses a destroy, which would take the objects along unseen', async () => {
      const stack = site.withRows({ a: [], b: [] });
      await failure(destroy(stack), 'CONNECTION_FAILED', 'refused');
      site.objects.clear();
      await failure(destroy(stack), 'CONNECTION_FAILED', `waits for ${SERVER}`, 'Apply the stack');
      const lost = site.withRows({ a: [] }, { password: 'correct horse' });
      await failure(destroy(lost), 'CONNECTION_FAILED', `${A}, ${B} cannot be read`);
      expect(site.takeLog()).to.eql([]);
    });

    it('says so in a status and an explanation', async () => {
      const stack = site.withRows({ a: [], b: [] });
      const reason = `the connection database@db waits for ${SERVER}`;
      expect((await status(stack)).objects[0]).to.include({
        state: 'unknown',
        reason,
        owned: true,
      });
      const explanation = await explain(stack, A);
      expect(explanation.reason).to.include(reason);
      expect(explanation.waitsFor[0]!.reasons).to.eql(['its connection waits for it']);
    });
  });

  it('finishes a saved plan whose first apply was killed', async () => {
    const stack = site.withRows({ a: [{ value: '1' }], b: [{}, { adopt: true }] });
    const reviewed = await saved(stack);
    await site.applyAndDieAfter('create server', stack);
    site.rowsOf().set('a', { value: 'other' }).set('b', {});
    await apply(reviewed);
    expect(site.rowsOf().get('a').value).to.equal('1');
  });

  it('makes a plan stale if its options change, or if it can no longer be read', async () => {
    const text = (await plan(site.withRows({ a: [] }))).serialize();
    const elsewhere = site.withRows({ a: [] }, {}, {}, { host: 'production' });
    await failure(apply(loadPlan(elsewhere, text)), 'PLAN_STALE', 'option connection');
    await applied({});
    const reviewed = await plan(site.withRows({ a: [] }));
    site.starting = () => true;
    await failure(apply(reviewed), 'PLAN_STALE', 'the plan had read it');
  });

  it('says that a lookup is not read yet', async () => {
    const stack = site.withRows({});
    stack.lookup(Row, 'a', {}, { connection: 'db' });
    const [notice] = (await plan(stack)).notices;
    expect(notice!.task).to.equal(A);
    expect(notice!.message).to.include('Not read yet').and.include('fails if it does not exist');
  });

  describe('with a password that a task holds', () => {
    const on = (label: string, host = label) => {
      const stack = site.stack();
      const password = output(stack.add(Thing, 'file', { password: 'correct horse' }), 'password');
      const after = stack.add(Server, label, { password });
      stack.connect(Database, { name: 'db', cloud: site, host, password }, { after });
      stack.add(Row, 'a', {}, { connection: 'db' });
      return stack;
    };
    beforeEach(async () => {
      await apply(on('server'));
      site.objects.delete(site.named('file').id);
      site.takeLog();
    });

    it('expects no move because that is made again', async () => {
      site.plant({ label: 'other', password: 'correct horse' });
      await failure(apply(on('server', 'other')), 'WRONG_TARGET');
    });

    it('refuses a new server in place of the recorded one, before any write', async () => {
      await failure(apply(on('other')), 'WRONG_TARGET', 'test.Server/other', SERVER);
      expect(site.takeLog()).to.eql([]);
      await apply(on('other'), { acceptTarget: ['database@db'] });
      expect([...site.rowsOf(site.named('other').id).keys()]).to.eql(['a']);
    });
  });

  it('is destroyed in the other order', async () => {
    await applied({ a: [] });
    site.before = (operation, name) =>
      operation === 'delete' && name === 'a' && new Promise((done) => setTimeout(done, 20));
    await destroy(site.withRows({ a: [] }));
    expect(site.takeLog()).to.eql(['delete a', 'delete server']);
    expect(actions(await destroy(site.withRows({ a: [] })))).to.eql([]);
  });

  it('guards its objects in a destroy after the inventory is lost', async () => {
    await applied({ a: [] });
    site.store.text = undefined;
    const guarded = site.withRows({ a: [{}, { protect: true }] });
    await failure(destroy(guarded), 'PROTECTED', A, SERVER);
    site.starting = () => true;
    await failure(destroy(guarded), 'PROTECTED', A, SERVER);
    const preview = await plan(site.withRows({ a: [] }), { destroy: true });
    expect(messages(preview)).to.include(`may be lost with ${SERVER}: ${A}.`);
    expect(site.takeLog()).to.eql([]);
  });

  it('is not kept by a lookup that has an entry, and can be applied again', async () => {
    await applied({});
    site.rowsOf().set('a', { value: 'correct horse' });
    const stack = site.withRows({});
    stack.lookup(Row, 'a', { value: secret('correct horse') }, { connection: 'db' });
    await apply(stack);
    expect(site.store.text).to.include(A);
    await destroy(stack);
    expect(site.takeLog()).to.eql(['delete server']);
    await destroy(stack);
    await apply(site.withRows({ b: [] }));
    expect(site.takeLog()).to.eql(['create server', 'create b']);
  });

  it('deletes absent tasks before their absent server, and then has nothing to do', async () => {
    await applied({ a: [], b: [] });
    const absent = { absent: true };
    const leavesOne = site.withRows({ a: [{}, absent] }, {}, absent);
    await failure(plan(leavesOne, { prune: true }), 'DELETE_REFUSED', B);
    await failure(() => plan(site.withRows({ a: [] }, {}, absent)), 'INVALID_OPTION', 'absent');
    const stack = site.withRows({ a: [{}, absent], b: [{}, absent] }, {}, absent);
    await apply(await saved(stack));
    expect(site.takeLog()).to.eql(['delete a', 'delete b', 'delete server']);
    const again = await apply(stack);
    expect([again.steps, again.notices]).to.eql([[], []]);
  });

  it('is made once in a watch', async () => {
    const stop = new AbortController();
    let passes = 0;
    await watch(site.withRows({ a: [] }), {
      interval: 5,
      signal: stop.signal,
      onEvent: ({ type }) => {
        if (type !== 'pass') return;
        if (++passes === 2) site.rowsOf().clear();
        if (passes > 2 && site.rowsOf().has('a')) stop.abort();
      },
    });
    expect(site.takeLog()).to.eql(['create server', 'create a', 'create a']);
    expect(site.made).to.eql(['server']);
  });

  describe('when its server is replaced', () => {
    const moved = (rows: object, replace = 'deleteFirst') =>
      site.withRows(rows, { zone: 'y' }, { replace });
    beforeEach(() => applied({ a: [], b: [] }, { zone: 'x' }));

    it('shows and counts what is lost, and moves to the new one', async () => {
      const reviewed = await saved(moved({ a: [] }));
      expect(reviewed.steps[0]).to.deep.include({ task: A, unread: true, lostWith: [SERVER] });
      expect(messages(reviewed)).to.include(`of this stack that is ${A}, ${B}.`);
      await failure(plan(moved({ a: [] }), { maxDeletes: 2 }), 'TOO_MANY_DELETES');
      await apply(reviewed);
      expect(site.takeLog()).to.eql(['delete server', 'create server', 'create a']);
      const next = await plan(moved({ a: [] }));
      expect([next.steps, next.undeclared]).to.eql([[], []]);
    });

    it('does not say that the old one stays, if it is created first', async () => {
      const reviewed = await saved(moved({ a: [] }, 'createFirst'));
      expect(messages(reviewed)).to.include('may be lost').and.not.include('stays');
      expect(reviewed.undeclared[0]!.reason).to.include('may be lost');
    });

    it('still guards what the old one holds, after a run that only made the new one', async () => {
      const byArn = (rows: object, zone: string) => {
        const stack = site.stack();
        const server = stack.add(Server, 'server', { zone }, { replace: 'createFirst' });
        stack.connect(Database, { name: 'db', cloud: site, host: output(server, 'arn') });
        for (const [name, options] of Object.entries(rows))
          stack.add(Row, name, {}, { connection: 'db', ...options });
        return stack;
      };
      await site.applyAndDieAfter('create server', byArn({ a: {} }, 'y'));
      await failure(plan(byArn({ a: { protect: true } }, 'y')), 'PROTECTED', A);
      const reviewed = await saved(byArn({}, 'y'));
      expect(messages(reviewed)).to.include(`of this stack that is ${A}, ${B}.`);
      await apply(reviewed);
      expect(site.names).to.eql(['server']);
      const next = await plan(byArn({}, 'y'));
      expect([next.steps, next.undeclared]).to.eql([[], []]);
    });

    it('moves back if a createFirst is reverted after a kill', async () => {
      const byArn = (zone: string, options = {}) => {
        const stack = site.stack();
        const server = stack.add(Server, 'server', { zone }, { replace: 'createFirst' });
        stack.connect(Database, { name: 'db', cloud: site, host: output(server, 'arn') });
        stack.add(Row, 'a', {}, { connection: 'db', ...options });
        return stack;
      };
      const original = site.named('server').id;
      await site.applyAndDieAfter('create a', byArn('y'));
      await failure(plan(byArn('x', { protect: true })), 'PROTECTED', A);
      const reviewed = await saved(byArn('x'));
      expect(reviewed.steps[0]).to.deep.include({ task: A, lostWith: [SERVER] });
      await apply(reviewed);
      expect([...site.objects.keys()]).to.eql([original]);
      expect((await plan(byArn('x'))).steps).to.eql([]);
    });

    it('still expects the move after a kill, and only once', async () => {
      await site.applyAndDieAfter('create server', moved({ a: [] }));
      await apply(moved({ a: [] }));
      expect([...site.rowsOf().keys()]).to.eql(['a']);
      site.plant({ label: 'other' });
      const stack = site.withRows({ a: [] }, {}, {}, { host: 'other' });
      await failure(plan(stack), 'WRONG_TARGET');
    });

    it('expects the move after a run that left its tasks out', async () => {
      await apply(moved({ a: [] }), { target: SERVER });
      expect(actions(await apply(moved({ a: [] })))).to.eql([`create ${A}`]);
    });

    it('expects the move if the server was deleted by hand', async () => {
      site.objects.clear();
      const reviewed = await saved(site.withRows({ a: [] }));
      expect(messages(reviewed)).to.include('may reach a new system');
      await apply(reviewed);
      expect(site.takeLog()).to.eql(['create server', 'create a']);
    });

    it('expects the move if the server was deleted by hand, and its task renamed', async () => {
      site.objects.clear();
      const stack = site.stack();
      const after = stack.add(Server, 'renamed', {}, { renamedFrom: 'server' });
      stack.connect(Database, { name: 'db', cloud: site, host: 'renamed' }, { after });
      stack.add(Row, 'a', {}, { connection: 'db' });
      await apply(stack);
      expect(site.takeLog()).to.eql(['create renamed', 'create a']);
    });

    it('is refused for a protected object, declared or not', async () => {
      await failure(plan(moved({ a: [{}, { protect: true }] })), 'PROTECTED', A);
      await applied({ a: [{}, { protect: true }] }, { zone: 'x' });
      const options = { target: SERVER, acceptTarget: ['database@db'] };
      await failure(apply(moved({}), options), 'PROTECTED', A);
      expect(site.takeLog()).to.eql([]);
      await apply(moved({ a: [{}, { protect: false }] }));
    });

    it('is refused if a lost object takes a value that is gone', async () => {
      const Token = define(
        { token: field(t.string, { output: true, once: true }) },
        { apply: async () => (Token.world.set('token', {}), { token: 'only once' }) },
      );
      const withToken = (zone: string) => {
        const stack = site.withRows({}, { zone }, { replace: 'deleteFirst' });
        const value = output<any, any>(stack.add(Token, 'token'), 'token');
        stack.add(Row, 'c', { value }, { connection: 'db' });
        return stack;
      };
      await apply(withToken('x'));
      site.takeLog();
      await failure(apply(withToken('y')), 'OUTPUT_MISSING', 'returned only once');
      expect(site.takeLog()).to.eql([]);
    });

    it('sees a replacement through the order of two large scopes', async () => {
      const inScopes = (zone: string) => {
        const stack = site.stack();
        const disks = stack.scope('disks', { replace: 'deleteFirst' });
        const servers = stack.scope('servers', { after: disks });
        for (let index = 0; index < 12; index++) {
          disks.add(Thing, `disk-${index}`, { zone: index === 11 ? zone : 'x' });
          servers.add(Thing, `spare-${index}`);
        }
        const after = servers.add(Server, 'server');
        stack.connect(Database, { name: 'db', cloud: site, host: 'server' }, { after });
        stack.add(Row, 'a', {}, { connection: 'db', protect: true });
        return stack;
      };
      await apply(inScopes('x'));
      await failure(plan(inScopes('y')), 'PROTECTED', A);
    });

    it('takes consent to replace what the server only depends on', async () => {
      const onDisk = (zone: string) =>
        site.withRows({ a: [{}, { protect: true }], b: [] }, {}, (stack) => ({
          after: stack.add(Thing, 'disk', { zone }, { replace: 'deleteFirst' }),
        }));
      await apply(onDisk('x'));
      await failure(plan(onDisk('y')), 'PROTECTED', A);
      const result = await apply(onDisk('y'), { acceptTarget: ['database@db'] });
      expect(actions(result)).to.eql(['replace test.Thing/disk']);
      site.plant({ label: 'other' });
      await failure(plan(site.withRows({ a: [] }, {}, {}, { host: 'other' })), 'WRONG_TARGET');
    });
  });

  describe('is refused', () => {
    const options = () => ({ name: 'db', cloud: site, host: 'server' });

    it('without a name, or with that of another', async () => {
      const stack = site.stack();
      const after = stack.add(Server, 'server');
      const connect = (name?: string) => stack.connect(Database, { ...options(), name }, { after });
      await failure(() => connect(), 'INVALID_OPTION', 'needs a name');
      connect('db');
      const error = await failure(() => connect('db'), 'INVALID_OPTION', /waiting\.test\.ts:\d+/);
      expect(error.site.file).to.include('waiting.test.ts');
      await failure(() => stack.connect(Cloud, { name: 'db' }), 'INVALID_OPTION', 'already');
    });

    it('if it waits for a task of its own, or of no stack', async () => {
      const stack = site.stack();
      const row = Row.of('a');
      stack.connect(Database, options(), { after: row });
      const error = await failure(() => plan(stack), 'NOT_IN_STACK', 'database@db');
      expect(error.site.file).to.include('waiting.test.ts');
      stack.add(row, { connection: 'db' });
      await failure(() => plan(stack), 'CYCLE', 'its connection waits for it');
    });

    it('with no error of its own if its server cannot be planned', async () => {
      await applied({ a: [] }, { zone: 'x' });
      const stack = site.withRows({ a: [] }, { zone: 'y', password: randomPassword() });
      await failure(plan(stack), 'IMMUTABLE_FIELD');
    });

    it('once, if its class refuses the options', async () => {
      await applied({});
      const stack = site.withRows({ a: [], b: [] }, {}, {}, { host: '' });
      const error = await failure(apply(stack), 'CONNECTION_FAILED', 'host is empty');
      expect(error.site.file).to.include('site.ts');
    });
  });

  it('is made at once if it has nothing to wait for', async () => {
    site.plant({ label: 'server' });
    const stack = site.stack();
    const connection = stack.connect(Database, { cloud: site, host: 'server' });
    expect(stack.connections).to.include(connection);
    stack.add(Row, 'a');
    expect(actions(await apply(stack))).to.eql(['create test.Row/a']);
  });
});
