import { secretPathsOf } from '../../diff/build-changes.js';
import type { GeneratedPlace } from '../../graph/generated-places.js';
import type { InventoryEntry } from '../../inventory/entry.js';
import type { Connection } from '../../model/connections/connection.js';
import { assignedId } from '../../model/identity.js';
import { classOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import type { Resolved } from '../../values/resolve.js';
import type { SelectedTask } from '../run/selected-task.js';
import type { Wait } from '../run/waiting-connections.js';
import type { Marker } from './marker.js';
import type { Place, Source } from './once/places.js';

/** A place that takes `once` outputs, and how the object stands there. */
export interface Taken extends Place {
  /** Those of `sources` whose value this run does not have, and will not get. */
  readonly gone: readonly Source[];
  /** What to record once the object has the value. Undefined while that is unknown. */
  readonly receipt: string | undefined;
  /**
   * `held`: it was given this value. `outdated`: another. `missing`: none. `assumed`: there is no
   * record of the value or of its taking. `ignored`: an object that exists is not written there.
   */
  readonly standing: 'held' | 'outdated' | 'missing' | 'assumed' | 'ignored';
}

/** A generated value of a task. */
export interface Held extends GeneratedPlace {
  /** What the object has or had there, or what this run has made. Undefined if there is neither. */
  readonly value: unknown;
}

export const lacksValue = ({ value }: Held): boolean => value === undefined;

/** A task's declared values, with outputs and references resolved. */
export interface ResolvedValues {
  readonly expected: Resolved;
  /**
   * The copy of the task that hooks run on. Hooks may keep private state in it between `find` and
   * `apply`, so it is the one part of an observation that changes. No decision goes by that state.
   */
  readonly instance: Task;
  /** The ID that the declaration points at. */
  readonly givenId: string | undefined;
}

/** What the inventory and the object's marker say about an object. */
export interface Ownership {
  readonly entry: InventoryEntry | undefined;
  /** Set if the stack may delete the object. */
  readonly owned: InventoryEntry['owned'];
  readonly marker: Marker;
  /** The stack takes the object as its own in this run. */
  readonly adopts: boolean;
  /** The stack was told to forget the object, and has not adopted it since. */
  readonly forgotten: boolean;
  /** Where the task goes back to an object that it had replaced: the successor. */
  readonly supersedes: Pick<InventoryEntry, 'slot' | 'id'> | undefined;
  /** Protection lasts from when it is declared until `protect: false` is. */
  readonly isProtected: boolean;
  /** The key of a protected task whose object is a part of this one. */
  readonly protectedPart: string | undefined;
  /** The paths at which an earlier run left a secret. */
  readonly wasSecret: readonly string[];
  /** The fields that may show a secret which another task put in the same object. */
  readonly maybeSecret: readonly string[];
}

/**
 * Why an object was not read: the lifecycle is Ignore, access was denied, its name is unknown, or
 * its connection has yet to be made.
 */
export type Unread = 'ignored' | 'denied' | 'unknown' | 'waiting';

/** A task, and what is needed to look for its object. */
export interface Lookup extends SelectedTask, ResolvedValues {
  /** What `locate` returned. */
  readonly address: string | undefined;
  /** The connections that its hooks have asked for. */
  readonly connections: readonly Connection[];
  readonly unread: Unread | undefined;
  /** The ID of an object that is being replaced, which `find` may still report. */
  readonly outgoingId: string | undefined;
  readonly taken?: readonly Taken[] | undefined;
  /** Undefined until the object has been looked for. */
  readonly generated?: readonly Held[] | undefined;
}

/** What one read found out about a task's object. */
export interface Observation extends Lookup, Ownership {
  /** Undefined if the object does not exist, or is `unread`. */
  readonly actual: Resolved | undefined;
  /** The error that says that something of another kind is in the object's place. */
  readonly occupied?: unknown;
  /** Set if it is `waiting`. */
  readonly wait?: Wait | undefined;
  /** By path: why a `writeOnly` field is sent whatever its sibling does, as a clause. */
  readonly resends?: ReadonlyMap<string, string> | undefined;
}

/** The observation of an object that exists. */
export type Existing = Observation & { readonly actual: Resolved };

/** The observation of an ignored task whose values cannot be resolved. */
export type Unresolved = Omit<Observation, keyof ResolvedValues> &
  Readonly<Record<keyof ResolvedValues | 'actual', undefined>> & { readonly unread: 'ignored' };

export type AnyObservation = Observation | Unresolved;

export const exists = (observation: AnyObservation): observation is Existing =>
  observation.actual !== undefined;

/** Whether the run leaves the task as it is, whatever it declares. */
export const isSkipped = ({ unread }: AnyObservation): boolean =>
  unread === 'ignored' || unread === 'denied';

/** Whether the object is missing, and its task applies only if it exists. */
export const isExcused = ({ node, actual, unread }: AnyObservation): boolean =>
  node.implied?.optional === true && !actual && !unread;

/** The ID in found data, as text in canonical form. */
export const idIn = ({ node }: SelectedTask, { values }: Resolved): string | undefined =>
  assignedId(classOf(node.task), values);

/** The ID in found data, as `find` gave it. */
export const rawIdIn = ({ schema }: SelectedTask, { values }: Resolved): unknown =>
  schema.id && values[schema.id.name];

/** The ID of the object that was found, else the one that the declaration points at. */
export const objectIdOf = (observation: AnyObservation): string | undefined =>
  (observation.actual && idIn(observation, observation.actual)) ?? observation.givenId;

/** Every path at which the declaration or the object has, or may still have, a secret. */
export function secretPathsIn({ expected, actual, wasSecret }: AnyObservation): string[] {
  return [...[expected, actual].flatMap((side) => (side ? secretPathsOf(side) : [])), ...wasSecret];
}
