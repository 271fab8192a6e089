import { toTrueupError, TrueupError } from '../../core/errors.js';
import { listSome } from '../../core/text.js';
import { perGate } from '../../graph/gates.js';
import type { Node } from '../../graph/graph.js';
import { isKnown } from '../../values/scan.js';
import { isSkipped } from '../observe/observation.js';
import { openRecordedConnections } from '../observe/connections/open.js';
import { createResolver, type OutputResolver } from '../observe/task-resolver.js';
import { type Failure } from '../run/failures.js';
import type { Run } from '../run/run.js';
import { pick, type SelectedTask } from '../run/selected-task.js';
import { subjectOf, type TaskContext } from '../run/task-context.js';
import type { Step } from '../types.js';
import { sampleBefore } from './before.js';
import { findDuplicateObjects } from './duplicates.js';
import type { ExecutionPlan, Planning } from './execution-plan.js';
import { causesOf, followUpOf, isFollowUp, sideEffectsOf } from './follow-ups.js';
import { isDeleted, stepOfOrphan, type Orphan } from './orphans/orphan.js';
import { destroys, type Decision, type PlannedTask } from './planned-task.js';
import { BlockedReplacements } from './replacements.js';
import { byTask, stepOf } from './steps.js';

/** Collects the planned tasks of one run. It lives only while the plan is being made. */
export class PlanBuilder {
  readonly resolver: OutputResolver;
  readonly #tasks = new Map<Node, PlannedTask>();
  readonly blocked = new BlockedReplacements(this.#tasks);
  readonly #failures = new Map<Node, Failure>();

  private constructor(private readonly run: Run) {
    this.resolver = createResolver(run, (node) => this.#tasks.get(node));
  }

  /** Runs `work`, and returns its plan or its error with all that was found out on the way. */
  static async build(
    run: Run,
    work: (builder: PlanBuilder) => Promise<ExecutionPlan>,
  ): Promise<Planning> {
    const builder = new PlanBuilder(run);
    const found = { tasks: builder.#tasks, failures: builder.#failures };
    try {
      return { ...found, plan: await work(builder) };
    } catch (error) {
      return { ...found, error: toTrueupError(error) };
    }
  }

  /** Plans each task, and makes no plan of them: for a caller that only reports what was found. */
  static async survey(
    run: Run,
    planTask: (builder: PlanBuilder, task: SelectedTask, ctx: TaskContext) => Promise<void>,
  ): Promise<Pick<Planning, 'tasks' | 'failures'>> {
    const builder = new PlanBuilder(run);
    await builder.planEach((task, ctx) => planTask(builder, task, ctx));
    return { tasks: builder.#tasks, failures: builder.#failures };
  }

  get tasks(): ReadonlyMap<Node, PlannedTask> {
    return this.#tasks;
  }

  /** The tasks that have been planned without failure, in the order declared. */
  get planned(): PlannedTask[] {
    const nodes = this.run.tasks.map(({ node }) => node);
    return pick(
      this.#tasks,
      nodes.filter((node) => !this.#failures.has(node)),
    );
  }

  /** Calls `planTask` for each task after its dependencies, and fails any two that write one object. */
  async planEach(planTask: (task: SelectedTask, ctx: TaskContext) => Promise<void>): Promise<void> {
    const { tasks, reporter, runner, connections } = this.run;
    let selected: Map<Node, SelectedTask> | undefined;
    const tasksOf = (nodes: readonly Node[]): SelectedTask[] =>
      pick((selected ??= new Map(tasks.map((task) => [task.node, task]))), nodes);
    const behindGates = perGate(tasksOf);
    reporter.emit({ type: 'phase', phase: 'plan', total: tasks.length });
    await runner.read({
      items: tasks,
      subjectOf: ({ node }) => subjectOf(node),
      waitsFor: ({ node: { dependencies } }) =>
        dependencies.length === 0 ? [] : tasksOf(dependencies),
      groupsOf: ({ node }) => behindGates(node),
      work: planTask,
      onFailure: ({ node }, failure) => this.addFailure(node, failure),
    });
    if (this.#failures.size === 0) await openRecordedConnections(this.run, this.resolver, 'plan');
    const observations = this.planned.map(({ observation }) => observation);
    for (const [node, error] of findDuplicateObjects(connections, observations))
      this.fail(node, error);
  }

  /** Plans these tasks anew, once all have been planned. */
  async planAgain(
    tasks: readonly SelectedTask[],
    planTask: (task: SelectedTask, ctx: TaskContext) => Promise<void>,
  ): Promise<void> {
    if (tasks.length === 0) return;
    await this.run.runner.read({
      items: tasks,
      subjectOf: ({ node }) => subjectOf(node),
      work: planTask,
      onFailure: ({ node }, failure) => this.addFailure(node, failure),
    });
  }

  /** `waitsForChanges` says that one of the task's dependencies has yet to be written. */
  add(decision: Decision, waitsForChanges = false): void {
    const { action, observation, changes } = decision;
    const { key, node, expected, actual } = observation;
    const hasUnknowns = changes?.records.some(({ shown }) => !isKnown(shown.expected)) ?? false;
    const isMissing = !actual && !isSkipped(observation);
    const task: PlannedTask = {
      provisional: waitsForChanges || hasUnknowns,
      outputsPending: isMissing || (action !== undefined && action !== 'delete'),
      follows: causesOf(decision, this.#tasks),
      mayHaveSideEffects:
        (action !== undefined && sideEffectsOf(node.task) !== false) ||
        sampleBefore(node, this.#tasks).some((other) => this.#tasks.get(other)?.mayHaveSideEffects),
      step: undefined,
      ...decision,
    };
    const isNew = !this.#tasks.has(node);
    this.#tasks.set(node, task);
    // Content that will not be written need not stay in memory.
    if (!action && task.follows.length === 0)
      for (const side of [expected, actual])
        for (const [, content] of side?.contents ?? []) content.release?.();
    if (isNew) this.run.reporter.emit({ type: 'checked', task: key });
  }

  /** Keeps what was observed of a task that is about to fail, so that it can be explained. */
  addUndecided(decision: Decision): void {
    const flags = {
      provisional: false,
      outputsPending: false,
      follows: [],
      mayHaveSideEffects: false,
      step: undefined,
    };
    this.#tasks.set(decision.observation.node, { ...decision, ...flags });
  }

  fail(node: Node, error: TrueupError): void {
    this.addFailure(node, this.run.failures.add(subjectOf(node), error));
  }

  addFailure(node: Node, failure: Failure): void {
    this.#failures.set(node, failure);
  }

  /**
   * Gives each task that has an action its step, and returns all that the plan shows. It comes
   * last, since only then does the redactor know every secret that a step could show. `lost` are
   * the keys of objects that may go without a step that says so.
   */
  finishSteps(
    orphans: readonly Orphan[],
    lost: readonly string[] = [],
  ): Pick<ExecutionPlan, 'steps' | 'followUps'> {
    const { redactor, reporter, options } = this.run;
    for (const { fate, reason, entry } of orphans) {
      if (fate === 'release' && reason)
        reporter.notice(
          `${reason.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase())}.`,
          entry.task,
        );
    }
    const steps: Step[] = [];
    for (const task of this.planned) {
      const step = stepOf(redactor, task);
      if (!step) continue;
      this.#tasks.set(task.observation.node, { ...task, step });
      steps.push(step);
    }
    for (const orphan of orphans) if (isDeleted(orphan)) steps.push(stepOfOrphan(redactor, orphan));
    const followUps = this.planned.filter(isFollowUp).map((task) => followUpOf(redactor, task));
    const along = lost.map((task) => ({ task, action: 'delete' as const }));
    checkDeleteLimit(
      [...steps.sort(byTask), ...followUps.sort(byTask), ...along],
      options.maxDeletes,
    );
    return { steps, followUps };
  }
}

export function checkDeleteLimit(
  steps: readonly Pick<Step, 'task' | 'action'>[],
  limit: number | undefined,
): void {
  const keys = steps.filter(destroys).map(({ task }) => task);
  if (limit === undefined || keys.length <= limit) return;
  throw new TrueupError(
    'TOO_MANY_DELETES',
    `The plan deletes or replaces ${keys.length}, and the limit is ${limit}: ${listSome(keys, 10)}.`,
    {
      hint: 'If that is meant, raise --max-deletes (maxDeletes).',
    },
  );
}
