import { isDeepStrictEqual } from 'node:util';
import {
  ABSENT,
  isKnown,
  joinPath,
  splitPath,
  type ChangeSet,
  type Context,
} from '../../../../src/index.js';
import { explainRefusal, type ApiError } from '../../client/api-error.js';
import { groupKind } from '../../client/discovery.js';
import { startsWith, valueAt, type Json, type Path } from '../../client/plain-data.js';
import { align, type Aligned, type UndeclaredField } from './align.js';
import { warnOfDataLoss } from '../deletion/data-loss.js';
import { findExcluded } from './exclusions.js';
import { containsPath } from './field-set.js';
import { isFromChart, noticeRelease } from './helm-release.js';
import { fieldPaths, objectPathOf, toFields, type Layout } from '../layout.js';
import { HELM, ManagedFields, type FieldManager } from './managed-fields.js';
import { isDefault, isRespelt, Normalization } from './normalization.js';
import { keepFilledIn } from './placeholders.js';
import { predictUpdate } from './prediction.js';
import type { ObjectRef } from '../read-object.js';
import { keepReplicas, REPLICAS } from './replicas.js';
import { isBuiltInGroup } from '../checks/schema.js';
import { checkSuccessor } from './successor.js';
import { formerOwners, managerOf, planTakeover } from '../write-object.js';

const formatPath = (path: Path): string =>
  path.reduce<string>((text, key) => joinPath(text, String(key), typeof key === 'number'), '');

const describeManager = ({ name, subresource }: FieldManager): string =>
  `${name}${subresource === 'scale' ? ' scale' : ''}`;

/**
 * Corrects the engine's diff of an existing object with what only the server knows: which fields
 * this stack set earlier, who has changed the others, and what an apply would really store.
 */
export class ServerDiff {
  #fields: ManagedFields;

  constructor(
    private readonly ctx: Context,
    private readonly changes: ChangeSet<Json>,
    private readonly layout: Layout,
    private readonly ref: ObjectRef,
    private readonly live: Json,
  ) {
    // A stack that does not own the object may declare just a part of it, so it takes over nothing.
    const helm = isFromChart(ref, live) ? [HELM] : [];
    const managers = ctx.owned ? [...formerOwners(ctx, live), ...helm] : [];
    this.#fields = new ManagedFields(live, managerOf(ctx), { managers });
  }

