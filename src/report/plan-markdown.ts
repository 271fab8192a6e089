import { TrueupError } from '../core/errors.js';
import { checkOptionNames } from '../core/options.js';
import { plural, printable, shorten } from '../core/text.js';
import type { Action, Plan } from '../engine/types.js';
import { codeSpan } from './markdown.js';
import { changeLines, followUpLines, heading, remarks, summaryLine } from './plan-text.js';
import type { FormatOptions, Paint } from './style.js';

/** The options of `formatPlanMarkdown`. */
export interface MarkdownOptions extends Pick<FormatOptions, 'detail'> {
  /**
   * The default, 65,000, leaves room for a line of your own in a GitHub comment. At least 4,000.
   */
  readonly maxLength?: number;
}

/**
 * A step, a notice or a kept object. Its details are worked out only if there may be room for them.
 */
interface Item {
  readonly title: string;
  readonly details: (() => string[]) | undefined;
}

/** A block of the comment, and how much of it has been given room. */
interface Section {
  readonly label: string;
  readonly items: readonly Item[];
  /** How many of the items have room for their title. */
  named: number;
  readonly details: Map<Item, string[]>;
}

const [DEFAULT_LENGTH, MIN_LENGTH] = [65_000, 4_000];

/** Enough for the frame of every section, and for the note on what is left out. */
const RESERVE = 1_500;

const MAX_LINE = 500;
const MAX_TARGETS = 4;

/**
 * A plan as GitHub Markdown, for a comment on a pull request. If it does not fit, it says what is
 * left out. Nothing else gets room until every deletion and replacement is named.
 */
export function formatPlanMarkdown(plan: Plan, options: MarkdownOptions = {}): string {
  checkOptionNames('formatPlanMarkdown', options, ['maxLength', 'detail']);
  const { maxLength = DEFAULT_LENGTH } = options;
  if (!(maxLength >= MIN_LENGTH))
    throw new TrueupError('INVALID_OPTION', `maxLength must be a number, at least ${MIN_LENGTH}.`);
  const head = headOf(plan);
  const sections = sectionsOf(plan);
  allot(sections, maxLength - head.length - RESERVE);
  const { delete: deleted, replace: replaced } = sections;
  const all = Object.values(sections);
  const blocks = all.flatMap((one) => render(one, one === deleted || one === replaced));
  return [head, ...omissions(all), ...blocks].join('\n\n');
}

function headOf(plan: Plan): string {
  const { targets, summary, followUps = [] } = plan;
  const shown = targets
    .slice(0, MAX_TARGETS)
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
const forDiff = (line: string): string =>
  shorten(line.replace(/^ ([^\0]*)\0([+-])/, '$2$1 '), MAX_LINE);

function sectionsOf(plan: Plan): Record<Action | 'followUps' | 'notices' | 'kept', Section> {
  const section = (label: string, items: Item[]): Section => ({
    label,
    items,
    named: 0,
    details: new Map(),
  });
  const changing = new Set(plan.steps.map(({ task }) => task));
  const steps = (action: Action): Section =>
    section(
      `to ${action}`,
      plan.steps
        .filter((step) => step.action === action)
        .map((step) => ({
          get title() {
            return forDiff(heading(step, 0, changing, markColored));
          },
          details:
            step.changes.length > 0 || step.identity || step.settings
              ? () => changeLines(step, markColored).map(forDiff)
              : undefined,
        })),
    );
  const [[, ...kept] = [], noticeLines = []] = remarks(plan, markColored);
  const lines = (all: string[]): Item[] =>
    all.map((line) => ({ title: forDiff(line), details: undefined }));
  return {
    delete: steps('delete'),
    replace: steps('replace'),
    update: steps('update'),
    create: steps('create'),
    refresh: steps('refresh'),
    followUps: section('that may follow', lines(followUpLines(plan, markColored).slice(1))),
    kept: section('kept, though no longer declared', lines(kept)),
    notices: section(noticeLines.length === 1 ? 'notice' : 'notices', lines(noticeLines)),
  };
}

/** Shares out `room` characters, the most dangerous things first. */
function allot(sections: ReturnType<typeof sectionsOf>, room: number): void {
  const name = (section: Section, share = 1): void => {
    const floor = room * (1 - share);
    for (; section.named < section.items.length; section.named++) {
      const cost = section.items[section.named]!.title.length + 1;
      if (room - cost < floor) return;
      room -= cost;
    }
  };
  const detail = (section: Section): void => {
    for (const item of section.items.slice(0, section.named)) {
      const lines = item.details?.();
      const cost = lines?.reduce((sum, line) => sum + line.length + 1, 0) ?? 0;
      if (!lines || cost > room) continue;
      section.details.set(item, lines);
      room -= cost;
    }
  };
  const { delete: deleted, replace, update, create, refresh, followUps, kept, notices } = sections;
  name(deleted, 0.5);
  [replace, deleted].forEach((section) => name(section));
  if ([deleted, replace].some(({ named, items }) => named < items.length)) return;
  [replace, deleted].forEach(detail);
  // At first no list may crowd out the others, or the details of updates.
  const rest = [followUps, notices, update, refresh, kept, create];
  rest.forEach((section) => name(section, 0.25));
  detail(update);
  rest.forEach((section) => name(section));
  [refresh, create].forEach(detail);
}

function omissions(sections: readonly Section[]): string[] {
  const parts = sections.flatMap(({ label, items, named, details }) => {
    const withoutDetails = items
      .slice(0, named)
      .filter((item) => item.details && !details.has(item)).length;
    return [
      ...(named < items.length ? [`${items.length - named} of the ${items.length} ${label}`] : []),
      ...(withoutDetails > 0 ? [`the details of ${withoutDetails} ${label}`] : []),
    ];
  });
  if (parts.length === 0) return [];
  return [
    `> [!IMPORTANT]\n> Left out for lack of room: ${parts.join('; ')}. Run \`trueup plan\` to see it all.`,
  ];
}

function render({ label, items, named, details }: Section, open: boolean): string[] {
  if (named === 0) return [];
  const lines = items.slice(0, named).flatMap((item) => [item.title, ...(details.get(item) ?? [])]);
  if (named < items.length) lines.push(`  … ${items.length - named} more`);
  return [
    `<details${open ? ' open' : ''}><summary>${items.length} ${label}</summary>`,
    ['```diff', ...lines, '```'].join('\n'),
    '</details>',
  ];
}
