import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { CLI, project, start } from '../../support/project.js';
import { scratch } from '../../support/scratch.js';

describe('trueup init', () => {
  it('writes a project that runs at once where trueup is not installed, and stays in its folder', async () => {
    const parent = scratch();
    const made = await start(parent, process.execPath, [CLI, 'init', "it's new"]).done;
    expect(made.stdout).to.include(String.raw`cd 'it'\''s new'`);
    const args = ['apply', "it's new/stack.ts", '--yes', '--var', 'port=1'];
    const bin = join(parent, "it's new/node_modules/.bin/trueup");
    const applied = await start(parent, process.execPath, [bin, ...args]).done;
    expect(applied.stdout).to.match(/2 created\n\nOutputs:\n {2}url +http:\/\/localhost:1\n/);
    expect(readFileSync(join(parent, "it's new/sandbox/app/app.conf"), 'utf8')).to.equal(
      'port = 1\n',
    );
    expect(readdirSync(parent)).to.deep.equal(["it's new"]);
  });

  it('never overwrites a file', async () => {
    const app = project({ '.gitignore': 'mine\n', 'other/sandbox/app': 'mine' });
    expect(JSON.parse((await app.trueup('init --json')).stdout)).to.deep.include({
      written: ['stack.ts'],
      kept: ['.gitignore'],
    });
    app.write('stack.ts', 'mine');
    for (const args of ['init', 'init other'])
      expect((await app.trueup(args)).stderr).to.include('exists already, so nothing was written');
    expect([app.read('stack.ts'), app.read('.gitignore')]).to.deep.equal(['mine', 'mine\n']);
    expect(readdirSync(join(app.dir, 'other'))).to.deep.equal(['sandbox']);
  });
});
