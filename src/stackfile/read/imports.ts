import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, isAbsolute, resolve } from 'node:path';
import { kindOf } from '../../core/brands.js';
import { TrueupError } from '../../core/errors.js';
import { isObject, type Data } from '../../core/objects.js';
import { nearest } from '../../core/text.js';
import { connectionKind, type ConnectionClass } from '../../model/connections/connection.js';
import { loadPack, loadPacks, packOf } from '../../model/packs.js';
import type { Policy } from '../../model/policy.js';
import { findType, typeNames } from '../../model/task-type.js';
import type { TaskClass } from '../../model/task.js';
import { importModule } from '../../loader/import-module.js';
import { importPolicies } from '../../loader/import-policies.js';
import { toLoadError } from '../../loader/load-error.js';
import type { ComponentClass } from '../format/components.js';
import type { YamlNode } from '../yaml/nodes.js';
import type { ValueReader } from './read-value.js';

/** The class of a task type. If there is none, its pack (or else every pack) is loaded, for suggestions. */
export async function taskClass(type: string): Promise<TaskClass | undefined> {
  const pack = packOf(type);
  if (!findType(type)) await (pack ? loadPack(pack) : loadPacks());
  return findType(type)?.Class as TaskClass | undefined;
}

/** Suggests the type that was probably meant, or else says where types come from. */
export function unknownTypeHint(type: string): string {
  const names = typeNames().toSorted();
  const meant = names.find((name) => name.endsWith(`.${type}`)) ?? nearest(type, names);
  if (meant) return `Did you mean ${meant}?`;
  return 'List the module that defines it under imports. trueup types shows the built-in ones.';
}

/** The classes that a stack file's `imports` export. Task types are not here: they register themselves. */
export interface ImportedTypes {
  /** The names of packages, and the absolute paths of files. */
  readonly modules: string[];
  /** Exported connection classes by their kind, and inventory stores by their exported name. */
  readonly connection: Map<string, ComponentClass>;
  readonly inventory: Map<string, ComponentClass>;
  /** False if an import failed. Unknown types are then not reported, since it may define them. */
  complete: boolean;
}

export async function loadImports(
  reader: ValueReader,
  section: YamlNode | undefined,
): Promise<ImportedTypes> {
  const { errors } = reader.context;
  const before = errors.count;
  const imported: ImportedTypes = {
    modules: [],
    connection: new Map(),
    inventory: new Map(),
    complete: true,
  };
  const load = async (file: string): Promise<void> => collect(await importModule(file), imported);
  imported.modules.push(
    ...(await loadModules(reader, errors.items(section, 'imports'), 'import', load)),
  );
  imported.complete = errors.count === before;
  return imported;
}

/** The policies of the modules that a file lists under `policies`. */
export async function loadPolicies(
  reader: ValueReader,
  section: YamlNode | undefined,
): Promise<{ modules: string[]; policies: Policy[] }> {
  const policies: Policy[] = [];
  const load = async (file: string, name: string): Promise<void> => {
    policies.push(...(await importPolicies(file, name)));
  };
  const nodes = reader.context.errors.items(section, 'policies');
  return { modules: await loadModules(reader, nodes, 'policy module', load), policies };
}

/** Finds each module and calls `load` once for it. Returns the names of packages, and the paths of files. */
async function loadModules(
  reader: ValueReader,
  nodes: readonly YamlNode[],
  what: 'import' | 'policy module',
  load: (file: string, name: string) => Promise<void>,
): Promise<string[]> {
  const { errors, onRead } = reader.context;
  const [modules, seen] = [[] as string[], new Set<string>()];
  for (const node of nodes) {
    const name = reader.text(node, what === 'import' ? 'An import' : 'A policy module');
    if (name === undefined) continue;
    const local = name.startsWith('.') || isAbsolute(name);
    const file = local ? resolve(dirname(node.site.file), name) : packageFile(name, node.site.file);
    if (seen.has(file ?? name)) continue;
    seen.add(file ?? name);
    if (file !== undefined) onRead(file);
    if (file === undefined || !existsSync(file)) {
      const hint = local
        ? 'Give its path from the stack file, with its extension.'
        : 'Start the path of a file with ./. Install a package, and if it has no "default" or "require" export, re-export it from a file.';
      errors.add(node, `The ${what} ${name} cannot be found.`, hint, 'LOAD_FAILED');
      continue;
    }
    try {
      await load(file, name);
      modules.push(local ? file : name);
    } catch (cause) {
      const error = withDecoratorHint(toLoadError(cause, name), cause);
      if (error.site) errors.addError(error);
      else errors.addThrown(node, error);
    }
  }
  return modules;
}

/** As standard decorators, those of class-transformer throw a `TypeError` that does not say why. */
function withDecoratorHint(error: TrueupError, cause: unknown): TrueupError {
  const inDecorator = /^.*\n.*\b(transform|expose|exclude|type)\.decorator\.[jt]s:/;
  if (!(cause instanceof TypeError) || !inDecorator.test(cause.stack ?? '')) return error;
  const hint =
    'The decorators of class-transformer need "experimentalDecorators": true in tsconfig.json.';
  return new TrueupError(error.code, error.detail, { site: error.site, hint, cause });
}

function packageFile(name: string, from: string): string | undefined {
  try {
    return createRequire(from).resolve(name);
  } catch {
    return undefined;
  }
}

function collect(exports: Data, imported: ImportedTypes): void {
  // The exports of a CommonJS module come as its default.
  const all = { ...(isObject(exports.default) && exports.default), ...exports };
  for (const [name, value] of Object.entries(all)) {
    const prototype: unknown = typeof value === 'function' && value.prototype;
    if (kindOf(prototype) === 'connection')
      imported.connection.set(connectionKind(value as ConnectionClass), value as ComponentClass);
    else if (isObject(prototype) && 'swapLock' in prototype)
      imported.inventory.set(name, value as ComponentClass);
  }
}