  /** Resolves to the object to send: `declared`, but for the values that are left to the cluster. */
  async run(declared: Json): Promise<Json> {
    const { ctx, changes, ref, live } = this;
    if (isFromChart(ref, live) && !ctx.readOnly) await noticeRelease(ctx, live, ctx.owned === true);
    const object = await this.#keepLiveValues(declared);
    const isUnchanged = !changes.changed && !this.#fields.takesOver;
    if (isUnchanged && align(live, object, this.#fields).undeclared.length === 0) return object;

    const excluded = findExcluded(ref.served, object, live, this.#fields);
    const prediction = await predictUpdate(ctx, ref, object, live, this.#fields.taking(excluded));
    planTakeover(live, (this.#fields = prediction.fields));
    const current = align(live, object, this.#fields);
    const predicted =
      prediction.outcome === 'stored' ? this.#alignDryRun(prediction.object, object) : undefined;
    // The engine has seen only this stack's items, so a takeover gives them other positions.
    if (this.#fields.takesOver)
      for (const { path } of current.undeclared)
        if (typeof path.at(-1) === 'number') this.#drop(path);
    this.#dropIneffectiveChanges(object, current.object, predicted);
    this.#attributeDrift(current.object);
    for (const field of current.undeclared)
      if (this.#willBeRemoved(field, current, predicted)) this.#addRemoval(field, current, object);
    if (prediction.outcome === 'immutable') {
      // A takeover alone is never a reason to replace.
      if (!changes.changed && this.#fields.takesOver) throw explainRefusal(prediction.error);
      if (changes.changed && !ctx.readOnly) {
        await checkSuccessor(ctx, ref, declared, live);
        await warnOfDataLoss(ctx, ref, live);
      }
      this.#demandReplacement(prediction.error);
    }
    this.#addTakeover();
    if (prediction.outcome === 'unavailable' && changes.changed)
      ctx.notice('The cluster allows no dry run of it, so its plan is not confirmed.');
    return object;
  }

  /** Leaves the replicas to an autoscaler, and placeholders to whoever has filled them in. */
  async #keepLiveValues(declared: Json): Promise<Json> {
    const { ctx, changes, ref, live } = this;
    const kept = await keepReplicas(ctx, ref, declared, live, this.#fields);
    if (kept) this.#drop(REPLICAS);
    if (!changes.changed) return kept ?? declared;
    const filled = keepFilledIn(groupKind(ref.served), kept ?? declared, live, this.#fields);
    for (const path of filled.paths) this.#drop(path);
    return filled.object;
  }

  #drop(objectPath: Path): void {
    for (const path of fieldPaths(this.layout, objectPath)) this.changes.drop(formatPath(path));
  }

  #alignDryRun(result: Json, object: Json): Json {
    const { all } = new ManagedFields(result, managerOf(this.ctx));
    return align(result, object, { own: this.#fields.own, all }).object;
  }

  /** Drops the changes that an apply would not make, and reports those that are overruled. */
  #dropIneffectiveChanges(object: Json, current: Json, predicted: Json | undefined): void {
    const { layout, changes } = this;
    const normalization = new Normalization(this.ref.served, object, current, this.#fields.own);
    const [before, after] = [toFields(layout, current), predicted && toFields(layout, predicted)];
    const overruled: string[] = [];
    for (const change of changes.fields) {
      if (!isKnown(change.expected)) continue;
      const path = splitPath(change.path);
      const isNormalized = normalization.isSame(objectPathOf(layout, path));
      const stays = after
        ? isDeepStrictEqual(valueAt(before, ...path), valueAt(after, ...path))
        : isNormalized;
      if (!stays) continue;
      changes.drop(change.path);
      // No notice if a field that is no longer declared stays, as a default or another manager's.
      const released = change.expected === ABSENT && change.kind !== 'absent';
      // The items of a masked list cannot be inspected, and may differ only by normalization.
      const opaque = Array.isArray(valueAt(before, ...path)) && changes.isSecret(change.path);
      if (!released && !opaque && !isNormalized && !isRespelt(change.expected, change.actual))
        overruled.push(change.path);
    }
    if (overruled.length === 0) return;
    this.ctx.notice(
      `The cluster overrules ${overruled.join(', ')}, through admission, a default or another manager. It is left as it is.`,
    );
  }

  #willBeRemoved(
    { path, managed }: UndeclaredField,
    { object }: Aligned,
    predicted: Json | undefined,
  ): boolean {
    if (predicted) return !isDeepStrictEqual(valueAt(object, ...path), valueAt(predicted, ...path));
    const fields = this.#fields;
    if (fields.takes(object, path)) return true;
    if (isBuiltInGroup(this.ref.served.apiVersion) && isDefault(object, path)) return false;
    const isShared = containsPath(fields.others, object, path);
    if (managed) return !isShared;
    // In an atomic value it may be a default, unless it is a label or someone has edited that value.
    const isLabel = /^(selector|nodeSelector|matchLabels)$/.test(String(path.at(-2)));
    return isLabel || (isShared && !containsPath(fields.own, object, path));
  }

  #addRemoval({ path }: UndeclaredField, current: Aligned, object: Json): void {
    const { changes } = this;
    const paths = fieldPaths(this.layout, path).map(formatPath);
    const listed = changes.fields.map((change) => splitPath(change.path));
    const isListed = (one: string): boolean =>
      listed.some((other) => startsWith(splitPath(one), other));
    if (paths.some(isListed)) return;
    // Masking goes by task field, so the value of a path that maps to none is not shown.
    let actual = paths.length > 0 ? valueAt(current.object, ...path) : undefined;
    // What was put in the place of a reference to a Secret is probably that secret.
    if (valueAt(object, ...path.slice(0, -1), 'valueFrom', 'secretKeyRef')) actual = '(not shown)';
    const shown = paths[0] ?? formatPath(path);
    const isExcluded = this.#fields.takes(current.object, path);
    const reason = isExcluded ? 'cannot stay beside what is declared' : 'no longer declared';
    changes.add({ path: shown, actual, expected: ABSENT, reason });
    if (isExcluded)
      changes.attribute(shown, this.#fields.changedBy(current.object, path).map(describeManager));
  }

  /** An adoption from another stack shows as a change of ownership instead. */
  #addTakeover(): void {
    const former = formerOwners(this.ctx, this.live);
    const managers = this.#fields.previousManagers.filter((name) => !former.includes(name));
    if (managers.length === 0) return;
    const [actual, expected] = [managers.join(' and '), managerOf(this.ctx)];
    this.changes.add({ path: 'manager', actual, expected, reason: 'taken over in place' });
  }

  #attributeDrift(current: Json): void {
    for (const change of this.changes.fields) {
      if (change.actual === undefined) continue;
      const managers = this.#fields.changedBy(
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
