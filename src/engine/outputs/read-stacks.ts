// Reads named outputs from the live world. It is loaded only by a run that has one to read.
import { toTrueupError, TrueupError } from '../../core/errors.js';
import { getKey, isPlainObject } from '../../core/objects.js';
import { specialOf, type Plain } from '../../diff/display/plain.js';
import { buildGraph, type Graph } from '../../graph/graph.js';
import { takenByTasks } from '../../graph/other-stacks.js';
import { storeOf } from '../../inventory/project.js';
import { otherOutputsIn } from '../../model/output-of.js';
import type { NamedOutput } from '../../model/stack-output.js';
import type { Stack } from '../../model/stack.js';
import { secret, type OtherOutput } from '../../values/output.js';
import { isKnown } from '../../values/scan.js';
import { planOptionsOf, type RunOptions } from '../options.js';
import { InventoryView } from '../ownership/inventory-view.js';
import type { Reading } from '../run/other-outputs.js';
import type { Redactor } from '../run/redactor.js';
import { Reporter } from '../run/reporter.js';
import { withRun, type Run } from '../run/run.js';
import type { RunEvent } from '../types.js';
import { LiveTasks } from './live-tasks.js';
import { needsOf, type OutputNeeds } from './needs.js';
import {
  asClause,
  firstObstacle,
  isMasked,
  loadOutput,
  type ResolvedOutput,
} from './resolve-output.js';

/** Enough to outlast a throttled request. A system that is down is reported within seconds. */
const MAX_RETRIES = 4;

export type Readings = Map<Stack, ReadonlyMap<string, Reading>>;

/** On whose behalf stacks are read. */
export interface Reader {
  readonly reporter: Reporter;
  readonly options: Pick<RunOptions, 'concurrency' | 'timeout'>;
}

/** What is wanted of one stack, and what that takes. */
interface Demand {
  readonly graph: Graph;
  readonly outputs: readonly NamedOutput[];
  readonly needs: OutputNeeds;
  readonly taken: readonly OtherOutput[];
}

/**
 * Reads these outputs, and those of further stacks that they take. Each stack is read once. It throws
 * for a faulty declaration or a cancellation; any other failure is the reading of what it concerns.
 */
export async function readStacks(
  reader: Reader,
  wanted: readonly OtherOutput[],
): Promise<Readings> {
  const demands = demandsOf(wanted);
  const readings: Readings = new Map();
  // One at a time, since two stacks may share a connection, which the end of a read closes.
  const read = async (stack: Stack): Promise<void> => {
    if (readings.has(stack)) return;
    const demand = demands.get(stack)!;
    for (const one of demand.taken) await read(one.stack as Stack);
    readings.set(stack, await readStack(reader, stack, demand, readings));
  };
  for (const stack of demands.keys()) await read(stack);
  return readings;
}

/** Building a graph refuses an unknown name and a cycle of stacks, so this comes before any read. */
function demandsOf(wanted: readonly OtherOutput[]): Map<Stack, Demand> {
  const names = new Map<Stack, Set<string>>();
  const demands = new Map<Stack, Demand>();
  const grown = new Set<Stack>();
  const want = ({ stack, output }: OtherOutput): void => {
    const known = names.get(stack as Stack) ?? new Set();
    if (!known.has(output)) grown.add(stack as Stack);
    names.set(stack as Stack, known.add(output));
  };
  wanted.forEach(want);
  for (const stack of grown) {
    grown.delete(stack);
    const graph = demands.get(stack)?.graph ?? buildGraph(stack);
    const outputs = stack.outputs.filter(({ name }) => names.get(stack)?.has(name));
    const needs = needsOf(graph, outputs);
    const values = outputs.map(({ value }) => value);
    const taken = [...takenByTasks(needs.nodes), ...otherOutputsIn(values)];
    demands.set(stack, { graph, outputs, needs, taken });
    taken.forEach(want);
  }
  return demands;
}

/** It has the redactor of the run that it reads for, so that run masks all that this one learns. */
class NestedReporter extends Reporter {
  override readonly redactor: Redactor;

