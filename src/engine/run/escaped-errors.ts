import { inspect } from 'node:util';
import { isObject } from '../../core/objects.js';
import type { Redactor } from './redactor.js';

/** The redactors of the runs from whose hooks an error may still escape. */
const guarding = new Set<Redactor>();
const finished: Redactor[] = [];
let finishedLimit = 0;

/** Text with the secrets of all those runs masked. */
export const maskForAllRuns = (text: string): string =>
  [...guarding].reduce((masked, redactor) => redactor.text(masked), text);

/** For a program that owns its process: go on guarding for this many runs that have ended. */
export function guardFinishedRuns(count: number): void {
  finishedLimit = count;
}

/**
 * Masks a run's secrets in an error that nothing catches, before Node or the program's own handler
 * prints it. A monitor has no say in whether the process ends. Returns the function to call when
 * the run is over.
 */
export function guardEscapedErrors(redactor: Redactor): () => void {
  if (guarding.size === 0) process.on('uncaughtExceptionMonitor', maskInPlace);
  guarding.add(redactor);
  // Node reports a rejection only once the microtasks have run, by when the run may be over.
  return () => void setImmediate(retire, redactor).unref();
}

function retire(redactor: Redactor): void {
  finished.push(redactor);
  while (finished.length > finishedLimit) guarding.delete(finished.shift()!);
  if (guarding.size === 0) process.off('uncaughtExceptionMonitor', maskInPlace);
}

/** Replaces only the properties that hold a secret, so any other error stays as it was. */
function maskInPlace(error: unknown): void {
  if (!isObject(error)) return;
  for (const key of new Set(['stack', 'message', ...Object.getOwnPropertyNames(error)])) {
    const value = error[key];
    const text = typeof value === 'string' ? value : inspect(value, DEEP);
    const masked = maskForAllRuns(text);
    if (masked !== text) Reflect.defineProperty(error, key, { value: masked });
  }
}

/** As deep as Node prints a fatal error. */
const DEEP = { depth: 5, breakLength: Infinity, maxStringLength: null };
