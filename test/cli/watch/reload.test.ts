import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project, stackFile } from '../../support/project.js';
import { soon } from '../../support/watching.js';

describe('trueup watch', () => {
  const children: any[] = [];
  afterEach(() => children.splice(0).forEach((child) => child.kill('SIGKILL')));

  const stack = `import { motd } from './motd.js';\n${stackFile("stack.add(File, '/motd', { contents: motd });")}`;

  function start(files: Record<string, string>, args: string) {
    const p = project(files);
    const { child, output, done } = p.launch(`watch ${args}`);
    children.push(child);
    const motdIs = (text: string) =>
      soon(text, () => existsSync(join(p.dir, 'root/motd')) && p.read('root/motd') === text);
    const said = (pattern: RegExp) =>
      soon(String(pattern), () => pattern.exec(output.stderr)).catch(() =>
        expect.fail(output.stderr),
      );
    return { ...p, child, done, motdIs, said };
  }

  for (const type of ['module', 'commonjs']) {
    it(`reloads a changed ${type} import, and keeps the last good stack while it is broken`, async () => {
      const w = start(
        {
          'package.json': JSON.stringify({ type }),
          'stack.ts': stack,
          'motd.ts': "export const motd: string = 'one';",
        },
        'stack.ts --listen 0',
      );
      const [url] = await w.said(/http:\/\/127\.0\.0\.1:\d+/);
      const read = async (path: string) => (await fetch(url + path)).text();
      await w.motdIs('one');
      w.write('motd.ts', "export { motd } from './later.js';");
      await w.said(/error web: the last good version stays in force: LOAD_FAILED/);
      expect(await read('/metrics')).to.include('trueup_source_ok{stack="web"} 0');
      w.write('root/motd', 'edited');
      await w.motdIs('one');
      w.write('later.ts', "export const motd = 'two';");
      await w.motdIs('two');

      await w.said(
        /^\d{4}-\S+Z info {2}web: host.File\/\/motd updated: contents \(the stack changed\)$/m,
      );
      expect([await read('/healthz'), await read('/readyz')]).to.eql(['ok\n', 'ok\n']);
      expect((await read('/metrics')).split('\n')).to.include.members([
        'trueup_writes_total{stack="web",action="update"} 2',
        'trueup_drift_total{stack="web"} 1',
        'trueup_errors_total{stack="web",code="LOAD_FAILED"} 1',
        'trueup_passes_total{stack="web",trigger="event",result="ok"} 1',
        'trueup_leader{stack="web"} 1',
        'trueup_source_ok{stack="web"} 1',
      ]);
      w.child.kill('SIGTERM');
      expect((await w.done).code).to.equal(0);
    });
  }

  it('runs a JavaScript stack once for each load, also when it comes to import TypeScript', async () => {
    const counted = `import { appendFileSync } from 'node:fs'; appendFileSync('runs', 'x');\n${stack}`;
    const motd = "import './stack.js'; export const motd = 'one';";
    const w = start({ 'stack.js': counted, 'motd.js': motd }, 'stack.js');
    await w.motdIs('one');
    w.write('text/two.ts', "export const motd: string = 'two';");
    w.write('motd.js', "import './stack.js'; export { motd } from './text/two.js';");
    await w.motdIs('two');
    w.write('text/two.ts', "export const motd: string = 'three';");
    await w.motdIs('three');
    expect(w.read('runs')).to.equal('xxx');
  });

  it('reloads a YAML stack, its variable file and the text that it names', async () => {
    const yaml = (contents: string) => `name: web
variables: { motd: {} }
connections: [{ type: host, options: { root: root } }]
tasks: [{ type: host.File, name: /motd, fields: { contents: ${contents} } }]`;
    const files = { 'stack.yaml': yaml('{ $var: motd }'), 'vars.yaml': 'motd: one', motd: 'three' };
    const w = start(files, 'stack.yaml --var-file vars.yaml');
    await w.motdIs('one');
    w.write('vars.yaml', 'motd: two');
    await w.motdIs('two');
    w.write('stack.yaml', yaml('{ $file: motd }'));
    await w.motdIs('three');
    w.write('motd', 'four');
    await w.motdIs('four');
  });

  it('is not ready while passes fail, and refuses a version with another name', async () => {
    const files = { 'stack.js': stack, 'motd.js': "export const motd = 'one';" };
    const w = start({ ...files, '.trueup/web.jsonl': 'damaged' }, 'stack.js --dry-run --listen 0');
    const [url] = await w.said(/http:\S+/);
    await w.said(/INVENTORY_DAMAGED/);
    const response = await fetch(`${url}/readyz`);
    expect([response.status, await response.text()]).to.eql([503, 'web: INVENTORY_DAMAGED\n']);
    w.write('stack.js', stack.replace("'web'", "'other'"));
    await w.said(/The stack is now named other/);
  });

  it('masks a secret in the error of a version that does not load', async () => {
    const w = start({ 'stack.js': stack, 'motd.js': "export const motd = 'one';" }, 'stack.js');
    await w.motdIs('one');
    w.write(
      'motd.js',
      "import { secret } from 'trueup'; export const motd = secret('swordfish'); throw new Error('no swordfish today');",
    );
    const [line] = await w.said(/no \S+ today/);
    expect(line).to.equal('no (secret) today');
  });

  it('refuses to start on a broken file or a bad address', async () => {
    const p = project({ 'stack.js': stackFile(''), 'broken.js': 'export default (' });
    const [broken, address] = await Promise.all([
      p.trueup('watch stack.js broken.js'),
      p.trueup('watch stack.js --listen localhost'),
    ]);
    expect([broken.code, address.code]).to.eql([1, 1]);
    expect(broken.stderr).to.include('LOAD_FAILED');
    expect(address.stderr).to.include('--listen cannot be "localhost"');
  });
});
