import { isDeepStrictEqual } from 'node:util';
import {
  ABSENT,
  isKnown,
  joinPath,
  splitPath,
  t,
  TrueupError,
  type ChangeSet,
  type Context,
  type FieldChange,
} from '../../../src/index.js';
import { align, type Aligned, type Surplus } from './align.js';
import { ApiError, classifyError, explainRefusal } from '../client/api-error.js';
import { at, isRecord, startsWith, type Json, type Path } from '../client/plain-data.js';
import { fieldPaths, objectPathOf, toFields, type Layout } from './layout.js';
import { Ownership } from './managed-fields.js';
import type { Place } from './read-object.js';
import { keepReplicas, REPLICAS } from './replicas.js';
import { dryCreate, dryRun, managerOf } from './write-object.js';

/** How the API server words the refusal of a change that only a new object can have. */
const IMMUTABLE =
  /immutable|may not (be )?change|cannot (be )?change|can not be changed|updates to .* are forbidden/i;

/** A refusal may quote the value, and what that says is not the server's word. */
const isImmutable = ({ message }: { message: string }): boolean =>
  IMMUTABLE.test(message.replace(/"(?:[^"\\]|\\.)*"/g, '""'));

/** What a new object lacks only while the old one holds it: quota, a port, being the default. */
const HELD_BY_OLD = /exceeded quota|\balready\b/;
const NO_DRY_RUN = /does not support dry run/;

const formatPath = (path: Path): string =>
  path.reduce<string>((text, key) => joinPath(text, String(key), typeof key === 'number'), '');

const stepsOf = ({ path }: { path: string }): Path => splitPath(path);

/**
 * Corrects the engine's diff of an existing object with what only the server knows: which fields
 * this stack set earlier, who has changed the others, and what an apply would really store.
 */
export class Review {
  readonly #ownership: Ownership;

  constructor(
    private readonly ctx: Context,
    private readonly changes: ChangeSet<Json>,
    private readonly layout: Layout,
    private readonly place: Place,
    private readonly live: Json,
  ) {
    this.#ownership = new Ownership(live, managerOf(ctx));
  }

