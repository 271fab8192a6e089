import { isRecord } from '../../client/plain-data.js';

/**
 * Maps the items of a list or the values of a map, nulls included. It returns `value` itself if that
 * is neither, or if no part changes.
 */
export function mapParts(
  value: unknown,
  map: (part: unknown, key: string | number) => unknown,
): unknown {
  if (Array.isArray(value)) {
    const items = value.map((item: unknown, index) => map(item, index));
    return items.every((item, index) => item === value[index]) ? value : items;
  }
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, part]) => [key, map(part, key)] as const);
  return entries.every(([key, part]) => part === value[key]) ? value : Object.fromEntries(entries);
}
