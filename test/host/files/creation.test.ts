import { mkdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { expect } from 'chai';
import { apply, destroy, plan, task } from '../../../src/index.js';
import { Certificate, Directory, File, Keypair, Symlink } from '../../../tasks/host/index.js';
import { ensureDirectory } from '../../../tasks/host/system/local/writes/directories.js';
import { failure } from '../../support/expect.js';
import { scratchHost } from '../../support/host.js';
import { tree } from '../../support/scratch.js';

let meanwhile: (() => unknown) | undefined;

/** The same type, but `meanwhile` runs between its last read and its first write. */
function overtaken(Base: any): any {
  @task(`test.Overtaken${Base.name}`)
  class Overtaken extends Base {
    async apply(...args: unknown[]) {
      const work = meanwhile;
      meanwhile = undefined;
      await work?.();
      return super.apply(...args);
    }
  }
  return Overtaken;
}

describe('creating a path', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const file = { make: () => host.put('/a', 'theirs'), read: () => host.read('/a') };
  const link = {
    make: () => symlinkSync('theirs', host.at('/a')),
    read: () => readlinkSync(host.at('/a')),
  };
  const directory = { make: () => mkdirSync(host.at('/a'), 0o700), read: () => host.mode('/a') };
  const LateDirectory = overtaken(Directory);

  for (const [Class, props, other, intact] of [
    [overtaken(File), () => ({ contents: 'ours' }), file, 'theirs'],
    [overtaken(Keypair), () => ({}), file, 'theirs'],
    [
      overtaken(Certificate),
      (s) => ({ key: s.add(Keypair, '/k'), commonName: 'x' }),
      file,
      'theirs',
    ],
    [overtaken(Symlink), () => ({ target: 'ours' }), link, 'theirs'],
    [LateDirectory, () => ({ mode: '0755' }), directory, '700'],
  ] as any) {
    const type = Object.getPrototypeOf(Class).name;
    it(`a ${type} neither overwrites nor owns what has appeared since the plan`, async () => {
      const reviewed = await plan(host.stack((s) => s.add(Class, '/a', props(s))));
      meanwhile = other.make;
      const { code } = await apply(reviewed).catch((error) => error);
      expect(code).to.be.oneOf(['OCCUPIED', 'PLAN_STALE']);
      await destroy(host.stack());
      expect([tree(host.root), other.read()]).to.eql([['a'], intact]);
    });
  }

  it('does not overwrite a file that appears while the contents are being written', async () => {
    const validate = ['sh', '-c', 'echo theirs > a', '{}'];
    const reviewed = await plan(host.stack((s) => s.add(File, '/a', { contents: 'x', validate })));
    await failure(apply(reviewed), 'OCCUPIED');
    expect([tree(host.root), host.read('/a')]).to.eql([['a'], 'theirs\n']);
  });

  it('takes a directory that trueup has just made as the parent of something else', async () => {
    meanwhile = () => ensureDirectory(host.at('/a/b'));
    await apply(await plan(host.stack((s) => s.add(LateDirectory, '/a', { mode: '0710' }))));
    expect(host.mode('/a')).to.equal('710');
  });
});
