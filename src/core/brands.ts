/**
 * Library objects are recognised by a registered symbol, never by `instanceof`: a stack file and
 * the CLI may each have loaded their own copy of the library.
 */
export const KIND: unique symbol = Symbol.for('trueup.kind');

/** The key under which an object tells `util.inspect` how to show it. */
export const INSPECT: unique symbol = Symbol.for('nodejs.util.inspect.custom');

export type Kind =
  | 'absent'
  | 'unknown'
  | 'secret'
  | 'output'
  | 'resource'
  | 'task'
  | 'stack'
  | 'scope'
  | 'plan'
  | 'connection'
  | 'waitingConnection'
  | 'type'
  | 'error';

/** Which library object `value` is, if any. */
export function kindOf(value: unknown): Kind | undefined {
  return typeof value === 'object' && value !== null
    ? (value as { [KIND]?: Kind })[KIND]
    : undefined;
}
