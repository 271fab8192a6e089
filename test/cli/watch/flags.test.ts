import { expect } from 'chai';
import { stackFile } from '../../support/project.js';
import { soon } from '../../support/watching.js';
import { appliedProject, type AppliedProject } from '../applied-project.js';

describe('the flags of trueup watch', () => {
  let app: AppliedProject;
  let stop = async (): Promise<unknown> => undefined;
  beforeEach(async () => (app = await appliedProject()));
  afterEach(() => stop());

  /** Starts a watch, and waits for the end of its first pass. */
  async function watch(flags: string) {
    const { child, output, done } = app.launch(`watch stack.js --listen 0 ${flags}`);
    stop = () => (child.kill(), done);
    const [url] = await soon('the address', () => /http:\S+/.exec(output.stderr));
    await soon('a pass', async () =>
      /^trueup_passes_total.* [1-9]/m.test(await (await fetch(`${url}/metrics`)).text()),
    );
    return output;
  }

  const cases: [flags: string, files: string][] = [
    ['--var files=c', 'a,b,c'],
    ['--var files=c --prune', 'c'],
    ['--var files=c --prune --dry-run', 'a,b'],
    ['--var files=c,d --target /c', 'a,b,c'],
    ['--var files=c,d --exclude /c', 'a,b,d'],
  ];
  for (const [flags, files] of cases) {
    it(`leave ${files} of a,b after ${flags}`, async () => {
      await watch(flags);
      expect(app.files().join()).to.equal(files);
    });
  }

  it('hold it to --max-deletes', async () => {
    await watch('--var files=c --prune --max-deletes 1');
    expect(app.files()).to.include.members(['a', 'b']);
  });

  it('do not let --prune act on a file that changed while it was loaded', async () => {
    const output = await watch('--prune');
    const whole = app.read('stack.js').replace("'a,b'", "'a,b,c'");
    const half = `stack.add(File, '/a'); writeFileSync('stack.js', ${JSON.stringify(whole)});`;
    app.write('stack.js', `import { writeFileSync } from 'node:fs';\n${stackFile(half)}`);
    await soon('the whole file', () => app.files().includes('c'));
    expect(output.stderr).not.to.include('deleted');
  });
});
