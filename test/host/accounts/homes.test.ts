import { expect } from 'chai';
import { apply } from '../../../src/index.js';
import { Directory, Line, User } from '../../../tasks/host/index.js';
import { messages } from '../../support/expect.js';
import { converge, needs } from '../../support/host.js';
import { hostWithUsers, key } from './fixtures.js';

describe("other tasks in a user's home", () => {
  let host: ReturnType<typeof hostWithUsers>;
  before(function () {
    needs(this, ['useradd'], { root: true });
  });
  beforeEach(() => (host = hostWithUsers('*')));

  it('put a line there only once the home is made', async () => {
    await converge(
      host.stack((s) => {
        s.add(Line, 'l', { path: '/home/bob/.profile', line: 'export A=1' });
        s.add(User, 'bob', { uid: 1600 });
      }),
    );
    expect(host.stat('/home/bob').uid).to.equal(1600);
    expect(host.read('/home/bob/.profile')).to.include('export A=1');
  });

  it("are warned of if the new user's home is there already, and another's", async () => {
    host.put('/home/bob/left-over');
    const result = await apply(host.stack((s) => ['bob', 'eve'].map((name) => s.add(User, name))));
    expect(messages(result)).to.include('/home/bob was there already').and.not.include('eve');
  });

  for (const [name, home] of [
    ['app', '/home/app'],
    ['root', '/root'],
    ['bob', '/home/bob'],
  ]) {
    it(`leave the keys of ${name} out of a recursive mode`, async () => {
      await converge(
        host.stack((s) => {
          const user = s.add(User, name, { authorizedKeys: [key('ann')] });
          s.add(Directory, home, { mode: 'g+rX', group: 600, recursive: true }, { after: user });
        }),
      );
      const keys = [`${home}/.ssh`, `${home}/.ssh/authorized_keys`];
      expect(keys.map(host.mode)).to.eql(['700', '600']);
      expect(host.stat(home).gid).to.equal(600);
    });
  }
});
