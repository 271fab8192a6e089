import { codeOf, messageOf, TrueupError } from '../core/errors.js';
import type { InventoryEntry } from '../inventory/entry.js';
import type { Connection } from '../model/connection.js';
import { mayWrite } from '../model/task-options.js';
import { classOf, schemaOf } from '../model/task-type.js';
import type { Task } from '../model/task.js';
import type { Resolved } from '../values/resolve.js';
import { Claims } from './claims.js';
import { needsMarker } from './ledger.js';
import { findAll, readUntil, theOnly } from './look-up.js';
import { isPartial } from './options.js';
import type { Run } from './run.js';
import { deletionOf, withSite } from './steps.js';
import { reviveTask } from '../inventory/stored-tasks.js';
import type { TaskContext } from './task-context.js';
import type { Progress, TaskState } from './task-state.js';
import type { Step } from './types.js';

/**
 * - `delete`: the object goes, and then its entry.
 * - `keep`: both stay.
 * - `release`: the object stays, and its entry goes.
 * - `forget`: the entry goes, since it speaks of nothing any more.
 */
export type Fate = 'delete' | 'keep' | 'release' | 'forget';

/** An inventory entry that no declared task holds. In a destroy, any entry. */
export class Leftover implements Progress {
  readonly key: string;
  readonly connection: string | undefined;
  readonly used: Connection[] = [];
  status: Progress['status'] = 'pending';
  error: TrueupError | undefined;
  fate: Fate = 'keep';
  reason = '';
  deleted = false;
  /** Its identity no longer leads to the recorded address. */
  moved = false;
  task: Task | undefined;
  actual: Resolved | undefined;

  constructor(
    readonly entry: InventoryEntry,
    /** Its successor exists, so it goes without `prune`. */
    readonly replaced: boolean,
    /** In a destroy, the task that declares it. */
    readonly state?: TaskState,
  ) {
    this.key = entry.task;
    this.connection = state ? state.connection : entry.connection;
    this.task = state?.actual && state.working;
  }

  get declared(): Task | undefined {
    return this.state?.declared;
  }

  get timeout(): Progress['timeout'] {
    return this.state?.timeout;
  }

  get step(): Step {
    const idField = this.task && schemaOf(classOf(this.task)).id?.name;
    const changes = deletionOf(idField, idField && this.actual?.values[idField]);
    return withSite(
      { task: this.key, action: 'delete', changes, reason: this.reason },
      this.declared,
    );
  }

  settle(fate: Fate, reason = ''): void {
    this.fate = fate;
    this.reason = reason;
  }
}

/** Why undeclared objects may not be deleted in this run, if they may not. */
function pruneBar({ scope, graph }: Run): string | undefined {
  if (scope.destroy) return undefined;
  if (graph.nodes.length === 0)
    return 'nothing is pruned from an empty stack; destroy would delete it';
  return scope.prune ? undefined : 'no longer declared; prune would delete it';
}

/** Finds what is no longer declared, and decides what becomes of each. It only reads. */
export async function planLeftovers(run: Run): Promise<Leftover[]> {
  const { ledger, scope } = run;
  if (run.pass?.whole === false) return [];
  const outgoing = new Set(
    run.states.flatMap((state) => (state.actual && ledger.entryOf(state)?.replaces) ?? []),
  );
  const leftovers = run.inventory.entries.flatMap((entry) => {
    const holder = ledger.holderOf(entry.slot);
    const replaced = entry.replaced ?? outgoing.has(entry.slot);
    if (holder)
      return scope.destroy && mayWrite(holder.lifecycle) && !holder.unread
        ? new Leftover(entry, false, holder)
        : [];
    return replaced || !isPartial(scope) ? new Leftover(entry, replaced) : [];
  });
  if (scope.prune && isPartial(scope))
    run.reporter.notice('Nothing is pruned while target or exclude is given.');
  if (leftovers.length === 0) return leftovers;
  await run.needs.gather();
  const claims = new Claims(run);
  await run.visit(
    'plan',
    leftovers,
    () => [],
    (leftover, ctx) => examine(run, leftover, ctx, claims),
  );
  // An accepted move to another target takes entries away.
  return leftovers.filter(({ entry }) => run.inventory.get(entry.slot));
}

