// What the hooks of a `Package` have in common.
import { isKnown, TryAgainLater, type Context, type Task } from '../../../src/index.js';
import { IS_ABSENT } from './absence.js';
import { meets, type InstalledPackage, type PackageManager } from './manager.js';
import type { Succession } from './removal-checks.js';
import { runNotes } from './run-notes.js';

/** The fields of a `Package`. */
export interface PackageFields extends Task {
  readonly version?: string;
  readonly source?: string;
  readonly update?: boolean;
  readonly purge?: boolean;
}

/** What the hooks of one task tell each other. */
export interface Progress {
  tries: number;
  /** The found data that its planned changes start from. */
  before?: object | undefined;
  /** The packages that the run removes along with it. */
  doomed: readonly string[];
  succession?: Succession;
}

/** About ten seconds in all. The task that is waited for may have failed, so the wait has an end. */
const TRIES = 8;

export function tryAgain(progress: Progress, why: string, cause: unknown): never {
  throw ++progress.tries < TRIES ? new TryAgainLater(why, { cause }) : cause;
}

export const isAbsent = (task: PackageFields): boolean => Reflect.get(task, IS_ABSENT) === true;

/**
 * For an absent task, a mere provider of the name does not count. If it is to purge, a package of
 * which only the configuration is left does.
 */
export async function findInstalled(
  ctx: Context,
  task: PackageFields,
  manager: PackageManager,
  { allVersions = false } = {},
): Promise<InstalledPackage | undefined> {
  const { name, purge } = task;
  const absent = isAbsent(task);
  const version = isKnown(task.version) && (absent || !allVersions) ? task.version : undefined;
  const found = await manager.findInstalled(ctx, name, version);
  if (!absent) return found;
  const installed = found?.isVirtual ? undefined : found;
  if (manager.hasSeveralVersions && !meets(manager, installed?.version, task.version))
    return undefined;
  if (installed) (await runNotes(ctx)).hasRemovals = true;
  return (purge === true && (await manager.findLeftovers?.(ctx, name))) || installed;
}
