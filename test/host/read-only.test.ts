import { execFileSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { expect } from 'chai';
import { apply, defineTask, plan, Task, type Context } from '../../src/index.js';
import { Archive, Command, File, Group, Service } from '../../tasks/host/index.js';
import { failure } from '../support/expect.js';
import { needs, scratchHost } from '../support/host.js';

describe('host tasks refuse to write during a plan', () => {
  let host: ReturnType<typeof scratchHost>;
  before(function () {
    needs(this, ['groupdel', 'systemctl'], { root: true });
  });
  beforeEach(() => (host = scratchHost()));

  let write: (ctx: Context) => Promise<void>;
  class WritesInFind extends Task {
    find = (ctx: Context) => write(ctx).then(() => ({}));
    async apply() {}
  }
  defineTask(WritesInFind, 'test.WritesInFind');

  const snapshot = () => String(execFileSync('find', [host.root, '-printf', '%p %s\n']));
  async function refuses(hook: typeof write) {
    write = hook;
    const before = snapshot();
    await failure(plan(host.stack((s) => s.add(WritesInFind, 'a', {} as any))), 'READ_ONLY');
    expect(snapshot()).to.equal(before);
  }

  it('to a file', () => {
    host.put('/f');
    return refuses((ctx) => File.of('/f').delete(ctx));
  });

  it('by a command', () =>
    refuses((ctx) => Command.of('c', { argv: ['touch', 'f'] }).onRefresh(ctx)));

  it('by an account tool', () => {
    host.put('/etc/passwd');
    host.put('/etc/group', 'g:x:700:\n');
    return refuses((ctx) => Group.of('g').delete(ctx));
  });

  it('by systemctl', async () => {
    const unit = '[Service]\nExecStart=/bin/true\n[Install]\nWantedBy=multi-user.target\n';
    await apply(host.stack((s) => s.add(Service, 'app', { unit, enabled: true })));
    await refuses((ctx) => Service.of('app').delete(ctx));
  });

  it('to the directories of an archive', () => {
    const manifest = { format: 1, strip: 0, exclude: [], entries: [['d', 'directory']] };
    host.put('/opt/.trueup-archive.json', JSON.stringify(manifest));
    mkdirSync(host.at('/opt/d'));
    return refuses((ctx) =>
      Archive.of('/opt', { source: 'a', sha256: '0'.repeat(64) }).delete(ctx),
    );
  });
});
