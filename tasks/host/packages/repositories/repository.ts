import {
  CHECK_PLAN,
  field,
  FIND_HOLDINGS,
  t,
  Task,
  task,
  type ChangeSet,
  type Context,
  type Found,
  type Holding,
  type Resource,
} from '../../../../src/index.js';
import { lazily } from '../../system/lazily.js';
import type { Progress } from './repository-hooks.js';

const hooks = lazily(() => import('./repository-hooks.js'));

/** A repository for apt or dnf, with its signing key. Its file is named after the task. */
@task('host.Repository')
export class Repository extends Task {
  static override readonly sideEffects: boolean = false;

  /** Where it is. One that holds credentials must be a secret. */
  @field(t.string) url?: string;
  /** For apt: such as `bookworm`, or `./` for a flat repository. */
  @field(t.set(t.string)) suites?: string[];
  /** For apt: such as `main`. A flat repository has none. */
  @field(t.set(t.string)) components?: string[];
  /** For apt: such as `amd64`. Without it, all that the host has. */
  @field(t.set(t.string)) architectures?: string[];
  /** The public OpenPGP key that signs it, armored or binary. */
  @field(t.resource) key?: Resource;
  /** Whether packages are installed from it. A new one is enabled. */
  @field(t.boolean) enabled?: boolean;

  readonly #progress: Progress = {};

  override async locate(ctx: Context): Promise<string> {
    return (await hooks()).locateRepository(ctx, this);
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    return (await hooks()).needsOfRepository(ctx, this);
  }

  /** Its file, and once it is written, the place of each rival. So a rival that is deleted goes first. */
  override async [FIND_HOLDINGS](ctx: Context, values: object): Promise<Holding[]> {
    return (await hooks()).holdingsOfRepository(ctx, this, values, this.#progress);
  }

  async find(ctx: Context): Promise<Found<Repository> | undefined> {
    return (await hooks()).findRepository(ctx, this);
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Repository>): Promise<void> {
    await (await hooks()).checkRepository(ctx, this, changes, this.#progress);
  }

  override async [CHECK_PLAN](ctx: Context, doomed: ReadonlySet<string>): Promise<void> {
    await (await hooks()).checkPlan(ctx, doomed, this.#progress);
  }

  async apply(ctx: Context, changes: ChangeSet<Repository>): Promise<void> {
    await (await hooks()).applyRepository(ctx, this, changes);
  }

  override async checkDelete(ctx: Context): Promise<void> {
    await (await hooks()).checkDeletion(ctx, this);
  }

  override async delete(ctx: Context): Promise<void> {
    await (await hooks()).removeRepository(ctx, this);
  }
}
