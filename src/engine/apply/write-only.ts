// Records the sending of values that cannot be read back, and writes to the tasks that they come from.
import { randomUUID } from 'node:crypto';
import type { Changes } from '../../diff/change-set.js';
import type { Sent } from '../../inventory/entry.js';
import type { Observation } from '../observe/observation.js';
import {
  feedsWriteOnly,
  hasWriteOnly,
  writeOnlyPlacesOf,
  type WriteOnlyPlace,
} from '../observe/write-only/places.js';
import { compareWithSent, sentAt } from '../observe/write-only/resends.js';
import type { WritingRun } from './writing-context.js';

/** Call this before any write to the task, so that its takers are sent its outputs even after a crash. */
export function announceRevision({ graph, recorder }: WritingRun, { node }: Observation): void {
  if (feedsWriteOnly(graph, node)) recorder.revise(node.key, randomUUID());
}

const isSentBy = (changes: Changes, { members }: WriteOnlyPlace): boolean =>
  members.every((path) => changes.has(path));

/** Call this before the write. Until `recordSent`, the object may have the old values or the new. */
export function announceSending(run: WritingRun, observation: Observation, changes: Changes): void {
  record(run, observation, (place, before) =>
    place.members.some((path) => changes.has(path)) ? { unsettled: true } : before,
  );
}

export function recordSent(run: WritingRun, observation: Observation, changes: Changes): void {
  record(run, observation, (place, before) =>
    isSentBy(changes, place) ? sentAt(run.inventory, place) : assumed(run, place, before),
  );
}

/** For a task that needs no write. */
export function recordUnsent(run: WritingRun, observation: Observation): void {
  if (observation.actual) record(run, observation, (place, before) => assumed(run, place, before));
}

/** What only a replacement could send counts as sent, so that its next change is seen. */
function assumed(
  { inventory }: WritingRun,
  place: WriteOnlyPlace,
  before: Sent | undefined,
): Sent | undefined {
  if (!place.immutable || place.ignored) return before;
  const standing = compareWithSent(inventory, place, before);
  return standing === 'unrecorded' || standing === 'otherKey' ? sentAt(inventory, place) : before;
}

/** No read shows whether a try that failed got as far as these values, so the next sends them too. */
export function resendsAfterFailure(
  { graph }: WritingRun,
  observation: Observation,
  tried: Changes,
): Observation['resends'] {
  if (!hasWriteOnly(observation.schema.table)) return undefined;
  const paths = writeOnlyPlacesOf(graph, observation)
    .flatMap(({ members, immutable }) => (immutable ? [] : members))
    .filter((path) => tried.has(path));
  if (paths.length === 0) return undefined;
  return new Map(paths.map((path) => [path, 'its last write did not finish']));
}

function record(
  { graph, inventory, recorder }: WritingRun,
  observation: Observation,
  next: (place: WriteOnlyPlace, before: Sent | undefined) => Sent | undefined,
): void {
  const { key, schema } = observation;
  if (!hasWriteOnly(schema.table)) return;
  const before = inventory.entryOf(key)?.sent;
  const rows = writeOnlyPlacesOf(graph, observation).flatMap((place) => {
    const sent = next(place, before?.[place.path]);
    return sent ? [[place.path, sent] as const] : [];
  });
  recorder.send(key, rows.length > 0 ? Object.fromEntries(rows) : undefined);
}
