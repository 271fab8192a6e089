import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { parse } from 'yaml';
import * as trueup from '../../../src/index.js';
import { Host } from '../../../tasks/host/index.js';
import { example, REPO } from '../../support/project.js';
import { folder, mistakes, Sample } from '../support.js';

const { defineTask, field, formatStackFile, output, randomPassword, readStackFile, Stack, t } =
  trueup;

class Named extends Sample {}
defineTask(Named, 'file.Named', {
  title: field(t.string, { identity: 'name' }),
  token: field(t.string, { writeOnly: true }),
} as any);

/** The data that is written. Reading it and writing again has to give the same, in either syntax. */
async function written(stack, directory = folder({})) {
  const first = await formatStackFile(stack, { directory });
  for (const syntax of ['yaml', 'json'] as const) {
    const file = join(directory, `again.${syntax}`);
    writeFileSync(file, await formatStackFile(stack, { directory, syntax }));
    expect(await formatStackFile(await readStackFile(file), { directory })).to.equal(first);
  }
  return parse(first);
}

describe('a composed stack written to a file', () => {
  it('keeps scopes, each side of a merger, lookups and waiting connections', async () => {
    const stack = new Stack('s');
    const base = stack.add(Sample, 'p', { body: randomPassword({ length: 9 }) });
    const db = stack.scope('db');
    const root = trueup.textOf(output(base, 'body' as never) as any);
    const late = stack.connect(Host, { name: 'late', root }, { after: db });
    const app = stack.scope('1st', { connection: late, after: db, timeout: 5000 });
    app.add(Sample, 'p', { peer: base, level: 3 } as any);
    app.scope('db').lookup(Sample, 'found', { level: 3 });
    app.add(Sample, 'q', {}, { after: db });
    app.output('url', 'u');
    stack.add(Sample, 'p', { text: 'a' } as any, { connection: late });

    const data = await written(stack);
    const type = 'file.Sample';
    expect(data.connections).to.eql([
      {
        type: 'host',
        name: 'late',
        options: { root: { $textOf: { $output: 'file.Sample/p.body' } } },
        after: [{ $scope: 'db' }],
      },
    ]);
    expect(data.tasks).to.eql([
      { type, name: 'p', fields: { body: { $randomPassword: { length: 9 } } } },
      { type, name: 'p', fields: { text: 'a' }, options: { connection: 'late' } },
      {
        scope: '1st',
        options: { after: [{ $scope: 'db' }], timeout: '5000ms', connection: 'late' },
        tasks: [
          { type, name: 'p', fields: { level: 3, peer: { $ref: 'file.Sample/p@' } } },
          { scope: 'db', tasks: [{ lookup: type, name: 'found', fields: { level: 3 } }] },
          { type, name: 'q', options: { after: [{ $scope: '/db' }] } },
        ],
        outputs: { url: 'u' },
      },
      { scope: 'db', tasks: [] },
    ]);
  });

  it('keeps a name that is apart from the key, and a writeOnly field', async () => {
    const stack = new Stack('s');
    stack.add(Named, 'a', { title: 'b', token: 'c' } as any);
    stack.add(Named, 'd', {});
    expect((await written(stack)).tasks.map(({ fields }) => fields)).to.eql([
      { title: 'b', token: 'c' },
      { title: 'd' },
    ]);
  });

  it('keeps the policies and other stacks that a file names', async () => {
    const directory = folder({
      'p.mjs': `import { policy } from '${join(REPO, 'src/index.ts')}'; export default policy('p', () => {});`,
      'sites.yaml': example('sites.yaml'),
      'stack.yaml': `name: s\npolicies: [./p.mjs]\ntasks: []
outputs: { a: { $outputOf: sites.yaml, output: blog.url, vars: { root: r } } }`,
    });
    const stack = await readStackFile(join(directory, 'stack.yaml'));
    expect(await written(stack, directory)).to.deep.include({
      policies: ['./p.mjs'],
      outputs: { a: { $outputOf: './sites.yaml', output: 'blog.url', vars: { root: 'r' } } },
    });
    expect((await mistakes(formatStackFile(stack, { directory: folder({}) })))[0]).to.include(
      'a path that starts at',
    );
  });

  it('refuses by name what a file cannot say', async () => {
    const [here, there] = [new Host(), new Host({ name: 'there' })];
    const stack = new Stack('s', {
      connections: [here, there],
      policies: [trueup.policy('mine', () => {})],
    });
    const twice = randomPassword();
    stack.connect(Host, { name: 'hidden', root: trueup.secret('/hunter2') });
    stack.add(Sample, 'a', {
      text: trueup.generated(() => 'x'),
      tags: { one: twice, two: twice },
      any: trueup.outputOf(new Stack('other'), 'x'),
    } as any);
    stack.scope('far', { connection: there }).add(Sample, 'b', {}, { connection: here });
    const all = (await mistakes(formatStackFile(stack))).join('\n');
    for (const text of [
      'policy mine',
      'host@hidden has a secret',
      'generated(fn)',
      'same randomPassword()',
      'stack other',
      'without a name',
    ])
      expect(all).to.include(text);
    expect(all).not.to.include('hunter2');
  });
});
