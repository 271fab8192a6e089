import { isNil } from '../../core/objects.js';
import type { Plain } from '../../diff/display/plain.js';
import type { Node } from '../../graph/graph.js';
import type { NamedOutput } from '../../model/stack-output.js';
import type { TaskResolver } from '../../values/resolve.js';
import { createResolver, type OutputSource } from '../observe/task-resolver.js';
import type { Run } from '../run/run.js';
import { whyNotTaken } from './other-stacks.js';
import {
  attempt,
  firstObstacle,
  loadOutput,
  unavailable,
  whyFailed,
  withOthersSecrets,
  type ResolvedOutput,
} from './resolve-output.js';

/** The tasks of a plan. */
export interface Planned<T extends OutputSource> {
  readonly tasks: ReadonlyMap<Node, T>;
  readonly resolver: TaskResolver;
  readonly isFollowUp: (task: T) => boolean;
}

/** The named outputs as they will be once the plan is applied. It never throws. */
export async function plannedOutputs<T extends OutputSource>(
  run: Run,
  planned: Planned<T>,
  named: readonly NamedOutput[],
): Promise<Record<string, Plain>> {
  const { graph, redactor } = run;
  const resolver = resolverOf(run, planned);
  const whyNot = (node: Node): string | undefined => {
    if (!planned.tasks.has(node)) return `${node.key} was left out of this run`;
    return node.options.absent ? `${node.key} is declared absent` : undefined;
  };
  const values: (ResolvedOutput | string)[] = [];
  for (const output of named) {
    values.push(
      firstObstacle(graph, output, whyNot) ??
        whyNotTaken(run, output) ??
        (await loadOutput(run, output, resolver).catch((error) => whyFailed(redactor, error))),
    );
  }
  return Object.fromEntries(
    values.map((value, index) => {
      const one =
        typeof value === 'string' ? value : attempt(redactor, () => ({ shown: value.shown() }));
      return [named[index]!.name, typeof one === 'string' ? unavailable(one) : one.shown];
    }),
  );
}

/** A task that may follow ends up as declared, so only what it does not declare may yet change. */
function resolverOf<T extends OutputSource>(
  run: Run,
  { tasks, resolver, isFollowUp }: Planned<T>,
): TaskResolver {
  const asUpdated = createResolver(run, (node) => {
    const task = tasks.get(node);
    return task && { ...task, action: task.action ?? 'update', outputsPending: true };
  });
  const read: TaskResolver['read'] = (task, field) => {
    const planned = tasks.get(run.graph.nodeOf(task)!);
    const mayChange =
      planned?.observation.actual &&
      isFollowUp(planned) &&
      isNil(planned.observation.expected?.values[field]);
    return (mayChange ? asUpdated : resolver).read(task, field);
  };
  return withOthersSecrets(
    { ...resolver, read },
    (task) => tasks.get(run.graph.nodeOf(task)!)?.observation,
  );
}
