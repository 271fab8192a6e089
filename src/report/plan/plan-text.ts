import { addTo } from '../../core/objects.js';
import { printable } from '../../core/text.js';
import type { Action, OwnershipChange, Plan, PlanTarget } from '../../engine/types.js';
import { plannedOutputLines } from '../output-text.js';
import { countConnections } from './headings.js';
import { followUpLines, remarks } from './remarks.js';
import { stepBlocks, titleBefore } from './step-blocks.js';
import { MARKS } from './step-names.js';
import { detailOf, painter, type FormatOptions } from '../style.js';

export { valueLines } from './change-lines.js';
export { MARKS, splitKey, widest } from './step-names.js';

export const ACTIONS = Object.keys(MARKS) as Action[];

/** Past this many connections of a kind, the first line only counts them. */
const MAX_TARGETS = 4;

export const FOLD_NOTE = 'New values are folded. --full shows them all.';

/** A plan as text for people. */
export function formatPlan(plan: Plan, options: FormatOptions = {}): string {
  const [paint, detail] = [painter(options), detailOf(options)];
  const full = detail === 'full';
  const blocks = stepBlocks(plan, paint, detail);
  const followUps = followUpLines(plan, paint, full);
  return paragraphs(
    [[paint('bold', `Stack ${plan.stack}`), ...targetNames(plan.targets, full)].join(' · ')],
    blocks.flatMap((block, index) => {
      const title = titleBefore(blocks, index);
      const head = title === undefined ? [] : [...(index > 0 ? [''] : []), paint('bold', title)];
      return [...head, ...block.heading, ...block.details()];
    }),
    blocks.some(({ folded }) => folded) ? [paint('dim', FOLD_NOTE)] : [],
    followUps.length > 0 ? ['May follow:', ...followUps] : [],
    plannedOutputLines(plan, paint, detail),
    ...remarks(plan, paint, full),
    [paint('bold', summaryLine(plan))],
  );
}

function targetNames(targets: readonly PlanTarget[], full: boolean): string[] {
  const byKind = new Map<string, string[]>();
  for (const { connection, label } of targets)
    addTo(byKind, connection.split('@')[0]!, printable(`${connection} ${label}`));
  return [...byKind].flatMap(([kind, names]) =>
    full || names.length <= MAX_TARGETS ? names : countConnections(names.length, kind),
  );
}

export function summaryLine(plan: Plan): string {
  const { summary, steps, hasChanges, ownership = [], followUps = [] } = plan;
  const counts = ACTIONS.filter((action) => summary[action] > 0).map((action) => {
    const unread = steps.filter((step) => step.unread && step.action === action).length;
    return `${summary[action]} to ${action}${unread > 0 ? ` (${unread} not read yet)` : ''}`;
  });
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
  (['adopt', 'protect', 'unprotect', 'release'] as const).flatMap((kind) => {
    const count = changes.filter((change) => change.kind === kind).length;
    return count > 0 ? [[kind, count]] : [];
  });

export const paragraphs = (...blocks: readonly (readonly string[])[]): string =>
  blocks.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');
