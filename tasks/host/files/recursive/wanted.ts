// What the rule of a recursive directory makes of one path.
import type { Attributes, Entry } from '../../system/machine.js';
import { changedMode, modeAfterChown, type FileMode } from '../modes.js';
import type { DeclaredPath } from './declared-paths.js';

/** A rule with its accounts as numbers. */
export interface Demand {
  readonly uid?: number | undefined;
  readonly gid?: number | undefined;
  readonly mode: FileMode | undefined;
}

/**
 * As chown and then chmod would leave it, but for what its own `tasks` declare. Undefined if it is
 * so already.
 */
export function wantedOf(
  entry: Entry,
  { uid, gid, mode: change }: Demand,
  name: string,
  tasks: readonly DeclaredPath[] = [],
  { holdsSecret = false } = {},
): Attributes | undefined {
  const isLeft = (what: keyof DeclaredPath['decides']): boolean =>
    tasks.some(({ decides }) => decides[what]);
  const owner = {
    uid: uid === entry.uid || isLeft('owner') ? undefined : uid,
    gid: gid === entry.gid || isLeft('group') ? undefined : gid,
  };
  const chowns = (owner.uid ?? owner.gid) !== undefined;
  if (entry.type === 'symlink') return chowns ? owner : undefined;
  const before = { type: entry.type, mode: chowns ? modeAfterChown(entry) : entry.mode };
  let mode = change === undefined || isLeft('mode') ? undefined : changedMode(change, before, name);
  // A task makes a file with a secret 0600 without declaring that.
  if (mode !== undefined && tasks.length > 0 && entry.type === 'file' && !(entry.mode & 0o077))
    mode &= ~0o077;
  if (mode !== undefined && holdsSecret) mode &= entry.mode | ~0o077;
  return chowns || (mode ?? entry.mode) !== entry.mode ? { ...owner, mode } : undefined;
}

/** Whether a file's group or others would gain a right. */
export const opens = ({ type, mode }: Entry, wanted: Attributes | undefined): boolean =>
  type === 'file' && ((wanted?.mode ?? 0) & ~mode & 0o077) !== 0;
