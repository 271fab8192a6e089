import { codeOf, messageOf } from '../../core/errors.js';
import { isUnknown } from '../../core/markers.js';
import { generatedPlacesOf } from '../../graph/generated-places.js';
import { isUnconfirmed } from '../../inventory/entry.js';
import { identityOf } from '../../model/identity.js';
import { IS_SAME_OBJECT } from '../../model/ownership.js';
import { mayWrite } from '../../model/task-options.js';
import type { Resolved } from '../../values/resolve.js';
import type { Run } from '../run/run.js';
import type { SelectedTask } from '../run/selected-task.js';
import type { TaskContext } from '../run/task-context.js';
import { claimEntry, mayAdopt, NO_OWNERSHIP } from './claim-entry.js';
import { ConsistencyWait } from './consistency.js';
import { isAsDeclared } from './creation-proof.js';
import { callFind, findByRecordedId, objectIn, setInstanceId, type FindServices } from './find.js';
import { findFormerEntry } from './former-entry.js';
import { inheritGenerated, mayBeOwnValues, readGenerated, withGenerated } from './generated.js';
import {
  isSkipped,
  lacksValue,
  type Held,
  rawIdIn,
  type AnyObservation,
  type Existing,
  type Lookup,
  type Observation,
  type ResolvedValues,
} from './observation.js';
import {
  refuseIfAlwaysNeeded,
  toleratingGone,
  withoutGoneEntries,
  withTaken,
} from './once/taken.js';
import { openConnection, type OpenServices } from './connections/open.js';
import { loadDeclared, resolveTask, resolveWithTexts } from './resolve-task.js';
import type { OutputResolver } from './task-resolver.js';
import { hasWriteOnly } from './write-only/places.js';
import { withResends } from './write-only/resends.js';
import { lookupOf, observed, tolerateDenial } from './observed.js';

export type ObserveServices = FindServices &
  OpenServices &
  Pick<Run, 'confirmReadsSince' | 'types'>;

export interface ObserveOptions {
  readonly resolver: OutputResolver;
  /** Stands for the task's declared fields. */
  readonly declared?: object;
  /** What this run saw of the task before, if it has. */
  readonly previous?: AnyObservation;
  /** The object will not be compared, so declared resources need not be loaded. */
  readonly existenceOnly?: boolean;
  /** Fail on a denial of access, whatever the task's lifecycle. */
  readonly requireAccess?: boolean;
  /** If something of another kind is in the object's place, report the object as missing. */
  readonly occupiedIsMissing?: boolean;
}

/**
 * Resolves a task, finds its object, and claims its inventory entry. A read that fails throws, and
 * is never taken for a missing object.
 */
export function observe(
  services: ObserveServices,
  task: SelectedTask,
  ctx: TaskContext,
  options: ObserveOptions,
): Promise<AnyObservation> {
  const { takesOnce, via } = task.node;
  const read = (): Promise<AnyObservation> =>
    (takesOnce ? observeTaker : observeTask)(services, task, ctx, options);
  if (!via || task.lifecycle === 'Ignore') return read();
  return ctx.idle(openConnection(services, via, options.resolver, ctx.phase)).then(read);
}

const observeTaker: typeof observe = async (services, task, ctx, options) => {
  const { resolver, existenceOnly } = options;
  if (!existenceOnly) refuseIfAlwaysNeeded(services, task);
  const declared = withoutGoneEntries(services, resolver, task);
  const tolerant = { ...options, declared, resolver: toleratingGone(resolver) };
  const observation = await observeTask(services, task, ctx, tolerant);
  if (existenceOnly || task.node.options.absent || !observation.instance || isSkipped(observation))
    return observation;
  return withTaken(services, resolver, observation, ctx);
};

