import { TrueupError } from '../core/errors.js';
import { listSome } from '../core/text.js';
import { matchPattern } from '../graph/select.js';
import { labelOf } from '../model/declare.js';
import type { Stack } from '../model/stack.js';
import { checkBooleans } from '../model/task-options.js';
import { classOf, schemaOf } from '../model/task-type.js';
import { isTask } from '../model/task.js';
import { NO_RESOLVER, resolveExpected } from '../values/resolve.js';
import { checkStack, dryRun } from './api.js';
import { asTrueupError } from './execute.js';
import type { Explanation } from './explanation.js';
import type { Leftover } from './leftovers.js';
import type { RunOptions, Selector } from './options.js';
import { draft, type Blueprint } from './planner.js';
import type { Run } from './run.js';

/** The options of `explain`: those of the plan that it explains, and one more. */
export interface ExplainOptions extends Omit<RunOptions, 'destroy'> {
  /** Also show one-line text that no plan shows. It may be a secret that nobody has marked. */
  readonly reveal?: boolean | undefined;
}

/**
 * Plans the stack, and says how that came to its step for one task, or for an object that is no
 * longer declared. It writes nothing. If the plan fails after the task was read, it still resolves,
 * with the `error`.
 */
export async function explain(
  stack: Stack,
  task: Selector,
  options: ExplainOptions = {},
): Promise<Explanation> {
  checkStack(stack, 'explain');
  checkBooleans(options, ['reveal']);
  const { reveal = false, ...runOptions } = options;
  // Every stack file imports this module, and few runs need the rest.
  const { explainState } = await import('./explain-task.js');
  return dryRun(stack, runOptions, async (run) => {
    if (run.scope.destroy)
      throw new TrueupError('INVALID_OPTION', 'explain has no option destroy.');
    const key = keyNamed(run, task);
    const node = run.graph.byKey.get(key);
    const state = run.stateOf(node);
    if (node && !state) {
      throw new TrueupError('INVALID_OPTION', `target or exclude leaves out ${key}.`, {
        hint: 'Explain it without them.',
      });
    }
    let [blueprint, failure]: [Blueprint?, TrueupError?] = [];
    try {
      blueprint = await draft(run);
    } catch (thrown) {
      failure = asTrueupError(thrown);
      if (!state?.changes && state?.status !== 'done') throw failure;
    }
    learnUnread(run);
    const { redactor, notices } = run.reporter;
    // A task that has come to name another object leaves the old one behind, under its key.
    const former = state
      ? (blueprint?.leftovers ?? []).filter(
          (one) => one.key === key && (one.fate === 'delete' || one.fate === 'keep'),
        )
      : [];
    return {
      stack: stack.name,
      task: key,
      ...(state ? explainState(run, state, reveal) : explainLeftover(key, blueprint!)),
      notices: [
        ...notices.flatMap((notice) => (notice.task === key ? notice.message : [])),
        ...former.map((one) => `Its former object ${fateOf(one)}.`),
      ],
      ...(failure && { error: redactor.error(failure) }),
    };
  });
}

/** The key of a declared task, else of a recorded object. */
function keyNamed({ stack, graph, inventory }: Run, selector: Selector): string {
  if (isTask(selector)) {
    const key = stack.keyOf(selector);
    if (key !== undefined) return key;
    throw new TrueupError('NOT_IN_STACK', `${labelOf(selector)} is not in the stack.`);
  }
  if (typeof selector !== 'string')
    throw new TrueupError('INVALID_OPTION', 'explain takes a stack, and then a task or a pattern.');
  const named = [
    ...graph.nodes.map(({ key, type, task }) => ({ key, type, name: task.name })),
    ...inventory.entries.flatMap(({ task: key, type, name }) =>
      graph.byKey.has(key) ? [] : { key, type, name },
    ),
  ];
  const matches = matchPattern(named, (one) => one, selector, 'explain');
  const keys = [...new Set(matches.map(({ key }) => key))];
  if (keys.length === 1) return keys[0]!;
  throw new TrueupError('INVALID_OPTION', `${selector} matches ${listSome(keys, 10)}.`, {
    hint: 'Give the key of one.',
  });
}

/** The secrets of tasks that were left out or skipped may still show in the one that is explained. */
function learnUnread(run: Run): void {
  for (const node of run.graph.nodes) {
    if (run.stateOf(node)?.expected) continue;
    try {
      const { table } = schemaOf(classOf(node.task));
      run.reporter.redactor.learn(resolveExpected(table, node.task, NO_RESOLVER).secrets);
    } catch {
      // A task whose values cannot be resolved has never written them anywhere.
    }
  }
}

const FATES = { delete: 'goes', keep: 'stays', release: 'stays', forget: 'is gone already' };

const fateOf = ({ fate, reason }: Leftover): string => FATES[fate] + (reason && `: ${reason}`);

function explainLeftover(
  key: string,
  { leftovers }: Blueprint,
): Omit<Explanation, 'stack' | 'task' | 'notices'> {
  const same = leftovers.filter((leftover) => leftover.key === key);
  const leftover = same.find(({ fate }) => fate === 'delete') ?? same[0];
  const deleted = leftover?.fate === 'delete';
  return {
    action: deleted ? 'delete' : 'none',
    reason: leftover
      ? `The object ${fateOf(leftover)}.`
      : 'No task has this key any more, and the plan has no step for it.',
    fields: deleted
      ? leftover.step.changes.map((change) => ({ ...change, rule: 'id', verdict: 'differs' }))
      : [],
    waitsFor: [],
    causes: [],
  };
}
