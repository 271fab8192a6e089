import { cpSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { expect } from 'chai';
import { project, REPO } from '../../support/project.js';

const IMPORTS = `import { Expose, Transform } from 'class-transformer';
import { field, t, Task, task } from 'trueup';
const expose = Expose({ name: 'max_size' });
const transform = Transform(({ value }) => parseInt(value) * 1000, { toClassOnly: true });`;

const taskWith = (body: string) =>
  `${IMPORTS}\n@task('acme.Disk') export class Disk extends Task {\n${body}\nfind() {} apply() {} }`;

const DECORATED = taskWith('@expose @transform @field(t.integer) maxSize?: number;');
const LEGACY = '{ "compilerOptions": { "experimentalDecorators": true } }';

/** Runs a command on a stack in a project that has a copy of class-transformer of its own. */
function run(command: string, files: Record<string, string>) {
  const app = project({
    'stack.yaml': `name: s
imports: [./disk.ts]
tasks: [{ type: acme.Disk, name: a, fields: { max_size: 5k } }]`,
    ...files,
  });
  const [from, to] = [REPO, app.dir].map((dir) => join(dir, 'node_modules/class-transformer'));
  for (const part of ['package.json', 'cjs'])
    cpSync(join(from, part), join(to, part), { recursive: true });
  return app.trueup(`${command} stack.yaml`);
}

describe("an author's own copy of class-transformer", () => {
  const projects = {
    'legacy decorators in an ES module': { 'disk.ts': DECORATED, 'tsconfig.json': LEGACY },
    'legacy decorators in CommonJS': {
      'disk.ts': DECORATED,
      'tsconfig.json': LEGACY,
      'package.json': '{}',
    },
    'calls beside standard decorators': {
      'disk.ts': `${taskWith('@field(t.integer) maxSize?: number;')}
expose(Disk.prototype, 'maxSize');
transform(Disk.prototype, 'maxSize');`,
    },
  };
  for (const [what, files] of Object.entries(projects))
    it(`applies with ${what}`, async () => {
      const { stdout, stderr } = await run('validate', files);
      expect(stdout, stderr).to.include('is valid');
    });

  it('shows in the JSON Schema', async () => {
    const disk = `${taskWith(`@expose @transform @field(t.integer, { required: true }) maxSize!: number;
@field(t.keyed('mountPoint', t.object(() => Part))) parts?: Part[];`)}
class Part { @Expose({ name: 'mount_point' }) @field(t.string, { required: true }) mountPoint!: string }`;
    const { stdout } = await run('schema', { 'disk.ts': disk, 'tsconfig.json': LEGACY });
    const { definitions } = JSON.parse(stdout);
    const fields = definitions['acme.Disk'];
    expect(Object.keys(fields.properties)).to.eql(['max_size', 'parts']);
    const accepts = new Ajv({ inlineRefs: false, validateSchema: false }).compile({
      ...fields,
      definitions,
    });
    const cases = [{ max_size: '1k', parts: [{ mount_point: '/' }] }, { maxSize: '1k' }, {}];
    expect(cases.map((one) => accepts(one))).to.eql([true, true, false]);
  });

  it('gets a hint where it is used as a standard decorator', async () => {
    expect((await run('validate', { 'disk.ts': DECORATED })).stderr).to.include(
      'experimentalDecorators',
    );
  });
});
