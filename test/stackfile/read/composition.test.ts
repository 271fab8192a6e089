import { join } from 'node:path';
import Ajv from 'ajv';
import { expect } from 'chai';
import { parse } from 'yaml';
import { buildGraph } from '../../../src/graph/graph.js';
import { defineTask, field, formatStackFile, readStackFile, t, Task } from '../../../src/index.js';
import { scopesOf } from '../../../src/model/scopes/declaration.js';
import { checkStack } from '../../../src/stackfile/read/read-stack.js';
import { stackSchema } from '../../../src/stackfile/schema.js';
import { example, REPO } from '../../support/project.js';
import { folder, mistakes, read, resolved, sample, saved } from '../support.js';

class Strict extends Task {
  size = 3;
  async find() {
    return undefined;
  }
  async apply() {}
}
defineTask(Strict, 'file.Strict', {
  zone: field(t.string, { identity: true, required: true }),
  owner: field(t.string, { required: true }),
  size: t.integer,
});

const LIBRARY = join(REPO, 'src/index.ts');
/** Its entries start on line 3. */
const stack = (...entries: string[]) =>
  `name: s\ntasks:\n${entries.map((entry) => `  - ${entry}\n`).join('')}`;
const task = (name: string, fields = '', options = '') =>
  `{ type: file.Sample, name: ${name}, fields: { ${fields} }, options: { ${options} } }`;
const scope = (name: string, tasks: string, rest = '') =>
  `{ scope: ${name}, tasks: [${tasks}]${rest && `, ${rest}`} }`;
const HOSTS = 'connections: [{ type: host, name: east }]\n';
const needs = (made, key: string) =>
  buildGraph(made)
    .byKey.get(`file.Sample/${key}`)!
    .dependencies.map((one) => one.key);
const only = async (work: Promise<unknown>) => {
  const all = await mistakes(work);
  expect(all).to.have.length(1, all.join('\n'));
  expect(all[0]).to.match(/^\d+:\d+ /);
  return all[0]!;
};

