import { addTo } from '../../../core/objects.js';
import { listSome } from '../../../core/text.js';
import { mayWrite } from '../../../model/task-options.js';
import { isCompared } from '../diff.js';
import { hasWriteOnly, writeOnlyPlacesOf } from './places.js';
import { compareWithSent } from './resends.js';
import type { Run } from '../../run/run.js';
import type { Action } from '../../types.js';
import type { AnyObservation } from '../observation.js';

const NOTICES = {
  noKey: (places: string) =>
    `A change to ${places} cannot be seen, since it cannot be read back and TRUEUP_KEY is not set.`,
  otherKey: (places: string) =>
    `TRUEUP_KEY is not the key that ${places} was recorded with, so whether that has changed cannot be seen. It is sent again, and recorded with this key. If the key was not meant to change, restore it.`,
  assumed: (places: string) =>
    `Nothing that was recorded with this TRUEUP_KEY says whether ${places} has changed. Sending it takes a replacement, so it counts as unchanged.`,
};

/** Says, once for the whole plan, which `writeOnly` values may have changed unseen. */
export function noteUnseenValues(
  { graph, inventory, reporter }: Run,
  tasks: readonly { readonly observation: AnyObservation; readonly action: Action | undefined }[],
): void {
  const unseen = new Map<keyof typeof NOTICES, string[]>();
  for (const { observation, action } of tasks) {
    const { schema, actual, lifecycle, entry, key } = observation;
    if (!hasWriteOnly(schema.table) || !actual || action === 'replace') continue;
    if (!mayWrite(lifecycle) || !isCompared(observation)) continue;
    for (const place of writeOnlyPlacesOf(graph, observation)) {
      if (place.ignored) continue;
      const isSent = place.members.every((path) => observation.resends?.has(path));
      const standing = compareWithSent(inventory, place, entry?.sent?.[place.path]);
      const isAssumed = place.immutable && (standing === 'otherKey' || standing === 'unrecorded');
      if (isAssumed) addTo(unseen, 'assumed', `${place.path} of ${key}`);
      else if ((standing === 'noKey' && !isSent) || standing === 'otherKey')
        addTo(unseen, standing, `${place.path} of ${key}`);
    }
  }
  for (const [kind, places] of unseen) reporter.notice(NOTICES[kind](listSome(places.sort())));
}
