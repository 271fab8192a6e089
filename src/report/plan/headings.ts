import { formatSite } from '../../core/site.js';
import { listSome, printable } from '../../core/text.js';
import { describeValue } from '../../diff/display/describe.js';
import type { Action, Plan, Step } from '../../engine/types.js';
import { identityOf } from './change-lines.js';
import type { Group, Subject } from './grouping.js';
import { MARKS, splitKey, widest, wrapNames } from './step-names.js';
import type { FormatOptions, Paint } from '../style.js';

const ASIDE_COLUMN = 57;
/** A group names all of its subjects up to this many, and past that the first few. */
const [MAX_NAMES, MAX_CREATED, FEW_NAMES] = [12, 60, 3];
const MAX_NAME_LINES = 3;

/** Such as `47 hosts`. A kind like `aws` has no plural. */
export const countConnections = (count: number, kind: string | undefined): string =>
  `${count} ${kind === undefined || kind.endsWith('s') ? 'connections' : `${kind}s`}`;

/** The lines that say which objects a group is of. Call `of` in the order of the report. */
export class Headings {
  readonly #changing: ReadonlySet<string>;
  readonly #kinds: ReadonlySet<string>;
  readonly #typeWidth: number;
  #lastConnections = '';

  /** With `standalone`, no heading is aligned with another, or refers to another. */
  constructor(
    { steps, targets }: Plan,
    private readonly paint: Paint,
    private readonly detail: FormatOptions['detail'],
    private readonly standalone: boolean,
  ) {
    this.#changing = new Set(steps.map(({ task }) => task));
    this.#kinds = new Set(targets.map(({ connection }) => connection.split('@')[0]!));
    this.#typeWidth = standalone
      ? 0
      : widest(
          steps.map(({ task }) => splitKey(task)[0]),
          40,
        );
  }

  /** `note` goes at the end of the first line. */
  of({ subjects, shared, hasShared }: Group, note?: string): string[] {
    if (subjects.length > 1)
      return this.#ofMany(subjects, shared ? 'with these changes in common' : note);
    const subject = subjects[0]!;
    const step = subject.steps[0]!;
    const [where, ...more] = this.#where(subject);
    const site = step.action === 'update' || step.action === 'replace' ? step.site : undefined;
    const aside = [
      where,
      this.detail === 'summary' && identityText(step),
      site && formatSite(site),
      step.reason,
      this.#refreshCause(subject),
      hasShared && 'also in a group above',
      note,
    ];
    return [this.#line(step.action, ...splitKey(subject.key), aside), ...this.#indented(more)];
  }

  #ofMany(subjects: readonly Subject[], note: string | undefined): string[] {
    const types = new Set(subjects.map(({ key }) => splitKey(key)[0]));
    const { action, task } = subjects[0]!.steps[0]!;
    const count = subjects.reduce((sum, { steps }) => sum + steps.length, 0);
    const most = action === 'create' ? MAX_CREATED : MAX_NAMES;
    const names = subjects.slice(0, most).map((subject) => {
      const name = splitKey(subject.key).slice(types.size > 1 ? 0 : 1);
      const on = subject.steps.length > 1 ? [`(on ${this.#count(subject)})`] : [];
      return [...name, ...on].join(' ');
    });
    const all = wrapNames(names);
    const isLong =
      subjects.length > most ||
      (action !== 'create' && all.length > MAX_NAME_LINES && names.length > 2 * FEW_NAMES);
    const few = `${names.slice(0, FEW_NAMES).join(', ')} and ${subjects.length - FEW_NAMES} more`;
    const lines = isLong ? [few] : all;
    const type = types.size > 1 ? `${types.size} types` : splitKey(task)[0];
    this.#lastConnections = '';
    return [
      this.#line(action, type, `${count} objects${action === 'create' ? ' alike' : ''}`, [note]),
      ...this.#indented(lines),
    ];
  }

  #line(action: Action, type: string, name: string, parts: (string | false | undefined)[]): string {
    const [mark, color] = MARKS[action];
    const title = `${mark} ${type.padEnd(this.#typeWidth)}  ${name}`;
    const aside = parts.filter(Boolean).join(' · ');
    const gap = ' '.repeat(Math.max(2, ASIDE_COLUMN - 2 - title.length));
    return `  ${this.paint(color, title)}${aside && gap + this.paint('dim', printable(aside))}`;
  }

  #indented(lines: readonly string[]): string[] {
    return lines.map((line) => `      ${this.paint('dim', printable(line))}`);
  }

  #count({ key, connections }: Subject): string {
    const pack = key.slice(0, key.indexOf('.'));
    const [only] = this.#kinds.size === 1 ? this.#kinds : [];
    return countConnections(connections.length, this.#kinds.has(pack) ? pack : only);
  }

  /** The aside that says where, and further lines. A deletion or replacement names every connection. */
  #where(subject: Subject): string[] {
    const { connections, steps } = subject;
    const [last, count] = [this.#lastConnections, this.#count(subject)];
    this.#lastConnections = JSON.stringify(connections);
    if (connections.length === 0) return [];
    const names = connections.toSorted(byNumbers);
    const loses = steps[0]!.action === 'delete' || steps[0]!.action === 'replace';
    if (loses && names.length > FEW_NAMES) return [`on ${count}`, ...wrapNames(names)];
    if (!loses && !this.standalone && last === this.#lastConnections)
      return [`on the same ${count}`];
    if (names.length <= MAX_NAMES) return [`on ${count}: ${names.join(', ')}`];
    return [`on ${count}: ${names.slice(0, FEW_NAMES).join(', ')}, …`];
  }

  #refreshCause({ key, steps }: Subject): string | undefined {
    const { action, task, refreshedBy = [] } = steps[0]!;
    if (refreshedBy.length === 0) return undefined;
    const now = refreshedBy.filter((one) => this.#changing.has(one));
    const suffix = task.slice(key.length);
    const names = (now.length > 0 ? now : refreshedBy).map((one) =>
      splitKey(one.endsWith(suffix) ? one.slice(0, one.length - suffix.length) : one).join(' '),
    );
    const verb =
      now.length === 0 ? 'changed in an earlier run' : now.length === 1 ? 'changes' : 'change';
    const listed = listSome(names, this.detail === 'full' ? Infinity : 3);
    return `${action === 'refresh' ? '' : 'refreshed '}because ${listed} ${verb}`;
  }
}

/** Puts `web2` before `web10`. */
const byNumbers = (a: string, b: string): number => a.length - b.length || (a < b ? -1 : 1);

const identityText = (step: Step): string =>
  Object.entries(identityOf(step))
    .map(([path, value]) => `${path} ${describeValue(value)}`)
    .join(', ');
