import type { Constructor, NamedField } from '../../core/field-types.js';
import { isNil, type Data } from '../../core/objects.js';
import type { Node } from '../../graph/graph.js';
import { classOf, schemaOf } from '../../model/task-type.js';
import type { Resolved } from '../../values/resolve.js';
import type { Content } from '../../values/resource.js';
import { isKnown } from '../../values/scan.js';
import type { Run } from '../run/run.js';
import { maskedCopy, type Substitutes } from './masked-copy.js';
import { extendsClass } from './matching.js';
import type { Reviewed } from './review.js';
import type { TaskValues } from './task-values.js';
import { unknownIn } from './unknown.js';

/** One task as policies see it. */
export interface View {
  readonly task: Reviewed;
  readonly resolved: Resolved;
  /** The fields that hold an unknown value, each as `type.field`. */
  readonly unknown: ReadonlySet<string>;
  /** It has such a field, or refers to an object whose ID is not known. */
  readonly isPending: boolean;
}

/** The views of one class. They are kept up to date, so that judging again costs a policy's own loop. */
interface Listing {
  readonly nodes: readonly Node[];
  readonly tasks: Reviewed[];
  readonly positions: ReadonlyMap<Node, number>;
}

/** The stack's tasks as policies see them. Each is copied when it is first asked for. */
export class TaskViews {
  /** The tasks, of those that the run leaves out, whose unknown values have been looked at. */
  readonly guessed = new Set<Node>();
  /** The reads of resources that are under way. */
  readonly reads = new Set<Promise<unknown>>();
  readonly #views = new Map<Node, View>();
  readonly #nodes = new WeakMap<object, Node>();
  readonly #listings = new Map<Constructor, Listing>();
  #version = 0;

  constructor(
    private readonly run: Run,
    readonly values: TaskValues,
  ) {}

  of(node: Node): View {
    return this.#views.get(node) ?? this.#make(node, this.values.asPlanned(node));
  }

  nodeOf(task: unknown): Node | undefined {
    return this.#nodes.get(task as object);
  }

  update(node: Node, resolved: Resolved): void {
    const { task } = this.#make(node, resolved);
    this.#version++;
    for (const { tasks, positions } of this.#listings.values()) {
      const position = positions.get(node);
      if (position !== undefined) tasks[position] = task;
    }
  }

  all(Class: Constructor, hidden: ReadonlySet<Node>): Reviewed[] {
    const { nodes, tasks } = this.#listings.get(Class) ?? this.#list(Class);
    return hidden.size > 0 ? tasks.filter((_, at) => !hidden.has(nodes[at]!)) : tasks.slice();
  }

  #list(Base: Constructor): Listing {
    const classes = new Set(this.run.graph.nodes.map(({ task }) => classOf(task)));
    const matching = new Set([...classes].filter((Class) => extendsClass(Class, Base)));
    const nodes = this.run.graph.nodes.filter(({ task }) => matching.has(classOf(task)));
    const tasks = nodes.map((node) => this.of(node).task);
    const listing = { nodes, tasks, positions: new Map(nodes.map((node, at) => [node, at])) };
    this.#listings.set(Base, listing);
    return listing;
  }

  #make(node: Node, resolved: Resolved): View {
    const task: Data = { name: node.task.name };
    const unknown = new Set<string>();
    let lacksId = false;
    for (const field of schemaOf(classOf(node.task)).table.fields) {
      const { name } = field;
      if (isNil(resolved.values[name])) {
        // Not enumerable, since it is no declared value, and a new object has none until it is written.
        if (field.id || field.output)
          Object.defineProperty(task, name, { get: () => this.#assigned(node, field) });
        continue;
      }
      const label = labelOfField(node, field);
      let refers = false;
      const value = maskedCopy(resolved, name, field, {
        ...this.#substitutes(label),
        unknown: () => (unknown.add(label), unknownIn(label)),
        refer: (other) => ((refers = true), (lacksId ||= !isKnown(other))),
      });
      const isGuess = unknown.has(label) && this.values.isLeftOut(node);
      if (!refers && !isGuess) {
        if (value !== undefined) task[name] = value;
        continue;
      }
      // A reference leads to the latest view of its task, so that it is the one that `all` gives.
      let cached: { version: number; value: unknown } | undefined;
      const get = (): unknown => {
        if (isGuess) this.guessed.add(node);
        if (cached?.version !== this.#version) {
          const copy = maskedCopy(resolved, name, field, this.#substitutes(label));
          cached = { version: this.#version, value: copy };
        }
        return cached.value;
      };
      Object.defineProperty(task, name, { get, enumerable: true });
    }
    const isPending = lacksId || unknown.size > 0;
    const view = { task: Object.freeze(task) as Reviewed, resolved, unknown, isPending };
    this.#views.set(node, view);
    this.#nodes.set(task, node);
    return view;
  }

  #assigned(node: Node, field: NamedField): unknown {
    if (this.values.isLeftOut(node)) this.guessed.add(node);
    const resolved = this.values.assigned(node, field.name);
    const substitutes = this.#substitutes(labelOfField(node, field));
    return resolved && maskedCopy(resolved, field.name, field, substitutes);
  }

  #substitutes(label: string): Substitutes {
    return {
      redactor: this.run.redactor,
      unknown: () => unknownIn(label),
      refer: (other) => {
        const node = this.values.referredTo(other);
        return node ? this.of(node).task : unknownIn(label);
      },
      read: (content) => this.#read(content),
    };
  }

  #read(content: Content): Promise<Uint8Array> {
    const read = async (): Promise<Uint8Array> => {
      const chunks: Uint8Array[] = [];
      for await (const chunk of content.stream(this.run.reporter.draining)) chunks.push(chunk);
      return Buffer.concat(chunks);
    };
    const reading = read().finally(() => this.reads.delete(reading));
    this.reads.add(reading);
    return reading;
  }
}

const labelOfField = ({ type }: Node, { name }: NamedField): string => `${type}.${name}`;
