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

/** Whether nothing differs at or below a node. It stops at the first difference. */
export const isSame = (node: DiffNode): boolean => new Comparison(undefined).same(node);

/** Every leaf that differs at or below a node. */
export function differencesAt(node: DiffNode): Difference[] {
  const found: Difference[] = [];
  new Comparison(found).same(node);
  return found;
}

/** Whether a write-only member of an object is due to be sent. */
export function isSent({ node }: Pair, siblings: readonly Pair[]): boolean {
  const trigger = siblings.find((pair) => pair.part.key === node.field.writeOnly);
  return (
    node.isNew || node.resent?.marked === true || (trigger !== undefined && !isSame(trigger.node))
  );
}

/** The pairs of objects without IDs that `sameFields` is comparing. It stops a cyclic reference. */
const inProgress: (readonly [object, object])[] = [];

/** The rules of equality. Each method says whether all is the same, and reports what is not. */
class Comparison {
  constructor(readonly found: Difference[] | undefined) {}

  same(node: DiffNode): boolean {
    const { field, actual, expected } = node;
    if (isNil(expected) || node.keepsActual) return true;
    if (actual === expected && !isObject(expected) && typeof expected !== 'function') return true;
    const kind = kindOf(expected);
    if (kind === 'absent')
      return isNil(actual) || isEmpty(node) || this.#report(node, 'absent', true);
    if (kind === 'unknown') return this.#report(node, 'unknown');
    const type = concrete(field.type, expected);
    return isContainer(type) ? this.#container(type, node) : this.#leaf(type, node);
  }

  #report(node: DiffNode, kind: ChangeKind, removal = false): false {
    this.found?.push({ node, kind, removal });
    return false;
  }

  #leaf(type: LeafType, node: DiffNode): boolean {
    const { actual, expected } = node;
    const differs = (kind: ChangeKind): false =>
      this.#report(node, isNil(actual) ? 'missing' : kind);
    if (type.kind === 'resource' && toContent(expected)) {
      const declared = toContent(expected)?.measure();
      if (!declared) return this.#report(node, 'unknown');
      return toContent(actual)?.measure()?.equals(declared) === true || differs('content');
    }
    const form = expectedForm(type, expected, node);
    if (form === undefined) {
      const comparable =
        type.kind === 'ref' && isReference(actual) && idText(type, actual) === undefined;
      if (!comparable) return this.#report(node, 'unknown');
      return sameFields(actual, expected as object) || differs('noIds');
    }
    if (!isNil(actual) && form === actualForm(type, actual)) return true;
    if (type.kind === 'json' && !isNil(actual)) return this.#json(node);
    if (isUnknown(form)) return this.#report(node, 'unknown');
    return differs(type.kind === 'ref' ? 'reference' : 'differs');
  }

  #json(root: DiffNode): boolean {
    const nodes = jsonDifferences(root);
    for (const node of nodes) {
      if (node.expected === undefined) this.#report(node, 'undeclared', true);
      else if (!isKnown(node.expected)) this.#report(node, 'unknown');
      else this.#report(node, node.actual === undefined ? 'missing' : 'differs');
    }
    return nodes.length === 0;
  }

  #container(type: ContainerType, node: DiffNode): boolean {
    const { expected } = node;
    const actual = node.actual ?? undefined;
    if (!fits(type, expected)) {
      throw new TrueupError(
        'INVALID_VALUE',
        `${node.secretRoot?.path ?? node.path} must be a t.${type.name}.`,
      );
    }
    if (actual !== undefined && !fits(type, actual)) return this.#report(node, 'shape');
    const pairs = pairUp(type, node, actual, expected, isSame);
    if (!pairs) return this.#report(node, 'unknown');
    let same = true;
    for (const pair of pairs) {
      if (!this.#pair(type, pair, pairs)) same = false;
      if (!same && !this.found) return false;
    }
    const mustExist = type.kind === 'object' || (type.kind === 'map' && type.open);
    if (same && mustExist && actual === undefined && node.parent)
      return this.#report(node, 'missing');
    return same;
  }

  #pair(type: ContainerType, pair: Pair, pairs: readonly Pair[]): boolean {
    const { node, unwanted } = pair;
    if (pair.ignored) return true;
    if (unwanted !== undefined) return this.#report(node, unwanted, true);
    if (type.kind === 'object') return this.#member(pair, pairs);
    if (isNil(node.expected) || node.keepsActual) return true;
    if (type.kind === 'set') {
      if (node.actual !== undefined) return true;
      return this.#report(node, isKnown(node.expected) ? 'newMember' : 'unknown');
    }
    // An empty item still takes up a position, so it is not the same as none.
    const missingItem = type.kind !== 'map' && node.actual === undefined;
    return this.same(node) && (!missingItem || this.#report(node, 'missing'));
  }

  #member(pair: Pair, pairs: readonly Pair[]): boolean {
    const { node } = pair;
    const { field, actual, expected } = node;
    if (isNil(expected) || node.keepsActual || field.setting || field.output) return true;
    if (field.writeOnly !== undefined && !node.isNew) {
      if (kindOf(expected) === 'absent' || !isSent(pair, pairs)) return true;
      return this.#report(node, 'writeOnly');
    }
    const topLevel = node.parent?.parent === undefined;
    // The object was looked up by its identity and ID, so `find` need not return them.
    if ((field.identity || (field.id && topLevel)) && isNil(actual) && !node.isNew) return true;
    if (!this.same(node)) return false;
    // At creation every declared field is a change, even an empty list.
    return (
      !(topLevel && node.isNew) || kindOf(expected) === 'absent' || this.#report(node, 'missing')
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
