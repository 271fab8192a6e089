import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import type { InventoryStore } from '../core/store.js';
import { siteOfTask } from '../model/declare.js';
import type { Stack } from '../model/stack.js';
import { LocalInventory } from './local-inventory.js';
import { findNamesakes } from './namesakes.js';
import { SplitInventory } from './split-inventory.js';

const FOLDER = '.trueup';

/** The file that made the stack. One that was read from a data file is declared there, like its tasks. */
export const fileOf = (stack: Stack): string | undefined =>
  (siteOfTask(stack) ?? stack.sites.find(({ file }) => !file.includes(`${sep}node_modules${sep}`)))
    ?.file;

function packageAbove(start: string): string | undefined {
  for (let dir = start; ; dir = dirname(dir)) {
    if (existsSync(join(dir, 'package.json'))) return dir;
    if (dirname(dir) === dir) return undefined;
  }
}

/**
 * The folder of the nearest package.json above the file that made the stack, else the file's own.
 * Going by the file gives one inventory, and one lock, wherever a command is run from.
 */
export function projectOf(stack: Stack): string {
  const file = fileOf(stack);
  const folder = file === undefined ? process.cwd() : dirname(file);
  return packageAbove(folder) ?? folder;
}

function isWritable(dir: string): boolean {
  try {
    accessSync(dir, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** The folder that holds the default inventory of the stack `name` in `file`, or all that it has of one. */
export function inventoryFolderOf(file: string, name: string): string {
  const project = packageAbove(dirname(file));
  if (project !== undefined) return join(project, FOLDER);
  const [beside, here] = [join(dirname(file), FOLDER), join(process.cwd(), FOLDER)];
  const isIn = (dir: string): boolean => existsSync(new LocalInventory(dir).describe(name));
  if (isIn(beside)) return beside;
  // Release 0.1 kept it in the working directory, which also serves a file on a read-only mount.
  return !isIn(here) && isWritable(existsSync(beside) ? beside : dirname(file)) ? beside : here;
}

/** The stack's own store, or else the default one. */
export function storeOf(stack: Stack): InventoryStore {
  if (stack.inventory) return stack.inventory;
  const file = fileOf(stack);
  const home = join(projectOf(stack), FOLDER);
  if (file === undefined) return new LocalInventory(home);
  const found = new LocalInventory(inventoryFolderOf(file, stack.name));
  if (found.dir === home || !isWritable(dirname(home))) return found;
  // An inventory in the working directory does not say which file wrote it.
  const others = findNamesakes(file, stack.name, process.cwd());
  const isAlone = others.complete && others.files.length === 0;
  return isAlone ? found : new SplitInventory(home, found, stack, others.files);
}
