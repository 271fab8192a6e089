import { codeOf, TrueupError } from '../core/errors.js';
import { isUnknown } from '../core/markers.js';
import { isNil, isObject, type Data } from '../core/objects.js';
import { joinPath } from '../core/paths.js';
import { listSome } from '../core/text.js';
import { backoff } from '../core/timers.js';
import type { InventoryEntry } from '../inventory/entry.js';
import { assignedId, identityOf } from '../model/identity.js';
import { mayWrite } from '../model/task-options.js';
import { classOf, schemaOf } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import { resolveFound, type Resolved } from '../values/resolve.js';
import { entryIdentity, needsMarker, stateIdentity } from './ledger.js';
import type { Run } from './run.js';
import type { TaskContext } from './task-context.js';
import type { TaskState } from './task-state.js';

/** Every object that `find` reports. If the task's ID is set, only the one with that ID. */
export async function findAll(run: Run, task: Task, ctx: TaskContext): Promise<Resolved[]> {
  const found: unknown = await ctx.consult(() => task.find(ctx));
  const Class = classOf(task);
  const wanted = assignedId(Class, task);
  const matches: Resolved[] = [];
  for (const one of isNil(found) ? [] : Array.isArray(found) ? (found as unknown[]) : [found]) {
    if (!isObject(one)) {
      throw new TrueupError('INVALID_DEFINITION', `find returned a ${typeof one}.`, {
        hint: "Return the object's fields, or undefined if it does not exist.",
      });
    }
    const match = resolveFound(schemaOf(Class).table, one);
    for (const value of match.secrets) run.reporter.redactor.learn(value);
    if (wanted === undefined || (assignedId(Class, match.values) ?? wanted) === wanted)
      matches.push(match);
  }
  return matches;
}

/** Repeats a read until it is `final`, or until writes made before `since` must have become visible. */
export async function readUntil<T>(
  ctx: TaskContext,
  since: number,
  read: () => Promise<T>,
  final: (value: T) => boolean,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    const began = performance.now();
    const value = await read();
    const left = since + ctx.window - began;
    if (left <= 0 || final(value)) return value;
    await ctx.pause(
      Math.min(left + 1, backoff(attempt, 50, 2000)),
      'Reads had not caught up with a write.',
    );
  }
}

