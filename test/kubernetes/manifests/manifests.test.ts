import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { manifests } from '../../../tasks/kubernetes/index.js';
import { failure } from '../../support/expect.js';
import { scratch } from '../../support/scratch.js';
import { kubectl, useCluster } from '../cluster.js';

const head = (name: string, kind = 'Widget') =>
  `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: ${name}\n`;
const names = (input) => manifests(input).map(({ name }) => name);
const specOf = (input) => (manifests(input)[0] as any).spec;

function folder(files: Record<string, string | Buffer>) {
  const dir = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text);
  }
  return dir;
}

describe('manifests', () => {
  const clean = `${head('a')}spec:\n  text: |\n    é\n    b\n  one: {x: 1}\n  two: {x: 1, z: 2}\n`;
  const utf16 = Buffer.from(`\ufeff${clean}`, 'utf16le');
  const variants = {
    'a BOM': `\ufeff${clean}`,
    'UTF-16': utf16,
    'big-endian UTF-16': Buffer.from(utf16).swap16(),
    CRLF: clean.replaceAll('\n', '\r\n'),
    'empty documents': `---\n# Source: none\n---\n\n---\n${clean}...\n---\n`,
    'anchors and merge keys': clean
      .replace('{x: 1}', '&one {x: 1}')
      .replace('x: 1, z', '<<: *one, z'),
    'JSON with tabs': JSON.stringify(
      { apiVersion: 'v1', kind: 'Widget', metadata: { name: 'a' }, spec: specOf(clean) },
      null,
      '\t',
    ),
  };
  for (const [what, text] of Object.entries(variants)) {
    it(`reads a file with ${what} like the clean one`, () => {
      expect(specOf(folder({ 'a.yaml': text }))).to.eql({
        text: 'é\nb\n',
        one: { x: 1 },
        two: { x: 1, z: 2 },
      });
    });
  }

  it('reads folders at any depth, in order, past hidden files and link loops', () => {
    const dir = folder({
      'b/c/d.yml': head('d'),
      'a.yaml': head('a'),
      'README.md': '#',
      '.git/x.yaml': '{',
    });
    symlinkSync(dir, join(dir, 'b/loop'));
    expect(names(dir)).to.eql(['Widget/a', 'Widget/d']);
  });

  it('takes lists apart, but not an object whose kind only ends in List', () => {
    const typed = {
      apiVersion: 'v1',
      kind: 'ServiceList',
      items: [{ metadata: { name: 's', namespace: 'n' } }],
    };
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [typed] });
    expect(names(`${list}\n---\n${head('a', 'AllowList')}`)).to.eql(['Service/n/s', 'AllowList/a']);
  });

  it('leaves out what the server assigned to an exported object', () => {
    const copy = 'annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}';
    const [task] = manifests(
      `${head('a')}  uid: u\n  resourceVersion: "1"\n  ${copy}\nstatus: {a: 1}\n`,
    );
    expect(JSON.parse(JSON.stringify(task))).to.have.all.keys('name', 'apiVersion', 'kind');
  });

  it('leaves out the marker of the stack that created an exported object', () => {
    const [task] = manifests(`${head('a')}  annotations: {trueup/created-by: other, a: b}\n`);
    expect(task.annotations).to.eql({ a: 'b' });
  });

  const secret = `${head('s', 'Secret')}stringData:\n  password: `;
  const bomb = [...'bcdefgh']
    .map((key, i) => `${key}: &${key} [${`*${'abcdefg'[i]},`.repeat(9)}]\n`)
    .join('');
  const faults: [string, string | Buffer, number, string][] = [
    ['an open quote', `${secret}"hunter2`, 6, 'quote'],
    ['a value that looks like an alias', `${secret}*hunter2\n`, 6, 'no anchor'],
    ['a value that looks like a tag', `${secret}!hunter2\n`, 6, 'tag'],
    ['a tab', `${head('a')}spec:\n\ta: 1\n`, 6, 'tab'],
    ['a template', `${head('{{ .Name }}')}`, 4, 'helm template'],
    ['a number that would lose digits', `${head('a')}n: 9007199254740993\n`, 5, '2^53'],
    ['an alias bomb', `a: &a [1]\n${bomb}`, 7, 'aliases expand'],
    ['a key with two values', `${secret}a\n  password: hunter2\n`, 7, 'password is given twice'],
    ['deep nesting', `${head('a')}spec: ${'['.repeat(1e6)}`, 5, '150 levels'],
    ['a circular alias', `${head('a')}spec: &a {b: *a}\n`, 5, 'its own anchor'],
    ['Latin-1', Buffer.from(`${head('a')}x: é\n`, 'latin1'), 5, 'UTF-8'],
    ['no kind', `${head('a')}---\napiVersion: v1\n`, 6, 'no kind'],
    [
      'a faulty item of a list',
      'kind: List\nitems:\n- apiVersion: v1\n  kind: Pod\n',
      3,
      'metadata.name',
    ],
    [
      'a number for text',
      `${head('a', 'ConfigMap')}data: {port: 80}\n`,
      1,
      'data.port must be a string',
    ],
    ['plain text for base64', `${head('s', 'Secret')}data: {a: hunter2}\n`, 1, 'must be base64'],
    ['a path for a name', head('../a'), 1, "object's name"],
  ];
  for (const [what, text, line, words] of faults) {
    it(`names the file and line of ${what}, and quotes no secret`, () => {
      const dir = folder({ 'in.yaml': text });
      const { message } = (() => {
        try {
          return { message: `read ${names(dir)}` };
        } catch (error) {
          return error as Error;
        }
      })();
      expect(message).to.include(`in.yaml:${line}`).and.include(words).and.not.include('hunter2');
    });
  }

  it('refuses input without objects, since a prune would follow', async () => {
    for (const input of ['', '# nothing\n', folder({ 'a.txt': head('a') })])
      await failure(() => manifests(input), 'LOAD_FAILED', 'no objects');
    await failure(() => manifests(join(scratch(), 'none')), 'LOAD_FAILED', 'Check the path');
    await failure(
      () => manifests(folder({ 'kustomization.yaml': '' })),
      'LOAD_FAILED',
      'Kustomize',
    );
  });

  describe('beside kubectl', () => {
    useCluster();

    it('reads every scalar as kubectl does', () => {
      const scalars =
        `0644 0o644 0x1F 0b11 -012 089 1_000 +5 0 1.5 .5 1. 1e3 1E-2 1.2.3 e3 . 12:30 1:20.5
        2026-01-02 2026-01-02T03:04:05Z yes No ON off y n tRue ~ null Null 500m 0x 1e999 '0644' =`.split(
          /\s+/,
        );
      const values = [
        ...scalars,
        '!!str 1',
        '!!int "2"',
        '!!float 3',
        '{on: 1, 010: 2}',
        '{a: 1, a: 1}',
        '{a: 1, <<: {a: 2, b: 3}}',
        '{<<: [{a: 1}, {a: 2}], b: 3}',
      ];
      const text = `${head('a')}spec:\n  values:\n${values.map((one) => `  - ${one}\n`).join('')}`;
      const theirs = JSON.parse(kubectl('label --local -f - a=b -o json', text));
      expect(specOf(text)).to.eql(theirs.spec);
      expect(theirs.spec.values[0]).to.equal(0o644);
    });
  });
});
