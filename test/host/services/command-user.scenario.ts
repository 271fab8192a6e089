import { chmodSync, chownSync, mkdirSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, plan, secret } from '../../../src/index.js';
import { Command, Directory, Group, User } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { converge, needs, scratchHost } from '../../support/host.js';
import { isRunning, pidsIn } from '../../support/processes.js';
import { soon } from '../../support/watching.js';

describe('a command with a user', () => {
  let host: ReturnType<typeof scratchHost>;
  before(function () {
    needs(this, ['useradd'], { root: true });
  });
  beforeEach(() => {
    host = scratchHost();
    chmodSync(host.root, 0o755);
    host.put('/etc/passwd', 'root:x:0:0::/root:/bin/sh\napp:x:4100:4200::/home/app:/bin/dash\n');
    host.put('/etc/group', 'root:x:0:\napp:x:4200:\nops:x:4300:other,app\nmore:x:4400:other\n');
    mkdirSync(host.at('/home/app'), { recursive: true });
    chownSync(host.at('/home/app'), 4100, 4200);
  });
  const command = (props) =>
    host.stack((s) => s.output('out', s.add(Command, 'c', { user: 'app', ...props }).stdout));
  const printed = async (props) =>
    (await apply(command({ readOnly: true, ...props }))).output('out') as string;

  for (const user of ['app', 4100]) {
    it(`has the IDs and groups that the root gives to ${user}, and none of root's`, async () => {
      expect(await printed({ user, shell: 'id -u; id -ru; id -g; id -G' })).to.equal(
        '4100\n4100\n4200\n4200 4300',
      );
    });
  }

  it("has the user's environment and its own, and nothing else of trueup's", async () => {
    process.env.TEST_TOKEN = 'for trueup alone';
    const text = await printed({ argv: ['env'], env: { 'a.b': 'c' } }).finally(
      () => delete process.env.TEST_TOKEN,
    );
    expect(text.split('\n').filter((line) => !/^(LANG|LC_|TZ)/.test(line))).to.have.members([
      `PATH=${process.env.PATH}`,
      `TRUEUP_ROOT=${host.root}`,
      `HOME=${host.at('/home/app')}`,
      ...['USER=app', 'LOGNAME=app', 'SHELL=/bin/dash', 'a.b=c'],
    ]);
  });

  it('runs unless as that user too, and gets its stdin', async () => {
    const unless = ['sh', '-c', 'test -O file && test "$(id -u)" = 4100'];
    await converge(command({ shell: 'cat > file', stdin: secret('in'), cwd: '/home/app', unless }));
    expect([host.read('/home/app/file'), host.stat('/home/app/file').uid]).to.eql(['in', 4100]);
  });

  it('applies from a saved plan that makes the user and its directory first', async () => {
    host.put('/etc/shadow');
    await converge(
      host.stack((s) => {
        const props = { shell: 'id -G > ids', unless: ['test', '-e', 'ids'], cwd: '/srv' };
        s.add(Command, 'c', { ...props, user: 'new' });
        s.add(Directory, '/srv', { owner: 'new', mode: 0o700 });
        s.add(User, 'new', { uid: 4500, group: 'app', groups: ['extra'], createHome: false });
        s.add(Group, 'extra', { gid: 4600 });
      }),
    );
    expect(host.read('/srv/ids')).to.equal('4200 4600\n');
  });

  it('is refused in the plan if nothing can make the user', async () => {
    for (const guard of [{ creates: '/x' }, { unless: ['true'] }, { refreshOnly: true }]) {
      const stack = command({ argv: ['true'], user: 'typo', ...guard });
      await failure(plan(stack), 'NOT_FOUND', 'no user typo');
    }
  });

  it('is not let into a directory that the user cannot reach', async () => {
    host.put('/private/open/file');
    chmodSync(host.at('/private'), 0o700);
    symlinkSync('../../private/open', host.at('/home/app/link'));
    await failure(
      printed({ argv: ['ls'], cwd: '/home/app/link' }),
      'ACCESS_DENIED',
      'cannot enter',
    );
  });

  it('tells how it failed', async () => {
    mkdirSync(host.at('/closed'), 0o700);
    const env = { PATH: `${host.at('/closed')}:/usr/bin:/bin` };
    await failure(printed({ argv: ['no-such'], env }), 'NOT_FOUND', 'no program no-such');
    await failure(printed({ shell: 'echo bad >&2; exit 3' }), 'TASK_FAILED', 'exited with 3.\nbad');
    await failure(printed({ shell: 'kill $$' }), 'TASK_FAILED', 'was killed');
  });

  it('is ended with the run', async () => {
    const stop = new AbortController();
    const shell = 'sleep 20 & echo $! >> pids; echo $$ >> pids; wait';
    const stack = command({ shell, cwd: '/home/app', creates: '/x' });
    const run = failure(apply(stack, { signal: stop.signal }), 'CANCELLED');
    const pids = () => pidsIn(host.at('/home/app/pids'));
    await soon('the processes', () => pids().length === 2);
    stop.abort();
    await run;
    expect(pids().map(isRunning)).to.eql([false, false]);
  });
});
