import { isDeepStrictEqual } from 'node:util';
import {
  isRecord,
  listAt,
  mapRecord,
  merge,
  textAt,
  valueAt,
  type Json,
  type Path,
} from '../client/plain-data.js';

/**
 * The server's record of who set what. In a set of fields, `f:name` is a key of an object, `k:{…}`
 * the item of a list that has these keys, and `v:…` the item with this value.
 */
export type FieldSet = Json;

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

const entriesOf = (live: Json): Json[] => listAt(live, 'metadata', 'managedFields') as Json[];

const union = (sets: readonly unknown[]): FieldSet => sets.reduce(merge, {}) as FieldSet;

const isApplyBy = (entry: Json, manager: string): boolean =>
  entry.manager === manager && entry.operation === 'Apply' && !entry.subresource;

/** `kubectl create --save-config` counts too. It is recognised by its last-applied annotation. */
const isKubectlApply = (entry: Json): boolean =>
  isApplyBy(entry, 'kubectl') ||
  entry.manager === 'kubectl-client-side-apply' ||
  (String(entry.manager).startsWith('kubectl') &&
    valueAt(entry, 'fieldsV1', 'f:metadata', 'f:annotations', `f:${LAST_APPLIED}`) !== undefined);

/** An entry of `managedFields`: who wrote, and through which subresource, such as `scale`. */
export interface FieldManager {
  readonly name: string | undefined;
  readonly subresource: string | undefined;
}

/** Who has set which parts of a live object, as one manager sees it. */
export class ManagedFields {
  /** What this manager has applied, or is about to take over. */
  readonly own: FieldSet;
  /** What anyone has set. It tells how each list is merged. */
  readonly all: FieldSet;
  /** The entries of `kubectl apply`, if this manager has never applied the object. */
  readonly #inherited: readonly Json[];

  constructor(
    private readonly live: Json,
    private readonly manager: string,
  ) {
    const entries = entriesOf(live);
    const mine = entries.find((entry) => isApplyBy(entry, manager));
    this.#inherited = mine ? [] : entries.filter(isKubectlApply);
    this.all = union(entries.map((entry) => entry.fieldsV1));
    this.own = union([mine?.fieldsV1, ...this.#inherited.map((entry) => this.#declaredBy(entry))]);
  }

  /** The kubectl manager whose fields this one has yet to take over. */
  get previousManager(): string | undefined {
    return textAt(this.#inherited, 0, 'manager');
  }

  /** The object's `managedFields` once it has been taken over. */
  afterTakeover(): Json[] {
    const others = entriesOf(this.live).filter((entry) => !this.#inherited.includes(entry));
    const mine = { manager: this.manager, operation: 'Apply', fieldsV1: this.own };
    return [...others, { ...this.#inherited[0], ...mine }];
  }

  /** The other managers of the value at this path of `object`. None if this manager shares it. */
  changedBy(object: Json, path: Path): FieldManager[] {
    const holders = entriesOf(this.live).filter((entry) =>
      containsPath(entry.fieldsV1, object, path),
    );
    if (holders.some((entry) => isApplyBy(entry, this.manager))) return [];
    return holders
      .filter((entry) => !this.#inherited.includes(entry))
      .map((entry) => ({
        name: textAt(entry, 'manager'),
        subresource: textAt(entry, 'subresource'),
      }));
  }

  /** An entry's fields, less the server's defaults that a client-side apply is credited with. */
  #declaredBy(entry: Json): unknown {
    if (entry.operation === 'Apply') return entry.fieldsV1;
    let declared: unknown;
    try {
      declared = JSON.parse(textAt(this.live, 'metadata', 'annotations', LAST_APPLIED) ?? '');
    } catch {
      return {};
    }
    // A Secret's stringData is stored as data.
    const data = merge(valueAt(declared, 'data'), valueAt(declared, 'stringData'));
    return restrict(entry.fieldsV1 as FieldSet, merge(declared, { data }));
  }
}

function restrict(fields: FieldSet, value: unknown): FieldSet {
  return mapRecord(fields, (inner, key) => {
    if (key === '.') return inner;
    const part = key.startsWith('f:')
      ? valueAt(value, key.slice(2))
      : listAt(value).find((item) => isItem(key, item));
    if (part === undefined) return undefined;
    const kept = restrict(inner as FieldSet, part);
    // A set with no members would claim the whole value.
    return Object.keys(kept).length > 0 || isAtomic(inner) ? kept : undefined;
  });
}

/** Whether a field set covers a value as a whole, and not member by member. */
export const isAtomic = (fields: unknown): boolean =>
  isRecord(fields) && Object.keys(fields).length === 0;

/** Whether `key` names this item. A declared item may leave out keys that have a default. */
function isItem(key: string, item: unknown): boolean {
  if (!/^[kv]:/.test(key)) return false;
  const wanted: unknown = JSON.parse(key.slice(2));
  if (key.startsWith('v:')) return isDeepStrictEqual(wanted, item);
  const given = Object.entries(wanted as Json).flatMap(([name, value]) => {
    const own = valueAt(item, name) ?? (name === 'protocol' ? 'TCP' : undefined);
    return own === undefined ? [] : [own === value];
  });
  return given.length > 0 && given.every(Boolean);
}

/** The key under which a set holds this item of a list. */
export const itemKey = (fields: unknown, item: unknown): string | undefined =>
  isRecord(fields) ? Object.keys(fields).find((key) => isItem(key, item)) : undefined;

export const sameItem = (key: string | undefined, item: unknown): boolean =>
  key !== undefined && isItem(key, item);

export function containsPath(fields: unknown, value: unknown, path: Path): boolean {
  const [step, ...rest] = path;
  if (fields === undefined || step === undefined) return fields !== undefined;
  const part = valueAt(value, step);
  const key = Array.isArray(value) ? itemKey(fields, part) : `f:${step}`;
  const inner = key === undefined ? undefined : valueAt(fields, key);
  return isAtomic(inner) || containsPath(inner, part, rest);
}
