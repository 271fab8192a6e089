import { isObject } from '../../core/objects.js';

/** The key under which a scope has its place. Any copy of the library can read it. */
export const PLACE: unique symbol = Symbol.for('trueup.place');

/** Where a scope is in the tree of its stack's scopes. */
export interface Place {
  /** Such as `blog/db`. That of the stack is empty. */
  readonly path: string;
  readonly parent: Place | undefined;
  /** By name, in the order they were made. */
  readonly children: Map<string, Place>;
  /** The scope's own options, as they were given. */
  readonly options?: object;
}

/** A `Scope`, as options take it. */
export interface HasPlace {
  readonly [PLACE]: Place;
}

export const isScope = (value: unknown): value is HasPlace => isObject(value) && PLACE in value;

/** Whether `place` is `outer`, or lies inside it. */
export function liesIn(place: Place | undefined, outer: Place): boolean {
  while (place && place !== outer) place = place.parent;
  return place !== undefined;
}

/** `the scope blog/db`, or `the stack`. */
export const describePlace = ({ path }: Place): string =>
  path === '' ? 'the stack' : `the scope ${path}`;
