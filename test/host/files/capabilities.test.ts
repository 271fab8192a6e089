import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import { apply, plan, type Stack } from '../../../src/index.js';
import { Archive, Directory, File, Tree } from '../../../tasks/host/index.js';
import { messages } from '../../support/expect.js';
import { needs, scratchHost } from '../../support/host.js';
import { sourceOf } from '../trees/sources.js';
import { tarball } from '../trees/tarballs.js';

describe('a file with capabilities', () => {
  before(function () {
    needs(this, ['setcap', 'getcap'], { root: true });
  });
  const sh = (script: string, cwd: string) =>
    execFileSync('sh', ['-ec', `PATH=$PATH:/usr/sbin; ${script}`], { cwd }).toString();

  const TASKS: Record<string, (s: Stack, props: object) => unknown> = {
    File: (s, props) => s.add(File, '/d/ping', { mode: '0755', ...props }),
    Directory: (s, props) => s.add(Directory, '/d', { recursive: true, ...props }),
    Tree: (s, props) => s.add(Tree, '/d', { source: sourceOf({ 'ping*': '' }), ...props }),
    Archive: (s, props) => s.add(Archive, '/d', { ...tarball({ ping: '' }), ...props }),
  };
  for (const [type, declare] of Object.entries(TASKS)) {
    it(`loses them with the group that a ${type} gives it, as the plan says`, async () => {
      const host = scratchHost();
      const withGroup = (group: number) => host.stack((s) => declare(s, { group }));
      await apply(withGroup(0));
      sh('touch d/ping; chmod 755 d/ping', host.root);
      expect(messages(await plan(withGroup(7)))).to.equal('');
      sh('setcap cap_net_raw+ep d/ping', host.root);
      expect(messages(await plan(withGroup(0)))).to.equal('');
      const preview = await plan(withGroup(7));
      expect(messages(preview)).to.match(/drops.* \/d\/ping .*cap_net_raw/);
      await apply(preview);
      expect(sh('getcap d/ping', host.root)).to.equal('');
    });
  }
});
