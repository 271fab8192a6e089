// A takeover and the apply after it are two requests, so no dry run of an apply shows their result.
// These work out the object instead. The server then defaults, validates and admits it as a patch.
import { isDeepStrictEqual } from 'node:util';
import { isRecord, mapRecord, omit, valueAt, type Json } from '../../client/plain-data.js';
import { isAtomic, itemKey, sameItem } from './field-set.js';

/** The live value with the declared one merged in, as an apply merges. `all` tells how. */
export function mergeDeclared(live: unknown, declared: unknown, all: unknown): unknown {
  if (declared === undefined) return live;
  if (isRecord(live) && isRecord(declared) && !isAtomic(all)) {
    return mapRecord({ ...live, ...declared }, (_, key) =>
      mergeDeclared(valueAt(live, key), valueAt(declared, key), valueAt(all, `f:${key}`)),
    );
  }
  if (!Array.isArray(live) || !Array.isArray(declared)) return declared;
  const keys = live.map((item) => itemKey(all, item));
  if (!keys.some(Boolean)) return declared;
  const matches = declared.map((item) => keys.findIndex((key) => sameItem(key, item)));
  const merged = matches.map((index, i): unknown =>
    index < 0 ? declared[i] : mergeDeclared(live[index], declared[i], valueAt(all, keys[index]!)),
  );
  // A client-side apply may have stored one key twice.
  const mergedKeys = new Set(matches.flatMap((index) => (index < 0 ? [] : keys[index])));
  return [...merged, ...(live as unknown[]).filter((_, i) => !mergedKeys.has(keys[i]))];
}

/** The value without what is in `own`, unless it is declared or in `others` too. */
export function removeUndeclared(
  value: unknown,
  declared: unknown,
  own: unknown,
  others: unknown,
): unknown {
  if (own === undefined) return value;
  if (declared === undefined && others === undefined) return undefined;
  const enter = (part: unknown, wanted: unknown, key: string): unknown =>
    removeUndeclared(part, wanted, valueAt(own, key), valueAt(others, key));
  if (isRecord(value))
    return mapRecord(value, (part, key) => enter(part, valueAt(declared, key), `f:${key}`));
  if (!Array.isArray(value)) return value;
  return (value as unknown[]).flatMap((item) => {
    const key = itemKey(own, item);
    if (key === undefined) return [item];
    const wanted: unknown = Array.isArray(declared)
      ? declared.find((one) => sameItem(key, one))
      : undefined;
    // Another manager keeps an item only by holding the item itself, and not a field of it.
    const isShared = isAtomic(valueAt(others, key)) || valueAt(others, key, '.') !== undefined;
    return wanted !== undefined || isShared ? [enter(item, wanted, key)] : [];
  });
}

/** The JSON merge patch that turns one object into another, but for what only the server sets. */
export function mergePatch(from: Json, to: Json): Json {
  const content = (object: Json): Json => ({
    ...omit(object, 'apiVersion', 'kind', 'status'),
    metadata: omit(object.metadata as Json, 'managedFields', 'resourceVersion', 'generation'),
  });
  return difference(content(from), content(to));
}

function difference(from: Json, to: Json): Json {
  const entries = Object.keys({ ...from, ...to }).flatMap((key): [string, unknown][] => {
    const [before, after] = [valueAt(from, key), valueAt(to, key)];
    if (isDeepStrictEqual(before, after)) return [];
    return [
      [key, isRecord(before) && isRecord(after) ? difference(before, after) : (after ?? null)],
    ];
  });
  return Object.fromEntries(entries);
}
