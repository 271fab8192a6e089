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
import { ApiError, classifyError, explainRefusal } from '../client/api-error.js';
import { isRecord, startsWith, valueAt, type Json, type Path } from '../client/plain-data.js';
import { align, type Aligned, type UndeclaredField } from './align.js';
import { fieldPaths, objectPathOf, toFields, type Layout } from './layout.js';
import { ManagedFields, type FieldManager } from './managed-fields.js';
import type { ObjectRef } from './read-object.js';
import { keepReplicas, REPLICAS } from './replicas.js';
import { dryRunApply, dryRunCreate, managerOf } from './write-object.js';

/** How the API server words a change to an immutable field. No `reason` singles that out. */
const IMMUTABLE =
  /immutable|may not (be )?change|cannot (be )?change|can not be changed|updates to .* are forbidden/i;

/** Quoted text is skipped, because the message may quote a value that contains "immutable". */
const isImmutable = ({ message }: { message: string }): boolean =>
  IMMUTABLE.test(message.replace(/"(?:[^"\\]|\\.)*"/g, '""'));

/** Refusals caused by the old object, which holds the quota, a port or the role of default. */
const CONFLICTS_WITH_OLD = /exceeded quota|\balready\b/;
const NO_DRY_RUN = /does not support dry run/;

const formatPath = (path: Path): string =>
  path.reduce<string>((text, key) => joinPath(text, String(key), typeof key === 'number'), '');

const describeManager = ({ name, subresource }: FieldManager): string =>
  `${name}${subresource === 'scale' ? ' scale' : ''}`;

/**
 * Corrects the engine's diff of an existing object with what only the server knows: which fields
 * this stack set earlier, who has changed the others, and what an apply would really store.
 */
export class ServerDiff {
  readonly #managedFields: ManagedFields;

  constructor(
    private readonly ctx: Context,
    private readonly changes: ChangeSet<Json>,
    private readonly layout: Layout,
    private readonly ref: ObjectRef,
    private readonly live: Json,
  ) {
    this.#managedFields = new ManagedFields(live, managerOf(ctx));
  }

