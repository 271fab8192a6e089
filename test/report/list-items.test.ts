import { expect } from 'chai';
import fc from 'fast-check';
import { apply, field, formatPlan, loadPlan, plan, secret, t } from '../../src/index.js';
import { define, stackOf } from '../support/define.js';

function stackFor(type, actual, expected) {
  const Class = define({ v: type });
  if (actual !== undefined) Class.world.set('x', { v: actual });
  return stackOf(Class.of('x', { v: expected }));
}

/** The lines below the one step. */
const linesOf = (preview, options = {}) =>
  formatPlan(preview, options)
    .split('\n')
    .slice(3, -2)
    .map((line) => line.trim().replace(/ +/g, ' '));

const shown = async (actual, expected, type: unknown = t.partialJson) =>
  linesOf(await plan(stackFor(type, actual, expected)));

const env = (values: Record<string, unknown>) =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

describe('list items in a plan', () => {
  it('go by name, at any depth, while the JSON keeps positions', async () => {
    const pod = (level) => ({ containers: [{ name: 'app', env: env({ A: '1', LEVEL: level }) }] });
    const preview = await plan(stackFor(t.partialJson, pod('info'), pod('debug')));
    expect(linesOf(preview)).to.eql(['v.containers[app].env[LEVEL].value info → debug']);
    expect(JSON.parse(JSON.stringify(preview)).steps[0].changes).to.eql([
      {
        path: 'v.containers[0].env[1].value',
        actual: 'info',
        expected: 'debug',
        reason: 'the values differ',
      },
    ]);
  });

  for (const [name, type] of Object.entries({
    partialJson: t.partialJson,
    json: t.json,
    any: field(),
  })) {
    it(`show an insertion, a removal and a move as just that, in a field of ${name}`, async () => {
      const old = env({ A: 'a', B: 'b', C: 'c' });
      expect(await shown(old, env({ N: 'n', A: 'a', B: 'b', C: 'z' }), type)).to.have.members([
        'v[N].value (none) → n',
        'v[C].value c → z',
      ]);
      expect(await shown(old, env({ B: 'b', C: 'c' }), type)).to.eql([
        'v[A] { name: "A", value: "a" } → (absent)',
      ]);
      expect(await shown(old, env({ C: 'c', A: 'a', B: 'b' }), type)).to.eql([
        'v[C] 2 → 0 (moves to another position)',
      ]);
    });
  }

  it('without a name are matched by their values', async () => {
    expect(
      await shown(['--a', '--level=1', '--b', '--c'], ['--a', '--new', '--level=2', '--b', '--c']),
    ).to.have.members(['v[1] + "--new"', 'v[2] "--level=1" → "--level=2"']);
    expect(await shown(['a', 'b'], ['a', 'c'])).to.eql(['v[1] b → c']);
  });

  it('keep positions if a name is there twice, and quote a name that looks like one', async () => {
    const twice = (value) => [...env({ A: 'a' }), ...env({ A: value })];
    expect(await shown(twice('x'), twice('y'))).to.eql(['v[1].value x → y']);
    expect(await shown(env({ 7: 'x' }), env({ 7: 'y' }))).to.eql(['v["7"].value x → y']);
  });

  it('show what a shifted item loses, but not its defaults', async () => {
    const found = [{ name: 'a', readOnly: true, protocol: 'TCP' }];
    expect(await shown(found, [{ name: 'b', readOnly: true }, { name: 'a' }])).to.have.members([
      'v[b].readOnly (none) → true',
      'v[a].readOnly true → (absent)',
    ]);
  });

  it('never show a name from a masked value', async () => {
    const old = env({ FIRST: 'a', SECOND: 'b' });
    expect(await shown(old, env({ FIRST: 'z', SECOND: secret('hunter2') }))).to.eql([
      'v (secret) → (secret)',
    ]);
    const item = t.object({ name: field(t.string, { secret: true }), value: t.string });
    expect(await shown(old, env({ FIRST: 'z', SECOND: 'b' }), t.list(item))).to.eql([
      'v[0].value a → z',
    ]);
  });

  it('never show what is masked for holding a known secret, or for giving way to one', async () => {
    const Class = define({ v: t.partialJson, key: t.string });
    const known = 'new-hunter2';
    for (const [actual, v] of [
      [env({ [known]: 'a' }), env({ [known]: 'b' })],
      [env({ 'old-hunter2': 'a', B: 'b' }), env({ [known]: 'b', N: 'n', B: 'b' })],
      [env({ OLD: 'old-hunter2', B: 'b' }), env({ NEW: known, N: 'n', B: 'b' })],
      [env({ A: 'a', 'name-hunter2': known }), env({ A: 'a' })],
    ]) {
      Class.world.set('x', { v: actual });
      const preview = await plan(stackOf(Class.of('x', { v, key: secret(known) })));
      expect(preview.steps).to.have.length(1);
      expect(formatPlan(preview) + preview.serialize()).not.to.include('hunter2');
    }
  });

  it('print the same from a saved plan, which applies with or without their names', async () => {
    const Class = define({ v: t.partialJson });
    const declare = () => {
      Class.world.set('x', { v: env({ A: 'a' }) });
      return stackOf(Class.of('x', { v: env({ N: 'n', A: 'b' }) }));
    };
    const preview = await plan(declare());
    const saved = preview.serialize();
    expect(linesOf(loadPlan(declare(), saved))).to.eql(linesOf(preview));
    const without = JSON.stringify(
      JSON.parse(saved, (key, one) => (key === 'shownAs' ? undefined : one)),
    );
    for (const text of [saved, without])
      expect((await apply(loadPlan(declare(), text))).summary.update).to.equal(1);
  });

  it('lose no changed or removed value by default, and none at all in full', async () => {
    // Each value is a word of its own, so finding it in the text is finding its change.
    const names = Array.from({ length: 70 }, (_, i) => `N${i}`);
    const side = fc.tuple(fc.shuffledSubarray(names), fc.subarray(names));
    const shapes = {
      named: (entries) => entries.map(([name, value]) => ({ name, value })),
      unnamed: (entries) => entries.map(([key, value]) => ({ key, value })),
      plain: (entries) => entries.map(([, value]) => value),
      map: Object.fromEntries,
    };
    const shape = fc.constantFrom(...Object.values(shapes));
    await fc.assert(
      fc.asyncProperty(side, side, shape, fc.boolean(), async (from, to, build, sorted) => {
        const [before, after] = [from, to].map(([keys, edited]) =>
          (sorted ? keys.toSorted() : keys).map((key) => [
            key,
            `${key}${edited.includes(key) ? 'x' : 'y'}`,
          ]),
        );
        const preview = await plan(stackFor(field(), build(before), build(after)));
        const [old, fresh] = [before, after].map(
          (entries) => new Map(entries as [string, string][]),
        );
        const gone = before.filter(([key, value]) => fresh.get(key) !== value);
        const come = after.filter(([key, value]) => old.get(key) !== value);
        const isKeyed = build === shapes.named || build === shapes.map;
        const changed = come.filter(([key]) => isKeyed && old.has(key));
        const [text, full] = [formatPlan(preview), formatPlan(preview, { detail: 'full' })];
        for (const [, value] of [...gone, ...changed]) expect(text).to.include(value);
        for (const [, value] of [...gone, ...come]) expect(full).to.include(value);
        expect(full).not.to.match(/…|fold/);
      }),
      { seed: 16, numRuns: 120 },
    );
  });
});
