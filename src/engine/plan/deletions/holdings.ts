import { codeOf, TrueupError } from '../../../core/errors.js';
import { addTo } from '../../../core/objects.js';
import type { Connection } from '../../../model/connections/connection.js';
import { FIND_HOLDINGS, type Holding } from '../../../model/ownership.js';
import type { Task } from '../../../model/task.js';
import { isKnown } from '../../../values/scan.js';
import type { Run } from '../../run/run.js';
import { subjectOf, type Subject } from '../../run/task-context.js';
import { subjectOfOrphan, type Orphan } from '../orphans/orphan.js';
import type { PlannedTask } from '../planned-task.js';

/** Whose object it is. */
export type Holder =
  | { readonly task: PlannedTask; readonly orphan?: undefined }
  | { readonly task?: undefined; readonly orphan: Orphan };

/** A scarce thing that a task's object is to get, and another object that has it now. */
export interface Clash {
  readonly task: PlannedTask;
  readonly holder: Holder;
  readonly holding: Holding;
  /** The holder's own update gives it up, or it is yet to get it too. */
  readonly change: 'givenUp' | 'gained' | undefined;
}

/** One call of the hook, and then its answer. */
interface Question {
  readonly holder: Holder;
  readonly subject: Subject;
  readonly instance: Task;
  readonly values: object;
  answer: Holding[];
}

function clash(a: Holding, b: Holding): boolean {
  if (a.pool !== b.pool || (a.shared && b.shared)) return false;
  return a.range && b.range
    ? a.range[0] <= b.range[1] && b.range[0] <= a.range[1]
    : a.name === b.name;
}

export const isWritten = ({ action }: PlannedTask): boolean =>
  action === 'create' || action === 'update' || action === 'replace';

/**
 * Finds the objects that hold what a written task needs. Objects that the run leaves as they are
 * are asked only with `askAll`, since a clash with one of those costs no more than a failed write.
 */
export async function findClashes(
  run: Run,
  tasks: readonly PlannedTask[],
  orphans: readonly Orphan[],
  askAll: boolean,
): Promise<Clash[]> {
  const holding = tasks.filter(({ observation }) => FIND_HOLDINGS in observation.node.task);
  if (!holding.some(isWritten)) return [];
  const now = [
    ...orphans.flatMap(askOrphan),
    ...holding.flatMap((task) => (askAll || task.action ? askTask(task, false) : [])),
  ];
  if (now.length === 0 && !askAll) return [];
  const future = holding.filter(isWritten).flatMap((task) => askTask(task, true));
  await run.runner.read({
    items: [...now, ...future],
    subjectOf: ({ subject }) => subject,
    work: async (question, ctx) => {
      const { instance, values } = question;
      try {
        const holdings = await ctx.readAndVerifyTarget(() =>
          instance[FIND_HOLDINGS]?.(ctx, values),
        );
        const system = systemOf(run, ctx.connections);
        question.answer = [...(holdings ?? [])]
          .filter(isKnown)
          .map((one) => ({ ...one, pool: `${system}\0${one.pool}` }));
      } catch (error) {
        if (codeOf(error) !== 'UNKNOWN_VALUE') throw error;
      }
    },
  });
  run.failures.throwIfAny();
  return [...clashesBetween(now, future), ...(askAll ? clashesAmong(future) : [])];
}

const systemOf = ({ connections }: Run, used: readonly Connection[]): string =>
  used
    .map((one) => connections.targetOf(connections.keyOf(one))?.id)
    .sort()
    .join();

function askOrphan(orphan: Orphan): Question[] {
  const { target } = orphan;
  if (!target?.instance[FIND_HOLDINGS]) return [];
  const { instance, actual } = target;
  const subject = subjectOfOrphan(orphan);
  return [{ holder: { orphan }, subject, instance, values: actual.values, answer: [] }];
}

function askTask(task: PlannedTask, future: boolean): Question[] {
  const { node, connections, instance, actual } = task.observation;
  const values = future ? task.changes?.merged : actual?.values;
  if (!instance || !values) return [];
  const subject = subjectOf(node, [...connections]);
  return [{ holder: { task }, subject, instance, values, answer: [] }];
}

