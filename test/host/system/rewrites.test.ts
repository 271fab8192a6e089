import { execFileSync } from 'node:child_process';
import { chmodSync, chownSync, mkdirSync, readdirSync } from 'node:fs';
import { expect } from 'chai';
import { apply, type Stack } from '../../../src/index.js';
import { File, Line } from '../../../tasks/host/index.js';
import { stagePathOf } from '../../../tasks/host/system/local/writes/directories.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs, onPath, scratchHost } from '../../support/host.js';

describe('a file that is rewritten', () => {
  let host: ReturnType<typeof scratchHost>;
  let programs: ReturnType<typeof onPath> | undefined;
  before(function () {
    needs(this, ['setfacl', 'setfattr', 'setcap'], { root: true });
  });
  beforeEach(() => (host = scratchHost()));
  afterEach(() => (programs = void programs?.restore()));

  const sh = (script: string, path: string) =>
    execFileSync('sh', ['-ec', `PATH=$PATH:/usr/sbin; ${script}`, host.at(path)]).toString();
  const attributes = (path: string) =>
    sh('stat -c "%a %u %g" "$0"; getfattr --absolute-names -d -m - "$0" | sed 1d', path);
  const DRESS = `chown 7:8 "$0"; chmod 4700 "$0"; setfacl -m u:9:rw "$0"
    setfattr -n user.note -v kept "$0"; setcap cap_net_raw+p "$0"
    setfattr -n security.selinux -v system_u:object_r:etc_t:s0 "$0"`;

  const writers: Record<string, (stack: Stack) => unknown> = {
    File: (s) => s.add(File, '/f', { contents: 'a=2\n' }),
    Line: (s) => s.add(Line, 'a', { path: '/f', line: 'a=2', match: '^a=' }),
  };
  for (const [name, declare] of Object.entries(writers)) {
    it(`by ${name} keeps its ACL, extended attributes, capabilities and label`, async () => {
      host.put('/f', 'a=1\n');
      sh(DRESS, '/f');
      const before = attributes('/f');
      expect(before).to.include('posix_acl').and.include('capability').and.include('selinux');
      await converge(host.stack(declare));
      expect([host.read('/f'), attributes('/f')]).to.eql(['a=2\n', before]);
      expect(readdirSync(host.root)).to.eql(['f']);
    });
  }

  it('keeps its capabilities when a line is added', async () => {
    host.put('/f', 'a=1\n');
    sh(DRESS, '/f');
    const before = attributes('/f');
    await converge(host.stack((s) => s.add(Line, 'b', { path: '/f', line: 'b=1' })));
    expect(attributes('/f')).to.equal(before);
  });

  for (const [props, script] of [
    [{ owner: 0 }, 'chown 0 "$0"'],
    [{ group: 0 }, 'chgrp 0 "$0"'],
    [{ mode: '0640' }, 'chmod 00640 "$0"'],
    [{ owner: 0, mode: '4750' }, 'chown 0 "$0"; chmod 4750 "$0"'],
  ] as const) {
    it(`with ${JSON.stringify(props)} ends as after ${script}`, async () => {
      for (const path of ['/f', '/twin']) {
        host.put(path, 'old');
        sh(DRESS, path);
      }
      sh(script, '/twin');
      await converge(host.stack((s) => s.add(File, '/f', { contents: 'new', ...props })));
      expect(attributes('/f')).to.equal(attributes('/twin'));
    });
  }

  it("does not gain its directory's default ACL", async () => {
    host.put('/d/f', 'old');
    const before = attributes('/d/f');
    sh('setfacl -d -m u:9:rw "$0"', '/d');
    await converge(host.stack((s) => s.add(File, '/d/f', { contents: 'new' })));
    expect(attributes('/d/f')).to.equal(before);
  });

  it('never shows new contents under the old rights', async () => {
    host.put('/f', 'old');
    chmodSync(host.at('/f'), 0o644);
    chownSync(host.at('/f'), 7, 7);
    const look = `find "${host.root}" -mindepth 1 -maxdepth 1 -name '.trueup*' -printf '%y %m %U\\n'`;
    programs = onPath({ cp: `cp "$@"; ${look} >> "$STATE/calls"` });
    await converge(host.stack((s) => s.add(File, '/f', { contents: 'new', mode: '0600' })));
    expect(programs.calls(/^[df] /)).to.eql(['d 700 0']);
  });

  it('stays as it was if its attributes cannot be kept, and fails no other', async () => {
    for (const path of ['/bad', '/good']) host.put(path, 'old');
    programs = onPath({
      cp: `case "$*" in */bad*) echo 'cp: setting attribute: Operation not permitted' >&2; exit 1; esac; cp "$@"`,
    });
    const stack = host.stack((s) =>
      ['/bad', '/good'].map((p) => s.add(File, p, { contents: 'new' })),
    );
    await failure(apply(stack), 'ACCESS_DENIED', 'ACL', 'not permitted');
    expect([host.read('/bad'), host.read('/good')]).to.eql(['old', 'new']);
    expect(readdirSync(host.root)).to.eql(['bad', 'good']);
  });

  it('shares one cp with others in its directory', async () => {
    const paths = Array.from({ length: 40 }, (_, i) => `/f${i}`);
    for (const path of paths) host.put(path, 'old');
    programs = onPath({ cp: 'cp "$@"' });
    await converge(host.stack((s) => paths.map((p) => s.add(File, p, { contents: 'new' }))));
    expect(programs.calls(/^cp /).length).to.be.within(1, 20);
  });

  it("keeps its mode and owner with BusyBox's cp, and says what it may lose", async function () {
    needs(this, ['busybox']);
    host.put('/f', 'old');
    sh('chown 7:8 "$0"; chmod 4750 "$0"', '/f');
    programs = onPath({ cp: 'busybox cp "$@"' });
    const result = await converge(host.stack((s) => s.add(File, '/f', { contents: 'new' })));
    expect(attributes('/f').trim()).to.equal('4750 7 8');
    expect(messages(result)).to.include('Without GNU cp');
  });

  it('clears the drafts that a killed run left', async () => {
    host.put('/f', 'old');
    mkdirSync(stagePathOf(host.at('/f')));
    sh('touch "$0"/f', stagePathOf('/f'));
    await converge(host.stack((s) => s.add(File, '/f', { contents: 'new' })));
    expect(readdirSync(host.root)).to.eql(['f']);
  });
});