/** Reads a leftover's object and applies every guard that does not depend on other leftovers. */
async function examine(
  run: Run,
  leftover: Leftover,
  ctx: TaskContext,
  claims: Claims,
): Promise<void> {
  const { entry, replaced, state } = leftover;
  const bar = replaced ? undefined : pruneBar(run);
  const isProtected = !replaced && (state?.node.options.protect ?? entry.protect);
  // The entry is all that remembers the protection, so it stays.
  const letGo = (why: string): void =>
    bar || isProtected
      ? leftover.settle('keep', isProtected ? 'it is protected' : `${why}, so it is never deleted`)
      : leftover.settle('release', `${why}, so it is released, not deleted`);
  if (!entry.owned && !state?.owned && !bar && !isProtected)
    return letGo('this stack did not create it');
  try {
    leftover.actual = await findRecorded(run, leftover, ctx);
  } catch (error) {
    if (codeOf(error) === 'OCCUPIED') return leftover.settle('forget');
    if (!bar || codeOf(error) === 'WRONG_TARGET' || run.reporter.draining.aborted) throw error;
    return leftover.settle(
      'keep',
      `it cannot be read: ${run.reporter.redactor.text(messageOf(error))}`,
    );
  }
  const { actual, task } = leftover;
  if (leftover.moved) return letGo('its name now leads to another place');
  if (!actual || !task) return leftover.settle('forget');
  const claimant = claims.claimant(entry, task, actual);
  if (claimant?.unread) return leftover.settle('keep', `${claimant.key} may name the same object`);
  if (claimant && isProtected && claimant.node.options.protect !== false)
    return leftover.settle('keep', 'it is protected');
  if (claimant)
    return leftover.settle(
      'release',
      `the task ${claimant.key} names the same object, so it is not deleted`,
    );
  const unproven =
    needsMarker(entry) && !state?.owned && task.isMarked?.(ctx, actual.values) === false;
  if (unproven || (!entry.owned && !state?.owned)) return letGo('this stack did not create it');
  if (!task.delete) return letGo(`${entry.type} cannot delete`);
  if (isProtected) {
    if (bar) return leftover.settle('keep', 'it is protected');
    throw new TrueupError('PROTECTED', 'It is protected, so it cannot be deleted.', {
      hint: 'To delete it, apply it once with { protect: false }. To leave it be, run trueup forget.',
    });
  }
  const needer = run.needs.statedBy(entry.address);
  if (needer !== undefined && !replaced) return leftover.settle('keep', `${needer} needs it`);
  if (bar) return leftover.settle('keep', bar);
  leftover.settle(
    'delete',
    replaced ? 'it was replaced' : state ? 'the stack is destroyed' : 'no longer declared',
  );
}

/** The very object that the entry speaks of, if it still exists. */
async function findRecorded(
  run: Run,
  leftover: Leftover,
  ctx: TaskContext,
): Promise<Resolved | undefined> {
  const { entry, connection } = leftover;
  if (connection !== undefined && !run.stack.connections.some(({ name }) => name === connection)) {
    throw new TrueupError(
      'NO_CONNECTION',
      `It was made through the connection ${connection}, which is no longer declared.`,
      {
        hint: 'Declare that connection until the object is deleted. To leave the object be, run trueup forget.',
      },
    );
  }
  const task = (leftover.task ??= await reviveTask(entry, run.types));
  const idField = schemaOf(classOf(task)).id?.name;
  const idOf = ({ values }: Resolved): unknown => idField && values[idField];
  if (task.locate && entry.address !== undefined) {
    const address = await ctx.consult(() => task.locate?.(ctx));
    leftover.moved = address !== entry.address;
    if (leftover.moved) return undefined;
  }
  // An announced creation has no ID yet: it is whichever match no other entry speaks of.
  const others =
    entry.id === undefined && idField
      ? run.inventory.entries.filter(({ type }) => type === entry.type)
      : [];
  const isRecorded = (found: Resolved): boolean =>
    entry.id === undefined
      ? !others.some(({ id }) => id !== undefined && id === idOf(found))
      : entry.id === (idOf(found) ?? entry.id);
  const find = async (): Promise<Resolved | undefined> =>
    theOnly(task, (await findAll(run, task, ctx)).filter(isRecorded));
  return run.locked ? readUntil(ctx, run.startedAt, find, Boolean) : find();
}
