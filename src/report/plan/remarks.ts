import { addTo } from '../../core/objects.js';
import { listSome, printable } from '../../core/text.js';
import { describeValue } from '../../diff/display/describe.js';
import type { Notice, Plan, Undeclared } from '../../engine/types.js';
import { MIN_GROUP } from './grouping.js';
import { splitKey, wrapNames } from './step-names.js';
import type { Paint } from '../style.js';

/** One line for each deletion that may follow, and one for all the updates that share a cause. */
export function followUpLines(
  { followUps = [] }: Pick<Plan, 'followUps'>,
  paint: Paint,
  full: boolean,
): string[] {
  const namesOf = (keys: readonly string[], limit: number): string =>
    listSome(
      keys.map((key) => splitKey(key).join(' ')),
      full ? Infinity : limit,
    );
  const lines: string[] = [];
  const updates = new Map<string, string[]>();
  for (const { task, action, after, identity } of followUps) {
    const cause = namesOf(after, 3);
    if (action !== 'delete') {
      addTo(updates, cause, task);
      continue;
    }
    const which = identity ? [describeValue(identity, full ? Infinity : undefined)] : [];
    const object = [...splitKey(task), ...which].join('  ');
    lines.push(
      `  ${paint('red', `- ${object}`)}  ${paint('dim', `if it is there after ${cause}`)}`,
    );
  }
  for (const [cause, tasks] of updates)
    lines.push(
      `  ${paint('yellow', '~')} ${namesOf(tasks, 10)}  ${paint('dim', `set as declared, if changed by ${cause}`)}`,
    );
  return lines;
}

export const keptLines = (undeclared: readonly Undeclared[], paint: Paint): string[] =>
  undeclared.map(
    ({ task, reason }) => `  ? ${splitKey(task).join('  ')}  ${paint('dim', printable(reason))}`,
  );

/** A pack asks for a notice to be shown loudly by starting it with this word. */
export const isWarning = ({ message }: Notice): boolean => message.startsWith('Warning: ');

/** The lines of each notice, or of one that many tasks have. A warning names all of its tasks. */
export function noticeLines(notices: readonly Notice[], paint: Paint, full: boolean): string[][] {
  const tasksOf = new Map<string, string[]>();
  for (const { task, message } of notices) if (task) addTo(tasksOf, message, task);
  const grouped = new Set<string>();
  return notices.flatMap((notice) => {
    const { task, message } = notice;
    const line = (text: string): string =>
      isWarning(notice)
        ? `  ${paint('bold', paint('red', `! ${printable(text)}`))}`
        : `  ${paint('yellow', '!')} ${printable(text)}`;
    const tasks = task && !full ? tasksOf.get(message)! : [];
    if (tasks.length < MIN_GROUP) return [[line(task ? `${task}: ${message}` : message)]];
    if (grouped.has(message)) return [];
    grouped.add(message);
    const names = isWarning(notice) || tasks.length <= 12 ? wrapNames(tasks) : [listSome(tasks, 3)];
    const below = names.map((text) => `      ${paint('dim', printable(text))}`);
    return [[line(`${tasks.length} tasks: ${message}`), ...below]];
  });
}

/** The paragraphs that end a plan or a result. Warnings come last, where the eye is. */
export function remarks(
  { undeclared, notices }: Pick<Plan, 'undeclared' | 'notices'>,
  paint: Paint,
  full: boolean,
): string[][] {
  const kept = keptLines(undeclared, paint);
  const kinds = [notices.filter((one) => !isWarning(one)), notices.filter(isWarning)];
  return [
    kept.length > 0 ? ['Kept:', ...kept] : [],
    ...kinds.map((some) => noticeLines(some, paint, full).flat()),
  ];
}
