import type { ContainerType, Field } from '../../core/field-types.js';
import { addTo, getKey, isNil, isPlainObject, type Data } from '../../core/objects.js';
import { joinPath } from '../../core/paths.js';
import {
  assemble,
  fits,
  isContainer,
  itemKey,
  partPath,
  partsOf,
  type Part,
} from '../../values/containers.js';
import { isOutput, isOwnOutput, secret } from '../../values/output.js';
import { concrete } from '../../values/untyped.js';
import { defaultedFields } from '../declare.js';
import { classOf, schemaOf } from '../task-type.js';
import { isTask, type Task } from '../task.js';
import { holdsSecret, isWrapped, literalOf, valueText, type KeyOf } from './value-text.js';

/** Two declarations that cannot both hold. It names where they differ, and never a value. */
export class Conflict extends Error {
  constructor(
    readonly path: string,
    readonly hint = 'Make them agree, or leave it to one of them. If they are two objects, name them with scope.unique().',
  ) {
    super(path);
  }
}

/** The fields that the declaration itself sets. */
export function givenFields(task: Task): Data {
  const defaulted = defaultedFields(task);
  const given: Data = {};
  for (const { name } of schemaOf(classOf(task)).table.fields) {
    const value = getKey(task, name);
    if (!defaulted.includes(name) && !isOwnOutput(value, task, name)) given[name] = value;
  }
  return given;
}

/** The given fields of several declarations as one. Throws a `Conflict`. It changes none of them. */
export function mergeFields(task: Task, sides: readonly Data[], keyOf: KeyOf): Data {
  const merged: Data = {};
  for (const field of schemaOf(classOf(task)).table.fields) {
    const values = sides.map((side) => side[field.name]);
    merged[field.name] = merge(field, values, { path: joinPath('', field.name), keyOf });
  }
  return merged;
}

/** `has`, with the secrecy of `asked` too. Undefined if `asked` says anything that `has` does not. */
export function covering(field: Field, has: unknown, asked: unknown, keyOf: KeyOf): unknown {
  try {
    const both = merge(field, [has, asked], { path: '', keyOf });
    return valueText(field, both, keyOf) === valueText(field, has, keyOf) ? both : undefined;
  } catch (error) {
    if (error instanceof Conflict) return undefined;
    throw error;
  }
}

interface Position {
  readonly path: string;
  readonly keyOf: KeyOf;
  /** Inside a secret, whose keys no path may show. */
  readonly hidden?: boolean;
}

function merge(field: Field, values: readonly unknown[], at: Position): unknown {
  const given = [...new Set(values.filter((value) => !isNil(value)))];
  // Null is don't care, so it gives way even to a default that another leaves in place.
  if (given.length === 0) return values.includes(undefined) ? undefined : null;
  if (given.length === 1) return given[0];
  const literals = given.map((value) => literalOf(field, value));
  const type = concrete(field.type, literals[0]);
  const isSecret = given.some(isWrapped);
  if (isContainer(type) && literals.every((value) => hasNamedParts(field, type, value))) {
    const hidden =
      at.hidden === true || isSecret || (field.secret === true && type.kind === 'keyed');
    const merged = mergeParts(type, literals, { ...at, hidden });
    return isSecret ? secret(merged) : merged;
  }
  if (new Set(given.map((value) => valueText(field, value, at.keyOf))).size > 1)
    throw new Conflict(at.path);
  const secrets = given.filter(holdsSecret);
  // Each may mark other parts, so only what is secret as a whole covers them all.
  if (secrets.length > 1) return secrets.find(isOutput) ?? secret(secrets[0]);
  return secrets[0] ?? given[0];
}

/** Lists and sets have no names to merge by. Nor has a keyed list while a key is not a literal. */
function hasNamedParts(field: Field, type: ContainerType, value: unknown): value is object {
  if (isTask(value) || concrete(field.type, value).kind !== type.kind || !fits(type, value))
    return false;
  if (type.kind === 'map') return isPlainObject(value) || value instanceof Map;
  if (type.kind !== 'keyed') return type.kind === 'object';
  return partsOf(type, value).every((part) => nameOf(type, part) !== undefined);
}

function nameOf(type: ContainerType, { key, value }: Part): string | undefined {
  if (type.kind !== 'keyed') return key;
  if (!isPlainObject(value)) return undefined;
  const defaults = type.of.type.kind === 'object' ? type.of.type.table().defaults() : {};
  const keys = type.key.map((name) => [
    name,
    value[name] === undefined ? defaults[name] : value[name],
  ]);
  return itemKey(type, Object.fromEntries(keys));
}

function mergeParts(type: ContainerType, values: readonly object[], at: Position): object {
  const byName = new Map<string, Part[]>();
  for (const value of values) {
    for (const part of partsOf(type, value))
      if (part.value !== undefined || type.kind === 'object')
        addTo(byName, nameOf(type, part) ?? '', part);
  }
  const item = type.kind === 'keyed' && type.of.type.kind === 'object' && type.of.type.table();
  const hidden =
    at.hidden === true || (item && type.key.some((name) => item.byName.get(name)?.secret));
  const parts = Array.from(byName, ([name, same]): Part => {
    const first = same[0]!;
    if (same.length === 1) return first;
    const path = hidden ? at.path : partPath(at.path, type, name);
    const sides = same.map(({ value }) => value);
    return { ...first, value: merge(first.field, sides, { ...at, path, hidden }) };
  });
  return assemble(type, values.find((value) => value instanceof Map) ?? {}, parts);
}
