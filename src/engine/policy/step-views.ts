import { withKind } from '../../diff/reasons.js';
import type { Node } from '../../graph/graph.js';
import type { ExecutionPlan } from '../plan/execution-plan.js';
import { byTask } from '../plan/steps.js';
import type { Step } from '../types.js';
import { frozenCopy } from './masked-copy.js';

/** A place in the list of steps. A task has one also while it has no step. */
interface Row {
  readonly task: string;
  step: Step | undefined;
  copy?: Step | undefined;
}

function copyOf(step: Step): Step {
  const changes = step.changes.map((change) =>
    Object.freeze(withKind({ ...frozenCopy(change) }, change.kind)),
  );
  const copy = { ...frozenCopy({ ...step, changes: [] }), changes: Object.freeze(changes) };
  // What is not enumerable, such as `site`, is worked out when it is asked for.
  for (const name of Object.getOwnPropertyNames(step))
    if (!(name in copy))
      Object.defineProperty(copy, name, {
        get: (): unknown => frozenCopy(Reflect.get(step, name)),
      });
  return Object.freeze(copy);
}

/** The steps as policies see them: frozen copies, in which a later step of a task replaces the planned one. */
export class StepViews {
  readonly #byNode: ReadonlyMap<Node, Row>;
  readonly #rows: readonly Row[];

  constructor({ tasks, steps }: ExecutionPlan) {
    this.#byNode = new Map(
      tasks.map(({ observation: { node }, step }) => [node, { task: node.key, step }]),
    );
    const ofTasks = new Set(tasks.map(({ step }) => step));
    const others = steps.flatMap((step) => (ofTasks.has(step) ? [] : { task: step.task, step }));
    this.#rows = [...this.#byNode.values(), ...others].sort(byTask);
  }

  of(node: Node): Step | undefined {
    return this.#byNode.get(node)?.step;
  }

  update(node: Node, step: Step | undefined): void {
    const row = this.#byNode.get(node);
    if (row) Object.assign(row, { step, copy: undefined });
  }

  all(): readonly Step[] {
    const steps: Step[] = [];
    for (const row of this.#rows) if (row.step) steps.push((row.copy ??= copyOf(row.step)));
    return steps;
  }
}
