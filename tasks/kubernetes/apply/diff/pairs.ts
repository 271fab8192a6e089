import { isRecord, valueAt, type Json, type Path } from '../../client/plain-data.js';
import { isAtomic, itemKey, sameItem, type FieldSet } from './field-set.js';

/** A map in a declared object, and the same map in the live one. */
export interface Pair {
  readonly declared: Json;
  readonly live: Json;
  /** Where it is in the declared object. */
  readonly path: Path;
  /** The path without positions, such as `spec.containers.env`. */
  readonly name: string;
  /** Where it is in a field set. Undefined inside a value that an apply replaces as a whole. */
  readonly keys: readonly string[] | undefined;
}

/** Every map that both objects have, outermost first. `all` tells how the items of lists match. */
export function pairsOf(declared: Json, live: Json, all: FieldSet): Pair[] {
  const pairs: Pair[] = [];
  const walk = (wanted: unknown, value: unknown, path: Path, keys: Pair['keys']): void => {
    const fields = keys && valueAt(all, ...keys);
    if (Array.isArray(wanted) && Array.isArray(value)) {
      const itemKeys = value.map((item) => itemKey(fields, item));
      const isKeyed = keys && itemKeys.some(Boolean);
      wanted.forEach((item, i) => {
        const index = isKeyed ? itemKeys.findIndex((key) => sameItem(key, item)) : i;
        walk(item, value[index], [...path, i], isKeyed ? [...keys, itemKeys[index]!] : undefined);
      });
    } else if (isRecord(wanted) && isRecord(value)) {
      const name = path.filter((key) => typeof key === 'string').join('.');
      pairs.push({ declared: wanted, live: value, path, name, keys });
      const inner = isAtomic(fields) ? undefined : keys;
      for (const [key, part] of Object.entries(wanted))
        walk(part, valueAt(value, key), [...path, key], inner && [...inner, `f:${key}`]);
    }
  };
  walk(declared, live, [], []);
  return pairs;
}

/** What a field set holds of one key of a pair. */
export const fieldsOf = (fields: FieldSet, { keys }: Pair, key: string): unknown =>
  keys && valueAt(fields, ...keys, `f:${key}`);
