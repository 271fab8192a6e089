import { DESCRIBE_ONE_OFF, type OneOff } from '../../model/scheduling.js';
import type { AnyObservation } from './observation.js';

const oneOffOf = ({ instance, actual }: AnyObservation): OneOff | undefined =>
  instance?.[DESCRIBE_ONE_OFF]?.(actual?.values);

/** What the inventory keeps to say that the declared work is done. */
export function receiptOf(observation: AnyObservation): string | undefined {
  const { declaration, state } = oneOffOf(observation) ?? {};
  if (!observation.actual) return hasRunAndGone(observation) ? declaration : undefined;
  return state === 'succeeded' || state === 'detached' ? declaration : undefined;
}

/** Whether the object is missing only because it has done its work. */
export function hasRunAndGone(observation: AnyObservation): boolean {
  const { actual, entry } = observation;
  if (actual || entry?.receipt === undefined) return false;
  return entry.receipt === oneOffOf(observation)?.declaration;
}

/** Whether the object is work that has ended, so that replacing it interrupts nothing. */
export function hasEnded(observation: AnyObservation): boolean {
  const { state } = oneOffOf(observation) ?? {};
  return state === 'succeeded' || state === 'failed';
}
