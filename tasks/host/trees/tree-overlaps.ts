// Keeps a `Tree` and the other tasks in its folder from undoing each other.
import { posix } from 'node:path';
import { TrueupError, type Context, type Task } from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { addressOf, hostCache } from '../system/host.js';
import { localMachine } from '../system/local/local-machine.js';
import { claimsIn } from '../files/members.js';
import { some } from './compare-members.js';
import type { Location } from './folder-task.js';
import type { MirrorSettings } from './tree-mirror.js';

/** Tells the tasks that are planned later which paths are the tree's, and refuses those of others. */
export async function claimMembers(
  ctx: Context,
  tree: Task,
  folder: string,
  { source, isExcluded }: MirrorSettings,
  declaredAbsent: ReadonlySet<string>,
): Promise<void> {
  const [from, to] = [localMachine.addressOf(source.path), addressOf(ctx, folder)];
  const inner = `${to}/`.startsWith(posix.join(from, '/')) ? posix.relative(from, to) : undefined;
  if (inner === '' || (inner !== undefined && !isExcluded(inner, true)))
    throw invalid(
      `${tree.name} lies in its own source, so it would be copied into itself.`,
      'Choose another folder, or add this one to exclude.',
    );
  const absent = [...declaredAbsent].filter((path) => source.members.has(path));
  if (absent.length > 0)
    throw invalid(
      `The source has ${some(absent)}, which another task declares absent.`,
      'Add it to exclude.',
    );
  if (ctx.phase !== 'plan') return;
  const claims = claimsIn(await hostCache(ctx));
  for (const [path, { entry }] of source.members) {
    const [real, isDirectory] = [posix.join(folder, path), entry.type === 'directory'];
    const other = claims.get(real);
    if (other && other.task !== ctx.task && !(other.isDirectory && isDirectory))
      throw invalid(
        `${other.task} has ${path} in its source too, so the two would undo each other.`,
        'Add it to the exclude of one of them.',
      );
    claims.set(real, { task: ctx.task, isDirectory });
  }
}

/** Another stack's files would look like ones that have left the source, and be removed. */
export function refuseAnotherStacks(ctx: Context, { manifest }: Location): void {
  const { stack, place } = ctx.installation;
  const named = manifest?.installation;
  if (!named || ctx.owned || ctx.readOnly) return;
  if (named.stack === stack && (named.place ?? place) === place) return;
  const where = named.place === undefined ? '' : ` (${named.place})`;
  throw new TrueupError('NOT_OWNED', `The folder has a tree of the stack ${named.stack}${where}.`, {
    hint: 'To take over that tree and its files, add { adopt: true }.',
  });
}
