import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project, REPO, start } from '../support/project.js';

const DECORATED = `
@task('acme.Note')
class Note extends Task {
  @field(t.string, { required: true }) text!: string;
  @field(t.integer) size: Default<number> = 3;
  @field(t.string, { id: true }) id?: string;

  async find(): Promise<Found<Note> | undefined> {
    return existsSync('note.json') ? JSON.parse(readFileSync('note.json', 'utf8')) : undefined;
  }
  async apply(_ctx: Context, changes: ChangeSet<Note>): Promise<void> {
    writeFileSync('note.json', JSON.stringify({ ...changes.merged, id: 'n-1' }));
  }
}`;

const PLAIN = `
class Note extends Task {
  size = 3;
  async find() { return existsSync('note.json') ? JSON.parse(readFileSync('note.json', 'utf8')) : undefined; }
  async apply(ctx, changes) { writeFileSync('note.json', JSON.stringify({ ...changes.merged, id: 'n-1' })); }
}
defineTask(Note, 'acme.Note', { text: field(t.string, { required: true }), size: t.integer, id: field(t.string, { id: true }) });`;

const source = (
  typed: boolean,
) => `import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { defineTask, field, interpolate, Stack, t, Task, task } from 'trueup';
${typed ? "import type { ChangeSet, Context, Default, Found } from 'trueup';" : ''}
import { File, Host } from 'trueup/host';
${typed ? DECORATED : PLAIN}
const stack = new Stack('web', { connections: [new Host({ root: 'root' })] });
const note = stack.add(Note, 'hello', { text: 'hi' });
stack.add(File, '/id', { contents: interpolate\`id=\${note.id}\` });
export default stack;
`;

const DRIVER = `import { apply, formatPlan, plan } from 'trueup';
import stack from './stack.js';
async function main() {
  const preview = await plan(stack);
  console.log(formatPlan(preview));
  await apply(preview);
  console.log(formatPlan(await plan(stack)));
}
void main();
`;

/** Each line must be a compile error, and the rest must not. */
const TYPE_CHECKS = `import { ABSENT, field, output, secret, Stack, t, Task, task, type Default, type Found } from 'trueup';
import { File, Symlink } from 'trueup/host';
@task('acme.Group')
class Group extends Task {
  @field(t.boolean) dns: Default<boolean> = true;
  @field(t.list(t.object({ port: t.integer, note: t.string }))) rules?: { port: number; note?: string }[];
  @field(t.map(t.string)) tags?: Record<string, string>;
  @field(t.ref(() => Group)) peer?: Group;
  @field() anything?: unknown;
  @field(t.integer, { output: true }) count?: number;
  async find(): Promise<Found<Group>> { return { peer: 'id', rules: [{}] }; }
  async apply() {}
}
const stack = new Stack('s');
const group = stack.add(Group, 'a');
Group.of('b', { dns: false, peer: group, anything: 1, rules: [{ port: output(group, 'count') }], tags: { a: ABSENT, b: secret('x'), c: null } });
stack.add(File, '/f', { contents: output(group, 'count').map(String), mode: 0o644 }, { after: group });
${[
  "stack.add(File, '/f', { contnets: 'x' });",
  "stack.add(Symlink, '/l', {});",
  "stack.add(Symlink, '/l');",
  "Symlink.of('/l');",
  "Group.of('a', { dns: 'yes' });",
  "Group.of('a', { rules: [{ note: 'x' }] });",
  "Group.of('a', { rules: [{ port: 1, nose: 'x' }] });",
  "Group.of('a', { peer: 'id' });",
  "Group.of('a', { tags: { a: output(group, 'count') } });",
  "Group.of('a', { name: 'b' });",
  "output(group, 'cuont');",
  "stack.add(group, { lifecycle: 'sync' });",
]
  .map((line) => `// @ts-expect-error\n${line}`)
  .join('\n')}
`;

/** Without the official client, and with fields read as narrowly as they are declared. */
const KUBERNETES_FIELDS = `import { Deployment, Service, type ServicePort } from 'trueup/kubernetes';
const web = Deployment.of('web', { template: { spec: { containers: [] } } });
const service = Service.of('web', { selects: web, ports: [{ port: 80, protocol: 'TCP' }] });
export const pod: Record<string, unknown> = web.template!.spec;
export const ports: ServicePort[] | undefined = service.ports;
service.ports = [{ port: 443 }];
`;

const CLIENT_TYPES = `import type * as k8s from '@kubernetes/client-node';
import { output, secret } from 'trueup';
import { Deployment, HorizontalPodAutoscaler, KubernetesObject, manifest, Service } from 'trueup/kubernetes';
declare const whole: k8s.V1Deployment, template: k8s.V1PodTemplateSpec, selector: k8s.V1LabelSelector;
declare const ports: k8s.V1ServicePort[], metrics: k8s.V2MetricSpec[], policy: k8s.V1NetworkPolicySpec;
const web = Deployment.of('a', { selector, template, spec: whole.spec, metadata: whole.metadata });
Deployment.of('b', { template: { metadata: { labels: { a: secret('x') } }, spec: template.spec } });
Deployment.of('c', { template: { spec: { containers: [{ name: 'a' }] } } satisfies k8s.V1PodTemplateSpec });
Service.of('a', { ports });
HorizontalPodAutoscaler.of('a', { target: web, metrics });
KubernetesObject.of('a', { apiVersion: 'networking.k8s.io/v1', kind: 'NetworkPolicy', spec: policy });
manifest(whole);
${[
  "Deployment.of('a', { template: { spec: { containers: [{ name: 'a', imgae: 'a' }] } } satisfies k8s.V1PodTemplateSpec });",
  "Deployment.of('a', { template: { sepc: {} } });",
  "Deployment.of('a', { spec: [] });",
  "Deployment.of('a', { spec: output(web, 'replicas') });",
  "Service.of('a', { ports: [{ port: 1, nmae: 'a' }] });",
]
  .map((line) => `// @ts-expect-error\n${line}`)
  .join('\n')}
