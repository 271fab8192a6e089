import { addTo, isObject } from '../../core/objects.js';
import { plural, printable } from '../../core/text.js';
import { describeValue } from '../../diff/display/describe.js';
import type { Plain } from '../../diff/display/plain.js';
import type { PlannedChange } from '../../engine/types.js';
import { PACK_DESCRIPTORS, packOf, type PackDescriptor } from '../../model/packs.js';
import type { TellingPaths } from '../../model/telling-paths.js';
import type { Row } from './change-lines.js';

/** One line of a folded creation. */
export interface FoldedLine {
  readonly row: Row;
  /** The changes that it shows. */
  readonly changes: readonly PlannedChange[];
  /** Its place among the step's changes. */
  readonly position: number;
}

/** New values, the most telling first in each list. What a pack never shows is in none. */
export interface Ranking {
  readonly always: readonly FoldedLine[];
  readonly telling: readonly FoldedLine[];
  readonly others: readonly FoldedLine[];
}

/** A path's keys as they are written. Unlike `parsePath` it takes a path with a masked part too. */
const KEYS = /\["(?:[^"\\]|\\.)*"\]|\[[^\]]*\]|\.?[^.[]+/g;

const keysOf = (path: string): string[] => path.match(KEYS) ?? [path];
const bare = (key: string): string => key.replace(/^\.|^\["?|"?\]$/g, '');

interface Pattern {
  readonly keys: readonly string[];
  readonly atStart: boolean;
}

type Rules = Record<'shown' | 'never', readonly Pattern[]> & {
  /** How many of `shown` are always shown. */
  readonly always: number;
  readonly alarming: ReadonlySet<Plain>;
};

const rulesByPack = new Map<string | undefined, Rules>();

function rulesOf(task: string): Rules {
  const name = packOf(task);
  if (!rulesByPack.has(name)) {
    const packs: readonly (PackDescriptor & { telling?: TellingPaths })[] = PACK_DESCRIPTORS;
    const paths = packs.find((pack) => pack.name === name)?.telling;
    const { always = [], telling = [], never = [], alarming = [] } = paths ?? {};
    const parse = (path: string): Pattern => ({
      keys: keysOf(path.replace(/^\^/, '')).map(bare),
      atStart: path.startsWith('^'),
    });
    rulesByPack.set(name, {
      shown: [...always, ...telling].map(parse),
      never: never.map(parse),
      always: always.length,
      alarming: new Set(alarming),
    });
  }
  return rulesByPack.get(name)!;
}

/** How many keys of `path` there are up to the end of the first match, or 0 without one. */
function matchEnd(path: readonly string[], { keys, atStart }: Pattern): number {
  const last = Math.min(path.length - keys.length, atStart ? 0 : Infinity);
  for (let start = 0; start <= last; start++)
    if (keys.every((key, i) => key === '*' || key === path[start + i])) return start + keys.length;
  return 0;
}

/** Whether the task's pack never shows this path in a folded creation. */
export function isNeverTelling(task: string, path: string): boolean {
  const keys = keysOf(path).map(bare);
  return rulesOf(task).never.some((pattern) => matchEnd(keys, pattern) > 0);
}

interface Leaf {
  readonly change: PlannedChange;
  /** Its keys below the line's path, as they are written. */
  readonly below: readonly string[];
}

/** Ranks new values by the `TellingPaths` of the task's pack, and the others by their depth. */
export function rankValues(task: string, changes: readonly PlannedChange[]): Ranking {
  const rules = rulesOf(task);
  const lines = new Map<string, { rule: number; depth: number; leaves: Leaf[] }>();
  for (const change of changes) {
    const written = keysOf(change.path);
    const keys = written.map(bare);
    if (isNeverTelling(task, change.path)) continue;
    let rule = rules.shown.findIndex((pattern) => matchEnd(keys, pattern) > 0);
    if (rule < rules.always && change.expected === false) rule = -1;
    // The items of a list of plain values share a line.
    const ownDepth = keys.length - Number(keys.length > 1 && /^\[\d+\]$/.test(written.at(-1)!));
    const depth = rule < 0 ? ownDepth : matchEnd(keys, rules.shown[rule]!);
    const path = written.slice(0, depth).join('');
    if (!lines.has(path)) lines.set(path, { rule, depth, leaves: [] });
    lines.get(path)!.leaves.push({ change, below: written.slice(depth) });
  }
  const ranked = Array.from(lines, ([path, { rule, depth, leaves }], position) => ({
    rule,
    depth,
    position,
    calm: Number(!leaves.some(({ change }) => rules.alarming.has(change.expected))),
    changes: leaves.map(({ change }) => change),
    get row(): Row {
      const { kind, reason } = leaves[0]!.change;
      // A task type's own reason says what the value is for.
      const why = kind === undefined && leaves.length === 1 ? `  (${printable(reason)})` : '';
      return [path, [oneLine(assemble(leaves, 0)) + why]];
    },
  }));
  return {
    always: ranked.filter(({ rule }) => rule >= 0 && rule < rules.always),
    telling: ranked
      .filter(({ rule }) => rule >= rules.always)
      .sort((a, b) => a.calm - b.calm || a.rule - b.rule),
    others: ranked.filter(({ rule }) => rule < 0).sort((a, b) => a.depth - b.depth),
  };
}

/** The value that leaves are the parts of. The members of a set have one path. */
function assemble(leaves: readonly Leaf[], depth: number): Plain {
  const parts = new Map<string, Leaf[]>();
  for (const leaf of leaves) addTo(parts, leaf.below[depth] ?? '', leaf);
  if (parts.has('')) {
    const values = leaves.map(({ change }) => change.expected);
    return values.length === 1 ? values[0]! : values;
  }
  const entries = Array.from(parts, ([key, inner]) => [key, assemble(inner, depth + 1)] as const);
  if (entries.every(([key]) => /^\[\d+\]$/.test(key))) return entries.map(([, value]) => value);
  const members = Object.fromEntries(entries.map(([key, value]) => [bare(key), value]));
  return '$' in members ? { $: 'literal', value: members } : members;
}

function oneLine(value: Plain): string {
  if (typeof value === 'string' && value.trimEnd().includes('\n'))
    return `(${plural(value.trimEnd().split('\n').length, 'line')})`;
  return describeValue(value, isObject(value) ? 240 : 200);
}
