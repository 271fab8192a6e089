import {
  field,
  isKnown,
  t,
  Task,
  task,
  TrueupError,
  type ChangeSet,
  type Context,
  type Default,
  type Found,
  type TaskLookup,
} from '../../../src/index.js';
import { archivesAbove } from './archive-manifest.js';
import { File } from './file.js';
import { addressOf, Host } from '../system/host.js';
import { invalid, refuseIfNeeded, refuseRemovals } from '../system/errors.js';
import { nearestDeclared, needsOfPath } from './path-task.js';
import { cleanPath } from '../system/paths.js';
import { editLines } from './line-edits.js';
import { LineIndex } from './line-index.js';
import { TextFile } from './text-file.js';

const linesOf = (text: string): string[] =>
  text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);

const lines = t.custom({
  name: 'lines',
  canonical(value: unknown): string[] {
    if (typeof value !== 'string') throw new Error('must be a string');
    return linesOf(value);
  },
});

/** The lines that tasks declare for one file, and those tasks in the same order. */
interface DeclaredLines {
  readonly tasks: readonly Line[];
  readonly index: LineIndex;
}

/** By the array that `stack.all` gives to every caller, and then by path. */
const declaredLines = new WeakMap<readonly Line[], ReadonlyMap<string, DeclaredLines>>();

function linesDeclaredIn(stack: TaskLookup): ReadonlyMap<string, DeclaredLines> {
  const all = stack.all(Line);
  const known = declaredLines.get(all);
  if (known) return known;
  const groups = new Map<string, Line[]>();
  for (const one of all) {
    if (typeof one.line !== 'string' || stack.isAbsent(one)) continue;
    if (!groups.has(one.path)) groups.set(one.path, []);
    groups.get(one.path)?.push(one);
  }
  const byPath = new Map<string, DeclaredLines>();
  for (const [path, tasks] of groups)
    byPath.set(path, { tasks, index: new LineIndex(tasks.map(({ line }) => line ?? '')) });
  declaredLines.set(all, byPath);
  return byPath;
}

/** One line, or one marked block, in a file whose other lines belong to others. */
@task('host.Line')
export class Line extends Task {
  static override readonly sideEffects = false;

  /** The file. It is created if it is missing, and a link to it is followed. */
  @field(t.string, { identity: true, required: true }) path!: string;
  /** Without `match`, another text is another line, and the old one goes by a prune. */
  @field(t.string, { identity: true }) line?: string;
  /** A regular expression that finds the line to replace. It must match `line` too. */
  @field(t.string, { identity: true }) match?: string;
  /** In place of `line`: text to keep between two markers that carry the task's name. */
  @field(lines) block?: string;
  /** What starts a comment in this file, for the markers. */
  @field(t.string, { setting: true }) comment: Default<string> = '#';

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    if ((this.line === undefined) === (this.block === undefined) && !stack.isAbsent(this))
      throw invalid('It needs either line or block.');
    if (typeof this.path !== 'string') return [];
    const nearest = nearestDeclared(stack, cleanPath(this.path));
    if (
      nearest instanceof File &&
      (nearest.contents ?? undefined) !== undefined &&
      cleanPath(nearest.name) === cleanPath(this.path)
    ) {
      throw invalid(
        `A File task declares all the contents of ${this.path}, and would undo this line.`,
        'Put the line in those contents.',
      );
    }
    const declared =
      typeof this.match === 'string' ? linesDeclaredIn(stack).get(this.path) : undefined;
    const conflicting = declared?.index
      .matching(this.#pattern())
      .map((i) => declared.tasks[i])
      .find((other) => other !== this);
    if (conflicting)
      throw invalid(
        `match also matches the line of ${conflicting.name}, so the two would undo each other.`,
        'Make match stricter, or merge the tasks.',
      );
    return [nearest, ...archivesAbove(stack, cleanPath(this.path))];
  }

