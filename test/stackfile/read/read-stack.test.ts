import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { expect } from 'chai';
import { loadStack } from '../../../src/cli/load-stack.js';
import { isAbsent } from '../../../src/core/markers.js';
import { apply, formatPlan, plan, readStackFile } from '../../../src/index.js';
import { failure } from '../../support/expect.js';
import { REPO } from '../../support/project.js';
import { folder, mistakes, read, resolved, sample } from '../support.js';

const first = async (text: string, options = {}) => (await read(text, options)).tasks[0] as any;
const LIBRARY = JSON.stringify(join(REPO, 'src/index.js'));

describe('a stack file', () => {
  it('is applied, keeps its inventory in its project, and names its lines in plans', async () => {
    const dir = folder({
      'package.json': '{}',
      'déjà vu/motd.txt': 'hello\n',
      'déjà vu/root/.keep': '',
      'déjà vu/stack.yaml': `name: web
connections: [{ type: host, options: { root: ./root } }]
tasks:
  - type: host.File
    name: /copy
    fields:
      contents: { $text: '\${HOME} \${{ output host.File//motd.mode }} \${{ env TOKEN }}' }
  - type: host.File
    name: /motd
    fields: { contents: { $file: motd.txt }, mode: 0640 }
outputs:
  mode: { $output: host.File//motd.mode }
`,
    });
    const load = () =>
      readStackFile(join(dir, 'déjà vu/stack.yaml'), { env: { TOKEN: 'hunter2' } });
    const preview = await plan(await load());
    expect(formatPlan(preview) + JSON.stringify(preview)).not.to.include('hunter2');
    await apply(preview);
    expect(readFileSync(join(dir, 'déjà vu/root/copy'), 'utf8')).to.equal('${HOME} 0640 hunter2');
    expect(existsSync(join(dir, '.trueup/web.jsonl'))).to.equal(true);
    expect((await load()).outputs.map(({ name }) => name)).to.eql(['mode']);
    writeFileSync(join(dir, 'déjà vu/motd.txt'), 'changed\n');
    expect(formatPlan(await plan(await load()))).to.match(/\/motd .*stack\.yaml:8\b/);
  });

  it('spells references in any order, ABSENT, and null against a default', async () => {
    const stack = await read(
      `${sample('peer: { $ref: file.Sample/b }', 'tags: { old: { $absent: true } }', 'level: null')}  - { type: file.Sample, name: b }\n`,
    );
    const [a, b] = stack.tasks as any[];
    expect([a.peer === b, isAbsent(a.tags.old), a.level, b.level]).to.eql([true, true, null, 3]);
  });

  it('keeps as data what only looks like a directive', async () => {
    const task = await first(
      sample(
        'text: echo ${HOME} ${{ env.CI }} $var',
        'spec: { $literal: { $ref: "#/a", b: { $$c: "${{ var x }}" } } }',
        'any: { $$ref: a, constructor: b, __proto__: c }',
      ),
    );
    expect(task.text).to.equal('echo ${HOME} ${{ env.CI }} $var');
    expect(task.spec).to.eql({ $ref: '#/a', b: { $$c: '${{ var x }}' } });
    expect(JSON.stringify(task.any)).to.equal('{"$ref":"a","constructor":"b","__proto__":"c"}');
  });

  it('takes manifests by path, with options, and lets tasks refer to them', async () => {
    const dir = folder({
      'k8s/a.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata: { name: c }\n',
      'stack.yaml': `name: s
connections: [{ type: kubernetes, name: east, options: { context: east } }]
inventory: { type: kubernetes, options: { connection: east, namespace: ops } }
tasks:
  - { type: file.Sample, name: a, options: { after: kubernetes.ConfigMap/c@east } }
  - { manifests: k8s, options: { connection: east, adopt: true } }
`,
    });
    const stack = await readStackFile(join(dir, 'stack.yaml'));
    const [a, map] = stack.declarations;
    expect(a.options.after).to.eql([map.task]);
    expect(map.options).to.eql({ connection: 'east', adopt: true });
    expect(stack.inventory.describe('s')).to.include('ops/');
  });

  it('imports task types and connections, anew once they change', async () => {
    const module = (field: string) => `import { Connection, Task, defineTask, t } from ${LIBRARY};
export class Vault extends Connection {
  static kind = 'vault';
  constructor(options) { super(options); if (options.fail) throw new Error(options.token); this.token = options.token; }
}
defineTask(class extends Task { find() {} apply() {} }, 'file.Imported', { ${field}: t.string });`;
    const text = (more = '') => `name: s
imports: [./my-tasks.mjs]
connections: [{ type: vault, options: { token: { $env: TOKEN }${more} } }]
tasks: [{ type: file.Imported, name: a, fields: { two: x } }]`;
    const dir = folder({
      'my-tasks.mjs': module('one'),
      'a.yaml': text(),
      'b.yaml': text(', fail: true'),
    });
    const load = (name) => readStackFile(join(dir, name), { env: { TOKEN: 'hunter2' } });
    await failure(load('a.yaml'), 'INVALID_VALUE', 'two is not a field');
    writeFileSync(join(dir, 'my-tasks.mjs'), module('two'));
    expect((await load('a.yaml')).connections[0]).to.have.property('token', 'hunter2');
    expect((await mistakes(load('b.yaml'))).join())
      .to.include('withheld')
      .and.not.include('hunter2');
  });

  it('may chain thousands of tasks', async () => {
    const link = (i) =>
      `- { type: file.Sample, name: t${i}, fields: { peer: { $ref: file.Sample/t${i + 1} } } }\n`;
    const chain = Array.from({ length: 3000 }, (_, i) => link(i)).join('');
    const stack = await read(`name: s\ntasks:\n${chain}- { type: file.Sample, name: t3000 }`);
    expect(stack.tasks).to.have.length(3001);
  });
});

