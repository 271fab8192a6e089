import { join } from 'node:path';
import { expect } from 'chai';
import { parseYaml, readStackFile } from '../../src/index.js';
import { Validator } from '../../src/values/validate.js';
import { manifests } from '../../tasks/kubernetes/index.js';
import { failure } from '../support/expect.js';
import { folder, mistakes, read, sample } from './support.js';

const parse = (text: string) => () => parseYaml(Buffer.from(text), 'big.yaml');
const times = (count: number, item: string) => Array(count).fill(item).join(',');
const LONG = 'a'.repeat(100_000);

/** A manifest whose aliases stand for 900,000 values, which one file may have. */
const expanding = (name: string) =>
  `apiVersion: x.io/v1\nkind: X\nmetadata: { name: ${name} }\nspec: { a: &a ${LONG}, b: [${times(900, '*a')}] }`;

describe('a small file cannot grow without limit', () => {
  const unparsed: Record<string, [text: () => string, words: string]> = {
    'a long list': [() => `[${'1,'.repeat(2e6)}]`, '750,000 keys, values'],
    'many long documents': [() => `---\n[${','.repeat(7e5)}]\n`.repeat(3), '1.5 million'],
    'many documents': [() => '---\n'.repeat(250_000), '200,000 documents'],
    'the lines of one text': [() => `a: "${'\n'.repeat(4e6)}"`, '4 million'],
    'merges within merges': [
      () =>
        `${'{<<: '.repeat(140)}{${Array.from({ length: 8000 }, (_, i) => `k${i}: 1`)}}${'}'.repeat(140)}`,
      'copy more than a million keys',
    ],
  };
  for (const [what, [text, words]] of Object.entries(unparsed))
    it(`by ${what}`, () => failure(parse(text()), 'LOAD_FAILED', words));

  for (const text of [`[${','.repeat(500)}]`, ']'.repeat(500), `"${'\\q'.repeat(500)}"`]) {
    it(`by the syntax errors in ${text.slice(0, 5)}…`, async () => {
      // The constructor sets `pos`, so a setter counts the errors that are made.
      const { YAMLParseError } = await import('yaml');
      let made = 0;
      Object.defineProperty(YAMLParseError.prototype, 'pos', {
        configurable: true,
        set(value) {
          made++;
          Object.defineProperty(this, 'pos', { value });
        },
      });
      try {
        await failure(parse(text), 'LOAD_FAILED');
      } finally {
        delete (YAMLParseError.prototype as any).pos;
      }
      expect(made).to.equal(1);
    });
  }

  const repeated: Record<string, string> = {
    $var: sample(`list: [${times(2100, '{ $var: v }')}]`),
    $join: sample(`text: { $join: [${times(2100, '{ $var: v }')}] }`),
    $text: sample(`text: { $text: '${'${{ var v }}'.repeat(2100)}' }`),
    $file: sample(`list: [${times(2100, '{ $file: long.txt }')}]`),
    manifests: `name: s\ntasks: [${times(3, '{ manifests: x.yaml }')}]\n`,
  };
  for (const [what, text] of Object.entries(repeated)) {
    it(`by repeating ${what}`, async () => {
      const dir = folder({
        'stack.yaml': `${text}variables: { v: {} }`,
        'vars.json': JSON.stringify({ v: LONG }),
        'long.txt': LONG,
        'x.yaml': expanding('x'),
      });
      const work = readStackFile(join(dir, 'stack.yaml'), { varFiles: [join(dir, 'vars.json')] });
      expect((await mistakes(work))[0]).to.match(/^\d+:\d+ LOAD_FAILED .*over 2 million values/);
    });
  }

  it('by the aliases of each file in a folder of manifests', () => {
    const dir = folder(
      Object.fromEntries([...'abc'].map((name) => [`${name}.yaml`, expanding(name)])),
    );
    return failure(() => manifests(dir), 'LOAD_FAILED', 'c.yaml', 'over 2 million values');
  });

  it('by naming a device that has no end', async () => {
    await failure(read(sample('text: { $file: /dev/zero }')), 'LOAD_FAILED', '16 MiB');
    await failure(() => manifests('/dev/zero'), 'LOAD_FAILED', '64 MiB');
  });

  it('by its mistakes', async () => {
    const found = await mistakes(read(`name: s\ntasks: [${times(5000, '1')}]`));
    expect(found).to.have.length(1001);
    expect(found[0]).to.include('stopped after 1000 mistakes');
  });

  it('by an import that it lists again and again', async () => {
    const dir = folder({
      'stack.yaml': `name: s\ntasks: []\nimports: [${times(50, './a.mjs')}]`,
      'a.mjs': '',
    });
    const paths: string[] = [];
    await readStackFile(join(dir, 'stack.yaml'), { onRead: (path) => void paths.push(path) });
    expect(paths).to.have.length(2);
  });

  it('by the depth at which its values are checked', async () => {
    const { value } = Validator.prototype;
    let checks = 0;
    Validator.prototype.value = function (...args) {
      checks++;
      value.apply(this, args);
    };
    try {
      await read(sample(`any: ${'['.repeat(50)}${times(200, '1')}${']'.repeat(50)}`));
    } finally {
      Validator.prototype.value = value;
    }
    expect(checks).to.be.within(200, 2000);
  });
});
