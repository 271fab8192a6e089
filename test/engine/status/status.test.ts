import { expect } from 'chai';
import {
  apply,
  DESCRIBE_ONE_OFF,
  field,
  FIND_TRIGGERS,
  forget,
  formatStatus,
  IMPLY_OPTIONS,
  secret,
  status,
  t,
  TrueupError,
  TryAgainLater,
  type Status,
} from '../../../src/index.js';
import { Cloud, named, thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';

const nameOf = (key: string) => key.slice(key.indexOf('/') + 1);
const states = ({ objects }: Status) => objects.map((one) => `${nameOf(one.task)} ${one.state}`);
const row = ({ objects }: Status, name: string) => objects.find((o) => nameOf(o.task) === name)!;

describe('status', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));
  const applied = async (...declarations) => {
    const stack = cloud.stack(...declarations);
    await apply(stack);
    cloud.takeLog();
    return stack;
  };

  it('tells what is as declared from what has drifted or gone, and writes nothing', async () => {
    const stack = await applied(...['a', 'b', 'c'].map((name) => thing(name, { value: '1' })));
    expect(await status(stack)).to.include({ healthy: true, compared: true });
    cloud.named('b').value = '2';
    cloud.objects.delete(cloud.named('c').id);
    for (const method of ['write', 'append', 'swapLock'])
      cloud.store[method] = () => expect.fail(`it called ${method}`);
    const found = await status(stack);
    expect(states(found)).to.eql(['a ok', 'b drifted', 'c missing']);
    expect(row(found, 'b').changes).to.have.length(1);
    expect(row(found, 'b').changes![0]).to.include({ path: 'value', actual: '2', expected: '1' });
    expect(row(found, 'c').reason).to.include('gone');
    expect(found.summary).to.include({ ok: 1, drifted: 1, missing: 1, notReady: 0 });
    expect([found.healthy, cloud.log]).to.eql([false, []]);
  });

  it('has all of a stack that was never applied as missing', async () => {
    const found = await status(cloud.stack(thing('b', { parent: thing('a') })));
    expect(states(found)).to.eql(['a missing', 'b missing']);
    expect(found.notices[0]!.message).to.include('Nothing is recorded');
  });

  it('reports a change that a plan refuses, and goes on to what depends on it', async () => {
    const a = thing('a', { zone: 'east' });
    const stack = await applied(thing('b', { peer: a, value: '1' }), thing('c', { peer: a }));
    cloud.named('a').zone = 'west';
    cloud.named('b').value = '2';
    const found = await status(stack);
    expect(states(found)).to.eql(['a drifted', 'b drifted', 'c ok']);
    expect(row(found, 'a').error!.code).to.equal('IMMUTABLE_FIELD');
    expect(row(found, 'a').changes![0]).to.include({ path: 'zone', actual: 'west' });
  });

  it('does not blame a task for a value that it takes from a drifted one', async () => {
    const a = thing('a', { value: '1' });
    const stack = await applied(thing('b', { value: (stack) => a(stack).arn }));
    cloud.named('a').value = '2';
    const found = await status(stack);
    expect(states(found)).to.eql(['a drifted', 'b unknown']);
    expect(row(found, 'b')).to.include({ reason: 'its values depend on test.Thing/a' });
  });

  it('has an object that cannot be read as unknown, and reads those that only follow it', async () => {
    const a = thing('a');
    const stack = await applied(thing('b', { peer: a }), thing('c', {}, { after: a }));
    cloud.failOn('find a', 'Forbidden');
    const found = await status(stack);
    expect(states(found)).to.eql(['a unknown', 'b unknown', 'c ok']);
    expect(found.objects.map(({ error }) => error?.code).join()).to.equal('ACCESS_DENIED,,');
    expect(found.objects.map(({ owned }) => owned)).to.eql([true, true, true]);
    expect(found.healthy).to.equal(false);
  });

  it('gives up on a system that keeps asking for another try, or never answers', async () => {
    const stack = await applied(thing('a'), thing('b', {}, { timeout: 20 }));
    cloud.before = (_, name) => {
      if (name === 'a') throw new TryAgainLater('busy');
      return new Promise(() => {});
    };
    const { objects } = await status(stack);
    expect(objects.map(({ state, error }) => `${state} ${error?.code}`)).to.eql([
      'unknown TRY_AGAIN_LATER',
      'unknown TIMEOUT',
    ]);
  });

  it('fails as a whole for another system, and when it is stopped', async () => {
    const stack = await applied(thing('a'));
    await failure(status(stack, { drain: AbortSignal.abort() }), 'CANCELLED');
    cloud.account = 'staging';
    await failure(status(stack), 'WRONG_TARGET');
    await failure(status(cloud.stack()), 'WRONG_TARGET');
  });

  it('says what is protected, not owned, or no longer declared', async () => {
    cloud.plant({ label: 'found' });
    cloud.plant({ label: 'wanted' });
    await applied(thing('old', {}, { protect: true }), thing('forgotten'), named('found'));
    await forget(cloud.stack(), ['forgotten']);
    const found = await status(cloud.stack(named('found'), named('wanted', {}, { adopt: true })));
    expect(JSON.parse(JSON.stringify(found.objects))).to.eql([
      { task: 'test.Named/found', state: 'ok', owned: false, protected: false },
      { task: 'test.Named/wanted', state: 'ok', owned: false, protected: false },
      { task: 'test.Thing/old', state: 'undeclared', owned: true, protected: true },
    ]);
    expect(found).to.deep.include({ healthy: true, notices: [] });
  });

  it('has one row for a task whose object was made again by hand', async () => {
    const stack = await applied(thing('a'));
    const { id, ...object } = cloud.named('a');
    cloud.objects.delete(id);
    cloud.plant(object);
    expect(states(await status(stack))).to.eql(['a ok']);
  });

  it('goes by absent and by lifecycles', async () => {
    for (const label of ['there', 'warned', 'checked']) cloud.plant({ label, value: '2' });
    const stack = cloud.stack(
      named('there', {}, { absent: true }),
      named('gone', {}, { absent: true }),
      named('ignored', {}, { lifecycle: 'Ignore' }),
      named('warned', { value: '1' }, { lifecycle: 'ExistsAndWarnIfChanges' }),
      named('checked', { value: '1' }, { lifecycle: 'ExistsAndValidates' }),
    );
    expect(states(await status(stack)).join()).to.equal(
      'checked drifted,gone ok,ignored skipped,there drifted,warned drifted',
    );
  });

  it('counts a refresh as drift only if an earlier run left it undone', async () => {
    const declare = (value) => thing('b', {}, { refreshOn: thing('a', { value }) });
    await applied(declare('1'));
    const stack = cloud.stack(declare('2'));
    expect(states(await status(stack))).to.eql(['a drifted', 'b ok']);
    cloud.failOn('refresh b', 'Broken');
    await failure(apply(stack), 'TASK_FAILED');
    expect(states(await status(stack))).to.eql(['a ok', 'b drifted']);
  });

  it('narrows to a target, and takes no other task for undeclared', async () => {
    const stack = await applied(thing('a'), thing('b'));
    expect(states(await status(stack, { target: 'a' }))).to.eql(['a ok']);
    await failure(status(stack, { prune: true } as object), 'INVALID_OPTION', 'no option prune');
  });

  it('reads the recorded objects of a stack with no tasks', async () => {
    await failure(status(cloud.stack()), 'INVALID_OPTION', 'Nothing is recorded');
    await applied(thing('a'), thing('b'), thing('c'));
    cloud.objects.delete(cloud.named('b').id);
    cloud.failOn('find c', 'Forbidden');
    const found = await status(cloud.stack());
    expect([states(found), found.compared]).to.eql([['a ok', 'b missing', 'c unknown'], false]);
    expect(states(await status(cloud.stack(), { target: 'b' }))).to.eql(['b missing']);
    expect(states(await status(cloud.stack(), { exclude: ['b', 'c'] }))).to.eql(['a ok']);
  });

  it('shows no secret in a change, a reason or an error', async () => {
    const hooks = {
      isReady: async (_, { word }) => `it says ${word}`,
      async checkChanges(this: any) {
        if (this.name === 'refused') throw new Error(`${this.word} is weak`);
      },
    };
    const Class = define({ word: t.string }, hooks);
    Class.world.set('drifted', { word: 'hunter2-old' }).set('refused', { word: 'hunter2-new' });
    const tasks = [...Class.world.keys()].map((n) => Class.of(n, { word: secret('hunter2-new') }));
    const found = await status(stackOf(...tasks));
    expect(states(found)).to.eql(['drifted drifted', 'refused refused']);
    expect(JSON.stringify(found) + formatStatus(found, { detail: 'full' }))
      .to.include('it says')
      .and.include('is weak')
      .and.not.include('hunter2');
  });
});

