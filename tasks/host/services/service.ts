import {
  CHECK_PLAN,
  field,
  FIND_HOLDINGS,
  FIND_TRIGGERS,
  IMPLY_OPTIONS,
  t,
  Task,
  task,
  type ChangeSet,
  type Context,
  type Default,
  type Found,
  type Holding,
  type ImpliedOptions,
  type Resource,
  type TaskLookup,
} from '../../../src/index.js';
import { invalid } from '../system/errors.js';
import { lazily } from '../system/lazily.js';
import { User } from '../accounts/user.js';
import { Package } from '../packages/package.js';
import {
  addressOfService,
  DeclaredUnits,
  noteService,
  refuseContradiction,
  REGISTER,
  unitsOf,
  type ServiceOptions,
} from './declared-units.js';
import { DropIn } from './drop-in.js';
import type { UnitLinks } from './links/unit-links.js';
import { templateOf, UNIT_DIR, unitId } from './unit-names.js';
import type { UnitState, WantedUnit } from './unit-state.js';

const hooks = lazily(() => import('./service-hooks.js'));

/** A systemd unit. A name without a suffix means `NAME.service`. */
@task('host.Service')
export class Service extends Task {
  /** The contents of its file in /etc/systemd/system. A change outside [Install] restarts it, if it is running. */
  @field(t.resource) unit?: Resource;
  /** Whether it starts at boot. */
  @field(t.boolean) enabled?: boolean;
  /** Whether it is active now. */
  @field(t.boolean) running?: boolean;
  /** Whether nothing can start it. It need not exist to be masked, and a prune leaves the mask. */
  @field(t.boolean) masked?: boolean;
  /** What a refresh does, if it is running. */
  @field(t.enum(['restart', 'reload']), { setting: true }) refresh: Default<'restart' | 'reload'> =
    'restart';

  /** What `find` last saw. */
  #state: UnitState | undefined;
  /** Its links, with those that a new `unit` asks for once `checkChanges` has seen that. */
  #links: UnitLinks | undefined;
  #isToBeEnabled = false;
  #justStarted = false;

  get #id(): string {
    return unitId(this.name);
  }

  get #wanted(): WantedUnit {
    const { unit, enabled, running, masked, refresh } = this;
    return { id: this.#id, declared: unitsOf(this), unit, enabled, running, masked, refresh };
  }

  /** @internal */
  [REGISTER](units: DeclaredUnits, absent: boolean): void {
    const { enabled, masked, unit: contents } = this;
    units.names.add(this.#id);
    units.services.set(this.#id, { task: this, enabled, masked, absent });
    if (contents)
      units.addSource({ task: this, path: `${UNIT_DIR}/${this.#id}`, contents, absent });
  }

  override findDependencies(stack: TaskLookup): Task[] {
    const id = this.#id;
    const units = DeclaredUnits.for(stack, this);
    const sources = units.sourcesOf(id).filter((one) => one.task !== this);
    const file = sources.find(({ path, absent }) => path === `${UNIT_DIR}/${id}` && !absent);
    if (this.unit && file?.contents)
      throw invalid(`A File task declares ${file.task.name} too.`, 'Keep either that or unit.');
    if (this.masked === true) refuseContradiction({ [`the task ${file?.path}`]: !!file?.contents });
    const all = [
      ...stack.all(Package),
      ...stack.all(User),
      ...sources.map((one) => one.task),
      ...units.installLinesOf(id),
      units.services.get(templateOf(id))?.task ?? this,
    ];
    return all.filter((other) => stack.isAbsent(this) || !stack.isAbsent(other));
  }

  #dropIns(stack: TaskLookup): Task[] {
    if (stack.isAbsent(this) || this.masked === true) return [];
    const sources = DeclaredUnits.for(stack, this).sourcesOf(this.#id);
    return sources.map((one) => one.task).filter((one) => one instanceof DropIn);
  }

  /** The inventory then knows that a restart is due, from before a drop-in is written until it is done. */
  override [IMPLY_OPTIONS](stack: TaskLookup, given: ServiceOptions): ImpliedOptions | undefined {
    DeclaredUnits.for(stack, this).options.set(this.#id, given);
    const refreshOn = this.#dropIns(stack);
    return refreshOn.length > 0 ? { refreshOn } : undefined;
  }

  /** `ctx.triggered` tells a refresh for a drop-in, which a reload would not serve, from any other. */
  override [FIND_TRIGGERS](stack: TaskLookup): {
    runs: 'after';
    tasks: Task[];
    Class: typeof DropIn;
  } {
    return { runs: 'after', tasks: this.#dropIns(stack), Class: DropIn };
  }

  override locate(ctx: Context): Promise<string> {
    return addressOfService(ctx, this.#id);
  }

  /** The unit's file: its own or its template's, or else one that is shipped for either. */
  override async findNeeds(ctx: Context): Promise<string[]> {
    return (await hooks()).needsOfService(ctx, this.#wanted);
  }

  async find(ctx: Context): Promise<Found<Service> | undefined> {
    const [wanted, { fileOf, foundIn, readUnit }] = [this.#wanted, await hooks()];
    const [state, path] = await Promise.all([readUnit(ctx, wanted), fileOf(ctx, wanted.id)]);
    this.#state = state;
    this.#links = state.links;
    return foundIn(ctx, wanted, state, path);
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Service>): Promise<void> {
    const wanted = this.#wanted;
    if (ctx.phase === 'plan')
      noteService(ctx, wanted.id, this.masked === true ? undefined : wanted.declared);
    const { checkService, readUnit } = await hooks();
    const state = this.#state ?? (await readUnit(ctx, wanted));
    this.#links = await checkService(ctx, wanted, state, changes);
    this.#isToBeEnabled = changes.values.enabled === true && !ctx.provisional;
  }

  /** An alias names one unit, so a renamed service has to go before its successor is enabled. */
  override async [FIND_HOLDINGS](_: Context, { enabled }: Found<Service>): Promise<Holding[]> {
    const aliases = enabled === true ? (this.#links?.aliases ?? []) : [];
    return aliases.map((alias) => ({ pool: 'unit aliases', name: `the alias ${alias}` }));
  }

  override async [CHECK_PLAN](ctx: Context, doomed: ReadonlySet<string>): Promise<void> {
    if (this.#isToBeEnabled && this.#links)
      await (await hooks()).refuseTakenAliases(ctx, this.#links, doomed);
  }

  async apply(ctx: Context, changes: ChangeSet<Service>): Promise<void> {
    this.#justStarted = await (
      await hooks()
    ).writeUnit(ctx, this.#wanted, changes, this.#state?.active);
  }

  override async onRefresh(ctx: Context): Promise<void> {
    if (!this.#justStarted) await (await hooks()).refreshUnit(ctx, this.#wanted);
  }

  override async checkDelete(ctx: Context, { unit, masked }: Found<Service>): Promise<void> {
    await (await hooks()).checkDeletion(ctx, this.#wanted, { unit, masked });
  }

  override async delete(ctx: Context): Promise<void> {
    await (await hooks()).deleteUnit(ctx, this.#id);
  }
}