  constructor(parent: Reporter, stack: Stack) {
    const onEvent = (event: RunEvent): void => {
      if (event.type === 'log' || event.type === 'retry')
        parent.emit({ ...event, task: `${stack.name}:${event.task}` });
    };
    const signals = { signal: parent.aborting, drain: parent.draining };
    super({ ...signals, ...(parent.listening && { onEvent }) }, true);
    this.redactor = parent.redactor;
  }
}

async function readStack(
  { reporter: parent, options: { concurrency, timeout } }: Reader,
  stack: Stack,
  { graph, outputs, needs }: Demand,
  earlier: Readings,
): Promise<Map<string, Reading>> {
  const reporter = new NestedReporter(parent, stack);
  try {
    const setup = {
      ...{ stack, graph, reporter, nodes: needs.nodes, maxRetries: MAX_RETRIES },
      options: { concurrency, timeout },
      planOptions: planOptionsOf(stack, {}),
      inventory: await InventoryView.read(storeOf(stack), stack.name),
      pinned: new WeakMap(),
    };
    return await withRun(setup, async (run) => {
      for (const [other, readings] of earlier) run.otherOutputs.readings.set(other, readings);
      const tasks = new LiveTasks(run, needs);
      await tasks.read();
      const values = new Map<string, ResolvedOutput | TrueupError>();
      for (const output of outputs) values.set(output.name, await valueOf(run, tasks, output));
      return new Map(Array.from(values, ([name, value]) => [name, readingOf(value)]));
    });
  } catch (thrown) {
    if (parent.draining.aborted) throw parent.draining.reason as TrueupError;
    const error = asFault(parent.redactor, stack, thrown);
    return new Map(outputs.map(({ name }) => [name, { error }]));
  } finally {
    reporter.close();
  }
}

function asFault(redactor: Redactor, stack: Stack, thrown: unknown): TrueupError {
  const { code, detail, hint, cause } = redactor.error(toTrueupError(thrown));
  const pointBack = `Point it back. If the move is meant, first apply the stack ${stack.name} with --accept-target.`;
  return new TrueupError(code, asClause(detail), {
    hint: code === 'WRONG_TARGET' ? pointBack : hint,
    cause,
  });
}

async function valueOf(
  run: Run,
  tasks: LiveTasks,
  output: NamedOutput,
): Promise<ResolvedOutput | TrueupError> {
  const { stack, graph, redactor } = run;
  const obstacle = firstObstacle(graph, output, (node) => tasks.faultOf(node));
  if (obstacle) return obstacle;
  try {
    const value = await loadOutput(run, output, tasks.resolver);
    const { values, contents } = value.resolved;
    if (isKnown(values) && contents.every(([, content]) => content.measure())) return value;
    return new TrueupError('OUTPUT_MISSING', 'what it takes from is not there yet', {
      hint: `Apply the stack ${stack.name} first.`,
    });
  } catch (thrown) {
    return asFault(redactor, stack, thrown);
  }
}

function readingOf(value: ResolvedOutput | TrueupError): Reading {
  if (value instanceof TrueupError) return { error: value };
  const [real, shown] = [value.real(), value.shown()];
  if (real !== undefined && real !== null) return { real, shown, marked: marked(real, shown) };
  // In a field of the taker, nil would mean don't care.
  return { error: new TrueupError('OUTPUT_MISSING', 'its function returns nothing') };
}

/** The value with `secret()` around each part that is shown as a mask. */
function marked(real: unknown, shown: Plain): unknown {
  if (!isMasked(shown)) return real;
  const part = (value: unknown, key: string | number): unknown =>
    marked(value, (getKey(shown as object, String(key)) ?? null) as Plain);
  if (specialOf(shown) !== undefined) return secret(real);
  if (Array.isArray(real)) return real.map(part);
  if (!isPlainObject(real)) return secret(real);
  return Object.fromEntries(Object.entries(real).map(([key, one]) => [key, part(one, key)]));
}
