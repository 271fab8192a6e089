// What the `Package` task asks of a package system. A manager only speaks to its tools: gathering
// the requests of many tasks, locking, and deciding what may be removed are the same for all.
import { TrueupError, type Context } from '../../../src/index.js';

/** A name without its `:architecture`. */
export const bare = (name = ''): string => name.split(':')[0] ?? '';

export interface InstalledPackage {
  /** The canonical name of the installed package. For a virtual name, that of its provider. */
  readonly provider: string;
  /** No installed package has the name that was asked for, and this one only provides it. */
  readonly isVirtual?: boolean;
  readonly version: string | undefined;
  /** Its status, such as `half-configured`, if the installation did not finish. */
  readonly unfinished: string | undefined;
  /** Its version is locked, so it is neither changed nor removed. */
  readonly held: boolean;
  /** The system refuses to remove it. */
  readonly essential: boolean;
  /** A sentence that says why, if it is not simply essential. */
  readonly whyEssential?: string | undefined;
  /** What names exactly this package to the system's tools. */
  readonly key: string;
}

/** A package that is to be installed. */
export interface InstallRequest {
  readonly name: string;
  readonly version?: string | undefined;
  /** The absolute path of a package file on the machine that trueup runs on, not on the host. */
  readonly source?: string | undefined;
}

/** Why some packages cannot be installed together. */
export interface InstallProblem {
  /** `unknown`: the lists lack a name or a version. `unmet`: a dependency is missing, or two conflict. */
  readonly kind: 'unknown' | 'unmet';
  /** A sentence, and then the tool's own lines. */
  readonly detail: string;
  /** The names of the requests at fault. By default, those that `detail` mentions. */
  readonly culprits?: readonly string[] | undefined;
}

/** What an installation would do if it might remove what is in its way. */
export interface InstallEffects {
  readonly problem?: InstallProblem | undefined;
  /** The canonical names of the installed packages that would have to go, with their dependants. */
  readonly removed: readonly string[];
  /** The names of the packages that would be installed or changed, with their dependencies. */
  readonly incoming?: readonly string[];
}

/** A repository's files as a run is to write them. Paths are those of the host. */
export interface StagedRepository {
  readonly file: string;
  readonly text: string;
  /** If its key is new. */
  readonly key?: { readonly path: string; readonly bytes: Buffer } | undefined;
  /** If the file for its credentials is written. */
  readonly credentials?: { readonly path: string; readonly text: string } | undefined;
  /** The files that have to go before it can be written. */
  readonly rivals: readonly string[];
}

/** How the host that a simulation sees differs from the real one, which it leaves alone. */
export interface Assumptions {
  /** The lists are fetched to a temporary place, as if these repositories were written. */
  readonly freshLists?: readonly StagedRepository[] | undefined;
  /** These installed packages are removed. One that is needed is a problem, or among `incoming`. */
  readonly without?: readonly string[] | undefined;
}

/** The failure of a tool that says which packages it failed on. */
export class InstallFailure extends TrueupError {
  constructor(
    detail: string,
    /** Their names, without an architecture. */
    readonly culprits: readonly string[],
  ) {
    super('TASK_FAILED', detail);
  }
}

export interface RemovalEffects {
  /** The canonical names of the other packages that would have to go too. */
  readonly dependants: readonly string[];
  /** Those that the system would install instead, to keep a dependant. */
  readonly substitutes: readonly string[];
}

export interface RemovalOptions {
  /** Its configuration files go too. */
  readonly purge?: boolean | undefined;
  /** It goes although others need it, since a package that is installed next meets their needs. */
  readonly force?: boolean | undefined;
}

/**
 * The methods that write are called one at a time on a host, with root rights, and throw
 * `TryAgainLater` while another program has the database. All others change nothing, since plans
 * call them. Under a root, none runs a hook that the root's configuration names.
 */
export interface PackageManager {
  /** For messages, as in `apt knows no package x`. */
  readonly name: string;
  /** The folder of its database. With a canonical name, it makes a package's address. */
  readonly database: string;
  /** Whether a package may be installed in several versions, so that `absent` means only the declared one. */
  readonly hasSeveralVersions?: boolean;

