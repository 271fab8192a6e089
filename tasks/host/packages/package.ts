import {
  CHECK_PLAN,
  DESCRIBE_DELETION,
  field,
  FIND_BLOCKERS,
  FIND_HOLDINGS,
  PREFER_AFTER,
  t,
  Task,
  task,
  type Blocker,
  type ChangeSet,
  type Context,
  type Found,
  type Holding,
  type TaskLookup,
} from '../../../src/index.js';
import { lazily } from '../system/lazily.js';
import { IS_ABSENT } from './absence.js';
import { Repository } from './repositories/repository.js';
import type { Progress } from './package-state.js';

const hooks = lazily(() => import('./package-hooks.js'));

/** A package of apt or dnf. A virtual name is met by any installed package that provides it. */
@task('host.Package')
export class Package extends Task {
  static override readonly sideEffects: boolean = true;
  /** @internal A package's scripts may make users and groups. */
  static readonly makesAccounts = true;

  /** As the package database reports it. Without it, any installed version will do. */
  @field(t.string) version?: string;
  /** A .deb or .rpm file on this machine to install from. Its version is then the one that counts. */
  @field(t.string, { setting: true }) source?: string;
  /** Fetch the package lists first, if there is anything to install. */
  @field(t.boolean, { setting: true }) update?: boolean;
  /** When it is absent or destroyed, remove its configuration too. A prune never does. */
  @field(t.boolean, { setting: true }) purge?: boolean;

  readonly #progress: Progress = { tries: 0, doomed: [] };

  override findDependencies(stack: TaskLookup): Iterable<Task | undefined> {
    const isAbsent = stack.isAbsent(this);
    Object.assign(this, { [IS_ABSENT]: isAbsent });
    // Its successor may come from one, and `PREFER_AFTER` does not order an absent task after others.
    return isAbsent ? stack.all(Repository).filter((one) => !stack.isAbsent(one)) : [];
  }

  override [PREFER_AFTER](stack: TaskLookup): readonly Task[] {
    return stack.all(Repository);
  }

  override async locate(ctx: Context): Promise<string> {
    return (await hooks()).locatePackage(ctx, this);
  }

  /** Its files, and if its name is virtual, the package that provides it. */
  override async findNeeds(ctx: Context): Promise<string[]> {
    return (await hooks()).needsOfPackage(ctx, this);
  }

  async find(ctx: Context): Promise<Found<Package> | undefined> {
    return (await hooks()).findPackage(ctx, this);
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Package>): Promise<void> {
    await (await hooks()).checkPackage(ctx, this, changes, this.#progress);
  }

  /** A package holds its own place. One that is to be installed needs those of all it conflicts with. */
  override async [FIND_HOLDINGS](ctx: Context, values: object): Promise<Holding[]> {
    return (await hooks()).holdingsOfPackage(ctx, this, values, this.#progress);
  }

  override async [CHECK_PLAN](ctx: Context, doomed: ReadonlySet<string>): Promise<void> {
    await (await hooks()).checkPlan(ctx, doomed);
  }

  async apply(ctx: Context, changeSet?: object): Promise<void> {
    await (await hooks()).installPackage(ctx, this, changeSet, this.#progress);
  }

  override async [FIND_BLOCKERS](ctx: Context): Promise<Blocker[]> {
    return (await hooks()).blockersOfPackage(ctx, this);
  }

  override async checkDelete(ctx: Context, _: object, doomed: ReadonlySet<string>): Promise<void> {
    await (await hooks()).checkDeletion(ctx, this, doomed, this.#progress);
  }

  override [DESCRIBE_DELETION](): [string, string][] {
    return this.purge === true
      ? [
          [
            'purge',
            'its configuration; its script may also delete data that this plan cannot list, or lists as not deleted',
          ],
        ]
      : [];
  }

  override async delete(ctx: Context): Promise<void> {
    await (await hooks()).removePackage(ctx, this, this.#progress);
  }
}
