// File modes, and what chmod(1) and chown(2) make of them.
import { t, type ChangeSet, type ScalarType } from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import type { FileInfo } from '../system/machine.js';
import type { Account } from '../accounts/database.js';

/** `'0644'`, `0o644` or `'u=rw,g=r,o=r'`. `File` and `Directory` also take a change, as in `'go-w'`. */
export type FileMode = string | number;

type Moded = Pick<FileInfo, 'type' | 'mode'>;

export const SET_GROUP_ID = 0o2000;
const SET_ID = 0o6000;
const CLASSES: Readonly<Record<string, number>> = { u: 0o4700, g: 0o2070, o: 0o1007, a: 0o7777 };
const RIGHTS: Readonly<Record<string, number>> = {
  r: 0o444,
  w: 0o222,
  x: 0o111,
  s: SET_ID,
  t: 0o1000,
};

const CLAUSE = '[ugoa]+([-+=]([ugo]|[rwxXst]*))+';
const SYMBOLIC = `${CLAUSE}(,${CLAUSE})*`;
const IS_SYMBOLIC = new RegExp(`^${SYMBOLIC}$`);

const isSymbolic = (mode: unknown): mode is string =>
  typeof mode === 'string' && IS_SYMBOLIC.test(mode);

/** Whether the result depends on the mode before. It does not if plain `=` clauses set all of u, g and o. */
export const isRelative = (mode: unknown): mode is string =>
  isSymbolic(mode) &&
  (/[-+X]|=[^,]*[=ugo]/.test(mode) ||
    !(mode.includes('a') || [...'ugo'].every((who) => mode.includes(who))));

/** As `t.fileMode`, whose name it keeps so that stack files read it alike, but it may be relative. */
export const modeOrChange: ScalarType<string> = {
  ...t.fileMode,
  custom: true,
  neverSecret: true,
  pattern: `^((0o|0)?[0-7]{3,4}|${SYMBOLIC})$`,
  canonical(value: unknown): string {
    if (isRelative(value)) return value;
    if (typeof value === 'string' && /(^|,)[-+=][rwxXstugo]/.test(value))
      throw new Error("must say whose rights change, as in 'a+x', or the umask would decide");
    return t.fileMode.canonical(value);
  },
};

export const modeOf = ({ mode }: Pick<FileInfo, 'mode'>): string => t.fileMode.canonical(mode);

/** For a mode that is not relative. */
export const modeBits = (mode: FileMode | undefined): number | undefined =>
  mode === undefined ? undefined : parseInt(t.fileMode.canonical(mode), 8);

const bitsOf = (letters: string, table: Readonly<Record<string, number>>): number =>
  [...letters].reduce((bits, letter) => bits | (table[letter] ?? 0), 0);

/** What GNU chmod makes of a mode. A directory keeps its set-ID bits unless the change names them. */
function chmod(change: FileMode, { type, mode }: Moded): number {
  const sticky = type === 'directory' ? SET_ID : 0;
  if (!isSymbolic(change))
    return (modeBits(change) ?? 0) | (/^\d{5}$/.test(String(change)) ? 0 : mode & sticky);
  for (const clause of change.split(',')) {
    const [who = '', ...actions] = clause.split(/(?=[-+=])/);
    for (const action of actions) {
      const affected = bitsOf(who, CLASSES) & ~(action.includes('s') ? 0 : sticky);
      const copied = 'ogu'.indexOf(action[1] ?? ' ');
      const isExecutable = action.includes('X') && (type === 'directory' || (mode & 0o111) !== 0);
      const rights =
        copied >= 0
          ? ((mode >> (3 * copied)) & 7) * 0o111
          : bitsOf(action, RIGHTS) | (isExecutable ? 0o111 : 0);
      if (action.startsWith('=')) mode &= ~affected;
      mode = action.startsWith('-') ? mode & ~(rights & affected) : mode | (rights & affected);
    }
  }
  return mode;
}

/** As `chmod`, but it refuses a change, such as `g=u,u-w`, that a second run would take further. */
export function changedMode(change: FileMode, before: Moded, name: string): number {
  const mode = chmod(change, before);
  const again = chmod(change, { type: before.type, mode });
  if (again === mode) return mode;
  const [from, first, second] = [before.mode, mode, again].map((one) => modeOf({ mode: one }));
  throw invalid(
    `mode would take ${name} from ${from} to ${first}, and on the next run to ${second}.`,
    'Put the clauses that copy rights, or that use X, after those that change what they read.',
  );
}

/**
 * What a new owner or group leaves of a mode. Without group execute, set-group-ID marks a file for
 * locking and grants nothing, so it stays.
 */
export const modeAfterChown = ({ type, mode }: Moded): number =>
  type === 'directory' ? mode : mode & ~(mode & 0o010 ? SET_ID : SET_ID & ~SET_GROUP_ID);

/** For a file whose mode is don't care: adds the change of mode that comes with a new owner or group. */
export function showDroppedSetIds(changes: ChangeSet<{ owner?: Account; group?: Account }>): void {
  const { mode: actual } = (changes.actual ?? {}) as { mode?: string };
  if (actual === undefined || !(changes.has('owner') || changes.has('group'))) return;
  const expected = modeOf({ mode: modeAfterChown({ type: 'file', mode: modeBits(actual) ?? 0 }) });
  if (expected !== actual)
    changes.add({
      path: 'mode',
      actual,
      expected,
      reason: 'a new owner or group drops set-ID bits',
    });
}
