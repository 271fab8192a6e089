import { TrueupError } from '../../core/errors.js';
import { isNil, isObject, type Data } from '../../core/objects.js';
import { listSome } from '../../core/text.js';
import { assignedId } from '../../model/identity.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import { resolveFound, type Resolved } from '../../values/resolve.js';
import { identityOfEntry, identityOfTask } from '../ownership/entry-matcher.js';
import type { Redactor } from '../run/redactor.js';
import type { Run } from '../run/run.js';
import type { TaskContext } from '../run/task-context.js';
import { ConsistencyWait } from './consistency.js';
import { idIn, rawIdIn, type Lookup, type Observation } from './observation.js';

/** The part of a run that it takes to find an object and its entry. */
export type FindServices = Pick<Run, 'graph' | 'redactor' | 'inventory' | 'matcher'>;

export const callFind = (task: Task, ctx: TaskContext): Promise<unknown> =>
  ctx.readAndVerifyTarget(() => task.find(ctx));

/** The objects in an answer of `find`. If the task's ID is set, only the one with that ID. */
export function matchesIn(redactor: Redactor, task: Task, answer: unknown): Resolved[] {
  const Class = classOf(task);
  const wanted = assignedId(Class, task);
  const matches: Resolved[] = [];
  for (const one of isNil(answer) ? [] : Array.isArray(answer) ? (answer as unknown[]) : [answer]) {
    if (!isObject(one)) {
      throw new TrueupError('INVALID_DEFINITION', `find returned a ${typeof one}.`, {
        hint: "Return the object's fields, or undefined if it does not exist.",
      });
    }
    const match = resolveFound(schemaOf(Class).table, one);
    for (const value of match.secrets) redactor.learn(value);
    if (wanted === undefined || (assignedId(Class, match.values) ?? wanted) === wanted)
      matches.push(match);
  }
  return matches;
}

export const findAll = async (
  redactor: Redactor,
  task: Task,
  ctx: TaskContext,
): Promise<Resolved[]> => matchesIn(redactor, task, await callFind(task, ctx));

/** The one match, if any. Several are an error, since picking one could change the wrong object. */
export function soleMatch(task: Task, matches: readonly Resolved[]): Resolved | undefined {
  if (matches.length < 2) return matches[0];
  const ids = matches.flatMap((match) => assignedId(classOf(task), match.values) ?? []);
  const id = schemaOf(classOf(task)).id?.name;
  throw new TrueupError(
    'AMBIGUOUS',
    `${matches.length} objects match it${ids.length > 0 ? `: ${listSome(ids)}` : ''}.`,
    {
      hint: `Remove the ones that should not be there${id ? `, or set ${id} to choose one` : ''}.`,
    },
  );
}

/** Makes later hooks work on the object with this ID, or with undefined, on any that matches. */
export function setInstanceId({ schema, instance }: Lookup, id: unknown): void {
  if (schema.id) (instance as unknown as Data)[schema.id.name] = id;
}

/** The task's object, if it exists. */
export async function findObject(
  services: FindServices,
  lookup: Lookup,
  ctx: TaskContext,
): Promise<Resolved | undefined> {
  const wait = new ConsistencyWait(ctx, performance.now());
  return objectIn(services, lookup, await callFind(lookup.instance, ctx), ctx, wait);
}

/** Reads an object again. One that has taken its place under another ID is somebody else's. */
export async function findAgain(
  services: FindServices,
  observation: Observation,
  ctx: TaskContext,
): Promise<Resolved | undefined> {
  const found = await findObject(services, observation, ctx);
  const [before, now] = [observation.actual, found].map((one) => one && idIn(observation, one));
  return (before ?? now) === (now ?? before) ? found : undefined;
}

/**
 * The task's object in an answer of `find`. Several matches may come from a stale read that still
 * shows a deleted object, so then it reads again until `wait` is over.
 */
export function objectIn(
  services: FindServices,
  lookup: Lookup,
  answer: unknown,
  ctx: TaskContext,
  wait: ConsistencyWait,
): Resolved | undefined | Promise<Resolved | undefined> {
  const { instance } = lookup;
  const matches = withoutReplaced(services, lookup, matchesIn(services.redactor, instance, answer));
  if (matches.length < 2 || wait.isOver) return soleMatch(instance, matches);
  return wait
    .pause()
    .then(() => callFind(instance, ctx))
    .then((next) => objectIn(services, lookup, next, ctx, wait));
}

/** Leaves out the objects that the task has replaced or is replacing. */
function withoutReplaced(
  { matcher, inventory }: FindServices,
  lookup: Lookup,
  matches: Resolved[],
): Resolved[] {
  const { schema, givenId, outgoingId, key } = lookup;
  if (!schema.id || givenId !== undefined || matches.length === 0) return matches;
  const live = matches
    .filter((match) => outgoingId === undefined || idIn(lookup, match) !== outgoingId)
    .map((match) => ({ match, entry: matcher.byId(lookup, rawIdIn(lookup, match)) }))
    .filter(({ entry }) => !entry?.replaced);
  const successors = [...matcher.byKey(lookup), ...matcher.byName(lookup), inventory.entryOf(key)];
  const outgoing = new Set(successors.flatMap((entry) => entry?.replaces ?? []));
  const newest = live.filter(({ entry }) => !entry || !outgoing.has(entry.slot));
  // A task whose successor is gone has its former object again, unless it is making another.
  return (newest.length > 0 || outgoingId !== undefined ? newest : live).map(({ match }) => match);
}

/** Finds an object that has lost its marker, or still has the one from before a rename. */
export async function findByRecordedId(
  { redactor, matcher }: FindServices,
  lookup: Lookup,
  ctx: TaskContext,
): Promise<Resolved | undefined> {
  const { key, node, schema, instance } = lookup;
  // A deletion is shown by the declared identity, so it must not reach an object that has another.
  const followsRename = !node.options.absent || schema.identity.length === 0;
  for (const entry of matcher.byKey(lookup)) {
    const renamed = entry.task !== key;
    const sameObject =
      ((renamed && followsRename) || identityOfEntry(entry) === identityOfTask(instance)) &&
      matcher.sameSystem(entry, lookup);
    // An object that the task only named by its ID is let go once that ID is no longer declared.
    if (entry.id === undefined || entry.replaced || !sameObject || !(entry.owned || renamed))
      continue;
    setInstanceId(lookup, entry.id);
    const [found] = await findAll(redactor, instance, ctx);
    if (found && rawIdIn(lookup, found) !== undefined) return found;
    setInstanceId(lookup, undefined);
  }
  return undefined;
}