describe('status: readiness', () => {
  const answers = {
    ready: () => true,
    silent: () => false,
    starting: () => '1 of 2 are up',
    failed: () => Promise.reject(new TrueupError('TASK_FAILED', 'It has failed.')),
    denied: () => Promise.reject(new TrueupError('ACCESS_DENIED', 'No.')),
  };

  it('is asked once, and a failure is a reason', async () => {
    const asked: string[] = [];
    const Class = define(
      { value: t.string },
      {
        isReady(this: any) {
          asked.push(this.name);
          return (answers[this.name] ?? answers.starting)();
        },
      },
    );
    const names = [...Object.keys(answers), 'both'];
    for (const name of names) Class.world.set(name, { value: name === 'both' ? '2' : '1' });
    const { objects } = await status(stackOf(...names.map((n) => Class.of(n, { value: '1' }))));
    expect(objects.map(({ task, state, notReady }) => [nameOf(task), state, notReady])).to.eql([
      ['both', 'drifted', '1 of 2 are up'],
      ['denied', 'unknown', undefined],
      ['failed', 'notReady', 'It has failed.'],
      ['ready', 'ok', undefined],
      ['silent', 'notReady', 'it is not ready'],
      ['starting', 'notReady', '1 of 2 are up'],
    ]);
    expect(asked).to.have.members(names);
  });
});

