import { expect } from 'chai';
import { ABSENT, buildChanges, field, t } from '../../src/index.js';
import { Named, Thing } from '../support/cloud.js';
import { define } from '../support/define.js';
import { failure } from '../support/expect.js';

const lower = t.custom({ name: 'lower', canonical: (value: string) => value.toLowerCase() });

const table: [
  string,
  any,
  { equal?: unknown[][]; unequal?: unknown[][]; refused?: [unknown, string][] },
][] = [
  [
    'quantity',
    t.quantity,
    {
      equal: [
        [0.5, '500m'],
        ['2000m', '2'],
        ['1024Mi', '1Gi'],
        ['1e9', '1G'],
        ['1.5Ki', 1536],
        ['1E', '1E18'],
        ['-0', 0],
        ['100', '0.1k'],
      ],
      unequal: [
        ['2G', '2Gi'],
        ['9007199254740993', '9007199254740992'],
        ['1m', '1M'],
        ['10', '1'],
        ['1', '-1'],
      ],
      refused: [
        ['1 GB', 'must be a quantity'],
        ['1K', 'must be a quantity'],
        ['', 'must be a quantity'],
        ['1e9999', 'must be a quantity'],
      ],
    },
  ],
  [
    'duration',
    t.duration,
    {
      equal: [
        ['24h', '24h0m0s'],
        ['24h', '1440m'],
        ['1d', '86400s'],
        ['1.5s', '1500ms'],
        ['0', '0s'],
      ],
      unequal: [['1m', '1ms']],
      refused: [
        ['soon', 'must be a duration'],
        [30, 'must be a duration'],
        ['1h 30m', 'must be a duration'],
        ['h', 'must be a duration'],
      ],
    },
  ],
  [
    'cidr',
    t.cidr,
    {
      equal: [
        ['2001:db8:1::2:3:4:5/128', '2001:DB8:1:0:2:3:4:5/128'],
        ['::ffff:1.2.3.4/128', '::ffff:102:304/128'],
      ],
      unequal: [
        ['10.0.0.0/16', '10.0.0.0/17'],
        ['10.0.0.5/16', '10.0.0.0/16'],
      ],
      refused: [
        ['10.0.0.0/33', 'CIDR'],
        ['10.0.0.0', 'CIDR'],
        ['010.0.0.0/8', 'CIDR'],
        ['10/8', 'CIDR'],
        ['::/129', 'CIDR'],
      ],
    },
  ],
  [
    'dnsName',
    t.dnsName,
    {
      equal: [
        ['LB.example.com', 'lb.example.com.'],
        ['\\052.a.com', '*.a.com'],
        ['Bücher.de', 'xn--bcher-kva.de'],
        ['_ü-1.0/25.b', 'xn--_-1-hoa.0\\05725.b'],
      ],
      unequal: [['a.com', 'b.a.com']],
      refused: [
        ['a..com', 'DNS name'],
        ['http://a.com', 'DNS name'],
        ['a b.com', 'DNS name'],
        ...['ü/1.b', 'ü?1.b', 'ü#1.b', 'ü\\1.b', 'ü%41.b', 'a\tb.c', 'a\\012b.c', '\\374.b'].map(
          (name): [string, string] => [name, 'DNS name'],
        ),
      ],
    },
  ],
  [
    'string',
    t.string,
    { unequal: [['v=SPF1', 'v=spf1']], refused: [[1, 'must be a string; got 1']] },
  ],
  [
    'fileMode',
    t.fileMode,
    {
      equal: [
        ['0750', '750'],
        ['0750', 0o750],
        ['0750', 'u=rwx,g=rx,o='],
        ['4755', 'a=rx,u=rwxs'],
        ['1777', 'a=rwxt'],
        ['0764', '0o764'],
        ...[
          0o400, 0o440, 0o444, 0o500, 0o555, 0o600, 0o640, 0o644, 0o660, 0o664, 0o666, 0o700, 0o711,
          0o755, 0o770, 0o775, 0o777, 0o1777, 0o2755, 0o2770, 0o2775, 0o4755,
        ].map((mode) => [mode.toString(8), mode]),
      ],
      unequal: [['0755', '2755']],
      refused: [
        ...[644, 2755, 755, 600, 400, 440, 444, 777, 1777, 705].map((n): [unknown, string] => [
          n,
          `in quotes, or 0o${n}`,
        ]),
        ['u=rw', 'all of u, g and o'],
        ['0999', 'file mode'],
      ],
    },
  ],
  [
    'json',
    t.json,
    {
      equal: [
        ['{"a":1,"b":[2]}', '{ "b": [2.0],\r\n "a": 1 }'],
        ['{"a":null}', { a: null }],
        ['\ufeff{}', {}],
        ['[12345678901234567890]', [12345678901234567890n]],
      ],
      unequal: [
        ['[1,2]', '[2,1]'],
        [{ a: 1 }, { a: null }],
        [{}, { a: [] }],
        [{ a: 1, b: 2 }, { a: 1 }],
        [{ a: '1' }, { a: 1 }],
        ['[9007199254740993]', '[9007199254740992]'],
      ],
      refused: [
        ['{a:1}', 'valid JSON'],
        [{ a: new Date(0) }, 'only JSON'],
        [[NaN], 'only JSON'],
      ],
    },
  ],
  [
    'partialJson',
    t.partialJson,
    {
      equal: [['{"a":{"b":"[1]"}}', { a: { b: '[1]' } }]],
      unequal: [
        [{}, { selector: {} }],
        [{ a: [1, 2] }, { a: [1] }],
        [{ a: '[ 1 ]' }, { a: '[1]' }],
      ],
      refused: [
        ['{', 'valid JSON'],
        [{ a: () => 1 }, 'only JSON'],
      ],
    },
  ],
  [
    'number',
    t.number,
    {
      equal: [[0, -0]],
      refused: [
        ['1', 'finite number'],
        [NaN, 'finite number'],
      ],
    },
  ],
  [
    'integer',
    t.integer,
    {
      refused: [
        [1.5, 'whole number'],
        [2 ** 53, 'whole number'],
      ],
    },
  ],
  ['boolean', t.boolean, { refused: [['false', 'true or false']] }],
  ['enum', t.enum(['gp2', 'standard']), { refused: [['Standard', 'did you mean standard?']] }],
  [
    'resource',
    t.resource,
    {
      equal: [['x', Buffer.from('x')]],
      unequal: [['x', 'x\n']],
      refused: [[{}, 'a buffer or a resource']],
    },
  ],
  [
    'ref',
    t.ref(() => Thing),
    {
      refused: [
        ['id-1', 'must be a task of the type test.Thing'],
        [Named.of('a', { label: 'a' }), 'got a test.Named'],
      ],
    },
  ],
  [
    'list',
    t.list(t.integer),
    {
      refused: [
        [[1, 'x'], 'v[1] must be'],
        ['x', 'must be an array'],
        [[ABSENT], 'Leave the item out'],
      ],
    },
  ],
  [
    'set',
    t.set(t.integer),
    { equal: [[[1, 2], new Set([2, 1])]], refused: [[[undefined], 'Leave the item out']] },
  ],
  ['keyed', t.keyed('k', t.object({ k: t.string })), { refused: [[[{}], 'needs its key']] }],
  [
    'map',
    t.map(t.integer),
    {
      equal: [[{ a: 1 }, new Map([['a', 1]])]],
      refused: [
        [[], 'must be an object'],
        [{ 'a.b': '' }, 'v["a.b"] must be'],
      ],
    },
  ],
  [
    'object',
    t.object({ port: field(t.integer, { required: true }) }),
    {
      refused: [
        [{ prot: 1 }, 'Did you mean port?'],
        [{}, 'v.port is required'],
      ],
    },
  ],
  [
    'custom',
    lower,
    { equal: [['A', 'a']], unequal: [['a', 'b']], refused: [[1, 'v is not valid']] },
  ],
];

