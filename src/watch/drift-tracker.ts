import { addTo } from '../core/objects.js';
import { listSome } from '../core/text.js';
import type { Graph } from '../graph/graph.js';
import type { TaskState } from '../engine/task-state.js';
import type { Step } from '../engine/types.js';
import { managersIn } from './contention.js';
import type { Outcome } from './pass.js';
import { STACK } from './failure-backoff.js';
import type { Emit } from './types.js';

const DRIFT = 'drift';

export const isDrift = (cause: string): boolean => cause.startsWith(DRIFT);

/** What the passes over one version of a stack have found, so that only news is told. */
export class Findings {
  /** The tasks that have been as declared at some time. */
  readonly #wasTrue = new Set<string>();
  /** By task, how it differs. */
  readonly #drifted = new Map<string, string>();
  /** The tasks that are not ready, and whether that has been told. */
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

  /** Why a step is called for. `moving` holds the tasks that have changed just before it. */
  causeOf(step: Step, moving: ReadonlySet<string>): string {
    const node = this.graph.byKey.get(step.task);
    if (step.action === 'delete' && !node?.options.absent) return step.reason ?? this.firstCause;
    if (step.action === 'refresh') return 'refreshOn';
    if (!node || !this.#wasTrue.has(step.task)) return this.firstCause;
    const by = managersIn(step);
    if (by) return `${DRIFT}: set by ${by}`;
    const upstream = node.dependencies.flatMap(({ key }) => (moving.has(key) ? key : []));
    return upstream.length > 0 ? `follows ${listSome(upstream, 2)}` : DRIFT;
  }

  /** Takes in a pass that got through planning. `whole` if it left nothing out. */
  absorb(outcome: Outcome, whole: boolean, paused: ReadonlySet<string>): void {
    const steps = new Map(outcome.plan?.steps.map((step) => [step.task, step]));
    const moving = new Set(steps.keys());
    for (const state of outcome.states) {
      const { key, status, held, performed } = state;
      const finished = status === 'done' && !held;
      const open = !performed && (this.dryRun || !finished) ? steps.get(key) : undefined;
      if (open) this.#noteDrift(open, moving);
      else if (paused.has(key) && state.changes?.changed) this.#drifted.set(key, '');
      else if (finished) this.#noteTrue(key);
      if (finished && !this.dryRun) this.#noteWaiting(state);
    }
    if (whole && this.dryRun) {
      const isUndeclared = (key: string): boolean => !this.graph.byKey.has(key);
      for (const [key, step] of steps) if (isUndeclared(key)) this.#noteDrift(step, moving);
      for (const key of this.#drifted.keys())
        if (isUndeclared(key) && !steps.has(key)) this.#drifted.delete(key);
    }
    this.#noteNotices(outcome, whole, paused);
  }

  #noteDrift(step: Step, moving: ReadonlySet<string>): void {
    const { task, action, changes } = step;
    const how = JSON.stringify([action, changes.map(({ path }) => path)]);
    if (this.dryRun && this.#drifted.get(task) !== how)
      this.emit({ type: 'drift', task, step, cause: this.causeOf(step, moving) });
    this.#drifted.set(task, how);
  }

  #noteTrue(task: string): void {
    this.#wasTrue.add(task);
    if (this.#drifted.delete(task) && this.dryRun) this.emit({ type: 'recovered', task });
  }

  /** That a task is not ready just after its write is no news. That it still is not, is. */
  #noteWaiting({ key: task, unready: reason, performed }: TaskState): void {
    const told = this.#waiting.get(task) === true;
    if (reason === undefined) this.#waiting.delete(task);
    else this.#waiting.set(task, told || !performed);
    if (reason === undefined && told) this.emit({ type: 'recovered', task });
    if (reason !== undefined && !told && !performed) this.emit({ type: 'waiting', task, reason });
  }

  /** A notice is told when it first appears, and again only if it has been away. */
  #noteNotices(
    { notices, plan, states }: Outcome,
    whole: boolean,
    paused: ReadonlySet<string>,
  ): void {
    const now = new Map<string, string[]>();
    for (const { task = STACK, message } of notices) addTo(now, task, message);
    for (const { task, reason } of plan?.undeclared ?? []) addTo(now, task, `Kept: ${reason}.`);
    const covered = whole ? [...this.#notices.keys()] : states.map(({ key }) => key);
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
