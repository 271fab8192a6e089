import { getKey, isNil, isObject, isPlainObject } from '../../core/objects.js';
import { joinPath, PathTree, splitPath } from '../../core/paths.js';
import type { FieldChange } from '../../model/changes.js';
import { fits, isContainer } from '../../values/containers.js';
import { t } from '../../values/types.js';
import { concrete } from '../../values/untyped.js';
import { differencesAt, isSame, type Difference } from '../compare.js';
import { DiffNode } from '../diff-node.js';
import { jsonChildren } from '../json-diff.js';
import { pairUp } from '../sets/pairing.js';
import type { ItemPair, Judge, ListItem } from './list-alignment.js';
import { toPlain, type Plain } from './plain.js';
import { present, toFieldChange } from './present.js';

const LIST = { kind: 'list' } as const;

/** A change below an item, by its keys from there. */
interface Below {
  readonly keys: readonly string[];
}

/** The children of a node by key. With `exact`, it is part of a `t.json` document. */
export function childrenOf(node: DiffNode, exact: boolean): Map<string, DiffNode> {
  const nodes = exact ? jsonChildren(node) : typedChildren(node);
  return new Map(nodes.map((child) => [String(child.key), child]));
}

function typedChildren(node: DiffNode): DiffNode[] {
  const { field, expected } = node;
  const actual = node.actual ?? undefined;
  const type = concrete(field.type, expected);
  if (!isContainer(type) || type.kind === 'set' || !fits(type, expected)) return [];
  if (node.keepsActual || (actual !== undefined && !fits(type, actual))) return [];
  return (pairUp(type, node, actual, expected, isSame) ?? []).map((pair) => pair.node);
}

/** The two sides of a list, for comparing items that are at different positions. */
export class ListSides implements Judge {
  readonly before: readonly ListItem[];
  readonly after: readonly ListItem[];
  readonly #leaves = new Map<ListItem, Set<string>>();
  readonly #names: Record<'actual' | 'expected', Map<number, string | undefined>>;

  constructor(
    readonly node: DiffNode,
    private readonly children: ReadonlyMap<string, DiffNode>,
    readonly exact: boolean,
    secrets: { occurIn(text: string): boolean },
  ) {
    const nodes = [...children.values()].sort((a, b) => Number(a.key) - Number(b.key));
    const unusable = new Set<string | undefined>();
    const side = (which: 'actual' | 'expected'): ListItem[] => {
      const seen = new Set<string | undefined>();
      return nodes.flatMap((item) => {
        if (isNil(item[which])) return [];
        // Beside a secret name, the other side may be the old secret.
        const names = [item.actual, item.expected].map((value) => nameOf(item, value));
        const name = names[which === 'actual' ? 0 : 1];
        const isSecret = names.some((one) => one === null || (one && secrets.occurIn(one)));
        if (isSecret || seen.has(name ?? undefined)) unusable.add(name ?? undefined);
        seen.add(name ?? undefined);
        return { index: Number(item.key), name: name ?? undefined };
      });
    };
    const [before = [], after = []] = [side('actual'), side('expected')].map((items) =>
      items.map((item) => (unusable.has(item.name) ? { ...item, name: undefined } : item)),
    );
    const byIndex = (items: ListItem[]): Map<number, string | undefined> =>
      new Map(items.map(({ index, name }) => [index, name]));
    [this.before, this.after] = [before, after];
    this.#names = { actual: byIndex(before), expected: byIndex(after) };
  }

  itemAt(index: number): DiffNode {
    return this.children.get(String(index))!;
  }

  hasBoth(index: number): boolean {
    return this.#names.actual.has(index) && this.#names.expected.has(index);
  }