  /** Resolves to the object to send, which is `declared` unless its live replicas are kept. */
  async run(declared: Json): Promise<Json> {
    const { ctx, changes, ref, live } = this;
    const kept = await keepReplicas(ctx, ref, declared, live, this.#managedFields);
    if (kept) for (const path of fieldPaths(this.layout, REPLICAS)) changes.drop(formatPath(path));
    const object = kept ?? declared;
    const current = align(live, object, this.#managedFields);
    const { previousManager } = this.#managedFields;
    if (!changes.changed && current.undeclared.length === 0 && !previousManager) return object;

    const result = await this.#dryRun(object);
    const predicted = isRecord(result) ? this.#alignDryRun(result, object) : undefined;
    if (predicted) this.#dropIneffectiveChanges(current.object, predicted);
    this.#attributeDrift(current.object);
    for (const field of current.undeclared)
      if (this.#willBeRemoved(field, current, predicted)) this.#addRemoval(field, current);
    if (result instanceof ApiError) {
      await this.#checkReplacementAccepted(object);
      this.#demandReplacement(result);
    }
    if (previousManager) {
      const [actual, expected] = [previousManager, managerOf(ctx)];
      changes.add({ path: 'manager', actual, expected, reason: 'taken over in place' });
    }
    return object;
  }

  /**
   * The object as an apply would store it, or the server's error if the change is to immutable
   * fields, or undefined if no dry run can tell.
   */
  async #dryRun(object: Json): Promise<Json | ApiError | undefined> {
    const { ctx } = this;
    try {
      return await dryRunApply(ctx, this.ref, object);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      const { status, causes } = error;
      const onlyImmutable = causes.length > 0 && causes.every(isImmutable);
      if (status === 422 && onlyImmutable) return error;
      // A dependency that is not applied yet, such as its definition, may make it valid.
      if (ctx.provisional && ctx.phase === 'plan') return undefined;
      const unable = classifyError(error) === 'denied' || NO_DRY_RUN.test(error.message);
      if (!unable) throw explainRefusal(error);
      ctx.notice('The cluster allows no dry run of it, so its plan is not confirmed.');
      return undefined;
    }
  }

  /** A replacement deletes first, so check that the server would accept the new object. */
  async #checkReplacementAccepted(object: Json): Promise<void> {
    const { ctx } = this;
    try {
      await dryRunCreate(ctx, this.ref, object);
    } catch (error) {
      if (!(error instanceof ApiError) || classifyError(error) === 'retry') throw error;
      if (ctx.provisional && ctx.phase === 'plan') return;
      if (CONFLICTS_WITH_OLD.test(error.message) || NO_DRY_RUN.test(error.message)) return;
      throw new TrueupError(
        classifyError(error) === 'denied' ? 'ACCESS_DENIED' : 'INVALID_VALUE',
        `Only a new object can have this change, and the cluster would refuse one: ${error.message}`,
        { hint: 'Nothing was deleted. Correct the declaration, or what refuses it.' },
      );
    }
  }

  #alignDryRun(result: Json, object: Json): Json {
    const { all } = new ManagedFields(result, managerOf(this.ctx));
    return align(result, object, { own: this.#managedFields.own, all }).object;
  }

  /** Drops the changes that the dry run did not make, and reports those that were overruled. */
  #dropIneffectiveChanges(current: Json, predicted: Json): void {
    const [before, after] = [toFields(this.layout, current), toFields(this.layout, predicted)];
    const overruled: string[] = [];
    for (const change of this.changes.fields) {
      const path = splitPath(change.path);
      const stays = isDeepStrictEqual(valueAt(before, ...path), valueAt(after, ...path));
      if (!stays || !isKnown(change.expected) || this.#isInherited(change)) continue;
      this.changes.drop(change.path);
      // No notice if a field that is no longer declared stays, as a default or another manager's.
      const released = change.expected === ABSENT && change.kind !== 'absent';
      // The items of a masked list cannot be inspected, and may differ only by normalization.
      const opaque = Array.isArray(valueAt(before, ...path)) && this.changes.isSecret(change.path);
      if (!released && !opaque && !isNormalization(change)) overruled.push(change.path);
    }
    if (overruled.length === 0) return;
    this.ctx.notice(
      `The cluster overrules ${overruled.join(', ')}, through admission, a default or another manager. It is left as it is.`,
    );
  }

  /** A dry run keeps a field that kubectl manages, but the apply takes it over and removes it. */
  #isInherited(change: FieldChange): boolean {
    return this.#managedFields.previousManager !== undefined && change.expected === ABSENT;
  }

  #willBeRemoved(
    { path, managed }: UndeclaredField,
    current: Aligned,
    predicted: Json | undefined,
  ): boolean {
    if (!predicted || (managed && this.#managedFields.previousManager)) return managed;
    return !isDeepStrictEqual(valueAt(current.object, ...path), valueAt(predicted, ...path));
  }

  #addRemoval({ path }: UndeclaredField, current: Aligned): void {
    const paths = fieldPaths(this.layout, path).map(formatPath);
    const listed = this.changes.fields.map((change) => splitPath(change.path));
    const isListed = (one: string): boolean =>
      listed.some((other) => startsWith(splitPath(one), other));
    if (paths.some(isListed)) return;
    // Masking goes by task field, so the value of a path that maps to none is not shown.
    const actual = paths.length > 0 ? valueAt(current.object, ...path) : undefined;
    const shown = paths[0] ?? formatPath(path);
    this.changes.add({ path: shown, actual, expected: ABSENT, reason: 'no longer declared' });
  }

  #attributeDrift(current: Json): void {
    for (const change of this.changes.fields) {
      if (change.actual === undefined) continue;
      const managers = this.#managedFields.changedBy(
        current,
        objectPathOf(this.layout, splitPath(change.path)),
      );
      this.changes.attribute(change.path, managers.map(describeManager));
    }
  }

  #demandReplacement({ causes }: ApiError): void {
    const immutablePaths = causes.map(({ field }) => field.split(/[.[\]]+/).filter(Boolean));
    const { fields } = this.changes;
    const blamed = fields.filter((change) => {
      const path = objectPathOf(this.layout, splitPath(change.path));
      return immutablePaths.some((one) => startsWith(path, one));
    });
    for (const { path } of blamed.length > 0 ? blamed : fields)
      this.changes.demandReplacement(path);
  }
}

/** Whether the server only normalizes the value: it omits empty ones, and `0.5` is `500m`. */
function isNormalization({ actual, expected }: FieldChange): boolean {
  const empty = !expected || (isRecord(expected) && Object.keys(expected).length === 0);
  if (empty) return actual === undefined;
  try {
    return t.quantity.canonical(actual) === t.quantity.canonical(expected);
  } catch {
    return false;
  }
}