/** Finds, for a holding, those that clash with it. */
class HoldingIndex {
  readonly #index = new Map<string, [Holder, Holding][]>();

  add({ holder, answer }: Question): void {
    for (const one of answer) addTo(this.#index, keyOf(one, one.shared), [holder, one]);
  }

  rivalsOf(wanted: Holding): [Holder, Holding][] {
    return [false, ...(wanted.shared ? [] : [true])]
      .flatMap((shared) => this.#index.get(keyOf(wanted, shared)) ?? [])
      .filter(([, other]) => clash(wanted, other));
  }
}

const keyOf = ({ pool, name, range }: Holding, shared = false): string =>
  `${shared} ${pool}\0${range ? '' : name}`;

const answersByTask = (questions: readonly Question[]): Map<PlannedTask | undefined, Holding[]> =>
  new Map(questions.map(({ holder, answer }) => [holder.task, answer]));

function clashesBetween(now: readonly Question[], future: readonly Question[]): Clash[] {
  const index = new HoldingIndex();
  for (const question of now) index.add(question);
  const [before, after] = [answersByTask(now), answersByTask(future)];
  const clashes: Clash[] = [];
  for (const [task, answer] of after) {
    if (!task) continue;
    const had = new Set(before.get(task)?.map((one) => keyOf(one, one.shared) + one.name));
    const coexists = task.action === 'replace' && task.order === 'createFirst';
    for (const wanted of answer) {
      if (task.action !== 'replace' && had.has(keyOf(wanted, wanted.shared) + wanted.name))
        continue;
      for (const [holder, holding] of index.rivalsOf(wanted)) {
        if (holder.task === task && !coexists) continue;
        const later = holder.task?.action === 'update' ? after.get(holder.task) : undefined;
        const isGivenUp = later !== undefined && !later.some((one) => clash(wanted, one));
        clashes.push({ task, holder, holding, change: isGivenUp ? 'givenUp' : undefined });
      }
    }
  }
  return clashes;
}

/** Of two written tasks that need one thing, the second is bound to fail. */
function clashesAmong(future: readonly Question[]): Clash[] {
  const index = new HoldingIndex();
  return future.flatMap((question) => {
    const { task } = question.holder;
    const rivals = question.answer.flatMap((wanted) => index.rivalsOf(wanted));
    index.add(question);
    return task
      ? rivals.map(([holder, holding]): Clash => ({ task, holder, holding, change: 'gained' }))
      : [];
  });
}

/** The error for a clash with an object that will not have gone in time. */
export function stillHeld({ task, holder, holding, change }: Clash): TrueupError {
  const { orphan } = holder;
  if (holder.task === task) {
    return new TrueupError(
      'INVALID_OPTION',
      `Its successor cannot exist beside it, since both need ${holding.name}.`,
      {
        hint: `Declare the successor without ${holding.name}. Or use { replace: 'deleteFirst' }, which leaves a gap.`,
      },
    );
  }
  const key = orphan ? orphan.entry.task : holder.task.observation.key;
  const why = orphan?.reason ? `, and stays: ${orphan.reason}` : '';
  return new TrueupError(
    'OCCUPIED',
    `${key} ${change === 'gained' ? 'is to hold' : 'holds'} ${holding.name}, which this task needs${why}.`,
    {
      hint: !orphan
        ? `Choose another value, or have ${key} give it up in an apply of its own.`
        : orphan.entry.owned
          ? 'With --prune (prune) that one is deleted first, unless something else keeps it.'
          : 'Choose another value, or delete that one yourself.',
    },
  );
}

/** The error for a clash with an old object of the task `key`, whose successor has not taken over. */
export const stillServes = ({ holding }: Clash, key: string): TrueupError =>
  new TrueupError(
    'OCCUPIED',
    `The old object of ${key} holds ${holding.name}, which this task needs, and its successor has not taken over yet.`,
    { hint: `Finish or revert that replacement first, or give ${key} { replace: 'deleteFirst' }.` },
  );
