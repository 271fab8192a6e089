import { posix } from 'node:path';
import { TrueupError, type Context, type Task } from '../../../src/index.js';
import { Host, hostCache } from '../system/host.js';
import type { Entry, FileType } from '../system/machine.js';
import { cleanPath, describeType, occupied } from '../system/paths.js';
import { isAbsent } from './declaration.js';
import { routeTo } from './routes.js';

/** For a task that finds another kind of thing at its path. The system may need a link, as it does /bin. */
export async function otherKindError(
  ctx: Context,
  task: Task,
  entry: Entry,
  type: FileType,
): Promise<TrueupError> {
  const detail = `${task.name} is a ${describeType(entry.type)}, not a ${describeType(type)}.`;
  if (isAbsent(task))
    return new TrueupError('OCCUPIED', detail, {
      hint: 'Nothing was deleted. To remove whatever is there, declare a File or a Directory with anyKind: true.',
    });
  if (entry.type !== 'symlink') return occupied(detail);
  const route = await routeTo(ctx, await hostCache(ctx), cleanPath(task.name), {
    follow: true,
  }).catch(() => undefined);
  if (!route || route.obstacle) return occupied(detail);
  const target = `/${posix.relative(await ctx.use(Host).realRoot(), route.real)}`;
  return new TrueupError('OCCUPIED', detail, {
    hint: `Nothing was overwritten. Declare ${target}, which it leads to. If this stack made the link, and it is to go, apply with --prune.`,
  });
}
