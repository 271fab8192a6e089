import { expect } from 'chai';
import { appliedProject, type AppliedProject } from './applied-project.js';

describe('the flags of a run', () => {
  let app: AppliedProject;
  beforeEach(async () => (app = await appliedProject()));

  it('delete nothing without --prune', async () => {
    await app.trueup('apply stack.js --yes --var files=a');
    expect(app.files()).to.eql(['a', 'b']);
  });

  it('hold destroy to --max-deletes', async () => {
    const { stderr } = await app.trueup('destroy stack.js --yes --max-deletes 1');
    expect(stderr).to.include('TOO_MANY_DELETES');
    expect(app.files()).to.eql(['a', 'b']);
  });

  it('take only digits for --max-deletes', async () => {
    const { stderr } = await app.trueup('destroy stack.js --yes --max-deletes 1e3');
    expect(stderr).to.include('Give a whole number');
  });

  it('refuse to narrow a saved plan, which would then do more than was asked', async () => {
    await app.trueup('plan stack.js --destroy --out p.json');
    for (const flag of ['--target /a', '--exclude /b']) {
      const { stderr } = await app.trueup(`apply stack.js --plan p.json ${flag}`);
      expect(stderr).to.include('cannot be used with');
    }
    expect(app.files()).to.eql(['a', 'b']);
  });

  it('never let --out overwrite a variable file or a manifest', async () => {
    app.write('in.yaml', 'files: a');
    for (const input of ['stack.js --var-file in.yaml', '-f in.yaml --stack s --kubeconfig none']) {
      const { stderr } = await app.trueup(`plan ${input} --out ./in.yaml`);
      expect(stderr).to.include('--out names');
    }
    expect(app.read('in.yaml')).to.equal('files: a');
  });

  it('give --lock-timeout to forget', async () => {
    const { stderr } = await app.trueup('forget stack.js /a --yes --lock-timeout 5');
    expect(stderr).to.include('with its unit');
  });

  it('do not print a --var that has no name', async () => {
    const { stderr } = await app.trueup('plan stack.js --var hunter2');
    expect(stderr).to.include('has no name').and.not.include('hunter2');
  });

  it('let explain show text that the stack does not declare only under --reveal', async () => {
    app.write(
      'note.js',
      `import { defineTask, Stack, t, Task } from 'trueup';
      class Note extends Task { async find() { return { text: 'hunter2' }; } async apply() {} }
      defineTask(Note, 'acme.Note', { text: t.string });
      const stack = new Stack('notes');
      stack.add(Note, 'n');
      export default stack;`,
    );
    const explain = async (args: string) => (await app.trueup(`explain note.js ${args}`)).stdout;
    expect(await explain('n'))
      .to.include('(withheld)')
      .and.not.include('hunter2');
    expect(await explain('n --reveal')).to.include('hunter2');
  });

  it('finish and unlock when the reader of the output has gone', async () => {
    const { child, done } = app.launch('apply stack.js --yes --var files=a,b,c,d');
    child.stdout.destroy();
    child.stderr.destroy();
    expect([(await done).code, app.files()]).to.eql([0, ['a', 'b', 'c', 'd']]);
    expect((await app.trueup('unlock stack.js --yes')).stdout).to.include('not locked');
  });
});
