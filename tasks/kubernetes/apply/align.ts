import { at, isRecord, mapRecord, type Json, type Path } from '../client/plain-data.js';
import { isWhole, itemKey, sameItem, type Fields } from './managed-fields.js';

/** A part of the live object that is not declared, and that applying may remove. */
export interface Surplus {
  readonly path: Path;
  /** This manager set it. If not, it lies in a value that is replaced whole, and may be a default. */
  readonly owned: boolean;
}

export interface Aligned {
  readonly object: Json;
  readonly surplus: readonly Surplus[];
}

interface Sets {
  readonly own: unknown;
  readonly all: unknown;
  /** Inside a value that an apply replaces as one piece. */
  readonly whole: boolean;
}

/**
 * Makes a live object comparable with a declared one by position. In lists that the server merges
 * by key, each item moves to where it is declared, other managers' items are left out, and this
 * manager's undeclared ones come last.
 */
export function align(live: Json, declared: Json, sets: { own: Fields; all: Fields }): Aligned {
  const surplus: Surplus[] = [];

  const enter = ({ own, all, whole }: Sets, key: string | undefined): Sets => {
    const inner = key === undefined ? undefined : at(all, key);
    return { own: key && at(own, key), all: inner, whole: whole || isWhole(inner) };
  };

  const noteOwned = (value: unknown, own: unknown, path: Path): void => {
    if (value === undefined || own === undefined) return;
    if (!isRecord(value) || isWhole(own)) return void surplus.push({ path, owned: true });
    for (const key of Object.keys(value))
      noteOwned(at(value, key), at(own, `f:${key}`), [...path, key]);
  };

  const walk = (value: unknown, wanted: unknown, here: Sets, path: Path): unknown => {
    if (wanted === undefined) {
      if (!here.whole || here.own !== undefined) noteOwned(value, here.own, path);
      else if (value !== undefined) surplus.push({ path, owned: false });
      return value;
    }
    if (Array.isArray(value) && Array.isArray(wanted)) return walkList(value, wanted, here, path);
    if (!isRecord(value) || !isRecord(wanted)) return value;
    return mapRecord(value, (part, key) => {
      const inner = enter(here, `f:${key}`);
      // That another manager holds an undeclared value whole does not make it this one's to remove.
      const sets = at(wanted, key) === undefined ? { ...inner, whole: here.whole } : inner;
      return walk(part ?? undefined, at(wanted, key), sets, [...path, key]);
    });
  };

  const walkList = (items: unknown[], wanted: unknown[], here: Sets, path: Path): unknown[] => {
    const keys = items.map((item) => itemKey(here.all, item));
    if (keys.every((key) => key === undefined)) {
      const inner = { own: undefined, all: undefined, whole: true };
      return items.map((item, i) =>
        i < wanted.length ? walk(item, wanted[i], inner, [...path, i]) : item,
      );
    }
    const taken = new Set<number>();
    const matches = wanted.map((item) => {
      const index = keys.findIndex((key, i) => !taken.has(i) && sameItem(key, item));
      if (index >= 0) taken.add(index);
      return index;
    });
    // Order has a meaning, as in env and initContainers, so another order must show as a change.
    const inLiveOrder = [...taken].sort((a, b) => a - b);
    const paired = matches.map((match, i) => {
      if (match < 0) return undefined;
      const index = inLiveOrder.shift()!;
      if (index !== match) return items[index];
      const inner = { ...enter(here, keys[index]), whole: false };
      return walk(items[index], wanted[i], inner, [...path, i]);
    });
    const dropped = items.filter((_, i) => !taken.has(i) && enter(here, keys[i]).own !== undefined);
    return [...paired, ...dropped];
  };

  const object = walk(live, declared, { own: sets.own, all: sets.all, whole: false }, []) as Json;
  return { object, surplus };
}
