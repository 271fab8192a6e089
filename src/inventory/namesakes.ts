// Two files in different folders may give their stacks one name, and so reach one default inventory.
// Such a file is recognised by its text, since running a module that nobody asked for is not safe.
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { decodeText } from '../core/decode.js';
import { identityOf } from '../model/identity.js';
import type { Stack } from '../model/stack.js';
import type { InventoryEntry, StoredTask } from './entry.js';

/** A stack file that has, or may have, the same stack name as another. */
export interface Namesake {
  readonly file: string;
  readonly text: string;
  /** False if its name is computed, and so could be any. */
  readonly certain: boolean;
}

const MAX_PATHS = 10_000;
const MAX_BYTES = 16 * 2 ** 20;
/** Hidden folders, packages, and compiled copies of the stack's own file. */
const SKIPPED = /^(\..*|node_modules|dist|build|out)$/;
const DATA_FILE = /\.(ya?ml|json)$/i;
const MODULE = /(?<!\.test|\.spec|\.d)\.[cm]?[jt]s$/;

/**
 * The namesakes of the stack in `file`, in other folders below the one that holds both it and `dir`.
 * `complete` is false if that folder was too large to search.
 */
export function findNamesakes(
  file: string,
  name: string,
  dir: string,
): { files: Namesake[]; complete: boolean } {
  let root = dir;
  while (!file.startsWith(join(root, sep)) && dirname(root) !== root) root = dirname(root);
  const files: Namesake[] = [];
  const folders = [root];
  let seen = 0;
  for (const folder of folders) {
    for (const entry of ifReadable(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
      if (++seen > MAX_PATHS) return { files, complete: false };
      const path = join(folder, entry.name);
      if (entry.isDirectory()) {
        if (!SKIPPED.test(entry.name)) folders.push(path);
      } else if (DATA_FILE.test(path) || MODULE.test(path)) {
        const other = ifReadable(() => readNamesake(realpathSync(path), name));
        if (other && dirname(other.file) !== dirname(file)) files.push(other);
      }
    }
  }
  return { files, complete: true };
}

function ifReadable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function readNamesake(file: string, name: string): Namesake | undefined {
  const stats = statSync(file);
  if (!stats.isFile() || stats.size > MAX_BYTES) return undefined;
  const text = decodeText(readFileSync(file));
  const names = DATA_FILE.test(file) ? namesInData(text) : namesInModule(text);
  const certain = names.includes(name);
  return certain || names.includes(undefined) ? { file, text, certain } : undefined;
}

/** The stack names that a text may give, with undefined for one that is not written out. */
type Names = (string | undefined)[];

const namesInModule = (text: string): Names =>
  Array.from(text.matchAll(/\bStack\(\s*(?:['"`]([\w.-]+)['"`]\s*[,)])?/g), ([, name]) => name);

function namesInData(text: string): Names {
  if (!/\btasks["']?\s*:/.test(text) || !/\b(type|manifests)["']?\s*:/.test(text)) return [];
  // In block YAML the stack's name starts a line. In other forms, any `name` may be it.
  const key = /^["']?name["']? *:/m.test(text)
    ? /^["']?name["']? *:\s*(?:["']?(\w[\w.-]*))?/gm
    : /\bname["']? *:\s*(?:["']?([\w./-]+))?/g;
  return Array.from(text.matchAll(key), ([, name]) => name);
}

/** Whether a file has, as whole words, the values that identify a recorded object. */
export function mentions({ text }: Namesake, { name, identity }: StoredTask): boolean {
  const values = Object.values(identity ?? {}).filter((value) => typeof value === 'string');
  return (values.length > 0 ? values : [name]).every((value) => {
    for (let at = text.indexOf(value); at >= 0 && value; at = text.indexOf(value, at + 1))
      if (!/[\w/.-]/.test(text.charAt(at - 1) + text.charAt(at + value.length))) return true;
    return value === '';
  });
}

/** A test of whether the stack declares an entry's object. It gives undefined if only a run can tell. */
export function declaredIn(stack: Stack): (entry: InventoryEntry) => boolean | undefined {
  const objects = new Set<string>();
  const unresolved = new Set<string>();
  for (const { key, type, connection, task } of stack.declarations) {
    const identity = identityOf(task);
    if (identity) objects.add(JSON.stringify([type, connection, identity]));
    else unresolved.add(key);
  }
  return ({ task, type, connection, canonical, name }) =>
    objects.has(JSON.stringify([type, connection, canonical ?? [name]])) ||
    (unresolved.has(task) ? undefined : false);
}