  /** Needs are addressed by text, since a line, a match and a block can all cover the same text. */
  override async findNeeds(ctx: Context): Promise<string[]> {
    const file = await this.#read(ctx);
    const declared = [this.line, this.block].flatMap((text) =>
      typeof text === 'string' ? linesOf(text) : [],
    );
    const texts = [...declared, ...this.#positions(file).map((i) => file.lines[i])];
    const address = addressOf(file.path);
    const parts = texts.map(
      (text) => `${address}#${this.#isBlock ? 'in a block' : 'as a line'} ${text}`,
    );
    return [address, ...parts, ...(await needsOfPath(ctx, this.path))];
  }

  override async checkDelete(ctx: Context, { line, block }: Found<Line>): Promise<void> {
    const address = addressOf(await this.#realPath(ctx));
    const parts =
      line === undefined
        ? linesOf(block ?? '').map((text) => `as a line ${text}`)
        : [`as a line ${line}`, `in a block ${line}`];
    for (const part of ['contents', ...parts]) refuseIfNeeded(ctx.neededBy(`${address}#${part}`));
    if (this.line === undefined || line === this.line) return;
    throw new TrueupError(
      'DELETE_REFUSED',
      'It has been changed to a line that this stack did not write.',
      {
        hint: 'To remove whatever matches, declare it absent with match and no line.',
      },
    );
  }

  #realPath(ctx: Context): Promise<string> {
    return ctx.use(Host).resolve(ctx, this.path, { follow: true });
  }

  async #read(ctx: Context): Promise<TextFile> {
    const path = await this.#realPath(ctx);
    return ctx.share(`host lines ${path}`, async () => TextFile.read(path));
  }

  override async locate(ctx: Context): Promise<string> {
    const what =
      this.match !== undefined
        ? `match ${this.match}`
        : this.line !== undefined
          ? `line ${this.line}`
          : `block ${this.name}`;
    return `${addressOf(await this.#realPath(ctx))}#${encodeURIComponent(what)}`;
  }

  async find(ctx: Context): Promise<Found<Line> | undefined> {
    const file = await this.#read(ctx);
    const found = this.#positions(file).map((i) => file.lines[i]);
    if (found.length === 0) return undefined;
    return this.#isBlock
      ? {
          block: found
            .slice(1, -1)
            .map((line) => `${line}\n`)
            .join(''),
        }
      : { line: found[0] };
  }

  override async checkChanges(_: Context, changes: ChangeSet<Line>): Promise<void> {
    const { line, block, match, name, comment } = this;
    refuseRemovals(changes);
    if ((line ?? block) === undefined || !comment)
      throw invalid('It needs either line or block, and a comment that is not empty.');
    if (/[\r\n\0]/.test(`${line}${name}${comment}`))
      throw invalid(
        'A line, its name and its comment cannot hold a line break.',
        'For several lines, use block.',
      );
    if (match !== undefined && (line === undefined || !this.#pattern().test(line))) {
      throw invalid('match does not match line, so the line could not be found again.');
    }
    if (block !== undefined && isKnown(block) && / (BEGIN|END) trueup: /.test(block))
      throw invalid('block holds a marker of its own.');
  }

  apply(ctx: Context, changes: ChangeSet<Line>): Promise<void> {
    const marker = (word: string): string => `${this.comment} ${word} trueup: ${this.name}`;
    return this.#write(
      ctx,
      this.line !== undefined
        ? [this.line]
        : [marker('BEGIN'), ...linesOf(this.block ?? ''), marker('END')],
      changes.isSecret('block') ? 0o600 : undefined,
    );
  }

  override delete(ctx: Context): Promise<void> {
    return this.#write(ctx, []);
  }

  async #write(ctx: Context, lines: readonly string[], modeIfNew?: number): Promise<void> {
    const locate = (file: TextFile): readonly number[] => this.#positions(file);
    await editLines(await this.#realPath(ctx), { ctx, locate, lines, modeIfNew });
  }

  get #isBlock(): boolean {
    return this.line === undefined && this.match === undefined;
  }

  #pattern(): RegExp {
    try {
      return new RegExp(this.match ?? '');
    } catch (error) {
      throw invalid(`match is not valid: ${(error as Error).message}.`);
    }
  }

  #positions(file: TextFile): readonly number[] {
    const ambiguous = (what: string, at: readonly number[], hint: string): TrueupError =>
      new TrueupError(
        'AMBIGUOUS',
        `${this.path} has ${what}, at line ${at
          .slice(0, 10)
          .map((i) => i + 1)
          .join(', ')}.`,
        { hint },
      );
    if (!this.#isBlock) {
      const found =
        this.match === undefined ? file.equalTo(this.line ?? '') : file.matching(this.#pattern());
      if (new Set(found.map((i) => file.lines[i])).size > 1)
        throw ambiguous('different lines that match', found, 'Make match stricter.');
      return found;
    }
    const [begins, ends] = [file.markers('BEGIN', this.name), file.markers('END', this.name)];
    const [begin = -1, end = -1] = [begins[0], ends[0]];
    if (begins.length + ends.length === 0) return [];
    // Do not guess where the block ends: a wrong guess would delete lines that belong to others.
    if (begins.length !== 1 || ends.length !== 1 || end < begin)
      throw ambiguous('markers that do not pair up', [...begins, ...ends], 'Mend them by hand.');
    return Array.from({ length: end - begin + 1 }, (_, i) => begin + i);
  }
}