  /** Resolves to the object to send, which is `declared` but for replicas that are to stay. */
  async run(declared: Json): Promise<Json> {
    const { ctx, changes, place, live } = this;
    const kept = await keepReplicas(ctx, place, declared, live, this.#ownership);
    if (kept) for (const path of fieldPaths(this.layout, REPLICAS)) changes.drop(formatPath(path));
    const object = kept ?? declared;
    const now = align(live, object, this.#ownership);
    const { predecessor } = this.#ownership;
    if (!changes.changed && now.surplus.length === 0 && !predecessor) return object;

    const outcome = await this.#predict(object);
    const then = isRecord(outcome) ? this.#alignOutcome(outcome, object) : undefined;
    if (then) this.#dropWhatStays(now.object, then);
    this.#nameManagers(now.object);
    for (const surplus of now.surplus)
      if (this.#goes(surplus, now, then)) this.#addRemoval(surplus, now);
    if (outcome instanceof ApiError) {
      await this.#checkSuccessor(object);
      this.#demandReplacement(outcome);
    }
    if (predecessor) {
      const [actual, expected] = [predecessor, managerOf(ctx)];
      changes.add({ path: 'manager', actual, expected, reason: 'taken over in place' });
    }
    return object;
  }

  /** The object after an apply; the refusal if it cannot be changed; undefined if there is no telling. */
  async #predict(object: Json): Promise<Json | ApiError | undefined> {
    const { ctx } = this;
    try {
      return await dryRun(ctx, this.place, object);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const { status, causes } = error;
      const fixed = causes.length > 0 && causes.every(isImmutable);
      if (status === 422 && fixed) return error;
      // What it depends on, such as its definition or a webhook, may yet make it acceptable.
      if (ctx.provisional && ctx.phase === 'plan') return undefined;
      const unable = classifyError(error) === 'denied' || NO_DRY_RUN.test(error.message);
      if (!unable) throw explainRefusal(error);
      ctx.notice('The cluster allows no dry run of it, so its plan is not confirmed.');
      return undefined;
    }
  }

  /** A replacement deletes first, so what is to follow must be known to be acceptable. */
  async #checkSuccessor(object: Json): Promise<void> {
    const { ctx } = this;
    try {
      await dryCreate(ctx, this.place, object);
    } catch (error) {
      if (!(error instanceof ApiError) || classifyError(error) === 'retry') throw error;
      if (ctx.provisional && ctx.phase === 'plan') return;
      if (HELD_BY_OLD.test(error.message) || NO_DRY_RUN.test(error.message)) return;
      throw new TrueupError(
        classifyError(error) === 'denied' ? 'ACCESS_DENIED' : 'INVALID_VALUE',
        `Only a new object can have this change, and the cluster would refuse one: ${error.message}`,
        { hint: 'Nothing was deleted. Correct the declaration, or what refuses it.' },
      );
    }
  }

  #alignOutcome(outcome: Json, object: Json): Json {
    const { all } = new Ownership(outcome, managerOf(this.ctx));
    return align(outcome, object, { own: this.#ownership.own, all }).object;
  }

  #dropWhatStays(now: Json, then: Json): void {
    const [before, after] = [toFields(this.layout, now), toFields(this.layout, then)];
    const overruled: string[] = [];
    for (const change of this.changes.fields) {
      const path = stepsOf(change);
      const stays = isDeepStrictEqual(at(before, ...path), at(after, ...path));
      if (!stays || !isKnown(change.expected) || this.#isInherited(change)) continue;
      this.changes.drop(change.path);
      // What this stack merely stops setting may well stay, for another manager or as a default.
      const released = change.expected === ABSENT && change.kind !== 'absent';
      // A masked list may hold respelt values, and there is no looking into it.
      const opaque = Array.isArray(at(before, ...path)) && this.changes.isSecret(change.path);
      if (!released && !opaque && !isRespelling(change)) overruled.push(change.path);
    }
    if (overruled.length === 0) return;
    this.ctx.notice(
      `The cluster overrules ${overruled.join(', ')}, through admission, a default or another manager. It is left as it is.`,
    );
  }

  /** A dry run keeps what kubectl still holds, but the takeover that comes first hands it over. */
  #isInherited(change: FieldChange): boolean {
    return this.#ownership.predecessor !== undefined && change.expected === ABSENT;
  }

  #goes({ path, owned }: Surplus, now: Aligned, then: Json | undefined): boolean {
    if (!then || (owned && this.#ownership.predecessor)) return owned;
    return !isDeepStrictEqual(at(now.object, ...path), at(then, ...path));
  }

  #addRemoval({ path }: Surplus, now: Aligned): void {
    const paths = fieldPaths(this.layout, path).map(formatPath);
    const said = this.changes.fields.map(stepsOf);
    const isSaid = (one: string): boolean =>
      said.some((other) => startsWith(stepsOf({ path: one }), other));
    if (paths.some(isSaid)) return;
    // What no field stands for cannot be masked by one, so its value is not shown.
    const actual = paths.length > 0 ? at(now.object, ...path) : undefined;
    const shown = paths[0] ?? formatPath(path);
    this.changes.add({ path: shown, actual, expected: ABSENT, reason: 'no longer declared' });
  }

  #nameManagers(now: Json): void {
    for (const change of this.changes.fields) {
      if (change.actual === undefined) continue;
      const managers = this.#ownership.changedBy(now, objectPathOf(this.layout, stepsOf(change)));
      this.changes.attribute(change.path, managers);
    }
  }

  #demandReplacement({ causes }: ApiError): void {
    const fixed = causes.map(({ field }) => field.split(/[.[\]]+/).filter(Boolean));
    const { fields } = this.changes;
    const blamed = fields.filter((change) => {
      const path = objectPathOf(this.layout, stepsOf(change));
      return fixed.some((one) => startsWith(path, one));
    });
    for (const { path } of blamed.length > 0 ? blamed : fields)
      this.changes.demandReplacement(path);
  }
}

/** The server leaves out empty values, and spells each quantity in one way. */
function isRespelling({ actual, expected }: FieldChange): boolean {
  const empty = !expected || (isRecord(expected) && Object.keys(expected).length === 0);
  if (empty) return actual === undefined;
  try {
    return t.quantity.canonical(actual) === t.quantity.canonical(expected);
  } catch {
    return false;
  }
}
