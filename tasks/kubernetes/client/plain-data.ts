/** A Kubernetes object, or a part of one. */
export type Json = Record<string, unknown>;

/** Keys and list positions, from the outside in. */
export type Path = readonly (string | number)[];

/** Plain data only: the stand-in for an unknown value, which is branded by a symbol, is not. */
export function isRecord(value: unknown): value is Json {
  if (typeof value !== 'object' || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  const plain = prototype === Object.prototype || prototype === null;
  return plain && Object.getOwnPropertySymbols(value).length === 0;
}

export function at(value: unknown, ...path: Path): unknown {
  for (const key of path) {
    if (!(isRecord(value) || Array.isArray(value)) || !Object.hasOwn(value, key)) return undefined;
    value = (value as Json)[key];
  }
  return value ?? undefined;
}

export function textAt(value: unknown, ...path: Path): string | undefined {
  const found = at(value, ...path);
  return typeof found === 'string' && found !== '' ? found : undefined;
}

export function listAt(value: unknown, ...path: Path): unknown[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** A copy with each value mapped, and without the keys that are mapped to nil. */
export function mapRecord(record: Json, map: (value: unknown, key: string) => unknown): Json {
  const entries = Object.entries(record).map(([key, value]) => [key, map(value, key)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined && value !== null));
}

export const omit = (record: Json, ...keys: string[]): Json =>
  mapRecord(record, (value, key) => (keys.includes(key) ? undefined : value));

/** Objects are merged at every depth. Anywhere else, `over` wins. */
export function merge(base: unknown, over: unknown): unknown {
  if (!isRecord(base) || !isRecord(over)) return over ?? base;
  return mapRecord({ ...base, ...over }, (_, key) => merge(at(base, key), at(over, key)));
}

/** A copy of `object` with `value` merged in at `path`. */
export const put = (object: Json, path: Path, value: unknown): Json =>
  merge(
    object,
    path.reduceRight((inner, key) => ({ [key]: inner }), value),
  ) as Json;

export const startsWith = (path: Path, prefix: Path): boolean =>
  prefix.every((key, index) => String(key) === String(path[index]));
