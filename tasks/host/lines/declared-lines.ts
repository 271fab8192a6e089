// What only the whole stack can say about a `Line`: its order, and how it gets on with the others.
import type { Task, TaskLookup } from '../../../src/index.js';
import { packagesOf } from '../accounts/account-makers.js';
import { invalid } from '../system/errors.js';
import { rewritten } from './backrefs.js';
import { LineIndex } from './line-index.js';
import { patternOf, type LineSpec } from './line-spec.js';
import type { Placed, Ranked } from './placement.js';
import { isGlobalSetting, scopeName } from './scope.js';
import { hasSshName, isDirective, isGlobalTitle, isHeader, titleOf } from './sections.js';

/** As declared, so any field may be null or an output. */
type LineTask = Task & LineSpec & { readonly backrefs?: boolean | undefined };

export interface Declaration extends Omit<Placed, 'spec'> {
  readonly isAbsent: boolean;
  /** Whether a block of the same file may be a secret. */
  readonly nearSecret: boolean;
  /** Whether its connection has a package, which may ship the file. */
  readonly besidePackages: boolean;
}

const textIn = (value: unknown): string | undefined =>
  typeof value === 'string' ? value : undefined;

/** Undefined if it takes a run to know which lines the task means. */
function specOf({ name, path, line, match, block, section }: LineTask): LineSpec | undefined {
  const values = [line, match, section];
  if (values.some((value) => textIn(value) !== (value ?? undefined))) return undefined;
  return {
    name,
    path: textIn(path) ?? '',
    line: textIn(line),
    match: textIn(match),
    block: textIn(block),
    section: textIn(section),
  };
}

/** The tasks that put something in one file. */
class FileLines {
  /** Those with a literal line, in the order declared. */
  readonly literal: (Ranked & { readonly task: LineTask })[] = [];
  readonly #peers = new Map<unknown, Ranked[]>();
  #index: LineIndex | undefined;
  hasSecret = false;

  get index(): LineIndex {
    return (this.#index ??= new LineIndex(this.literal.map(({ spec }) => spec.line ?? '')));
  }

  peersOf({ section, before, after }: LineTask): Ranked[] {
    const parts = [section, before, after].map((part) => part ?? null);
    if (parts.some((part) => part !== null && typeof part !== 'string')) return [];
    const key = JSON.stringify(parts);
    if (!this.#peers.has(key)) this.#peers.set(key, []);
    return this.#peers.get(key)!;
  }
}

/** The `Line` tasks of one connection. */
class DeclaredLines {
  readonly #files = new Map<unknown, FileLines>();
  readonly #ranks = new Map<LineTask, number>();
  /** For a line of OpenSSH, the `Host` or `Match` line that was last declared before it. */
  readonly #headers = new Map<LineTask, string>();

  constructor(
    private readonly stack: TaskLookup,
    all: readonly LineTask[],
  ) {
    const lastHeaders = new Map<string, string>();
    all.forEach((task, rank) => {
      this.#ranks.set(task, rank);
      const file = this.#files.get(task.path) ?? new FileLines();
      this.#files.set(task.path, file);
      file.hasSecret ||= textIn(task.block) !== (task.block ?? undefined);
      const spec = stack.isAbsent(task) || task.backrefs ? undefined : specOf(task);
      if (!spec) return;
      file.peersOf(task).push({ spec, rank });
      if (spec.line === undefined) return;
      file.literal.push({ task, spec, rank });
      const header = lastHeaders.get(spec.path);
      if (header !== undefined) this.#headers.set(task, header);
      if (hasSshName(spec.path) && isHeader(spec.line, 'ssh'))
        lastHeaders.set(spec.path, spec.line);
    });
  }

  declarationOf(task: LineTask): Declaration {
    const file = this.#files.get(task.path) ?? new FileLines();
    return {
      rank: this.#ranks.get(task) ?? 0,
      peers: file.peersOf(task),
      isAbsent: this.stack.isAbsent(task),
      nearSecret: file.hasSecret,
      besidePackages: packagesOf(this.stack).length > 0,
    };
  }

  refuseConflicts(task: LineTask): void {
    const [spec, file] = [specOf(task), this.#files.get(task.path)];
    if (!spec || !file) return;
    this.#refuseUnclearBlock(task, spec);
    if (spec.match === undefined) return;
    const isSsh = hasSshName(spec.path);
    const own = scopeName(spec, isSsh);
    const conflicts = ({ spec: other }: Ranked): boolean => {
      const theirs = scopeName(other, isSsh);
      if (own !== undefined && theirs !== undefined && own !== theirs) return false;
      return !task.backrefs || rewritten(spec, other.line ?? '') !== other.line;
    };
    const conflicting = file.index
      .matching(patternOf(spec, 'match'))
      .map((position) => file.literal[position]!)
      .find((other) => other.task !== task && conflicts(other));
    if (!conflicting) return;
    throw invalid(
      `match also matches the line of ${conflicting.spec.name}, so the two would undo each other.`,
      'Make match stricter, give each its section, or merge the tasks.',
    );
  }

  /** A setting that is meant for a few users must not become everyone's. */
  #refuseUnclearBlock(task: LineTask, { line = '', section }: LineSpec): void {
    const header = this.#headers.get(task);
    if (header === undefined || section !== undefined || isGlobalTitle(titleOf(header))) return;
    if (!isDirective(line) || !isGlobalSetting([line])) return;
    throw invalid(
      `It is declared after the line ${header}, so it may be meant for that block or for everyone.`,
      `Give section: '${header}', or section: '' for a global setting.`,
    );
  }
}

/** By the array that `stack.all` gives to every caller. */
const known = new WeakMap<readonly LineTask[], DeclaredLines>();

export function declaredLines(stack: TaskLookup, all: readonly LineTask[]): DeclaredLines {
  if (!known.has(all)) known.set(all, new DeclaredLines(stack, all));
  return known.get(all)!;
}
