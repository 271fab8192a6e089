import { addTo } from '../core/objects.js';
import { formatSite } from '../core/site.js';
import { listSome, plural, printable } from '../core/text.js';
import { describeValue } from '../diff/display/describe.js';
import { specialOf } from '../diff/display/plain.js';
import type { ChangeKind } from '../model/changes.js';
import type {
  Action,
  Notice,
  OwnershipChange,
  Plan,
  PlannedChange,
  Step,
  Undeclared,
} from '../engine/types.js';
import { painter, type FormatOptions, type Paint } from './style.js';
import { textDiff } from './text-diff.js';

export const MARKS = {
  create: ['+', 'green'],
  update: ['~', 'yellow'],
  replace: ['±', 'magenta'],
  delete: ['-', 'red'],
  refresh: ['↻', 'cyan'],
} as const;

export const ACTIONS = Object.keys(MARKS) as Action[];

const MAX_CHANGES = 60;
const ASIDE_COLUMN = 57;
/** The kinds of change whose reason is printed, since the two values do not make it obvious. */
const NEEDS_REASON = new Set<ChangeKind | undefined>([
  undefined,
  'released',
  'shape',
  'noIds',
  'writeOnly',
]);

/** A key's type, and the rest of it. */
export function splitKey(key: string): [type: string, name: string] {
  const slash = key.indexOf('/');
  return [printable(key.slice(0, slash)), printable(key.slice(slash + 1))];
}

export const widest = (texts: readonly string[], most: number): number =>
  texts.reduce((width, text) => (text.length <= most ? Math.max(width, text.length) : width), 0);

/** A plan as text for people. */
export function formatPlan(plan: Plan, options: FormatOptions = {}): string {
  const paint = painter(options);
  const targets = plan.targets.map(
    ({ connection, label }) => ` · ${printable(`${connection} ${label}`)}`,
  );
  const typeWidth = widest(
    plan.steps.map(({ task }) => splitKey(task)[0]),
    40,
  );
  const changing = new Set(plan.steps.map(({ task }) => task));
  const steps = plan.steps.flatMap((step) => [
    heading(step, typeWidth, changing, paint),
    ...changeLines(step, paint),
  ]);
  return paragraphs(
    [paint('bold', `Stack ${plan.stack}`) + targets.join('')],
    steps,
    followUpLines(plan, paint),
    ...remarks(plan, paint),
    [paint('bold', summaryLine(plan))],
  );
}

export function summaryLine({ summary, hasChanges, ownership = [], followUps = [] }: Plan): string {
  const counts = ACTIONS.filter((action) => summary[action] > 0).map(
    (action) => `${summary[action]} to ${action}`,
  );
  const kinds = countKinds(ownership).map(([kind, count]) => `${count} to ${kind}`);
  const deletions = followUps.filter(({ action }) => action === 'delete').length;
  const possible = deletions > 0 ? [`${deletions} to delete if there`] : [];
  const unchanged = summary.unchanged > 0 ? [`${summary.unchanged} unchanged`] : [];
  return [...(hasChanges ? [...counts, ...possible, ...kinds] : ['No changes']), ...unchanged].join(
    ', ',
  );
}

export const countKinds = (
  changes: readonly OwnershipChange[],
): [OwnershipChange['kind'], number][] =>
  (['adopt', 'unprotect', 'release'] as const).flatMap((kind) => {
    const count = changes.filter((change) => change.kind === kind).length;
    return count > 0 ? [[kind, count]] : [];
  });

const namesOf = (keys: readonly string[], limit: number): string =>
  listSome(
    keys.map((key) => splitKey(key).join(' ')),
    limit,
  );

/** One line for each deletion that may follow, and one for all the updates that share a cause. */
export function followUpLines({ followUps = [] }: Pick<Plan, 'followUps'>, paint: Paint): string[] {
  const lines: string[] = [];
  const updates = new Map<string, string[]>();
  for (const { task, action, after, identity } of followUps) {
    const cause = namesOf(after, 3);
    if (action !== 'delete') {
      addTo(updates, cause, task);
      continue;
    }
    const object = [...splitKey(task), ...(identity ? [describeValue(identity)] : [])].join('  ');
    lines.push(
      `  ${paint('red', `- ${object}`)}  ${paint('dim', `if it is there after ${cause}`)}`,
    );
  }
  for (const [cause, tasks] of updates)
    lines.push(
      `  ${paint('yellow', '~')} ${namesOf(tasks, 10)}  ${paint('dim', `set as declared, if changed by ${cause}`)}`,
    );
  return lines.length > 0 ? ['May follow:', ...lines] : [];
}

