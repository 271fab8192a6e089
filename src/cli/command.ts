import type { TrueupError } from '../core/errors.js';
import type { Terminal } from './terminal.js';
import type { Flags } from './flags.js';
import type { MakeOption } from './options.js';

/** A command line, parsed. */
export interface CommandLine {
  readonly command: string;
  /** The stack file, for a command that takes one. Without it, the flags name manifests. */
  readonly file: string | undefined;
  /** The other arguments. */
  readonly args: readonly string[];
  readonly flags: Flags;
}

export interface Invocation extends CommandLine {
  readonly terminal: Terminal;
  /** Masks an error that no run has, such as one from loading a stack. */
  readonly mask: (thrown: unknown) => TrueupError;
}

/** What the module of a command exports. */
export interface CommandModule {
  /** Resolves to the exit code. An error that it throws is shown, and the code is 1. */
  readonly run: (invocation: Invocation) => Promise<number>;
}

/** All that `--help` and the parser need to know of a command. */
export interface CommandSpec {
  readonly name: string;
  readonly description: string;
  /**
   * Gives the command a first argument for the stack file, and `-f` in its place. With
   * `reads` the command needs the manifests. With `names`, `--stack` alone is enough. With
   * `either` it is enough too, and the command takes all the flags that `reads` gives.
   */
  readonly stack?: 'reads' | 'names' | 'either';
  /** The other arguments. With `stack`, `stackUsageError` checks `<required>` ones, not commander. */
  readonly arguments?: readonly (readonly [syntax: string, description: string])[];
  readonly options: readonly MakeOption[];
  /** A check that commander cannot make. Returns the message if the command line fails it. */
  readonly usageError?: (line: CommandLine) => string | undefined;
  /** Imports the command's module on demand, to keep start-up fast. */
  readonly load: () => Promise<CommandModule>;
}
