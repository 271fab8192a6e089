import type { Context, Resource } from '../../../src/index.js';
import type { DeclaredUnits } from './declared-units.js';
import { readLinks, type LinkQuery } from './links/read-links.js';
import type { UnitLinks } from './links/unit-links.js';
import { isMasked } from './masks.js';
import { UnitQueries } from './unit-queries.js';

/** The fields of a `Service`. In a plan, they may be known only after apply. */
export interface UnitFields {
  unit?: Resource | undefined;
  enabled?: boolean | undefined;
  running?: boolean | undefined;
  masked?: boolean | undefined;
}

export interface WantedUnit extends Readonly<UnitFields> {
  readonly id: string;
  readonly declared: DeclaredUnits | undefined;
  readonly refresh?: 'restart' | 'reload';
}

export interface UnitState {
  /** What `is-enabled` says. Undefined if there is no such unit. */
  readonly file: string | undefined;
  /** What `is-active` says. Undefined where no systemd runs. */
  readonly active: string | undefined;
  readonly links: UnitLinks;
  readonly enabled: boolean;
}

export const queriesFor = (ctx: Context, { id, declared }: WantedUnit): UnitQueries =>
  new UnitQueries(ctx, id, declared);

export const linkQueryFor = ({ id, declared, masked }: WantedUnit): LinkQuery => ({
  unit: id,
  declared,
  unmasks: masked === false,
});

export async function readUnit(ctx: Context, wanted: WantedUnit): Promise<UnitState> {
  const queries = queriesFor(ctx, wanted);
  const [file, active, links] = await Promise.all([
    queries.fileState(),
    queries.activeState(),
    readLinks(ctx, linkQueryFor(wanted)),
  ]);
  // systemctl says `indirect` whether or not the units in Also are enabled, and sees no links behind a mask.
  const behindMask = isMasked(file) && links.foreign.some((path) => path.endsWith(`/${wanted.id}`));
  return { file, active, links, enabled: file === 'enabled' || links.isEnabled || behindMask };
}
