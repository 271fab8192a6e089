// A deletion that takes paths along must spare those of other stacks, and of tasks that the run does not read.
import { posix } from 'node:path';
import { TrueupError, type Context } from '../../../../src/index.js';
import { addressOf, Host } from '../../system/host.js';

/** Real paths. A function is called only if any path could be kept, since listing may take long. */
type Paths = Iterable<string> | (() => Promise<Iterable<string>>);

/** By real path, why it has to stay. */
export async function pathsKeptByOthers(ctx: Context, paths: Paths): Promise<Map<string, string>> {
  const byAddress = new Map<string, string>();
  const kept = await ctx.keptByOthers(async () => {
    for (const path of typeof paths === 'function' ? await paths() : paths)
      byAddress.set(addressOf(ctx, path), path);
    return byAddress.keys();
  });
  return new Map(Array.from(kept, ([address, reason]) => [byAddress.get(address)!, reason]));
}

/** Refuses a deletion that would take a kept path along. `verb` completes "It …", before a path. */
export async function refuseIfKeptByOthers(
  ctx: Context,
  paths: Paths,
  verb = 'would delete',
): Promise<void> {
  const [first, ...more] = await pathsKeptByOthers(ctx, paths);
  if (!first) return;
  const [path, reason] = first;
  const name = `/${posix.relative(await ctx.use(Host).realRoot(undefined), path)}`;
  const rest = more.length > 0 ? ` ${more.length} more of the paths have to stay.` : '';
  throw new TrueupError('DELETE_REFUSED', `It ${verb} ${name}, and ${reason}.${rest}`, {
    hint: 'First delete that through its own task, or run trueup forget for it.',
  });
}
