import { kindOf } from '../core/brands.js';
import type { Constructor, Field } from '../core/field-types.js';
import { isAbsent, isUnknown, UNKNOWN, type Unknown } from '../core/markers.js';
import { getKey, isNil, isObject } from '../core/objects.js';
import { keyText } from '../values/containers.js';
import { isOutput, isOwnOutput } from '../values/output.js';
import { isReference } from '../values/untyped.js';
import { classOf, schemaOf } from './task-type.js';

interface Named {
  readonly name: string;
}

/** The value at `path`, or the first unknown or output on the way to it. */
export function valueAt(source: object, path: readonly string[]): unknown {
  let value: unknown = source;
  for (const key of path) {
    if (!isObject(value) || isUnknown(value) || isOutput(value)) break;
    value = getKey(value, key);
  }
  return value;
}

/** The canonical values that name a task's object, or undefined while any of them is unknown. */
export function identityOf(task: Named): string[] | undefined {
  const { identity } = schemaOf(classOf(task));
  if (identity.length === 0) return [task.name];
  const texts: string[] = [];
  for (const { path, field } of identity) {
    const given = valueAt(task, path);
    const value = isReference(given) ? (given.compareWithId() ?? UNKNOWN) : given;
    if (isUnknown(value) || isOutput(value)) return undefined;
    if (field.identity === 'ifSet' && isNil(value)) continue;
    texts.push(isNil(value) || isAbsent(value) ? '' : keyText(field, value));
  }
  return texts;
}

/** The value of the `id` field in a task or in found data, as text. */
export function assignedId(Class: Constructor, source: object | undefined): string | undefined {
  const { id } = schemaOf(Class);
  const value = id && source && getKey(source, id.name);
  return !id || isNil(value) || kindOf(value) ? undefined : keyText(id, value);
}

/** A task's `id` field, else its identity joined by `/`. Undefined while no ID is assigned. */
export function idOf(task: Named): string | Unknown | undefined {
  const { id } = schemaOf(classOf(task));
  if (!id) return identityOf(task)?.join('/') ?? UNKNOWN;
  const value = getKey(task, id.name);
  const pending = isUnknown(value) || (isOutput(value) && !isOwnOutput(value, task, id.name));
  return pending ? UNKNOWN : assignedId(classOf(task), task);
}

/** The one field whose type says how this class's IDs are spelt, if there is just one. */
export function idFieldOf(Class: Constructor): Field | undefined {
  const { id, identity } = schemaOf(Class);
  return id ?? (identity.length === 1 ? identity[0]?.field : undefined);
}

/**
 * For two tasks with one key: how to declare two objects of that name, in different places.
 * Undefined for a type where renaming a task does that, or where a name is unique everywhere.
 */
export function namesakeHint(task: Named): string | undefined {
  const Class = classOf(task);
  const { identity, uniqueName, nameField } = schemaOf(Class);
  if (!uniqueName || identity.length < 2) return undefined;
  const { qualifiedName } = Class as { qualifiedName?: string };
  const places = identity.slice(0, -1).map(({ path }) => path.join('.'));
  const cure = nameField
    ? `give each task a name of its own, and set ${nameField} to ${JSON.stringify(task.name)}`
    : qualifiedName
      ? `name each task in the form ${qualifiedName}`
      : `${Class.name} needs a field with { identity: 'name' }, which holds the object's name apart from the task's`;
  return `If they are one object, merge them. If they differ in ${places.join(' or ')}, ${cure}.`;
}
