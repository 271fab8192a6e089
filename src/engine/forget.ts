import { TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import { matchPattern } from '../graph/select.js';
import type { InventoryEntry } from '../inventory/entry.js';
import type { Stack } from '../model/stack.js';
import { findType } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import { checkStack } from './api.js';
import { requireEntries } from './inventory-checks.js';
import { withLock } from './locking.js';
import { hasMarkers } from './observe/marker.js';
import type { RunOptions } from './options.js';
import { Reporter } from './run/reporter.js';

/** The options of `forget`. */
export interface ForgetOptions extends Pick<RunOptions, 'lockTimeout' | 'signal'> {
  /** Asked with the keys that match. Nothing is forgotten unless it agrees. */
  readonly confirm?: (tasks: readonly string[]) => boolean | Promise<boolean>;
}

/**
 * Takes objects out of the inventory and leaves them as they are, so that this stack never deletes
 * them. Patterns are keys, types or names, with `*`. Resolves to the keys that were forgotten.
 */
export async function forget(
  stack: Stack,
  patterns: string | readonly string[],
  options: ForgetOptions = {},
): Promise<string[]> {
  checkStack(stack, 'forget');
  checkOptionNames('forget', options, ['lockTimeout', 'signal', 'confirm']);
  const wanted = [patterns].flat();
  if (!wanted.every((pattern) => typeof pattern === 'string')) {
    throw new TrueupError('INVALID_OPTION', 'forget takes keys or patterns, as text.');
  }
  const reporter = new Reporter({ signal: options.signal }, false);
  const namesOf = ({
    task,
    type,
    name,
  }: InventoryEntry): { key: string; type: string; name: string } => ({
    key: task,
    type,
    name,
  });
  return withLock(stack, options, reporter, async (recorder) => {
    const recorded = recorder.view.entries.filter(({ released }) => !released);
    if (wanted.length > 0) await requireEntries(stack, recorder.view.entries);
    const entries = wanted.flatMap((pattern) =>
      matchPattern(recorded, namesOf, pattern, 'In the inventory,'),
    );
    const keys = [...new Set(entries.map(({ task }) => task))].sort();
    if (options.confirm && !(await options.confirm(keys))) return [];
    for (const { slot, task, type } of entries) {
      // A type that is not loaded may have markers.
      const prototype = findType(type)?.Class.prototype as Task | undefined;
      const hasMarker = !prototype || hasMarkers(prototype);
      recorder.letGo(slot, 'forgotten', { hasMarker, isContained: true });
      recorder.clearRefreshes(task);
    }
    await recorder.finish();
    return keys;
  }).finally(() => reporter.close());
}
