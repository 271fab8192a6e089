// Makes an observation of what was found, or of an object that could not be read.
import { messageOf } from '../../core/errors.js';
import { type InventoryEntry } from '../../inventory/entry.js';
import type { Resolved } from '../../values/resolve.js';
import type { SelectedTask } from '../run/selected-task.js';
import type { TaskContext } from '../run/task-context.js';
import { claimEntry } from './claim-entry.js';
import { findAll, setInstanceId, type FindServices } from './find.js';
import {
  rawIdIn,
  type AnyObservation,
  type Lookup,
  type Observation,
  type ResolvedValues,
  type Unread,
} from './observation.js';

/** Observes, for the same task, the object with this ID. Undefined if it is gone. */
export async function observeRecorded(
  services: FindServices,
  observation: Observation,
  id: unknown,
  ctx: TaskContext,
): Promise<Observation | undefined> {
  setInstanceId(observation, id);
  const [found] = await findAll(services.redactor, observation.instance, ctx);
  if (!found || rawIdIn(observation, found) === undefined) return undefined;
  return observed(services, observation, ctx, undefined, found);
}

/** Whether the task's lifecycle turns this error into a warning. If so, the warning is given. */
export function tolerateDenial(task: SelectedTask, ctx: TaskContext, error: unknown): boolean {
  if (task.lifecycle !== 'WarnIfInsufficientAccess' || ctx.classify(error) !== 'denied')
    return false;
  ctx.notice(`Left as it is, because access was denied: ${messageOf(error)}`);
  return true;
}

/** After a tolerated denial, an object that was not found counts as unread, not as missing. */
export function afterDenial(
  services: FindServices,
  observation: AnyObservation,
  ctx: TaskContext,
): AnyObservation {
  if (observation.actual || !observation.instance) return observation;
  return observed(services, observation, ctx, 'denied');
}

export function lookupOf(
  { node, key, schema, lifecycle }: SelectedTask,
  { expected, instance, givenId }: ResolvedValues,
  { connections }: TaskContext,
  address: string | undefined,
): Lookup {
  return {
    node,
    key,
    schema,
    lifecycle,
    expected,
    instance,
    givenId,
    address,
    connections,
    unread: undefined,
    outgoingId: undefined,
  };
}

/** It names each member: V8 gives a hidden class of its own to every spread copy that gains one. */
export function observed(
  services: FindServices,
  lookup: Lookup,
  ctx: TaskContext,
  unread: Unread | undefined,
  actual?: Resolved,
  former?: InventoryEntry,
): Observation {
  const { node, key, schema, lifecycle, expected, instance, givenId } = lookup;
  const { address, connections, outgoingId, taken, generated } = lookup;
  const read = {
    node,
    key,
    schema,
    lifecycle,
    expected,
    instance,
    givenId,
    address,
    connections,
    outgoingId,
    taken,
    generated,
    unread,
    actual,
  };
  return Object.assign(read, claimEntry(services, read, ctx, former));
}
