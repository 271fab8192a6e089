import { expect } from 'chai';
import { defineTask, plan, Stack, Task } from '../../../src/index.js';
import { MemoryInventory } from '../../../src/testing/index.js';
import { loginOf } from '../../../tasks/host/accounts/database.js';
import { failure } from '../../support/expect.js';
import { onPath, scratchHost } from '../../support/host.js';

class Probe extends Task {
  static seen: unknown;
  async find(ctx) {
    Probe.seen = await loginOf(ctx, this.name);
    return {};
  }
  async apply() {}
}
defineTask(Probe, 'test.LoginProbe', {});

async function lookUp(stack: Stack, who: string) {
  stack.add(Probe, who);
  await plan(stack);
  return Probe.seen;
}

describe('the login of a user', () => {
  it('is read from the files of the root, by name or number', async () => {
    const host = scratchHost();
    host.put('/etc/passwd', 'app:x:700:701::/srv/app:\nalias:x:700:5::/:/bin/false\n');
    host.put('/etc/group', 'a:x:5:other,app\nb:x:6:apple\napp:x:701:app\n');
    for (const who of ['app', '700']) {
      expect(await lookUp(host.stack(), who)).to.deep.equal({
        ...{ name: 'app', uid: 700, gid: 701, groups: [701, 5] },
        ...{ home: '/srv/app', shell: '/bin/sh' },
      });
    }
    expect(await lookUp(host.stack(), 'root')).to.include({ uid: 0, home: '/root' });
    await failure(lookUp(host.stack(), 'nobody'), 'NOT_FOUND', 'no user nobody');
  });

  it('comes from the name service if the files of the machine lack it', async () => {
    const path = onPath({
      getent: `[ $1 = passwd ] && echo 'far9:*:9001:9002::/net/far9:/bin/zsh' || echo 'far9   9003 9004'`,
    });
    const stack = new Stack('test', { inventory: new MemoryInventory() });
    expect(await lookUp(stack, 'far9').finally(path.restore)).to.deep.include({
      uid: 9001,
      groups: [9002, 9003, 9004],
    });
  });
});
