// Removing whatever is at a path, which may be a directory with all that it holds.
import { posix } from 'node:path';
import { TrueupError, type Blocker, type Context } from '../../../../src/index.js';
import { refuseIfNeeded } from '../../system/errors.js';
import { addressOf, Host, machineOf } from '../../system/host.js';
import type { Entry } from '../../system/machine.js';
import { describeType, normalizePath } from '../../system/paths.js';
import { programFailed } from '../../system/programs.js';
import {
  blockersIn,
  refuseIfHoldsForeign,
  removeEmptyTree,
} from '../deletion/directory-contents.js';
import { refuseIfKeptByOthers } from '../deletion/kept-paths.js';
import type { DeclaredPath } from './declared-paths.js';
import { declaredBelow } from './spared-paths.js';
import { abridge, mountPoints, shownPath, THE_REST, walk } from './walk.js';

/** On most systems /bin, /sbin and /lib are links to their namesakes in /usr. */
const SYSTEM_DIRECTORY =
  /^\/(|boot|dev|etc|home|media|mnt|opt|proc|root|run|srv|sys|tmp|usr|var|(usr\/)?(s?bin|lib(32|64|x32)?))$/;

export interface Removal {
  /** The real path, and the one that is declared. */
  readonly path: string;
  readonly name: string;
  /** Whether a directory goes with all that it holds. */
  readonly recursive: boolean;
  readonly declared: readonly DeclaredPath[];
}

const describe = ({ type, target }: Entry): string =>
  describeType(type) + (target === undefined ? '' : ` to ${target}`);

const refusal = (detail: string, hint: string): TrueupError =>
  new TrueupError('DELETE_REFUSED', detail, { hint });

/** What a plan shows of all that goes. */
export async function describeRemoval(
  ctx: Context,
  removal: Removal,
  entry: Entry,
): Promise<[string, string][]> {
  const { path: top, recursive } = removal;
  // A refused tree may be the whole system, so it is not walked.
  const walks = recursive && !(await isSystemDirectory(ctx, removal));
  const entries = walks ? [...(await walk(ctx, top)).entries] : [];
  const { listed, rest } = abridge(
    entries,
    ([path, one]) => `${path.slice(top.length)} ${describe(one)}`,
  );
  const rows = listed.map(([path, one]): [string, string] => [shownPath(top, path), describe(one)]);
  if (rest) rows.push([THE_REST, rest]);
  return [['kind', describe(entry)], ...rows];
}

async function isSystemDirectory(ctx: Context, { path, name }: Removal): Promise<boolean> {
  const real = `/${posix.relative(await ctx.use(Host).realRoot(undefined), path)}`;
  return [real, normalizePath(name)].some((one) => SYSTEM_DIRECTORY.test(one));
}

/** The stack's own objects in a directory go first if the run deletes them, and else keep it. */
export async function blockersOfRemoval(ctx: Context, removal: Removal): Promise<Blocker[]> {
  const { path: top, name, recursive } = removal;
  if (await isSystemDirectory(ctx, removal)) return [];
  if (!recursive) return blockersIn(ctx, top, name, { absent: true });
  return Array.from((await walk(ctx, top)).entries.keys(), (path) => ({
    label: posix.join(name, path.slice(top.length)),
    address: addressOf(ctx, path),
    goesAlong: true,
  }));
}

export async function checkRemoval(
  ctx: Context,
  removal: Removal,
  doomed: ReadonlySet<string>,
): Promise<void> {
  const { path: top, name, recursive } = removal;
  const machine = machineOf(ctx);
  const [entry, mounts] = await Promise.all([machine.stat(top), mountPoints(ctx)]);
  if (!entry) return;
  if (await isSystemDirectory(ctx, removal)) {
    const matters =
      entry.type === 'directory' ? (await machine.list(top)).size > 0 : entry.type === 'symlink';
    if (matters || normalizePath(name) === '/')
      throw refusal(
        `${name} is a system directory, which is never removed.`,
        'Name the paths in it that are to go.',
      );
  }
  if (mounts.has(top)) throw refusal('It is a mount point.', 'Unmount it first.');
  refuseIfNeeded(ctx.neededBy(addressOf(ctx, top)));
  if (entry.type !== 'directory') return;
  if (!recursive)
    return refuseIfHoldsForeign(ctx, top, doomed, 'To remove that too, add recursive: true.');

  const [walked, declared] = await Promise.all([
    walk(ctx, top),
    declaredBelow(ctx, top, removal.declared),
  ]);
  const [mounted] = walked.mountPoints;
  if (mounted !== undefined)
    throw refusal(
      `It holds the mount point ${posix.relative(top, mounted)}.`,
      'Unmount that first.',
    );
  for (const path of walked.entries.keys()) {
    const task = ctx.neededBy(addressOf(ctx, path));
    if (task !== undefined)
      throw refusal(
        `It holds ${posix.relative(top, path)}, which ${task} needs.`,
        'Remove that task too.',
      );
  }
  await refuseIfKeptByOthers(ctx, walked.entries.keys());
  // The run may leave that task out, or its path may be yet to be made.
  const wanted = declared.find(
    ({ path, absent, creates }) => creates || (!absent && walked.entries.has(path)),
  );
  if (wanted) throw refusal(`${wanted.name} is declared, and lies in it.`, 'Remove that task too.');
}

export async function remove(ctx: Context, { path, recursive }: Removal): Promise<void> {
  const machine = machineOf(ctx);
  if ((await machine.stat(path))?.type === 'directory') {
    if (!recursive) return removeEmptyTree(ctx, path);
    ctx.assertWritable(`delete ${path}`);
    // rm descends by descriptor, so a directory that is swapped for a link meanwhile cannot lead it out.
    const result = await machine.run(['rm', '-rf', '--', path], { signal: ctx.signal });
    if (result.status !== 0) throw programFailed('rm', result);
  }
  // After rm, this only makes the removal durable.
  await machine.removeFile(ctx, path);
}
