import { TrueupError } from '../../core/errors.js';
import { listSome } from '../../core/text.js';
import { withKind } from '../../diff/reasons.js';
import { matchPattern } from '../../graph/select.js';
import { labelOf } from '../../model/declare.js';
import { isTask } from '../../model/task.js';
import type { Explanation } from '../explanation.js';
import type { Selector } from '../options.js';
import { buildPlan } from '../plan/build-plan.js';
import { isDeleted, stepOfOrphan, type Orphan } from '../plan/orphans/orphan.js';
import type { Run } from '../run/run.js';
import { explainTask, type ExplanationBody } from './explain-task.js';

/** Plans, and explains the outcome for the task or the orphan that `selector` names. */
export async function explainRun(
  run: Run,
  selector: Selector,
  reveal: boolean,
): Promise<Explanation> {
  const key = keyOf(run, selector);
  const node = run.graph.byKey.get(key);
  if (node && !run.tasks.some((task) => task.node === node)) {
    throw new TrueupError(
      'INVALID_OPTION',
      `${run.planOptions.scope ? 'scope, ' : ''}target or exclude leaves out ${key}.`,
      {
        hint: 'Explain it without them.',
      },
    );
  }
  const planning = await buildPlan(run);
  const { error } = planning;
  const task = node && planning.tasks.get(node);
  // A task that failed can still be explained if it was compared first.
  if (error && (!task || (!task.changes && planning.failures.has(node)))) throw error;

  const orphans = (planning.plan?.orphans ?? []).filter(({ entry }) => entry.task === key);
  // A task that has come to name another object leaves the old one behind, under its key.
  const former = task ? orphans.filter(({ fate }) => fate === 'delete' || fate === 'keep') : [];
  return {
    stack: run.stack.name,
    task: key,
    ...(task ? explainTask(run, planning, task, reveal) : explainOrphans(run, orphans)),
    notices: [
      ...run.reporter.notices.flatMap((notice) => (notice.task === key ? notice.message : [])),
      ...former.map((orphan) => `Its former object ${describeFate(orphan)}.`),
    ],
    ...(error && { error: run.redactor.error(error) }),
  };
}

/** The key of a declared task, else of a recorded object. */
function keyOf({ stack, graph, inventory }: Run, selector: Selector): string {
  if (isTask(selector)) {
    const key = stack.keyOf(selector);
    if (key !== undefined) return key;
    throw new TrueupError('NOT_IN_STACK', `${labelOf(selector)} is not in the stack.`);
  }
  if (typeof selector !== 'string')
    throw new TrueupError('INVALID_OPTION', 'explain takes a stack, and then a task or a pattern.');
  const named = [
    ...graph.nodes.map(({ key, type, task }) => ({ key, type, name: task.name })),
    ...inventory.entries.flatMap(({ task: key, type, name, released }) =>
      released || graph.byKey.has(key) ? [] : { key, type, name },
    ),
  ];
  const matches = matchPattern(named, (one) => one, selector, 'explain');
  const keys = [...new Set(matches.map(({ key }) => key))];
  if (keys[0] !== undefined && keys.length === 1) return keys[0];
  throw new TrueupError('INVALID_OPTION', `${selector} matches ${listSome(keys, 10)}.`, {
    hint: 'Give the key of one.',
  });
}

const FATES = { delete: 'goes', keep: 'stays', release: 'stays', gone: 'is gone already' };

const describeFate = ({ fate, reason }: Orphan): string => FATES[fate] + (reason && `: ${reason}`);

/** Of several objects under one key, it explains one that is deleted. */
function explainOrphans({ redactor }: Run, orphans: readonly Orphan[]): ExplanationBody {
  const deleted = orphans.find(isDeleted);
  const orphan = deleted ?? orphans[0];
  const changes = deleted ? stepOfOrphan(redactor, deleted).changes : [];
  return {
    action: deleted ? 'delete' : 'none',
    reason: orphan
      ? `The object ${describeFate(orphan)}.`
      : 'No task has this key any more, and the plan has no step for it.',
    fields: changes.map((change) =>
      withKind({ ...change, rule: 'id', verdict: 'differs' } as const, change.kind),
    ),
    waitsFor: [],
    causes: [],
  };
}