describe('value types', () => {
  for (const [name, type, { equal = [], unequal = [], refused = [] }] of table) {
    const Class = define({ v: type });
    const changed = (a, e) => buildChanges<any>({ v: a }, Class.of('x', { v: e })).changed;

    it(`t.${name} knows what is equal, what is not, and what to refuse`, async () => {
      for (const [a, b] of equal)
        expect([changed(a, b), changed(b, a)], `${a} = ${b}`).to.deep.equal([false, false]);
      for (const [a, b] of unequal) expect(changed(a, b), `${a} ≠ ${b}`).to.equal(true);
      for (const [v, words] of refused)
        await failure(() => Class.of('x', { v }), 'INVALID_VALUE', words);
    });
  }

  it('take a found value that they would refuse for a difference, not an error', () => {
    const Class = define({ q: t.quantity, j: t.json, l: t.list(t.string) });
    const changes = buildChanges<any>(
      { q: 'lots', j: '{', l: 'x' },
      Class.of('x', { q: 1, j: {}, l: ['x'] }),
    );
    expect(changes.fields.map(({ actual }) => actual)).to.deep.equal(['lots', '{', 'x']);
  });

  it('t.partialJson passes over undeclared keys at any depth', () => {
    const expected = define({ v: t.partialJson }).of('x', { v: { a: [{ b: 2 }], c: [] } });
    const changes = buildChanges<any>({ v: { a: [{ b: 1, more: 1 }], other: 1 } }, expected);
    expect(changes.fields.map(({ path }) => path)).to.deep.equal(['v.a[0].b']);
    expect(changes.merged.v).to.deep.equal({ a: [{ b: 2, more: 1 }], other: 1, c: [] });
  });

  it('t.json reports each leaf of a document', () => {
    const changes = buildChanges<any>(
      { v: '{"a":[1,2],"b":1}' },
      define({ v: t.json }).of('x', { v: { a: [1, 3] } }),
    );
    expect([changes.fields.map(({ path }) => path), changes.removed]).to.deep.equal([
      ['v.a[1]', 'v.b'],
      ['v.b'],
    ]);
  });

  it('t.object takes a class, whose defaults apply to what is declared and not to what is found', () => {
    class Probe {
      @field(t.integer) port = 80;
      @field(t.object(() => Probe)) fallback?: Probe;
    }
    const expected = define({ v: t.object(() => Probe) }).of('x', {
      v: { fallback: { port: 81 } },
    });
    const { fields } = buildChanges<any>({ v: { fallback: { port: 81 } } }, expected);
    expect(fields.map(({ path, expected }) => [path, expected])).to.deep.equal([['v.port', 80]]);
  });

  it('t.ref tells apart two task types whose classes have one name', () => {
    const [One, Other] = [define(), define()];
    return failure(
      () => define({ v: t.ref(() => One) }).of('x', { v: Other.of('o') }),
      'INVALID_VALUE',
      'must be a task of the type',
    );
  });

  it('refuse a definition that cannot work', async () => {
    await failure(() => t.ref(Thing as any), 'INVALID_DEFINITION', 't.ref(() => Class)');
    await failure(() => field(t.list as any), 'INVALID_DEFINITION', 't.list(t.string)');
    await failure(() => t.list(String as any), 'INVALID_DEFINITION', 'must be a t.* type');
    await failure(
      () => field({ imutable: true } as any),
      'INVALID_OPTION',
      'Did you mean immutable?',
    );
    await failure(
      () => field({ identity: true, secret: true }),
      'INVALID_DEFINITION',
      'stored in the inventory',
    );
    await failure(
      () => t.object({ a: field({ writeOnly: 'b' }) }),
      'INVALID_DEFINITION',
      'not another of its fields',
    );
  });
});
