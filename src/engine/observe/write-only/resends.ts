// Which values that cannot be read back have to be sent again, by what the inventory says was sent.
import { createHash, randomBytes } from 'node:crypto';
import { byText } from '../../../core/objects.js';
import { listSome } from '../../../core/text.js';
import type { Sent } from '../../../inventory/entry.js';
import { mayWrite } from '../../../model/task-options.js';
import type { InventoryView } from '../../ownership/inventory-view.js';
import type { FindServices } from '../find.js';
import type { Observation } from '../observation.js';
import type { OutputResolver, OutputSource } from '../task-resolver.js';
import { writeOnlyPlacesOf, type WriteOnlyPlace } from './places.js';

/** A digest of the last writes to the tasks that a place takes from. Undefined if none is recorded. */
function revisionsOf(inventory: InventoryView, { sources }: WriteOnlyPlace): string | undefined {
  const marks = [...sources].flatMap(({ key }) => inventory.entryOf(key)?.revision ?? []);
  if (marks.length === 0) return undefined;
  return createHash('sha256').update(marks.sort(byText).join()).digest('hex').slice(0, 16);
}

/** The salt ties a digest to its object, under any later name, so equal secrets never show as equal. */
function digestOf(
  { key, installation }: InventoryView,
  { path, text }: WriteOnlyPlace,
  salt: string,
): string | undefined {
  if (!key || text === undefined) return undefined;
  return `${key.id}.${salt}.${key.digest('sent', installation.stack, salt, path, text)}`;
}

/** What to record once the object has been given the value. */
export function sentAt(inventory: InventoryView, place: WriteOnlyPlace): Sent | undefined {
  const from = revisionsOf(inventory, place);
  const digest = digestOf(inventory, place, randomBytes(8).toString('hex'));
  return (from ?? digest) ? { from, digest } : undefined;
}

/** How the declared value stands to the one that was last sent. */
export function compareWithSent(
  inventory: InventoryView,
  place: WriteOnlyPlace,
  sent: Sent | undefined,
): 'noKey' | 'unrecorded' | 'otherKey' | 'unknown' | 'same' | 'changed' {
  if (!inventory.key) return 'noKey';
  if (sent?.digest === undefined) return 'unrecorded';
  const [id, salt = ''] = sent.digest.split('.');
  if (id !== inventory.key.id) return 'otherKey';
  if (place.text === undefined) return 'unknown';
  return digestOf(inventory, place, salt) === sent.digest ? 'same' : 'changed';
}

const CLAUSES = {
  noKey: undefined,
  same: undefined,
  changed: 'its value changes',
  unknown: 'its value may change',
  unrecorded: 'no digest of it is recorded yet',
  otherKey: 'its digest was made with another TRUEUP_KEY',
};

const isToBeWritten = (source: OutputSource | undefined): boolean =>
  source?.action !== undefined && source.outputsPending;

/** Why a place is sent, as a clause. In doubt it is, unless that would cost the object. */
function whySent(
  inventory: InventoryView,
  resolver: OutputResolver,
  place: WriteOnlyPlace,
  sent: Sent | undefined,
): string | undefined {
  const standing = compareWithSent(inventory, place, sent);
  if (standing === 'changed') return CLAUSES.changed;
  if (place.immutable) return undefined;
  const keys = [...place.sources].map(({ key }) => key);
  const written = [...place.sources].filter((one) => isToBeWritten(resolver.sourceOf(one)));
  if (written.length > 0) return `${listSome(written.map(({ key }) => key))} is written`;
  if (sent?.unsettled) return 'its last write did not finish';
  if (revisionsOf(inventory, place) === sent?.from) return CLAUSES[standing];
  return keys.length > 0 ? `${listSome(keys)} was written` : 'it no longer comes from a task';
}

/** Adds `resends` to the observation of an object that exists and may be written. */
export function withResends(
  { graph, inventory }: FindServices,
  resolver: OutputResolver,
  observation: Observation,
): Observation {
  const { actual, entry, lifecycle, node } = observation;
  if (!actual || !mayWrite(lifecycle) || node.options.absent) return observation;
  const resends = new Map<string, string>();
  for (const place of writeOnlyPlacesOf(graph, observation)) {
    const why = !place.ignored && whySent(inventory, resolver, place, entry?.sent?.[place.path]);
    if (why) for (const path of place.members) resends.set(path, why);
  }
  return resends.size > 0 ? { ...observation, resends } : observation;
}