  /** Throws `INVALID_VALUE` unless the tools would take this for the name of one package. */
  checkName(name: string): void;

  /** Throws `INVALID_VALUE` for a version that no installed package could be reported to have. */
  checkVersion(name: string, version: string): void;

  /** Whether an installed version is the declared one. Without it, they must be the same text. */
  meetsVersion?(installed: string, declared: string): boolean;

  /** One name for all spellings of a package: with an architecture only if that is a foreign one. */
  canonicalName(ctx: Context, name: string): Promise<string>;

  /**
   * What is installed under a name, or provides it. One shared query serves all tasks. Where several
   * versions can be installed at once, `version` chooses among them.
   */
  findInstalled(
    ctx: Context,
    name: string,
    version?: string,
  ): Promise<InstalledPackage | undefined>;

  /** A removed package whose configuration is left, for a system that keeps track of that. */
  findLeftovers?(ctx: Context, name: string): Promise<InstalledPackage | undefined>;

  /** The real paths of all that a package has put on the host. */
  filesOf(ctx: Context, installed: InstalledPackage): Promise<string[]>;

  /** Of those, the ones that `remove` deletes. */
  removedFiles(
    ctx: Context,
    installed: InstalledPackage,
    options: RemovalOptions,
  ): Promise<string[]>;

  /** The real paths at or below which a purge may delete more, where that runs a script. */
  reachOfPurge?(ctx: Context, installed: InstalledPackage): Promise<string[]>;

  /** What a `source` holds. It throws `INVALID_VALUE` for a file of another kind. */
  readPackageFile(ctx: Context, source: string): Promise<{ name: string; version: string }>;

  /** Whether the current lists have a package of this name, or a provider. One query serves all. */
  isListed(ctx: Context, name: string): Promise<boolean>;

  /** Works out an installation, in a number of processes that does not grow with the requests. */
  effectsOfInstalling(
    ctx: Context,
    requests: readonly InstallRequest[],
    assumptions?: Assumptions,
  ): Promise<InstallEffects>;

  /** The paths that an installation would ship, as its packages spell them. It may download those. */
  filesOfInstalling(
    ctx: Context,
    requests: readonly InstallRequest[],
    assumptions: Assumptions,
  ): Promise<string[]>;

  effectsOfRemoving(ctx: Context, names: readonly string[]): Promise<RemovalEffects>;

  /** If `install` will first finish some interrupted work: the names of the packages that are in it. */
  findInterrupted?(ctx: Context): Promise<string[] | undefined>;

  /** Whether the system takes it for a mere dependency, which it may remove once nothing needs it. */
  isAutomatic?(ctx: Context, installed: InstalledPackage): Promise<boolean>;

  /** Writes: has the system take those of these canonical names that are installed for wanted. */
  markManual?(ctx: Context, names: ReadonlySet<string>): Promise<void>;

  /** The command that lifts a hold, for a hint. */
  releaseCommand(name: string): string;

  /** Writes: fetches the package lists. It fails if a repository cannot be read or verified. */
  updateLists(ctx: Context): Promise<void>;

  /** Writes: fetches all that `install` will need once what is in its way has gone. */
  download(ctx: Context, requests: readonly InstallRequest[]): Promise<void>;

  /** Writes: installs in one transaction, which removes nothing. An error has the tool's reason. */
  install(ctx: Context, requests: readonly InstallRequest[]): Promise<void>;

  /**
   * Writes: removes these and no others. It throws `DELETE_REFUSED` if one that stays needs one.
   * After any failure, some may have gone.
   */
  remove(
    ctx: Context,
    packages: readonly InstalledPackage[],
    options: RemovalOptions,
  ): Promise<void>;
}

/** Whether an installed version is the declared one, if one is declared. */
export const meets = (manager: PackageManager, installed?: string, declared?: string): boolean =>
  declared === undefined ||
  installed === declared ||
  (installed !== undefined && manager.meetsVersion?.(installed, declared) === true);
