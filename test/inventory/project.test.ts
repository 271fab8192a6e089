import { cpSync, existsSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { findNamesakes } from '../../src/inventory/namesakes.js';
import { folder } from '../stackfile/support.js';
import { project } from '../support/project.js';
import { stored } from '../support/stored.js';
import { soon } from '../support/watching.js';

/** Release 0.1 wrote this when it applied `A` and then `B` from their parent folder. */
const SHARED = readFileSync(new URL('fixtures/shared-by-two-files.jsonl', import.meta.url), 'utf8');
const A = { 'own-a': 'own-a', 'same-key': 'label-a', common: 'common' };
const B = { 'own-b': 'own-b', 'same-key': 'label-b', common: 'common' };
const ALL = ['own-a', 'label-a', 'common', 'own-b', 'label-b'];

const stackOf = (labels: Record<string, string>) => `name: web
imports: [../depot.mjs]
connections: [{ type: depot, options: { file: depot.json } }]
tasks: [${Object.entries(labels).map(([name, label]) => `{ type: acme.Crate, name: ${name}, fields: { label: ${label} } }`)}]`;

function setUp(files: Record<string, string>, { packaged = false, applied = false } = {}) {
  const crates = (applied ? ALL : []).map((label, i) => [
    `c-${i + 1}`,
    { label, id: `c-${i + 1}` },
  ]);
  const app = project({
    'depot.mjs': stored('depot.js'),
    'depot.json': JSON.stringify({ made: 5, crates: Object.fromEntries(crates) }),
    ...(applied && { '.trueup/web.jsonl': SHARED }),
    ...files,
  });
  if (!packaged) rmSync(join(app.dir, 'package.json'));
  return {
    ...app,
    has: (path: string) => existsSync(join(app.dir, path)),
    labels: () => Object.values<any>(JSON.parse(app.read('depot.json')).crates).map((c) => c.label),
    async run(args: string) {
      const { code, stdout, stderr } = await app.trueup(args);
      expect(code, stderr).to.equal(0);
      return stdout;
    },
  };
}

const both = { 'a/stack.yaml': stackOf(A), 'b/stack.yaml': stackOf(B) };

describe('the default inventory, with no package.json', () => {
  it('is beside the stack file, so that files of one name leave each other alone', async () => {
    const app = setUp(both);
    for (const dir of ['a', 'b']) await app.run(`apply ${dir}/stack.yaml --prune --yes`);
    expect(app.labels()).to.have.members(ALL);
    expect(['a', 'b', '.'].map((dir) => app.has(`${dir}/.trueup`))).to.eql([true, true, false]);
  });

  it('is still found in the working directory, and pruned by, if no other file has the name', async () => {
    const app = setUp({ 'a/stack.yaml': stackOf(A) }, { applied: true });
    await app.run('apply a/stack.yaml --prune --yes');
    expect(app.labels()).to.have.members(Object.values(A));
  });

  it('gives each file that shared one in the working directory only what it alone declares', async () => {
    const app = setUp(both, { applied: true });
    expect(await app.run('plan b/stack.yaml --prune'))
      .to.include(`may also list the objects of ${app.dir}/a/stack.yaml`)
      .and.not.include('to delete');
    expect([app.read('.trueup/web.jsonl'), app.has('b/.trueup')]).to.eql([SHARED, false]);

    await app.run('apply b/stack.yaml --prune --yes');
    expect(app.labels()).to.have.members(ALL);
    expect(app.read('.trueup/web.jsonl')).to.include('own-a').and.not.include('own-b');

    await app.run('destroy a/stack.yaml --yes');
    expect(app.labels()).to.have.members(Object.values(B));

    app.write('b/stack.yaml', stackOf({ 'own-b': 'own-b' }));
    await app.run('apply b/stack.yaml --prune --yes');
    expect(app.labels()).to.have.members(['own-b', 'common']);
  });
});

describe('the default inventory of a project', () => {
  it('refuses to delete what another file of the same stack name declares', async () => {
    const app = setUp(both, { packaged: true, applied: true });
    for (const command of ['apply --prune', 'destroy']) {
      const { stderr } = await app.trueup(`${command} b/stack.yaml --yes`);
      expect(stderr).to.match(/DELETE_REFUSED\n.*a\/stack.yaml also .*acme.Crate\/own-a/);
    }
    expect(app.labels()).to.have.members(ALL);
  });

  it('refuses the same in a watch', async () => {
    const app = setUp(both, { packaged: true, applied: true });
    const { child, output } = app.launch('watch b/stack.yaml --prune');
    await soon('the first pass', () => /DELETE_REFUSED|deleted/.test(output.stderr)).finally(() =>
      child.kill('SIGKILL'),
    );
    expect(output.stderr).to.match(/DELETE_REFUSED.*a\/stack.yaml also/);
    expect(app.labels()).to.have.members(ALL);
  });

  it('follows a file that is moved, and takes files in one folder for one stack', async () => {
    const app = setUp({ 'a/stack.yaml': stackOf(B) }, { packaged: true, applied: true });
    renameSync(join(app.dir, 'a'), join(app.dir, 'c'));
    cpSync(join(app.dir, 'c/stack.yaml'), join(app.dir, 'c/before.yaml'));
    app.write('c/stack.yaml', stackOf(A));
    await app.run('apply c/stack.yaml --prune --yes');
    expect(app.labels()).to.have.members(Object.values(A));
  });
});

describe('findNamesakes', () => {
  const tasks = 'tasks:\n  - type: host.File\n    name: web\n';
  const cases: [path: string, text: string, certain: boolean | undefined][] = [
    ['b/stack.yaml', `name: "web" # ours\r\n${tasks}`, true],
    ['b/stack.json', '{ "tasks": [{ "type": "x" }], "name": "web" }', true],
    ['b/c/stack.ts', "export default new Stack(\n  'web', {});", true],
    ['b/stack.yaml', `name: { $var: name }\n${tasks}`, false],
    ['b/stack.mjs', 'export default new Stack(`web-${env}`);', false],
    ['b/stack.yaml', `name: web-2\n${tasks}`, undefined],
    ['b/stack.js', "export default new Stack('shop');", undefined],
    ['b/values.yaml', 'name: web\n', undefined],
    ['dist/stack.js', "export default new Stack('web');", undefined],
  ];
  for (const [path, text, certain] of cases) {
    const verdict = certain ? 'finds' : certain === false ? 'suspects' : 'passes over';
    it(`${verdict} ${path} with ${JSON.stringify(text)}`, () => {
      const dir = folder({ [path]: text });
      const { files } = findNamesakes(join(dir, 'a/stack.yaml'), 'web', dir);
      expect(files.map((one) => one.certain)).to.eql(certain === undefined ? [] : [certain]);
    });
  }
});
