import { plural, printable } from '../core/text.js';
import { PAST } from '../engine/run/log-events.js';
import type { Result, StepResult } from '../engine/types.js';
import { outputLines } from './output-text.js';
import { ACTIONS, countKinds, paragraphs, splitKey } from './plan/plan-text.js';
import { remarks } from './plan/remarks.js';
import { painter, type FormatOptions } from './style.js';

const MAX_LEFT = 20;

const PAST_KINDS = {
  adopt: 'adopted',
  protect: 'protected',
  unprotect: 'unprotected',
  release: 'released',
};

function howFar({ written, notReady }: StepResult): string {
  if (written === 'maybe') return '; it may have been written';
  if (!written) return '';
  return notReady === undefined
    ? '; it was written'
    : `; it was written, and is not ready: ${notReady}`;
}

const PRUNE_HELD_UP =
  'Nothing is pruned after a failure. If what it would delete is the cause, declare that absent for one run.';

const isPruneHeldUp = (left: readonly StepResult[]): boolean =>
  left.some(({ action, status }) => action !== 'delete' && status === 'failed') &&
  left.some(({ status, reason }) => status === 'skipped' && reason === 'no longer declared');

/** What an apply did, and what it left undone, as text for people. */
export function formatResult(result: Result, options: FormatOptions = {}): string {
  const paint = painter(options);
  const full = options.detail === 'full';
  const left = result.steps.filter(({ status }) => status !== 'done');
  const lines = left.slice(0, full ? Infinity : MAX_LEFT).map((step) => {
    const { task, action, status, reason } = step;
    const begun =
      action === 'none'
        ? status
        : `${action} ${status}${action === 'replace' && reason ? ` (${reason})` : ''}`;
    const what = begun + howFar(step);
    return `  ${splitKey(task).join('  ')}  ${paint(status === 'failed' ? 'red' : 'dim', printable(what))}`;
  });
  if (left.length > lines.length) lines.push(`  … ${plural(left.length - MAX_LEFT, 'more task')}`);
  const done = ACTIONS.filter((action) => result.summary[action] > 0).map(
    (action) => `${result.summary[action]} ${PAST[action]}`,
  );
  const unfinished = (['failed', 'cancelled', 'skipped'] as const).flatMap((status) => {
    const count = left.filter((step) => step.status === status).length;
    return count > 0 ? `${count} ${status}` : [];
  });
  const owned = countKinds(result.ownership ?? []).map(
    ([kind, count]) => `${count} ${PAST_KINDS[kind]}`,
  );
  const written = left.filter((step) => step.written === 'yes').length;
  const changed = [
    ...done,
    ...owned,
    ...(written > 0 ? [`${written} written but not finished`] : []),
  ];
  const nothing = left.some((step) => step.written) ? 'Nothing finished' : 'Nothing changed';
  const unchanged = result.summary.unchanged > 0 ? [`${result.summary.unchanged} unchanged`] : [];
  const summary = [...(changed.length > 0 ? changed : [nothing]), ...unchanged, ...unfinished].join(
    ', ',
  );
  return paragraphs(
    lines.length > 0 ? ['Not done:', ...lines] : [],
    isPruneHeldUp(left) ? [PRUNE_HELD_UP] : [],
    ...remarks(result, paint, full),
    [paint('bold', summary)],
    outputLines(result, paint),
  );
}
