// A run's side of `outputOf`.
import { TrueupError } from '../../core/errors.js';
import { siteOf } from '../../core/site.js';
import { listSome } from '../../core/text.js';
import type { ConnectionNode } from '../../graph/node.js';
import { takenByTasks } from '../../graph/other-stacks.js';
import { siteOfTask } from '../../model/declare.js';
import { mayTakeOtherOutputs, otherOutputsIn } from '../../model/output-of.js';
import type { NamedOutput } from '../../model/stack-output.js';
import { mayWrite } from '../../model/task-options.js';
import type { OtherOutput } from '../../values/output.js';
import { isKnown } from '../../values/scan.js';
import type { AnyObservation } from '../observe/observation.js';
import { entriesOn } from '../observe/connections/upstream.js';
import type { Run } from '../run/run.js';

/**
 * Reads the outputs of other stacks that the run's tasks take. Unless it leaves tasks out, it also
 * reads for the `named` outputs, and for the connections that only recorded objects are on. Call it
 * before any task is resolved. One that has no value fails only what takes it, when that is resolved.
 */
export async function readOtherStacks(run: Run, named: readonly NamedOutput[] = []): Promise<void> {
  const { graph, tasks, inventory, otherOutputs, planOptions } = run;
  if (!mayTakeOtherOutputs() || otherOutputs.isAssumed) return;
  const nodes = tasks.map(({ node }) => node);
  const wanted = takenByTasks(nodes);
  const names = new Set(inventory.entries.map(({ connection }) => connection));
  const recorded = graph.connections.filter(({ declared }) => names.has(declared.name));
  if (nodes.length === graph.nodes.length)
    wanted.push(...recorded.flatMap(takenBy), ...otherOutputsIn(named.map(({ value }) => value)));
  else {
    const needed = new Set(wanted);
    for (const one of recorded)
      if (takenBy(one).some((taken) => !needed.has(taken))) otherOutputs.leftOut.add(one);
  }
  if (wanted.length === 0) return;
  const { readStacks } = await import('./read-stacks.js');
  for (const [other, readings] of await readStacks(run, wanted))
    otherOutputs.readings.set(other, readings);
  if (planOptions.destroy) for (const one of recorded) refuseIfCutOff(run, one);
}

const takenBy = ({ declared }: ConnectionNode): OtherOutput[] =>
  otherOutputsIn(declared.deferredOptions());

/** A destroy cannot go on without a value that it needs to reach the stack's objects. */
function refuseIfCutOff(run: Run, connection: ConnectionNode): void {
  const [error] = takenBy(connection).flatMap((one) => run.otherOutputs.errorOf(one) ?? []);
  const keys = error ? entriesOn(run, connection).map(({ task }) => task) : [];
  if (!error || keys.length === 0) return;
  const { key, trace } = connection.declared;
  throw new TrueupError(error.code, error.detail, {
    site: siteOf(trace),
    hint: `The connection ${key} needs it to reach ${listSome(keys)}. Give it the value itself or, if that is gone too, run trueup forget on it.`,
  });
}

/** As a clause, why a named output lacks what it takes from another stack, if the run left that out. */
export function whyNotTaken(
  { otherOutputs }: Pick<Run, 'otherOutputs'>,
  { value }: NamedOutput,
): string | undefined {
  const unread = otherOutputsIn(value).find((one) => !otherOutputs.has(one));
  return unread && `the stack ${(unread.stack as Run['stack']).name} was left out of this run`;
}

/**
 * A destroy goes on without an output that has no value, and finds by its entry an object that the
 * output names. It must not where the value decides whether, or how much, it deletes.
 */
export function refuseIfDeletionNeedsOutput(
  { inventory, otherOutputs }: Run,
  observations: readonly AnyObservation[],
): void {
  if (otherOutputs.readings.size === 0) return;
  const lacking = ({ node }: AnyObservation): TrueupError | undefined =>
    takenByTasks([node]).flatMap((one) => otherOutputs.errorOf(one) ?? [])[0];
  const first = observations.flatMap((one) => lacking(one) ?? [])[0];
  if (!first) return;
  const owned = new Set(inventory.entries.flatMap((entry) => (entry.owned ? entry.task : [])));
  for (const observation of observations) {
    const { key, node, schema, expected, actual, unread, lifecycle } = observation;
    const isGuarded = node.options.protect === true || !mayWrite(lifecycle);
    const cannotGuard = unread === 'unknown' && isGuarded && owned.has(key);
    // A hook would take an unknown switch, such as one that empties a bucket, for true.
    const lacksSwitch =
      actual &&
      mayWrite(lifecycle) &&
      schema.table.fields.some(
        ({ name, setting, type }) =>
          setting && type.name === 'boolean' && !isKnown(expected.values[name]),
      );
    const error = cannotGuard
      ? (lacking(observation) ?? first)
      : lacksSwitch && lacking(observation);
    if (!error) continue;
    throw new TrueupError(error.code, error.detail, {
      task: key,
      site: siteOfTask(node.task),
      hint: 'The value decides what may be deleted. Declare the task with the value itself, and destroy again.',
    });
  }
}
