import { TrueupError } from '../core/errors.js';
import { getKey, isObject } from '../core/objects.js';
import { formatSite, siteOf } from '../core/site.js';
import { suggest } from '../core/text.js';
import { mayTakeOtherOutputs, otherOutputsIn } from '../model/output-of.js';
import type { Stack } from '../model/stack.js';
import { classOf, schemaOf } from '../model/task-type.js';
import { isOwnOutput, type OtherOutput } from '../values/output.js';
import type { Node } from './node.js';

type Taker = Pick<Node, 'task'> & Partial<Pick<Node, 'via'>>;

/** What a task declares that may hold outputs: its fields, and the options of its connection. */
export function valuesOf({ task, via }: Taker): unknown[] {
  const values: unknown[] = via ? [via.declared.deferredOptions()] : [];
  for (const { name } of schemaOf(classOf(task)).table.fields) {
    const value = getKey(task, name);
    if (isObject(value) && !isOwnOutput(value, task, name)) values.push(value);
  }
  return values;
}

/** Each `outputOf` that these tasks need. */
export const takenByTasks = (tasks: readonly Taker[]): OtherOutput[] =>
  tasks.flatMap((one) => otherOutputsIn(valuesOf(one)));

function takenBy({ declarations, outputs, waitingConnections }: Stack): OtherOutput[] {
  try {
    const values = [
      ...outputs.map(({ value }) => value),
      ...waitingConnections.map((one) => one.deferredOptions()),
    ];
    return [...takenByTasks(declarations), ...otherOutputsIn(values)];
  } catch {
    // A value that contains itself. Building that stack's graph reports it, with its task.
    return [];
  }
}

/** An error for each `outputOf` that names no output, and one for a cycle of stacks. */
export function faultyOtherOutputs(stack: Stack): TrueupError[] {
  if (!mayTakeOtherOutputs()) return [];
  const taken = takenBy(stack);
  const names = new Map<Stack, Set<string>>();
  const errors = new Map<string, TrueupError>();
  for (const one of taken) {
    const other = one.stack as Stack;
    if (!names.has(other)) names.set(other, new Set(other.outputs.map(({ name }) => name)));
    if (names.get(other)?.has(one.output) || other === stack) continue;
    const error = unknownOutput(other, one);
    errors.set(error.message, error);
  }
  const cycle = findCycle([], stack, taken, new Set());
  return [...errors.values(), ...(cycle ? [cycleError(cycle)] : [])];
}

function unknownOutput(other: Stack, { output, trace }: OtherOutput): TrueupError {
  const names = other.outputs.map(({ name }) => name);
  const [site] = other.sites;
  return new TrueupError(
    'OUTPUT_MISSING',
    `The stack ${other.name}${site ? ` (${formatSite(site)})` : ''} has no output ${output}.`,
    { site: siteOf(trace), hint: hintForName(output, names) },
  );
}

export const hintForName = (name: string, names: readonly string[]): string | undefined =>
  names.length > 0 ? suggest(name, names) : 'It has none. Name one with stack.output(name, value).';

/** One stack's use of another. */
type Edge = readonly [taker: Stack, taken: OtherOutput];

function findCycle(
  path: readonly Edge[],
  stack: Stack,
  taken: readonly OtherOutput[],
  cleared: Set<Stack>,
): readonly Edge[] | undefined {
  for (const one of taken) {
    const other = one.stack as Stack;
    if (cleared.has(other)) continue;
    const longer: readonly Edge[] = [...path, [stack, one]];
    const start = longer.findIndex(([taker]) => taker === other);
    const cycle =
      start >= 0 ? longer.slice(start) : findCycle(longer, other, takenBy(other), cleared);
    if (cycle) return cycle;
  }
  cleared.add(stack);
  return undefined;
}

function cycleError(cycle: readonly Edge[]): TrueupError {
  const [taker, first] = cycle[0]!;
  const site = siteOf(first.trace);
  if (cycle.length === 1) {
    return new TrueupError(
      'CYCLE',
      `The stack ${taker.name} takes its own output ${first.output}.`,
      {
        site,
        hint: 'Use the value that stack.output() is given.',
      },
    );
  }
  const lines = cycle.map(([{ name }, { stack, output, trace }]) => {
    const at = siteOf(trace);
    return `  ${name} takes ${output} of ${(stack as Stack).name}${at ? ` (${formatSite(at)})` : ''}`;
  });
  return new TrueupError('CYCLE', ["Stacks take each other's outputs:", ...lines].join('\n'), {
    site,
    hint: 'Move what both need into a stack of its own, or use a lookup for one direction.',
  });
}
