// What the `Repository` task asks of a package system.
import type { Context } from '../../../../src/index.js';

/** What a repository's file says. */
export interface Listing {
  /** With its credentials. */
  readonly url?: string | undefined;
  readonly suites?: string[] | undefined;
  readonly components?: string[] | undefined;
  readonly architectures?: string[] | undefined;
  readonly enabled?: boolean | undefined;
  /** The path of its key on the host, if it names exactly one file. */
  readonly keyPath?: string | undefined;
}

export interface FoundListing extends Listing {
  /** The setting that switches off signature checks, if one does. */
  readonly unchecked: string | undefined;
  /** Whether the file itself holds credentials. */
  readonly hasCredentials: boolean;
}

/** A repository as it is to be written. */
export interface Draft {
  readonly name: string;
  /** The whole new text of its file. */
  readonly text: string;
  readonly enabled: boolean;
  /** Whether the task declares a key. */
  readonly isSigned: boolean;
  /** The new text of the file for its credentials: null for none, and undefined to leave it. */
  readonly credentials?: string | null | undefined;
}

/** Another file that a repository cannot exist beside. */
export interface Rival {
  readonly path: string;
  /** Completes "PATH …". */
  readonly why: string;
}

/** How a system lists repositories. Paths are those of the host. Only `update` writes. */
export interface RepositoryFormat {
  /** The fields that mean nothing to this system. */
  readonly unused: readonly ('suites' | 'components' | 'architectures')[];

  fileOf(name: string): string;

  /** Where the task keeps a key that is armored, and one that is binary. */
  keyPathsOf(name: string): readonly [armored: string, binary: string];

  /** For a system that has a separate file for them. */
  credentialsPathOf?(name: string): string;

  /** A key as it is stored, and the reverse. */
  encodeKey?(key: Buffer): Buffer;
  decodeKey?(stored: Buffer): Buffer;

  /** Undefined if the text of its file does not list it. */
  parse(ctx: Context, name: string, text: string): Promise<FoundListing | undefined>;

  /** Changes what `declared` sets, and keeps the rest. It throws if the result would be invalid. */
  edit(name: string, text: string, declared: Listing, isSigned: boolean): Draft;

  /** The text without it, which is empty if nothing else is listed. It may throw `DELETE_REFUSED`. */
  without(name: string, text: string): string;

  /** The text of every file that lists repositories, by its path. */
  readAll(ctx: Context): Promise<ReadonlyMap<string, string>>;

  /** The files among `others` that would break the package system together with this draft. */
  findRivals(draft: Draft, others: ReadonlyMap<string, string>): Rival[];

  /**
   * Fetches the lists as if these drafts were written: those of all repositories, or `alone` only
   * theirs. Resolves to the tool's complaint, if it has one.
   */
  update(ctx: Context, drafts: readonly Draft[], alone: boolean): Promise<Update>;
}

export interface Update {
  readonly complaint?: string | undefined;
  /** The lists were fetched, but had no signature to try the key on. */
  readonly isUnsigned?: boolean | undefined;
}
