// A link that [Install] used to ask for looks just like one that `systemctl add-wants` made. So what
// it asked for is written down on the host, before the stack changes it.
import type { Context } from '../../../../src/index.js';
import { Host } from '../../system/host.js';
import type { LinkOwners } from './installation.js';

export interface LinkRecord {
  readonly links: LinkOwners;
  /** True while the links are being changed. `links` then has both the old ones and the new. */
  readonly pending?: true | undefined;
}

const pathOf = (unit: string): string => `/var/lib/trueup/units/${unit}.json`;

function ownersFrom(value: unknown): LinkOwners | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  return new Map(Object.entries(value).map(([path, unit]) => [path, String(unit)]));
}

/** A record that is damaged counts as none, so its links stay. */
export async function readRecord(ctx: Context, unit: string): Promise<LinkRecord | undefined> {
  const text = (await ctx.use(Host).readFile(ctx, pathOf(unit)))?.toString();
  try {
    const stored = JSON.parse(text ?? '{}') as Record<string, unknown>;
    const links = ownersFrom(stored.links);
    return links && { links, pending: stored.pending === true || undefined };
  } catch {
    return undefined;
  }
}

const textOf = (record: LinkRecord | undefined): string | undefined =>
  record &&
  JSON.stringify({
    links: Object.fromEntries(record.links),
    pending: record.pending,
  });

/** Writes or removes the record, if it differs from `former`. */
export async function saveRecord(
  ctx: Context,
  unit: string,
  record: LinkRecord | undefined,
  former: LinkRecord | undefined,
): Promise<void> {
  const host = ctx.use(Host);
  const text = textOf(record);
  if (text === textOf(former)) return;
  if (text === undefined) await host.removeFile(ctx, pathOf(unit));
  else await host.writeFile(ctx, pathOf(unit), `${text}\n`, { mode: 0o644 });
}
