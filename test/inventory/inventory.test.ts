import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, LocalInventory, plan, Stack } from '../../src/index.js';
import { Cloud, Named, Thing } from '../support/cloud.js';
import { failure } from '../support/expect.js';
import { scratch } from '../support/scratch.js';

describe('the local inventory', () => {
  let cloud: Cloud, dir: string, file: string, clean: string;
  const stack = (...labels: string[]) => {
    const made = new Stack('test', { connections: [cloud], inventory: new LocalInventory(dir) });
    for (const label of labels)
      made.add(Named, label, { label, value: 'a-declared-value', tags: { team: 'a-tag-value' } });
    return made;
  };
  const undeclared = async () => (await plan(stack('a'))).undeclared.map(({ task }) => task);

  beforeEach(async () => {
    [cloud, dir] = [new Cloud(), join(scratch(), 'é ventory')];
    file = join(dir, 'test.jsonl');
    await plan(stack('a'));
    expect(existsSync(dir), 'made by a plan').to.equal(false);
    await apply(stack('a', 'b'));
    clean = readFileSync(file, 'utf8');
  });

  it('holds identities and paths, and no other values', () => {
    expect(
      clean
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
        .slice(0, 3),
    ).to.deep.equal([
      { format: 2, stack: 'test', lines: 3 },
      {
        targets: { cloud: { id: 'production', label: 'production' } },
        modules: { 'test.Named': './test/support/cloud.ts' },
      },
      {
        put: [
          {
            slot: 1,
            task: 'test.Named/a',
            type: 'test.Named',
            name: 'a',
            identity: { label: 'a' },
            canonical: ['a'],
            uses: ['cloud'],
            owned: 'created',
            paths: ['tags', 'tags.team', 'value'],
          },
        ],
      },
    ]);
  });

  it('reads as people save it, and after an append that a crash cut short', async () => {
    const crlf = `\ufeff${clean.replaceAll('\n', '\r\n')}`;
    for (const text of [
      crlf,
      Buffer.from(crlf, 'utf16le'),
      clean.trim(),
      `\n${clean}\n\n`,
      `${clean}{"drop":[`,
    ]) {
      writeFileSync(file, text);
      expect(await undeclared()).to.deep.equal(['test.Named/b']);
    }
    await apply(stack('a', 'c'));
    expect(await undeclared()).to.deep.equal(['test.Named/b', 'test.Named/c']);
  });

  const damage: [string, (text: string) => string, string, string][] = [
    ['empty', () => '', 'INVENTORY_DAMAGED', 'it is empty'],
    ['cut short in a line', (text) => text.slice(0, -20), 'INVENTORY_DAMAGED', 'line 4'],
    [
      'cut short at a line',
      (text) => text.replace(/[^\n]*\n$/, ''),
      'INVENTORY_DAMAGED',
      'ends too soon',
    ],
    [
      'in a merge conflict',
      (text) => text.replace('\n', '\n<<<<<<< HEAD\n'),
      'INVENTORY_DAMAGED',
      'line 2',
    ],
    [
      'wrongly typed',
      (text) => text.replace('"created"', 'true'),
      'INVENTORY_DAMAGED',
      'put.0.owned',
    ],
    [
      'of another stack',
      (text) => text.replace('"test"', '"other"'),
      'INVENTORY_DAMAGED',
      'the stack other',
    ],
    [
      'newer',
      (text) => text.replace('"format":2', '"format":3,"more":1'),
      'INVENTORY_TOO_NEW',
      'Upgrade',
    ],
  ];
  for (const [name, edit, code, words] of damage) {
    it(`that is ${name} is a clear error, and is left untouched`, async () => {
      writeFileSync(file, edit(clean));
      for (const run of [plan, apply])
        await failure(run(stack('c'), { prune: true }), code, file, words);
      expect([readFileSync(file, 'utf8'), cloud.names]).to.deep.equal([edit(clean), ['a', 'b']]);
    });
  }

  it('that cannot be written stops the run before the act', async () => {
    mkdirSync(`${file}.tmp`);
    await failure(apply(stack('c')), 'INVENTORY_FAILED', file);
    expect(cloud.names).to.deep.equal(['a', 'b']);
  });

  it('once lost duplicates nothing and deletes nothing, and takes marked objects back', async () => {
    cloud = new Cloud();
    const all = () =>
      cloud.stack((s) => [
        s.add(Thing, 'marked'),
        s.add(Named, 'plain', { label: 'plain' }),
        s.add(Thing, 'stays'),
      ]);
    await apply(all());
    cloud.store.text = undefined;
    expect((await apply(all(), { prune: true })).steps).to.deep.equal([]);
    await apply(
      cloud.stack((s) => s.add(Thing, 'stays')),
      { prune: true },
    );
    expect(cloud.names).to.deep.equal(['plain', 'stays']);
  });

  it('is written once for many tasks that start together', async () => {
    cloud = new Cloud();
    await apply(cloud.stack((s) => Array.from({ length: 320 }, (_, i) => s.add(Thing, `${i}`))));
    expect(cloud.store.writes).to.be.below(50);
  });
});
