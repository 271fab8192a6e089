import { setMaxListeners } from 'node:events';
import { messageOf, TrueupError } from '../../core/errors.js';
import { byText } from '../../core/objects.js';
import { onAbort } from '../../core/timers.js';
import { guardEscapedErrors } from './escaped-errors.js';
import { logEvent } from './log-events.js';
import type { RunOptions } from '../options.js';
import { Redactor } from './redactor.js';
import type { Notice, RunEvent } from '../types.js';

const cancelled = (): TrueupError =>
  new TrueupError('CANCELLED', 'The run was stopped before it finished.', {
    hint: 'Run it again to do the rest.',
  });

/** Passes a run's events and notices to its caller, and the caller's requests to stop to the run. */
export class Reporter {
  readonly redactor = new Redactor();
  readonly #notices = new Map<string, Notice>();
  readonly #draining = new AbortController();
  readonly #aborting = new AbortController();
  readonly #unsubscribe: readonly (() => void)[];

  constructor(
    private readonly options: RunOptions,
    private readonly dryRun: boolean,
  ) {
    setMaxListeners(0, this.draining, this.aborting);
    this.#unsubscribe = [
      onAbort(options.signal, () => this.abort(cancelled())),
      onAbort(options.drain, () => this.cancel()),
      guardEscapedErrors(this.redactor),
    ];
  }

  /** Aborts, with the reason as an error, once nothing more may start or go on waiting. */
  get draining(): AbortSignal {
    return this.#draining.signal;
  }

  /** Aborts once running hooks should stop too. */
  get aborting(): AbortSignal {
    return this.#aborting.signal;
  }

  get listening(): boolean {
    return this.options.onEvent !== undefined || this.options.logger !== undefined;
  }

  get notices(): Notice[] {
    const sorted = [...this.#notices].sort(([a], [b]) => byText(a, b));
    return sorted.map(([, notice]) => ({ ...notice, message: this.redactor.text(notice.message) }));
  }

  /** Drains the run with `CANCELLED`: running hooks finish, and nothing more starts. */
  cancel(): void {
    this.drain(cancelled());
  }

  drain(reason: TrueupError): void {
    this.#draining.abort(reason);
  }

  abort(reason: TrueupError): void {
    this.drain(reason);
    this.#aborting.abort(reason);
  }

  /** A listener that throws must not break off a write, so it only drains the run. */
  emit(event: RunEvent): void {
    const { logger, onEvent } = this.options;
    try {
      if (logger) logEvent(logger, event, this.dryRun);
      onEvent?.(event);
    } catch (cause) {
      this.drain(
        new TrueupError('CANCELLED', `An event listener failed: ${messageOf(cause)}`, { cause }),
      );
    }
  }

  /** Adds a notice, unless the run already has the same one. */
  notice(message: string, task?: string): void {
    const id = `${task ?? ''}\0${message}`;
    if (this.#notices.has(id)) return;
    const notice = { ...(task !== undefined && { task }), message: this.redactor.text(message) };
    this.#notices.set(id, notice);
    this.emit({ type: 'notice', ...notice });
  }

  close(): void {
    for (const unsubscribe of this.#unsubscribe) unsubscribe();
  }
}
