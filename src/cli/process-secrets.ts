import { messageOf, toTrueupError, type TrueupError } from '../core/errors.js';
import { printable } from '../core/text.js';
import { guardFinishedRuns, maskForAllRuns } from '../engine/run/escaped-errors.js';
import { Redactor } from '../engine/run/redactor.js';
import { isContent } from '../values/resource.js';
import { listenForSecrets } from '../values/secret-listener.js';
import type { CommandLine } from './command.js';
import { exitSoon } from './exit.js';
import { doubtfulWords } from './usage-errors.js';

/** A hook's timer may fire after its pass of a watch has ended. */
const FINISHED_RUNS = 16;

/** Masks what no run does: errors from loading a stack, about the command line, or that nothing caught. */
export class ProcessSecrets {
  readonly #redactor = new Redactor();
  readonly #line: CommandLine;

  constructor(line: CommandLine) {
    this.#line = line;
    this.#redactor.learn(doubtfulWords(line));
  }

  /** Starts to collect secrets, and ends the process on an error that nothing catches. */
  install(): void {
    const files = new Set<string>();
    listenForSecrets((value) => {
      const file = isContent(value) ? value.localFile?.() : undefined;
      if (file === undefined) return this.#redactor.learn(value, isContent(value));
      if (!files.has(file)) this.#redactor.postpone(() => this.#redactor.learn(value, true));
      files.add(file);
    });
    guardFinishedRuns(FINISHED_RUNS);
    process.on('uncaughtException', (error) => this.#exit(error));
    process.on('unhandledRejection', (reason) => this.#exit(reason));
  }

  mask(thrown: unknown): TrueupError {
    return this.#redactor.error(toTrueupError(thrown));
  }

  /** Exiting is safe: the next run recovers from it. */
  #exit(error: unknown): void {
    const { verbose, var: assignments = [] } = this.#line.flags;
    // The stack may not have got as far as marking a variable.
    this.#redactor.learn(assignments.map((one) => one.slice(one.indexOf('=') + 1)));
    const told = (verbose && error instanceof Error && error.stack) || messageOf(error);
    const text = printable(this.#redactor.text(maskForAllRuns(told)), '\n');
    process.stderr.write(
      `INTERNAL\n  Nothing caught this error: ${text}\n  If the stack file or a task starts a promise, await it.\n`,
    );
    exitSoon(1);
  }
}
