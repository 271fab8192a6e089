import { existsSync, readFileSync, rmSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'chai';
import { apply, destroy, plan, resource, secret } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { Command, Directory, File } from '../../../tasks/host/index.js';
import { failure } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';
import { tree } from '../../support/scratch.js';

describe('commands', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const command = (props, options = {}) => host.stack((s) => s.add(Command, 'c', props, options));

  it('pass checkTask', () => {
    const me = process.getuid!();
    host.put('/etc/passwd', `me:x:${me}:${process.getgid!()}::/:/bin/sh\n`);
    return checkTask(
      Command,
      [
        {
          name: 'creates',
          props: { argv: ['touch', 'a'], creates: '/a' },
          drift: () => rmSync(host.at('/a')),
        },
        {
          name: 'unless',
          props: {
            shell: 'touch "$NAME"',
            env: { NAME: 'b' },
            cwd: '/',
            unless: ['test', '-e', 'b'],
          },
        },
        { name: 'refresh', props: { argv: ['false'], refreshOnly: true }, exists: true },
        {
          name: 'input',
          props: { shell: 'tee c', stdin: 'text', user: me, secretOutput: true, creates: '/c' },
        },
        { name: 'read', props: { argv: ['echo', 'a'], readOnly: true }, exists: true },
      ],
      host.options,
    );
  });

  it('pass their arguments as they are, in a directory that is made first', async () => {
    const name = '$(touch x); * `y`';
    await converge(
      host.stack((s) => [
        s.add(Command, 'c', { argv: ['touch', name], cwd: '/d', creates: `/d/${name}` }),
        s.add(Directory, '/d'),
      ]),
    );
    expect(tree(host.root)).to.deep.equal(['d', `d/${name}`]);
  });

  it('on refresh only run once for each change', async () => {
    const stack = (contents) =>
      host.stack((s) =>
        s.add(
          Command,
          'c',
          { shell: 'cat f >> runs', refreshOnly: true },
          { refreshOn: s.add(File, '/f', { contents }) },
        ),
      );
    for (const contents of ['1', '1', '2']) await converge(stack(contents));
    expect(host.read('/runs')).to.equal('12');
  });

  it('get their stdin, which may be large or left unread, and which unless does not get', async () => {
    const large = Buffer.alloc(3 << 20, 0xfe);
    host.put('/source', large);
    const stdin = resource.file(host.at('/source'));
    const unless = ['sh', '-c', 'cat >> seen; test -e copy'];
    await converge(command({ shell: 'cat > copy', stdin, unless }));
    expect(readFileSync(host.at('/copy')).equals(large)).to.equal(true);
    expect(host.read('/seen')).to.equal('');
    await converge(command({ argv: ['touch', 'unread'], stdin, creates: '/unread' }));
  });

  it('can be destroyed once what their check needs is gone', async () => {
    const stack = host.stack((s) => {
      const cwd = s.add(Directory, '/d').name;
      s.add(Command, 'c', { argv: ['true'], unless: ['true'], cwd });
      s.add(Command, 'r', { argv: ['true'], readOnly: true, cwd });
    });
    await apply(stack);
    await destroy(stack);
    expect((await destroy(stack)).steps).to.eql([]);
    const lost = command({ argv: ['true'], unless: ['true'], cwd: '/d' });
    await failure(plan(lost), 'NOT_FOUND', 'no directory /d');
  });

  it('tell how they failed, without their secrets', async () => {
    const env = { TOKEN: secret('s3cret-token') };
    await failure(
      apply(command({ shell: 'echo "bad $TOKEN" >&2; exit 3', env, creates: '/x' })),
      'TASK_FAILED',
      'sh exited with 3.\nbad (secret)',
    );
    await failure(
      apply(command({ argv: ['no-such-program'], creates: '/x' })),
      'NOT_FOUND',
      'no program no-such-program',
    );
    await failure(
      apply(command({ argv: ['true'], creates: '/x' })),
      'NOT_CONVERGED',
      '/x still does not exist',
    );
    await failure(plan(command({ argv: ['true'] })), 'INVALID_VALUE', 'would run every time');
    await failure(
      () => command({ argv: 'echo hi', creates: '/x' }),
      'INVALID_VALUE',
      'argv must be an array',
    );
  });

  it('are ended at the deadline, with what they started', async () => {
    await failure(
      apply(
        command({ shell: '(sleep 1.2; touch late) & wait', creates: '/late' }, { timeout: 400 }),
      ),
      'TIMEOUT',
    );
    await setTimeout(1200);
    expect(existsSync(host.at('/late'))).to.equal(false);
  });
});