describe('scopes in a stack file', () => {
  it('nest, give defaults, and name outputs and unique names by their path', async () => {
    const inner = scope(
      'db',
      task('{ $unique: x }', "text: { $text: 'at ${{ unique y }}' }"),
      'options: { timeout: 1m }, outputs: { url: u }',
    );
    const made = await read(
      HOSTS + stack(scope('blog', inner, 'options: { connection: east, protect: true }')),
    );
    const [one] = made.declarations;
    expect(one!.key).to.equal('file.Sample/blog-db-x@east');
    expect(one!.options).to.include({ protect: true, timeout: '1m' });
    expect(one!.task).to.include({ text: 'at blog-db-y' });
    expect(made.outputs.map(({ name }) => name)).to.eql(['blog.db.url']);
  });

  it('repeat a component through a merge key, with variables of their own', async () => {
    const made = await read(`name: s
variables: { site: { default: top } }
x-site: &site
  tasks:
    - ${task('shared', 'tags: { a: b }')}
    - ${task('{ $var: site }', 'ratio: { $var: ratio }', 'after: { $var: first }')}
tasks:
  - { scope: a, <<: *site, vars: { site: one, ratio: 1.5, first: [] } }
  - { scope: b, <<: *site, vars: { site: { $text: '\${{ var site }}2' }, ratio: 2, first: [file.Sample/one] } }
`);
    expect(
      made.declarations.map((one) => [one.task.name, (one.task as any).ratio, scopesOf(one)]),
    ).to.eql([
      ['shared', undefined, ['a', 'b']],
      ['one', 1.5, ['a']],
      ['top2', 2, ['b']],
    ]);
    expect(needs(made, 'top2')).to.eql(['file.Sample/one']);
  });

  it('merge one key, where a class default gives way and a secret stays one', async () => {
    const made = await read(
      stack(
        scope('a', task('x', 'tags: { a: b }, password: p')),
        scope('b', task('x', 'tags: { c: d }, level: 7')),
      ),
    );
    const { values, secrets } = resolved(made.tasks[0]);
    expect(values).to.deep.include({ tags: { a: 'b', c: 'd' }, level: 7 });
    expect(secrets).to.include('p');
  });

  it('name both lines of a conflict, also between references that point forwards', async () => {
    const peer = (key: string) => task('x', `peer: { $ref: file.Sample/${key} }`);
    const text = stack(
      scope('a', peer('p')),
      scope('b', peer('p@east')),
      task('p'),
      task('p', '', 'connection: east'),
    );
    expect(await only(read(text + HOSTS))).to.match(
      /^4:25 DUPLICATE_TASK .*scope a \(.*stack.yaml:3\).*scope b \(.*stack.yaml:4\) differ in peer.*\$unique/,
    );
  });

  it('look for a task on their own connection first', async () => {
    const after = (name: string, key: string) => task(name, '', `after: 'file.Sample/${key}'`);
    const inside = [task('p'), after('near', 'p'), after('far', 'p@'), after('other', 'q')];
    const made = await read(
      HOSTS +
        stack(
          task('p'),
          task('q'),
          after('out', 'p@east'),
          scope('a', inside.join(), 'options: { connection: east }'),
        ),
    );
    expect(
      ['near@east', 'far@east', 'other@east', 'out'].flatMap((key) => needs(made, key)),
    ).to.eql(['p@east', 'p', 'q', 'p@east'].map((key) => `file.Sample/${key}`));
  });

  it('can be waited for in any order, and the nearest of a name is meant', async () => {
    const waiter = (name: string, path: string) => task(name, '', `after: { $scope: ${path} }`);
    const made = await read(
      stack(
        scope('first', task('f'), 'options: { after: { $scope: a/db } }'),
        scope('a', [waiter('near', 'db'), waiter('far', '/db'), scope('db', task('inner'))].join()),
        scope('db', task('outer')),
      ),
    );
    const awaited = made.declarations.flatMap(({ task, sources }) =>
      sources[0]!.waits.map(({ on }: any) => `${task.name} ${on.path}`),
    );
    expect(awaited).to.eql(['f a/db', 'near a/db', 'far db']);
  });

  it('give their connection and defaults to manifests', async () => {
    const entry = '{ manifests: ./m.yaml }';
    const dir = folder({
      'm.yaml': 'apiVersion: v1\nkind: Namespace\nmetadata: { name: n1 }\n',
      'stack.yaml': `connections: [{ type: kubernetes, name: k }]\n${stack(
        scope('a', entry, 'options: { connection: k, protect: true }'),
        scope('b', entry, 'options: { connection: k }'),
      )}`,
    });
    const { declarations } = await checkStack(join(dir, 'stack.yaml'), {});
    expect(declarations.map((one) => [one.connection, one.options.protect, scopesOf(one)])).to.eql([
      ['k', true, ['a', 'b']],
    ]);
  });

  it('keep to the limits where variables nest or multiply', async () => {
    const nested = (levels: number, value: string) => {
      let entry = task('x', 'any: { $var: v }');
      for (let level = 0; level < levels; level++)
        entry = scope('s', entry, `vars: { v: ${value} }`);
      return `${stack(entry)}variables: { v: { default: ${'x'.repeat(50_000)} } }`;
    };
    expect(await only(read(nested(60, '[[[{ $var: v }]]]')))).to.include('more than 150 levels');
    const [first] = await mistakes(read(nested(30, '[{ $var: v }, { $var: v }]')));
    expect(first).to.include('over 2 million values');
  });
});

describe('a lookup in a stack file', () => {
  it('needs only its identity, and takes no default', async () => {
    const made = await read(stack('{ lookup: file.Strict, name: a, fields: { zone: z } }'));
    expect(made.tasks[0]).to.include({ zone: 'z', size: undefined });
    expect(buildGraph(made).nodes[0]!.options.lifecycle).to.equal('ExistsAndValidates');
    expect(await only(read(stack('{ lookup: file.Strict, name: a }')))).to.include(
      'zone is required',
    );
  });
});

