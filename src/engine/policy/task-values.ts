import { UNKNOWN } from '../../core/markers.js';
import { addTo, isNil } from '../../core/objects.js';
import type { Node } from '../../graph/graph.js';
import { fieldOutput, labelOf, resolvedOf } from '../../model/declare.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import type { Task } from '../../model/task.js';
import { isOwnOutput } from '../../values/output.js';
import {
  NO_RESOLVER,
  resolveExpected,
  type Resolved,
  type TaskResolver,
} from '../../values/resolve.js';
import { resolveValue } from '../observe/resolve-value.js';
import { createResolver, type OutputSource } from '../observe/task-resolver.js';
import type { PlannedTask } from '../plan/planned-task.js';
import type { Run } from '../run/run.js';

function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    // If the run needs this value, the task that takes it reports the fault.
    return undefined;
  }
}

/** Resolves any task of the stack as far as the run can by now. It reads nothing, and never throws. */
export class TaskValues {
  /** The task as it is after its turn, if it has had that. */
  applied: (node: Node) => OutputSource | undefined = () => undefined;
  readonly #strict: TaskResolver;
  readonly #lenient: TaskResolver;
  #byLabel: Map<string, Node[]> | undefined;

  constructor(
    private readonly run: Run,
    private readonly planned: ReadonlyMap<Node, PlannedTask>,
  ) {
    const strict = createResolver(run, (node) => this.applied(node) ?? planned.get(node));
    this.#strict = strict;
    this.#lenient = {
      ...strict,
      read: (task, field) => attempt(() => strict.read(task, field)) ?? UNKNOWN,
      refer: (task) => attempt(() => strict.refer(task)) ?? task,
      resolved: (task) => attempt(() => strict.resolved(task)) ?? UNKNOWN,
    };
  }

  isLeftOut(node: Node): boolean {
    return !this.planned.has(node);
  }

  asPlanned(node: Node): Resolved {
    return this.planned.get(node)?.observation.expected ?? this.now(node);
  }

  now({ task }: Node): Resolved {
    const { table } = schemaOf(classOf(task));
    const resolve = (fields: object): Resolved => resolveExpected(table, fields, this.#lenient);
    // One faulty field must not hide the others.
    const orUnknown = (name: string): unknown => {
      const value: unknown = Reflect.get(task, name);
      if (isNil(value) || isOwnOutput(value, task, name)) return undefined;
      return attempt(() => resolve({ [name]: value })) ? value : UNKNOWN;
    };
    const resolved =
      attempt(() => resolve(task)) ??
      resolve(Object.fromEntries(table.fields.map(({ name }) => [name, orUnknown(name)])));
    this.run.redactor.learnResolved(resolved);
    return resolved;
  }

  /** A field that the system assigns. Undefined if the object has none. */
  assigned(node: Node, name: string): Resolved | undefined {
    const resolver = this.isLeftOut(node) ? NO_RESOLVER : this.#strict;
    return attempt(() => resolveValue(name, fieldOutput(node.task, name), resolver).resolved);
  }

  /** The task that a resolved field refers to. */
  referredTo(reference: Task): Node | undefined {
    const { graph } = this.run;
    const values = resolvedOf(reference)?.values;
    if (!values) return graph.nodeOf(reference);
    if (!this.#byLabel) {
      this.#byLabel = new Map();
      for (const node of graph.nodes) addTo(this.#byLabel, labelOf(node.task), node);
    }
    // Tasks on different connections may share a name.
    const namesakes = this.#byLabel.get(labelOf(reference)) ?? [];
    const isSource = (node: Node): boolean =>
      this.planned.get(node)?.observation.expected?.values === values ||
      this.applied(node)?.observation.expected?.values === values;
    return namesakes.length > 1 ? namesakes.find(isSource) : namesakes[0];
  }
}