/** This runs for every task, so it awaits the hooks itself and calls out only for the rare cases. */
async function observeTask(
  services: ObserveServices,
  task: SelectedTask,
  ctx: TaskContext,
  options: ObserveOptions,
): Promise<AnyObservation> {
  if (task.lifecycle === 'Ignore') return observeIgnored(services, task, ctx, options);
  const { redactor, confirmReadsSince } = services;
  const resolving = resolveWithTexts(redactor, options, task, ctx);
  const values = resolving instanceof Promise ? await resolving : resolving;
  const { instance, expected, givenId } = values;
  const idIsAssigned = task.schema.id !== undefined && givenId === undefined;
  const { previous } = options;
  const existed = previous?.actual !== undefined;
  let lookup = lookupOf(task, values, ctx, undefined);
  let actual: Resolved | undefined;
  let generated: Held[] | undefined;
  const existenceOnly = options.existenceOnly || task.node.options.absent;
  let loaded = existenceOnly;
  try {
    const loading = loaded ? undefined : loadDeclared(redactor, expected, ctx);
    if (loading) await loading;
    loaded = true;
    const held = task.node.via && services.connections.waiting.waitOf(task.node.connection);
    if (held) return { ...observed(services, lookup, ctx, 'waiting'), wait: held };
    if (!canBeFound(lookup)) return observed(services, lookup, ctx, 'unknown');
    if (instance.locate) {
      const address = await ctx.readAndVerifyTarget(() => instance.locate?.(ctx));
      lookup = lookupOf(task, values, ctx, address);
    }
    const now = performance.now();
    const wait = new ConsistencyWait(ctx, existed ? now : (confirmReadsSince ?? now));
    for (; ; await wait.pause()) {
      if (idIsAssigned) setInstanceId(lookup, undefined);
      const duplicates = new ConsistencyWait(ctx, performance.now());
      const found = objectIn(services, lookup, await callFind(instance, ctx), ctx, duplicates);
      actual = found instanceof Promise ? await found : found;
      if (!actual && idIsAssigned) actual = await findByRecordedId(services, lookup, ctx);
      if (generatedPlacesOf(task.node).length > 0)
        generated = await readGenerated(redactor, previous ?? task, actual, ctx, existenceOnly);
      if (confirmReadsSince === undefined || wait.isOver) break;
      // A value that a lagging read misses would be made a second time.
      if (generated?.some(lacksValue) && !existed && mayWrite(task.lifecycle)) continue;
      if (agreesWithInventory(services, lookup, actual, existed)) break;
    }
    if (!actual && generated?.some(lacksValue))
      generated = await inheritGenerated(services, lookup, generated, ctx);
  } catch (error) {
    const mayBeUnknown = loaded && (ctx.phase === 'plan' || task.node.options.absent);
    if (codeOf(error) === 'UNKNOWN_VALUE' && mayBeUnknown)
      return observed(services, lookup, ctx, 'unknown');
    if (codeOf(error) === 'OCCUPIED' && options.occupiedIsMissing)
      return { ...lookup, actual: undefined, occupied: error, ...NO_OWNERSHIP };
    // A destroy leaves what is shared alone, whichever of several it is.
    if (codeOf(error) === 'AMBIGUOUS' && options.existenceOnly && task.node.implied?.shared)
      return observed(services, lookup, ctx, undefined, undefined);
    if (options.requireAccess || !tolerateDenial(task, ctx, error)) throw error;
    return observed(services, lookup, ctx, 'denied');
  }
  const former =
    actual && IS_SAME_OBJECT in instance ? await findFormerEntry(services, lookup, ctx) : undefined;
  let observation = observed(services, lookup, ctx, undefined, actual, former);
  if (generated) observation = await withGenerated(redactor, options, observation, generated, ctx);
  if (restsOnAnnouncement(observation))
    observation = await checkCreation(services, observation, ctx);
  return hasWriteOnly(task.schema.table) && !existenceOnly
    ? withResends(services, options.resolver, observation)
    : observation;
}

/** Takes away the ownership of an object that is not as its creation declared it. */
async function checkCreation(
  { redactor }: FindServices,
  observation: Existing,
  ctx: TaskContext,
): Promise<Observation> {
  if (mayBeOwnValues(observation) && (await isAsDeclared(redactor, observation, ctx)))
    return observation;
  const adopts = mayAdopt(observation);
  return { ...observation, adopts, owned: adopts ? 'adopted' : undefined };
}

/** Whether only an unconfirmed creation says that the object is the stack's. */
function restsOnAnnouncement(observation: Observation): observation is Existing {
  const { actual, entry, owned, marker } = observation;
  return !!actual && !!entry && owned === 'created' && !marker.isOwn && isUnconfirmed(entry);
}

/** Whether enough of what names the object is known to look for it. */
function canBeFound(lookup: Lookup): boolean {
  const { givenId, instance, expected } = lookup;
  if (givenId !== undefined) return true;
  return identityOf(instance) !== undefined && !isUnknown(rawIdIn(lookup, expected));
}

/**
 * A read soon after another run may not show that run's writes, and acting on it could create a
 * duplicate or delete the wrong one of two. So a read that the inventory does not confirm is repeated.
 */
function agreesWithInventory(
  { matcher }: FindServices,
  lookup: Lookup,
  found: Resolved | undefined,
  existed: boolean,
): boolean {
  const entries = [...matcher.byName(lookup), ...matcher.byKey(lookup)].filter(
    ({ released }) => found || !released,
  );
  if (entries.some((entry) => entry.unsettled)) return false;
  if (!found) return entries.length === 0 && !existed;
  if (existed || !mayWrite(lookup.lifecycle) || lookup.givenId !== undefined) return true;
  const id = rawIdIn(lookup, found);
  return id === undefined ? entries.length > 0 : matcher.byId(lookup, id) !== undefined;
}

/** An ignored task is not read, but other tasks can use its declared values if they resolve. */
function observeIgnored(
  services: FindServices,
  task: SelectedTask,
  ctx: TaskContext,
  { resolver, previous }: ObserveOptions,
): AnyObservation {
  let values: ResolvedValues | undefined = previous?.instance && previous;
  try {
    values = resolveTask(services.redactor, resolver, task);
  } catch (error) {
    ctx.log.debug(`its values cannot be resolved: ${messageOf(error)}`);
  }
  if (values) return observed(services, lookupOf(task, values, ctx, undefined), ctx, 'ignored');
  const read = {
    ...task,
    ...{ expected: undefined, instance: undefined, givenId: undefined, actual: undefined },
    ...{ address: undefined, outgoingId: undefined, connections: ctx.connections },
    unread: 'ignored' as const,
  };
  return { ...read, ...claimEntry(services, read, ctx) };
}
