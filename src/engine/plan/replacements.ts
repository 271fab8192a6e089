import { TrueupError } from '../../core/errors.js';
import { addTo } from '../../core/objects.js';
import { visitField, type Graph, type Node } from '../../graph/graph.js';
import type { DeletionPlan } from './execution-plan.js';
import type { PlanBuilder } from './plan-builder.js';
import type { Replacement } from './planned-task.js';

/**
 * Finds the replacements that a `deleteFirst` one forces, through an immutable field that refers to
 * it. Their old objects have to go before its own, so it fails those that are `createFirst`.
 */
export function linkReplacements(graph: Graph, builder: PlanBuilder): DeletionPlan['dependants'] {
  const dependants = new Map<Node, Replacement[]>();
  for (const task of builder.planned) {
    if (task.action !== 'replace') continue;
    const { node } = task.observation;
    for (const cause of referredToByImmutableChanges(graph, task)) {
      if (builder.tasks.get(cause)?.action !== 'replace') continue;
      if (cause.options.replace !== 'deleteFirst') continue;
      addTo(dependants, cause, task);
      if (node.options.replace === 'deleteFirst') continue;
      const detail = `It cannot be created first: it has to go before ${cause.key}, which is deleted first.`;
      const hint = 'Give both the same replace order.';
      builder.fail(node, new TrueupError('INVALID_OPTION', detail, { hint }));
    }
  }
  return dependants;
}

function referredToByImmutableChanges(
  graph: Graph,
  { observation, changes }: Replacement,
): Set<Node> {
  const nodes = new Set<Node>();
  for (const { immutable, segments } of changes.records) {
    if (!immutable) continue;
    visitField(observation.node.task, String(segments[0]), (task) => {
      const node = graph.nodeOf(task);
      if (node) nodes.add(node);
    });
  }
  return nodes;
}