export function theOnly(task: Task, matches: readonly Resolved[]): Resolved | undefined {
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

const rawId = ({ schema }: TaskState, { values }: Resolved): unknown =>
  schema.id && values[schema.id.name];

/** Makes later finds ask for one object by its ID, or with undefined, for any that matches. */
export function pointAt({ schema, working }: TaskState, id: unknown): void {
  if (schema.id && working) (working as unknown as Data)[schema.id.name] = id;
}

/** The task's object. Several matches may be a read that still shows a deleted one, so that is waited out. */
export async function findObject(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
): Promise<Resolved | undefined> {
  const find = async (): Promise<Resolved[]> =>
    current(run, state, await findAll(run, state.working!, ctx));
  return theOnly(
    state.working!,
    await readUntil(ctx, performance.now(), find, ({ length }) => length < 2),
  );
}

/** Leaves aside the objects that the task has replaced or is replacing. */
function current({ ledger }: Run, state: TaskState, matches: Resolved[]): Resolved[] {
  if (!state.schema.id || state.givenId !== undefined || matches.length === 0) return matches;
  const { outgoingId } = state;
  const live = matches
    .filter(({ values }) => outgoingId === undefined || state.idOf(values) !== outgoingId)
    .map((match) => ({ match, entry: ledger.byId(state, rawId(state, match)) }))
    .filter(({ entry }) => !entry?.replaced);
  const successors = [...ledger.byKey(state), ...ledger.byName(state), ledger.entryOf(state)];
  const outgoing = new Set(successors.flatMap((entry) => entry?.replaces ?? []));
  const newest = live.filter(({ entry }) => !entry || !outgoing.has(entry.slot));
  return (newest.length > 0 ? newest : live).map(({ match }) => match);
}

/** Finds a task's object, and the inventory entry that speaks of it. */
export async function lookUp(run: Run, state: TaskState, ctx: TaskContext): Promise<void> {
  const working = state.working!;
  const existed = state.actual !== undefined;
  const idField = state.schema.id?.name;
  const findable =
    state.givenId !== undefined ||
    (identityOf(working) && !(idField && isUnknown(state.expected?.values[idField])));
  state.actual = state.address = undefined;
  state.unread = findable ? undefined : 'unknown';
  try {
    if (findable) {
      if (working.locate) state.address = await ctx.consult(() => working.locate!(ctx));
      state.actual = await (run.locked
        ? findToWrite(run, state, ctx, existed)
        : findAnew(run, state, ctx));
    }
  } catch (error) {
    if (codeOf(error) !== 'UNKNOWN_VALUE' || (ctx.phase !== 'plan' && !state.node.options.absent))
      throw error;
    state.unread = 'unknown';
  }
  settleEntry(run, state, ctx);
}

async function findAnew(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
): Promise<Resolved | undefined> {
  if (state.givenId === undefined) pointAt(state, undefined);
  return (await findObject(run, state, ctx)) ?? findByRecordedId(run, state, ctx);
}

/**
 * A read soon after another run may not show its writes, and believing it could make a duplicate
 * or delete the wrong one of two. So one that the inventory does not bear out is repeated.
 */
function findToWrite(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
  existed: boolean,
): Promise<Resolved | undefined> {
  const believable = (found: Resolved | undefined): boolean => {
    const entries = [...run.ledger.byName(state), ...run.ledger.byKey(state)];
    if (entries.some((entry) => entry.unsettled)) return false;
    if (!found) return entries.length === 0 && !existed;
    if (existed || !mayWrite(state.lifecycle) || state.givenId !== undefined) return true;
    const id = rawId(state, found);
    return id === undefined ? entries.length > 0 : run.ledger.byId(state, id) !== undefined;
  };
  const since = existed ? performance.now() : run.startedAt;
  return readUntil(ctx, since, () => findAnew(run, state, ctx), believable);
}

/** For an object that has lost its marker, or still carries the one from before a rename. */
async function findByRecordedId(
  run: Run,
  state: TaskState,
  ctx: TaskContext,
): Promise<Resolved | undefined> {
  if (!state.schema.id || state.givenId !== undefined) return undefined;
  for (const entry of run.ledger.byKey(state)) {
    const renamed = entry.task !== state.key;
    const sameObject =
      (renamed || entryIdentity(entry) === stateIdentity(state)) &&
      run.ledger.sameSystem(entry, state);
    // An object that the task only pointed at is not found again once the pointer is removed.
    if (entry.id === undefined || entry.replaced || !sameObject || !(entry.owned || renamed))
      continue;
    pointAt(state, entry.id);
    const [found] = await findAll(run, state.working!, ctx);
    if (found && rawId(state, found) !== undefined) return found;
    pointAt(state, undefined);
  }
  return undefined;
}

/** Ties the task to its entry, and works out whether the stack owns the object. */
export function settleEntry(run: Run, state: TaskState, ctx: TaskContext): void {
  const { actual, working, node } = state;
  const entry = chooseEntry(run, state);
  run.ledger.hold(state, entry?.slot);
  state.wasSecret = entry?.secrets ?? [];
  if (actual && run.ledger.overlapping(state).some(({ secrets }) => secrets)) {
    // Another task has put a secret there, and which of this one's fields shows it is not known.
    const texts = state.schema.table.fields.filter(
      ({ type, id }) => !id && !['fileMode', 'boolean'].includes(type.name),
    );
    state.maybeSecret = texts.map(({ name }) => joinPath('', name));
  }
  const marked = actual && working?.isMarked?.(ctx, actual.values);
  // After a rename, the marker is still that of the former task.
  const unmarked = marked === false && entry?.task === state.key;
  const recorded = unmarked && needsMarker(entry) ? undefined : entry?.owned;
  state.owned =
    recorded ?? (marked ? 'created' : actual && node.options.adopt ? 'adopted' : undefined);
}

function chooseEntry(run: Run, state: TaskState): InventoryEntry | undefined {
  const { ledger } = run;
  const { actual, unread, node } = state;
  const usable = (entry: InventoryEntry): boolean => entry.type === node.type && !entry.replaced;
  const named = ledger.byName(state).filter(usable);
  if (unread === 'unknown') return undefined;
  if (unread) return ledger.byKey(state).find(usable);
  // A task that only looks must not take the entry from one that writes the same object.
  const eligible = (entry: InventoryEntry | undefined): InventoryEntry | undefined =>
    entry && (mayWrite(state.lifecycle) || entry.task === state.key) ? entry : undefined;
  const announced = named.find((entry) => entry.creating !== undefined);
  if (!actual) return eligible(announced ?? named[0]);
  const id = rawId(state, actual) ?? state.givenId;
  if (isNil(id)) return eligible(announced ?? named[0]);
  // An announced creation never had an ID to point at, so what is pointed at is something else.
  const unnumbered =
    state.givenId === undefined ? named.find((entry) => entry.id === undefined) : undefined;
  return eligible(ledger.byId(state, id) ?? unnumbered);
}
