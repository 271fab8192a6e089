import { expect } from 'chai';
import { parseYaml } from '../../../src/index.js';
import { parseObjects } from '../../../tasks/kubernetes/manifests/yaml.js';
import { failure } from '../../support/expect.js';
import { kubectl, useCluster } from '../cluster.js';

const HEAD = 'apiVersion: v1\nkind: Widget\nmetadata: {name: a}\n';
const read = (text: string, options = {}) =>
  parseObjects(Buffer.from(text), 'in.yaml', undefined, options);
const specs = (text: string, options = {}) =>
  read(text, options).map(({ object }: any) => object.spec);
const json = (spec: unknown, indent = 0) =>
  JSON.stringify({ apiVersion: 'v1', kind: 'Widget', metadata: { name: 'a' }, spec }, null, indent);

/** Each is the text after `spec:`, with the value that it stands for. */
const FORMS: [what: string, text: string, value: unknown][] = [
  [
    'a list in brackets that is not indented',
    '\n  a: [\n  b,\nc\n]\n  d: 1',
    { a: ['b', 'c'], d: 1 },
  ],
  [
    'a map in braces that is not indented',
    '\n- a: {\nb: [\n1]\n}\n  c: 2',
    [{ a: { b: [1] }, c: 2 }],
  ],
  ['tabs and comments in brackets', ' [\n\ta,\n# b\n\tc]', ['a', 'c']],
  [
    'quoted lines that are not indented',
    `\n  a: "b\nc"\n  d: 'e''\n\nf'`,
    { a: 'b c', d: "e'\nf" },
  ],
  [
    'comments without a space',
    '\n  a: "b"# c\n  d: [e,# f\n   g]# h\n  i: |# j\n    k',
    { a: 'b', d: ['e', 'g'], i: 'k\n' },
  ],
  ['an escaped apostrophe', String.raw` "it\'s \\'"`, "it's \\'"],
  ['a dash in brackets', ' [-, cat, -f, -]', ['-', 'cat', '-f', '-']],
  ['!!binary', '\n- !!binary w6k=\n- !!binary |\n  MT\n  I=', ['é', '12']],
  [
    "PyYAML's tags",
    ' [!!value =, !!timestamp 2001-01-01, !!set {a}, !!omap [b: 1]]',
    ['=', '2001-01-01', { a: null }, [{ b: 1 }]],
  ],
  ['a map that is given twice', '\n  a: {b: [1]}\n  a: {b: [1]}', { a: { b: [1] } }],
  ['large exponents', ' [1e100, 12e345]', [1e100, '12e345']],
  ['YAML within text', ' |\n  {"a": [-]}{"b"# c\n  ---#', '{"a": [-]}{"b"# c\n---#\n'],
];

describe('YAML that kubectl takes and the standard does not', () => {
  for (const [what, text, value] of FORMS)
    it(`reads ${what}`, () => expect(specs(`${HEAD}spec:${text}\n`)).to.eql([value]));

  it('reads JSON objects that follow each other, each with its line', () => {
    const text = `${json(1)}${json('}{')}\n\n${json(3, 2)} ${json(4)}\n`;
    expect(specs(text)).to.eql([1, '}{', 3, 4]);
    expect(read(text).map(({ line }) => line)).to.eql([1, 1, 3, 10]);
  });

  it('takes the last of two values for a key only when asked to', async () => {
    const text = `${HEAD}spec: {a: [1]}\nspec: {a: [2]}\n`;
    await failure(() => read(text), 'LOAD_FAILED', 'in.yaml:5', 'spec is given twice');
    expect(specs(text, { lastKeyWins: true })).to.eql([{ a: [2] }]);
  });

  for (const [what, text, line, words] of [
    ['a quote that only the next value closes', '\n  a: "hunter2\n  b: 1\n  c: "d"', 5, 'quote'],
    ['a bracket that the document does not close', ' [hunter2,\n---\na: 1', 5, 'bracket'],
    ['!!binary that is not text', ' !!binary /w==', 4, 'not UTF-8'],
    ['!!binary that is not base64', ' !!binary hunter2', 4, 'not base64'],
    ['a second value after a map', ' {a: 1} {b: hunter2}', 4, 'cannot be read'],
  ] as const) {
    it(`refuses ${what}`, async () => {
      const reading = () => read(`${HEAD}spec:${text}\n`);
      const { message } = await failure(reading, 'LOAD_FAILED', `in.yaml:${line}:`, words);
      expect(message).not.to.include('hunter2');
    });
  }

  it('stays refused in other files', async () => {
    for (const text of ['a:\n  b: [\nc]', '{} {}', 'a: !!binary aGk='])
      await failure(() => parseYaml(Buffer.from(text), 'stack.yaml'), 'LOAD_FAILED');
  });

  describe('beside kubectl', () => {
    useCluster();

    it('means the same', () => {
      const documents = FORMS.map(([, text]) => `${HEAD}spec:${text}\n`).join('---# Source: a\n');
      for (const text of [documents, json(1) + json([2], 2)]) {
        const printed = kubectl('label --local -f - a=b -o json', text);
        const theirs = JSON.parse(`[${printed.replace(/^\}\n\{/gm, '},{')}]`);
        expect(specs(text)).to.eql(theirs.map(({ spec }) => spec));
      }
    });
  });
});
