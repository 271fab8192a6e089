// What the packages of one host tell each other within a run.
import type { Context, TrueupError } from '../../../src/index.js';
import { Host } from '../system/host.js';
import type { Assumptions, InstallRequest, StagedRepository } from './manager.js';

/** An installation that a plan has found to be needed. */
export interface PlannedInstall extends InstallRequest {
  /** The lists are fetched before it. */
  readonly update: boolean;
  /** It comes after a task that is written, so what the host says of it now may not hold. */
  readonly provisional: boolean;
}

/** What would come of installing some packages together. */
export interface Outlook<T extends InstallRequest = InstallRequest> {
  /** Those that can be installed, once the displaced packages have gone. */
  readonly possible: readonly T[];
  /** Why each of the others cannot. */
  readonly refused: ReadonlyMap<T, TrueupError>;
  /** The canonical names of the installed packages that are in the way. */
  readonly displaced: readonly string[];
  /** The requests that they are in the way of. */
  readonly displacing: readonly T[];
  /** The names of all that would be installed or changed. */
  readonly incoming: readonly string[];
  /** What this was worked out on. */
  readonly assumptions: Assumptions;
}

/** A repository that a plan has found to need writing. */
export interface PlannedRepository extends StagedRepository {
  /** Writes: fetches its lists without writing its files, and throws if that fails. */
  verify(ctx: Context): Promise<void>;
}

export interface RunNotes {
  /** By task. */
  readonly planned: Map<string, PlannedInstall>;
  /** By task. */
  readonly repositories: Map<string, PlannedRepository>;
  /** The canonical names of the packages that tasks declare and may write. */
  readonly declared: Set<string>;
  /** The tasks that need a path only because their package lists it. */
  readonly packageTasks: Set<string>;
  /** The canonical names of the packages that are no longer declared, and that nothing keeps. */
  readonly pruned: Set<string>;
  /** The canonical names of the packages that go before the prune. */
  leaving: readonly string[];
  /** The real paths that the planned installations ship. */
  shipped?: Promise<ReadonlySet<string>>;
  /** The tasks that have had their turn at installing. */
  readonly attempted: Set<string>;
  /** Whether a package is to be installed whose file or version the plan cannot see. */
  hasUnseen: boolean;
  /** Whether the plan removes a package, which may be to make way for another. */
  hasRemovals: boolean;
  /** For all of `planned`. */
  outlook?: Outlook<PlannedInstall>;
  /** What each `source` holds, by its path, size and time. */
  readonly packageFiles: Map<string, { name: string; version: string }>;
  /** Whether this run has fetched the lists. */
  listsAreFresh: boolean;
  /** The state of the sources when a package last asked for an update. */
  sources?: string;
  /** The latest reading of a task that is about to write. */
  reading?: Promise<unknown>;
  /** Whether what takes the place of the displaced packages has been downloaded. */
  successorsAreReady: boolean;
}

const byRun = new WeakMap<AbortSignal, Map<Host, RunNotes>>();

/** A shared read expires with each write, but its signal is the run's, so the notes hang on that. */
export async function runNotes(ctx: Context): Promise<RunNotes> {
  const run = await ctx.share('host run', async (signal) => signal);
  const byHost = byRun.get(run) ?? new Map<Host, RunNotes>();
  const notes = byHost.get(ctx.use(Host)) ?? {
    planned: new Map(),
    repositories: new Map(),
    declared: new Set(),
    packageTasks: new Set(),
    pruned: new Set(),
    leaving: [],
    attempted: new Set(),
    hasUnseen: false,
    hasRemovals: false,
    packageFiles: new Map(),
    listsAreFresh: false,
    successorsAreReady: false,
  };
  byRun.set(run, byHost.set(ctx.use(Host), notes));
  return notes;
}
