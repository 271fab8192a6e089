import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { locationOf, TrueupError } from '../../core/errors.js';
import { addTo } from '../../core/objects.js';
import { sleep } from '../../core/timers.js';
import type { Node } from '../../graph/graph.js';
import type { Policy } from '../../model/policy.js';
import type { Stack } from '../../model/stack.js';
import type { Resolved } from '../../values/resolve.js';
import type { OutputSource } from '../observe/task-resolver.js';
import type { ExecutionPlan, Planning } from '../plan/execution-plan.js';
import type { Run } from '../run/run.js';
import type { TaskContext } from '../run/task-context.js';
import type { Step } from '../types.js';
import type { Evidence, Finding } from './make-review.js';
import { isAlike } from './matching.js';
import { runPolicy, type Denial } from './run-policy.js';
import { StepViews } from './step-views.js';
import { TaskValues } from './task-values.js';
import { TaskViews } from './task-views.js';

/** A batch waits for more tasks for this many milliseconds, or this many times the last judgement's cost. */
const SHORTEST_PATIENCE = 50;
const PATIENCE_FACTOR = 4;

const MAX_REASONS = 10;

/** A denial that came too late for its own run refuses every later one of that stack. */
const lateDenials = new WeakMap<Stack, Map<Policy, TrueupError>>();

/** A task that is about to be applied. */
export interface Candidate {
  readonly node: Node;
  readonly expected: Resolved;
  readonly step: Step | undefined;
  /** The tasks whose old objects it is about to delete, before their own turn. */
  readonly takesAlong: readonly Node[];
}

/** The denials of a judgement during an apply. */
interface Verdict {
  /** Those of tasks that will not be written unless they pass. Each stops only its own task. */
  readonly own: ReadonlyMap<Node, readonly Denial[]>;
  /** The rest. Any task of the batch may be their cause, so they stop all of it. */
  readonly shared: readonly Denial[];
}

interface Batch {
  readonly candidates: Candidate[];
  readonly verdict: Promise<Verdict>;
}

/** Has a run's policies judge its plan, and then each task whose values or step turn out otherwise. */
export class Judge {
  readonly #evidence: Evidence;
  /** The tasks that have asked for a judgement and not passed it, and those that have passed. */
  readonly #asking = new Set<Node>();
  readonly #admitted = new Set<Node>();
  #batch: Batch | undefined;
  #lastVerdict: Promise<unknown> = Promise.resolve();
  #lastCost = 0;
  /** How many turns are under way, and do not wait for a verdict. */
  #working = 0;
  #isOpen = true;

  constructor(
    private readonly run: Run,
    private readonly policies: readonly Policy[],
    planned: Planning['tasks'],
    private readonly plan: ExecutionPlan,
  ) {
    const tasks = new TaskViews(run, new TaskValues(run, planned));
    this.#evidence = { run, planned, tasks, steps: new StepViews(plan) };
  }

  /** Whether applying the plan may take further judgements. */
  get isPending(): boolean {
    const { followUps, tasks, steps } = this.plan;
    if (this.run.planOptions.destroy || steps.length === 0) return false;
    if (followUps.length > 0 || steps.some(({ unread }) => unread)) return true;
    const { tasks: views } = this.#evidence;
    return tasks.some((one) => views.of(one.observation.node).isPending);
  }

