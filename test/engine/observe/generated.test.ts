import { existsSync, rmSync } from 'node:fs';
import { inspect } from 'node:util';
import { expect } from 'chai';
import {
  apply,
  destroy,
  explain,
  field,
  formatPlan,
  generated,
  interpolate,
  loadPlan,
  output,
  plan,
  randomPassword,
  resource,
  secret,
  t,
  textOf,
} from '../../../src/index.js';
import { sameAsWritten } from '../../../src/model/same-declaration.js';
import { File } from '../../../tasks/host/index.js';
import { Cloud, cloudError, Named, Thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { actions, failure, messages } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';

describe('a generated value', () => {
  let made: number;
  let cloud: Cloud;
  beforeEach(() => ([made, cloud] = [0, new Cloud()]));
  const counted = () => generated(async () => `made-value-${++made}`);
  const holder = (props = {}, options = {}, Class: any = Named) =>
    cloud.stack((s) => {
      const label = Class === Named ? { label: 'a' } : {};
      const a: any = s.add(Class, 'a', { ...label, value: counted(), ...props }, options);
      s.add(Named, 'b', { label: 'b', value: interpolate`pw=${output(a, 'value') as any}` });
    });
  const values = () => ['a', 'b'].map((name) => cloud.named(name)?.value);
  const FIRST = ['made-value-1', 'pw=made-value-1'];

  it('is made by the apply, not by the plan, and is then kept', async () => {
    const stack = holder();
    const reviewed = await plan(stack);
    expect(made).to.equal(0);
    await apply(loadPlan(stack, reviewed.serialize()));
    await converge(holder());
    cloud.store.text = undefined;
    await converge(holder());
    expect([made, values()]).to.eql([1, FIRST]);
  });

  it('is known to takers while its holder has another update, and unknown while it is missing', async () => {
    await apply(holder());
    expect(actions(await plan(holder({ tags: { x: '1' } })))).to.have.length(1);
    delete cloud.named('a').value;
    const { steps } = await plan(holder());
    const changes = steps.flatMap((step) => step.changes.filter(({ path }) => path === 'value'));
    expect(changes.map(({ expected }) => expected)).to.eql([{ $: 'unknown' }, { $: 'unknown' }]);
    await converge(holder());
    expect(values()).to.eql(['made-value-2', 'pw=made-value-2']);
  });

  it('stands in a map, whose other entries stay managed', async () => {
    const stack = (tags) =>
      cloud.stack((s) => {
        const a = s.add(Named, 'a', { label: 'a', tags: { 'p.w': counted(), ...tags } });
        s.add(Named, 'b', { label: 'b', value: output(a, 'tags').map((all) => all['p.w']) });
      });
    await converge(stack({ x: '1', y: '1' }));
    expect(actions(await plan(stack({ x: '2' })))).to.have.length(1);
    await converge(stack({ x: '2', z: counted() }));
    expect(cloud.named('a').tags).to.eql({ 'p.w': 'made-value-1', x: '2', z: 'made-value-2' });
  });

  it('is made once for all the tries of a write', async () => {
    cloud.failOn('create a', 'Throttled', 1);
    await apply(holder());
    expect([made, values()]).to.eql([1, FIRST]);
  });

  it('gives way to one that turns up between two tries', async () => {
    cloud.plant({ label: 'a' });
    cloud.before = (operation) => {
      if (operation !== 'update' || cloud.named('a').value) return;
      cloud.named('a').value = 'theirs';
      throw cloudError('Throttled');
    };
    await apply(holder());
    expect(values()).to.eql(['theirs', 'pw=theirs']);
  });

  it('outlasts a crash at any point, and its holder stays owned', async () => {
    const states: { text: string | undefined; objects: Map<string, any> }[] = [];
    const { store } = cloud;
    let isRecording = true;
    const point = () =>
      isRecording && states.push({ text: store.text, objects: new Map(cloud.objects) });
    cloud.before = cloud.after = (operation) => operation !== 'find' && point();
    for (const method of ['write', 'append'] as const) {
      const real = store[method].bind(store);
      store[method] = (name, text: any) => (point(), real(name, text));
    }
    await apply(holder());
    isRecording = false;
    expect(states.length).to.be.above(6);
    for (const { text, objects } of states) {
      [store.text, cloud.objects, made] = [text, objects, 1];
      const value = cloud.named('a') ? 'made-value-1' : 'made-value-2';
      await converge(holder());
      expect(values()).to.eql([value, `pw=${value}`]);
      await destroy(holder());
      expect(cloud.names).to.eql([]);
    }
  });

  it('is not made again on the word of a lagging read', async () => {
    await apply(holder());
    cloud.consistencyWindow = 60_000;
    const stale = [...cloud.objects.values()].map((one) => ({ ...one, value: undefined }));
    cloud.showStale(stale, 3);
    await apply(holder());
    expect([made, values()]).to.eql([1, FIRST]);
  });

  it('is not made if its holder cannot be read', async () => {
    await apply(holder());
    cloud.failOn('find a', 'Forbidden');
    const stack = holder({}, { lifecycle: 'WarnIfInsufficientAccess' });
    await failure(plan(stack), 'OUTPUT_MISSING', 'access to it was denied');
    await failure(apply(stack), 'OUTPUT_MISSING');
    expect(made).to.equal(1);
  });

  it('stays with a task that is renamed', async () => {
    const stack = (name, options = {}) =>
      cloud.stack((s) => s.add(Thing, name, { value: counted() }, options));
    await apply(stack('a'));
    await converge(stack('c', { renamedFrom: 'a' }));
    expect([...cloud.objects.values()].map(({ value }) => value)).to.eql(['made-value-1']);
  });

  for (const replace of ['createFirst', 'deleteFirst']) {
    it(`is carried over by ${replace}`, async () => {
      await apply(holder({ zone: '1' }, {}, Thing));
      const reviewed = await plan(holder({ zone: '2' }, { replace }, Thing));
      expect(reviewed.steps.map(({ action }) => action)).to.eql(['replace']);
      expect(/gets value from the old/.test(messages(reviewed))).to.equal(
        replace === 'deleteFirst',
      );
      await apply(reviewed);
      expect([made, values(), cloud.named('a').zone]).to.eql([1, FIRST, '2']);
    });
  }

  it('is carried over by a createFirst that a crash cuts short', async () => {
    await apply(holder({ zone: '1' }, {}, Thing));
    const changed = () => holder({ zone: '2' }, { replace: 'createFirst' }, Thing);
    let durable;
    cloud.before = (operation) => void (operation === 'create' && (durable = cloud.store.text));
    const old = new Map(cloud.objects);
    await apply(changed());
    [cloud.objects, cloud.store.text] = [old, durable];
    await converge(changed());
    expect([made, values()]).to.eql([1, FIRST]);
  });

  it('is carried over, or made, in a holder that is lost with its container', async () => {
    const stack = (zone, props = {}) =>
      cloud.stack((s) => {
        const options = { replace: 'deleteFirst' } as const;
        const parent = s.add(Thing, 'p', { zone }, options);
        s.add(Thing, 'a', { parent, value: counted(), ...props }, options);
      });
    await apply(stack('1'));
    await converge(stack('2', { password: counted() }));
    expect(cloud.named('a')).to.include({ value: 'made-value-1', password: 'made-value-2' });
  });

  it('is only read by a lookup', async () => {
    const stack = () =>
      cloud.stack((s) => {
        const a = s.lookup(Named, 'a', { label: 'a', value: counted() });
        s.add(Named, 'b', { label: 'b', value: output(a, 'value') });
      });
    cloud.plant({ label: 'a' });
    await failure(apply(stack()), 'OUTPUT_MISSING', 'which has no value');
    await converge(cloud.stack((s) => s.lookup(Named, 'a', { label: 'a', value: counted() })));
    cloud.named('a').value = 'pin';
    expect((await plan(stack())).serialize()).not.to.include('pin');
    await converge(stack());
    expect([made, values()]).to.eql([0, ['pin', 'pin']]);
  });

  it('fails its task, with nothing written, if the function gives nothing', async () => {
    await failure(apply(holder({ value: generated(() => '') })), 'INVALID_VALUE', 'empty value');
    expect(cloud.names).to.eql([]);
  });

  it('is masked in what the system says of it', async () => {
    cloud.failOn('create a', new Error('made-value-1 is too weak'));
    await failure(apply(holder()), 'TASK_FAILED', '(secret) is too weak');
  });

  describe('in a file', () => {
    let host: ReturnType<typeof scratchHost>;
    beforeEach(() => (host = scratchHost()));
    const stack = (contents: any = randomPassword(), props = {}) =>
      host.stack((s) => {
        const file = s.add(File, '/pw', { contents, ...props });
        s.add(File, '/conf', { contents: interpolate`pw=${textOf(output(file, 'contents'))}` });
      });

    it('is letters and digits, in files that only their owner reads', async () => {
      await converge(stack(randomPassword({ length: 1024 })));
      expect(host.read('pw')).to.match(/^[A-Za-z\d]{1024}$/);
      expect(new Set(host.read('pw')).size).to.be.above(58);
      expect(host.read('conf')).to.equal(`pw=${host.read('pw')}`);
      expect([host.mode('pw'), host.mode('conf')]).to.eql(['600', '600']);
    });

    it('moves with a file that is renamed, and is made anew once that is removed', async () => {
      const at = (path, options = {}) =>
        host.stack((s) => {
          const file = s.add(File, path, { contents: counted() }, options);
          s.add(File, '/conf', { contents: textOf(output(file, 'contents')) });
        });
      await apply(at('/old'));
      const moved = at('/new', { renamedFrom: '/old' });
      expect(actions(await plan(moved))).to.eql(['create host.File//new']);
      await converge(moved);
      expect([made, host.read('new')]).to.eql([1, 'made-value-1']);
      rmSync(host.at('new'));
      await converge(moved);
      expect([host.read('new'), host.read('conf')]).to.eql(['made-value-2', 'made-value-2']);
    });

    it('fills an empty file, and warns if all may read that', async () => {
      host.put('pw');
      expect(messages(await plan(stack()))).to.include('Give it a mode');
      await converge(stack());
      expect(host.read('pw')).to.have.length(32);
    });

    it('is shown nowhere if it was found, also once it is no longer declared', async () => {
      host.put('pw', 'found-pin\n');
      const seen: unknown[] = [];
      const options = { onEvent: (event) => seen.push(event) };
      for (const next of [
        stack(),
        stack(undefined, { mode: '0640' }),
        stack('plain'),
        host.stack(),
      ]) {
        const reviewed = await plan(next, options);
        if (next.declarations.length > 0) seen.push(await explain(next, 'host.File//pw'));
        seen.push(reviewed.serialize(), formatPlan(reviewed), await apply(reviewed, options));
        seen.push(host.inventory.text);
        if (seen.length < 20) expect(host.read('conf')).to.equal('pw=found-pin\n');
      }
      expect(inspect(seen, { depth: 20, maxStringLength: null })).not.to.include('found-pin');
    });

    for (const [found, isOwned] of [
      ['x'.repeat(32), true],
      ['theirs', false],
    ] as const) {
      it(`${isOwned ? 'owns' : 'leaves'} ${found} after a creation that nobody saw end`, async () => {
        let durable;
        const make = () => host.stack((s) => s.add(File, '/pw', { contents: randomPassword() }));
        const { write } = host.inventory;
        host.inventory.write = (name, text) => (
          (durable ??= text),
          write.call(host.inventory, name, text)
        );
        await apply(make());
        host.inventory.text = durable;
        host.put('pw', found);
        await destroy(make());
        expect(existsSync(host.at('pw'))).to.equal(!isOwned);
      });
    }
  });

  describe('is refused', () => {
    const Sample = define({
      text: t.string,
      count: t.number,
      list: t.list(t.object({ text: t.string })),
      set: t.set(t.string),
      json: t.json,
      body: t.resource,
      hidden: field(t.map(t.string), { writeOnly: true }),
      steer: field(t.string, { setting: true }),
      first: field(t.string, { createOnly: true }),
      label: field(t.string, { identity: true }),
    });
    const cases: [(value) => object, string][] = [
      [(v) => ({ hidden: { a: v } }), 'hidden cannot hold a generated value: a writeOnly'],
      [(steer) => ({ steer }), 'a setting'],
      [(first) => ({ first }), 'a createOnly'],
      [(label) => ({ label }), 'names the object'],
      [(text) => ({ list: [{ text }] }), 'list or set'],
      [(v) => ({ set: [v] }), 'list or set'],
      [(a) => ({ json: { a } }), 'as a whole'],
      [(v) => ({ text: interpolate`a${v}` }), 'computed from it'],
      [(v) => ({ text: v.map(String) }), 'computed from it'],
      [(v) => ({ body: resource.text(v) }), 'computed from it'],
      [(count) => ({ count }), 'count must be a finite number'],
    ];
    for (const [props, words] of cases) {
      it(`where it is declared as ${String(props)}`, async () => {
        const declare = () => Sample.of('x', { label: 'x', ...props(randomPassword()) });
        const { site } = await failure(declare, 'INVALID_VALUE', words);
        expect(site.file).to.include('generated.test.ts');
      });
    }

    it('if a function returns it', async () => {
      const text = secret('x').map(() => randomPassword());
      const stack = stackOf(Sample.of('x', { label: 'x', text }));
      await failure(plan(stack), 'INVALID_VALUE', 'text cannot hold a generated value');
    });

    it('in a named output', async () => {
      const stack = cloud.stack((s) => s.output('pw', { a: randomPassword() }));
      await failure(plan(stack), 'INVALID_VALUE', 'The output pw cannot hold');
    });

    it('in two places, which are both named', async () => {
      const text = randomPassword();
      const stack = stackOf(...['x', 'y'].map((label) => Sample.of(label, { label, text })));
      const there = /text of \S+\/x, at \S+generated.test.ts:\d+/;
      const { task, hint } = await failure(plan(stack), 'INVALID_VALUE', there);
      expect(`${task} ${hint}`).to.match(/\/y .*output\(thatTask, 'text'\)/);
    });

    it('with a length that is not safe', async () => {
      for (const length of [7, 8.5, 1025])
        await failure(() => randomPassword({ length }), 'INVALID_VALUE', 'from 8 to 1024');
    });
  });

  it('is one value where two scopes declare its holder', async () => {
    const stack = cloud.stack((s) => {
      for (const name of ['x', 'y'])
        s.scope(name).add(Named, 'a', { label: 'a', tags: { pw: randomPassword(), [name]: '1' } });
    });
    await converge(stack);
    expect(cloud.named('a').tags).to.have.keys('pw', 'x', 'y');
  });

  it('is the same as written for equal options, and needs no secret()', () => {
    expect(sameAsWritten(secret(randomPassword()), randomPassword({ length: 32 }))).to.equal(true);
    expect(sameAsWritten(randomPassword(), randomPassword({ length: 33 }))).to.equal(false);
  });
});
