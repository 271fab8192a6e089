import { combine, messageOf, TrueupError, type ErrorCode } from '../core/errors.js';
import type { Constructor } from '../core/field-types.js';
import { onAbort } from '../core/timers.js';
import type { Graph, Node } from '../graph/graph.js';
import { schedule } from '../graph/scheduler.js';
import { matchNodes, selectNodes } from '../graph/select.js';
import type { Inventory } from '../inventory/inventory.js';
import type { Journal } from '../inventory/journal.js';
import type { Lock } from '../inventory/lock.js';
import type { Context } from '../model/context.js';
import { siteOfTask } from '../model/declare.js';
import type { Stack } from '../model/stack.js';
import type { Lifecycle } from '../model/task-options.js';
import { classOf } from '../model/task-type.js';
import type { Content } from '../values/resource.js';
import { Connections, type ConnectionKeeper } from './connections.js';
import { Ledger } from './ledger.js';
import { Needs } from './needs.js';
import type { RunOptions, Scope } from './options.js';
import type { Reporter } from './reporter.js';
import { Sharing } from './sharing.js';
import type { TypeSource } from '../inventory/stored-tasks.js';
import { TaskContext, type Services } from './task-context.js';
import { TaskState, type Progress } from './task-state.js';

/** Lazy and downloaded content by its declared resource, shared by a plan and its apply. */
export type Pins = WeakMap<Content, Content>;

export interface RunSetup {
  readonly stack: Stack;
  readonly graph: Graph;
  readonly scope: Scope;
  readonly options: RunOptions;
  readonly reporter: Reporter;
  readonly inventory: Inventory;
  readonly pins: Pins;
  /** Missing in a dry run, which therefore cannot write. */
  readonly writer?: { readonly lock: Lock; readonly journal: Journal } | undefined;
  readonly pass?: PassRules;
}

/**
 * Makes a run one pass of a watch. A pass does not wait for readiness or through long retries,
 * since that would hold up the tasks of the next one.
 */
export interface PassRules {
  /** The tasks to read, with all that they need. */
  readonly nodes: readonly Node[];
  /** Whether none is left out, so that what is no longer declared can be judged. */
  readonly whole: boolean;
  readonly connections: ConnectionKeeper;
}

/** No task is at fault for these, and there is no use in going on after one. */
const FATAL: readonly ErrorCode[] = ['CANCELLED', 'LOCK_LOST', 'INVENTORY_FAILED', 'WRONG_TARGET'];

const DEFAULT_CONCURRENCY = 16;
const RETRIES_IN_A_PASS = 2;
const FEW_TASKS = 16;

/** One plan or apply: its tasks, what they share, and the way to visit them. */
export class Run implements Services {
  readonly stack: Stack;
  readonly stackName: string;
  readonly graph: Graph;
  readonly scope: Scope;
  readonly options: RunOptions;
  readonly reporter: Reporter;
  readonly inventory: Inventory;
  readonly pins: Pins;
  readonly pass: PassRules | undefined;
  readonly connections: Connections;
  readonly ledger: Ledger;
  readonly sharing = new Sharing();
  readonly needs: Needs = new Needs(this);
  /** The selected tasks, in the order declared. */
  readonly states: readonly TaskState[];
  /** Whatever an earlier run wrote, it wrote before this. */
  readonly startedAt = performance.now();
  readonly #writer: RunSetup['writer'];
  readonly #byNode = new Map<Node, TaskState>();
  readonly #errors: TrueupError[] = [];
  #classes: Map<string, Constructor> | undefined;

  constructor(setup: RunSetup) {
    const { stack, graph, scope, options, reporter, inventory, pins, writer, pass } = setup;
    this.pass = pass;
    this.stack = stack;
    this.stackName = stack.name;
    this.graph = graph;
    this.scope = scope;
    this.options = options;
    this.reporter = reporter;
    this.inventory = inventory;
    this.pins = pins;
    this.#writer = writer;
    this.connections = new Connections({
      declared: stack.connections,
      inventory,
      accepted: scope.acceptTarget,
      signal: reporter.aborting,
      notify: (message) => reporter.notice(message),
      keeper: pass?.connections,
    });
    this.ledger = new Ledger(inventory, this.connections);
    const overrides = new Map<Node, Lifecycle>();
    for (const [pattern, lifecycle] of Object.entries(scope.lifecycles)) {
      for (const node of matchNodes(graph, pattern, 'lifecycles')) overrides.set(node, lifecycle);
    }
    for (const node of pass?.nodes ?? selectNodes(graph, scope.target, scope.exclude)) {
      this.#byNode.set(
        node,
        new TaskState(node, overrides.get(node) ?? node.options.lifecycle ?? 'Sync'),
      );
    }
    this.states = [...this.#byNode.values()];
  }

