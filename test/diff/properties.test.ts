import { expect } from 'chai';
import fc from 'fast-check';
import { differencesAt } from '../../src/diff/compare.js';
import { maximumMatching } from '../../src/diff/sets/matching.js';
import { buildChanges, field, fingerprint, t } from '../../src/index.js';
import { define } from '../support/define.js';

const RUNS = {
  seed: Number(process.env.SEED ?? 20261225),
  numRuns: Number(process.env.RUNS ?? 400),
};

/** A model of a field type, from which both the real type and its values are made. */
const key = fc.constantFrom('a', 'b', 'c', 'constructor', '__proto__', 'x.y');
const { model } = fc.letrec<any>((tie) => ({
  model: fc.oneof(
    { maxDepth: 3 },
    fc.record({ kind: fc.constantFrom('string', 'integer', 'quantity', 'any') }),
    fc.record({ kind: fc.constantFrom('list', 'set', 'map', 'keyed'), of: tie('model') }),
    fc.record({ kind: fc.constant('object'), p: tie('model'), q: tie('model') }),
  ),
}));

function typeOf(m) {
  if (m.kind === 'any') return field();
  if (m.kind === 'object') return t.object({ p: typeOf(m.p), q: typeOf(m.q) });
  if (m.kind === 'keyed') return t.keyed('k', t.object({ k: t.string, v: typeOf(m.of) }));
  return m.of ? t[m.kind](typeOf(m.of)) : t[m.kind];
}

/** With `partial`, members of objects may be left out. */
function valueOf(m, partial = false): fc.Arbitrary<any> {
  const inner = () => valueOf(m.of, partial);
  switch (m.kind) {
    case 'string':
      return fc.constantFrom('', 'a', 'b');
    case 'integer':
      return fc.integer({ min: 0, max: 2 });
    case 'quantity':
      return fc.constantFrom('1', '1000m', 1, '1Ki', '1024', '2');
    case 'any':
      return fc.constantFrom(
        0,
        '0',
        false,
        NaN,
        1n,
        new Date(0),
        Buffer.from('0'),
        [],
        [0],
        { a: 0 },
        new Set([0, 1]),
      );
    case 'object':
      return fc.record(
        { p: valueOf(m.p, partial), q: valueOf(m.q, partial) },
        partial ? { requiredKeys: [] } : {},
      );
    case 'map':
      return fc
        .uniqueArray(fc.tuple(key, inner()), { selector: ([k]) => k, maxLength: 3 })
        .map(Object.fromEntries);
    case 'keyed':
      return fc.uniqueArray(fc.record({ k: key, v: inner() }), {
        selector: ({ k }) => k,
        maxLength: 3,
      });
    default:
      return fc.array(inner(), { maxLength: 3 });
  }
}

/** The same value in another order, wherever order means nothing. */
function permute(m, value) {
  if (value === undefined) return value;
  if (m.kind === 'object') return { q: permute(m.q, value.q), p: permute(m.p, value.p) };
  if (m.kind === 'map')
    return Object.fromEntries(
      Object.entries(value)
        .map(([k, v]) => [k, permute(m.of, v)])
        .reverse(),
    );
  if (m.kind === 'keyed') return value.map(({ k, v }) => ({ v: permute(m.of, v), k })).reverse();
  if (!m.of) return value;
  const items = value.map((item) => permute(m.of, item));
  return m.kind === 'set' ? items.reverse() : items;
}

/** Every way to change one leaf: the path at which it should be reported, and the new whole. */
function edits(m, value, path: string): [string, unknown][] {
  const within = (inner, part, at, put) =>
    edits(inner, part, at).map(([p, v]): [string, unknown] => [p, put(v)]);
  switch (m.kind) {
    case 'object':
      return ['p', 'q'].flatMap((k) =>
        within(m[k], value[k], `${path}.${k}`, (v) => ({ ...value, [k]: v })),
      );
    case 'map':
      return Object.entries(value).flatMap(([k, part]) =>
        within(m.of, part, k.includes('.') ? `${path}["${k}"]` : `${path}.${k}`, (v) => ({
          ...value,
          [k]: v,
        })),
      );
    case 'keyed':
      return value.flatMap(({ k, v: part }, i) =>
        within(m.of, part, `${path}[${k}].v`, (v) => value.with(i, { k, v })),
      );
    case 'list':
      return value.flatMap((part, i) =>
        within(m.of, part, `${path}[${i}]`, (v) => value.with(i, v)),
      );
    case 'set':
      return value.flatMap((part, i) =>
        edits(m.of, part, '').map(([, v]) => [path, value.with(i, v)]),
      );
    default:
      return [[path, m.kind === 'string' ? 'other' : 77]];
  }
}

