import { combine, messageOf, TrueupError, type ErrorCode } from '../../core/errors.js';
import { fieldsLeftOut, siteOfTask } from '../../model/declare.js';
import type { Task } from '../../model/task.js';
import type { Reporter } from './reporter.js';

/** Why a visit to a task did not finish. `cancelled` means that the whole run stopped. */
export type Failure =
  | { readonly status: 'failed'; readonly error: TrueupError }
  | { readonly status: 'cancelled'; readonly error?: undefined };

/** These stop the whole run, and are not the fault of the task that met them. */
const FATAL: readonly ErrorCode[] = ['CANCELLED', 'LOCK_LOST', 'INVENTORY_FAILED', 'WRONG_TARGET'];

/** Collects the errors of a run, so that independent tasks go on and all errors are reported at once. */
export class Failures {
  readonly #errors: TrueupError[] = [];
  readonly #messages = new Set<string>();

  constructor(private readonly reporter: Reporter) {}

  /** Records what a task threw, masked and with the task's place. */
  add(
    { key, declared }: { readonly key: string; readonly declared: Task | undefined },
    thrown: unknown,
    denied = false,
  ): Failure {
    const { reporter } = this;
    const leftOut = declared && !denied ? fieldsLeftOut(declared).join(', ') : '';
    const error =
      thrown instanceof TrueupError
        ? thrown
        : new TrueupError(denied ? 'ACCESS_DENIED' : 'TASK_FAILED', messageOf(thrown), {
            cause: thrown,
            hint: leftOut
              ? `The lookup leaves out ${leftOut}, which its type may need.`
              : undefined,
          });
    if (FATAL.includes(error.code)) {
      // The run keeps only its first reason to stop, and a cancellation must not hide this one.
      if (reporter.draining.aborted && error.code !== 'CANCELLED') this.#record(error);
      reporter.drain(error);
      return { status: 'cancelled' };
    }
    const place =
      error.code === 'CONNECTION_FAILED'
        ? {}
        : { task: key, site: declared && siteOfTask(declared) };
    const masked = reporter.redactor.error(error, place);
    this.#record(masked);
    reporter.emit({ type: 'failed', task: key, error: masked });
    return { status: 'failed', error: masked };
  }

  /**
   * Throws all that has failed so far as one error. A plain cancellation counts only with
   * `workLeft`: a run that was cancelled after its last step has succeeded.
   */
  throwIfAny(workLeft = true): void {
    const { draining, redactor } = this.reporter;
    const reason = draining.reason as TrueupError | undefined;
    // Errors from the wrong system say nothing about the right one.
    if (reason?.code === 'WRONG_TARGET') throw reason;
    if (reason && (workLeft || reason.code !== 'CANCELLED' || reason.cause)) this.#record(reason);
    if (this.#errors.length === 0) return;
    const sorted = this.#errors.toSorted((a, b) => ((a.task ?? '') < (b.task ?? '') ? -1 : 1));
    throw combine(sorted.map((error) => redactor.error(error)));
  }

  /** An error that names no task, such as a connection's, is kept once however many tasks meet it. */
  #record(error: TrueupError): void {
    if (error.task === undefined && this.#messages.has(error.message)) return;
    this.#messages.add(error.message);
    this.#errors.push(error);
  }
}
