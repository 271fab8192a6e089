import { codeOf, locationOf, messageOf, TrueupError } from '../core/errors.js';
import { addTo } from '../core/objects.js';
import { plural, printable } from '../core/text.js';
import { causeOf } from '../engine/run/log-events.js';
import { painter, type FormatOptions } from './style.js';

const MAX_ERRORS = 25;
const MAX_TASKS = 50;

/**
 * An error as text for people: its code and location, the cause and the cure. No stack trace. A
 * cause that failed several tasks is shown once, with those tasks below it. An error that is not
 * trueup's, such as a driver's, is shown under its own class and code.
 */
export function formatError(error: unknown, options: FormatOptions = {}): string {
  const paint = painter(options);
  const block = (code: string, place: string, lines: readonly string[]): string => {
    const title = `${paint('red', printable(code))}  ${printable(place)}`.trim();
    return [title, ...lines.map((line) => `  ${printable(line, '\t')}`)].join('\n');
  };
  if (!(error instanceof TrueupError)) return block(titleOf(error), '', linesOf(messageOf(error)));
  const groups = groupByCause(error);
  const blocks = groups.slice(0, MAX_ERRORS).map((group) => {
    const first = group[0]!;
    const body = linesOf(`${first.detail}\n${first.hint ?? ''}`);
    const place = group.length > 1 ? plural(group.length, 'task') : locationOf(first);
    return block(first.code, place, [...body, ...(group.length > 1 ? taskLines(group) : [])]);
  });
  const more = groups.slice(MAX_ERRORS).flat().length;
  if (more > 0) blocks.push(`… ${plural(more, 'more error')}`);
  return blocks.join('\n\n');
}

const linesOf = (text: string): string[] => text.trim().split(/\r?\n/);

/** `DatabaseError 28P01`. Drivers often leave `name` as it is, so the class says more. */
function titleOf(error: unknown): string {
  const code = codeOf(error);
  const name = (error instanceof Error && error.constructor.name) || 'Error';
  return typeof code === 'string' || typeof code === 'number' ? `${name} ${code}` : name;
}

/** The separate failures of an error, in their order, with those of one cause together. */
export function groupByCause(error: TrueupError): TrueupError[][] {
  const groups = new Map<unknown, TrueupError[]>();
  for (const one of error.errors.length > 0 ? error.errors : [error]) {
    // A mistake at a column of a data file is a cause of its own, however it is worded.
    const isShared = one.task !== undefined && one.site?.column === undefined;
    addTo(groups, isShared ? causeOf(one) : {}, one);
  }
  return [...groups.values()];
}

function taskLines(group: readonly TrueupError[]): string[] {
  const lines = group.slice(0, MAX_TASKS).map((one) => `  ${locationOf(one)}`);
  const more = group.length - MAX_TASKS;
  const differ = group.some(({ detail }) => detail !== group[0]!.detail);
  return [
    ...(differ ? ['Each of these failed in that way, under its own name:'] : []),
    ...lines,
    ...(more > 0 ? [`  … ${plural(more, 'more task')}`] : []),
  ];
}