describe('a connection that waits, in a stack file', () => {
  it('takes from tasks and scopes that are declared later, also through a variable', async () => {
    const file =
      saved(`variables: { root: { default: { $text: './r/\${{ output file.Sample/a.id }}' } } }
connections:
  - { type: host, name: one, options: { root: { $var: root } } }
  - { type: host, name: two, after: { $scope: early } }
${stack(task('c', '', 'connection: two'), scope('early', task('b'), 'options: { connection: one }'), task('a'))}`);
    const made = await readStackFile(file);
    expect(needs(made, 'c@two')).to.eql(['file.Sample/b@one']);
    expect(needs(made, 'b@one')).to.eql(['file.Sample/a']);
  });
});

describe('a connection of your own that waits', () => {
  it('is not made while the file is read, and keeps its secrets', async () => {
    const dir = folder({
      'db.mjs': `import { Connection } from '${LIBRARY}';
export class Db extends Connection { static kind = 'db'; constructor() { throw new Error('made'); } }`,
      'stack.yaml': `imports: [./db.mjs]
connections: [{ type: db, name: d, options: { pw: { $env: PW }, at: { $output: file.Sample/a.id } } }]
${stack(task('a'))}`,
    });
    const made = await readStackFile(join(dir, 'stack.yaml'), { env: { PW: 'hunter2hunter2' } });
    expect(parse(await formatStackFile(made)).connections).to.eql([
      {
        type: 'db',
        name: 'd',
        options: { pw: { $env: 'PW' }, at: { $output: 'file.Sample/a.id' } },
      },
    ]);
  });
});

describe('$outputOf', () => {
  const taking = (what: string) => stack(task('x', `text: { $outputOf: ${what} }`));
  const OTHER = 'name: o\nvariables: { v: }\ntasks: []\noutputs: { out: { $var: v } }\n';
  const load = (files: Record<string, string>, options = {}) =>
    readStackFile(join(folder(files), 'stack.yaml'), options);
  const otherOf = (value) => value[Symbol.for('trueup.recipe')]().form.stack;

  it('loads each file once for its variables, and reports what it reads', async () => {
    const take = (v: string) => `{ $outputOf: ./sub/o.yaml, output: out, vars: { v: ${v} } }`;
    const paths: string[] = [];
    const made = await load(
      {
        'sub/o.yaml': OTHER,
        'stack.yaml': stack(task('x', `list: [${['a', 'a', 'b'].map(take).join()}]`)),
      },
      { onRead: (path: string) => paths.push(path) },
    );
    const others = (made.tasks[0] as any).list.map(otherOf);
    expect(others.map((one) => one.outputs[0].value)).to.eql(['a', 'a', 'b']);
    expect(others[0]).to.equal(others[1]);
    expect(paths.some((path) => path.endsWith('sub/o.yaml'))).to.equal(true);
  });

  it('keeps a secret that it passes, and validates without it', async () => {
    const dir = folder({
      'o.yaml': OTHER,
      'stack.yaml': taking('./o.yaml, output: out, vars: { v: { $env: PW } }'),
    });
    const made = await readStackFile(join(dir, 'stack.yaml'), { env: { PW: 'hunter2hunter2' } });
    expect(
      otherOf((made.tasks[0] as any).text).outputs[0].value[Symbol.for('trueup.recipe')](),
    ).to.include({ secret: true });
    expect((await checkStack(join(dir, 'stack.yaml'), { env: {} })).tasks).to.have.length(1);
  });

  const MODULE = `import { Stack } from '${LIBRARY}';
export default (vars) => { const stack = new Stack('m'); stack.output('out', vars.v ?? 'none'); return stack; };`;
  const reading = `import { readStackFile } from '${LIBRARY}';\nconst file = new URL('stack.yaml', import.meta.url);\n`;

  it('gives a module its variables', async () => {
    const made = await load({
      'm.mjs': MODULE,
      'v.yaml': 'v: 1.10',
      'stack.yaml': taking('./m.mjs, output: out, varFiles: [v.yaml]'),
    });
    expect(otherOf((made.tasks[0] as any).text).outputs[0].value).to.equal('1.10');
  });

  for (const [title, given, expected, files] of [
    ['a missing file', './no.yaml, output: out', 'There is no file'],
    ['a missing output', './o.yaml, output: ot, vars: { v: a }', 'Did you mean out?'],
    ['no output', './o.yaml', 'has no output'],
    ['a missing variable', './o.yaml, output: out', 'vars of the $outputOf at'],
    ['an unknown variable', './o.yaml, output: out, vars: { v: a, w: b }', 'no variable w'],
    [
      'a variable that a module ignores',
      './m.mjs, output: out, vars: { w: b }',
      'does not read the variable w',
    ],
    [
      'a secret for a module',
      './m.mjs, output: out, vars: { v: { $env: PW } }',
      'cannot be a secret',
    ],
    [
      'a password as a variable',
      './o.yaml, output: out, vars: { v: { $randomPassword: {} } }',
      'generated value',
    ],
    ['its own file', './stack.yaml, output: out', 'output of itself'],
    [
      'a cycle',
      './c.yaml, output: out',
      "each other's outputs",
      { 'c.yaml': taking('./stack.yaml, output: out') },
    ],
    [
      'a cycle through a function',
      './c.mjs, output: out',
      "each other's outputs",
      { 'c.mjs': `${reading}export default () => readStackFile(file);` },
    ],
    [
      'a cycle through a module',
      './c.mjs, output: out',
      "each other's outputs",
      { 'c.mjs': `${reading}export default await readStackFile(file);` },
    ],
  ] as [string, string, string, object?][]) {
    it(`refuses ${title}`, async () => {
      const all = { 'o.yaml': OTHER, 'm.mjs': MODULE, ...files, 'stack.yaml': taking(given) };
      expect(await only(load(all, { env: { PW: 'hunter2hunter2' } }))).to.include(expected);
    });
  }
});