`;

/** Prints the place that each error names: two from the call, and one about its task. */
const MISPLACED = `import { Stack } from 'trueup';
import { manifest } from 'trueup/kubernetes';
const show = ({ site }) => console.log(site.file.split('/').pop() + ':' + site.line);
try { manifest({ apiVersion: 'v1', kind: 'ConfigMap' }); } catch (error) { show(error); }
try { manifest({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' }, data: 1 }); } catch (error) { show(error); }
const tasks = [{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' } }].map(manifest);
try { new Stack('s').addAll(tasks, { connection: 'none' }); } catch (error) { show(error); }
`;

const tsconfig = (options: object) =>
  JSON.stringify({
    compilerOptions: {
      strict: true,
      module: 'nodenext',
      target: 'es2022',
      types: ['node'],
      outDir: 'out',
      rootDir: '.',
      ...options,
    },
  });

/**
 * Tests each way to use the package. `provide` gives a project its `node_modules`, and `runtime`
 * names the Node to run it with.
 */
export function itServesEveryUse(provide: (dir: string) => void, runtime = () => process.execPath) {
  function install(files: Record<string, string>) {
    const app = project(files, { link: false });
    provide(app.dir);
    const { bin } = JSON.parse(app.read('node_modules/trueup/package.json'));
    const node = async (...args: string[]) => {
      const { code, stdout, stderr } = await start(app.dir, runtime(), args).done;
      expect(code, stdout + stderr).to.equal(0);
      return stdout;
    };
    const expectApplied = () => {
      expect([JSON.parse(app.read('note.json')), app.read('root/id')]).to.deep.equal([
        { text: 'hi', size: 3, id: 'n-1' },
        'id=n-1',
      ]);
    };
    return { dir: app.dir, node, expectApplied, cli: join('node_modules/trueup', bin.trueup) };
  }

  for (const [type, experimentalDecorators] of [
    ['module', false],
    ['commonjs', true],
  ] as const) {
    it(`type-checks and runs from a driver under tsc, in a ${type} package with ${experimentalDecorators ? 'legacy' : 'standard'} decorators`, async () => {
      const { node, expectApplied } = install({
        'package.json': JSON.stringify({ type }),
        'tsconfig.json': tsconfig({ experimentalDecorators }),
        'stack.ts': source(true),
        'driver.ts': DRIVER,
        'types.ts': TYPE_CHECKS,
        'kubernetes.ts': KUBERNETES_FIELDS,
      });
      await node(join(REPO, 'node_modules/typescript/bin/tsc'));
      expect(await node('out/driver.js')).to.match(
        /known after apply[^]*2 to create[^]*No changes, 2 unchanged/,
      );
      expectApplied();
    });
  }

  it("accepts the types of Kubernetes' official client", async () => {
    const { dir, node } = install({
      'package.json': '{"type":"module"}',
      'tsconfig.json': tsconfig({ noEmit: true, skipLibCheck: true }),
      'types.ts': CLIENT_TYPES,
    });
    const client = 'node_modules/@kubernetes/client-node';
    mkdirSync(join(dir, client, '..'), { recursive: true });
    symlinkSync(join(REPO, client), join(dir, client));
    await node(join(REPO, 'node_modules/typescript/bin/tsc'));
  });

  it('names the line that calls manifest() in errors about its task', async () => {
    const { node } = install({ 'package.json': '{}', 'use.mjs': MISPLACED });
    expect(await node('use.mjs')).to.equal('use.mjs:4\nuse.mjs:5\nuse.mjs:6\n');
  });

  const setups: [file: string, type: string, compilerOptions?: object][] = [
    ['stack.ts', 'module'],
    ['stack.ts', 'module', { experimentalDecorators: true }],
    ['stack.ts', 'commonjs'],
    ['stack.ts', 'commonjs', { experimentalDecorators: true, useDefineForClassFields: false }],
    ['stack.mts', 'commonjs', { target: 'esnext' }],
    ['stack.cts', 'module'],
    ['stack.js', 'module'],
    ['stack.js', 'commonjs'],
    ['stack.mjs', 'commonjs'],
  ];
  for (const [file, type, options] of setups) {
    it(`runs ${file} from the CLI, in a ${type} package with ${options ? JSON.stringify(options) : 'no tsconfig'}`, async () => {
      const { node, expectApplied, cli } = install({
        'package.json': JSON.stringify({ type }),
        [file]: `\ufeff${source(file.endsWith('ts')).replaceAll('\n', '\r\n')}`,
        ...(options && { 'tsconfig.json': tsconfig(options) }),
      });
      await node(cli, 'apply', file, '--yes');
      expect(await node(cli, 'plan', file, '--detailed-exitcode')).to.include('2 unchanged');
      expectApplied();
    });
  }

  it('lets a CommonJS stack import TypeScript later, from any of its modules', async () => {
    const { node, expectApplied, cli } = install({
      'package.json': '{}',
      'stack.cjs': "module.exports = require('./later.ts').load;",
      'later.ts': "export const load = async () => (await import('./web.mts')).default;",
      'web.mts': source(true),
    });
    await node(cli, 'apply', 'stack.cjs', '--yes');
    expectApplied();
  });
}
