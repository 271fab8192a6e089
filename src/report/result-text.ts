import { plural, printable } from '../core/text.js';
import { PAST } from '../engine/run/log-events.js';
import type { Result } from '../engine/types.js';
import { outputLines } from './output-text.js';
import { ACTIONS, paragraphs, remarks, splitKey } from './plan-text.js';
import { painter, type FormatOptions } from './style.js';

const MAX_LEFT = 20;

/** What an apply did, and what it left undone, as text for people. */
export function formatResult(result: Result, options: FormatOptions = {}): string {
  const paint = painter(options);
  const left = result.steps.filter(({ status }) => status !== 'done');
  const lines = left.slice(0, MAX_LEFT).map(({ task, action, status, reason }) => {
    const what =
      action === 'none'
        ? status
        : `${action} ${status}${action === 'replace' && reason ? ` (${reason})` : ''}`;
    return `  ${splitKey(task).join('  ')}  ${paint(status === 'failed' ? 'red' : 'dim', printable(what))}`;
  });
  if (left.length > MAX_LEFT) lines.push(`  … ${plural(left.length - MAX_LEFT, 'more task')}`);
  const done = ACTIONS.filter((action) => result.summary[action] > 0).map(
    (action) => `${result.summary[action]} ${PAST[action]}`,
  );
  const unfinished = (['failed', 'cancelled', 'skipped'] as const).flatMap((status) => {
    const count = left.filter((step) => step.status === status).length;
    return count > 0 ? `${count} ${status}` : [];
  });
  const unchanged = result.summary.unchanged > 0 ? [`${result.summary.unchanged} unchanged`] : [];
  const summary = [
    ...(done.length > 0 ? done : ['Nothing changed']),
    ...unchanged,
    ...unfinished,
  ].join(', ');
  return paragraphs(
    lines.length > 0 ? ['Not done:', ...lines] : [],
    ...remarks(result, paint),
    [paint('bold', summary)],
    outputLines(result, paint),
  );
}
