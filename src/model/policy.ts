import { TrueupError } from '../core/errors.js';
import { isObject } from '../core/objects.js';

/** The key of a policy's function. It is registered, so that every copy of the library knows it. */
export const CHECK: unique symbol = Symbol.for('trueup.policy');

/** A rule that a plan has to meet. `policy()` makes one. */
export interface Policy {
  readonly name: string;
  /** @internal */
  readonly [CHECK]: (review: never) => unknown;
}

export const isPolicy = (value: unknown): value is Policy =>
  isObject(value) && typeof (value as Partial<Policy>)[CHECK] === 'function';

/** Checks the option `policies` of a stack or a run, and returns a copy. */
export function checkPolicies(policies: unknown = []): readonly Policy[] {
  const copy = Array.isArray(policies) ? Array.from<unknown>(policies) : undefined;
  if (copy?.every(isPolicy)) return copy;
  throw new TrueupError('INVALID_OPTION', 'policies takes an array of policies.', {
    hint: "Write { policies: [policy('name', (review) => { … })] }.",
  });
}
