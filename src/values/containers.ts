import { kindOf } from '../core/brands.js';
import type { ConcreteType, ContainerType, Field, KeyedType } from '../core/field-types.js';
import { isUnknown } from '../core/markers.js';
import { getKey, isNil, isObject, setKey } from '../core/objects.js';
import { joinPath } from '../core/paths.js';
import { ANY_TYPE } from './field.js';
import { isKnown } from './scan.js';
import { concrete, encode, isAtom, isReference } from './untyped.js';

/** One item, entry or member of a container. */
export interface Part {
  /** Its name or key. In a list, set or keyed list, its position. */
  readonly key: string;
  readonly field: Field;
  readonly value: unknown;
  /** The key as a `Map` held it, where that is not a string. */
  readonly mapKey?: unknown;
}

export function isContainer(type: ConcreteType): type is ContainerType {
  return 'of' in type || type.kind === 'object';
}

/** Whether parts are written `path[key]` rather than `path.key`. */
export const holdsItems = (type: Pick<ContainerType, 'kind'>): boolean =>
  type.kind !== 'map' && type.kind !== 'object';

export const partPath = (path: string, type: ContainerType, key: string): string =>
  joinPath(path, key, holdsItems(type));

/** Whether `value` has the outward shape of this container. */
export function fits(type: ContainerType, value: unknown): value is object {
  if (holdsItems(type))
    return Array.isArray(value) || (type.kind === 'set' && value instanceof Set);
  if (!isObject(value) || Array.isArray(value) || value instanceof Set) return false;
  if (value instanceof Map) return type.kind === 'map';
  return !isAtom(value) && (kindOf(value) ?? 'task') === 'task';
}

/** The parts of a value that `fits`. An object gives every declared field, nil or not. */
export function partsOf(type: ContainerType, value: object): Part[] {
  if (type.kind === 'object') {
    return type.table().fields.map((field) => ({
      key: field.name,
      field,
      value: getKey(value, field.name),
    }));
  }
  const field = type.of;
  if (type.kind !== 'map') {
    return Array.from(value as Iterable<unknown>, (item, i) => ({
      key: `${i}`,
      field,
      value: item,
    }));
  }
  if (!(value instanceof Map)) {
    return Object.entries(value).map(([key, item]: [string, unknown]) => ({
      key,
      field,
      value: item,
    }));
  }
  return Array.from(value as Map<unknown, unknown>, ([mapKey, item]) =>
    typeof mapKey === 'string'
      ? { key: mapKey, field, value: item }
      : { key: `(${encode(mapKey)})`, field, value: item, mapKey },
  );
}

/**
 * A new container like `original` that holds `parts`. Undefined entries and members are left out.
 */
export function assemble(type: ContainerType, original: object, parts: readonly Part[]): object {
  if (holdsItems(type)) {
    const items = parts.map((part) => part.value);
    return original instanceof Set ? new Set(items) : items;
  }
  const present = parts.filter((part) => part.value !== undefined);
  if (original instanceof Map) {
    return new Map(present.map((part) => ['mapKey' in part ? part.mapKey : part.key, part.value]));
  }
  const result = {};
  for (const part of present) setKey(result, part.key, part.value);
  return result;
}

/** The field that describes one key of a keyed list's items. */
export function keyField(type: KeyedType, name: string): Field {
  const item = type.of.type;
  return (item.kind === 'object' && item.table().byName.get(name)) || { type: ANY_TYPE };
}

/** The canonical key of an item of a keyed list, or undefined if it is not known yet. */
export function itemKey(type: KeyedType, item: unknown): string | undefined {
  if (isUnknown(item)) return undefined;
  const texts: string[] = [];
  for (const name of type.key) {
    const given = isObject(item) ? getKey(item, name) : undefined;
    const value = isReference(given) ? given.compareWithId() : given;
    if (!isKnown(value) || (isNil(value) && isReference(given))) return undefined;
    const text = isNil(value) ? '' : keyText(keyField(type, name), value);
    texts.push(type.key.length > 1 ? text.replace(/[\\,]/g, '\\$&') : text);
  }
  return texts.join(',');
}

/** A scalar's canonical form as bare text. A value that its type refuses is used as it is. */
export function keyText(field: Field, value: unknown): string {
  const type = concrete(field.type, value);
  let canonical = value;
  try {
    if (type.kind === 'scalar') canonical = type.canonical(value);
  } catch {
    // Only a found value can be invalid here. It is kept as it is, and equals no declared value.
  }
  return typeof canonical === 'string' ? canonical : encode(canonical);
}
