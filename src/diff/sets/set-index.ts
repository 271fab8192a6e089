import type { ContainerType, Field } from '../../core/field-types.js';
import { kindOf } from '../../core/brands.js';
import { addTo, byText, isNil } from '../../core/objects.js';
import { fits, isContainer, itemKey, partsOf, type Part } from '../../values/containers.js';
import { ANY_REF, concrete } from '../../values/untyped.js';
import { actualForm } from '../leaves.js';
import type { DiffNode } from '../diff-node.js';

/**
 * Narrows down which found members of a set can match a declared one, without comparing all with
 * all. A declared member cares about some of its parts: its shape. Found members are indexed once
 * for each distinct shape, by their values at those parts. Equal members always share that text.
 */
type Shape =
  /** No part can be indexed. */
  | undefined
  /** Every part counts, so members with different keys can share the shape. */
  | 'whole'
  /** A reference in an untyped field, which may be found as bare text. */
  | 'id'
  | readonly (readonly [key: string, shape: Shape])[];

const NONE: readonly number[] = [];

const isCompared = (field: Field): boolean =>
  !field.setting && !field.output && field.writeOnly === undefined;

/** For each declared member, the positions of the found ones that it may equal. */
export function candidatesFor(
  found: readonly unknown[],
  declared: readonly DiffNode[],
): (readonly number[])[] {
  const indexes = new Map<string, Map<string, number[]>>();
  return declared.map((node) => {
    const shape = shapeOf(node);
    const name = typeof shape === 'string' ? shape : JSON.stringify(shape ?? null);
    let index = indexes.get(name);
    if (!index) {
      const built = (index = new Map<string, number[]>());
      found.forEach((member, i) => addTo(built, project(node.field, member, shape), i));
      indexes.set(name, built);
    }
    return index.get(project(node.field, node.expected, shape)) ?? NONE;
  });
}

function keyedParts(type: ContainerType, value: object): Part[] {
  const parts = partsOf(type, value);
  if (type.kind === 'map') return parts.filter((part) => !type.ignores(part.key));
  if (type.kind === 'object') return parts.filter((part) => isCompared(part.field));
  if (type.kind !== 'keyed') return parts;
  return parts.map((part) => ({ ...part, key: itemKey(type, part.value) ?? '' }));
}

function shapeOf(node: DiffNode): Shape {
  const { field, expected } = node;
  const kind = kindOf(expected);
  const optional = field.identity || field.id;
  if (isNil(expected) || node.keepsActual || optional || kind === 'absent' || kind === 'unknown')
    return undefined;
  const type = concrete(field.type, expected);
  const untyped = field.type.kind === 'any';
  if (!isContainer(type)) {
    // Found text may stand for an untyped resource, and an object without an ID has no form.
    if (actualForm(type, expected) === undefined || (untyped && type.kind === 'resource'))
      return undefined;
    return untyped && type.kind === 'ref' ? 'id' : 'whole';
  }
  if (!fits(type, expected)) return undefined;
  const shapes = keyedParts(type, expected).map(
    ({ key, field: of, value }) => [key, shapeOf(node.child(type, key, of, value, value))] as const,
  );
  const exact = !('merge' in type && type.merge) && !node.ignore && !node.dropped;
  // An untyped Set or instance may be found as an array or a plain object, which is walked
  // otherwise.
  const walkedAlike = !untyped || type.kind === 'list' || type.kind === 'map';
  if (exact && walkedAlike && shapes.every(([, shape]) => shape === 'whole')) return 'whole';
  if (type.kind === 'set' || !walkedAlike) return undefined;
  return shapes.filter(([, shape]) => shape !== undefined).sort(([a], [b]) => byText(a, b));
}

/** The index key of a value. An empty and a missing value share one, since they may be equal. */
function project(field: Field, value: unknown, shape: Shape): string {
  if (shape === undefined || isNil(value)) return '';
  let type = shape === 'id' ? ANY_REF : concrete(field.type, value);
  if (field.type.kind === 'any' && type.kind === 'object') type = concrete(field.type, {});
  if (!isContainer(type)) return actualForm(type, value) ?? '';
  if (!fits(type, value)) return '';
  const parts = keyedParts(type, value);
  const texts: string[] = [];
  const add = ({ key, field: of, value: part }: Part, inner: Shape): void => {
    const text = project(of, part, inner);
    if (text !== '') texts.push(type.kind === 'set' ? text : `${key}:${text}`);
  };
  if (typeof shape === 'string') for (const part of parts) add(part, shape);
  else {
    const byKey = new Map(parts.map((part) => [part.key, part]));
    for (const [key, inner] of shape) if (byKey.has(key)) add(byKey.get(key)!, inner);
  }
  return texts.length === 0 ? '' : `{${texts.sort(byText).join(',')}}`;
}
