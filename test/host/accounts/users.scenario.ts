import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import {
  apply,
  destroy,
  formatPlan,
  formatResult,
  LocalInventory,
  plan,
  Stack,
} from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { Directory, Group, Host, Package, User } from '../../../tasks/host/index.js';
import { actions, failure, messages } from '../../support/expect.js';
import { buildDeb, converge, needs, onPath, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';
import { hostWithUsers, key, KEYS, lateValues, NEW_HASH, OLD_HASH } from './fixtures.js';

const [ann, bob] = ['ann', 'bob'].map(key);

describe('a user through its life', () => {
  let host: ReturnType<typeof hostWithUsers>;
  const groupsOf = (user: string) =>
    host.read('/etc/group').match(new RegExp(`^\\w+(?=:.*[:,]${user}(,|$))`, 'gm'));
  before(function () {
    needs(this, ['useradd', 'chpasswd', 'chage', 'ssh-keygen', 'dpkg-deb'], { root: true });
  });
  beforeEach(() => (host = hostWithUsers()));

  it('passes checkTask with added groups, a password and keys', async () => {
    const { options, put } = scratchHost();
    const ageing = { passwordMinDays: 1, passwordMaxDays: 60, passwordWarnDays: 7 };
    await checkTask(
      User,
      {
        name: 'app',
        needs: ['g1', 'g2'].map((name) => Group.of(name)),
        props: {
          ...{ extraGroups: ['g1'], passwordHash: OLD_HASH, locked: false, ...ageing },
          ...{ authorizedKeys: [ann], exclusiveKeys: true },
        },
        changes: [
          { extraGroups: ['g2'], passwordHash: NEW_HASH },
          { locked: true, authorizedKeys: [bob] },
          { passwordMinDays: 0, passwordMaxDays: -1, passwordWarnDays: 3 },
        ],
        drift: () => put(KEYS, `${bob}\n`),
      },
      {
        ...options,
        uncovered: ['uid', 'group', 'groups', 'home', 'shell', 'comment', 'system', 'createHome'],
      },
    );
  });

  it('has no hash in an argument, a plan, a log, an error or the inventory', async () => {
    const [dir, seen] = [scratch(), [] as unknown[]];
    const connections = [new Host({ root: host.root })];
    const stack = new Stack('test', { connections, inventory: new LocalInventory(dir) });
    stack.add(User, 'app', { passwordHash: `${NEW_HASH}\n` });
    stack.add(User, 'new', { passwordHash: NEW_HASH });
    const onEvent = (event) => void seen.push(event);
    const path = onPath({ chpasswd: `cat "$2/etc/shadow" - >&2; exit 1` });
    const error = await apply(stack, { onEvent })
      .catch((one) => one)
      .finally(path.restore);
    expect(error.message).to.include('chpasswd exited');
    const reviewed = await plan(stack, { onEvent });
    seen.push(error.message, path.calls(/./), reviewed, formatPlan(reviewed));
    seen.push(formatResult(await apply(reviewed, { onEvent })));
    for (const name of tree(dir).filter((one) => /\.json/.test(one)))
      seen.push(readFileSync(`${dir}/${name}`, 'utf8'));
    expect(seen.at(-1)).to.include('host.User');
    for (const hash of [OLD_HASH, NEW_HASH])
      expect(JSON.stringify(seen)).not.to.include(hash.slice(-30));
    expect(['app', 'new'].map((user) => host.shadow(user).split(':')[0])).to.deep.equal([
      NEW_HASH,
      NEW_HASH,
    ]);
  });

  it('joins groups, keeps those it has, and keeps them from a prune', async () => {
    const stack = (extraGroups, group) =>
      host.stack((s) => [s.add(User, 'app', { extraGroups }), group && s.add(Group, group)]);
    await converge(stack(new Set(['new', 'ops']), 'new'));
    expect(groupsOf('app')).to.deep.equal(['adm', 'ops', 'new']);
    for (const list of [['new', 'new'], []])
      expect(actions(await plan(stack(list, undefined), { prune: true }))).to.deep.equal([]);
    await failure(plan(stack(['dokcer', 'more'], 'more')), 'NOT_FOUND', 'no group dokcer');
    await failure(plan(host.app({ groups: [], extraGroups: [] })), 'INVALID_VALUE', 'both');
    await failure(plan(host.app({ group: 999 })), 'NOT_FOUND', 'no group 999');
  });

  it('joins a group that a package, or another user, brings in the same run', async () => {
    const source = buildDeb(scratch(), 'docker', '1', '', {
      'etc/group': `${host.read('/etc/group')}docker:x:999:\n`,
    });
    await converge(
      host.stack((s) => [
        s.add(User, 'app', { extraGroups: ['docker', 'web'] }),
        s.add(User, 'web', { system: true, extraGroups: ['docker'] }),
        s.add(Package, 'docker', { source }),
      ]),
    );
    expect(groupsOf('app')).to.deep.equal(['adm', 'docker', 'web']);
  });

  it('takes its groups as a Set, and as a list that is partly unknown', async () => {
    const late = lateValues();
    await converge(
      host.stack((s) => [
        s.add(User, 'app', { groups: new Set(['one', 'two']) as any }),
        ...['one', 'two'].map((name) => s.add(Group, name)),
      ]),
    );
    const stack = (first) =>
      host.stack((s) => s.add(User, 'app', { groups: [first, late(s, 'name', 'ops')] }));
    await failure(plan(stack('a,b')), 'INVALID_VALUE', 'groups cannot hold');
    const reviewed = await plan(stack('one'), { prune: true });
    expect(actions(reviewed))
      .to.include('delete host.Group/two')
      .and.not.include('delete host.Group/one');
    await apply(reviewed);
    expect(groupsOf('app')).to.deep.equal(['ops', 'one']);
  });

  it("takes its keys to a new home, and leaves others' keys in the old one", async () => {
    host.putKeys(`${bob}\n`);
    await converge(host.app({ authorizedKeys: [ann] }));
    await converge(
      host.stack((s) => [
        s.add(User, 'app', { home: '/srv/app', authorizedKeys: [ann] }),
        s.add(Directory, '/srv/app', { owner: 'app', mode: '0750' }),
      ]),
    );
    expect(host.read(KEYS)).to.equal(`${bob}\n`);
    symlinkSync('app', host.at('/srv/alias'));
    await converge(host.app({ home: '/srv/alias', authorizedKeys: [ann] }));
    expect(host.listKeys('/srv/app/.ssh/authorized_keys')[0]).to.match(/ ann$/);
  });

  it('keeps its keys if usermod or userdel fails', async () => {
    const stack = (props = {}) =>
      host.stack((s) => s.add(User, 'new', { authorizedKeys: [ann], ...props }));
    await converge(stack());
    const busy = 'echo "user new is currently used by process 7" >&2; exit 8';
    const path = onPath({ usermod: busy, userdel: busy });
    try {
      await failure(apply(stack({ home: '/srv/new' })), 'TASK_FAILED', 'currently used');
      await failure(destroy(stack()), 'TASK_FAILED', 'currently used');
    } finally {
      path.restore();
    }
    expect(actions(await plan(stack()))).to.deep.equal([]);
  });

  it("loses the stack's keys when pruned, and a later one is shown those that stayed", async () => {
    const file = '/var/homes/new/.ssh/authorized_keys';
    host.put('/etc/default/useradd', 'HOME=/var/homes\n');
    const stack = (props) => host.stack((s) => s.add(User, 'new', props));
    await converge(stack({ authorizedKeys: [ann] }));
    host.put(file, `${host.read(file)}${bob}\n`);
    const pruning = await plan(host.app({}), { prune: true });
    expect(messages(pruning)).to.include('ann is removed').and.include('did not write stay');
    await apply(pruning);
    expect(host.read(file)).to.equal(`${bob}\n`);
    const again = stack({ authorizedKeys: [ann], exclusiveKeys: true });
    expect(formatPlan(await plan(again))).to.include(host.listKeys(file)[0]);
    await converge(again);
    expect(host.read(file)).not.to.include('bob');
  });

  it('is deleted although it has planted a link, which is not followed', async () => {
    const stack = host.stack((s) => s.add(User, 'new', { authorizedKeys: [ann] }));
    await converge(stack);
    host.put('/root/.ssh/authorized_keys', `${ann} trueup:test:new\n`);
    rmSync(host.at('/home/new/.ssh'), { recursive: true });
    symlinkSync('../../root/.ssh', host.at('/home/new/.ssh'));
    expect(messages(await destroy(stack))).to.include('keys may stay');
    expect(host.read('/etc/passwd')).not.to.include('new');
    expect(host.read('/root/.ssh/authorized_keys')).to.include('ann');
  });

  it('is renamed under its number with a prune, and is refused a number that is taken', async () => {
    const stack = (name, uid) =>
      host.stack((s) => s.add(User, name, { uid, home: '/srv/x', authorizedKeys: [ann] }));
    await failure(plan(stack('a', 1500)), 'OCCUPIED', 'app has uid 1500');
    await failure(plan(host.stack((s) => s.add(Group, 'a', { gid: 4 }))), 'OCCUPIED', 'adm has');
    await converge(stack('a', 2000));
    await failure(plan(stack('b', 2000)), 'OCCUPIED', 'uid 2000');
    await apply(await plan(stack('b', 2000), { prune: true }));
    expect(host.read('/srv/x/.ssh/authorized_keys')).to.equal(`${ann} trueup:test:b\n`);
  });

  it("is still the stack's, and is finished, after a failure in the middle of its creation", async () => {
    const stack = host.stack((s) =>
      s.add(User, 'new', { passwordHash: NEW_HASH, authorizedKeys: [ann] }),
    );
    const path = onPath({ chpasswd: 'exit 1' });
    await failure(apply(stack), 'TASK_FAILED').finally(path.restore);
    await converge(stack);
    expect(host.shadow('new').split(':')[0]).to.equal(NEW_HASH);
    expect(actions(await destroy(stack))).to.deep.equal(['delete host.User/new']);
  });

  it("is still the stack's if its home turns out to be another's", async () => {
    host.put('/home/new/file');
    host.own('/home/new', 0o700, 1700);
    const stack = host.stack((s) => s.add(User, 'new', { authorizedKeys: [ann] }));
    await failure(apply(stack), 'TASK_FAILED', 'belongs to uid 1700');
    expect(actions(await destroy(stack))).to.deep.equal(['delete host.User/new']);
  });

  it('has its group restored before any other account tool runs', async () => {
    host.put('/etc/login.defs', 'USERGROUPS_ENAB yes\n');
    await apply(host.stack((s) => ['a', 'b'].map((name) => s.add(User, name))));
    const path = onPath({
      userdel: 'PATH=$PATH:/usr/sbin exec userdel "$@"',
      groupadd: 'PATH=$PATH:/usr/sbin exec groupadd "$@"',
    });
    await destroy(host.stack()).finally(path.restore);
    expect(path.calls(/./).map((call) => call.split(' ')[0])).to.deep.equal([
      'userdel',
      'groupadd',
      'userdel',
      'groupadd',
    ]);
  });

  it('gets a warning if its new shell is missing', async () => {
    for (const shell of ['sh', 'bash']) host.put(`/bin/${shell}`);
    expect(messages(await plan(host.app({ shell: '/bin/bash' })))).to.equal('');
    expect(messages(await plan(host.app({ shell: '/bin/zsh' })))).to.include('no /bin/zsh');
  });

  it('is never deleted if it is root', async () => {
    const stack = host.stack((s) => s.add(User, 'root', {}, { adopt: true }));
    await apply(stack);
    expect((await destroy(stack)).undeclared[0].reason).to.include('it is root');
    expect(host.read('/etc/passwd')).to.match(/^root:/);
  });
});
