import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  chownSync,
  mkdirSync,
  readlinkSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, destroy, plan, resource, secret } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { tempPathOf } from '../../../tasks/host/system/paths.js';
import { Directory, File, Symlink, Tree } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { asRoot, converge, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';
import { sourceOf } from '../trees/sources.js';

describe('files, directories and links', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const file = (props, path = '/f', options = {}) =>
    host.stack((s) => s.add(File, path, props, options));

  asRoot('pass checkTask', async () => {
    const [props, changes] = [
      { owner: 1, group: 1 },
      { owner: 2, group: 2 },
    ];
    const settings = { ifExists: false, anyKind: true, recursive: true };
    const drift = () => chownSync(host.at('/x'), 9, 9);
    await checkTask(
      File,
      {
        name: '/x',
        props: {
          ...props,
          ...settings,
          contents: 'a',
          mode: '0644',
          validate: ['test', '-f', '{}'],
        },
        changes: { ...changes, contents: 'b', mode: '0600' },
        drift,
      },
      host.options,
    );
    await checkTask(
      Directory,
      {
        name: '/x',
        props: { ...props, ...settings, mode: '0755' },
        changes: { ...changes, mode: '0700' },
        drift,
      },
      host.options,
    );
    await checkTask(
      Symlink,
      { name: '/x', props: { ...props, target: 'a' }, changes: { ...changes, target: 'b' } },
      host.options,
    );
    expect(tree(host.root)).to.deep.equal([]);
  });

  it('go in only if their validation command accepts the new contents', async () => {
    const validate = ['sh', '-c', 'grep -q good "$0" || { echo line 1 is bad >&2; exit 1; }', '{}'];
    await converge(file({ contents: 'good', validate }));
    await failure(apply(file({ contents: 'bad', validate })), 'VALIDATION_FAILED', 'line 1 is bad');
    expect([host.read('/f'), tree(host.root)]).to.deep.equal(['good', ['f']]);
    await failure(plan(file({ validate: ['true'] })), 'INVALID_VALUE', '{}');
  });

  asRoot('say so where root rights are lacking', async () => {
    chmodSync(host.root, 0o777);
    process.seteuid!(65534);
    try {
      await failure(apply(file({ owner: 1 })), 'ACCESS_DENIED', 'needs root rights');
    } finally {
      process.seteuid!(0);
    }
  });

  asRoot('blame no declared owner where the present one cannot be kept', async () => {
    chmodSync(host.root, 0o777);
    host.put('/f', 'old');
    process.seteuid!(65534);
    try {
      for (const mode of [undefined, 'a+x'])
        await failure(apply(file({ contents: 'new', mode })), 'ACCESS_DENIED', 'belongs to 0:0');
    } finally {
      process.seteuid!(0);
    }
  });

  it('name the path to declare where a link is at theirs, and never advise to move that', async () => {
    host.put('/usr/bin/sh');
    host.put('/usr/lib/x');
    symlinkSync('usr/bin', host.at('/bin'));
    symlinkSync('../lib/x', host.at('/usr/bin/x'));
    const CASES: [(s) => unknown, string][] = [
      [(s) => s.add(Directory, '/bin', { mode: 'go-w' }), 'Declare /usr/bin'],
      [(s) => s.add(File, '/bin/x'), 'Declare /usr/lib/x'],
      [(s) => s.add(Tree, '/', { source: sourceOf({ 'bin/tool': '' }) }), 'link to usr/bin'],
    ];
    for (const [declare, advice] of CASES) {
      const { message } = await failure(plan(host.stack(declare)), 'OCCUPIED', advice);
      expect(message).not.to.include('Move it away');
    }
  });

  it('are made parents first, in whatever order they are declared', async () => {
    await converge(
      host.stack((s) => {
        s.add(File, '/current/é f', { contents: 'x', mode: 0o640 });
        s.add(Symlink, '/current', { target: '/srv/app/v1' });
        s.add(Directory, '/srv/app/v1/', { mode: '2750' });
        s.add(Directory, '/srv', { mode: 'u=rwx,go=x' });
      }),
    );
    expect(['/srv', '/srv/app/v1', '/srv/app/v1/é f'].map(host.mode)).to.deep.equal([
      '711',
      '2750',
      '640',
    ]);
  });

  it('get one byte-exact write, and none from a dry run', async () => {
    host.put('/f', 'x');
    const before = host.stat('/f');
    const stack = file({ contents: 'x\n', mode: '0600' });
    await plan(stack);
    expect(host.stat('/f')).to.include({
      ino: before.ino,
      mode: before.mode,
      ctimeMs: before.ctimeMs,
    });
    await converge(stack);
    const { ino, ctimeMs } = host.stat('/f');
    await apply(stack);
    expect([host.read('/f'), tree(host.root)]).to.deep.equal(['x\n', ['f']]);
    expect(host.stat('/f')).to.include({ ino, ctimeMs }).and.not.include({ ino: before.ino });
  });

  it('keep their contents when only the mode is declared, or contents are ignored', async () => {
    host.put('/f', 'theirs');
    await converge(file({ mode: '0604' }));
    await converge(file({ contents: 'ours', mode: '0640' }, '/f', { ignore: ['contents'] }));
    expect([host.read('/f'), host.mode('/f')]).to.deep.equal(['theirs', '640']);
  });

  asRoot('keep their mode and owner when only the contents change', async () => {
    host.put('/f', 'old');
    chownSync(host.at('/f'), 1234, 5678);
    chmodSync(host.at('/f'), 0o4750);
    await converge(file({ contents: 'new' }));
    expect([host.mode('/f'), host.stat('/f').uid, host.stat('/f').gid]).to.deep.equal([
      '4750',
      1234,
      5678,
    ]);
  });

  asRoot('keep mode 4755 when the owner changes only if it is declared', async () => {
    host.put('/etc/passwd', 'app:x:1234:1::/:/bin/false\nalias:x:1234:1::/:/bin/false\n');
    for (const props of [{ owner: 'app' }, { owner: 'alias', mode: '4755' }, { owner: 1234 }]) {
      host.put('/f');
      chownSync(host.at('/f'), 0, 0);
      chmodSync(host.at('/f'), 0o4755);
      await converge(file(props));
      expect([host.mode('/f'), host.stat('/f').uid]).to.deep.equal([props.mode ?? '755', 1234]);
    }
  });

  asRoot('change the owner of a link without touching its target', async () => {
    host.put('/f');
    await converge(host.stack((s) => s.add(Symlink, '/l', { target: 'f', owner: 7, group: '8' })));
    await converge(host.stack((s) => s.add(Symlink, '/l', { target: './f' })));
    expect([
      host.stat('/l').uid,
      host.stat('/l').gid,
      host.stat('/f').uid,
      readlinkSync(host.at('/l')),
    ]).to.deep.equal([7, 8, 0, './f']);
  });

  it('go by the accounts under the root, and refuse an unknown one in the plan', () =>
    failure(plan(file({ owner: 'daemon' })), 'NOT_FOUND', 'no user daemon'));

  it('are private if they are new and hold a secret', async () => {
    await converge(file({ contents: secret('s3cret') }));
    expect(host.mode('/f')).to.equal('600');
  });

  it('copy large binary content, and show its size and digest', async () => {
    const source = join(scratch(), 'blob');
    writeFileSync(source, Buffer.alloc(3_000_000, 0));
    const { steps } = await converge(file({ contents: resource.file(source) }));
    expect(steps[0].changes[0].expected).to.include({ $: 'bytes', size: 3_000_000 });
    expect(host.stat('/f').size).to.equal(3_000_000);
  });

  it('stay whole, with no temporary file beside them, if a write fails', async () => {
    const source = join(scratch(), 'blob');
    writeFileSync(source, Buffer.alloc(1_000_000));
    host.put('/f', 'old');
    await failure(
      apply(file({ contents: resource.file(source) }), {
        onEvent: ({ type }) => type === 'start' && rmSync(source),
      }),
      'RESOURCE_UNREADABLE',
    );
    expect([host.read('/f'), tree(host.root)]).to.deep.equal(['old', ['f']]);
  });

  it('never overwrite another kind of thing', async () => {
    host.put('/file');
    mkdirSync(host.at('/dir'));
    symlinkSync('file', host.at('/link'));
    symlinkSync('loop', host.at('/loop'));
    execFileSync('mkfifo', [host.at('/pipe')]);
    for (const path of ['/dir', '/link', '/pipe', '/file/below', '/loop/below'])
      await failure(plan(file({ contents: 'x' }, path)), 'OCCUPIED');
    await failure(
      plan(host.stack((s) => s.add(Symlink, '/file', { target: 'x' }))),
      'OCCUPIED',
      'is a regular file, not a symbolic link',
    );
  });

  it('refuse two names for one path', async () => {
    mkdirSync(host.at('/usr/lib'), { recursive: true });
    symlinkSync('usr/lib', host.at('/lib'));
    await failure(
      plan(host.stack((s) => ['/lib/f', '/usr//lib/f'].map((path) => s.add(File, path)))),
      'DUPLICATE_OBJECT',
    );
  });

  describe('when deleted', () => {
    const site = () =>
      host.stack((s) => [
        s.add(Directory, '/srv'),
        s.add(Directory, '/srv/app'),
        s.add(File, '/srv/app/deep/er/f'),
        s.add(Symlink, '/srv/l', { target: 'app' }),
      ]);

    it('leave nothing, not even the temporary file of a killed run', async () => {
      await apply(site());
      writeFileSync(tempPathOf(host.at('/srv/app/other')), 'half');
      expect((await destroy(site())).summary.delete).to.equal(4);
      expect(tree(host.root)).to.deep.equal([]);
    });

    it('never take a directory that holds foreign files, and the plan says so', async () => {
      await apply(site());
      host.put('/srv/app/deep/upload');
      const preview = await plan(site(), { destroy: true });
      expect(actions(preview)).to.deep.equal([
        'delete host.File//srv/app/deep/er/f',
        'delete host.Symlink//srv/l',
      ]);
      expect(preview.undeclared[1].reason).to.include('holds deep/upload');
      await apply(preview);
      expect(tree(host.at('/srv/app/deep'))).to.include('upload');
      await failure(
        plan(host.stack((s) => s.add(Directory, '/srv', {}, { absent: true }))),
        'DELETE_REFUSED',
      );
      rmSync(host.at('/srv/app/deep'), { recursive: true });
      await destroy(site());
      expect(tree(host.root)).to.deep.equal([]);
    });

    it('spare a directory that gets a file at the last moment', async () => {
      await apply(site());
      const result = await destroy(site(), {
        onEvent: ({ type }) => type === 'plan' && host.put('/srv/app/late'),
      });
      expect(tree(host.root)).to.include('srv/app/late');
      expect(result.undeclared).to.have.length(2);
    });

    it('spare a directory that gets a file after its last check', async () => {
      const stack = host.stack((s) => s.add(Directory, '/d'));
      await apply(stack);
      const { delete: remove } = Directory.prototype;
      Directory.prototype.delete = function (ctx) {
        host.put('/d/late');
        return remove.call(this, ctx);
      };
      const result = await destroy(stack).finally(() => (Directory.prototype.delete = remove));
      expect(tree(host.root)).to.deep.equal(['d', 'd/late']);
      expect(result.undeclared[0].reason).to.include('holds files');
    });

    it('spare a directory that holds an empty foreign one', async () => {
      await apply(site());
      mkdirSync(host.at('/srv/app/theirs'));
      await destroy(site());
      expect(tree(host.root)).to.include('srv/app/theirs');
    });

    it('spare a directory that still holds a declared file', async () => {
      await apply(host.stack((s) => [s.add(Directory, '/d'), s.add(File, '/d/f')]));
      expect((await apply(file({}, '/d/f'), { prune: true })).steps).to.deep.equal([]);
    });

    it('spare a file that is declared by another path, and what a moved link now leads to', async () => {
      host.put('/v2/theirs');
      mkdirSync(host.at('/v1'));
      symlinkSync('v1', host.at('/current'));
      await apply(
        host.stack((s) => [s.add(File, '/current/kept'), s.add(File, '/current/theirs')]),
      );
      await apply(
        host.stack((s) => [s.add(File, '/v1/kept'), s.add(File, '/current/theirs')]),
        { prune: true },
      );
      rmSync(host.at('/current'));
      symlinkSync('v2', host.at('/current'));
      await apply(file({}, '/v1/kept'), { prune: true });
      expect(tree(host.root)).to.include.members(['v1/kept', 'v2/theirs']);
    });

    it('as absent go after the files in them that are pruned', async () => {
      await apply(host.stack((s) => [s.add(Directory, '/d'), s.add(File, '/d/f')]));
      await apply(
        host.stack((s) => s.add(Directory, '/d', {}, { absent: true })),
        { prune: true },
      );
      expect(tree(host.root)).to.deep.equal([]);
    });

    it('as absent go children first', async () => {
      host.put('/d/f');
      await converge(
        host.stack((s) => [
          s.add(Directory, '/d', {}, { absent: true }),
          s.add(File, '/d/f', {}, { absent: true }),
        ]),
      );
      expect(tree(host.root)).to.deep.equal([]);
    });
  });
});
