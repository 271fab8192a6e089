import { isKnown } from '../../../src/index.js';
import { at, isRecord, mapRecord, put, startsWith, type Json, type Path } from '../client/plain-data.js';

/** Where one field of a task lies in its object. */
export interface Slot {
  readonly path: Path;
  /** Turns the field's value into the object's. */
  readonly write?: (value: unknown) => unknown;
  /** Turns the object's value into the field's. */
  readonly read?: (value: unknown) => unknown;
}

/** By field. Slots may overlap, and a later one is written over an earlier one. */
export type Layout = Readonly<Record<string, Slot>>;

/** Slots for fields that lie under their own names below `parent`. */
export const slots = (parent: Path, ...names: string[]): Layout =>
  Object.fromEntries(names.map((name) => [name, { path: [...parent, name] }]));

export function toObject(layout: Layout, fields: Json): Json {
  return Object.entries(layout).reduce<Json>((object, [name, { path, write }]) => {
    const value = at(fields, name);
    if (value === undefined) return object;
    return put(object, path, withoutNil(write ? write(value) : value));
  }, {});
}

export function toFields(layout: Layout, object: Json): Json {
  return mapRecord(layout, (_, name) => {
    const { path, read } = layout[name]!;
    const value = at(object, ...path);
    return read && value !== undefined ? read(value) : value;
  });
}

function withoutNil(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNil);
  return isRecord(value) ? mapRecord(value, withoutNil) : value;
}

/** The paths in the task that stand for this path in the object, the most specific first. */
export function fieldPaths(layout: Layout, path: Path): Path[] {
  return Object.entries(layout)
    .filter(([, slot]) => startsWith(path, slot.path))
    .sort(([, a], [, b]) => b.path.length - a.path.length)
    .map(([name, slot]) => [name, ...path.slice(slot.path.length)]);
}

export const objectPathOf = (layout: Layout, [name, ...rest]: Path): Path => [
  ...(layout[name!]?.path ?? [name!]),
  ...rest,
];

/**
 * What to send for a declared value. An apply removes what it leaves out, so ignored paths are sent
 * as they are found, which is how `merged` has them. So are values that are not known yet.
 */
export function toSend(declared: unknown, merged: unknown, actual: unknown): unknown {
  if (Array.isArray(declared) && Array.isArray(merged)) {
    return merged
      .map((item: unknown, i) => toSend(at(declared, i) ?? item, item, at(actual, i)))
      .filter((item) => item !== undefined);
  }
  if (isRecord(declared) && isRecord(merged)) {
    return mapRecord(declared, (part, key) =>
      part === undefined || part === null
        ? undefined
        : toSend(part, at(merged, key), at(actual, key)),
    );
  }
  return isKnown(merged) ? merged : actual;
}
