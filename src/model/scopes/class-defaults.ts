// Tells what a declaration says from what its class fills in, for tasks that only check an object.
import type { Field } from '../../core/field-types.js';
import { getKey, isNil, isPlainObject } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import { fits, itemKey, partPath, partsOf } from '../../values/containers.js';
import { defaultedFields, isNeededToFind } from '../declare.js';
import { mayWrite, type Lifecycle } from '../task-options.js';
import type { Declaration } from './declaration.js';
import { literalOf } from './value-text.js';
import { classOf, schemaOf } from '../task-type.js';

/** The paths at which a task has a value only because a class has a default for it. */
export function defaultedPaths(task: object): string[] {
  const defaulted = defaultedFields(task);
  return schemaOf(classOf(task)).table.fields.flatMap((field) => {
    const path = joinPath('', field.name);
    if (!defaulted.includes(field.name)) return pathsIn(field, [getKey(task, field.name)], path);
    return isNeededToFind(field) ? [] : path;
  });
}

/** What the comparison of a task leaves out. One that only reads checks no more than it says. */
export function ignoredPaths(
  { task, options }: Declaration,
  lifecycle: Lifecycle,
): readonly string[] | undefined {
  const defaulted = mayWrite(lifecycle) ? [] : defaultedPaths(task);
  return defaulted.length > 0 ? [...(options.ignore ?? []), ...defaulted] : options.ignore;
}

/** `given` has several values where no path tells them apart. A member counts if none of them gives it. */
function pathsIn(field: Field, given: readonly unknown[], path: string): string[] {
  const { type } = field;
  if (!('of' in type) && type.kind !== 'object') return [];
  const values = given.map((value) => literalOf(field, value)).filter((value) => fits(type, value));
  if (values.length === 0) return [];
  if (type.kind === 'object') {
    const table = type.table();
    return table.fields.flatMap((member) => {
      const at = joinPath(path, member.name);
      const members = values.map((value) => getKey(value, member.name));
      if (members.some((one) => one !== undefined)) return pathsIn(member, members, at);
      return isNil(getKey(table.defaults(), member.name)) || isNeededToFind(member) ? [] : at;
    });
  }
  const parts = values.flatMap((value) => partsOf(type, value));
  const keys = parts.map(({ key, value }) => {
    if (type.kind !== 'keyed') return key;
    const defaults = type.of.type.kind === 'object' ? type.of.type.table().defaults() : {};
    return isPlainObject(value) ? itemKey(type, { ...defaults, ...value }) : undefined;
  });
  if (type.kind === 'set' || values.length > 1 || keys.includes(undefined))
    return pathsIn(
      type.of,
      parts.map(({ value }) => value),
      `${path}[*]`,
    );
  return parts.flatMap(({ value }, i) => pathsIn(type.of, [value], partPath(path, type, keys[i]!)));
}
