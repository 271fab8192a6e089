import { relative, sep } from 'node:path';
import { TrueupError } from '../core/errors.js';
import type { Constructor } from '../core/field-types.js';
import { isAbsent } from '../core/markers.js';
import { getKey, isNil, type Data } from '../core/objects.js';
import { siteOf } from '../core/site.js';
import type { ObjectKey, StoredTask, StoredValue } from './entry.js';
import { identityOf, valueAt } from '../model/identity.js';
import { loadPack, packOf } from '../model/packs.js';
import { classOf, findType, schemaOf, typeNameOf } from '../model/task-type.js';
import { isTask, type Task } from '../model/task.js';

/** A task as the inventory keeps it. The ID is read from `found`, else from the task. */
export function storeTask(task: Task, found?: object): StoredTask {
  const { identity: fields, id: idField } = schemaOf(classOf(task));
  let identity: Record<string, StoredValue> | undefined;
  for (const { path } of fields) {
    const value = valueAt(task, path);
    if (!isNil(value) && !isAbsent(value))
      (identity ??= {})[path.join('.')] = storeValue(value, path.join('.'));
  }
  const id = idField && ((found && getKey(found, idField.name)) ?? getKey(task, idField.name));
  if (!isNil(id) && typeof id !== 'string' && typeof id !== 'number') {
    throw new TrueupError('INVALID_VALUE', `The ID in ${idField?.name} must be text or a number.`);
  }
  return {
    type: typeNameOf(classOf(task)),
    name: task.name,
    ...(identity && { identity }),
    ...(!isNil(id) && { id }),
  };
}

/** The ID is read as in `storeTask`. */
export function objectKeyOf(task: Task, found?: object): ObjectKey {
  const { type, name, id } = storeTask(task, found);
  const canonical = schemaOf(classOf(task)).identity.length > 0 ? identityOf(task) : undefined;
  return { type, name, ...(canonical && { canonical }), ...(id !== undefined && { id }) };
}

function storeValue(value: unknown, path: string): StoredValue {
  if (isTask(value)) return storeTask(value);
  if (typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value))
    return value as StoredValue;
  throw new TrueupError(
    'INVALID_VALUE',
    `${path} is part of the identity, so it must be text, a number, a boolean or a task.`,
  );
}

/** Finds the classes of recorded types. */
export interface TypeSource {
  /** A class that the stack itself uses under this name. */
  declared(type: string): Constructor | undefined;
  /** Where the inventory says that the type is defined. */
  module(type: string): string | undefined;
}

async function classNamed(type: string, source: TypeSource): Promise<Constructor> {
  const pack = packOf(type);
  if (pack && !source.declared(type) && !findType(type)) await loadPack(pack);
  const Class = source.declared(type) ?? findType(type)?.Class;
  if (Class) return Class;
  const module = source.module(type);
  throw new TrueupError(
    'UNKNOWN_TYPE',
    `The inventory lists a ${type}, but no loaded module defines that type.`,
    {
      hint: `Add ${module ? `import '${module}'` : 'an import of its module'} to the stack file until the object is deleted. To leave the object be, run trueup forget.`,
    },
  );
}

/**
 * A task that can find and delete a recorded object. It has its identity, ID and default settings.
 */
export async function reviveTask(stored: StoredTask, source: TypeSource): Promise<Task> {
  const Class = await classNamed(stored.type, source);
  const { table, identity, id, nameField } = schemaOf(Class);
  const task = new (Class as new () => Task)();
  const fields = task as unknown as Data;
  fields.name = stored.name;
  for (const field of table.fields) if (!field.setting) fields[field.name] = undefined;
  for (const { path } of identity) {
    const value = stored.identity?.[path.join('.')];
    if (value === undefined) continue;
    const parent = path.slice(0, -1).reduce((outer, key) => (outer[key] ??= {}) as Data, fields);
    parent[path.at(-1)!] = typeof value === 'object' ? await reviveTask(value, source) : value;
  }
  // The entry may be older than the field.
  if (nameField !== undefined) fields[nameField] ??= stored.name;
  if (id) fields[id.name] = stored.id;
  return task;
}

/** What to import for a type: its package, or its file as seen from the project's folder. */
export function moduleOf(type: string, project: string): string | undefined {
  if (packOf(type)) return undefined;
  const file = siteOf(findType(type)?.trace)?.file;
  if (file === undefined) return undefined;
  const path = relative(project, file).replaceAll(sep, '/');
  const packageName = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1];
  return packageName ?? (path.startsWith('..') ? path : `./${path}`);
}
