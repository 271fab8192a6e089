import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project, REPO, start } from '../support/project.js';

describe('the page on structuring a project', () => {
  const page = readFileSync(join(REPO, 'docs/projects.md'), 'utf8');
  const blocks = [...page.matchAll(/^```ts\n\/\/ (\S+)\n([^]*?)^```/gm)];
  const files = Object.fromEntries(blocks.map(([, name, text]) => [name, text]));
  const hosts = { 'staging/etc/hosts': '', 'production/etc/hosts': '' };

  it('has commands that work, and environments that do not prune each other', async () => {
    const app = project({ ...files, ...hosts });
    const run = async (command: string) => {
      const { code, stdout, stderr } = await app.trueup(command);
      expect(code, `${command}\n${stdout}${stderr}`).to.equal(0);
      return stdout;
    };
    const shown: string[] = [];
    for (const [, command] of page.matchAll(/^trueup (.*)$/gm)) shown.push(await run(command!));
    expect(shown.at(-2)).to.include('No changes');
    expect(shown.at(-1)).to.equal('https://blog.staging.example.com\n');

    const wrong = await app.trueup('apply stack.ts --var env=production --plan staging.plan');
    expect(wrong.stderr).to.include('INVALID_PLAN');
    await run('apply certs.ts --var env=production --yes');
    await run('apply stack.ts --var env=production --prune --yes');
    await run('destroy stack.ts --var env=production --yes');
    expect(existsSync(join(app.dir, 'production/etc/sites'))).to.equal(false);
    const key = app.read('staging/etc/sites/shop.staging.example.com.key');
    expect(app.read('staging/etc/sites/shop.staging.example.com.conf')).to.equal(
      `key = ${key}\nca = a certificate\n`,
    );
  });

  it('has unit tests that pass', async () => {
    const tsx = join(REPO, 'node_modules/.bin/tsx');
    const { stdout } = await start(project(files).dir, tsx, ['--test', 'stack.test.ts']).done;
    expect(stdout).to.match(/pass 2\n. fail 0/);
  });
});
