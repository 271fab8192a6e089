import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect } from 'chai';
import {
  ABSENT,
  apply,
  defineTask,
  field,
  interpolate,
  isKnown,
  output,
  plan,
  policy,
  randomPassword,
  resource,
  secret,
  Stack,
  t,
  Task,
  type Review,
} from '../../../src/index.js';
import { File } from '../../../tasks/host/index.js';
import { Cloud, located, Located, named, Named, thing, Thing } from '../../support/cloud.js';
import { define, stackOf } from '../../support/define.js';
import { failure } from '../../support/expect.js';
import { scratchHost } from '../../support/host.js';
import { scratch } from '../../support/scratch.js';

/** What `look` returns for the stack's plan. */
async function seenBy<T>(stack: Stack, look: (review: Review) => T, options = {}) {
  let seen!: Awaited<T>;
  const policies = [policy('look', async (review) => (seen = await look(review)))];
  await plan(stack, { ...options, policies });
  return seen;
}

describe('policies: the review', () => {
  let cloud: Cloud;
  beforeEach(() => (cloud = new Cloud()));

  it('has every task of a class and its subclasses, changed or not, on any connection', async () => {
    await apply(cloud.stack(named('same')));
    const connections = [cloud, new Cloud({ name: 'east' })];
    const stack = new Stack('test', { connections, inventory: cloud.store });
    for (const declare of [named('same'), located('sub'), thing('other')]) declare(stack);
    named('same', { label: 'far' }, { connection: 'east' })(stack);
    const keys = (Class) => seenBy(stack, (review) => review.all(Class).map(review.keyOf));
    expect(await keys(Named)).to.eql([
      'test.Named/same',
      'test.Located/sub',
      'test.Named/same@east',
    ]);
    expect(await keys(Located)).to.eql(['test.Located/sub']);
    expect(await keys(Task)).to.have.length(4);
  });

  it('knows a second copy of a class, and of an abstract one', async () => {
    const load = () => {
      abstract class Base extends Task {
        async find() {
          return undefined;
        }
        async apply() {}
      }
      const Parent = defineTask(class extends Base {}, 'copied.Parent');
      return { Base, Parent, Child: defineTask(class extends Parent {}, 'copied.Child') };
    };
    const [first, second] = [load(), load()];
    const stack = stackOf(first.Child.of('a'), define().of('b'));
    for (const Class of [second.Base, second.Parent, second.Child])
      expect(await seenBy(stack, (review) => review.all(Class))).to.eql([{ name: 'a' }]);
  });

  it('resolves outputs, leaves out what is ABSENT, and tells what is unknown', async () => {
    const old = thing('old', { value: 'v' });
    await apply(cloud.stack(old));
    const stack = cloud.stack(
      thing('a', { value: (s) => old(s).arn, tags: { kept: 'x', gone: ABSENT } }),
      thing('b', { value: (s) => thing('new')(s).arn }),
    );
    const [existing, a, fresh, b] = await seenBy(stack, (review) => review.all(Thing));
    expect(a).to.eql({ name: 'a', value: 'arn:id-1', tags: { kept: 'x' } });
    expect(existing!.id).to.equal('id-1');
    expect([a, b, b!.value, fresh, fresh!.id].map(isKnown)).to.eql([
      true,
      false,
      false,
      true,
      false,
    ]);
  });

  it('gives a reference as the very task that all gives, among namesakes too', async () => {
    const connections = [cloud, Object.assign(new Cloud({ name: 'east' }), { account: 'east' })];
    const stack = new Stack('test', { connections, inventory: cloud.store });
    stack.add(Thing, 'a');
    stack.add(Thing, 'b', { peer: stack.add(Thing, 'a', {}, { connection: 'east' }) });
    const [, east, b] = await seenBy(stack, (review) => review.all(Thing));
    expect(b!.peer).to.equal(east);
  });

  it('tells the options of a task', async () => {
    cloud.plant({ label: 'found' });
    const stack = cloud.stack(
      (s) => s.scope('data', { protect: true }).add(Thing, 'a'),
      thing('b', {}, { absent: true }),
      (s) => s.lookup(Named, 'found', { label: 'found' }),
      thing('c', {}, { lifecycle: 'Ignore' }),
    );
    const [a, b, found, c] = await seenBy(stack, (r) => r.all(Task).map(r.optionsOf), {
      lifecycles: { c: 'Sync', a: 'Ignore' },
    });
    expect(a).to.include({ protect: true, absent: false, lookup: false, lifecycle: 'Sync' });
    expect(b).to.include({ protect: false, absent: true });
    expect([a!.scopes, b!.scopes]).to.eql([['data'], []]);
    expect(found).to.include({ lookup: true, lifecycle: 'ExistsAndValidates' });
    expect(c).to.include({ lifecycle: 'Sync' });
  });

  it('masks secrets at any depth, however they are marked', async () => {
    const Sample = define({
      pin: field(t.number, { secret: true }),
      made: field(t.string, { secret: true, output: true }),
      env: field(t.map(t.string), { secret: true }),
      logins: t.list(t.object({ user: t.string, word: field(t.string, { secret: true }) })),
      doc: t.json,
      any: field(),
      url: t.string,
      copied: t.string,
      body: t.resource,
    });
    const long = 'correct-horse-battery-staple';
    Sample.world.set('source', { made: 'Q7' });
    const source = Sample.of('source');
    const task = Sample.of('a', {
      pin: 4711,
      env: { KEY: 'Q1' },
      logins: [{ user: 'ann', word: 'Q2' }],
      doc: { deep: [{ token: secret('Q3'), plain: 1 }], whole: secret({ Q4: 1 }) },
      any: new Map([['k', new Set([output(source, 'made')])]]),
      url: interpolate`db://${secret(long)}`,
      copied: `was ${long}`,
      body: resource.lazy(() => secret('Q5')),
    });
    const stack = stackOf(source, task);
    const [first, a] = await seenBy<any[]>(stack, (review) => review.all(Sample));
    expect(inspect([a, first.made], { depth: 9, getters: true })).to.not.match(/Q\d|4711|horse/);
    expect(JSON.stringify(a)).to.not.match(/Q\d|4711|horse/);
    expect(a.logins).to.eql([{ user: 'ann', word: '(secret)' }]);
    expect([a.env, a.doc.deep[0].plain, a.copied]).to.eql([{ KEY: '(secret)' }, 1, 'was (secret)']);
    expect([await a.body.text(), first.made]).to.eql(['(secret)', '(secret)']);
    const values = [a.pin, a.url, a.body, a.logins[0].user];
    expect(await seenBy(stack, (r) => values.map(r.isSecret))).to.eql([true, true, true, false]);
  });

  it('masks a generated value before it is made, when it is, and afterwards', async () => {
    const stack = cloud.stack(thing('a', { tags: { key: randomPassword(), plain: 'x' } }));
    const seen: unknown[] = [];
    const policies = [policy('look', (review) => seen.push(review.all(Thing)[0]!.tags))];
    await apply(stack, { policies });
    await plan(stack, { policies });
    expect(seen).to.eql(Array(3).fill({ key: '(secret)', plain: 'x' }));
  });

  it('reads resources of any size, with known secrets masked', async () => {
    const long = 'correct-horse-battery-staple';
    const path = join(scratch(), 'large');
    writeFileSync(path, `${'x\n'.repeat(200_000)}${long}`);
    const stack = scratchHost().stack((s) => {
      s.add(File, '/large', { contents: resource.file(path) });
      s.add(File, '/small', { contents: `a ${long}` });
      s.add(File, '/secret', { contents: secret(long) });
    });
    const texts = await seenBy(stack, (review) =>
      Promise.all(review.all(File).map((file) => file.contents!.text())),
    );
    expect(texts.map((text) => text.slice(-10))).to.eql(['x\n(secret)', 'a (secret)', '(secret)']);
  });

  it('lets no policy alter the run', async () => {
    const Sample = define({ tags: t.map(t.string), body: t.resource, raw: field() });
    const stack = stackOf(Sample.of('a', { tags: { a: '1' }, body: 'hi', raw: Buffer.from('hi') }));
    const meddle = policy('meddle', async (review) => {
      const [task] = review.all<any>(Sample) as any[];
      const [step] = review.steps as any[];
      const targets = [task, task.tags, step, step.changes, step.changes[0]];
      expect(targets.filter((one) => !Object.isFrozen(one))).to.eql([]);
      task.raw.fill(0);
      for await (const chunk of task.body.stream()) chunk.fill(0);
      review.all(Sample).pop();
      expect(review.all(Sample)).to.have.length(1);
    });
    await apply(stack, { policies: [meddle] });
    const { body, raw } = Sample.world.get('a');
    expect([await body.text(), String(raw)]).to.eql(['hi', 'hi']);
  });

  it('refuses what is not a policy, before any run', async () => {
    const rule = policy('rule', () => {});
    await failure(() => policy('', () => {}), 'INVALID_DEFINITION');
    await failure(() => policy('a', undefined as any), 'INVALID_DEFINITION');
    await failure(() => new Stack('s', { policies: rule as any }), 'INVALID_OPTION', 'array');
    await failure(plan(cloud.stack(), { policies: [(() => {}) as any] }), 'INVALID_OPTION');
  });
});
