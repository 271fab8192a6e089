import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import type { ContainerType, LeafType, ObjectType } from '../core/field-types.js';
import { isUnknown } from '../core/markers.js';
import { isNil, isObject } from '../core/objects.js';
import { fits, isContainer, partsOf } from '../values/containers.js';
import { NO_RESOLVER, resolveExpected, resolveFound } from '../values/resolve.js';
import { toContent } from '../values/resource.js';
import { isKnown } from '../values/scan.js';
import { byFields, concrete, isReference } from '../values/untyped.js';
import { jsonDifferences } from './json-diff.js';
import { actualForm, expectedForm, idText } from './leaves.js';
import { pairUp, type Pair } from './sets/pairing.js';
import { DiffNode } from './diff-node.js';
import type { ChangeKind } from '../model/changes.js';

export interface Difference {
  readonly node: DiffNode;
  readonly kind: ChangeKind;
  readonly removal: boolean;
}

/** Whether nothing differs at or below a place. It stops at the first difference. */
export const isSame = (place: DiffNode): boolean => new Comparison(undefined).same(place);

/** Every leaf that differs at or below a place. */
export function differencesAt(place: DiffNode): Difference[] {
  const found: Difference[] = [];
  new Comparison(found).same(place);
  return found;
}

/** Whether a write-only member of an object is due to be sent. */
export function isSent({ place }: Pair, siblings: readonly Pair[]): boolean {
  const trigger = siblings.find((pair) => pair.part.key === place.field.writeOnly);
  return place.fresh || (trigger !== undefined && !isSame(trigger.place));
}

/** Objects without IDs that are being compared by their fields, which may lead back to them. */
const inProgress: (readonly [object, object])[] = [];

/** The rules of equality. Each method says whether all is the same, and reports what is not. */
class Comparison {
  constructor(readonly found: Difference[] | undefined) {}

  same(place: DiffNode): boolean {
    const { field, actual, expected } = place;
    if (isNil(expected) || place.held) return true;
    if (actual === expected && !isObject(expected) && typeof expected !== 'function') return true;
    const kind = kindOf(expected);
    if (kind === 'absent')
      return isNil(actual) || isEmpty(place) || this.#report(place, 'absent', true);
    if (kind === 'unknown') return this.#report(place, 'unknown');
    const type = concrete(field.type, expected);
    return isContainer(type) ? this.#container(type, place) : this.#leaf(type, place);
  }

