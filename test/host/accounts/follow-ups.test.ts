import { existsSync } from 'node:fs';
import { expect } from 'chai';
import { apply, defineTask, plan } from '../../../src/index.js';
import { Command, Directory, File, Line, User } from '../../../tasks/host/index.js';
import { needs } from '../../support/host.js';
import { hostWithUsers, key } from './fixtures.js';

describe('an absent task after a user that is written', () => {
  let host: ReturnType<typeof hostWithUsers>;
  before(function () {
    needs(this, ['useradd'], { root: true });
  });
  beforeEach(() => (host = hostWithUsers()));

  const absent = true;
  const followUps = async (stack) => (await plan(stack)).followUps.map(({ task }) => task);
  const command = (s, after) =>
    s.add(Command, 'c', { argv: ['true'], unless: ['true'] }, { after });

  it('is no follow-up if the update cannot make it', async () => {
    const stack = host.stack((s) => {
      const after = s.add(User, 'app', { comment: 'App', authorizedKeys: [key('ann')] });
      s.add(Directory, '/home/app');
      const netrc = s.add(File, '/home/app/.netrc', {}, { absent });
      s.add(User, 'games', {}, { absent, after });
      s.add(Line, 'old', { path: '/home/app/.profile', line: 'old' }, { absent });
      s.add(File, '/etc/group', {}, { after: netrc });
    });
    expect(await followUps(stack)).to.eql(['host.Directory//home/app', 'host.File//etc/group']);
  });

  it('is one if the update may write it', async () => {
    const stack = host.stack((s) => {
      const after = s.add(User, 'app', { comment: 'App', authorizedKeys: [key('ann')] });
      s.add(File, '/etc/passwd-', {}, { absent, after });
      s.add(Line, 'key', { path: '/home/app/.ssh/authorized_keys', line: 'x' }, { absent, after });
    });
    expect(await followUps(stack)).to.eql(['host.File//etc/passwd-', 'host.Line/key']);
    await apply(await plan(stack));
    expect(existsSync(host.at('/etc/passwd-'))).to.equal(false);
  });

  class Provisioned extends User {
    override apply(...given: Parameters<User['apply']>) {
      return super.apply(...given);
    }
  }
  defineTask(Provisioned, 'test.Provisioned', {});
  const changed = { comment: 'App' };
  for (const [title, declare] of Object.entries({
    'the user is new, and gets the files of /etc/skel': (s) => s.add(User, 'new'),
    'a subclass writes the user': (s) => s.add(Provisioned, 'app', changed),
    'a command may run between the two': (s) => command(s, s.add(User, 'app', changed)),
    'a command runs before the user': (s) => {
      const after = s.add(Command, 'c', { argv: ['true'], creates: '/never' });
      return s.add(User, 'app', changed, { after });
    },
  })) {
    it(`is one if ${title}`, async () => {
      const stack = host.stack((s) => s.add(File, '/f', {}, { absent, after: declare(s) }));
      expect(await followUps(stack)).to.include('host.File//f');
    });
  }
});