  /** The name of the item at a position, unless the two sides have different items there. */
  nameAt(index: number): string | undefined {
    const [from, to] = [this.#names.actual.get(index), this.#names.expected.get(index)];
    return this.hasBoth(index) && from !== to ? undefined : (to ?? from);
  }

  hasRenamedPosition(): boolean {
    return this.after.some(({ index, name }) => name !== undefined && name !== this.nameAt(index));
  }

  isSame(from: ListItem, to: ListItem): boolean {
    return isSame(this.#nodeOf({ from, to }));
  }

  /** How many leaves they share, as they are shown. */
  likeness(from: ListItem, to: ListItem): number {
    const old = this.#leavesOf(from, 'actual');
    return [...this.#leavesOf(to, 'expected')].filter((leaf) => old.has(leaf)).length;
  }

  #leavesOf(item: ListItem, side: 'actual' | 'expected'): Set<string> {
    const node = this.itemAt(item.index);
    if (!this.#leaves.has(item))
      this.#leaves.set(item, new Set(leavesOf(toPlain(present(node, node[side])))));
    return this.#leaves.get(item)!;
  }

  /** A node that compares a pair, and masks its values where the diff by position has `masked` them. */
  pairNode(pair: ItemPair, masked: readonly Below[]): DiffNode {
    const paths = masked.map(({ keys }) => keys.reduce((path, key) => joinPath(path, key), '[0]'));
    return this.#nodeOf(pair, PathTree.of(paths));
  }

  /** The changes of a `pairNode`. `old` are the changes by position at the item's old position. */
  changesOf({ from, to }: ItemPair, node: DiffNode, old: readonly Below[]): FieldChange[] {
    if (!to) {
      const kind = from!.name === undefined ? 'oldMember' : 'undeclared';
      return [toFieldChange({ node, kind, removal: true })];
    }
    if (!from && to.name === undefined)
      return [toFieldChange({ node, kind: 'newMember', removal: false })];
    const found = differencesAt(node);
    const lost = from ? this.#lostMembers(node, this.itemAt(from.index).expected, old) : [];
    const changes = [...found, ...lost].map(toFieldChange);
    const unique = new Map(changes.map((one) => [JSON.stringify(toPlain({ ...one })), one]));
    return [...unique.values()];
  }

  /**
   * Members that are found and not declared may be defaults, which stay. They count as removed if
   * the diff by position has a change there, or if they matched the item that takes the position.
   */
  #lostMembers(item: DiffNode, successor: unknown, old: readonly Below[]): Difference[] {
    const changed = new Set(
      old.flatMap(({ keys }) => keys.map((_, i) => JSON.stringify(keys.slice(0, i + 1)))),
    );
    const walk = (node: DiffNode, other: unknown): Difference[] => {
      const isOpen = !this.exact && node.field.type.kind === 'partialJson';
      if (!isOpen || isNil(node.actual)) return [];
      if (!isNil(node.expected))
        return typedChildren(node).flatMap((child) =>
          walk(child, isObject(other) ? getKey(other, String(child.key)) : undefined),
        );
      const counts = !isNil(other) || changed.has(JSON.stringify(splitPath(node.path).slice(1)));
      return counts ? [{ node, kind: 'undeclared', removal: true }] : [];
    };
    return walk(item, successor);
  }

  /** Its path is `[0]`, wherever the item is. */
  #nodeOf({ from, to }: ItemPair, secret?: PathTree): DiffNode {
    const actual = from && this.itemAt(from.index).actual;
    const expected = to && this.itemAt(to.index).expected;
    const isDocument = this.exact && isObject(actual) && isObject(expected);
    const field = isDocument ? { type: t.json } : this.itemAt((to ?? from)!.index).field;
    const list = new DiffNode(this.node.field, [], [], { secret });
    return list.child(LIST, '0', field, actual, expected);
  }
}

/** The `name` of an item, or null if that is masked. */
function nameOf(item: DiffNode, value: unknown): string | null | undefined {
  const name = isObject(value) ? getKey(value, 'name') : undefined;
  if (typeof name !== 'string' || name === '') return undefined;
  const shown = present(item, { name });
  return isPlainObject(shown) && shown.name === name ? name : null;
}

/** The leaves of a value, whatever their position. Text such as `--level=2` counts up to its `=`. */
function leavesOf(value: Plain, path = ''): string[] {
  if (value === null || typeof value !== 'object')
    return [path === '' ? String(value).split('=')[0]! : `${path}:${value}`];
  return Object.entries(value).flatMap(([key, part]) =>
    leavesOf(part, `${path}.${Array.isArray(value) ? '' : key}`),
  );
}
