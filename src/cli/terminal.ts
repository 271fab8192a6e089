import { createInterface } from 'node:readline';
import { inspect } from 'node:util';
import { toTrueupError, TrueupError } from '../core/errors.js';
import type { Logger } from '../core/logger.js';
import { logEvent } from '../engine/run/log-events.js';
import type { RunEvent } from '../engine/types.js';
import { formatError, groupByCause } from '../report/error-text.js';
import { createLogger } from '../report/logger.js';
import { Progress } from '../report/progress.js';
import { wantsColor, type FormatOptions } from '../report/style.js';
import type { Flags } from './flags.js';

/** The user's terminal: results on stdout; logs, progress, questions and errors on stderr. */
export class Terminal {
  readonly format: FormatOptions;
  readonly logger: Logger;
  readonly #flags: Flags;
  readonly #progress: Progress | undefined;
  readonly #writeStdout = process.stdout.write.bind(process.stdout);
  /** Whether to also log the events that the printed plan and errors show. */
  readonly #fullLog: boolean;

  constructor(flags: Flags, { timestamps = false } = {}) {
    const { verbose = false, logFormat = 'text' } = flags;
    this.#flags = flags;
    const detail = flags.summary ? 'summary' : flags.full ? 'full' : undefined;
    this.format = { color: wantsColor(process.stdout), ...(detail && { detail }) };
    this.#fullLog = verbose || logFormat === 'json';
    const live = process.stderr.isTTY && process.env.TERM !== 'dumb' && logFormat === 'text';
    this.#progress = live ? new Progress(process.stderr) : undefined;
    this.logger = createLogger({
      level: verbose ? 'debug' : 'info',
      format: logFormat,
      timestamps,
      color: wantsColor(process.stderr),
      write: (line) => this.#writeStderr(line),
    });
    if (flags.json) this.reserveStdout();
  }

  /** Sends to stderr what a stack file prints, so that a script gets nothing but the result. */
  reserveStdout(): void {
    process.stdout.write = process.stderr.write.bind(process.stderr);
  }

  get isInteractive(): boolean {
    return process.stdin.isTTY === true && process.stderr.isTTY === true;
  }

  onEvent(event: RunEvent, dryRun: boolean): void {
    this.#progress?.onEvent(event);
    const shownElsewhere = ['plan', 'notice', 'failed'].includes(event.type);
    if (this.#fullLog || !shownElsewhere) logEvent(this.logger, event, dryRun);
  }

  /** Prints a result as text, unless JSON was asked for. */
  text(text: string): void {
    this.#progress?.clear();
    if (!this.#flags.json) this.#writeStdout(`${text}\n`);
  }

  /** Prints a result that is not text. */
  bytes(bytes: Uint8Array): void {
    this.#progress?.clear();
    this.#writeStdout(bytes);
  }

  /** Prints a result as JSON, if that was asked for. */
  json(value: unknown): void {
    this.#progress?.clear();
    if (this.#flags.json) this.#writeStdout(`${JSON.stringify(value, undefined, 2)}\n`);
  }

  /** Prints what is to be confirmed. If stdout is redirected, it also goes beside the question. */
  preview(format: (options: FormatOptions) => string): void {
    this.text(`${format(this.format)}\n`);
    if (this.#flags.json || !process.stdout.isTTY)
      this.#writeStderr(`${format({ ...this.format, color: wantsColor(process.stderr) })}\n\n`);
  }

  error(thrown: unknown, result?: object): void {
    const error = toTrueupError(thrown);
    const { verbose, logFormat } = this.#flags;
    this.stopProgress();
    this.json({ ...result, error });
    if (logFormat === 'json')
      return void this.logger.error(error.detail, { error: error.toJSON() });
    this.#writeStderr(`${formatError(error, { color: wantsColor(process.stderr) })}\n`);
    if (!verbose) return;
    for (const one of groupByCause(error).map((group) => group[0]!)) {
      this.#writeStderr(
        `\n${one.cause instanceof Error ? one.cause.stack : inspect(one.cause ?? one)}\n`,
      );
    }
  }

  /** Throws unless `--yes` was given or there is a terminal to ask on. */
  requireTerminalOrYes(command: string): void {
    if (this.#flags.yes || this.isInteractive) return;
    throw new TrueupError(
      'INVALID_OPTION',
      `${command} asks before it acts, and there is no terminal to ask on.`,
      {
        hint: 'Pass --yes.',
      },
    );
  }

  /** True for `--yes`, or the answer y or yes. Ctrl-C and the end of input count as no. */
  async confirm(question: string): Promise<boolean> {
    if (this.#flags.yes) return true;
    this.stopProgress();
    const lines = createInterface({ input: process.stdin, output: process.stderr });
    const answer = await new Promise<string | undefined>((resolve) => {
      lines.once('close', () => resolve(undefined)).once('SIGINT', () => resolve(undefined));
      lines.question(`${question} [y/N] `, resolve);
    });
    lines.close();
    if (answer === undefined) process.stderr.write('\n');
    return /^y(es)?$/i.test(answer?.trim() ?? '');
  }

  stopProgress(): void {
    this.#progress?.stop();
  }

  #writeStderr(text: string): void {
    this.#progress?.clear();
    process.stderr.write(text);
  }
}
