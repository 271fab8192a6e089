import { addTo } from '../core/objects.js';
import { listSome } from '../core/text.js';
import type { Graph } from '../graph/graph.js';
import type { TaskOutcome } from '../engine/apply/outcome.js';
import type { Step } from '../engine/types.js';
import { setByIn } from './contention.js';
import { isFinished, type PassResult } from './pass.js';
import { STACK } from './failure-backoff.js';
import type { Emit, StackEvent } from './types.js';

/** Why a step is needed. */
type StepCause = Pick<Extract<StackEvent, { type: 'change' }>, 'cause' | 'isDrift'>;

const drift = (cause: string): StepCause => ({ cause, isDrift: true });
const notDrift = (cause: string): StepCause => ({ cause, isDrift: false });

/** Remembers what the passes over one version of a stack have found, and reports only what is new. */
export class DriftTracker {
  /** The tasks that have been as declared at some time. */
  readonly #wasTrue = new Set<string>();
  /** By task, how it differs. */
  readonly #drifted = new Map<string, string>();
  /** The tasks that are not ready, and whether that has been reported. */
  readonly #waiting = new Map<string, boolean>();
  readonly #notices = new Map<string, readonly string[]>();

  constructor(
    private readonly graph: Graph,
    private readonly dryRun: boolean,
    /** The cause of a change to a task that has not yet been as declared. */
    private readonly firstCause: string,
    private readonly emit: Emit,
  ) {}

  get counts(): { drifted: number; waiting: number } {
    return { drifted: this.#drifted.size, waiting: this.#waiting.size };
  }

  /** `changed` holds the tasks that have changed just before the step. */
  causeOf(step: Step, changed: ReadonlySet<string>): StepCause {
    const node = this.graph.byKey.get(step.task);
    if (step.action === 'delete' && !node?.options.absent)
      return notDrift(step.reason ?? this.firstCause);
    if (step.action === 'refresh') return notDrift('refreshOn');
    if (!node || !this.#wasTrue.has(step.task)) return notDrift(this.firstCause);
    const by = setByIn(step);
    if (by) return drift(`drift: set by ${by}`);
    const before = [node, ...node.gates].flatMap(({ dependencies }) => dependencies);
    const upstream = before.flatMap(({ key }) => (changed.has(key) ? key : []));
    if (upstream.length > 0) return notDrift(`follows ${listSome(upstream, 2)}`);
    return drift('drift');
  }

  /** Takes in a pass that got through planning. `whole` if it left nothing out. */
  update(result: PassResult, whole: boolean, paused: ReadonlySet<string>): void {
    const steps = new Map(result.plan?.steps.map((step) => [step.task, step]));
    const changed = new Set(steps.keys());
    for (const task of result.tasks) {
      const { key } = task.node;
      const finished = isFinished(task);
      const open = !task.performedStep && (this.dryRun || !finished) ? steps.get(key) : undefined;
      if (open) this.#noteDrift(open, changed);
      else if (paused.has(key) && task.changes?.changed) this.#drifted.set(key, '');
      else if (finished) this.#noteTrue(key);
      if (finished && !this.dryRun) this.#noteWaiting(task);
    }
    if (whole && this.dryRun) {
      const isUndeclared = (key: string): boolean => !this.graph.byKey.has(key);
      for (const [key, step] of steps) if (isUndeclared(key)) this.#noteDrift(step, changed);
      for (const key of this.#drifted.keys())
        if (isUndeclared(key) && !steps.has(key)) this.#drifted.delete(key);
    }
    this.#noteNotices(result, whole, paused);
  }

  #noteDrift(step: Step, changed: ReadonlySet<string>): void {
    const { task, action, changes } = step;
    const how = JSON.stringify([action, changes.map(({ path }) => path)]);
    if (this.dryRun && this.#drifted.get(task) !== how)
      this.emit({ type: 'drift', task, step, ...this.causeOf(step, changed) });
    this.#drifted.set(task, how);
  }

  #noteTrue(task: string): void {
    this.#wasTrue.add(task);
    if (this.#drifted.delete(task) && this.dryRun) this.emit({ type: 'recovered', task });
  }

  /** Emits `waiting` only if the task is still not ready on a pass after the one that wrote it. */
  #noteWaiting({
    node: { key: task },
    notReady: reason,
    performedStep: performed,
  }: TaskOutcome): void {
    const reported = this.#waiting.get(task) === true;
    if (reason === undefined) this.#waiting.delete(task);
    else this.#waiting.set(task, reported || !performed);
    if (reason === undefined && reported) this.emit({ type: 'recovered', task });
    if (reason !== undefined && !reported && !performed)
      this.emit({ type: 'waiting', task, reason });
  }

  /** Emits a notice when it first appears, and again only after a pass that did not have it. */
  #noteNotices(
    { notices, plan, tasks }: PassResult,
    whole: boolean,
    paused: ReadonlySet<string>,
  ): void {
    const now = new Map<string, string[]>();
    for (const { task = STACK, message } of notices) addTo(now, task, message);
    for (const { task, reason } of plan?.undeclared ?? []) addTo(now, task, `Kept: ${reason}.`);
    const covered = whole ? [...this.#notices.keys()] : tasks.map(({ node }) => node.key);
    for (const key of covered) if (!now.has(key) && !paused.has(key)) this.#notices.delete(key);
    for (const [key, messages] of now) {
      if (paused.has(key)) continue;
      const before = this.#notices.get(key) ?? [];
      this.#notices.set(key, messages);
      for (const message of messages.filter((one) => !before.includes(one)))
        this.emit({ type: 'notice', ...(key !== STACK && { task: key }), message });
    }
  }
}
