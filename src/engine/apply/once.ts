// Records the making and the taking of outputs that are returned only once.
import { randomUUID } from 'node:crypto';
import type { Resolved } from '../../values/resolve.js';
import type { Observation, Taken } from '../observe/observation.js';
import type { Recorder } from '../ownership/recorder.js';

/** Call this before the write that makes these values, so that after a crash no old one counts as current. */
export function announceValues(
  recorder: Recorder,
  { key }: Observation,
  fields: readonly string[],
): void {
  if (fields.length > 0)
    recorder.renew(key, Object.fromEntries(fields.map((field) => [field, randomUUID()])));
}

/** Matches no receipt. */
const IN_DOUBT = '';

/** Records that the object has what it takes, but at the places that `isInDoubt` picks. */
export function recordTaken(
  recorder: Recorder,
  { key, taken }: Observation,
  isInDoubt: (place: Taken, recorded: string | undefined) => boolean = () => false,
): void {
  const before = recorder.view.entryOf(key)?.taken;
  if (!taken && !before) return;
  const receipts = (taken ?? []).flatMap((place) => {
    const { path, receipt, standing } = place;
    const recorded = before?.[path];
    const now = standing === 'ignored' ? recorded : isInDoubt(place, recorded) ? IN_DOUBT : receipt;
    return now === undefined ? [] : [[path, now] as const];
  });
  recorder.take(key, receipts.length > 0 ? Object.fromEntries(receipts) : undefined);
}

/** For `recordTaken`, before an update: whether that is to put another value there. */
export const isOverwritten = ({ gone, receipt }: Taken, recorded: string | undefined): boolean =>
  gone.length === 0 && receipt !== recorded;

/** What a hook returned, without the `once` fields that it does not make. */
export function withOnly(
  made: readonly string[],
  { schema }: Observation,
  returned: Resolved,
): Resolved {
  const others = schema.once.filter((field) => !made.includes(field));
  if (others.length === 0) return returned;
  const values = Object.entries(returned.values).filter(([field]) => !others.includes(field));
  return { ...returned, values: Object.fromEntries(values) };
}
