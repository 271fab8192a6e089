import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { expect } from 'chai';
import { apply, destroy, plan, Stack } from '../../../src/index.js';
import { Archive, File } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { asRoot, converge, scratchHost } from '../../support/host.js';
import { tree } from '../../support/scratch.js';
import { linesOf } from './sources.js';
import { tarball } from './tarballs.js';

describe('an archive whose folder has been worked on by hand', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const one = tarball({ 'bin/app': '1', 'etc/conf': '1', old: '1' });
  const two = tarball({ 'bin/app': '2', 'etc/conf': '2' });
  const archive = (props, options = {}) => host.stack((s) => s.add(Archive, '/a', props, options));
  const sh = (script: string) => execFileSync('sh', ['-ec', script], { cwd: host.root });
  const unpackByHand = (umask = '022') =>
    sh(`mkdir a; umask ${umask}; tar -xf ${one.source} --no-same-permissions -C a`);

  it('shows the edits that an upgrade may overwrite, and stops at a later one', async () => {
    await converge(archive(one));
    sh('echo mine | tee a/etc/conf a/old');
    const preview = await plan(archive(two));
    expect(linesOf(preview)).to.eql(['etc/conf: edited on the host', 'old: edited on the host']);
    expect(linesOf(await plan(archive({ ...two, exclude: ['etc', 'old'] }))).join()).not.to.include(
      'edited',
    );
    sh('echo later > a/bin/app');
    await failure(apply(preview), 'PLAN_STALE', 'bin/app');
    await converge(archive(two));
    expect([host.read('/a/etc/conf'), host.read('/a/old')]).to.eql(['2', 'mine\n']);
  });

  it('gives away no digest of a private file', async () => {
    const withKey = tarball({ key: { mode: 0o600 }, conf: '' });
    await converge(archive(withKey));
    expect(host.mode('/a/.trueup-archive.json')).to.equal('600');
    sh('printf 1111 | tee a/key a/conf; chmod 600 a/conf');
    const digest = createHash('sha256').update('1111').digest('hex').slice(0, 8);
    for (const next of [withKey, two]) {
      const saved = (await plan(archive(next))).serialize();
      expect(saved).to.include('key').and.not.include(digest);
    }
  });

  asRoot('with adopt takes over its own files, whatever their modes, but no others', async () => {
    unpackByHand('077');
    host.put('/a/etc/theirs');
    await failure(apply(archive(one)), 'OCCUPIED', 'adopt');
    const stack = archive({ ...one, owner: 7 }, { adopt: true });
    expect(messages(await plan(stack))).to.include('taken over');
    await converge(stack);
    const owners = ['bin', 'bin/app', 'etc', 'etc/conf'].map((path) => host.stat(`/a/${path}`).uid);
    expect([host.mode('/a/bin/app'), ...owners]).to.eql(['755', 7, 7, 0, 7]);
    await converge(archive(two));
    await destroy(archive(two));
    expect(tree(host.at('/a'))).to.eql(['etc', 'etc/theirs']);
  });

  it('takes over what it had only found, once adopt is added', async () => {
    for (const next of [one, two]) {
      host = scratchHost();
      unpackByHand();
      await converge(archive(one));
      await failure(apply(archive(two)), 'OCCUPIED');
      expect(linesOf(await plan(archive(next, { adopt: true })))).to.include('old: adopt');
      await converge(archive(next, { adopt: true }));
      await destroy(archive(next));
      expect(tree(host.at('/a'))).to.eql([]);
    }
  });

  it('adopts neither an edited file nor that of another archive or stack', async () => {
    unpackByHand();
    sh('echo mine > a/etc/conf');
    await failure(apply(archive(one, { adopt: true })), 'OCCUPIED', 'etc/conf', 'exclude');
    host = scratchHost();
    const inner = (s) => s.add(Archive, '/a/bin', tarball({ app: '1' }));
    await converge(host.stack(inner));
    const { connections } = host.options;
    const other = new Stack('other', { connections, inventory: host.stack().inventory });
    other.add(File, '/a/old', { contents: '1', mode: '0755' });
    await converge(other);
    await converge(host.stack((s) => [inner(s), s.add(Archive, '/a', one, { adopt: true })]));
    expect(JSON.parse(host.read('/a/.trueup-archive.json')).entries.join()).not.to.match(/app|old/);
  });

  it('refuses in the plan a rollback onto an edited file that the upgrade left', async () => {
    await converge(archive(one));
    sh('echo mine > a/old');
    await converge(archive(two));
    await failure(plan(archive(one)), 'OCCUPIED', 'at or in old');
    await converge(archive({ ...one, exclude: ['old'] }));
  });

  it('says in the plan of a destroy which edited files stay', async () => {
    await converge(archive(one));
    sh('echo mine > a/old');
    const preview = await plan(archive(one), { destroy: true });
    expect(messages(preview)).to.include('left in place: old');
  });
});
