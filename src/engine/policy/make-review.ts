import { TrueupError } from '../../core/errors.js';
import { isObject } from '../../core/objects.js';
import type { Site } from '../../core/site.js';
import type { Node } from '../../graph/graph.js';
import { siteOfTask } from '../../model/declare.js';
import { scopesOf } from '../../model/scopes/declaration.js';
import { mayWrite, type Lifecycle } from '../../model/task-options.js';
import { isTask, type Task } from '../../model/task.js';
import type { Planning } from '../plan/execution-plan.js';
import type { Run } from '../run/run.js';
import type { Step } from '../types.js';
import { isMask } from './masked-copy.js';
import type { Review, Reviewed, ReviewedOptions } from './review.js';
import type { StepViews } from './step-views.js';
import type { TaskViews } from './task-views.js';

/** What policies judge. */
export interface Evidence {
  readonly run: Run;
  readonly planned: Planning['tasks'];
  readonly tasks: TaskViews;
  readonly steps: StepViews;
}

/** One call of `deny` or `warn`. */
export interface Finding {
  readonly denies: boolean;
  readonly why: string;
  /** Missing for a finding about the whole stack. */
  readonly key?: string | undefined;
  /** Missing also for an object that is no longer declared. */
  readonly node?: Node | undefined;
  readonly site?: (() => Site | undefined) | undefined;
}

const misuse = (detail: string, hint?: string): TrueupError =>
  new TrueupError('INVALID_VALUE', detail, { hint });

/** The review for one call of a policy. `all` leaves out the tasks in `hidden`. */
export function makeReview(
  { run, planned, tasks, steps }: Evidence,
  hidden: ReadonlySet<Node>,
  signal: AbortSignal,
  report: (finding: Finding) => void,
): Review {
  const { graph, stack, planOptions } = run;
  const nodeOf = (task: unknown, method: string): Node => {
    const node = tasks.nodeOf(task) ?? (isTask(task) ? graph.nodeOf(task) : undefined);
    if (node) return node;
    throw misuse(
      `review.${method} was given something that is not one of the stack's tasks.`,
      'Pass what review.all gave, and not a copy.',
    );
  };
  const finder =
    (method: 'deny' | 'warn') =>
    (subject: unknown, reason?: unknown): void => {
      const denies = method === 'deny';
      if (typeof subject === 'string' && reason === undefined)
        return report({ denies, why: subject });
      const why = typeof reason === 'string' && reason !== '' ? reason : 'it gives no reason';
      if (!tasks.nodeOf(subject) && isStep(subject)) {
        const { task: key } = subject;
        return report({ denies, why, key, node: graph.byKey.get(key), site: () => subject.site });
      }
      const node = nodeOf(subject, method);
      report({ denies, why, key: node.key, node, site: () => siteOfTask(node.task) });
    };
  let listed: readonly Step[] | undefined;
  return Object.freeze({
    stack: stack.name,
    destroying: planOptions.destroy,
    get steps() {
      return (listed ??= steps.all());
    },
    signal,
    all<T extends Task>(Class: abstract new (...args: never[]) => T): Reviewed<T>[] {
      if (typeof Class === 'function' && isTask(Class.prototype))
        return tasks.all(Class, hidden) as Reviewed<T>[];
      throw misuse('review.all takes a task class.', 'For every task, write review.all(Task).');
    },
    keyOf: (task) => nodeOf(task, 'keyOf').key,
    optionsOf(task) {
      const node = nodeOf(task, 'optionsOf');
      return optionsOf(node, planned.get(node)?.observation.lifecycle);
    },
    isSecret: isMask,
    deny: finder('deny'),
    warn: finder('warn'),
  } satisfies Review);
}

const isStep = (value: unknown): value is Step =>
  isObject(value) && !isTask(value) && typeof value.task === 'string' && 'action' in value;

/** An override that only reads is not shown: a watch sets one for a task that it leaves alone for a while. */
function optionsOf(node: Node, inRun: Lifecycle | undefined): ReviewedOptions {
  const { options, implied, connection } = node;
  const { absent = false, protect = false, adopt = false, replace, ignore = [] } = options;
  const lifecycle = inRun && mayWrite(inRun) ? inRun : (options.lifecycle ?? 'Sync');
  const lookup = implied?.lookupOnly === true;
  const lists = { ignore: [...ignore], scopes: scopesOf(node) };
  return { lifecycle, lookup, absent, protect, adopt, replace, connection, ...lists };
}
