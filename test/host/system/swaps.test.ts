import { chownSync, linkSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { execFileSync } from 'node:child_process';
import { expect } from 'chai';
import { TryAgainLater, type Context } from '../../../src/index.js';
import { localMachine as machine } from '../../../tasks/host/system/local/local-machine.js';
import { failure } from '../../support/expect.js';
import { needs, scratchHost } from '../../support/host.js';
import { tree } from '../../support/scratch.js';

describe('root, in a folder whose owner swaps things for links', () => {
  let host: ReturnType<typeof scratchHost>;
  before(function () {
    needs(this, ['mkfifo'], { root: true });
  });
  beforeEach(() => {
    host = scratchHost();
    host.put('/home/keys/f', 'old');
    host.put('/system/f', 'precious');
    mkdirSync(host.at('/system/d'));
    chownSync(host.at('/home'), 7, 7);
  });
  const ctx = { signal: new AbortController().signal, assertWritable() {} } as unknown as Context;
  const swap = () => {
    renameSync(host.at('/home/keys'), host.at('/home/moved'));
    symlinkSync(host.at('/system'), host.at('/home/keys'));
  };
  const assertUntouched = () =>
    expect([tree(host.at('/system')), host.read('/system/f'), host.stat('/system/f').uid]).to.eql([
      ['d', 'f'],
      'precious',
      0,
    ]);

  it('refuses every write through a link that has appeared', async () => {
    swap();
    const at = (name: string) => host.at(`/home/keys/${name}`);
    for (const write of [
      () => machine.writeFile(ctx, at('f'), [], { replace: true }),
      () => machine.writeFile(ctx, at('new/f'), [], {}),
      () => machine.writeLink(ctx, at('link'), 'f', {}),
      () => machine.makeDirectory(ctx, at('new')),
      () => machine.setAttributes(ctx, at('f'), { uid: 7 }),
      () => machine.removeFile(ctx, at('f')),
      () => machine.removeDirectory(ctx, at('d')),
    ])
      await failure(write, 'OCCUPIED', 'A link has appeared');
    assertUntouched();
  });

  it('finishes a write in the directory where it began', async () => {
    let validated = '';
    const validate = async (path: string) => ((validated = path), swap());
    const options = { replace: true, uid: 7, validate };
    await machine.writeFile(ctx, host.at('/home/keys/f'), [Buffer.from('new')], options);
    expect([tree(host.at('/home/moved')), host.read('/home/moved/f')]).to.eql([['f'], 'new']);
    expect(validated).to.include(host.at('/home/keys/'));
    assertUntouched();
  });

  it('changes the owner only of the file that it has seen', async () => {
    const path = host.at('/home/keys/f');
    const seen = await machine.stat(path);
    const change = () => machine.setAttributes(ctx, path, { uid: 7 }, seen).catch((error) => error);
    rmSync(path);
    expect(await change()).to.be.instanceOf(TryAgainLater);
    linkSync(host.at('/system/f'), path);
    expect(await change()).to.be.instanceOf(TryAgainLater);
    assertUntouched();
  });

  it('changes the owner of a link and of a pipe themselves', async () => {
    symlinkSync(host.at('/system/f'), host.at('/home/link'));
    execFileSync('mkfifo', [host.at('/home/pipe')]);
    for (const path of ['/home/link', '/home/pipe']) {
      const seen = await machine.stat(host.at(path));
      await machine.setAttributes(ctx, host.at(path), { uid: 7, mode: 0o600 }, seen);
      expect(host.stat(path).uid).to.equal(7);
    }
    expect([host.mode('/home/pipe'), host.mode('/system/f')]).to.eql(['600', '644']);
    assertUntouched();
  });
});
