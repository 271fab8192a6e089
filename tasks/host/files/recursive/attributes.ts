// An owner, a group and a mode for all that is below a directory.
import { posix } from 'node:path';
import { isKnown, type ChangeSet, type Context } from '../../../../src/index.js';
import { nameOf, type Account, type Database } from '../../accounts/database.js';
import { addressOf, machineOf } from '../../system/host.js';
import type { Attributes, Entry } from '../../system/machine.js';
import { isTempFile } from '../../system/paths.js';
import { noteLostCapabilities } from '../capabilities.js';
import { modeAfterChown, modeOf } from '../modes.js';
import { permissionsFor } from '../find-path.js';
import type { DeclaredPath } from './declared-paths.js';
import { declaredBelow, unpackedPaths } from './spared-paths.js';
import type { TreeRule } from './rules.js';
import { abridge, shownPath, THE_REST, walk } from './walk.js';
import { opens, wantedOf } from './wanted.js';

/** How many paths are changed at once. */
const BATCH = 64;

/** Stands for an account that an earlier task has yet to create. No file belongs to it. */
const NEW_ACCOUNT = -1;

interface Difference {
  readonly path: string;
  readonly entry: Entry;
  readonly wanted: Attributes;
}

interface Survey {
  readonly differences: readonly Difference[];
  /** Files that differ, and that also have a name which the rule does not cover. */
  readonly linked: readonly string[];
  /** The missing directories that other tasks would make on the way to their paths, parents first. */
  readonly parents: readonly string[];
}

const inodeOf = ({ device, inode }: Entry): string => `${device} ${inode}`;

async function survey(ctx: Context, rule: TreeRule, ids: Attributes): Promise<Survey> {
  const { top, name, mode } = rule;
  const declared = await declaredBelow(ctx, top, rule.declared);
  const tasks = new Map<string, DeclaredPath[]>();
  for (const one of declared) tasks.set(one.path, [...(tasks.get(one.path) ?? []), one]);
  const closed = new Set(declared.flatMap(({ path, whole }) => (whole ? path : [])));
  const entries = rule.isNew ? new Map<string, Entry>() : (await walk(ctx, top, closed)).entries;
  const members = await unpackedPaths(ctx, top, entries.keys());
  const covered = [...entries].filter(
    ([path]) => !members.has(path) && !path.split('/').some(isTempFile),
  );

  // A user who may write here could have linked somebody else's file in. So a file is changed only
  // if all its names are covered.
  const names = new Map<string, number>();
  for (const [, entry] of covered)
    if (entry.links > 1) names.set(inodeOf(entry), (names.get(inodeOf(entry)) ?? 0) + 1);
  const [differences, linked]: [Difference[], string[]] = [[], []];
  for (const [path, entry] of covered) {
    const shown = posix.join(name, path.slice(top.length));
    const demand = { ...ids, mode };
    let wanted = wantedOf(entry, demand, shown, tasks.get(path));
    if (opens(entry, wanted) && (await ctx.holdsSecret(addressOf(ctx, path))))
      wanted = wantedOf(entry, demand, shown, tasks.get(path), { holdsSecret: true });
    if (!wanted) continue;
    const isWhole = entry.type === 'directory' || entry.links <= (names.get(inodeOf(entry)) ?? 1);
    if (isWhole) differences.push({ path, entry, wanted });
    else linked.push(path);
  }
  return {
    differences,
    linked,
    parents: ctx.readOnly ? [] : await missingParents(ctx, rule, declared, entries),
  };
}

/**
 * Other tasks come later, and would leave these for the next run to correct. Those below a declared
 * directory that is missing are left to that one's task.
 */
async function missingParents(
  ctx: Context,
  { top, isNew }: TreeRule,
  declared: readonly DeclaredPath[],
  entries: ReadonlyMap<string, Entry>,
): Promise<string[]> {
  const taken = new Map(declared.map((one) => [one.path, one]));
  const above = new Set<string>();
  for (const { path, creates } of declared)
    for (
      let at = posix.dirname(path);
      creates && at !== top && !above.has(at);
      at = posix.dirname(at)
    )
      above.add(at);
  const candidates = [...above].sort();
  // A mount point is missing from the entries too.
  const lookUp = async (path: string): Promise<Entry | undefined | null> =>
    isNew
      ? undefined
      : (entries.get(path) ??
        machineOf(ctx)
          .stat(path)
          .catch(() => null));
  const found = await Promise.all(candidates.map(lookUp));
  const open = new Set([top]);
  return candidates.filter((path, i) => {
    if (!open.has(posix.dirname(path))) return false;
    const isMissing = found[i] === undefined && !taken.has(path);
    if (isMissing || (entries.get(path)?.type === 'directory' && !taken.get(path)?.whole))
      open.add(path);
    return isMissing;
  });
}

