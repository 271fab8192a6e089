import { TrueupError } from '../../core/errors.js';
import { checkOptionNames } from '../../core/options.js';
import { plural, printable, shorten } from '../../core/text.js';
import type { Action, Plan } from '../../engine/types.js';
import { withOutputsSection } from '../output-text.js';
import { codeSpan } from './markdown.js';
import { allot, Section, type Item, type Sections } from './markdown-room.js';
import { FOLD_NOTE, summaryLine } from './plan-text.js';
import { followUpLines, isWarning, keptLines, noticeLines } from './remarks.js';
import { stepBlocks, titleBefore, type Block } from './step-blocks.js';
import { detailOf, type FormatOptions, type Paint } from '../style.js';

/** The options of `formatPlanMarkdown`. */
export interface MarkdownOptions extends Pick<FormatOptions, 'detail'> {
  /**
   * The default, 65,000, leaves room for a line of your own in a GitHub comment. At least 4,000.
   */
  readonly maxLength?: number;
}

const [DEFAULT_LENGTH, MIN_LENGTH] = [65_000, 4_000];

/** Enough for the frame of every section, and for the note on what is left out. */
const RESERVE = 1_700;

const MAX_LINE = 500;
const MAX_TARGETS = 4;

/**
 * A plan as GitHub Markdown, for a comment on a pull request. If it does not fit, it says what is
 * left out. Room goes to warnings, deletions and replacements, then to changed values, then to the rest.
 */
export function formatPlanMarkdown(plan: Plan, options: MarkdownOptions = {}): string {
  checkOptionNames('formatPlanMarkdown', options, ['maxLength', 'detail']);
  const { maxLength = DEFAULT_LENGTH } = options;
  if (!(maxLength >= MIN_LENGTH))
    throw new TrueupError('INVALID_OPTION', `maxLength must be a number, at least ${MIN_LENGTH}.`);
  const detail = detailOf(options);
  const full = detail === 'full';
  const head = headOf(plan, full ? Math.floor(maxLength / 1_000) : MAX_TARGETS);
  const blocks = stepBlocks(plan, markColored, detail, true);
  const sections = sectionsOf(plan, blocks, full);
  allot(sections, maxLength - head.length - RESERVE);
  const { warnings, delete: deleted, replace: replaced } = sections;
  const all = Object.values(sections);
  const comment = [
    head,
    ...(warnings.items.length > 0 ? [`> [!CAUTION]\n> **Read the ${warnings.label} below.**`] : []),
    ...omissions(all),
    ...all.flatMap((one) => render(one, [warnings, deleted, replaced].includes(one))),
    ...(blocks.some(({ folded }) => folded) ? [FOLD_NOTE.replace('--full', '`$&`')] : []),
  ].join('\n\n');
  return withOutputsSection(comment, plan, detail, maxLength);
}

function headOf(plan: Plan, most: number): string {
  const { targets, summary, followUps = [] } = plan;
  const shown = targets
    .slice(0, most)
    .map(({ connection, label }) => codeSpan(shorten(printable(`${connection} ${label}`), 120)));
  if (targets.length > shown.length) shown.push(`${targets.length - shown.length} more`);
  const lost =
    summary.delete + summary.replace + followUps.filter(({ action }) => action === 'delete').length;
  return [
    `### Plan for ${codeSpan(plan.stack)}`,
    `**${summaryLine(plan)}**${shown.length > 0 ? ` on ${shown.join(', ')}` : ''}`,
    ...(lost > 0
      ? [`> [!WARNING]\n> This plan deletes or replaces ${plural(lost, 'object')}.`]
      : []),
  ].join('\n\n');
}

/** Puts a NUL, which no printable text holds, before what a terminal would show in green or red. */
const markColored: Paint = (style, text) =>
  style === 'green' || style === 'red' ? `\0${text}` : text;

/**
 * A line of the text plan for a `diff` block, which is coloured by its first column. Each starts
 * with a mark or with six spaces, so that none can close the fence.
 */
const forDiff = (line: string): string => line.replace(/^ ([^\0]*)\0([+!-])/, '$2$1 ');

/** A `diff` block shows this as the head of a hunk. */
const scopeLine = (title: string | undefined): string[] => (title ? [`@@ ${title} @@`] : []);

function sectionsOf(plan: Plan, blocks: readonly Block[], full: boolean): Sections {
  const convert = (lines: readonly string[], whole = full): string[] =>
    lines.map((line) => shorten(forDiff(line), whole ? Infinity : MAX_LINE));
  const steps = (action: Action): Section =>
    new Section(
      `to ${action}`,
      blocks
        .filter((block) => block.action === action)
        .map((block, index, all) => ({
          title: convert([...scopeLine(titleBefore(all, index)), ...block.heading]),
          covers: block.steps,
          details: () => convert(block.details()),
          essentials: () => convert(block.essentials()),
        })),
    );
  const item = (lines: string[], whole?: boolean): Item => ({
    title: convert(lines, whole),
    covers: [lines],
    details: () => [],
    essentials: () => [],
  });
  const lines = (label: string, all: string[]): Section =>
    new Section(
      label,
      all.map((line) => item([line])),
    );
  const notices = (noun: string, loud: boolean): Section => {
    const some = plan.notices.filter((notice) => isWarning(notice) === loud);
    const items = noticeLines(some, markColored, full).map((one) => item(one, loud || full));
    return new Section(items.length === 1 ? noun : `${noun}s`, items);
  };
  return {
    warnings: notices('warning', true),
    delete: steps('delete'),
    replace: steps('replace'),
    update: steps('update'),
    create: steps('create'),
    refresh: steps('refresh'),
    followUps: lines('that may follow', followUpLines(plan, markColored, full)),
    kept: lines('kept, though no longer declared', keptLines(plan.undeclared, markColored)),
    notices: notices('notice', false),
  };
}

function omissions(sections: readonly Section[]): string[] {
  const parts = sections.flatMap((section) => {
    const { total, unnamed, incomplete } = section.count();
    return [
      ...(unnamed > 0 ? [`${unnamed} of the ${total} ${section.label}`] : []),
      ...(incomplete > 0 ? [`the details of ${incomplete} ${section.label}`] : []),
    ];
  });
  if (parts.length === 0) return [];
  return [
    `> [!IMPORTANT]\n> Left out for lack of room: ${parts.join('; ')}. Run \`trueup plan\` to see it all.`,
  ];
}

function render(section: Section, open: boolean): string[] {
  const lines = section.lines();
  if (lines.length === 0) return [];
  const { total, unnamed } = section.count();
  if (unnamed > 0) lines.push(`  … ${unnamed} more`);
  return [
    `<details${open ? ' open' : ''}><summary>${total} ${section.label}</summary>`,
    ['```diff', ...lines, '```'].join('\n'),
    '</details>',
  ];
}
