import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { project } from '../../support/project.js';
import { appliedProject } from '../applied-project.js';

/** A stack of one task, whose read runs `body`. */
const slowOrBroken = (body: string) => `import { defineTask, Stack, Task } from 'trueup';
  class Note extends Task { async find() { ${body} } async apply() {} }
  defineTask(Note, 'acme.Note', {});
  const stack = new Stack('notes');
  stack.add(Note, 'n');
  export default stack;`;

describe('trueup status', () => {
  it('exits with 2 for drift only under --detailed-exitcode', async () => {
    const app = await appliedProject();
    const clean = await app.trueup('status stack.js --detailed-exitcode');
    expect(clean.code).to.equal(0);
    expect(clean.stdout).to.include('2 objects, 2 owned: 2 ok');
    app.write('root/a', 'edited');
    rmSync(join(app.dir, 'root/b'));
    const [text, json, narrow] = await Promise.all(
      ['--detailed-exitcode', '--json', '--target /b'].map((flag) =>
        app.trueup(`status stack.js ${flag}`),
      ),
    );
    expect([text!.code, json!.code]).to.eql([2, 0]);
    expect(text!.stdout).to.match(/Missing:\n.*\/b[^]*Drifted.*\n.*\/a\n.*edited → hunter2/);
    expect(JSON.parse(json!.stdout).summary).to.include({ drifted: 1, missing: 1 });
    expect(narrow!.stdout).to.include('1 object, 1 owned: 1 missing');
    expect(app.read('root/a')).to.equal('edited');
  });

  it('prints its report and exits with 1 if an object cannot be read', async () => {
    const app = project({ 'stack.js': slowOrBroken(`throw new Error('It is down');`) });
    const { code, stdout } = await app.trueup('status stack.js --detailed-exitcode');
    expect(code).to.equal(1);
    expect(stdout).to.match(/Unknown:\n.*acme.Note +n\n.*It is down/);
  });
});

describe('--timeout', () => {
  it('reaches each command that reads', async () => {
    const app = project({ 'stack.js': slowOrBroken('await new Promise(() => {});') });
    const commands = ['plan stack.js', 'destroy stack.js --yes', 'status stack.js'];
    for (const one of await Promise.all(commands.map((c) => app.trueup(`${c} --timeout 30ms`))))
      expect(one.stdout + one.stderr).to.include('did not finish within 30ms');
    const { stderr } = await app.trueup('watch stack.js --timeout 0');
    expect(stderr).to.include('timeout cannot be zero');
  });
});

describe('--summary and --full', () => {
  it('choose the detail of a plan, and exclude each other', async () => {
    const app = await appliedProject();
    const run = (args: string) => app.trueup(`${args} stack.js --var files=c,d,e,f`);
    const [summary, markdown, full, both] = await Promise.all(
      [
        'plan --summary',
        'plan --summary --format markdown',
        'plan --full',
        'destroy --summary --full',
      ].map(run),
    );
    for (const { stdout } of [summary!, markdown!, await run('apply --yes --summary')])
      expect(stdout).to.include('/f').and.not.include('hunter2');
    expect(full!.stdout.match(/hunter2/g)).to.have.length(4);
    expect(both!.stderr).to.include('cannot be used with');
  });
});
