import { codeOf, TrueupError } from '../../../core/errors.js';
import { addTo } from '../../../core/objects.js';
import type { Connection } from '../../../model/connection.js';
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
  /** The holder's own update gives it up. */
  readonly isGivenUp: boolean;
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

const isWritten = ({ action }: PlannedTask): boolean =>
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
  if (now.length === 0) return [];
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
  return clashesBetween(now, future);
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

function clashesBetween(now: readonly Question[], future: readonly Question[]): Clash[] {
  const keyOf = ({ pool, name, range, shared }: Holding, asShared = shared): string =>
    `${asShared ? 'shared' : 'sole'} ${pool}\0${range ? '' : name}`;
  const index = new Map<string, [Holder, Holding][]>();
  for (const { holder, answer } of now)
    for (const one of answer) addTo(index, keyOf(one), [holder, one]);
  const [before, after] = [now, future].map(
    (questions) => new Map(questions.map(({ holder, answer }) => [holder.task, answer])),
  );
  const clashes: Clash[] = [];
  for (const { holder, answer } of future) {
    const { task } = holder;
    if (!task) continue;
    const isReplaced = task.action === 'replace';
    for (const wanted of answer) {
      const had = before
        ?.get(task)
        ?.some((one) => keyOf(one) === keyOf(wanted) && one.name === wanted.name);
      if (had && !isReplaced) continue;
      const rivals = [false, ...(wanted.shared ? [] : [true])].flatMap(
        (shared) => index.get(keyOf(wanted, shared)) ?? [],
      );
      for (const [other, holding] of rivals) {
        const isOwn = other.task === task;
        if (!clash(wanted, holding) || (isOwn && !(isReplaced && task.order === 'createFirst')))
          continue;
        const later = other.task?.action === 'update' ? after?.get(other.task) : undefined;
        const isGivenUp = later !== undefined && !later.some((one) => clash(wanted, one));
        clashes.push({ task, holder: other, holding, isGivenUp });
      }
    }
  }
  return clashes;
}

/** The error for a clash with an object that will not have gone in time. */
export function stillHeld({ task, holder, holding }: Clash): TrueupError {
  const { orphan } = holder;
  if (holder.task === task) {
    return new TrueupError(
      'INVALID_OPTION',
      `Its successor cannot exist beside it, since both need ${holding.name}.`,
      { hint: "Use { replace: 'deleteFirst' }." },
    );
  }
  const key = orphan ? orphan.entry.task : holder.task.observation.key;
  const why = orphan?.reason ? `, and stays: ${orphan.reason}` : '';
  return new TrueupError('OCCUPIED', `${key} holds ${holding.name}, which this task needs${why}.`, {
    hint: !orphan
      ? `Choose another value, or have ${key} give it up in an apply of its own.`
      : orphan.entry.owned
        ? 'Apply with --prune (prune), which deletes that one first.'
        : 'Choose another value, or delete that one yourself.',
  });
}
