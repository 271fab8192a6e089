// Checks that a run has found the inventory that its user meant.
import { dirname } from 'node:path';
import { TrueupError } from '../core/errors.js';
import { listSome, nearest } from '../core/text.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { declaredIn, findNamesakes, mentions } from '../inventory/namesakes.js';
import { fileOf, inventoryFolderOf, storeOf } from '../inventory/project.js';
import { SplitInventory } from '../inventory/split-inventory.js';
import type { Stack } from '../model/stack.js';
import type { Reporter } from './run/reporter.js';
import type { Run } from './run/run.js';

/** Says so if the stack takes only a part of an inventory. Call it before the lock is taken. */
export function noteSplitInventory(stack: Stack, reporter: Reporter): void {
  const store = storeOf(stack);
  if (store instanceof SplitInventory) reporter.notice(store.notice);
}

/** Call it before a run plans. It throws if the run could delete the objects of another stack file. */
export async function checkInventory(run: Run): Promise<void> {
  const { stack, inventory, planOptions, reporter } = run;
  if (planOptions.destroy && inventory.entries.length === 0)
    reporter.notice(await nothingRecorded(stack));
  if (!stack.inventory && (planOptions.prune || planOptions.destroy))
    refuseOtherFilesObjects(stack, inventory.entries);
}

/** Throws if there are no entries, which most often comes from a mistyped name. */
export async function requireEntries(stack: Stack, entries: readonly unknown[]): Promise<void> {
  if (entries.length === 0) throw new TrueupError('INVALID_OPTION', await nothingRecorded(stack));
}

/** Says where the inventory was looked for, and which names the store has. */
export async function nothingRecorded(stack: Stack): Promise<string> {
  const store = storeOf(stack);
  const text = `Nothing is recorded under the stack name ${stack.name}, in ${store.describe(stack.name)}.`;
  let names: string[];
  try {
    const others = (await store.readOthers?.(stack.name)) ?? [];
    const labels = Array.from(others, ({ stack: name, place }) =>
      name === stack.name && place !== undefined ? `${name} (in ${place})` : name,
    );
    names = [...new Set(labels)].sort();
  } catch {
    // The right to read one inventory need not include the right to list them.
    return text;
  }
  if (names.length === 0) return text;
  const meant = nearest(stack.name, names);
  return `${text} That store has ${listSome(names, 12)}.${meant ? ` Did you mean ${meant}?` : ''}`;
}

/**
 * Files in one project share the default inventory of their stack name, so that a file can be moved.
 * What one of them declares is then an orphan to the other.
 */
function refuseOtherFilesObjects(stack: Stack, entries: readonly InventoryEntry[]): void {
  const file = fileOf(stack);
  if (file === undefined) return;
  const isDeclared = declaredIn(stack);
  const orphans = entries.filter((entry) => entry.owned && isDeclared(entry) === false);
  if (orphans.length === 0) return;
  const folder = inventoryFolderOf(file, stack.name);
  for (const other of findNamesakes(file, stack.name, dirname(folder)).files) {
    const hasOwnStore = /\binventory["']?\s*[:,}]/.test(other.text);
    if (!other.certain || hasOwnStore || inventoryFolderOf(other.file, stack.name) !== folder)
      continue;
    const theirs = orphans.filter((entry) => mentions(other, entry)).map(({ task }) => task);
    if (theirs.length === 0) continue;
    throw new TrueupError(
      'DELETE_REFUSED',
      `${other.file} also makes a stack named ${stack.name}, so both use the inventory in ${folder}. This run could delete what that file declares: ${listSome(theirs)}.`,
      {
        hint: 'If that file is an old copy, remove it. Otherwise give its stack another name or inventory, and take its objects out of this one with trueup forget.',
      },
    );
  }
}
