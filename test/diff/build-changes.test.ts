import { expect } from 'chai';
import { ABSENT, buildChanges, field, isKnown, output, resource, t } from '../../src/index.js';
import { Named, Thing } from '../support/cloud.js';
import { define } from '../support/define.js';
import { failure } from '../support/expect.js';

const diff = (spec, actual, expected, options?) =>
  buildChanges<any>({ v: actual }, define({ v: spec }).of('x', { v: expected }), options);
const paths = (changes) => changes.fields.map(({ path }) => path);

class Ref {
  constructor(
    public id: string | undefined,
    public size = 1,
  ) {}
  compareWithId() {
    return this.id;
  }
}

describe('buildChanges', () => {
  describe('beside kops', () => {
    const any = field();
    const pair = t.object({ a: t.integer, b: t.integer });
    const rows: [string, any, unknown, unknown, boolean][] = [
      ['nil is don’t care', any, 'x', undefined, false],
      ['null is don’t care', any, 'x', null, false],
      ['0 is a value', any, 1, 0, true],
      ['false is a value', any, true, false, true],
      ['false is not nil', any, undefined, false, true],
      ['empty text is not nil', any, undefined, '', true],
      ['an empty list is a value', any, ['a'], [], true],
      ['order counts in a list', any, ['a', 'b'], ['b', 'a'], true],
      ['order does not count in a set', t.set(t.string), ['a', 'b'], ['b', 'a'], false],
      ['an extra key counts in a map', any, { a: 1, b: 2 }, { a: 1 }, true],
      [
        'an extra key does not count with merge',
        t.map(t.integer, { merge: true }),
        { a: 1, b: 2 },
        { a: 1 },
        false,
      ],
      ['one ID, other fields', any, new Ref('1', 1), new Ref('1', 2), false],
      ['one ID inside a list', any, [new Ref('1', 1)], [new Ref('1', 2)], false],
      ['one ID inside a map', any, { k: new Ref('1', 1) }, { k: new Ref('1', 2) }, false],
      ['an ID as text', any, '1', new Ref('1'), false],
      ['another ID, equal fields', any, new Ref('1'), new Ref('2'), true],
      ['an unknown ID, equal fields', any, new Ref('1'), new Ref(undefined), true],
      ['no IDs, equal fields', any, new Ref(undefined, 1), new Ref(undefined, 1), false],
      ['no IDs, other fields', any, new Ref(undefined, 1), new Ref(undefined, 2), true],
      ['text and bytes', any, resource.text('x'), resource.bytes(Buffer.from('x')), false],
      [
        'a resource that is not ready',
        any,
        resource.text('x'),
        resource.lazy(async () => 'x'),
        true,
      ],
      ['a list against nil', any, ['a'], undefined, false],
      ['a map against nil', any, { a: 1 }, undefined, false],
      ['a resource against nil', any, resource.text('x'), undefined, false],
      ['nil against an empty list', any, undefined, [], false],
      ['nil against an empty map', any, undefined, {}, false],
      ['nil against an empty set', t.set(t.string), undefined, [], false],
      ['nil against an empty t.object', pair, undefined, {}, true],
      ['nil inside a nested object', pair, { a: 1, b: 2 }, { a: 1 }, false],
      ['nil for one map entry', any, { a: 1, b: 2 }, { a: 1, b: null }, false],
      ['an empty item against no item', any, [], [[]], true],
    ];
    for (const [name, spec, actual, expected, changed] of rows) {
      it(`${name}: ${changed ? 'changed' : 'same'}`, () => {
        expect(diff(spec, actual, expected).changed).to.equal(changed);
      });
    }

    it('with no object and no fields set: changed', () => {
      const changes = buildChanges(undefined, Thing.of('a'));
      expect([changes.changed, changes.fields]).to.deep.equal([true, []]);
    });

    it('ignores undeclared properties', () => {
      const [actual, expected] = [1, 2].map((note) =>
        Object.assign(Thing.of('a', { value: 'v' }), { note }),
      );
      expect(buildChanges(actual, expected).changed).to.equal(false);
    });
  });

  it('makes every field that is set a change at creation, empty ones too', () => {
    const Class = define({ a: t.string, b: t.list(t.string), c: t.string, d: t.string });
    const changes = buildChanges(undefined, Class.of('x', { a: '', b: [], d: ABSENT }));
    expect(changes.values).to.deep.equal({ a: '', b: [] });
    expect(changes.removed).to.deep.equal([]);
  });

  it('gives the expected value of each field that differs, and no others', () => {
    const actual = { value: 'old', zone: 'z' };
    const changes = buildChanges(actual, Thing.of('a', { value: 'new', zone: 'z' }));
    expect(changes.actual).to.equal(actual);
    expect(changes.values).to.deep.equal({ value: 'new' });
    expect(changes.fields).to.deep.equal([
      { path: 'value', actual: 'old', expected: 'new', reason: 'the values differ' },
    ]);
    expect([changes.has('value'), changes.has('zone')]).to.deep.equal([true, false]);
  });

  it('refuses tasks of two classes', () =>
    failure(
      () => buildChanges<any>(Named.of('a', { label: 'a' }), Thing.of('a')),
      'CLASS_MISMATCH',
      'Named',
      'Thing',
    ));

  it('compares its two arguments by fields, whatever their IDs', () => {
    const changes = buildChanges(
      Thing.of('a', { id: '1', value: 'x' }),
      Thing.of('a', { id: '1', value: 'y' }),
    );
    expect(paths(changes)).to.deep.equal(['value']);
  });

  describe('ABSENT', () => {
    it('is undefined to the task, and a path in removed', () => {
      const changes = diff(t.string, 'x', ABSENT);
      expect(changes.removed).to.deep.equal(['v']);
      expect(changes.values).to.deep.equal({ v: undefined });
      expect(changes.merged).to.deep.equal({});
    });

    it('is met by what is missing or empty', () => {
      expect(diff(t.string, undefined, ABSENT).changed).to.equal(false);
      expect(diff(t.list(t.string), [], ABSENT).changed).to.equal(false);
    });

    it('removes one entry of a merged map, or all of it', () => {
      const tags = t.map(t.string, { merge: true });
      const one = diff(tags, { a: '1', 'b.c': '2', d: '3' }, { a: '1', 'b.c': ABSENT });
      expect(one.removed).to.deep.equal(['v["b.c"]']);
      expect(one.removedKeys('v')).to.deep.equal(['b.c']);
      expect([one.values, one.merged]).to.deep.equal([
        { v: { a: '1' } },
        { v: { a: '1', d: '3' } },
      ]);
      expect(diff(tags, { a: '1', b: '2' }, ABSENT).removedKeys('v')).to.deep.equal(['a', 'b']);
    });
  });

  describe('references', () => {
    it('compare by the id field, else by identity, else by name', () => {
      expect(diff(field(), 'id-1', Thing.of('a', { id: 'id-1' })).changed).to.equal(false);
      expect(diff(field(), 'web', Named.of('a', { label: 'web' })).changed).to.equal(false);
      expect(diff(field(), 'a', define().of('a')).changed).to.equal(false);
      expect(diff(field(), 'b', define().of('a')).fields[0]).to.include({
        actual: 'b',
        expected: 'a',
      });
    });

    it('are a change while the ID is still to be assigned', () => {
      const [change] = diff(
        t.ref(() => Thing),
        'id-1',
        Thing.of('a'),
      ).fields;
      expect([change.reason, isKnown(change.expected)]).to.deep.equal(['known after apply', false]);
    });

    it('accept any spelling of an ID that its type does', () => {
      const Zone = define({ domain: field(t.dnsName, { identity: true }) });
      expect(
        diff(
          t.ref(() => Zone),
          'Example.com.',
          Zone.of('z', { domain: 'example.COM' }),
        ).changed,
      ).to.equal(false);
    });

    it('without IDs may lead back to each other', () => {
      const loop = () => {
        const ref: any = new Ref(undefined);
        return (ref.next = ref);
      };
      expect(diff(field(), loop(), loop()).changed).to.equal(false);
    });
  });

  it('takes an output for a value that is known after apply', () => {
    expect(diff(t.string, 'x', output(Thing.of('a'), 'arn')).fields[0].reason).to.equal(
      'known after apply',
    );
  });

  describe('sets', () => {
    const rules = t.set(t.object({ port: t.integer, cidr: t.cidr }));

    it('find a maximum matching where a greedy one fails', () => {
      const actual = [
        { port: 80, cidr: '10.0.0.0/8' },
        { port: 80, cidr: '0.0.0.0/0' },
      ];
      expect(
        diff(rules, actual, [{ port: 80 }, { port: 80, cidr: '10.0.0.0/8' }]).changed,
      ).to.equal(false);
    });

    it('pair one to one', () => {
      expect(diff(t.set(t.string), ['a'], ['a', 'a']).members('v')).to.deep.equal({
        added: ['a'],
        removed: [],
      });
      expect(diff(t.set(t.string), ['a', 'a'], ['a']).members('v')).to.deep.equal({
        added: [],
        removed: ['a'],
      });
    });

    it('report the members to add and remove, and keep what is don’t care in the rest', () => {
      const changes = diff(
        rules,
        [{ port: 22 }, { port: 80, cidr: '10.0.0.0/8' }],
        [{ port: 80 }, { port: 443 }],
      );
      expect(changes.members('v')).to.deep.equal({
        added: [{ port: 443 }],
        removed: [{ port: 22 }],
      });
      expect(changes.merged.v).to.deep.equal([{ port: 80, cidr: '10.0.0.0/8' }, { port: 443 }]);
    });

    it('hold objects that hold references', () => {
      const type = t.set(t.object({ to: t.ref(() => Thing), port: t.integer }));
      const [a, b] = ['1', '2'].map((id) => Thing.of(id, { id }));
      const expected = [
        { to: a, port: 1 },
        { to: b, port: 2 },
      ];
      expect(
        diff(
          type,
          [
            { to: '2', port: 2 },
            { to: '1', port: 1 },
          ],
          expected,
        ).changed,
      ).to.equal(false);
      expect(
        diff(
          type,
          [
            { to: '1', port: 2 },
            { to: '2', port: 1 },
          ],
          expected,
        ).changed,
      ).to.equal(true);
    });
  });

  describe('keyed lists', () => {
    const port = t.object({ name: t.string, port: t.integer });
    const actual = [
      { name: 'ssh', port: 22 },
      { name: 'http', port: 80 },
    ];

    it('pair by key and report each leaf at its own path', () => {
      const changes = diff(t.keyed('name', port), actual, [{ name: 'http', port: 8080 }]);
      expect(paths(changes)).to.deep.equal(['v[http].port', 'v[ssh]']);
      expect(changes.removed).to.deep.equal(['v[ssh]']);
      expect(changes.has('v.http')).to.equal(true);
    });

    it('with merge remove only what is managed', () => {
      const type = t.keyed('name', port, { merge: true });
      expect(diff(type, actual, [{ name: 'http' }]).changed).to.equal(false);
      expect(diff(type, actual, [{ name: 'http' }], { owned: ['v[ssh]'] }).merged.v).to.deep.equal([
        actual[1],
      ]);
    });

    it('refuse a duplicate key on either side', async () => {
      const twice = [{ name: 'a' }, { name: 'a' }];
      await failure(
        () => diff(t.keyed('name', port), [], twice),
        'INVALID_VALUE',
        'v[0] and v[1] have the same name, a',
      );
      await failure(
        () => diff(t.keyed('name', port), twice, []),
        'INVALID_VALUE',
        'Two found items of v',
      );
    });

    it('take several fields for a key, in their canonical forms', () => {
      const type = t.keyed(
        ['host', 'type'],
        t.object({ host: t.dnsName, type: t.string, ttl: t.integer }),
      );
      const changes = diff(
        type,
        [{ host: 'A.com.', type: 'MX', ttl: 1 }],
        [{ host: 'a.com', type: 'MX', ttl: 2 }],
      );
      expect(paths(changes)).to.deep.equal(['v[a.com,MX].ttl']);
    });

    it('hold maps of quantities', () => {
      const type = t.keyed('name', t.object({ name: t.string, limits: t.map(t.quantity) }));
      const found = [{ name: 'app', limits: { cpu: '500m', memory: '1Gi' } }];
      const changes = diff(type, found, [{ name: 'app', limits: { memory: '1G', cpu: 0.5 } }]);
      expect(paths(changes)).to.deep.equal(['v[app].limits.memory']);
    });
  });

  describe('maps', () => {
    it('with merge remove a managed key and leave foreign ones', () => {
      const changes = diff(
        t.map(t.string, { merge: true }),
        { a: '1', b: '2', c: '3' },
        { a: '1' },
        { owned: ['v.a', 'v.b'] },
      );
      expect([changes.removed, changes.merged.v]).to.deep.equal([['v.b'], { a: '1', c: '3' }]);
    });

    for (const key of ['constructor', 'toString', '__proto__', '*', 'a.b', '', 'a"]']) {
      it(`take ${JSON.stringify(key)} for an ordinary key`, () => {
        const of = (value) => Object.fromEntries([[key, value]]);
        for (const type of [field(), t.map(t.string), t.json, t.partialJson]) {
          expect(diff(type, of('x'), of('x')).changed).to.equal(false);
          const added = diff(type, {}, of('x'));
          expect(added.fields.map(({ actual }) => actual)).to.deep.equal([undefined]);
          expect(Object.entries(added.merged.v)).to.deep.equal([[key, 'x']]);
        }
        const owned = diff(t.map(t.string), of('x'), {}).removed;
        const merged = diff(
          t.map(t.string, { merge: true }),
          { ...of('x'), other: 'y' },
          {},
          { owned },
        );
        expect(merged.removedKeys('v')).to.deep.equal([key]);
      });
    }
  });

  describe('in an untyped field', () => {
    const rows: [string, unknown, unknown, unknown][] = [
      [
        'a Map',
        new Map([
          ['a', 1],
          ['b', 2],
        ]),
        new Map([
          ['b', 2],
          ['a', 1],
        ]),
        new Map([['a', 1]]),
      ],
      ['a Map with other keys', new Map([[1, 'a']]), new Map([[1, 'a']]), new Map([['1', 'a']])],
      ['a Set', new Set([1, { a: 2 }]), new Set([{ a: 2 }, 1]), new Set([1, { a: 3 }])],
      ['a Date', new Date(5), new Date(5), new Date(6)],
      ['a bigint', 2n ** 64n, 2n ** 64n, 2n ** 64n + 1n],
      ['NaN', NaN, NaN, 0],
      ['zero', 0, -0, '0'],
      ['a buffer', Buffer.from('ab'), new Uint8Array([97, 98]), Buffer.from('ac')],
      ['a URL', new URL('http://a/'), new URL('http://a'), new URL('http://b')],
    ];
    for (const [name, actual, equal, other] of rows) {
      it(`${name} compares by value`, () => {
        expect([
          diff(field(), actual, equal).changed,
          diff(field(), actual, other).changed,
        ]).to.deep.equal([false, true]);
      });
    }

    it('a cyclic value is refused on either side', async () => {
      const loop: any = {};
      loop.self = [loop];
      for (const type of [field(), t.json, t.partialJson])
        await failure(() => diff(type, {}, loop), 'INVALID_VALUE', 'contains itself');
      await failure(() => diff(field(), loop, { self: [] }), 'INVALID_VALUE', 'contains itself');
    });
  });

  describe('field options', () => {
    it('never compare a setting or an output', () => {
      const Class = define({ s: field({ setting: true }), o: field({ output: true }) });
      expect(buildChanges<any>({ s: 1, o: 1 }, Class.of('x', { s: 2 })).changed).to.equal(false);
    });

    it('apply createOnly to a new item, and not to one that exists', () => {
      const type = t.keyed('k', t.object({ k: t.string, seed: field({ createOnly: true }) }));
      const changes = diff(
        type,
        [{ k: 'a', seed: 1 }],
        [
          { k: 'a', seed: 2 },
          { k: 'b', seed: 2 },
        ],
      );
      expect(paths(changes)).to.deep.equal(['v[b].k', 'v[b].seed']);
      expect(changes.values.v).to.deep.equal([
        { k: 'a', seed: 1 },
        { k: 'b', seed: 2 },
      ]);
    });

    it('send writeOnly at creation and when its partner changes', () => {
      const Class = define({
        key: field({ writeOnly: 'version' }),
        version: t.integer,
        note: t.string,
      });
      const expected = Class.of('x', { key: 'k', version: 2, note: 'n' });
      expect(buildChanges(undefined, expected).values).to.have.property('key');
      expect(buildChanges<any>({ version: 2 }, expected).merged).to.deep.equal({
        version: 2,
        note: 'n',
      });
      expect(buildChanges<any>({ version: 1, note: 'n' }, expected).values).to.deep.equal({
        key: 'k',
        version: 2,
      });
    });

    it('do not ask find to repeat the identity', () => {
      expect(buildChanges({}, Named.of('a', { label: 'a' })).changed).to.equal(false);
    });
  });

  describe('ignore', () => {
    it('keeps the actual value, also in a field that differs elsewhere', () => {
      for (const type of [field(), t.json, t.partialJson]) {
        const changes = diff(type, { a: 1, b: 1 }, { a: 2, b: 2 }, { ignore: ['v.a'] });
        expect([paths(changes), changes.values.v, changes.merged.v]).to.deep.equal([
          ['v.b'],
          { a: 1, b: 2 },
          { a: 1, b: 2 },
        ]);
      }
    });

    it('takes * for any item, also in a set', () => {
      const item = t.object({ k: t.string, note: t.string });
      for (const type of [t.list(item), t.set(item), t.keyed('k', item)]) {
        expect(
          diff(type, [{ k: 'a', note: '1' }], [{ k: 'a', note: '2' }], { ignore: ['v[*].note'] })
            .changed,
        ).to.equal(false);
      }
    });

    it('does not apply at creation', () => {
      expect(
        buildChanges(undefined, Thing.of('a', { value: 'v' }), { ignore: ['value'] }).values,
      ).to.deep.equal({ value: 'v' });
    });
  });

  it('looks at each item of a large set or keyed list a fixed number of times', () => {
    let looks = 0;
    const counted = t.custom({ name: 'counted', canonical: (value) => (looks++, value) });
    const size = 100_000;
    const numbers = Array.from({ length: size }, (_, i) => i);
    const shapes: [any, (i: number) => unknown][] = [
      [t.set(counted), (i) => i],
      [t.set(counted), (i) => i % 2],
      [t.set(t.object({ a: counted, b: counted })), (i) => (i % 2 ? { a: i } : { b: i })],
      [t.keyed('a', t.object({ a: counted })), (i) => ({ a: i })],
    ];
    for (const [type, item] of shapes) {
      looks = 0;
      expect(
        diff(type, numbers.map(item).reverse(), [...numbers.slice(1), size + 1].map(item)).fields,
      ).to.have.length(2);
      expect(looks).to.be.below(12 * size);
    }
  });
});
