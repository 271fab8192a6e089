// What the files that systemd reads will hold, so that the plan of a service can follow from them.
import type { Context, Resource } from '../../../src/index.js';
import { realPathOf } from '../system/host.js';

/** By real path, the contents that this plan writes. They may be known only after apply. */
export const plannedContents = (ctx: Context): Promise<Map<string, Resource>> =>
  ctx.share('host planned contents', async () => new Map<string, Resource>());

/** For `checkChanges`, with the new contents of a file if they differ. */
export async function notePlannedContents(
  ctx: Context,
  path: string,
  contents: Resource | undefined,
): Promise<void> {
  if (!contents || ctx.phase !== 'plan' || ctx.readOnly || !path.includes('/systemd/')) return;
  (await plannedContents(ctx)).set(await realPathOf(ctx, path), contents);
}
