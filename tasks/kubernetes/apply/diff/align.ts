import { isRecord, mapRecord, valueAt, type Json, type Path } from '../../client/plain-data.js';
import { isAtomic, itemKey, sameItem, type FieldSet } from './field-set.js';

/** A part of the live object that is not declared, and that applying may remove. */
export interface UndeclaredField {
  readonly path: Path;
  /** Whether this manager set it. If not, it is inside an atomic value, and may be a default. */
  readonly managed: boolean;
}

export interface Aligned {
  readonly object: Json;
  readonly undeclared: readonly UndeclaredField[];
}

/** The parts of `ManagedFields.own` and `.all` that describe one value. */
interface FieldSets {
  readonly own: unknown;
  readonly all: unknown;
  /** Whether the value is, or is inside, one that an apply replaces as a whole. */
  readonly atomic: boolean;
}

/**
 * Makes a live object comparable with a declared one by position. In lists that the server merges
 * by key, each item moves to where it is declared, other managers' items are left out, and this
 * manager's undeclared ones come last.
 */
export function align(live: Json, declared: Json, sets: { own: FieldSet; all: FieldSet }): Aligned {
  const undeclared: UndeclaredField[] = [];

  const enter = ({ own, all, atomic }: FieldSets, key: string | undefined): FieldSets => {
    const inner = key === undefined ? undefined : valueAt(all, key);
    return { own: key && valueAt(own, key), all: inner, atomic: atomic || isAtomic(inner) };
  };

  const collectManaged = (value: unknown, own: unknown, path: Path): void => {
    if (value === undefined || own === undefined) return;
    if (!isRecord(value) || isAtomic(own)) return void undeclared.push({ path, managed: true });
    for (const key of Object.keys(value))
      collectManaged(valueAt(value, key), valueAt(own, `f:${key}`), [...path, key]);
  };

  const walk = (value: unknown, wanted: unknown, here: FieldSets, path: Path): unknown => {
    if (wanted === undefined) {
      if (!here.atomic || here.own !== undefined) collectManaged(value, here.own, path);
      else if (value !== undefined) undeclared.push({ path, managed: false });
      return value;
    }
    if (Array.isArray(value) && Array.isArray(wanted)) return walkList(value, wanted, here, path);
    if (!isRecord(value) || !isRecord(wanted)) return value;
    return mapRecord(value, (part, key) => {
      const inner = enter(here, `f:${key}`);
      // An undeclared atomic value may be another manager's, so it does not count as removable.
      const sets = valueAt(wanted, key) === undefined ? { ...inner, atomic: here.atomic } : inner;
      return walk(part ?? undefined, valueAt(wanted, key), sets, [...path, key]);
    });
  };

  const walkList = (
    items: unknown[],
    wanted: unknown[],
    here: FieldSets,
    path: Path,
  ): unknown[] => {
    const keys = items.map((item) => itemKey(here.all, item));
    if (keys.every((key) => key === undefined)) {
      const inner = { own: undefined, all: undefined, atomic: true };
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
    // Order matters, as in env and initContainers, so a reordered list must show as a change.
    const inLiveOrder = [...taken].sort((a, b) => a - b);
    const paired = matches.map((match, i) => {
      if (match < 0) return undefined;
      const index = inLiveOrder.shift()!;
      if (index !== match) return items[index];
      const inner = { ...enter(here, keys[index]), atomic: false };
      return walk(items[index], wanted[i], inner, [...path, i]);
    });
    const dropped = items.filter((_, i) => !taken.has(i) && enter(here, keys[i]).own !== undefined);
    dropped.forEach((_, i) =>
      undeclared.push({ path: [...path, paired.length + i], managed: true }),
    );
    return [...paired, ...dropped];
  };

  const object = walk(live, declared, { own: sets.own, all: sets.all, atomic: false }, []) as Json;
  return { object, undeclared };
}
