import type { Constructor } from '../../core/field-types.js';
import type { Graph, Node } from '../../graph/graph.js';
import { selectNodes } from '../../graph/select.js';
import type { TypeSource } from '../../inventory/stored-tasks.js';
import type { Stack } from '../../model/stack.js';
import { classOf } from '../../model/task-type.js';
import type { Content } from '../../values/resource.js';
import type { RunOptions, PlanOptions } from '../options.js';
import { EntryMatcher } from '../ownership/entry-matcher.js';
import type { InventoryView } from '../ownership/inventory-view.js';
import { Connections, type ConnectionPool } from './connections.js';
import { learnDeclaredSecrets } from './declared-secrets.js';
import { Failures } from './failures.js';
import { OtherOutputs } from './other-outputs.js';
import type { Redactor } from './redactor.js';
import type { Reporter } from './reporter.js';
import { selectTasks, type SelectedTask } from './selected-task.js';
import { SharedWork } from './shared-work.js';
import { TaskRunner } from './task-runner.js';

/** Lazy and downloaded content by its declared resource, so that a plan and its apply see the same. */
export type PinnedContent = WeakMap<Content, Content>;

/** What a caller gives a run. */
export interface RunSetup {
  readonly stack: Stack;
  readonly graph: Graph;
  readonly planOptions: PlanOptions;
  readonly options: RunOptions;
  readonly reporter: Reporter;
  readonly inventory: InventoryView;
  readonly pinned: PinnedContent;
  /** For a run that will write: repeat a read that may not show an earlier run's writes yet. */
  readonly confirmReads?: boolean;
  /** The tasks to read, with all that they need, in place of what `target` and `exclude` select. */
  readonly nodes?: readonly Node[];
  /** Leave alone every entry that no task of this run claims, also that of a replaced object. */
  readonly skipOrphans?: boolean;
  /** Nobody sees the stack's named outputs, so they are not worked out. */
  readonly skipOutputs?: boolean;
  /** How often one visit tries again. By default, until its deadline. */
  readonly maxRetries?: number;
  readonly pool?: ConnectionPool;
}

/** What the phases of one plan or apply share. It holds no state of any task, and cannot write. */
export interface Run extends Omit<RunSetup, 'confirmReads' | 'nodes' | 'maxRetries' | 'pool'> {
  /** In the order declared. */
  readonly tasks: readonly SelectedTask[];
  /** With `confirmReads`: a time before which every earlier run had made its last write. */
  readonly confirmReadsSince: number | undefined;
  readonly redactor: Redactor;
  readonly connections: Connections;
  readonly matcher: EntryMatcher;
  readonly otherOutputs: OtherOutputs;
  readonly shared: SharedWork;
  readonly failures: Failures;
  readonly runner: TaskRunner;
  readonly types: TypeSource;
}

const DEFAULT_CONCURRENCY = 16;

/** A run of up to this many tasks, out of more, is `narrow`. */
const FEW_TASKS = 16;

/** Gives `use` a run, and then closes its connections and its timer. */
export async function withRun<T>(setup: RunSetup, use: (run: Run) => Promise<T>): Promise<T> {
  const run = createRun(setup);
  try {
    return await use(run);
  } finally {
    run.runner.close();
    await run.connections.close();
  }
}

function createRun({ confirmReads, nodes, maxRetries = Infinity, pool, ...setup }: RunSetup): Run {
  const { stack, graph, planOptions, options, reporter, inventory } = setup;
  reporter.redactor.postpone(() => learnDeclaredSecrets(reporter.redactor, stack, graph));
  const selected =
    nodes ?? selectNodes(graph, planOptions.target, planOptions.exclude, planOptions.scope);
  const tasks = selectTasks(graph, selected, planOptions.lifecycles);
  const connections = new Connections({
    declared: stack.connections,
    waiting: stack.waitingConnections,
    inventory,
    accepted: planOptions.acceptTarget,
    signal: reporter.aborting,
    notify: (message) => reporter.notice(message),
    pool,
  });
  const shared = new SharedWork();
  const failures = new Failures(reporter);
  const partial = tasks.length < graph.nodes.length;
  const narrow = partial && tasks.length <= FEW_TASKS;
  const services = {
    installation: inventory.installation,
    reporter,
    connections,
    inventory,
    shared,
    narrow,
    partial,
    prunes: planOptions.prune || planOptions.destroy,
    maxRetries,
    timeout: options.timeout,
  };
  return {
    ...setup,
    tasks,
    confirmReadsSince: confirmReads ? performance.now() : undefined,
    redactor: reporter.redactor,
    connections,
    matcher: new EntryMatcher(inventory, connections),
    otherOutputs: new OtherOutputs(stack, planOptions.destroy),
    shared,
    failures,
    runner: new TaskRunner(services, failures, options.concurrency ?? DEFAULT_CONCURRENCY),
    types: typesOf(graph, inventory),
  };
}

function typesOf(graph: Graph, inventory: InventoryView): TypeSource {
  let classes: Map<string, Constructor> | undefined;
  return {
    declared(name) {
      classes ??= new Map(graph.nodes.map(({ type, task }) => [type, classOf(task)]));
      return classes.get(name);
    },
    module: (name) => inventory.moduleOf(name),
  };
}