  #report(place: DiffNode, kind: ChangeKind, removal = false): false {
    this.found?.push({ node: place, kind, removal });
    return false;
  }

  #leaf(type: LeafType, place: DiffNode): boolean {
    const { actual, expected } = place;
    const differs = (kind: ChangeKind): false =>
      this.#report(place, isNil(actual) ? 'missing' : kind);
    if (type.kind === 'resource' && toContent(expected)) {
      const declared = toContent(expected)?.measure();
      if (!declared) return this.#report(place, 'unknown');
      return toContent(actual)?.measure()?.equals(declared) === true || differs('content');
    }
    const form = expectedForm(type, expected, place);
    if (form === undefined) {
      const comparable =
        type.kind === 'ref' && isReference(actual) && idText(type, actual) === undefined;
      if (!comparable) return this.#report(place, 'unknown');
      return sameFields(actual, expected as object) || differs('noIds');
    }
    if (!isNil(actual) && form === actualForm(type, actual)) return true;
    if (type.kind === 'json' && !isNil(actual)) return this.#json(place);
    if (isUnknown(form)) return this.#report(place, 'unknown');
    return differs(type.kind === 'ref' ? 'reference' : 'differs');
  }

  #json(root: DiffNode): boolean {
    const places = jsonDifferences(root);
    for (const place of places) {
      if (place.expected === undefined) this.#report(place, 'undeclared', true);
      else if (!isKnown(place.expected)) this.#report(place, 'unknown');
      else this.#report(place, place.actual === undefined ? 'missing' : 'differs');
    }
    return places.length === 0;
  }

  #container(type: ContainerType, place: DiffNode): boolean {
    const { expected } = place;
    const actual = place.actual ?? undefined;
    if (!fits(type, expected)) {
      throw new TrueupError(
        'INVALID_VALUE',
        `${place.sealed?.path ?? place.path} must be a t.${type.name}.`,
      );
    }
    if (actual !== undefined && !fits(type, actual)) return this.#report(place, 'shape');
    const pairs = pairUp(type, place, actual, expected, isSame);
    if (!pairs) return this.#report(place, 'unknown');
    let same = true;
    for (const pair of pairs) {
      if (!this.#pair(type, pair, pairs)) same = false;
      if (!same && !this.found) return false;
    }
    const mustExist = type.kind === 'object' || (type.kind === 'map' && type.open);
    if (same && mustExist && actual === undefined && place.parent)
      return this.#report(place, 'missing');
    return same;
  }

  #pair(type: ContainerType, pair: Pair, pairs: readonly Pair[]): boolean {
    const { place, unwanted } = pair;
    if (pair.ignored) return true;
    if (unwanted !== undefined) return this.#report(place, unwanted, true);
    if (type.kind === 'object') return this.#member(pair, pairs);
    if (isNil(place.expected) || place.held) return true;
    if (type.kind === 'set') {
      if (place.actual !== undefined) return true;
      return this.#report(place, isKnown(place.expected) ? 'newMember' : 'unknown');
    }
    // An empty item still takes up a position, so it is not the same as none.
    const missingItem = type.kind !== 'map' && place.actual === undefined;
    return this.same(place) && (!missingItem || this.#report(place, 'missing'));
  }

  #member(pair: Pair, pairs: readonly Pair[]): boolean {
    const { place } = pair;
    const { field, actual, expected } = place;
    if (isNil(expected) || place.held || field.setting || field.output) return true;
    if (field.writeOnly !== undefined && !place.fresh) {
      if (kindOf(expected) === 'absent' || !isSent(pair, pairs)) return true;
      return this.#report(place, 'writeOnly');
    }
    const topLevel = place.parent?.parent === undefined;
    // The object was looked up by these, so `find` need not repeat them.
    if ((field.identity || (field.id && topLevel)) && isNil(actual) && !place.fresh) return true;
    if (!this.same(place)) return false;
    // At creation even an empty list is something to send.
    return (
      !(topLevel && place.fresh) || kindOf(expected) === 'absent' || this.#report(place, 'missing')
    );
  }
}

function isEmpty({ field, actual }: DiffNode): boolean {
  const type = concrete(field.type, actual);
  if (!isContainer(type) || type.kind === 'object' || !fits(type, actual)) return false;
  const parts = partsOf(type, actual);
  if (type.kind !== 'map') return parts.length === 0;
  return !type.open && parts.every(({ key, value }) => isNil(value) || type.ignores(key));
}

function sameFields(actual: object, expected: object): boolean {
  if (actual === expected || inProgress.some(([a, e]) => a === actual && e === expected))
    return true;
  if (actual.constructor !== expected.constructor) return false;
  const type = byFields(expected);
  const data = (source: object): object =>
    Object.fromEntries(Object.entries(source).filter(([, value]) => typeof value !== 'function'));
  inProgress.push([actual, expected]);
  try {
    if (type.kind === 'scalar') return false;
    if (type.kind !== 'object')
      return isSame(new DiffNode({ type }, data(actual), data(expected), {}));
    return isSame(new DiffNode({ type }, ...resolveBoth(type, actual, expected), {}));
  } finally {
    inProgress.pop();
  }
}

const resolveBoth = (type: ObjectType, actual: object, expected: object): [object, object] => [
  resolveFound(type.table(), actual).values,
  resolveExpected(type.table(), expected, NO_RESOLVER).values,
];
