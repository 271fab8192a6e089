import { printable } from '../../core/text.js';
import type { Action, Plan, PlannedChange, Step } from '../../engine/types.js';
import { alignRows, changeRow, factRows, isAddition, type Row } from './change-lines.js';
import { foldAdditions, foldCreations, newValueLimit, tellingFirst, type Fold } from './fold.js';
import { groupSteps, isCreation, ungrouped, type Group } from './grouping.js';
import { Headings } from './headings.js';
import { byScope } from './scope-sections.js';
import type { FormatOptions, Paint } from '../style.js';

/** A step, or a group of them, as lines. The details are worked out only when they are asked for. */
export interface Block {
  readonly action: Action;
  readonly steps: readonly Step[];
  /** The same object for all blocks of the same scopes. Undefined in a plan without scopes. */
  readonly section: { readonly title: string } | undefined;
  readonly heading: readonly string[];
  /** Whether new values are left out of its details. */
  readonly folded: boolean;
  details(): string[];
  /** The details without the values that are only added. */
  essentials(): string[];
}

/** The title of the block's section, if it is the first of that among `blocks`. */
export function titleBefore(blocks: readonly Block[], index: number): string | undefined {
  const section = blocks[index]?.section;
  return section && section !== blocks[index - 1]?.section ? printable(section.title) : undefined;
}

/** The steps of a plan as text and Markdown show them. `standalone` is as for `Headings`. */
export function stepBlocks(
  plan: Plan,
  paint: Paint,
  detail: FormatOptions['detail'],
  standalone = false,
): Block[] {
  const groups = detail
    ? ungrouped(plan.steps)
    : tellingFirst(groupSteps(plan.steps, plan.targets));
  const mostNew = newValueLimit(groups);
  const folds = detail ? new Map<Group, Fold>() : foldCreations(groups.filter(isCreation));
  const headings = new Headings(plan, paint, detail, standalone);
  const full = detail === 'full';
  return byScope(groups).map(({ group, section }) => {
    const steps = group.subjects.flatMap((subject) => subject.steps);
    const step = steps[0]!;
    const { action } = step;
    const { changes, shared } = group;
    const fold = folds.get(group);
    const rowsOf = (some: readonly PlannedChange[]): Row[] => {
      const facts = shared ? [] : factRows(step, full);
      const lost =
        full && step.lostWith
          ? [['lost with', step.lostWith.map((key) => printable(key))] as Row]
          : [];
      return [...facts, ...lost, ...some.map((change) => changeRow(change, action, paint, full))];
    };
    const [added, changed] = [
      changes.filter(isAddition),
      changes.filter((one) => !isAddition(one)),
    ];
    const foldsAdditions = !detail && !fold && action !== 'create' && added.length > mostNew;
    const details = (): string[] => {
      if (fold) return alignRows(fold.lines.map(({ row }) => row));
      if (!foldsAdditions) return alignRows(rowsOf(changes));
      const { lines, note } = foldAdditions(step.task, added);
      const rows = lines.map(({ row: [path, [value]] }): Row => [
        path,
        [paint('green', `+ ${value}`)],
      ]);
      return [...alignRows([...rowsOf(changed), ...rows]), `      ${paint('dim', `… ${note}`)}`];
    };
    return {
      action,
      steps,
      section,
      heading: headings.of(group, fold?.note),
      folded: fold !== undefined || foldsAdditions,
      details: () => (detail === 'summary' ? [] : details()),
      essentials: () => (detail === 'summary' ? [] : alignRows(rowsOf(changed))),
    };
  });
}
