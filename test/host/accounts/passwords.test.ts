import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync } from 'node:fs';
import { expect } from 'chai';
import { formatError, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { User } from '../../../tasks/host/index.js';
import { failure, messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { hostWithUsers, key, NEW_HASH, OLD_HASH } from './fixtures.js';

describe('the password of a user', () => {
  before(function () {
    needs(this, ['chpasswd', 'usermod', 'chage'], { root: true });
  });

  for (const [what, before, props, after] of [
    ['stays locked with a new hash', `!${OLD_HASH}`, { passwordHash: NEW_HASH }, `!${NEW_HASH}`],
    ['works if it is the first', '!', { passwordHash: `${NEW_HASH}\n` }, NEW_HASH],
    ['is set locked', '!', { passwordHash: NEW_HASH, locked: true }, `!${NEW_HASH}`],
    ['is set and unlocked', '!*', { passwordHash: NEW_HASH, locked: false }, NEW_HASH],
    ['is made invalid', '', { passwordHash: '*' }, '*'],
    ['is unlocked of several locks', `!!${OLD_HASH}`, { locked: false }, OLD_HASH],
  ] as const) {
    it(what, async () => {
      const host = hostWithUsers(before);
      await converge(host.app(props));
      expect(host.shadow().split(':')[0]).to.equal(after);
    });
  }

  it('is refused in words that can be read, if it is only a lock', () =>
    failure(plan(hostWithUsers().app({ passwordHash: '!' })), 'INVALID_VALUE', 'start with "!"'));

  for (const [props, tool] of [
    [{ passwordHash: NEW_HASH }, ['usermod', '-p', NEW_HASH]],
    [{ locked: true }, ['usermod', '-L']],
    [{ passwordMaxDays: -1, passwordMinDays: 0 }, ['chage', '-M', '-1', '-m', '0']],
  ] as const) {
    it(`leaves the account files as ${tool[0]} ${tool[1]} does`, async () => {
      const [ours, theirs] = [hostWithUsers(), hostWithUsers()];
      await converge(ours.app(props));
      execFileSync(tool[0], ['--root', theirs.root, ...tool.slice(1), 'app']);
      // The day of the change is left out, since midnight may come between the two.
      const files = ({ read, rights }) =>
        ['/etc/shadow', '/etc/passwd'].map(
          (path) => read(path).replace(/:2\d{4}:/, ':today:') + rights(path),
        );
      expect(files(ours)).to.deep.equal(files(theirs));
    });
  }

  it('is not unlocked if there is none', async () => {
    for (const empty of ['!', '!!'])
      await failure(plan(hostWithUsers(empty).app({ locked: false })), 'INVALID_VALUE', 'anyone');
    const stack = hostWithUsers().stack((s) => s.add(User, 'new', { locked: false }));
    await failure(plan(stack), 'INVALID_VALUE', 'new has no password');
  });

  it('is refused, and not quoted, if it is no hash', async () => {
    const host = hostWithUsers();
    const bad = ['hunter2', 'thirteenchars', '$ecret$1', '$6$salt', `${NEW_HASH}\nroot:x`, ''];
    for (const passwordHash of [...bad, `${NEW_HASH}:0`, `!${NEW_HASH}`]) {
      const error = await failure(
        plan(host.app({ passwordHash })),
        'INVALID_VALUE',
        'passwordHash',
      );
      expect(formatError(error)).not.to.include(passwordHash || OLD_HASH);
      expect(formatError(error)).not.to.include('(secret)');
    }
    for (const passwordHash of ['$y$j9T$salt$abc./', '$2b$12$abc', '$5$rounds=9000$s$abc'])
      assertPlan(await plan(host.app({ passwordHash })), {
        'host.User/app': ['update', 'passwordHash'],
      });
  });

  it('is not put where all can read it', async () => {
    const host = hostWithUsers();
    rmSync(host.at('/etc/shadow'));
    await failure(plan(host.app({ passwordHash: NEW_HASH })), 'NOT_FOUND', 'all can read');
  });

  it('gets a notice if it stays locked, or expires at once', async () => {
    const host = hostWithUsers(`!${OLD_HASH}`);
    expect(messages(await plan(host.app({ passwordHash: NEW_HASH })))).to.include('stays locked');
    expect(messages(await plan(host.app({ passwordMaxDays: 60 })))).to.include('demand a new one');
  });

  it('takes root rights to plan, but only if it is declared', async () => {
    const host = hostWithUsers();
    chmodSync(host.root, 0o755);
    process.seteuid!(65534);
    try {
      assertPlan(await plan(host.app({ shell: '/bin/sh', extraGroups: ['adm'] })), {});
      await failure(plan(host.app({ locked: true })), 'ACCESS_DENIED', '/etc/shadow', 'locked');
      const withKeys = host.app({ authorizedKeys: [key('ann')] });
      await failure(plan(withKeys), 'ACCESS_DENIED', 'root rights to read the keys');
    } finally {
      process.seteuid!(0);
    }
  });
});
