import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, output, secret, Stack, t, watch } from '../../src/index.js';
import { Cloud, cloudError, Named, Thing } from '../support/cloud.js';
import { define, stackOf } from '../support/define.js';
import { failure } from '../support/expect.js';
import { start } from '../support/project.js';
import { soon, watching } from '../support/watching.js';

/** A cloud with events, which a test sets off by name. */
class LiveCloud extends Cloud {
  followed = new Map<string, any>();
  reads: string[] = [];
  closed = 0;
  override before = (operation, name) => operation === 'find' && this.reads.push(name);

  override watch() {
    const follow = (one) => void this.followed.set(one.task.name, one);
    return { follow, close: () => void this.closed++ };
  }

  edit(name: string, values: object) {
    Object.assign(this.named(name), values);
    this.followed.get(name).changed();
  }
}

const things = (cloud: Cloud, ...names: string[]) =>
  cloud.stack((stack) => names.forEach((name) => stack.add(Thing, name, { value: '1' })));

describe('watch: passes', () => {
  let cloud: LiveCloud;
  beforeEach(() => void (cloud = new LiveCloud()));

  it('logs one line for a change, and nothing for a quiet pass, which writes nothing', async () => {
    const w = watching(things(cloud, 'a'), { interval: 2 });
    await w.passes(2);
    const { writes } = cloud.store;
    await w.passes(20);
    expect([cloud.takeLog(), cloud.store.writes]).to.eql([['create a'], writes]);
    cloud.named('a').value = 'edited';
    await w.passes(3);
    expect(w.lines).to.eql([
      'info test: leading: it holds the lock',
      'info test: test.Thing/a created (first pass)',
      'info test: test.Thing/a updated: value (drift)',
    ]);
    await w.stop();
    expect([cloud.store.lock.text, cloud.closed]).to.eql([undefined, 1]);
  });

  it('coalesces events into one pass over the tasks concerned and their dependants', async () => {
    const w = watching(
      cloud.stack((stack) => {
        const a = stack.add(Thing, 'a', {});
        stack.add(Thing, 'b', { value: output(a, 'arn') });
        stack.add(Thing, 'bystander', {});
      }),
    );
    await w.passes();
    cloud.reads = [];
    for (let i = 0; i < 100; i++) cloud.edit('a', { arn: 'new' });
    expect(await w.passes()).to.include({ trigger: 'event', read: 2, written: 1 });
    await sleep(150);
    expect(w.all('pass')).to.have.length(2);
    expect(cloud.reads).not.to.include('bystander');
    expect(cloud.named('b').value).to.equal('new');
  });

  it('goes on to the other dependants of a task that it wrote along the way', async () => {
    const w = watching(
      cloud.stack((stack) => {
        const config = stack.add(Thing, 'config', { value: '1' });
        stack.add(Thing, 'reader', {}, { after: config });
        stack.add(Thing, 'service', {}, { refreshOn: config });
      }),
    );
    await w.passes();
    cloud.takeLog();
    cloud.named('config').value = 'edited unseen';
    cloud.edit('reader', {});
    await w.passes(2);
    expect(cloud.takeLog()).to.eql(['update config', 'refresh service']);
  });

  it('takes no pass for an event that turns out not to matter', async () => {
    const w = watching(things(cloud, 'a'));
    await w.passes();
    let asked = false;
    cloud.followed.get('a').changed(() => !(asked = true));
    await soon('the question', () => asked);
    await sleep(50);
    expect(w.all('pass')).to.have.length(1);
  });

  for (const operation of ['find', 'create']) {
    it(`backs off from a task whose ${operation} fails, says so once, and repairs the others`, async () => {
      let tries = 0;
      cloud.before = (op, name) => {
        if (op === operation && name === 'bad' && ++tries <= 2) throw cloudError('Broken');
        return 0;
      };
      const stack = things(cloud, 'good');
      stack.add(Thing, 'dependant', { peer: stack.add(Thing, 'bad', {}) });
      const w = watching(stack, { interval: 5 });
      expect(await w.passes()).to.include({ ok: true, failing: 1, written: 1 });
      cloud.named('good').value = 'edited';
      await soon('the repair', () => cloud.named('good').value === '1');
      expect(cloud.names).to.eql(['good']);
      await soon('the recovery', () => cloud.names.length === 3);
      const [first, second] = w.all('failed');
      expect([first.ms, second.ms - 1000]).to.satisfy(([a, b]) => a >= 500 && b >= 0);
      expect(w.all('pass').length).to.be.above(20);
      await w.passes();
      expect(w.lines.filter((line) => line.startsWith('error'))).to.have.length(1);
      expect(w.lines).to.include('info test: test.Thing/bad is true again');
    });
  }

  it('does not let a task that is throttled for good hold up a pass', async () => {
    cloud.before = (_, name) => {
      if (name === 'slow') throw cloudError('Throttled');
      return 0;
    };
    const w = watching(things(cloud, 'slow', 'other'));
    expect(await w.passes()).to.include({ failing: 1, written: 1 });
  });

  it('keeps refusing the second of two tasks for one object', async () => {
    const w = watching(
      cloud.stack((stack) => {
        for (const value of ['1', '2']) stack.add(Named, value, { label: 'x', value });
      }),
    );
    await soon('a second try', () => w.all('failed').length === 2);
    expect(w.all('failed').map(({ error }) => error.code)).to.eql(
      Array(2).fill('DUPLICATE_OBJECT'),
    );
    expect(cloud.log).to.eql(['create x']);
  });

  it('says once that a field is being undone, backs off, and still looks after its dependants', async () => {
    const w = watching(
      cloud.stack((stack) => {
        stack.add(Thing, 'b', { value: '1', peer: stack.add(Thing, 'a', { value: '1' }) });
      }),
    );
    await w.passes();
    cloud.takeLog();
    const opponent = setInterval(() => {
      if (cloud.named('a').value === '1') cloud.edit('a', { value: 'mine' });
    }, 5);
    try {
      await soon('the fight', () => w.all('contested').length > 0);
      cloud.edit('b', { value: 'edited' });
      await soon('the other repair', () => cloud.named('b').value === '1');
      expect(cloud.takeLog()).to.eql([...Array(4).fill('update a'), 'update b']);
      await soon('a later repair', () => cloud.log.includes('update a'));
    } finally {
      clearInterval(opponent);
    }
    await w.passes();
    const warnings = w.lines.filter((line) => line.startsWith('warn'));
    expect(warnings).to.have.length(1);
    expect(warnings[0]).to.include('something else keeps undoing value of test.Thing/a');
    expect(w.all('pass').at(-1)).to.include({ contested: 1 });
  });

  it('holds back only what depends on a task that is not ready', async () => {
    let ready: any = 'it is starting';
    const Slow = define({}, { isReady: async () => ready });
    const Plain = define({ value: t.string });
    const stack = stackOf(Plain.of('other'));
    stack.add(Plain, 'dependant', {}, { after: stack.add(Slow, 'slow') });
    const w = watching(stack);
    expect(await w.passes()).to.include({ waiting: 1, drifted: 1, failing: 0 });
    await w.passes();
    expect([...Plain.world.keys()]).to.eql(['other']);
    ready = true;
    await soon('the dependant', () => Plain.world.has('dependant'));
    expect(w.all('waiting')).to.have.length(1);
  });

  it('does not repeat a write that is still taking effect', async () => {
    let writes = 0;
    const hooks = { apply: async () => void writes++, isReady: async () => writes === 0 || 'busy' };
    const Volume = define({ size: t.number }, hooks);
    Volume.world.set('v', { size: 1 });
    await watching(stackOf(Volume.of('v', { size: 2 })), { interval: 1 }).passes(10);
    expect(writes).to.equal(1);
  });

  it('in a dry run tells each drift once, and its end, with no lock and no write', async () => {
    const stack = things(cloud, 'a');
    await apply(stack);
    const { writes, lock } = cloud.store;
    const w = watching(stack, { dryRun: true, interval: 2 });
    await w.passes();
    cloud.named('a').value = 'edited';
    expect(await w.passes(5)).to.include({ drifted: 1, written: 0 });
    cloud.named('a').value = '1';
    await w.passes(3);
    expect(w.lines.slice(1)).to.eql([
      'warn test: test.Thing/a to update: value (drift)',
      'info test: test.Thing/a is true again',
    ]);
    expect([cloud.log, cloud.store.writes, cloud.store.lock]).to.eql([['create a'], writes, lock]);
  });

  it('writes nothing to another system than the recorded one, and goes on when that is back', async () => {
    const w = watching(things(cloud, 'a'), { interval: 2 });
    await w.passes();
    cloud.account = 'staging';
    cloud.named('a').value = 'theirs';
    await soon('the refusal', () => w.all('pass').at(-1).ok === false);
    expect(w.all('failed')[0].error.code).to.equal('WRONG_TARGET');
    expect(cloud.named('a').value).to.equal('theirs');
    cloud.account = 'production';
    await soon('the repair', () => cloud.named('a').value === '1');
  });

  it('shows no secret in a log line or an event', async () => {
    const password = 'correct-horse-battery';
    const stack = cloud.stack((s) => s.add(Thing, 'a', { value: secret(password) }));
    const w = watching(stack, { interval: 2 });
    await w.passes();
    cloud.before = (operation) => {
      if (operation === 'update') throw new Error(`Cannot set ${password}`);
      return 0;
    };
    cloud.named('a').value = 'edited';
    await soon('the failure', () => w.all('failed').length > 0);
    const told = JSON.stringify([w.lines, w.all('failed'), w.all('change')]);
    expect(told).to.include('Cannot set (secret)').and.not.include(password);
  });

  it('makes no write in 10,000 quiet passes, and leaves memory flat', async () => {
    // Compiled code is on the heap too, and would come and go.
    const flags = ['--expose-gc', '--no-opt', '--no-flush-bytecode'];
    const args = [...flags, '--import=tsx', 'test/watch/quiet-passes.ts'];
    const { stdout, stderr } = await start('.', process.execPath, args).done;
    const { passes, lines, touched, growth } = JSON.parse(stdout || stderr);
    expect({ passes, lines, touched }).to.eql({ passes: 11_000, lines: 0, touched: [] });
    // A leak of 25 bytes a pass would show.
    expect(growth).to.be.below(250_000);
  });

  it('refuses bad options, and a stack that could never be applied', async () => {
    const stack = things(cloud, 'a');
    await failure(watch(stack, { intervall: 1 } as any), 'INVALID_OPTION', 'mean interval');
    await failure(watch(stack, { interval: 0 }), 'INVALID_OPTION', 'zero');
    await failure(watch(stack, { dryRun: 'false' as any }), 'INVALID_OPTION');
    await failure(watch(stack, { target: 'b' }), 'INVALID_OPTION', 'matches no task');
    await failure(watch([stack, new Stack('test')]), 'INVALID_OPTION', 'named test');
    const onEvent = () => expect.fail('broken listener');
    await failure(watch(stack, { onEvent }), 'CANCELLED', 'broken listener');
    expect(cloud.store.lock.text).to.equal(undefined);
  });

  describe('with a new version of the stack', () => {
    it('applies it, and prunes nothing unless asked', async () => {
      const w = watching(things(cloud, 'a', 'b'), { interval: 2 });
      await w.passes();
      w.update(things(cloud, 'a', 'c'));
      await soon('the new task', () => cloud.named('c'));
      await w.passes(5);
      expect(cloud.names).to.eql(['a', 'b', 'c']);
      expect(w.lines.slice(3)).to.eql([
        'info test: a new version is in force',
        'info test: test.Thing/c created (the stack changed)',
        'warn test: test.Thing/b: Kept: no longer declared; prune would delete it.',
      ]);
    });

    it('keeps the last good one if it is faulty', async () => {
      const w = watching(things(cloud, 'a'), { prune: true });
      await w.passes();
      w.update(cloud.stack((stack) => stack.add(Thing, 'b', { peer: Thing.of('missing') })));
      expect((await soon('the refusal', () => w.all('update')[0])).error.code).to.equal(
        'NOT_IN_STACK',
      );
      cloud.edit('a', { value: 'edited' });
      await w.passes();
      expect(cloud.log).to.eql(['create a', 'update a']);
    });

    it('prunes if asked, but not while any task is failing', async () => {
      const w = watching(things(cloud, 'a', 'b'), { prune: true, interval: 2 });
      await w.passes();
      cloud.before = (_, name) => (name === 'c' ? expect.fail('broken') : 0);
      w.update(things(cloud, 'a', 'c'));
      await soon('the failure', () => w.all('failed').length > 0);
      await w.passes(10);
      expect(cloud.names).to.eql(['a', 'b']);
      cloud.before = () => 0;
      await soon('the prune', () => cloud.names.join() === 'a,c');
    });

    it('goes on repairing while a prune is over the limit', async () => {
      const w = watching(things(cloud, 'a', 'b', 'c'), { prune: true, maxDeletes: 1 });
      await w.passes();
      w.update(things(cloud, 'a'));
      expect(await w.passes()).to.include({ ok: true });
      expect(w.all('failed')[0].error.code).to.equal('TOO_MANY_DELETES');
      cloud.edit('a', { value: 'edited' });
      await soon('the repair', () => cloud.named('a').value === '1');
      expect(cloud.names).to.eql(['a', 'b', 'c']);
    });
  });

  it('reads the whole stack before it replaces anything', async () => {
    const stack = things(cloud, 'bystander');
    stack.add(Thing, 'a', { zone: 'east' }, { replace: 'createFirst' });
    const w = watching(stack);
    await w.passes();
    cloud.takeLog();
    cloud.edit('a', { zone: 'west' });
    expect(await w.passes()).to.include({ trigger: 'event', read: 2 });
    expect(cloud.takeLog()).to.eql(['create a', 'delete a']);
  });

  it('keeps an old object until its successor is ready', async () => {
    let ready = true;
    (Thing.prototype as any).isReady = async () => ready;
    try {
      const stack = cloud.stack((s) =>
        s.add(Thing, 'a', { zone: 'e' }, { replace: 'createFirst' }),
      );
      const w = watching(stack, { interval: 2 });
      await w.passes();
      [ready, cloud.named('a').zone] = [false, 'w'];
      await w.passes(10);
      expect(cloud.names).to.eql(['a', 'a']);
      ready = true;
      await soon('the deletion', () => cloud.names.length === 1);
      expect(cloud.named('a').zone).to.equal('e');
    } finally {
      delete (Thing.prototype as any).isReady;
    }
  });
});
