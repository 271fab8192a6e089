import { plural, printable, shorten } from '../core/text.js';
import { describeValue } from '../diff/display/describe.js';
import { specialOf, type Plain } from '../diff/display/plain.js';
import type { Plan, Result } from '../engine/types.js';
import { widest } from './plan/step-names.js';
import type { FormatOptions, Paint } from './style.js';

type Outputs = Result['outputs'];
type Detail = FormatOptions['detail'];

/** As a plan cuts any value. */
const MAX_VALUE = 200;

function rows(outputs: Outputs, paint: Paint, linesOf: (value: Plain) => string[]): string[] {
  const width = widest(Object.keys(outputs), 40);
  return Object.entries(outputs).flatMap(([name, value]) => {
    const [first = '', ...rest] = linesOf(value);
    return [
      `  ${printable(name).padEnd(width)}  ${specialOf(value) === 'unavailable' ? paint('yellow', first) : first}`,
      ...rest.map((line) => ' '.repeat(width + 4) + line),
    ];
  });
}

const whole = (value: Plain): string[] =>
  typeof value === 'string' && value.includes('\n')
    ? printable(value.replace(/\n$/, ''), '\n\t').split('\n')
    : [describeValue(value, Infinity)];

const headed = (lines: readonly string[]): string[] =>
  lines.length > 0 ? ['Outputs:', ...lines] : [];

/** Named outputs that are there to be copied, so none is cut short. */
export const outputLines = ({ outputs }: Pick<Result, 'outputs'>, paint: Paint): string[] =>
  headed(rows(outputs, paint, whole));

/** A plan's named outputs, each on one line unless the detail is full. */
export function plannedOutputLines({ outputs = {} }: Plan, paint: Paint, detail: Detail): string[] {
  if (detail === 'summary') return [];
  const cut = (value: Plain): string[] => [describeValue(value, MAX_VALUE)];
  return headed(rows(outputs, paint, detail === 'full' ? whole : cut));
}

/** `comment` and then the plan's named outputs, as far as `maxLength` allows. They come last for room too. */
export function withOutputsSection(
  comment: string,
  { outputs = {} }: Plan,
  detail: Detail,
  maxLength: number,
): string {
  // Each line starts with a name, so that none can close the fence.
  const lines = rows(
    outputs,
    (_, text) => text,
    (value) => [describeValue(value, detail === 'full' ? Infinity : MAX_VALUE)],
  ).map((line) => shorten(line.replace(/^ {2}/, '      '), maxLength).slice(2));
  if (lines.length === 0 || detail === 'summary') return comment;
  const section = (shown: readonly string[]): string => {
    const more = shown.length < lines.length ? [`    … ${lines.length - shown.length} more`] : [];
    return [
      comment,
      `<details><summary>${plural(lines.length, 'output')}</summary>`,
      ['```text', ...shown, ...more, '```'].join('\n'),
      '</details>',
    ].join('\n\n');
  };
  let room = maxLength - section([]).length;
  if (room < 0) return comment;
  const count = lines.findIndex((line) => (room -= line.length + 1) < 0);
  return section(count < 0 ? lines : lines.slice(0, count));
}
