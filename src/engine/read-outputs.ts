import { TrueupError } from '../core/errors.js';
import { hide } from '../core/objects.js';
import { checkOptionNames } from '../core/options.js';
import { siteOf } from '../core/site.js';
import { suggest } from '../core/text.js';
import { hintForName } from '../graph/other-stacks.js';
import type { Stack } from '../model/stack.js';
import { checkStack } from './api.js';
import { checkRunOptions, type RunOptions } from './options.js';
import { unavailable } from './outputs/resolve-output.js';
import type { Reading } from './run/other-outputs.js';
import { Reporter } from './run/reporter.js';
import type { LiveOutputs } from './types.js';

const NAMES = ['concurrency', 'timeout', 'signal', 'drain', 'logger', 'onEvent'] as const;

/** The options of `readOutputs`: those of a run that bear on reading, and one more. */
export interface ReadOutputsOptions extends Pick<RunOptions, (typeof NAMES)[number]> {
  /** Only these outputs, and so only the tasks that they need. */
  readonly names?: readonly string[] | undefined;
}

/**
 * Reads a stack's named outputs as the world has them now, whatever an apply would make of them. It
 * takes no lock and writes nothing. An output whose object is missing is unavailable, and a read
 * that fails rejects.
 */
export async function readOutputs(
  stack: Stack,
  options: ReadOutputsOptions = {},
): Promise<LiveOutputs> {
  checkStack(stack, 'readOutputs');
  checkOptionNames('readOutputs', options, [...NAMES, 'names']);
  const declared = new Map(stack.outputs.map((output) => [output.name, output]));
  const { names = [...declared.keys()], ...runOptions } = options;
  checkRunOptions(runOptions);
  checkNames(stack, names, [...declared.keys()]);
  // Loaded here, since every program that imports the library loads this module.
  const { readStacks } = await import('./outputs/read-stacks.js');
  const reporter = new Reporter(runOptions, true);
  const wanted = names.map((output) => ({ stack, output }));
  const all = await readStacks({ reporter, options }, wanted).finally(() => reporter.close());

  const readings = all.get(stack) ?? new Map<string, Reading>();
  const errors = new Map<string, TrueupError>();
  for (const [name, { error }] of readings) {
    if (!error) continue;
    const { code, detail, hint, cause } = error;
    const isMissing = code === 'OUTPUT_MISSING';
    const sentence = `The output ${name} ${isMissing ? 'has no value' : 'cannot be read'}: ${detail}.`;
    const site = siteOf(declared.get(name)?.trace);
    const told = reporter.redactor.error(new TrueupError(code, sentence, { site, hint, cause }));
    if (!isMissing) throw told;
    errors.set(name, told);
  }
  const shown = Array.from(readings, ([name, one]) => [
    name,
    one.error ? unavailable(reporter.redactor.text(one.error.detail)) : one.shown,
  ]);
  const result = { stack: stack.name, outputs: Object.fromEntries(shown) as object };
  hide(result, 'output', (name: string): unknown => {
    const reading = readings.get(name);
    if (reading && !reading.error) return reading.real;
    throw (
      errors.get(name) ??
      new TrueupError('OUTPUT_MISSING', `This read has no output ${name}.`, {
        hint: suggest(String(name), readings.keys()),
      })
    );
  });
  return result as LiveOutputs;
}

function checkNames(stack: Stack, names: unknown, declared: readonly string[]): void {
  if (!Array.isArray(names) || names.some((name) => typeof name !== 'string'))
    throw new TrueupError('INVALID_OPTION', 'names takes a list of the names of outputs.');
  const unknown = (names as string[]).find((name) => !declared.includes(name));
  if (unknown === undefined) return;
  throw new TrueupError('OUTPUT_MISSING', `The stack ${stack.name} has no output ${unknown}.`, {
    hint: hintForName(unknown, declared),
  });
}
