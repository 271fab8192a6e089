import { once } from 'node:events';
import {
  chmodSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, destroy, output, plan } from '../../../src/index.js';
import { checkTask } from '../../../src/testing/index.js';
import { Archive, Directory, File } from '../../../tasks/host/index.js';
import { tempPathOf } from '../../../tasks/host/system/paths.js';
import { failure } from '../../support/expect.js';
import { asRoot, converge, scratchHost } from '../../support/host.js';
import { scratch, tree } from '../../support/scratch.js';
import { sourceOf, tarball } from './tarballs.js';

describe('archives', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const one = tarball({
    'app-1/bin/app': 'x'.repeat(200_000),
    'app-1/old/é': '',
    'app-1/conf': 'shipped',
    'app-1/link': { type: 'SymbolicLink', linkpath: 'bin/app' },
    'app-1/copy': { type: 'Link', linkpath: 'app-1/conf' },
  });
  const two = tarball({
    'app-2/bin/app': '2',
    'app-2/link/now-a-folder': '',
    'app-2/conf': 'shipped',
  });
  const archive = (props) => host.stack((s) => s.add(Archive, '/opt/app', props));
  const unpacked = () => tree(host.at('/opt/app')).filter((name) => !name.startsWith('.'));

  asRoot('pass checkTask', () =>
    checkTask(
      Archive,
      {
        name: '/opt/app',
        props: { ...one, strip: 1, exclude: [], owner: 1, group: 1 },
        changes: [two, { strip: 0 }, { exclude: ['old'] }, { owner: 2 }, { group: 2 }],
        drift: () => host.put('/opt/app/conf', 'edited'),
      },
      host.options,
    ),
  );

  it('unpack files, links and modes but no set-user-ID bit, and on an upgrade drop what is gone', async () => {
    await converge(archive({ ...one, strip: 1 }));
    expect([
      host.mode('/opt/app/bin/app'),
      readlinkSync(host.at('/opt/app/link')),
      host.read('/opt/app/copy'),
    ]).to.deep.equal(['755', 'bin/app', 'shipped']);
    host.put('/opt/app/bin/theirs');
    await converge(archive({ ...two, strip: 1 }));
    expect(unpacked()).to.deep.equal([
      'bin',
      'bin/app',
      'bin/theirs',
      'conf',
      'link',
      'link/now-a-folder',
    ]);
    await destroy(archive(two));
    expect(tree(host.at('/opt/app'))).to.deep.equal(['bin', 'bin/theirs']);
  });

  it('leave excluded files to other tasks, and go with their directory', async () => {
    const stack = host.stack((s) => [
      s.add(Directory, '/opt'),
      s.add(Archive, '/opt/app', { ...two, strip: 1, exclude: ['conf'] }),
      s.add(File, '/opt/app/conf', { contents: 'ours' }),
    ]);
    await converge(stack);
    await destroy(stack);
    expect(tree(host.root)).to.deep.equal([]);
  });

  it('take an exclude that is known only after apply', async () => {
    const stack = host.stack((s) => {
      const exclude = output(s.add(Directory, '/d'), 'mode').map(() => ['conf']);
      s.add(Archive, '/opt/app', { ...two, strip: 1, exclude });
    });
    await converge(stack);
    expect(unpacked()).to.include('bin/app').and.not.include('conf');
  });

  it('come from a URL, only to be unpacked, and only with the right digest', async () => {
    let requests = 0;
    const server = createServer(({ url }, response) => {
      if (url === '/encoded') response.setHeader('content-encoding', 'gzip');
      response.end((requests++, readFileSync(two.source)));
    }).listen(0, '127.0.0.1');
    await once(server, 'listening');
    try {
      const source = `http://127.0.0.1:${(server.address() as any).port}/a.tar.gz`;
      await failure(
        apply(archive({ source, sha256: one.sha256 })),
        'RESOURCE_UNREADABLE',
        two.sha256,
      );
      expect(tree(host.root)).to.deep.equal([]);
      await converge(archive({ ...two, source }));
      expect(requests).to.equal(2);
      await converge(archive({ ...two, strip: 1, source: new URL('/encoded', source).href }));
      expect(unpacked()).to.include('bin/app');
    } finally {
      server.close().closeAllConnections();
    }
  });

  it('with an entry that could land outside are refused whole', async () => {
    const outside = scratch();
    const unsafe = [
      { '../escape': 'x' },
      { 'a/../../escape': 'x' },
      { [`${outside}/escape`]: 'x' },
      { out: { type: 'SymbolicLink', linkpath: outside }, 'out/escape': 'x' },
      { 'out/escape': 'x', out: { type: 'SymbolicLink', linkpath: outside } },
      { hard: { type: 'Link', linkpath: '../../f' } },
      { hard: { type: 'Link', linkpath: 'not-in-the-archive' } },
      { pipe: { type: 'FIFO' } },
      { '.trueup-archive.json': '{}' },
    ];
    for (const entries of unsafe)
      await failure(
        apply(archive(tarball({ good: 'x', ...entries }))),
        'INVALID_VALUE',
        'The archive holds',
      );
    for (const bytes of [
      Buffer.from('<html>'.repeat(200)),
      readFileSync(one.source).subarray(0, 200),
    ]) {
      await failure(apply(archive(sourceOf(bytes))), 'INVALID_VALUE', 'not a tar.gz');
    }
    expect([tree(host.root), tree(outside)]).to.deep.equal([[], []]);
  });

  it('that are local and of another format are refused in the plan, by name', async () => {
    const formats = {
      xz: 'fd377a585a00',
      bzip2: '425a6839',
      zstd: '28b52ffd',
      zip: '504b0304',
      'not a tar.gz': '00ff',
    };
    for (const [name, magic] of Object.entries(formats))
      for (const size of [40, 2000]) {
        const bytes = Buffer.concat([Buffer.from(magic, 'hex'), Buffer.alloc(size, 'x')]);
        await failure(plan(archive(sourceOf(bytes))), 'INVALID_VALUE', name);
      }
    await converge(archive(tarball({ BZh9: '' })));
  });

  it('never write or delete through a link in their folder, nor over a foreign file', async () => {
    const outside = scratch();
    writeFileSync(join(outside, 'app'), 'theirs');
    const stack = archive({ ...two, strip: 1 });
    const swap = () => (
      rmSync(host.at('/opt/app/bin'), { recursive: true, force: true }),
      symlinkSync(outside, host.at('/opt/app/bin'))
    );
    host.put('/opt/app/conf', 'theirs');
    await failure(apply(stack), 'OCCUPIED', 'did not put there');
    rmSync(host.at('/opt/app/conf'));
    swap();
    await failure(apply(stack), 'OCCUPIED');
    rmSync(host.at('/opt/app/bin'));
    await converge(stack);
    swap();
    expect((await plan(stack)).summary.update).to.equal(1);
    await converge(stack);
    swap();
    await destroy(stack);
    expect(readFileSync(join(outside, 'app'), 'utf8')).to.equal('theirs');
  });

  it('leave an identical file that was there before', async () => {
    host.put('/opt/app/conf', 'shipped');
    chmodSync(host.at('/opt/app/conf'), 0o755);
    const stack = archive({ ...two, strip: 1 });
    await converge(stack);
    await destroy(stack);
    expect(unpacked()).to.deep.equal(['conf']);
  });

  it('leave a file that becomes excluded', async () => {
    await converge(archive({ ...two, strip: 1 }));
    await converge(archive({ ...two, strip: 1, exclude: ['conf'] }));
    expect(host.read('/opt/app/conf')).to.equal('shipped');
  });

  it('still own the files of an unpacking that failed halfway', async () => {
    const stack = archive(tarball({ first: '1', second: '2' }));
    const obstacle = tempPathOf(host.at('/opt/app/second'));
    mkdirSync(`${obstacle}/inner`, { recursive: true });
    await failure(apply(stack), 'TASK_FAILED');
    expect(unpacked()).to.deep.equal(['first']);
    rmSync(obstacle, { recursive: true });
    await converge(stack);
    await destroy(stack);
    expect(unpacked()).to.deep.equal([]);
  });

  it('neither trust nor remove a member that is now behind a link', async () => {
    const stack = archive(tarball({ 'bin/app': 'x' }));
    await converge(stack);
    renameSync(host.at('/opt/app/bin'), host.at('/opt/theirs'));
    symlinkSync('../theirs', host.at('/opt/app/bin'));
    const [{ changes }] = (await plan(stack)).steps;
    expect(changes.map(({ path }) => path)).to.include('files["bin/app"]');
    // An upgrade removes a member whose type changes, even if it was edited.
    await converge(archive(tarball({ 'bin/app': { type: 'SymbolicLink', linkpath: 'other' } })));
    expect(host.read('/opt/theirs/app')).to.equal('x');
  });
});
