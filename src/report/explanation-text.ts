import { formatSite } from '../core/site.js';
import { listSome, printable } from '../core/text.js';
import { describeValue } from '../diff/display/describe.js';
import { specialOf } from '../diff/display/plain.js';
import type { Cause, Explanation, FieldExplanation } from '../engine/explanation.js';
import type { Action } from '../engine/types.js';
import { formatError } from './error-text.js';
import { MARKS, paragraphs, splitKey, valueLines } from './plan/plan-text.js';
import { painter, type FormatOptions, type Paint } from './style.js';
import { table } from './table.js';

const VERDICTS = {
  same: 'green',
  differs: 'yellow',
  unknown: 'yellow',
  immutable: 'magenta',
  skipped: 'dim',
} as const;

/** The width of a value's cell. A longer value is cut short. */
const CELL = 36;

/** An explanation as text for people. */
export function formatExplanation(explanation: Explanation, options: FormatOptions = {}): string {
  const { task, action, site, reason, fields, waitsFor, causes, notices, error } = explanation;
  const paint = painter(options);
  const named = (key: string, planned: Action | 'none'): string[] => {
    const [type, name] = splitKey(key);
    if (planned === 'none') return [`  ${type}`, name];
    const [mark, color] = MARKS[planned];
    return [paint(color, `${mark} ${type}`), paint(color, name)];
  };
  const section = (title: string, rows: string[][]): string[] =>
    rows.length > 0 ? [title, ...table(rows).map((line) => `  ${line}`)] : [];
  const withheld = fields.some(({ actual, expected }) =>
    [actual, expected].map(specialOf).includes('withheld'),
  );
  const outcome = action === 'none' ? '' : `To ${action}. `;
  return paragraphs(
    [
      named(task, action).join('  ').trimStart() +
        (site ? paint('dim', `  ${printable(formatSite(site))}`) : ''),
      paint('bold', outcome) + printable(reason),
    ],
    fieldLines(fields, paint),
    withheld
      ? [
          paint(
            'dim',
            '  (withheld): no plan shows it, and it may be a secret. --reveal shows one-line text.',
          ),
        ]
      : [],
    section(
      'Waits for:',
      waitsFor.map((wait) => [
        ...named(wait.task, wait.action),
        printable(wait.reasons.join('; ')),
      ]),
    ),
    section(
      'Caused by:',
      causes.map((cause) => [...named(cause.task, cause.action), printable(effectOf(cause, task))]),
    ),
    notices.map((message) => `  ${paint('yellow', '!')} ${printable(message)}`),
    error ? ['The plan fails:', formatError(error, options)] : [],
  );
}

function effectOf({ action, affects, paths, refreshes }: Cause, explained: string): string {
  const other = affects === explained ? undefined : splitKey(affects).join(' ');
  const effects = [
    ...(paths.length > 0 ? [`changes ${listSome(paths)}${other ? ` of ${other}` : ''}`] : []),
    ...(refreshes ? [`refreshes ${other ?? 'this task'}`] : []),
  ];
  return (action === 'none' ? 'changed in an earlier run, which ' : '') + effects.join(', and ');
}

function fieldLines(fields: readonly FieldExplanation[], paint: Paint): string[] {
  if (fields.length === 0) return [];
  const [head, ...rows] = table([
    ['Field', 'Actual', 'Expected', 'Rule', 'Verdict'].map((title) => paint('bold', title)),
    ...fields.map(({ path, actual, expected, rule, verdict, reason }) => [
      printable(path),
      describeValue(actual, CELL),
      describeValue(expected, CELL),
      printable(rule),
      `${paint(VERDICTS[verdict], verdict)}${paint('dim', `: ${printable(reason)}`)}`,
    ]),
  ]);
  const lines = fields.flatMap((field, index) => [
    rows[index]!,
    ...inFull(field, paint).map((line) => `    ${line}`),
  ]);
  return [head!, ...lines].map((line) => `  ${line}`);
}

/** Extra lines for an ID, an output or a difference that is too long for its cell. */
function inFull(field: FieldExplanation, paint: Paint): string[] {
  const cut = [field.actual, field.expected].some((side) => describeValue(side).length > CELL);
  if (!cut || field.verdict === 'same') return [];
  if (field.verdict !== 'skipped') return valueLines(field, 'update', paint);
  return field.rule === 'id' || field.rule === 'output' ? [describeValue(field.actual)] : [];
}
