// Each function that changes links resolves to whether it did so behind systemd's back.
import { posix } from 'node:path';
import type { Context } from '../../../../src/index.js';
import { addressOf, machineOf, realPathOf } from '../../system/host.js';
import { control } from '../systemctl.js';
import { UnitFiles } from '../unit-files.js';
import { UNIT_DIR } from '../unit-names.js';
import { saveRecord } from './link-record.js';
import { readLinks, type LinkQuery } from './read-links.js';
import type { Links, UnitLinks } from './unit-links.js';

/** Units share the folders of links, and one that empties a folder removes it. */
const inTurn = (ctx: Context, work: () => Promise<boolean>): Promise<boolean> =>
  ctx.exclusive('host unit links', work);

async function write(ctx: Context, made: Links, removed: Iterable<string>): Promise<boolean> {
  const machine = machineOf(ctx);
  const realOf = (path: string): Promise<string> => realPathOf(ctx, `${UNIT_DIR}/${path}`);
  // New links come first, so that a unit is enabled at every moment.
  for (const [path, target] of made)
    await machine.writeLink(ctx, await realOf(path), target, { replace: true });
  const paths = [...removed];
  for (const path of paths) {
    const real = await realOf(path);
    await machine.removeFile(ctx, real);
    const folder = posix.dirname(real);
    if (path.includes('/') && !ctx.neededBy(addressOf(ctx, folder)))
      await machine.removeDirectory(ctx, folder);
  }
  return made.size + paths.length > 0;
}

/** Call this before a unit's files change, so that the next run knows its stale links after a kill. */
export async function rememberLinks(ctx: Context, query: LinkQuery): Promise<void> {
  const links = await readLinks(ctx, query);
  const { record } = links.facts;
  if (links.isEnabled)
    await saveRecord(ctx, query.unit, { ...record, links: links.former }, record);
}

/** Gives an enabled unit the links that `systemctl reenable` would, but takes only those known to be stale. */
async function follow(
  ctx: Context,
  links: UnitLinks,
  { repairs }: { repairs: boolean },
): Promise<boolean> {
  const { unit, wanted } = links.facts;
  let { record } = links.facts;
  const { missing, stale } = links.changes;
  const differs = missing.size + stale.size > 0 && (repairs || links.hasChanged);
  if (differs && links.hasChanged) {
    const during = { links: new Map([...links.former, ...wanted.links]), pending: true } as const;
    await saveRecord(ctx, unit, during, record);
    record = during;
  }
  if (differs) await write(ctx, new Map([...missing, ...links.overridden]), stale.keys());
  if (wanted.hasFile)
    await saveRecord(ctx, unit, links.isTracked ? { links: wanted.links } : undefined, record);
  return differs;
}

/** Without `repairs`, a missing link is made only if [Install] has changed. A disabled unit stays so. */
export const followInstall = (
  ctx: Context,
  query: LinkQuery,
  options: { repairs: boolean },
): Promise<boolean> =>
  inTurn(ctx, async () => {
    const links = await readLinks(ctx, query);
    return (options.repairs || links.isEnabled) && follow(ctx, links, options);
  });

/** Points the links that lead to a unit's file at `target`, or without one removes them. */
export const redirectLinks = (
  ctx: Context,
  unit: string,
  target: string | undefined,
): Promise<boolean> =>
  inTurn(ctx, async () => {
    const paths = (await UnitFiles.read(ctx)).linksTo(unit);
    if (target === undefined) return write(ctx, new Map(), paths);
    return write(ctx, new Map(paths.map((path) => [path, target])), []);
  });

export const enable = (ctx: Context, query: LinkQuery): Promise<boolean> =>
  inTurn(ctx, async () => {
    if (!(await readLinks(ctx, query)).reachesOthers) await control(ctx, 'enable', query.unit);
    // A unit in Also may have yet to be written, and systemctl then leaves its links out.
    return follow(ctx, await readLinks(ctx, query), { repairs: true });
  });

export const disable = (ctx: Context, query: LinkQuery): Promise<boolean> =>
  inTurn(ctx, async () => {
    if (!(await readLinks(ctx, query)).disableGoesTooFar) await control(ctx, 'disable', query.unit);
    const links = await readLinks(ctx, query);
    const wrote = await write(ctx, new Map(), links.enabling);
    await saveRecord(ctx, query.unit, undefined, links.facts.record);
    return wrote;
  });
