import { execFileSync } from 'node:child_process';
import { existsSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { File, Group, User } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { alone, converge, failsOnce, needs, onPath, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';

describe('users and groups', () => {
  let host: ReturnType<typeof scratchHost>;
  before(function () {
    needs(this, ['useradd'], { root: true });
  });
  beforeEach(() => (host = scratchHost()));

  it('pass checkTask', async () => {
    await checkTask(
      Group,
      { name: 'app', props: { gid: 700, system: true }, changes: { gid: 701 } },
      host.options,
    );
    await checkTask(
      User,
      {
        name: 'app',
        needs: ['g1', 'g2'].map((name) => Group.of(name)),
        props: {
          uid: 700,
          group: 'g1',
          groups: [],
          home: '/a',
          shell: '/bin/sh',
          comment: 'A',
          system: true,
          createHome: false,
        },
        changes: {
          uid: 701,
          group: 'g2',
          groups: ['g2'],
          home: '/b',
          shell: '/bin/false',
          comment: '--B; $(x)',
        },
        drift: () => execFileSync('usermod', ['--root', host.root, '--comment', 'edited', 'app']),
      },
      // users.scenario.ts covers these.
      {
        ...host.options,
        uncovered: [
          'extraGroups',
          'passwordHash',
          'locked',
          'passwordMinDays',
          'passwordMaxDays',
          'passwordWarnDays',
          'authorizedKeys',
          'exclusiveKeys',
        ],
      },
    );
    expect([host.read('/etc/passwd'), host.read('/etc/group')]).to.deep.equal(['', '']);
  });

  it('move the primary group and keep the old one as supplementary, in one run', async () => {
    const stack = (props) =>
      host.stack((s) => [
        s.add(User, 'app', props),
        s.add(Group, 'g1', { gid: 501 }),
        s.add(Group, 'g2', { gid: 502 }),
      ]);
    await converge(stack({ group: 'g1' }));
    await converge(stack({ group: 'g2', groups: ['g1'] }));
    expect([host.read('/etc/passwd').split(':')[3], host.read('/etc/group')]).to.satisfy(
      ([gid, groups]) => gid === '502' && groups.includes('g1:x:501:app'),
    );
  });

  it('come before the files that they own, and before those in their home', async () => {
    await converge(
      host.stack((s) => [
        s.add(File, '/f', { owner: 'app', group: 'app' }),
        s.add(File, '/home/app/g'),
        s.add(User, 'app', { uid: 1500 }),
      ]),
    );
    expect([host.stat('/f').uid, host.stat('/home/app').uid]).to.deep.equal([1500, 1500]);
  });

  it('when pruned leave the home, and a declared group of the same name', async () => {
    await converge(host.stack((s) => [s.add(User, 'app'), s.add(Group, 'app', { gid: 600 })]));
    await apply(
      host.stack((s) => s.add(Group, 'app', { gid: 600 })),
      { prune: true },
    );
    expect([
      host.read('/etc/passwd'),
      host.read('/etc/group'),
      host.stat('/home/app').isDirectory(),
    ]).to.deep.equal(['', 'app:x:600:\n', true]);
  });

  it('keep a group that a foreign user is in', async () => {
    const stack = host.stack((s) => [s.add(Group, 'first'), s.add(Group, 'second')]);
    await converge(stack);
    execFileSync('useradd', ['--root', host.root, '-g', 'first', '-G', 'second', 'other']);
    expect((await destroy(stack)).undeclared.map(({ reason }) => reason)).to.deep.equal(
      Array(2).fill('it still has the user other'),
    );
  });

  it('keep, from the plan on, a group with a member that no local file defines', async () => {
    const stack = host.stack((s) => s.add(Group, 'ops', { gid: 600 }));
    await apply(stack);
    host.put('/etc/group', 'ops:x:600:\nops:x:600:remote\n');
    const { undeclared } = await plan(stack, { destroy: true });
    expect(undeclared[0].reason).to.equal('it still has the user remote');
  });

  it('prune a group that a declared user leaves in the same run', async () => {
    await apply(host.stack((s) => [s.add(User, 'app', { groups: ['ops'] }), s.add(Group, 'ops')]));
    await apply(
      host.stack((s) => s.add(User, 'app', { groups: [] })),
      { prune: true },
    );
    expect(host.read('/etc/group')).not.to.include('ops');
  });

  it('keep a group that a declared user turns out not to leave', async () => {
    await apply(host.stack((s) => [s.add(User, 'app', { groups: ['ops'] }), s.add(Group, 'ops')]));
    const { undeclared } = await apply(
      host.stack((s) => s.add(User, 'app')),
      { prune: true },
    );
    expect(undeclared[0].reason).to.equal('it still has the user app');
    expect(host.read('/etc/group')).to.match(/^ops:.*:app$/m);
  });

  it('restore the group that userdel deletes along with its user', async () => {
    host.put('/etc/login.defs', 'USERGROUPS_ENAB yes\n');
    const group = (s) => s.add(Group, 'app', { gid: 600 });
    await converge(host.stack((s) => [s.add(User, 'app'), group(s)]));
    await apply(host.stack(group), { prune: true });
    expect([host.read('/etc/passwd'), host.read('/etc/group')]).to.deep.equal(['', 'app:x:600:\n']);
  });

  it('run one account tool at a time', async () => {
    const path = onPath({ groupadd: alone('groupadd') });
    await apply(host.stack((s) => ['a', 'b'].map((name) => s.add(Group, name)))).finally(
      path.restore,
    );
    expect(existsSync(`${path.dir}/overlapped`)).to.equal(false);
  });

  it('try again while another program has locked the account files', async () => {
    const path = onPath({
      groupadd: failsOnce('groupadd', 'cannot lock /etc/group; try again later.'),
    });
    await apply(host.stack((s) => s.add(Group, 'app'))).finally(path.restore);
    expect(path.calls(/^groupadd/)).to.have.length(2);
  });

  it('converge on a home that is written with a final slash', async () => {
    for (const home of ['/a/', '/b/'])
      await converge(host.stack((s) => s.add(User, 'app', { home })));
    expect(host.read('/etc/passwd')).to.match(/:\/b\/?:/);
  });

  it('stay inside the root, whatever links say', async () => {
    const outside = scratch();
    host.put(`${outside}/keep`);
    symlinkSync(outside, host.at('/home'));
    await converge(host.stack((s) => s.add(User, 'app')));
    expect([tree(outside), tree(host.at(outside))]).to.deep.equal([[], ['app', 'keep']]);
  });

  it('refuse a bad name or group in the plan, and say that they need root', async () => {
    await failure(
      plan(host.stack((s) => s.add(User, '--help'))),
      'INVALID_VALUE',
      'cannot name a user',
    );
    await failure(
      plan(host.stack((s) => s.add(User, 'app', { groups: ['nope'] }))),
      'NOT_FOUND',
      'no group nope',
    );
    for (const props of [{ groups: ['27'] }, { groups: ['a,b'] }, { shell: 'bash' }])
      await failure(plan(host.stack((s) => s.add(User, 'app', props))), 'INVALID_VALUE');
    execFileSync('chmod', ['755', host.root]);
    process.seteuid!(65534);
    await failure(
      apply(host.stack((s) => s.add(Group, 'app'))),
      'ACCESS_DENIED',
      'root rights',
    ).finally(() => process.seteuid!(0));
  });
});
