import { cpSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project, REPO, stackFile } from '../support/project.js';

const rule = (name: string, path: string) => `policy('${name}', (review) => {
  for (const file of review.all(File)) if (file.name === '${path}') review.deny(file, 'not there');
})`;

const IMPORTS = `import { policy } from 'trueup';\nimport { File } from 'trueup/host';\n`;

describe('--policy', () => {
  const setUp = () => {
    const p = project({
      'stack.js': stackFile(`stack.add(File, '/a');\n  stack.add(File, '/b');`),
      'one.js': `${IMPORTS}export default ${rule('one', '/a')};`,
      'own/package.json': '{ "type": "module" }',
      'own/list.js': `${IMPORTS}export default [${rule('two', '/b')}, ${rule('met', '/c')}];`,
      'empty.js': 'export default [];',
      'named.js': `${IMPORTS}export const one = ${rule('one', '/a')};`,
    });
    mkdirSync(join(p.dir, 'root'));
    return p;
  };

  it('reports the denials of several files, one of them with its own copy of the library', async () => {
    const p = setUp();
    const copy = join(p.dir, 'own/node_modules/trueup');
    for (const name of ['dist', 'package.json'])
      cpSync(join(REPO, name), join(copy, name), { recursive: true, dereference: true });
    symlinkSync(join(REPO, 'node_modules'), join(copy, 'node_modules'));
    const { code, stderr } = await p.trueup(
      'apply stack.js -y --policy one.js --policy own/list.js',
    );
    expect(code).to.equal(1);
    expect(stderr).to.match(
      /POLICY_DENIED +host.File\/\/a \(stack.js:5\)\n +The policy one denies/,
    );
    expect(stderr).to.match(/host.File\/\/b \(stack.js:6\)\n +The policy two denies it: not there/);
    expect(existsSync(join(p.dir, 'root/a'))).to.equal(false);
  });

  it('judges a saved plan', async () => {
    const p = setUp();
    await p.trueup('plan stack.js --out plan.json');
    const { stderr } = await p.trueup('apply stack.js --plan plan.json --policy one.js');
    expect(stderr).to.include('POLICY_DENIED');
    expect(existsSync(join(p.dir, 'root/b'))).to.equal(false);
  });

  it('refuses a file that is missing, or exports no policy', async () => {
    const p = setUp();
    const runs = ['plan stack.js --policy empty.js', 'destroy stack.js -y --policy named.js'];
    const [empty, named, missing] = await Promise.all(
      [...runs, 'watch stack.js --policy none.js'].map((args) => p.trueup(args)),
    );
    expect(empty!.stderr).to.include('empty.js does not export a policy.');
    expect(named!.stderr).to.include('named.js does not export a policy.');
    expect(missing!.stderr).to.include('There is no file none.js.');
  });
});
