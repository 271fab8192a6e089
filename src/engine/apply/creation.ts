import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { codeOf, messageOf, TrueupError } from '../../core/errors.js';
import { isNil } from '../../core/objects.js';
import type { Changes } from '../../diff/change-set.js';
import type { Resolved } from '../../values/resolve.js';
import { expectationsOf } from '../observe/creation-proof.js';
import { findObject, setInstanceId } from '../observe/find.js';
import { markerOn } from '../observe/marker.js';
import { rawIdIn, type Observation } from '../observe/observation.js';
import { recordOf } from '../plan/bookkeeping.js';
import { sideEffectsOf } from '../plan/follow-ups.js';
import type { ApplyRun, Execution } from './execution.js';
import type { WritingContext, WritingRun } from './writing-context.js';

/** The tries at creating one object. It keeps the entry from owning an object that they did not make. */
export class Creation {
  readonly #token: string;
  /** A killed run announced it, so it may have happened. It is repeated with the same token. */
  readonly #resumed: boolean;
  readonly #writtenBefore: Execution['written'];
  #slot = 0;
  #attempts = 0;
  #attempted = false;
  /** Whether the object was there right after the last try failed. Undefined if no read can tell. */
  #wasThere: boolean | undefined;

  constructor(
    private readonly run: ApplyRun,
    private readonly execution: Execution<Observation>,
    private readonly ctx: WritingContext,
    private readonly replaces: number | undefined,
  ) {
    const earlier = run.inventory.entryOf(execution.node.key);
    const token = earlier?.owned ? earlier.creating : undefined;
    this.#resumed = token !== undefined;
    this.#token = token ?? randomUUID();
    this.#writtenBefore = execution.written;
    ctx.useIdempotencyToken(this.#token);
  }

  announce(): void {
    const { run, execution, replaces } = this;
    execution.update({ owned: 'created', forgotten: false });
    const expects = expectationsOf(run.redactor, execution.observation);
    const creation = { token: this.#token, replaces, expects };
    this.#slot = run.recorder.announce(recordOf(run, execution.observation), creation).slot;
    this.#attempted = false;
  }

  /** Looks once more, just before the first try, since a write could overwrite what has turned up. */
  async isOvertaken(): Promise<boolean> {
    const { run, execution, ctx } = this;
    // A lagging read may still show the object that was just deleted.
    if (this.#attempts > 0 || (execution.oldObjectDeleted && ctx.consistencyWindow > 0))
      return false;
    if (!execution.oldObjectDeleted)
      ctx.requireFreshReads(Math.max(execution.writtenAt, run.startedAt));
    const found = await findObject(run, execution.observation, ctx);
    const old = execution.planned.observation.actual;
    if (!found || (execution.oldObjectDeleted && isDeepStrictEqual(found.values, old?.values)))
      return false;
    this.#giveWay();
    return true;
  }

  attempt(): void {
    this.#attempts++;
    this.#attempted = true;
    this.#wasThere = undefined;
  }

  /** The run was stopped between the announcement and the call. */
  notAttempted(): void {
    if (!this.#resumed && this.#attempts === 0) this.run.recorder.disown(this.#slot);
  }

  async afterFailure(failure: unknown, isFinal: boolean): Promise<void> {
    const { run, execution, ctx } = this;
    if (!this.#attempted) return this.notAttempted();
    if (isFinal && this.#attempts === 1 && !this.#resumed && saysItExists(failure))
      return this.#withdraw();
    if (!isFinal && ctx.consistencyWindow > 0) return;
    // If the object cannot be read, the announcement stands, as it would after a crash.
    const found = await findObject(run, execution.observation, ctx).catch(() => null);
    if (found === null) return;
    if (!found) {
      this.#wasThere = false;
      // Time may run out before the next try, so the entry must not own what this one did not create.
      if (isFinal) return this.#withdraw();
      this.#nothingWasMade();
      return run.recorder.disown(this.#slot);
    }
    if (markerOn(execution.observation.instance, found, ctx).isOwn === false) return;
    this.#wasThere = true;
    execution.written = 'yes';
    confirmCreation(run, execution.observation, found);
  }

  /** For an object that is found before another try: whether it is the one that an earlier try made. */
  acceptAsOwn(found: Resolved, changes: Changes): boolean {
    const { run, execution, ctx } = this;
    const { isOwn } = markerOn(execution.observation.instance, found, ctx);
    if (!(isOwn ?? this.#wasThere ?? !changes.changed)) {
      this.#giveWay();
      return false;
    }
    execution.written = 'yes';
    run.recorder.announce(recordOf(run, execution.observation));
    confirmCreation(run, execution.observation, found);
    return true;
  }

  /** A task with side effects, such as a command, may have done much although its object is missing. */
  #nothingWasMade(): void {
    if (!sideEffectsOf(this.execution.node.task)) this.execution.written = this.#writtenBefore;
  }

  #giveWay(): void {
    if (this.execution.overtaken) {
      throw new TrueupError('OCCUPIED', 'Something else keeps creating and deleting it.', {
        hint: 'Apply again once that has stopped.',
      });
    }
    this.execution.overtaken = true;
    this.execution.written = this.#writtenBefore;
    this.run.recorder.disown(this.#slot);
  }

  /** After a refused creation, an object of that name that turns up later is somebody else's. */
  #withdraw(): void {
    const { run, execution, ctx } = this;
    // A lagging read may have missed the object, so the announcement stays and the next run reads again.
    if (ctx.consistencyWindow > 0) run.recorder.disown(this.#slot);
    else run.recorder.release(this.#slot);
    if (ctx.consistencyWindow === 0) this.#nothingWasMade();
    execution.update({ owned: undefined });
  }
}

/** Records that a creation has happened. If `found` has an ID, the object is known by that. */
export function confirmCreation(
  { recorder, inventory }: WritingRun,
  observation: Observation,
  found: Resolved | undefined,
): void {
  const id = (found && rawIdIn(observation, found)) ?? undefined;
  const slot = inventory.slotOf(observation.key);
  if (slot === undefined) return;
  if (!isNil(id) && typeof id !== 'string' && typeof id !== 'number') {
    throw new TrueupError(
      'INVALID_VALUE',
      `The ID in ${observation.schema.id?.name} must be text or a number.`,
    );
  }
  if (id !== undefined) setInstanceId(observation, id);
  recorder.confirm(slot, id);
}

/** Other systems have no common code for this, so their own words count too. */
const saysItExists = (error: unknown): boolean =>
  /OCCUPIED|EEXIST|already.?exist/i.test(
    `${String(codeOf(error))} ${(error as Error | undefined)?.name} ${messageOf(error)}`,
  );
