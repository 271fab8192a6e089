import { reachable } from '../../graph/cycles.js';
import type { Node } from '../../graph/graph.js';
import type { Observation } from '../observe/observation.js';
import { replacesInPlace, type Decision } from '../plan/planned-task.js';
import type { TaskContext } from '../run/task-context.js';
import type { Step } from '../types.js';
import type { ApplyRun, Execution } from './execution.js';

/**
 * Throws `POLICY_DENIED` unless the policies accept the task as it has turned out. A replacement
 * first deletes the old objects of its dependants, so those are judged too, as far as they are known.
 */
export async function passPolicies(
  { judge, plan }: ApplyRun,
  { node, observation, oldObjectDeleted }: Execution<Observation>,
  decision: Decision & { readonly step: Step | undefined },
  ctx: TaskContext,
): Promise<void> {
  const dependantsOf = (one: Node): Node[] =>
    (plan.deletions.dependants.get(one) ?? []).map((other) => other.observation.node);
  const deletes = replacesInPlace(decision) && !oldObjectDeleted;
  const takesAlong = deletes ? [...reachable(dependantsOf(node), dependantsOf)] : [];
  await judge?.admit(
    { node, expected: observation.expected, step: decision.step, takesAlong },
    ctx,
  );
}
