import { addTo } from '../core/objects.js';
import type { InventoryStore } from '../core/store.js';
import { reachable } from '../graph/cycles.js';
import { buildGraph, type Graph, type Node } from '../graph/graph.js';
import { isGate } from '../graph/scope-waits.js';
import { matchNodes, selectNodes } from '../graph/select.js';
import { storeOf } from '../inventory/project.js';
import type { Stack } from '../model/stack.js';
import { planOptionsOf, type RunOptions, type PlanOptions } from '../engine/options.js';

const needsOf = (node: Node): Node[] => [
  ...node.dependencies,
  ...node.prerequisites,
  ...node.gates,
];

/** One version of a watched stack. The constructor throws for every mistake that shows without a read. */
export class StackVersion {
  readonly graph: Graph;
  readonly planOptions: PlanOptions;
  readonly store: InventoryStore;
  /** The tasks that `target` and `exclude` leave. */
  readonly nodes: readonly Node[];
  readonly #dependants = new Map<Node, Node[]>();

  constructor(
    readonly stack: Stack,
    options: RunOptions,
  ) {
    this.graph = buildGraph(stack);
    this.planOptions = planOptionsOf(stack, options);
    this.store = storeOf(stack);
    this.nodes = selectNodes(
      this.graph,
      this.planOptions.target,
      this.planOptions.exclude,
      this.planOptions.scope,
    );
    for (const pattern of Object.keys(this.planOptions.lifecycles))
      matchNodes(this.graph, pattern, 'lifecycles');
    for (const node of reachable(this.nodes, ({ gates }) => gates))
      for (const other of new Set(needsOf(node))) addTo(this.#dependants, other, node);
  }

  /** These tasks and all that depend on them. */
  downstream(keys: Iterable<string>): Set<Node> {
    const roots = [...keys].flatMap((key) => this.graph.byKey.get(key) ?? []);
    const reached = reachable(roots, (node) => this.#dependants.get(node) ?? []);
    return new Set([...reached].filter((node) => !isGate(node)));
  }

  /**
   * The tasks of a pass: those concerned (by default all) and their dependants, less those that are
   * backing off and their dependants, plus all that the rest depend on.
   */
  select(concerned: Iterable<string> | undefined, backingOff: Iterable<string>): readonly Node[] {
    const out = this.downstream(backingOff);
    if (!concerned) return out.size > 0 ? this.nodes.filter((node) => !out.has(node)) : this.nodes;
    const wanted = [...this.downstream(concerned)].filter((node) => !out.has(node));
    const needed = reachable(wanted, needsOf);
    return this.nodes.filter((node) => needed.has(node));
  }
}