describe('variables', () => {
  const text = `${sample('text: { $var: a }', 'level: { $var: b }', 'list: { $var: c }')}variables:
  a: { default: low }
  b: { default: 1 }
  c: { default: [x] }
`;

  it('come from --var, else the last file, else the default, and are read by the field', async () => {
    const dir = folder({
      'one.yaml': 'a: 1.10\nb: 2\n',
      'two.json': '{ "b": 3 }',
      'none.yaml': '# empty',
    });
    const varFiles = ['one.yaml', 'two.json', 'none.yaml'].map((name) => join(dir, name));
    expect(await first(text, { varFiles })).to.deep.include({
      text: '1.10',
      level: 3,
      list: ['x'],
    });
    expect(await first(text, { varFiles, vars: { a: 'null', b: '4' } })).to.include({
      text: 'null',
      level: 4,
    });
  });

  it('are refused if unknown or missing', async () => {
    expect(
      await mistakes(read(text.replace('{ default: low }', ''), { vars: { bb: '1' } })),
    ).to.eql([
      'undefined:undefined INVALID_OPTION The stack has no variable bb. Did you mean b?',
      '10:3 INVALID_OPTION The variable a has no value. Pass --var a=… or --var-file, or give it a default.',
    ]);
  });

  it('can be secret, also inside text', async () => {
    const task = await first(
      `${sample('text: { $text: "x${{ var a }}" }', 'level: { $env: N }', 'any: { $env: N }')}variables: { a: { secret: true } }`,
      { vars: { a: 'hunter2' }, env: { N: '7' } },
    );
    expect(resolved(task).values).to.eql({ text: 'xhunter2', level: 7, any: '7' });
    expect(resolved(task).secretPaths).to.have.members(['text', 'level', 'any']);
  });

  it('give a relative path from where it was written', async () => {
    const stack =
      'name: s\nvariables: { r: }\nconnections: [{ type: host, options: { root: { $var: r } } }]\ntasks: []';
    const dir = folder({ 'v.yaml': 'r: here' });
    const rootWith = async (options) => ((await read(stack, options)).connections[0] as any).root;
    expect(await rootWith({ varFiles: [join(dir, 'v.yaml')] })).to.equal(join(dir, 'here'));
    expect(await rootWith({ vars: { r: 'here' } })).to.equal(resolve('here'));
  });
});

describe('loadStack', () => {
  it('gives variable files to a module as text, and runs it at each call', async () => {
    const module = (prefix) =>
      `import { Stack } from ${LIBRARY};\nexport default ({ v }) => new Stack('${prefix}' + v);`;
    const dir = folder({
      'stack.mts': module('a'),
      'v.yaml': 'v: 1.10',
      'stray.yaml': 'v: 1\nw: 2',
      'list.yaml': 'v: [1]',
    });
    const load = (name) => loadStack(join(dir, 'stack.mts'), { varFile: [join(dir, name)] });
    expect((await load('v.yaml')).name).to.equal('a1.10');
    writeFileSync(join(dir, 'stack.mts'), module('b'));
    expect((await load('v.yaml')).name).to.equal('b1.10');
    await failure(load('stray.yaml'), 'INVALID_OPTION', 'w of --var-file');
    await failure(load('list.yaml'), 'INVALID_VALUE', 'list.yaml:1:4', 'must be text');
  });

  it('tells which files it reads, also those that are missing', async () => {
    const dir = folder({
      'v.yaml': '',
      'stack.yaml': `${sample('body: { $file: b.txt }')}  - manifests: k8s\nimports: [./gone.ts]`,
    });
    const seen: string[] = [];
    const flags = { varFile: [join(dir, 'v.yaml')] };
    await mistakes(
      loadStack(join(dir, 'stack.yaml'), flags, (path) => seen.push(relative(dir, path))),
    );
    expect(seen).to.eql(['stack.yaml', 'v.yaml', 'gone.ts', 'k8s', 'b.txt']);
  });
});