const cases = (count: number, partial = false) =>
  model.chain((m) =>
    fc.tuple(fc.constant(m), ...Array.from({ length: count }, () => valueOf(m, partial))),
  );

function check(
  arbitrary: fc.Arbitrary<any[]>,
  property: (of: (v: unknown) => any, m: any, ...values: any[]) => void,
) {
  fc.assert(
    fc.property(arbitrary, ([m, ...values]) => {
      const Class = define({ v: typeOf(m) });
      property((v) => Class.of('x', { v }), m, ...values);
    }),
    RUNS,
  );
}

describe('properties of the diff', () => {
  it('a value equals itself', () =>
    check(cases(1, true), (of, _, v) =>
      expect(buildChanges(of(v), of(v)).fields).to.deep.equal([]),
    ));

  it('permuting a set or map changes neither the diff nor the fingerprint', () =>
    check(cases(1, true), (of, m, v) => {
      expect(buildChanges<any>({ v: permute(m, v) }, of(v)).fields).to.deep.equal([]);
      expect(fingerprint(of(permute(m, v)))).to.equal(fingerprint(of(v)));
    }));

  it('merged has no changes against expected', () =>
    check(cases(2, true), (of, _, a, e) => {
      for (const actual of [{ v: a }, {}, undefined]) {
        expect(buildChanges(buildChanges<any>(actual, of(e)).merged, of(e)).fields).to.deep.equal(
          [],
        );
      }
    }));

  it('any single changed leaf is reported at its own path, and moves the fingerprint', () =>
    check(cases(1), (of, m, v) => {
      for (const [path, edited] of edits(m, v, 'v')) {
        const { fields } = buildChanges<any>({ v }, of(edited));
        expect([...new Set(fields.map((change) => change.path))]).to.deep.equal([path]);
        expect(fingerprint(of(edited))).not.to.equal(fingerprint(of(v)));
      }
    }));

  it('the shortcut for equal values never overrules the full comparison', () =>
    check(cases(2, true), (of, _, one, other) => {
      for (const [actual, expected] of [
        [one, one],
        [one, other],
        [other, one],
      ]) {
        const changes: any = buildChanges<any>({ v: actual }, of(expected));
        expect(changes.records.length).to.equal(differencesAt(changes.root).length);
      }
    }));

  it('fingerprints are equal exactly when no static field differs', () =>
    check(cases(4), (of, _, ...values) => {
      for (const [a, b] of values.flatMap((one) => values.map((other) => [of(one), of(other)]))) {
        const differs = buildChanges(a, b).changed || buildChanges(b, a).changed;
        expect(fingerprint(a) !== fingerprint(b)).to.equal(differs);
      }
    }));

  const bruteForce = (fits: boolean[][], left = 0, taken: number[] = []): number =>
    left === fits.length
      ? 0
      : Math.max(
          bruteForce(fits, left + 1, taken),
          ...fits[left].map((fit, right) =>
            fit && !taken.includes(right) ? 1 + bruteForce(fits, left + 1, [...taken, right]) : 0,
          ),
        );

  it('a set pairs as many members as trying every pairing does', () =>
    fc.assert(
      fc.property(
        model.chain((m) =>
          fc.tuple(
            fc.constant(m),
            ...[0, 1].map(() => fc.array(valueOf(m, true), { maxLength: 4 })),
          ),
        ),
        ([m, found, declared]) => {
          const [List, Set] = [t.list, t.set].map((container) =>
            define({ v: container(typeOf(m)) }),
          );
          const fits = declared.map((e) =>
            found.map((a) => !buildChanges<any>({ v: [a] }, List.of('x', { v: [e] })).changed),
          );
          const { added } = buildChanges<any>({ v: found }, Set.of('x', { v: declared })).members(
            'v',
          );
          expect(declared.length - added.length).to.equal(bruteForce(fits));
        },
      ),
      RUNS,
    ));

  it('the matching is a maximum one on any graph', () =>
    fc.assert(
      fc.property(
        fc.array(fc.array(fc.boolean(), { minLength: 5, maxLength: 5 }), { maxLength: 6 }),
        (fits) => {
          const all = [0, 1, 2, 3, 4];
          const matches = [
            ...maximumMatching(
              fits.map(() => all),
              5,
              (left, right) => fits[left][right],
            ),
          ];
          const used = matches.filter((right, left) => right >= 0 && fits[left][right]);
          expect(new Set(used).size).to.equal(bruteForce(fits));
        },
      ),
      RUNS,
    ));
});
