import { expect } from 'chai';
import { needs } from '../../support/host.js';
import { CLI, project, stackFile, start } from '../../support/project.js';

describe('a file that is a mount point', () => {
  before(function () {
    needs(this, ['unshare', 'mount'], { root: true });
  });

  /**
   * Applies a task with root/f mounted from a disk of 16 KiB, in a mount namespace of its own. The
   * file holds 3,000 bytes, and the disk is full but for the rest of that page.
   */
  async function applyOnMount(task: string) {
    const app = project({
      'root/f': '',
      'disk/.keep': '',
      old: `a=1\n${'#'.repeat(2995)}\n`,
      'stack.js': `import { Line } from 'trueup/host';\n${stackFile(task)}`,
    });
    const script = `mount -t tmpfs -o size=16k none disk && cp old disk/f && chmod 640 disk/f &&
      mount --bind disk/f root/f || exit 99
      cat /dev/zero > disk/filler 2>/dev/null
      "$0" "$1" apply stack.js --yes; status=$?
      cp disk/f after; stat -c %a disk/f > mode; ls -A root > listing; exit $status`;
    const args = ['--mount', 'sh', '-c', script, process.execPath, CLI];
    const { code, stdout, stderr } = await start(app.dir, 'unshare', args).done;
    expect(app.read('listing'), stderr).to.equal('f\n');
    const [old, after, mode] = ['old', 'after', 'mode'].map(app.read);
    return { code, output: stdout + stderr, old, after, mode: mode.trim() };
  }

  it('is written in place by File', async () => {
    const result = await applyOnMount(`stack.add(File, '/f', { contents: 'new', mode: '0600' });`);
    expect(result).to.include({ code: 0, after: 'new', mode: '600' });
  });

  for (const [what, task] of Object.entries({
    File: `stack.add(File, '/f', { contents: long, mode: '0600' });`,
    'a changed line': `stack.add(Line, 'a', { path: '/f', line: 'a=' + long, match: '^a=' });`,
    'a new line': `stack.add(Line, 'b', { path: '/f', line: long });`,
  })) {
    it(`stays whole if its disk has no room for ${what}`, async () => {
      const result = await applyOnMount(`const long = 'x'.repeat(6000); ${task}`);
      expect(result).to.include({ code: 1, after: result.old, mode: '640' });
      expect(result.output).to.include('is full');
    });
  }

  it('is not deleted, and the error says why', async () => {
    const result = await applyOnMount(`stack.add(File, '/f', {}, { absent: true });`);
    expect(result).to.include({ code: 1, after: result.old });
    expect(result.output).to.include('mount point');
  });
});