describe('a mistake in how a stack file is composed', () => {
  const host = (rest: string) => `\nconnections: [{ type: host, ${rest} }]`;
  const WAITS = 'options: { root: { $output: file.Sample/a.id } }';
  const PASSWORD = '{ $randomPassword: {} }';
  for (const [title, text, expected] of [
    ['a scope twice', stack(scope('a', ''), scope('a', '')), /^4:5 .*already declared, at .*:3:5/],
    ['a bad scope name', stack(scope('a/b', task('x'))), /cannot name a scope/],
    ['a scope without tasks', stack('{ scope: a }'), /has no tasks/],
    [
      'an option of tasks on a scope',
      stack(scope('a', '', 'options: { absent: true }')),
      /not an option of a scope/,
    ],
    [
      'an unknown connection',
      stack(scope('a', task('x'), 'options: { connection: e }')),
      /NO_CONNECTION.*under connections/,
    ],
    ['a key twice in a scope', stack(scope('a', `${task('x')}, ${task('x')}`)), /DUPLICATE_TASK/],
    [
      'an unknown scope',
      stack(scope('db', ''), task('x', '', 'after: { $scope: bd }')),
      /no scope bd/,
    ],
    [
      'a scope as a value',
      stack(scope('db', ''), task('x', 'text: { $scope: db }')),
      /only in after/,
    ],
    [
      'scopes in a cycle',
      stack(
        scope('a', '', 'options: { after: { $scope: b } }'),
        scope('b', '', 'options: { after: { $scope: a } }'),
      ),
      /CYCLE .*a \(.*:3:5\) comes after b, b \(.*:4:5\)/,
    ],
    [
      'a cycle through a scope',
      stack(
        scope('a', task('x', '', 'after: file.Sample/y')),
        task('y', '', 'after: { $scope: a }'),
      ),
      /CYCLE/,
    ],
    ['an unused variable', stack(scope('a', '', 'vars: { v: 1 }')), /uses the variable v/],
    [
      'a unique name that is not',
      stack(scope('a-b', task('{ $unique: c }')), scope('a', task('x', 'text: { $unique: b-c }'))),
      /not unique.*:3:/,
    ],
    [
      'an output twice',
      `${stack(scope('a', '', 'outputs: { u: 1 }'))}outputs: { a.u: 2 }`,
      /already an output a.u, at .*stack.yaml:3:/,
    ],
    [
      'a lookup that is protected',
      stack('{ lookup: file.Sample, name: a, options: { protect: true } }'),
      /not an option of a lookup/,
    ],
    ['a short password', sample('text: { $randomPassword: { length: 3 } }'), /from 8 to 1024/],
    [
      'a password in text',
      sample(`text: { $join: [a, ${PASSWORD}] }`),
      /cannot hold a generated value/,
    ],
    [
      'one password in two places',
      stack(
        scope(
          'a',
          task('x', 'text: { $var: p }, password: { $var: p }'),
          `vars: { p: ${PASSWORD} }`,
        ),
      ),
      /same generated value/,
    ],
    [
      'a password in a chart',
      stack(`{ chart: ./c, release: r, values: { p: ${PASSWORD} } }`),
      /generated value/,
    ],
    ['$textOf a key', sample('text: { $textOf: file.Sample/a.body }'), /takes another directive/],
    ['a waiting connection without a name', stack(task('a')) + host(WAITS), /needs a name/],
    [
      'a connection that waits for its own task',
      stack(task('a', '', 'connection: h')) + host("name: h, after: 'file.Sample/a@h'"),
      /CYCLE [^]*its connection waits for it/,
    ],
    [
      'a secret in a built-in connection',
      stack(task('a')) +
        host('name: h, options: { root: { $secret: { $output: file.Sample/a.id } } }'),
      /cannot be a secret/,
    ],
    [
      'an inventory that waits',
      `${stack(task('a'))}inventory: { type: local, options: { dir: { $outputOf: o.yaml, output: d } } }`,
      /cannot hold outputs/,
    ],
    [
      'an inventory on a waiting connection',
      `${stack(task('a'))}connections: [{ type: kubernetes, name: k, after: file.Sample/a }]\ninventory: { type: kubernetes }`,
      /does not wait/,
    ],
    [
      'a chart that would guess its namespace',
      `${stack(task('a'), '{ chart: ./c, release: r, options: { connection: k } }')}connections: [{ type: kubernetes, name: k, after: file.Sample/a }]`,
      /Give it a namespace/,
    ],
    [
      'a missing policy',
      `${stack(task('a'))}policies: [./no.mjs]`,
      /policy module .\/no.mjs cannot be found/,
    ],
  ] as [string, string, RegExp][]) {
    it(`is refused with its place: ${title}`, async () => {
      expect(await only(checkStack(saved(text), {}))).to.match(expected);
      if (!text.includes('chart')) expect(await only(read(text))).to.match(expected);
    });
  }
});

