import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { expect } from 'chai';
import { parse } from 'yaml';
import { validateCommand } from '../../../src/cli/stack-file-commands.js';
import { checkStack } from '../../../src/stackfile/read/read-stack.js';
import { project, REPO } from '../../support/project.js';
import { mistakes, sample, saved } from '../support.js';

async function run(command, file?: string) {
  const said = { text: '', errors: [] as any[] };
  const terminal = {
    text: (text) => (said.text += text),
    json: () => undefined,
    error: (error) => said.errors.push(...(error.errors.length > 0 ? error.errors : [error])),
  };
  return { code: await command(file, {}, terminal), ...said };
}

describe('trueup validate', () => {
  it('reports every mistake once, in order, with its line and column', async () => {
    const text = `name: s
conections: []
connections:
  - { type: host, name: b, options: { rot: / } }
tasks:
  - type: host.Fiel
    name: /a
  - type: file.Sample
    name: a
    fields:
      txt: x
      level: many
      peer: { $ref: file.Sample/bb }
      ports: [{ port: 1 }]
      any: { $ouptut: x }
    options: { protec: true, after: host.File//a, connection: b }
  - { type: file.Sample, name: b, options: { after: file.Sample/c } }
  - { type: file.Sample, name: c, fields: { text: { $output: file.Sample/b.id } } }
  - { type: file.Sample, name: c }
  - { type: file.Sample, name: d, fields: { ports: [{ name: x }, { name: x }] } }
  - { type: file.Sample, name: e, options: { absent: true, lifecycle: sync } }
  - { type: file.Sample, name: f, fields: { peer: { $ref: file.Sample/e } } }
  - { type: host.Service, name: { $env: NAM }, fields: { unit: { $file: gone } } }
outputs:
  url: { $output: file.Sample/b.ib }
`;
    const wanted = [
      /^2:1 .*Did you mean connections/,
      /^4:39 .*rot is not an option of host. Did you mean root/,
      /^6:11 UNKNOWN_TYPE .*Did you mean host.File/,
      /^11:7 .*Did you mean text/,
      /^12:14 .*level must be a whole number/,
      /^13:21 NOT_IN_STACK .*Did you mean file.Sample\/b\?/,
      /^14:15 .*ports\[0\].name is required/,
      /^15:14 .*Did you mean \$output/,
      /^16:16 .*Did you mean protect/,
      /^18:62 CYCLE .*c → file.Sample\/b → file.Sample\/c/,
      /^19:5 DUPLICATE_TASK .*stack.yaml:18:5/,
      /^20:52 .*the same name/,
      /^21:71 .*did you mean Sync/,
      /^22:\w+ .*needs file.Sample\/e, which is declared absent/,
      /^23:33 .*name .*cannot be a secret/,
      /^23:73 RESOURCE_UNREADABLE/,
      /^25:19 .*Did you mean id/,
    ];
    const found = await mistakes(checkStack(saved(text), {}));
    expect(found, found.join('\n')).to.have.length(wanted.length);
    wanted.forEach((pattern, index) => expect(found[index]).to.match(pattern));
  });

  it('needs the value of no secret', async () => {
    const text = sample(
      'text: { $env: UNSET_BY_ALL }',
      'password: { $var: p }',
      'body: { $secret: { $file: gone } }',
    );
    const { code, text: said } = await run(
      validateCommand,
      saved(`${text}variables: { p: { secret: true } }`),
    );
    expect([code, said]).to.eql([0, 'The stack s is valid: 1 task.']);
  });

  it('shows a long list of mistakes whole', async () => {
    const file = saved(sample(...Array.from({ length: 60 }, (_, i) => `wrong${i}: 1`)));
    const { code, errors } = await run(validateCommand, file);
    expect([code, errors.length]).to.eql([1, 60]);
  });

  it('checks the graph of a module', async () => {
    const module = `import { Stack } from ${JSON.stringify(join(REPO, 'src/index.js'))};
import { File } from ${JSON.stringify(join(REPO, 'tasks/host/index.js'))};
const stack = new Stack('s');
stack.add(File, '/a', {}, { after: File.of('/b') });
export default stack;`;
    const { errors } = await run(validateCommand, saved(module, 'stack.mts'));
    expect(errors.map(({ code, site }) => `${code} ${site.line}`)).to.eql(['NOT_IN_STACK 4']);
  });
});

describe('trueup schema', () => {
  // In a process of its own, since the schema has every type that any test has defined.
  const app = project({
    'stack.js': `import { defineTask, Stack, t, Task } from 'trueup';
      class Sample extends Task {}
      defineTask(Sample, 'file.Sample', {
        text: t.string, level: t.integer, size: t.enum([1, 'big']), body: t.resource,
        peer: t.ref(() => Sample), tags: t.map(t.string),
        ports: t.keyed('name', t.object({ name: t.string, port: t.integer })),
      });
      export default new Stack('s');`,
    'unfinished.yaml': 'name: s\nwrong: 1',
  });
  const schemaOf = async (file: string) =>
    new Ajv({ inlineRefs: false }).compile(JSON.parse((await app.trueup(`schema ${file}`)).stdout));
  let accepts;
  before(async () => (accepts = await schemaOf('stack.js')));

  const one = (task: string) => `name: s\ntasks: [${task}]`;
  const good = {
    'the example': readFileSync(join(REPO, 'docs/examples/web-host.yaml'), 'utf8'),
    'a type from an import': one('{ type: acme.Any, name: a, fields: { x: 1 } }'),
    manifests: one('{ manifests: k8s, options: { adopt: yes } }'),
    directives: sample(
      'text: { $join: [a, { $env: B }] }',
      'body: { $url: u, sha256: x }',
      'tags: { $$a: 1.10, b: { $absent: true } }',
      'level: null',
    ),
    'anchors and an inventory': `x-a: 1\ninventory: { type: s3, options: { bucket: b } }\n${one('')}`,
  };
  for (const [what, text] of Object.entries(good))
    it(`accepts ${what}`, () =>
      expect(accepts(parse(text)), JSON.stringify(accepts.errors)).to.equal(true));

  const bad = {
    'an unknown built-in type': one('{ type: host.Fiel, name: a }'),
    'an unknown field': sample('txt: a'),
    'a wrong type': sample('level: many'),
    'a wrong choice': sample('size: small'),
    'a wrong member': sample('ports: [{ name: a, port: x }]'),
    'a bare reference': sample('peer: file.Sample/a'),
    'an unknown directive': sample('tags: { $vra: a }'),
    'a missing field': one('{ type: host.Symlink, name: /a }'),
    'an unknown option': one('{ type: host.File, name: /a, options: { protec: true } }'),
    'an unknown option of a connection': `connections: [{ type: host, options: { rot: / } }]\n${one('')}`,
    'a newer format': `format: 2\n${one('')}`,
  };
  for (const [what, text] of Object.entries(bad))
    it(`refuses ${what}`, () => expect(accepts(parse(text))).to.equal(false));

  it('knows every type once it is given a file, even an unfinished one', async () => {
    const strict = await schemaOf('unfinished.yaml');
    expect(
      [good['the example'], good['a type from an import']].map((text) => strict(parse(text))),
    ).to.eql([true, false]);
  });
});
