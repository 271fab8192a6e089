import type { Node } from '../../graph/graph.js';
import type { AnyObservation } from '../observe/observation.js';
import { createResolver, type OutputSource } from '../observe/task-resolver.js';
import type { ExecutionPlan } from '../plan/execution-plan.js';
import { pick } from '../run/selected-task.js';
import { subjectOf } from '../run/task-context.js';
import { applyTask } from './apply-task.js';
import type { ApplyOptions, ApplyRun, Execution } from './execution.js';
import { visitToWrite, type WritingRun } from './writing-context.js';

/** Applies each task once its prerequisites are applied. A failure is recorded, not thrown. */
export async function applyTasks(
  writing: WritingRun,
  plan: ExecutionPlan,
  items: readonly Execution[],
  options: ApplyOptions,
): Promise<void> {
  const executions = new Map(items.map((execution) => [execution.node, execution]));
  const sourceOf = (node: Node): OutputSource | undefined => {
    const execution = executions.get(node);
    // An absent task is applied after those that refer to it, so they go by how it was planned.
    if (node.options.absent) return execution?.planned;
    return execution?.status === 'applied' ? execution : undefined;
  };
  const observations = (): AnyObservation[] => items.map(({ observation }) => observation);
  const run: ApplyRun = {
    ...writing,
    ...options,
    plan,
    executions,
    resolver: createResolver(writing, sourceOf),
    needs: plan.needs.withTasks(observations),
  };
  run.reporter.emit({ type: 'phase', phase: 'apply', total: items.length });
  await visitToWrite(run, {
    items,
    subjectOf: ({ node, connections }) => subjectOf(node, connections),
    waitsFor: ({ node }) => pick(executions, node.prerequisites),
    needs: run.needs,
    work: (execution, ctx) => applyTask(run, execution, ctx),
    onFailure: (execution, { status, error }) => {
      execution.status = status;
      execution.error = error;
    },
  });
}