describe('a stack file from before scopes', () => {
  it('still holds the new words as data', async () => {
    const made = await read(
      `x-unused: { $outputOf: ./no.yaml }\n${sample(
        "text: '${{ unique a }}'",
        'any: { scope: a, lookup: b, $$textOf: c, d: { $literal: { $outputOf: ./no.yaml } } }',
      )}`,
    );
    expect(made.tasks[0]).to.deep.include({
      text: '${{ unique a }}',
      any: { scope: 'a', lookup: 'b', $textOf: 'c', d: { $outputOf: './no.yaml' } },
    });
  });
});

describe('the JSON Schema of composed files', () => {
  it('accepts the example, and checks inside scopes and lookups', async () => {
    // Earlier files leave hundreds of sample types behind, and Ajv recurses once for each type.
    const registry = globalThis[Symbol.for('trueup.types')];
    const samples = [...registry].filter(([name]) => name.startsWith('sample.'));
    for (const [name] of samples) registry.delete(name);
    const schema = await stackSchema().finally(() => {
      for (const [name, type] of samples) registry.set(name, type);
    });
    const accepts = new Ajv({ inlineRefs: false }).compile(schema);
    const verdict = (text: string) => accepts(parse(text, { merge: true }));
    expect(verdict(example('sites.yaml')), JSON.stringify(accepts.errors)).to.equal(true);
    expect(verdict(stack('{ lookup: file.Strict, name: a, fields: { zone: z } }'))).to.equal(true);
    for (const entry of [
      scope('a', scope('b', task('x', 'txet: a'))),
      scope('a', '', 'options: { absent: true }'),
      '{ lookup: file.Strict, name: a, fields: { size: [] } }',
      task('x', 'text: { $outputOf: ./o.yaml }'),
      task('x', 'text: { $randomPassword: { length: 3 } }'),
    ])
      expect(verdict(stack(entry)), entry).to.equal(false);
  });
});
