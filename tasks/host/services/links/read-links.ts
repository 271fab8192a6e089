// Reads the links of a unit as its files will be once the tasks of the run have written them.
import { isKnown, type Context } from '../../../../src/index.js';
import { Host, realPathOf } from '../../system/host.js';
import { plannedContents } from '../../files/planned-contents.js';
import type { DeclaredUnits } from '../declared-units.js';
import { ownMasksOf } from '../masks.js';
import { UnitFiles } from '../unit-files.js';
import { fileNamesOf } from '../unit-names.js';
import {
  installationOf,
  literalOf,
  UNREADABLE,
  type Change,
  type ChangesOf,
  type Installation,
  type LinkOwners,
} from './installation.js';
import { readRecord } from './link-record.js';
import { UnitLinks } from './unit-links.js';

/** By stack and unit, what [Install] asked for when the run was planned. */
const planned = new WeakMap<DeclaredUnits, Map<string, LinkOwners>>();

export interface LinkQuery {
  readonly unit: string;
  readonly declared: DeclaredUnits | undefined;
  /** Changes to the unit's own files that the asking task is about to make. */
  readonly changes?: ReadonlyMap<string, Change> | undefined;
  /** Whether the unit's masks are about to go. */
  readonly unmasks?: boolean | undefined;
}

/** Those that earlier tasks have planned, and that the asking one has. In an apply, the former are made. */
async function ownChanges(
  ctx: Context,
  { unit, declared, changes }: LinkQuery,
): Promise<Map<string, Change>> {
  const sources = declared?.sourcesOf(unit) ?? [];
  const contents = ctx.phase === 'plan' ? await plannedContents(ctx) : undefined;
  const entries = sources.map(async ({ task, path, absent }): Promise<[string, Change][]> => {
    if (absent) return task === declared?.services.get(unit)?.task ? [] : [[path, undefined]];
    const next = contents?.get(await realPathOf(ctx, path));
    return next ? [[path, next]] : [];
  });
  return new Map([...(await Promise.all(entries)).flat(), ...(changes ?? [])]);
}

/** No order is set between the units that Also joins, so the others are taken as they are declared. */
const changesOfOther = (declared: DeclaredUnits | undefined, unit: string): [string, Change][] =>
  (declared?.sourcesOf(unit) ?? []).flatMap((source) =>
    source.absent
      ? [[source.path, undefined]]
      : literalOf(source)
        ? [[source.path, literalOf(source)]]
        : [],
  );

/** Without the right to read a secret drop-in, the links are left to systemctl. */
function unlessDenied(ctx: Context, reading: Promise<Installation>): Promise<Installation> {
  return reading.catch((error: unknown) => {
    if (ctx.use(Host).classify(error) === 'denied') return UNREADABLE;
    throw error;
  });
}

export async function readLinks(ctx: Context, query: LinkQuery): Promise<UnitLinks> {
  const { unit, declared } = query;
  const [files, record, changes] = await Promise.all([
    UnitFiles.read(ctx),
    readRecord(ctx, unit),
    ownChanges(ctx, query),
  ]);
  const masks = query.unmasks ? ownMasksOf(files, unit) : [];
  const read = (own: ReadonlyMap<string, Change>): Promise<Installation> => {
    const changesOf: ChangesOf = async (one) => {
      if (one === unit)
        return new Map([...masks.map((path) => [path, undefined] as const), ...own]);
      const sharesFiles = fileNamesOf(one).some((name) => fileNamesOf(unit).includes(name));
      return sharesFiles ? own : new Map(changesOfOther(declared, one));
    };
    return unlessDenied(ctx, installationOf(ctx, files, unit, changesOf));
  };
  const isForeseen = isKnown([...changes.values()]);
  const [present, future] = await Promise.all([
    read(new Map()),
    isForeseen && changes.size > 0 ? read(changes) : undefined,
  ]);
  const seen = (declared && planned.get(declared)) ?? new Map<string, LinkOwners>();
  if (declared && ctx.phase === 'plan') planned.set(declared, seen.set(unit, present.links));
  const mayBeEdited =
    ctx.phase === 'plan' && ctx.provisional && !!declared?.installLinesOf(unit).length;
  return new UnitLinks({
    unit,
    declared,
    files,
    record,
    present,
    wanted: future ?? present,
    atPlan: seen.get(unit),
    isForeseen: isForeseen && !mayBeEdited,
  });
}
