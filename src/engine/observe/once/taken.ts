// Observes a task that takes an output which is returned only once. After that run the value is
// gone, so what the object has in its place counts as declared.
import { TrueupError } from '../../../core/errors.js';
import { UNKNOWN } from '../../../core/markers.js';
import { isNil } from '../../../core/objects.js';
import { isWithin, parsePath } from '../../../core/paths.js';
import { mayWrite } from '../../../model/task-options.js';
import { classOf, schemaOf } from '../../../model/task-type.js';
import { secret } from '../../../values/output.js';
import type { SelectedTask } from '../../run/selected-task.js';
import type { TaskContext } from '../../run/task-context.js';
import type { FindServices } from '../find.js';
import { secretPathsIn, type Observation, type Taken } from '../observation.js';
import { redeclare } from '../resolve-task.js';
import type { OutputResolver } from '../task-resolver.js';
import { placesOf, replacePlaces, type Place, type Source } from './places.js';
import { generationOf, receiptFor } from './receipts.js';

/** Has a value that is gone count as unknown, so that no hook can mistake anything else for it. */
export const toleratingGone = (resolver: OutputResolver): OutputResolver => ({
  ...resolver,
  read: (task, field) =>
    resolver.availability(task, field) === 'gone' ? UNKNOWN : resolver.read(task, field),
});

/** The declared fields, less the entries of `createOnly` maps that are gone. The rest may yet serve `find`. */
export function withoutGoneEntries(
  { graph }: FindServices,
  resolver: OutputResolver,
  { node }: SelectedTask,
): object {
  return replacePlaces(graph, node, undefined, ({ trail, sources, declared }) => {
    const parent = trail.at(-2)?.field;
    const isGone = sources.some(
      (one) => resolver.availability(one.node.task, one.field) === 'gone',
    );
    return isGone && parent?.createOnly && parent.type.kind === 'map' ? undefined : declared;
  });
}

/** Every run needs an identity, which is also stored, and all the fields of a lookup. */
export function refuseIfAlwaysNeeded({ graph }: FindServices, task: SelectedTask): void {
  const { identity, id } = task.schema;
  const names = [...identity.map(({ path }) => path), ...(id ? [[id.name]] : [])];
  for (const { path, sources } of placesOf(graph, task.node)) {
    const isName = names.some((name) => isWithin(name, parsePath(path)));
    if (!isName && !task.node.implied?.lookupOnly) continue;
    const why = isName ? 'names the object' : 'is read in every run';
    throw new TrueupError(
      'INVALID_VALUE',
      `${path} ${why}, so it cannot take ${describeSources(sources)}, which is returned only once.`,
      {
        hint: 'Give the value to a field that is only written, or take one that can be read again.',
      },
    );
  }
}

export const describeSources = (sources: readonly Source[]): string =>
  [...new Set(sources.map(({ node, field }) => `${field} of ${node.key}`))].join(' and ');

const isReadBack = ({ trail }: Place): boolean =>
  trail.every(({ field }) => !field.setting && !field.createOnly && !field.writeOnly);

const isSecretField = ({ node, field }: Source): boolean =>
  schemaOf(classOf(node.task)).table.byName.get(field)?.secret === true;

/** How the object stands at each place that takes such an output. */
export function takenBy(
  services: FindServices,
  resolver: OutputResolver,
  { node, actual, entry }: Observation,
): Taken[] {
  const ignored = (node.options.ignore ?? []).map(parsePath);
  // The inventory was lost, or is from before the field was marked `once`.
  const isUnrecorded = (source: Source): boolean => {
    const slot = services.inventory.entryOf(source.node.key)?.slot;
    if (generationOf(services, source)) return false;
    return slot === undefined ? !entry : entry?.dependsOn?.includes(slot) === true;
  };
  return placesOf(services.graph, node, actual?.values).map((place): Taken => {
    const { path, trail, sources, found } = place;
    const those = (state: string): Source[] =>
      sources.filter((one) => resolver.availability(one.node.task, one.field) === state);
    const isPending = those('pending').length > 0;
    const receipt = isPending ? undefined : receiptFor(services, resolver, place);
    const recorded = entry?.taken?.[path];
    const standing = (): Taken['standing'] => {
      if (!actual) return 'missing';
      const isLeft = trail.some(({ field }) => field.setting || field.createOnly);
      if (isLeft || ignored.some((one) => isWithin(parsePath(path), one))) return 'ignored';
      if (isReadBack(place) && isNil(found)) return 'missing';
      if (isPending) return 'outdated';
      if (recorded !== undefined) return recorded === (receipt ?? recorded) ? 'held' : 'outdated';
      return sources.every(isUnrecorded) ? 'assumed' : 'missing';
    };
    return { ...place, gone: those('gone'), receipt, standing: standing() };
  });
}

/** Adds `taken`, and puts what the object has in the place of each value that is gone. */
export async function withTaken(
  services: FindServices,
  resolver: OutputResolver,
  observation: Observation,
  ctx: TaskContext,
): Promise<Observation> {
  const { graph, redactor } = services;
  const { node, actual, lifecycle } = observation;
  const taken = takenBy(services, resolver, observation);
  const isKept = (one: Taken): boolean =>
    one.gone.length > 0 && isReadBack(one) && !isNil(one.found);
  const kept = new Map(taken.filter(isKept).map((one) => [one.path, one]));
  if (!actual || kept.size === 0) return { ...observation, taken };

  const secrets = secretPathsIn(observation).map(parsePath);
  const declared = replacePlaces(graph, node, actual.values, ({ path, found, ...place }) => {
    const one = kept.get(path);
    if (!one) return place.declared;
    // Without a record, nothing says that what is there is no secret.
    const isSecret =
      one.standing === 'assumed' ||
      one.gone.some(isSecretField) ||
      secrets.some((marked) => isWithin(parsePath(path), marked));
    return isSecret ? secret(found) : found;
  });
  const options = { resolver: toleratingGone(resolver), declared };
  const expected = await redeclare(redactor, options, observation, kept.values(), ctx);
  if (ctx.phase === 'plan' && mayWrite(lifecycle)) {
    for (const { path, gone, standing } of kept.values()) {
      if (standing !== 'assumed') continue;
      ctx.notice(
        `${path} is left as it is: this stack has not seen ${describeSources(gone)} made.`,
      );
    }
  }
  return { ...observation, expected, taken };
}
