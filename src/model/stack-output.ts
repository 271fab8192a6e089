import { inspect } from 'node:util';
import { kindOf } from '../core/brands.js';
import { TrueupError } from '../core/errors.js';
import { isNil } from '../core/objects.js';
import { formatSite, siteOf, type Trace } from '../core/site.js';
import { contains } from '../values/scan.js';

/** A value that a stack reports after an apply. */
export interface NamedOutput {
  readonly name: string;
  /** As it was given, with its outputs and tasks unresolved. */
  readonly value: unknown;
  readonly trace: Trace;
}

const REPORTABLE: readonly unknown[] = [undefined, 'output', 'task'];

/** Checks an output's name and value, and adds it to `outputs` with `prefix` before its name. */
export function declareOutput(
  outputs: Map<string, NamedOutput>,
  prefix: string,
  { name, value, trace }: NamedOutput,
): void {
  const refuse = (detail: string, hint: string): TrueupError =>
    new TrueupError('INVALID_VALUE', detail, { hint, site: siteOf(trace) });
  if (typeof name !== 'string' || !/^[A-Za-z][\w.-]*$/.test(name)) {
    throw refuse(
      `${inspect(name, { depth: 0 })} cannot name an output.`,
      'Use letters, digits, dots, dashes and underscores, starting with a letter.',
    );
  }
  name = prefix + name;
  const earlier = outputs.get(name);
  if (earlier) {
    const site = siteOf(earlier.trace);
    throw refuse(
      `There is already an output ${name}${site ? `, at ${formatSite(site)}` : ''}.`,
      'Rename one.',
    );
  }
  if (isNil(value)) {
    throw refuse(
      `The output ${name} is ${String(value)}.`,
      "For a field that the task does not set, write output(task, 'field').",
    );
  }
  const unfit = (found: object): boolean => !REPORTABLE.includes(kindOf(found));
  if (
    ['function', 'symbol'].includes(typeof value) ||
    value instanceof Promise ||
    contains(value, unfit, `The output ${name}`)
  ) {
    throw refuse(
      `The output ${name} holds something that cannot be reported.`,
      'Give a literal, an output, a secret, a task, or data that holds them.',
    );
  }
  outputs.set(name, { name, value, trace });
}