/** Adds what differs in the tree. `mayLackAccounts` says that an earlier task may yet create them. */
export async function planTree(
  ctx: Context,
  changes: Pick<ChangeSet<object>, 'add'>,
  rule: TreeRule,
  mayLackAccounts: boolean,
): Promise<void> {
  const { top, owner, group, mode } = rule;
  const unknown = [owner, group, mode].find((value) => !isKnown(value));
  if (unknown !== undefined)
    return changes.add({ path: 'files', expected: unknown, reason: 'recursive' });
  const orNew = (error: unknown): Attributes => {
    if (!mayLackAccounts) throw error;
    return { uid: NEW_ACCOUNT, gid: NEW_ACCOUNT };
  };
  const [{ uid }, { gid }] = await Promise.all([
    permissionsFor(ctx, { owner }).catch(orNew),
    permissionsFor(ctx, { group }).catch(orNew),
  ]);
  const { differences, linked, parents } = await survey(ctx, rule, { uid, gid });
  if (linked.length > 0 && ctx.phase === 'plan') {
    const some = linked.slice(0, 5).map((path) => posix.relative(top, path));
    const more = linked.length > some.length ? ` and ${linked.length - some.length} more` : '';
    ctx.notice(
      `Left as they are, since they have hard links elsewhere: ${some.join(', ')}${more}.`,
    );
  }
  const chowned = differences.filter(({ wanted }) => (wanted.uid ?? wanted.gid) !== undefined);
  await noteLostCapabilities(
    ctx,
    chowned.map(({ path, entry }) => [path, entry]),
  );
  const { listed, rest } = abridge<Difference | string>([...parents, ...differences], (one) =>
    typeof one === 'string'
      ? one.slice(top.length)
      : [one.path.slice(top.length), one.entry.mode, one.entry.uid, one.entry.gid].join(' '),
  );
  for (const one of listed) {
    if (typeof one === 'string')
      changes.add({
        path: shownPath(top, one),
        expected: 'directory',
        reason: 'on the way to a declared path',
      });
    else
      changes.add({
        path: shownPath(top, one.path),
        ...(await sidesOf(ctx, rule, one)),
        reason: 'recursive',
      });
  }
  if (rest)
    changes.add({ path: THE_REST, actual: rest, expected: 'as declared', reason: 'recursive' });
}

async function sidesOf(
  ctx: Context,
  rule: TreeRule,
  { entry, wanted }: Difference,
): Promise<{ actual: string; expected: string }> {
  const rows: [what: string, from: Account, to: Account | undefined][] = [];
  const named = (database: Database, id: number, like: Account | undefined): Promise<Account> =>
    nameOf(ctx, database, id, like);
  if (wanted.uid !== undefined)
    rows.push(['owner', await named('passwd', entry.uid, rule.owner), rule.owner]);
  if (wanted.gid !== undefined)
    rows.push(['group', await named('group', entry.gid, rule.group), rule.group]);
  const mode = wanted.mode ?? modeAfterChown(entry);
  if (mode !== entry.mode) rows.push(['mode', modeOf(entry), modeOf({ mode })]);
  return {
    actual: rows.map(([what, from]) => `${what} ${from}`).join(', '),
    expected: rows.map(([what, , to]) => `${what} ${to}`).join(', '),
  };
}

/** Changes the deepest paths first, so that a directory changes hands after what is in it. */
export async function applyTree(ctx: Context, rule: TreeRule): Promise<void> {
  const machine = machineOf(ctx);
  const ids = await permissionsFor(ctx, rule);
  let found = await survey(ctx, rule, ids);
  for (const path of found.parents) await machine.makeDirectory(ctx, path);
  if (found.parents.length > 0) found = await survey(ctx, rule, ids);
  const distinct = [...new Map(found.differences.map((one) => [inodeOf(one.entry), one])).values()];
  while (distinct.length > 0) {
    const batch = distinct.splice(-BATCH).reverse();
    const results = await Promise.allSettled(
      batch.map(({ path, wanted, entry }) => machine.setAttributes(ctx, path, wanted, entry)),
    );
    for (const result of results) if (result.status === 'rejected') throw result.reason;
  }
}