  get concurrency(): number {
    return this.options.concurrency ?? DEFAULT_CONCURRENCY;
  }

  get maxRetries(): number {
    return this.pass ? RETRIES_IN_A_PASS : Infinity;
  }

  get narrow(): boolean {
    return this.states.length < this.graph.nodes.length && this.states.length <= FEW_TASKS;
  }

  get locked(): boolean {
    return this.#writer !== undefined;
  }

  get types(): TypeSource {
    this.#classes ??= new Map(this.graph.nodes.map(({ type, task }) => [type, classOf(task)]));
    return {
      declared: (type) => this.#classes?.get(type),
      module: (type) => this.inventory.modules.get(type),
    };
  }

  /** Undefined for a task that `target` or `exclude` leaves out. */
  stateOf(node: Node | undefined): TaskState | undefined {
    return node && this.#byNode.get(node);
  }

  statesOf(nodes: readonly Node[]): TaskState[] {
    return nodes.map((node) => this.#byNode.get(node)).filter((state) => state !== undefined);
  }

  assertLocked(): void {
    if (!this.#writer) throw new TrueupError('READ_ONLY', 'A plan cannot write.');
    this.#writer.lock.assertHeld();
  }

  /** Makes the inventory durable and confirms the lock. It comes before every write. */
  async commit(): Promise<void> {
    if (!this.#writer) this.assertLocked();
    await this.#writer?.journal.commit();
  }

  /** Visits each item once those that it waits for are done. A failure is recorded, not thrown. */
  async visit<T extends Progress>(
    phase: Context['phase'],
    items: readonly T[],
    waitsFor: (item: T) => readonly T[],
    work: (item: T, ctx: TaskContext) => Promise<void>,
  ): Promise<void> {
    const { draining, aborting } = this.reporter;
    const active = new Set<TaskContext>();
    const stopListening = onAbort(aborting, () =>
      active.forEach((ctx) => ctx.abort(aborting.reason as TrueupError)),
    );
    for (const item of items) item.status = 'pending';
    await schedule({
      nodes: items,
      waitsFor,
      concurrency: this.concurrency,
      stopped: () => draining.aborted,
      visit: async (item, slot) => {
        const ctx = new TaskContext(this, item, phase, slot);
        active.add(ctx);
        try {
          await work(item, ctx);
          item.status = 'done';
        } catch (error) {
          this.fail(item, error, ctx.classify(error) === 'denied');
        } finally {
          ctx.close();
          active.delete(ctx);
        }
        return item.status === 'done';
      },
    }).finally(stopListening);
  }

  /** Records that a task failed, with the error masked and tied to that task. */
  fail(item: Progress, thrown: unknown, denied = false): void {
    const error =
      thrown instanceof TrueupError
        ? thrown
        : new TrueupError(denied ? 'ACCESS_DENIED' : 'TASK_FAILED', messageOf(thrown), {
            cause: thrown,
          });
    if (FATAL.includes(error.code)) {
      item.status = 'cancelled';
      // The first reason to stop may have been a harmless one.
      if (this.reporter.draining.aborted && error.code !== 'CANCELLED') this.#record(error);
      return this.reporter.drain(error);
    }
    const ofTask = error.code !== 'CONNECTION_FAILED';
    const place = ofTask
      ? { task: item.key, site: item.declared && siteOfTask(item.declared) }
      : {};
    item.status = 'failed';
    item.error = this.reporter.redactor.error(error, place);
    this.#record(item.error);
    this.reporter.emit({ type: 'failed', task: item.key, error: item.error });
  }

  #record(error: TrueupError): void {
    const repeated =
      error.task === undefined && this.#errors.some(({ message }) => message === error.message);
    if (!repeated) this.#errors.push(error);
  }

  /** Throws all that has failed so far as one error, or the reason to stop if work is left. */
  throwIfFailed(workLeft = true): void {
    const { draining, redactor } = this.reporter;
    const reason = draining.reason as TrueupError | undefined;
    // Failures on the wrong system say nothing about the right one.
    if (reason?.code === 'WRONG_TARGET') throw reason;
    if (reason && (workLeft || reason.code !== 'CANCELLED' || reason.cause)) this.#record(reason);
    if (this.#errors.length === 0) return;
    const sorted = this.#errors.toSorted((a, b) => ((a.task ?? '') < (b.task ?? '') ? -1 : 1));
    throw combine(sorted.map((error) => redactor.error(error)));
  }
}