export const paragraphs = (...blocks: readonly (readonly string[])[]): string =>
  blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');

export function remarks(
  { undeclared, notices }: { undeclared: readonly Undeclared[]; notices: readonly Notice[] },
  paint: Paint,
): string[][] {
  const kept = undeclared.map(
    ({ task, reason }) => `  ? ${splitKey(task).join('  ')}  ${paint('dim', printable(reason))}`,
  );
  const noticeLines = notices.map(
    ({ task, message }) =>
      `  ${paint('yellow', '!')} ${printable(task ? `${task}: ${message}` : message)}`,
  );
  return [kept.length > 0 ? ['Kept:', ...kept] : [], noticeLines];
}

export function heading(
  step: Step,
  typeWidth: number,
  changing: ReadonlySet<string>,
  paint: Paint,
): string {
  const [mark, color] = MARKS[step.action];
  const [type, name] = splitKey(step.task);
  const title = `${mark} ${type.padEnd(typeWidth)}  ${name}`;
  const site = step.action === 'update' || step.action === 'replace' ? step.site : undefined;
  const aside = [site && formatSite(site), step.reason, refreshCause(step, changing)]
    .filter(Boolean)
    .join(' · ');
  const gap = ' '.repeat(Math.max(2, ASIDE_COLUMN - 2 - title.length));
  return `  ${paint(color, title)}${aside && gap + paint('dim', printable(aside))}`;
}

function refreshCause(
  { action, refreshedBy = [] }: Step,
  changing: ReadonlySet<string>,
): string | undefined {
  if (refreshedBy.length === 0) return undefined;
  const now = refreshedBy.filter((key) => changing.has(key));
  const names = listSome(
    (now.length > 0 ? now : refreshedBy).map((key) => splitKey(key).join(' ')),
    3,
  );
  const verb =
    now.length === 0 ? 'changed in an earlier run' : now.length === 1 ? 'changes' : 'change';
  return `${action === 'refresh' ? '' : 'refreshed '}because ${names} ${verb}`;
}

export function changeLines(step: Step, paint: Paint): string[] {
  const { action, changes } = step;
  const shown = changes.slice(0, MAX_CHANGES);
  const identity = Object.values(step.identity ?? {});
  const repeatsName = identity.length === 1 && identity[0] === splitKey(step.task)[1];
  const facts = Object.entries({ ...(!repeatsName && step.identity), ...step.settings });
  const width = Math.max(
    8,
    widest(
      [...facts.map(([path]) => path), ...shown.map(({ path }) => path)].map((path) =>
        printable(path),
      ),
      48,
    ),
  );
  const lines = shown.flatMap((change) => {
    const [first = '', ...rest] = valueLines(change, action, paint);
    const why = NEEDS_REASON.has(change.kind)
      ? change.reason
      : change.forcesReplacement
        ? 'needs replacement'
        : '';
    const head = `${printable(change.path).padEnd(width)}  ${first}${why && paint('dim', `  (${printable(why)})`)}`;
    return [head, ...rest.map((line) => ' '.repeat(width + 2) + line)];
  });
  lines.unshift(
    ...facts.map(([path, value]) => `${printable(path).padEnd(width)}  ${describeValue(value)}`),
  );
  if (changes.length > shown.length)
    lines.push(paint('dim', `… ${plural(changes.length - shown.length, 'more change')}`));
  return lines.map((line) => `      ${line}`);
}

export function valueLines(
  { actual, expected, kind }: PlannedChange,
  action: Action,
  paint: Paint,
): string[] {
  if (action === 'delete') return [describeValue(actual)];
  const removal = specialOf(expected) === 'absent';
  const [before, after] = [actual, expected].map((side) =>
    typeof side === 'string' ? side : undefined,
  );
  const allText = (before !== undefined || actual === null) && (after !== undefined || removal);
  if (allText && [before, after].some((text) => text?.includes('\n')))
    return textDiff(before, after, paint);
  if (action === 'create') return [describeValue(expected)];
  if (kind === 'newMember') return [paint('green', `+ ${describeValue(expected)}`)];
  if (kind === 'oldMember') return [paint('red', `- ${describeValue(actual)}`)];
  const [from, to] =
    before !== undefined && after !== undefined
      ? fromFirstDifference(before, after)
      : [actual, expected];
  return [`${describeValue(from)} → ${describeValue(to)}`];
}

/** Long values are cut short, so their common start is skipped to keep the difference in sight. */
function fromFirstDifference(before: string, after: string): [string, string] {
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  return same < 120
    ? [before, after]
    : [`…${before.slice(same - 20)}`, `…${after.slice(same - 20)}`];
}
