import { isKnown } from '../../../src/index.js';
import {
  isRecord,
  mapRecord,
  mergeAt,
  startsWith,
  valueAt,
  type Json,
  type Path,
} from '../client/plain-data.js';

/** Where one field of a task lies in its object. */
export interface FieldMapping {
  readonly path: Path;
  /** Turns the field's value into the object's. */
  readonly write?: (value: unknown) => unknown;
  /** Turns the object's value into the field's. */
  readonly read?: (value: unknown) => unknown;
}

/** The mapping of each field, by name. Where paths overlap, the later field wins. */
export type Layout = Readonly<Record<string, FieldMapping>>;

/** Maps each field to the key of the same name below `parent`. */
export const fieldsUnder = (parent: Path, ...names: string[]): Layout =>
  Object.fromEntries(names.map((name) => [name, { path: [...parent, name] }]));

export function toObject(layout: Layout, fields: Json): Json {
  return Object.entries(layout).reduce<Json>((object, [name, { path, write }]) => {
    const value = valueAt(fields, name);
    if (value === undefined) return object;
    return mergeAt(object, path, withoutNil(write ? write(value) : value));
  }, {});
}

export function toFields(layout: Layout, object: Json): Json {
  return mapRecord(layout, (_, name) => {
    const { path, read } = layout[name]!;
    const value = valueAt(object, ...path);
    return read && value !== undefined ? read(value) : value;
  });
}

function withoutNil(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNil);
  return isRecord(value) ? mapRecord(value, withoutNil) : value;
}

/** The paths in the task's fields that map to this path in the object, the most specific first. */
export function fieldPaths(layout: Layout, path: Path): Path[] {
  return Object.entries(layout)
    .filter(([, mapping]) => startsWith(path, mapping.path))
    .sort(([, a], [, b]) => b.path.length - a.path.length)
    .map(([name, mapping]) => [name, ...path.slice(mapping.path.length)]);
}

export const objectPathOf = (layout: Layout, [name, ...rest]: Path): Path => [
  ...(layout[name!]?.path ?? [name!]),
  ...rest,
];

/**
 * What to send for a declared value. An apply removes what it leaves out, so an ignored path is
 * sent with its live value, which `merged` holds. A value that is not known yet is taken from
 * `actual`.
 */
export function valueToSend(declared: unknown, merged: unknown, actual: unknown): unknown {
  if (Array.isArray(declared) && Array.isArray(merged)) {
    return merged
      .map((item: unknown, i) =>
        valueToSend(valueAt(declared, i) ?? item, item, valueAt(actual, i)),
      )
      .filter((item) => item !== undefined);
  }
  if (isRecord(declared) && isRecord(merged)) {
    return mapRecord(declared, (part, key) =>
      part === undefined || part === null
        ? undefined
        : valueToSend(part, valueAt(merged, key), valueAt(actual, key)),
    );
  }
  return isKnown(merged) ? merged : actual;
}
