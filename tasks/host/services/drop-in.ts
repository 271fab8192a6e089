import { posix } from 'node:path';
import {
  CHECK_PLAN,
  field,
  t,
  Task,
  task,
  type ChangeSet,
  type Context,
  type Found,
  type Resource,
  type TaskLookup,
} from '../../../src/index.js';
import { invalid, refuseRemovals } from '../system/errors.js';
import { addressOf, machineOf, realPathOf } from '../system/host.js';
import { lazily } from '../system/lazily.js';
import { describeType, occupied } from '../system/paths.js';
import { nearestDeclared, needsOfPath } from '../files/path-task.js';
import { notePlannedContents } from '../files/planned-contents.js';
import { DeclaredUnits, REGISTER, unitsOf } from './declared-units.js';
import { UNIT_DIR, unitId } from './unit-names.js';
import type { Place } from './drop-in-hooks.js';

const hooks = lazily(() => import('./drop-in-hooks.js'));

/**
 * Settings on top of a systemd unit. `nginx/limits` is /etc/systemd/system/nginx.service.d/limits.conf.
 * The unit's `Service` comes after it, and restarts when it changes or goes.
 */
@task('host.DropIn')
export class DropIn extends Task {
  static override readonly sideEffects: boolean = false;

  /** What its file holds. A secret one is 0600. */
  @field(t.resource) contents?: Resource;

  #mode: number | undefined;

  get #unit(): string {
    if (/^[^/]+\/\w[\w.@:+-]*$/.test(this.name)) return unitId(posix.dirname(this.name));
    throw invalid(
      `${JSON.stringify(this.name)} is not the name of a drop-in.`,
      'Write UNIT/NAME, as in nginx/limits.',
    );
  }

  get #path(): string {
    return `${UNIT_DIR}/${this.#unit}.d/${posix.basename(this.name, '.conf')}.conf`;
  }

  get #place(): Place {
    return { unit: this.#unit, path: this.#path, declared: unitsOf(this) };
  }

  /** @internal */
  [REGISTER](units: DeclaredUnits, absent: boolean): void {
    units.names.add(this.#unit);
    units.addSource({ task: this, path: this.#path, contents: this.contents, absent });
  }

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    const path = this.#path;
    const sources = DeclaredUnits.for(stack, this).sourcesOf(this.#unit);
    const rival = sources.find((one) => one.path === path && one.task !== this && !one.absent);
    if (rival)
      throw invalid(
        `The task ${rival.task.name} declares the same file.`,
        'Keep only one of the two.',
      );
    return [nearestDeclared(stack, posix.dirname(path))];
  }

  override async locate(ctx: Context): Promise<string> {
    return addressOf(ctx, await realPathOf(ctx, this.#path));
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    return [...(await needsOfPath(ctx, this.#path)), `${await this.locate(ctx)}#contents`];
  }

  async find(ctx: Context): Promise<Found<DropIn> | undefined> {
    const entry = await machineOf(ctx).stat(await realPathOf(ctx, this.#path), 'contents');
    if (entry && entry.type !== 'file')
      throw occupied(`${this.#path} is a ${describeType(entry.type)}, not a regular file.`);
    this.#mode = entry?.mode;
    return entry && { contents: entry.contents };
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<DropIn>): Promise<void> {
    refuseRemovals(changes);
    if (!changes.actual && !this.contents && !ctx.readOnly)
      throw invalid('A new drop-in needs contents.');
    await notePlannedContents(ctx, this.#path, changes.values.contents);
    if (changes.isSecret('contents') && (this.#mode ?? 0) & 0o007)
      changes.add({
        path: 'mode',
        actual: this.#mode?.toString(8).padStart(4, '0'),
        expected: '0600',
        reason: 'its contents are secret',
      });
    if (ctx.phase !== 'plan' || changes.changed) return;
    if (await (await hooks()).isNotLoaded(ctx, this.#place))
      changes.add({ path: 'contents', reason: 'systemd has not loaded the latest one' });
  }

  override async [CHECK_PLAN](ctx: Context): Promise<void> {
    await (await hooks()).checkServices(ctx, this.#place);
  }

  async apply(ctx: Context, changes: ChangeSet<DropIn>): Promise<void> {
    await (await hooks()).writeDropIn(ctx, this.#place, changes);
  }

  override async checkDelete(ctx: Context): Promise<void> {
    await (await hooks()).announceDeletion(ctx, this.#place);
  }

  override async delete(ctx: Context): Promise<void> {
    await (await hooks()).deleteDropIn(ctx, this.#place);
  }
}
