// How a run names packages.
import type { Context, Holding } from '../../../src/index.js';
import { addressOf, realPathOf } from '../system/host.js';
import { managerOf } from './choose-manager.js';

/** What the address of every package of a host starts with. */
export const addressPrefix = async (ctx: Context): Promise<string> =>
  `${addressOf(ctx, await realPathOf(ctx, (await managerOf(ctx)).database))}#`;

/** The canonical names of the host's packages among some addresses. */
export async function packagesAmong(
  ctx: Context,
  addresses: ReadonlySet<string>,
): Promise<string[]> {
  const prefix = await addressPrefix(ctx);
  return [...addresses].flatMap((one) => (one.startsWith(prefix) ? one.slice(prefix.length) : []));
}

/** What a package holds. One that conflicts with it needs the same, `shared` with others that do. */
export const placeOf = (name: string, shared: boolean): Holding => ({
  pool: 'packages',
  name: `the place of ${name} among conflicting packages`,
  shared,
});
