/** A Kubernetes object, or a part of one. */
export type Json = Record<string, unknown>;

/** Keys and list positions, from the outside in. */
export type Path = readonly (string | number)[];

/** Whether a value is a plain object. `ABSENT`, unknown values, outputs and tasks are not. */
export function isRecord(value: unknown): value is Json {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** The value at a path. Undefined if it is missing or null. */
export function valueAt(value: unknown, ...path: Path): unknown {
  for (const key of path) {
    if (!(isRecord(value) || Array.isArray(value)) || !Object.hasOwn(value, key)) return undefined;
    value = (value as Json)[key];
  }
  return value ?? undefined;
}

export function textAt(value: unknown, ...path: Path): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === 'string' && found !== '' ? found : undefined;
}

export function listAt(value: unknown, ...path: Path): unknown[] {
  const found = valueAt(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** A copy with each value mapped, and without the keys that are mapped to null or undefined. */
export function mapRecord(record: Json, map: (value: unknown, key: string) => unknown): Json {
  const entries = Object.entries(record).map(([key, value]) => [key, map(value, key)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== null));
}

export const omit = (record: Json, ...keys: string[]): Json =>
  mapRecord(record, (value, key) => (keys.includes(key) ? undefined : value));

/** Objects are merged at every depth. Anywhere else, `over` wins. */
export function merge(base: unknown, over: unknown): unknown {
  if (!isRecord(base) || !isRecord(over)) return over ?? base;
  return mapRecord({ ...base, ...over }, (_, key) => merge(valueAt(base, key), valueAt(over, key)));
}

/** A copy of `object` with `value` merged in at `path`. */
export const mergeAt = (object: Json, path: Path, value: unknown): Json =>
  merge(
    object,
    path.reduceRight((inner, key) => ({ [key]: inner }), value),
  ) as Json;

export const startsWith = (path: Path, prefix: Path): boolean =>
  prefix.every((key, index) => String(key) === String(path[index]));
