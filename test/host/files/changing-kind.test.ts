import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { apply, loadPlan, plan, type Stack } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { Archive, Directory, File, Keypair, Symlink } from '../../../tasks/host/index.js';
import { actions, failure } from '../../support/expect.js';
import { converge, scratchHost } from '../../support/host.js';
import { scratch } from '../../support/scratch.js';

function archive() {
  const dir = scratch();
  writeFileSync(join(dir, 'm'), 'member');
  execFileSync('tar', ['-czf', 'a.tgz', 'm'], { cwd: dir });
  const source = join(dir, 'a.tgz');
  return { source, sha256: createHash('sha256').update(readFileSync(source)).digest('hex') };
}

/** Declares paths as `ls -F` would show them: `/dir/`, `/link -> target` and `/file`. */
const declare = (paths: string[]) => (stack: Stack) => {
  for (const path of paths) {
    const [name = '', target] = path.split(' -> ');
    if (target) stack.add(Symlink, name, { target });
    else if (path.endsWith('/')) stack.add(Directory, path.slice(0, -1));
    else if (path.endsWith(' archive')) stack.add(Archive, path.split(' ')[0]!, archive());
    else if (path.endsWith(' key')) stack.add(Keypair, path.split(' ')[0]!);
    else stack.add(File, path, { contents: path });
  }
};

describe('a path that changes its kind', () => {
  let host: ReturnType<typeof scratchHost>;
  beforeEach(() => (host = scratchHost()));
  const stack = (...paths: string[]) => host.stack(declare(paths));
  const listing = (dir = ''): string[] =>
    readdirSync(host.at(dir), { withFileTypes: true }).flatMap((entry) => {
      const path = `${dir}/${entry.name}`;
      if (entry.isSymbolicLink()) return `${path} -> ${readlinkSync(host.at(path))}`;
      return entry.isDirectory() ? [`${path}/`, ...listing(path)] : path;
    });

  const CHANGES: Record<string, [before: string[], after: string[], onDisk?: string[]]> = {
    'a file to a link': [['/a'], ['/a -> t']],
    'a link to a file': [['/a -> t'], ['/a']],
    'a file to a directory with files': [['/a'], ['/a/', '/a/b']],
    'a file to a file below it': [['/a'], ['/a/b/c'], ['/a/', '/a/b/', '/a/b/c']],
    'a file to a key': [['/a'], ['/a key'], ['/a']],
    'a file to an archive': [['/a'], ['/a archive'], ['/a/', '/a/.trueup-archive.json', '/a/m']],
    'a file to a link with a file declared through it': [
      ['/a'],
      ['/t/', '/a -> t', '/a/b'],
      ['/a -> t', '/t/', '/t/b'],
    ],
    'a directory with files to a file': [['/a/', '/a/b', '/a/c/d', '/a/e/'], ['/a']],
    'a directory with an archive to a link': [['/a/', '/a archive'], ['/a -> t']],
    'a directory to a link, with its files declared through that': [
      ['/a/', '/a/b', '/a/old'],
      ['/t/', '/a -> t', '/a/b', '/a/new'],
      ['/a -> t', '/t/', '/t/b', '/t/new'],
    ],
    'a link to a directory with files': [
      ['/t/', '/t/b', '/a -> t'],
      ['/t/', '/t/b', '/a/', '/a/b', '/a/c/', '/a/c/d'],
    ],
    'a link to a directory, with the files that were declared through it': [
      ['/t/', '/a -> t', '/a/b', '/a/old'],
      ['/t/', '/a/', '/a/b'],
    ],
  };
  for (const [title, [before, after, onDisk = after]] of Object.entries(CHANGES)) {
    it(`goes from ${title} in one prune, and not without`, async () => {
      await apply(stack(...before));
      const was = listing();
      const next = stack(...after);
      await failure(apply(next), 'OCCUPIED', 'prune');
      expect(listing()).to.eql(was);
      await apply(loadPlan(next, (await plan(next, { prune: true })).serialize()));
      expect(listing()).to.have.members(onDisk);
      assertPlan(await plan(next, { prune: true }), {});
    });
  }

  it('says in the plan what goes first', async () => {
    await apply(stack('/a'));
    const { steps } = await plan(stack('/a -> t'), { prune: true });
    expect(steps.map(({ action, before }) => [action, before])).to.eql([
      ['delete', ['host.Symlink//a']],
      ['create', undefined],
    ]);
  });

  const REFUSALS: Record<string, [before: string[], foreign: string[], after: string[]]> = {
    "a file that is not the stack's": [['/x'], ['/a'], ['/a -> t']],
    'a directory with a foreign file': [['/a/', '/a/b'], ['/a/c/d'], ['/a']],
    'a directory that was never declared': [['/a/b'], [], ['/a']],
  };
  for (const [title, [before, foreign, after]] of Object.entries(REFUSALS)) {
    it(`touches nothing if what is in the way is ${title}`, async () => {
      await apply(stack(...before));
      for (const path of foreign) host.put(path);
      const was = listing();
      await failure(apply(stack(...after), { prune: true }), 'OCCUPIED');
      expect(listing()).to.eql(was);
    });
  }

  it('is no clash for a link that stays to have files declared through it', async () => {
    await converge(stack('/t/', '/a -> t', '/a/old'));
    await apply(stack('/t/', '/u/', '/a -> u', '/a/b'));
    const result = await apply(stack('/t/', '/u/', '/a -> u', '/a/c'), { prune: true });
    expect(actions(result)).to.eql(['delete host.File//a/b', 'create host.File//a/c']);
  });

  it('empties a directory first, although its files were recorded before it', async () => {
    await apply(stack('/a/b', '/a/c/d'));
    const adopted = host.stack((s) => s.add(Directory, '/a', {}, { adopt: true }));
    await apply(adopted);
    await apply(stack('/a -> t'), { prune: true });
    expect(listing()).to.eql(['/a -> t']);
  });
});
