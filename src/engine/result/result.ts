import { INSPECT } from '../../core/brands.js';
import { TrueupError } from '../../core/errors.js';
import { hide, type Data } from '../../core/objects.js';
import { PathTree } from '../../core/paths.js';
import type { Node } from '../../graph/graph.js';
import { labelOf } from '../../model/declare.js';
import type { NamedOutput } from '../../model/stack-output.js';
import type { Task } from '../../model/task.js';
import { maskedFields } from '../../values/masking.js';
import type { TaskOutcome } from '../apply/outcome.js';
import { secretPathsIn } from '../observe/observation.js';
import { isDeleted, stepOfOrphan, undeclaredIn } from '../plan/orphans/orphan.js';
import { byTask, summarize, withSite } from '../plan/steps.js';
import type { OrphanOutcome } from '../prune/pruner.js';
import type { Redactor } from '../run/redactor.js';
import type { Run } from '../run/run.js';
import type { Result, StepResult } from '../types.js';
import { resolveOutputs } from './outputs.js';

/** How far an apply got. */
export interface Report {
  /** Whether it got past planning. */
  readonly started: boolean;
  readonly tasks: readonly TaskOutcome[];
  readonly orphans: readonly OrphanOutcome[];
}

/** A report as callers get it. */
export async function resultOf(
  run: Run,
  report: Report,
  named: readonly NamedOutput[],
): Promise<Result> {
  const { started, tasks, orphans } = report;
  let byNode: Map<Node, TaskOutcome> | undefined;
  const outcomeOf = (node: Node): TaskOutcome | undefined =>
    (byNode ??= new Map(tasks.map((task) => [task.node, task]))).get(node);

  const steps = [
    ...tasks.map(taskStep),
    ...orphans.map((one) => orphanStep(run.redactor, one)),
  ].filter((step) => !!step);
  const done = steps.filter(({ status }) => status === 'done');
  const unchanged = tasks.filter(
    ({ status, performedStep, node }) =>
      status === 'applied' && !performedStep && !node.implied?.passive,
  );
  const outputs = await resolveOutputs(run, named, started ? outcomeOf : undefined);
  const result = {
    stack: run.stack.name,
    summary: summarize(done, unchanged.length),
    steps: steps.sort(byTask),
    ownership: tasks.flatMap(({ ownership = [] }) => ownership).sort(byTask),
    undeclared: undeclaredIn(orphans.map(({ orphan }) => orphan)),
    notices: run.reporter.notices,
    outputs: outputs.shown,
  };
  hide(result, 'output', outputs.real);
  hide(result, 'get', (task: Task) => {
    const node = run.graph.nodeOf(task);
    if (node) return foundData(outcomeOf(node));
    throw new TrueupError('NOT_IN_STACK', `${labelOf(task)} is not in the stack ${result.stack}.`);
  });
  return result as unknown as Result;
}

function taskStep(outcome: TaskOutcome): StepResult | undefined {
  const { node, status, error, plannedStep, performedStep, oldObjectDeleted } = outcome;
  const { startedStep, written, lastNotReady } = outcome;
  if (performedStep) return withSite({ ...performedStep, status: 'done' as const }, node.task);
  const stopped = status === 'failed' || status === 'cancelled';
  if (!written && (status === 'applied' || (!plannedStep && !stopped))) return undefined;
  const step: Omit<StepResult, 'site'> = {
    ...(startedStep ?? plannedStep ?? { task: node.key, action: 'none', changes: [] }),
    ...(oldObjectDeleted && { reason: 'the old one is already deleted' }),
    status: stopped ? status : 'skipped',
    ...(error && { error }),
    ...(written && { written }),
    ...(lastNotReady !== undefined && { notReady: lastNotReady }),
  };
  return withSite(step, node.task);
}

function orphanStep(redactor: Redactor, outcome: OrphanOutcome): StepResult | undefined {
  const { orphan, planned, deleted, written, failure } = outcome;
  // The deletion of an object that this run replaced is part of that task's step.
  if (!isDeleted(orphan) || (deleted && !planned)) return undefined;
  const step: Omit<StepResult, 'site'> = {
    ...stepOfOrphan(redactor, orphan),
    status: deleted ? 'done' : (failure?.status ?? 'skipped'),
    ...(failure?.error && { error: failure.error }),
    ...(written && !deleted && { written }),
  };
  return withSite(step, orphan.declaredAs?.node.task);
}

/** The object as it was last read. It holds the real secrets, and masks them when it is printed. */
function foundData(outcome: TaskOutcome | undefined): Data | undefined {
  const observation = outcome?.observation;
  if (!observation?.actual) return undefined;
  const { table } = observation.schema;
  const found: Data = {};
  for (const { name, identity, id } of table.fields) {
    // `find` need not repeat the fields that it found the object by.
    const declared = (): unknown => (identity || id ? outcome?.changes?.merged[name] : undefined);
    const value = observation.actual.values[name] ?? declared();
    if (value !== undefined) found[name] = value;
  }
  const masked = (): object => maskedFields(table, found, PathTree.of(secretPathsIn(observation)));
  hide(found, INSPECT, masked);
  hide(found, 'toJSON', masked);
  return found;
}