describe('status: objects that come and go', () => {
  it('does not miss work that is done, nor an object that another task makes', async () => {
    const Work = define({}, { [DESCRIBE_ONE_OFF]: (actual) => ({ state: actual && 'succeeded' }) });
    const Passive = define(
      { id: field(t.string, { id: true }) },
      { [IMPLY_OPTIONS]: () => ({ passive: true }) },
    );
    const stack = stackOf(Work.of('work'), Passive.of('hook'));
    await apply(stack);
    Work.world.clear();
    expect(states(await status(stack))).to.eql(['work ok']);
    const empty = Object.assign(stackOf(), { inventory: stack.inventory });
    expect(states(await status(empty))).to.eql(['work ok']);
    Passive.world.set('hook', { id: '1' });
    expect(states(await status(stack))).to.have.members(['work ok', 'hook skipped']);
  });

  it("does not take work that another task's drift sets off for drift", async () => {
    const Plain = define({ value: t.string });
    const plain = Plain.of('plain', { value: '1' });
    const Runner = define(
      {},
      {
        [FIND_TRIGGERS]: () => ({ runs: 'after', tasks: [plain] }),
        checkChanges: async (ctx, changes) =>
          ctx.triggered && changes.add({ path: 'run', reason: 'it runs', expected: true }),
      },
    );
    Plain.world.set('plain', { value: '2' });
    Runner.world.set('runner', {});
    const found = await status(stackOf(plain, Runner.of('runner')));
    expect(states(found)).to.have.members(['plain drifted', 'runner ok']);
  });
});
