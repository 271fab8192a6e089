import { inspect } from 'node:util';
import { expect } from 'chai';
import { dryRun } from '../../../src/engine/api.js';
import { buildPlan } from '../../../src/engine/plan/build-plan.js';
import {
  apply,
  destroy,
  explain,
  field,
  interpolate,
  loadPlan,
  output,
  outputOf,
  plan,
  policy,
  randomPassword,
  secret,
  Stack,
  status,
  t,
  watch,
} from '../../../src/index.js';
import { Cloud, Named, Thing } from '../../support/cloud.js';
import { define } from '../../support/define.js';
import { actions, failure, gate } from '../../support/expect.js';
import { findsOn, stackOn } from './stacks.js';

const PASSWORD = 'correct-horse-battery';

describe('outputOf', () => {
  let here: Cloud, there: Cloud, net: Stack;

  const network = (props = {}) =>
    stackOn(there, 'net', (stack) => {
      const vpc = stack.add(Thing, 'vpc', { value: 'one', password: PASSWORD, ...props });
      stack.add(Thing, 'unrelated', {});
      stack.output('id', vpc);
      stack.output('value', output(vpc, 'value'));
      stack.output('login', { user: 'admin', password: output(vpc, 'password') });
    });
  const app = (props: object, options = {}) =>
    stackOn(here, 'app', (stack) => stack.add(Named, 'web', { label: 'web', ...props }, options));
  const taking = () => app({ value: outputOf(net, 'value') });

  beforeEach(async () => {
    [here, there] = [new Cloud(), new Cloud()];
    there.account = 'shared';
    await apply((net = network()));
    there.takeLog();
  });

  it('is known in the plan, wherever an output may stand', async () => {
    const id = outputOf(net, 'id');
    const stack = app({
      label: interpolate`web-${id}`,
      value: outputOf(net, 'value').map((text) => text.toUpperCase()),
      tags: { id },
    });
    stack.output('passedOn', id);
    const vpc = there.named('vpc').id;
    const made = await plan(stack);
    expect(JSON.stringify(made.steps)).to.include('ONE').and.not.include('unknown');
    expect(made.outputs).to.eql({ passedOn: vpc });
    expect((await apply(made)).output('passedOn')).to.equal(vpc);
    expect(here.named(`web-${vpc}`)).to.deep.include({ value: 'ONE', tags: { id: vpc } });
    expect((await status(stack)).healthy).to.equal(true);
    expect((await explain(stack, 'web')).error).to.equal(undefined);
  });

  it('reads once, only what is needed, and past a lock and pending changes', async () => {
    const changed = network({ value: 'two', zone: 'immutable' });
    await there.store.swapLock('net', 'held by another', there.store.locks.get('net')?.version);
    const [found, { writes }] = [findsOn(there), there.store];
    await apply(app({ value: outputOf(changed, 'value'), zone: outputOf(changed, 'id') }));
    expect(here.named('web').value).to.equal('one');
    expect([found, there.log, there.store.writes]).to.eql([['vpc'], [], writes]);
  });

  it("is not judged by the other stack's policies", async () => {
    const policies = [policy('never', (review) => review.deny(vpc, 'no'))];
    const strict = new Stack('net', { connections: [there], inventory: there.store, policies });
    const vpc = strict.add(Thing, 'vpc', {});
    strict.output('value', output(vpc, 'value'));
    await apply(app({ value: outputOf(strict, 'value') }));
    expect(here.named('web').value).to.equal('one');
  });

  it('follows a chain, and reads a stack that two others take from once', async () => {
    const cloud = new Cloud();
    const middle = stackOn(cloud, 'middle', (stack) => {
      const db = stack.add(Named, 'db', { label: interpolate`db-${outputOf(net, 'value')}` });
      stack.output('db', output(db, 'label'));
      stack.output('login', outputOf(net, 'login'));
    });
    await apply(middle);
    const found = findsOn(there);
    const stack = app({ zone: outputOf(net, 'id'), value: outputOf(middle, 'db') });
    stack.output('login', outputOf(middle, 'login'));
    const { outputs } = await apply(stack);
    expect([here.named('web').value, found]).to.eql(['db-one', ['vpc']]);
    expect(outputs.login).to.eql({ user: 'admin', password: { $: 'secret' } });
    await destroy(net);
    await failure(plan(app({ value: outputOf(middle, 'db') })), 'OUTPUT_MISSING', 'test.Thing/vpc');
  });

  it('reads nothing for the tasks that a run leaves out', async () => {
    const stack = taking();
    stack.add(Thing, 'alone', {});
    stack.output('id', outputOf(net, 'id'));
    const found = findsOn(there);
    const { outputs } = await apply(stack, { target: 'alone' });
    expect(found).to.eql([]);
    expect(outputs.id).to.include({ reason: 'the stack net was left out of this run' });
  });

  it('is unknown, or given, in a run that reaches no other stack', async () => {
    const found = findsOn(there);
    const valueWith = (given?: () => unknown) =>
      dryRun(taking(), {}, async (run) => {
        run.otherOutputs.assume(given);
        const { changes } = (await buildPlan(run)).plan!.steps[0];
        return changes.find(({ path }) => path === 'value')?.expected;
      });
    expect([await valueWith(), await valueWith(() => 'given')]).to.eql([{ $: 'unknown' }, 'given']);
    expect(found).to.eql([]);
  });

  describe('keeps a secret', () => {
    const password = () => outputOf<{ password: string }>(net, 'login').map((one) => one.password);

    it('out of plans, events, results and the inventory', async () => {
      const events: unknown[] = [];
      const stack = app({ value: password(), tags: outputOf(net, 'login') });
      const made = await plan(stack);
      const result = await apply(made, { onEvent: (event) => events.push(event) });
      expect(here.named('web')).to.deep.include({ value: PASSWORD });
      expect(made.serialize()).to.include('admin');
      const all = [made.serialize(), result, events, here.store.texts];
      expect(inspect(all, { depth: 20 })).to.not.include(PASSWORD);
      // Only the inventory can now tell that the old value is one.
      expect((await plan(app({ value: 'plain' }))).serialize()).to.not.include(PASSWORD);
    });

    it('that only the read of the other stack has learned', async () => {
      there.named('vpc').password = 'rotated-behind-our-back';
      here.failOn('create web', new Error('refused rotated-behind-our-back'));
      const error = await failure(apply(taking()), 'TASK_FAILED', 'refused (secret)');
      expect(inspect(error, { depth: 20 })).to.not.include('rotated');
    });

    it('that the other stack has generated', async () => {
      const vault = stackOn(there, 'vault', (stack) => {
        const key = stack.add(Thing, 'key', { value: randomPassword() });
        stack.output('key', output(key, 'value'));
      });
      await apply(vault);
      const { value } = there.named('key');
      there.store.texts.delete('vault');
      const made = await plan(app({ value: outputOf(vault, 'key') }));
      await apply(made);
      expect(here.named('web').value).to.equal(value);
      expect(made.serialize()).to.not.include(value);
    });

    it("out of the other stack's errors", async () => {
      there.failOn('find vpc', new Error(`bad login ${PASSWORD}`));
      const error = await failure(plan(taking()), 'TASK_FAILED', 'cannot be read', 'bad login');
      expect(inspect(error, { depth: 20 })).to.not.include(PASSWORD);
    });

    it('out of an identity', async () => {
      await failure(plan(app({ label: password() })), 'INVALID_VALUE', 'cannot be a secret');
    });
  });

  describe('refuses, before any write,', () => {
    afterEach(() => expect(here.log).to.eql([]));

    it('what is not a stack', async () => {
      await failure(() => outputOf(network as any, 'id'), 'INVALID_VALUE', 'call it');
    });

    it('an unknown name, and reads nothing', async () => {
      const found = findsOn(there);
      const stack = app({ value: outputOf(net, 'vaule') });
      await failure(apply(stack), 'OUTPUT_MISSING', 'no output vaule', 'Did you mean value?');
      expect(found).to.eql([]);
    });

    it('a stack that has not been applied, with both places', async () => {
      await destroy(net);
      const stack = taking();
      stack.add(Thing, 'innocent', {});
      const at = String.raw`\(.*output-of.test.ts:\d+\)`;
      const places = new RegExp(`stack app ${at} takes the output value of the stack net ${at}`);
      await failure(apply(stack), 'OUTPUT_MISSING', places, 'Apply the stack net first');
    });

    it('another target of the other stack', async () => {
      there.account = 'staging';
      const run = apply(taking(), { acceptTarget: ['cloud'] });
      await failure(run, 'WRONG_TARGET', 'the stack net', 'staging');
    });

    it('itself, and a cycle of stacks', async () => {
      const stack = taking();
      stack.output('name', 'web');
      net.add(Thing, 'peering', { value: outputOf(stack, 'name') });
      await failure(apply(stack), 'CYCLE', 'app takes value of net', 'net takes name of app');
      const selfish = app({});
      selfish.output('a', 1);
      selfish.output('b', outputOf(selfish, 'a'));
      await failure(apply(selfish), 'CYCLE', 'its own output a');
    });

    it('one that only a function mentions', async () => {
      const value = secret('x').map(() => outputOf(net, 'id'));
      await failure(apply(app({ value })), 'OUTPUT_MISSING', 'cannot be seen');
    });

    it('a reviewed plan whose value has changed', async () => {
      const made = await plan(taking());
      there.named('vpc').value = 'two';
      await failure(apply(made), 'PLAN_STALE', 'two');
    });

    it('a saved plan, also if no step shows the value', async () => {
      const stack = app({});
      stack.output('value', outputOf(net, 'value'));
      const text = (await plan(stack)).serialize();
      there.named('vpc').value = 'two';
      await failure(apply(loadPlan(stack, text)), 'PLAN_STALE', 'is now two, and the plan had one');
    });

    it('a plan in memory whose secret has changed', async () => {
      const made = await plan(app({ tags: outputOf(net, 'login') }));
      there.named('vpc').password = 'another-password';
      await failure(apply(made), 'PLAN_STALE', 'login of the stack net has changed');
    });
  });

  describe('once the other stack is gone', () => {
    async function orphaned(stack: Stack) {
      await apply(stack);
      await destroy(net);
      return stack;
    }

    it('lets a destroy go on, by the inventory if the value names the object', async () => {
      const stack = taking();
      stack.add(Named, 'named', { label: outputOf(net, 'value') });
      await destroy(await orphaned(stack));
      expect(here.names).to.eql([]);
      expect(actions(await destroy(stack))).to.eql([]);
    });

    it('lets it go on if the other system cannot be reached', async () => {
      await apply(taking());
      there.target = () => Promise.reject(new Error('no route'));
      await destroy(taking());
      expect(here.names).to.eql([]);
    });

    it('deletes nothing that a task protects and can no longer name', async () => {
      const label = outputOf(net, 'value');
      await orphaned(app({ label }));
      await failure(destroy(app({ label }, { protect: true })), 'OUTPUT_MISSING', 'test.Named/web');
      expect(here.names).to.eql(['one']);
    });

    it('does not let a deletion take an unknown switch for true', async () => {
      const Bucket = define({ force: field(t.boolean, { setting: true }) }, { delete() {} });
      const force = outputOf(net, 'value').map(() => false);
      const stack = stackOn(here, 'app', (stack) => stack.add(Bucket.of('a', { force })));
      await failure(destroy(await orphaned(stack)), 'OUTPUT_MISSING', 'what may be deleted');
    });
  });

  it('has a watch follow the value, and read nothing for a named output', async () => {
    const idle = stackOn(new Cloud(), 'idle', (stack) => {
      stack.output('a', stack.add(Thing, 'a', {}));
    });
    const found = findsOn(idle.connections[0] as Cloud);
    const stack = taking();
    stack.output('a', outputOf(idle, 'a'));
    const [stop, followed] = [new AbortController(), gate()];
    here.after = (operation) => {
      if (operation === 'create') there.named('vpc').value = 'two';
      else followed.open();
    };
    const watching = watch(stack, { interval: 20, drain: stop.signal });
    await followed.opened;
    stop.abort();
    await watching;
    expect([here.named('web').value, found]).to.eql(['two', []]);
  });
});
