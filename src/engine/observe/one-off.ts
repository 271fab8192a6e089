import { codeOf } from '../../core/errors.js';
import { fingerprintWithout } from '../../diff/fingerprint.js';
import { DESCRIBE_ONE_OFF, type OneOff } from '../../model/scheduling.js';
import type { AnyObservation } from './observation.js';

const oneOffOf = ({ instance, actual }: AnyObservation): OneOff | undefined =>
  instance?.[DESCRIBE_ONE_OFF]?.(actual?.values);

/** A digest, without secrets, of what says which work is to be done. Undefined while it is unknown. */
function declarationOf(
  observation: AnyObservation,
  oneOff: OneOff | undefined,
): string | undefined {
  const { schema, expected, node, taken = [] } = observation;
  if (!oneOff || !expected) return undefined;
  const paths = [
    ...(oneOff.incidental ?? []),
    ...(node.options.ignore ?? []),
    ...taken.map(({ path }) => path),
  ];
  try {
    return fingerprintWithout(schema.table, expected, paths);
  } catch (error) {
    if (codeOf(error) === 'UNKNOWN_VALUE') return undefined;
    throw error;
  }
}

/** What the inventory keeps to say that the declared work is done. */
export function receiptOf(observation: AnyObservation): string | undefined {
  if (hasRunAndGone(observation)) return observation.entry?.receipt;
  const oneOff = observation.actual && oneOffOf(observation);
  const isDone = oneOff?.state === 'succeeded' || oneOff?.state === 'detached';
  return isDone ? declarationOf(observation, oneOff) : undefined;
}

/** Whether the object is missing only because it has done its work. */
export function hasRunAndGone(observation: AnyObservation): boolean {
  const { actual, entry } = observation;
  if (actual || entry?.receipt === undefined) return false;
  return entry.receipt === declarationOf(observation, oneOffOf(observation));
}

/** Whether the object is work that has ended, so that replacing it interrupts nothing. */
export function hasEnded(observation: AnyObservation): boolean {
  const { state } = oneOffOf(observation) ?? {};
  return state === 'succeeded' || state === 'failed';
}