  /** Calls every policy in turn. It throws only if the run is stopped. */
  async judge(waiting?: ReadonlySet<Node>): Promise<Denial[]> {
    const started = performance.now();
    const denials: Denial[][] = [];
    for (const policy of this.policies) {
      const error = lateDenials.get(this.run.stack)?.get(policy);
      const onLateDenial = (finding: Finding): void => this.#denyLate(policy, finding);
      denials.push(
        error
          ? [{ node: undefined, error }]
          : await runPolicy(this.#evidence, { policy, waiting, onLateDenial }),
      );
    }
    this.#lastCost = performance.now() - started;
    return denials.flat();
  }

  /** Tells it where to find the tasks that have been applied. */
  follow(applied: (node: Node) => OutputSource | undefined): void {
    this.#evidence.tasks.values.applied = applied;
  }

  /** Counts a task's turn as under way, so that a batch waits for it. */
  during(turn: Promise<void>): Promise<void> {
    this.#working++;
    return turn.finally(() => this.#working--);
  }

  /** Throws `POLICY_DENIED` unless the task may go on. Tasks that ask at about one time are judged together. */
  async admit(candidate: Candidate, ctx: TaskContext): Promise<void> {
    const { node, takesAlong } = candidate;
    if (this.#isAsJudged(candidate)) return void this.#admitted.add(node);
    const concerned = [node, ...takesAlong.filter((one) => !this.#admitted.has(one))];
    this.#asking.add(node);
    const batch = (this.#batch ??= this.#openBatch());
    batch.candidates.push(candidate);
    this.#working--;
    const { own, shared } = await ctx.idle(batch.verdict).finally(() => this.#working++);
    const denials = [concerned.flatMap((one) => own.get(one) ?? []), shared];
    const [first] = denials.filter((some) => some.length > 0);
    if (first) throw refusal(node, first);
    this.#asking.delete(node);
    this.#admitted.add(node);
  }

  /** From now on a denial cannot stop the run. */
  close(): void {
    this.#isOpen = false;
  }

  #isAsJudged({ node, expected, step, takesAlong }: Candidate): boolean {
    const { tasks, steps } = this.#evidence;
    return (
      ![node, ...takesAlong].some((one) => tasks.of(one).isPending) &&
      isAlike(tasks.of(node).resolved.values, expected.values) &&
      (step === undefined || isDeepStrictEqual(step, steps.of(node)))
    );
  }

  #openBatch(): Batch {
    const candidates: Candidate[] = [];
    const verdict = this.#lastVerdict.then(async () => {
      await this.#gather(candidates);
      this.#batch = undefined;
      return this.#judgeBatch(candidates);
    });
    this.#lastVerdict = verdict.catch(() => undefined);
    return { candidates, verdict };
  }

  /** Each judgement goes over the whole stack, so it is put off while more tasks may come. */
  async #gather(candidates: readonly Candidate[]): Promise<void> {
    const until = performance.now() + Math.max(SHORTEST_PATIENCE, PATIENCE_FACTOR * this.#lastCost);
    for (let seen = 0; this.#working > 0 || candidates.length > seen;) {
      if (performance.now() > until) return;
      seen = candidates.length;
      await (this.#working > 0 ? sleep(1) : setImmediate());
    }
  }

  /** The evidence changes only here, never under a policy that is running. */
  async #judgeBatch(candidates: readonly Candidate[]): Promise<Verdict> {
    const { tasks, steps } = this.#evidence;
    const isOwed = (node: Node): boolean => !this.#admitted.has(node) && !this.#asking.has(node);
    const along = new Set(candidates.flatMap(({ takesAlong }) => takesAlong).filter(isOwed));
    for (const node of along)
      if (tasks.of(node).isPending) tasks.update(node, tasks.values.now(node));
    for (const { node, expected, step } of candidates) {
      tasks.update(node, expected);
      steps.update(node, step);
    }
    const answersItself = (node: Node): boolean =>
      this.#asking.has(node) ||
      along.has(node) ||
      (isOwed(node) && !tasks.values.isLeftOut(node) && tasks.of(node).isPending);
    const own = new Map<Node, Denial[]>();
    const shared: Denial[] = [];
    for (const denial of await this.judge(new Set(candidates.map(({ node }) => node)))) {
      if (denial.node && answersItself(denial.node)) addTo(own, denial.node, denial);
      else shared.push(denial);
    }
    // These will not have their turn, so their denial must not stop the tasks of later batches.
    for (const node of along) if (own.has(node)) this.#asking.add(node);
    return { own, shared };
  }

  #denyLate(policy: Policy, { key, why }: Finding): void {
    const { stack, redactor, reporter } = this.run;
    const error = new TrueupError(
      'POLICY_DENIED',
      redactor.text(
        `The policy ${policy.name} denied ${key ?? 'the plan'} after it had returned: ${why}`,
      ),
      { hint: 'Have the policy await all that it starts.' },
    );
    lateDenials.set(stack, new Map(lateDenials.get(stack)).set(policy, error));
    if (!this.#isOpen) throw error;
    reporter.drain(error);
  }
}

/** The error of a task that is not written, because of these denials of itself or of others. */
function refusal({ key }: Node, denials: readonly Denial[]): TrueupError {
  const lines = denials
    .slice(0, MAX_REASONS)
    .map(({ error }) =>
      error.task === key || error.task === undefined
        ? error.detail
        : `It would go with a denial of ${locationOf(error)}. ${error.detail}`,
    );
  const more = denials.length - MAX_REASONS;
  const { hint, cause } = denials[0]?.error ?? {};
  return new TrueupError(
    'POLICY_DENIED',
    [...lines, ...(more > 0 ? [`There are ${more} more denials.`] : [])].join('\n'),
    { hint: hint ?? 'This could not be told until the apply had got to it.', cause },
  );
}
