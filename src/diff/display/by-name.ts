import { addTo, isNil } from '../../core/objects.js';
import { joinPath, splitPath } from '../../core/paths.js';
import type { FieldChange } from '../../model/changes.js';
import { holdsItems } from '../../values/containers.js';
import type { Changes } from '../change-set.js';
import type { DiffNode } from '../diff-node.js';
import { withKind } from '../reasons.js';
import { childrenOf, ListSides } from './list-sides.js';
import { alignItems, type ItemPair } from './list-alignment.js';

/** What the run knows of secrets, beyond what the diff masks by path. */
export interface Secrets {
  occurIn(text: string): boolean;
  /** Whether a plan masks this change for a secret in its values. */
  mask(change: FieldChange): boolean;
}

/** A change on its way down the tree, and the change of the diff that it is shown for. */
interface Shown {
  readonly change: FieldChange;
  /** What is left of its path, from the node that it has reached. */
  readonly keys: readonly string[];
  readonly source: FieldChange;
}

const POSITION = /\[\d+\]/;

/**
 * Lists are compared by position. For people, this says the same with items by name, and with an
 * item that has shifted compared with itself. It returns what to show in place of each change, which
 * may be nothing, and leaves out the changes that are shown as they are.
 */
export function changesByName(
  changes: Changes,
  fields: readonly FieldChange[],
  secrets: Secrets,
): Map<FieldChange, FieldChange[]> {
  const inLists = fields.filter(({ path }) => POSITION.test(path));
  const result = new Map(inLists.map((change): [FieldChange, FieldChange[]] => [change, []]));
  if (inLists.length === 0) return result;
  const invented = changes.records.filter(({ difference, removal }) => !difference && !removal);
  new Renaming(secrets, new Set(invented.map(({ shown }) => shown)), result).walk(
    changes.root,
    '',
    inLists.map((change) => ({ change, keys: splitPath(change.path), source: change })),
  );
  for (const [source, shown] of result)
    if (shown.length === 1 && shown[0] === source) result.delete(source);
  return result;
}

class Renaming {
  constructor(
    private readonly secrets: Secrets,
    /** Changes that a hook has added, which comparing the values again would not find. */
    private readonly invented: ReadonlySet<FieldChange>,
    private readonly result: Map<FieldChange, FieldChange[]>,
  ) {}

  /** `path` is the node's path by name. */
  walk(node: DiffNode, path: string, all: readonly Shown[], inJson = false): void {
    const below = new Map<string, Shown[]>();
    for (const one of all) {
      if (one.keys.length === 0) this.#show(node, path, one);
      else addTo(below, one.keys[0]!, { ...one, keys: one.keys.slice(1) });
    }
    if (below.size === 0) return;
    const exact = inJson || node.field.type.kind === 'json';
    const children = childrenOf(node, exact);
    const isList = children.values().next().value?.container?.kind === 'list';
    const list = isList ? new ListSides(node, children, exact, this.secrets) : undefined;
    if (list && this.#realign(list, path, below)) return;
    for (const [key, inside] of below) {
      const child = children.get(key);
      if (!child) {
        for (const one of inside) this.#show(node, path, { ...one, keys: [key, ...one.keys] });
        continue;
      }
      const name = this.#isMasked(inside) ? undefined : list?.nameAt(Number(key));
      const item = itemPath(path, key, name, holdsItems(child.container!));
      this.walk(child, item, name === undefined ? inside : withoutName(inside), exact);
    }
  }

  /** Whether an item is masked as a whole, and so its name with it. */
  #isMasked(changes: readonly Shown[]): boolean {
    return changes.some(({ keys, change }) => keys.length === 0 && this.secrets.mask(change));
  }

  #show(node: DiffNode, path: string, { change, keys, source }: Shown): void {
    const named = keys.reduce((text, key) => joinPath(text, key, /^\d+$/.test(key)), path);
    const isSame = change === source && path === node.path;
    this.result
      .get(source)!
      .push(isSame ? change : withKind({ ...change, path: named }, change.kind));
  }

  /** Shows a list whose items have shifted, unless it reads as well by position. */
  #realign(list: ListSides, path: string, byPosition: ReadonlyMap<string, Shown[]>): boolean {
    const all = [...byPosition.values()].flat();
    // Paths that are ignored or secret go by position, so they would not follow their item.
    if (list.node.ignore || list.node.secret || list.before.length === 0 || list.after.length === 0)
      return false;
    if (all.some(({ change }) => this.invented.has(change))) return false;
    const pairs = alignItems(list.before, list.after, list);
    if (!pairs) return false;
    const at = (index: number | undefined): Shown[] => byPosition.get(String(index)) ?? [];
    const isInPlace = ({ from, to }: ItemPair): boolean =>
      from && to ? from.index === to.index : !list.hasBoth((from ?? to)!.index);
    if (pairs.every(isInPlace)) return false;
    const items = pairs.map((pair) => {
      const { index, name } = (pair.to ?? pair.from)!;
      const isWhole = name === undefined && !pair.from;
      const item =
        isInPlace(pair) && !isWhole
          ? { node: list.itemAt(index), shown: at(index) }
          : this.#compareAgain(list, pair, at, all[0]!);
      const shownName = this.#isMasked([...item.shown, ...at(pair.from?.index)]) ? undefined : name;
      return {
        ...item,
        pair,
        name: shownName,
        path: itemPath(path, String(index), shownName, true),
      };
    });
    const count = items.reduce(
      (sum, { pair, shown }) => sum + shown.length + Number(!!pair.moved),
      0,
    );
    if (count === 0 || (count >= all.length && !list.hasRenamedPosition())) return false;
    for (const { node, shown, pair, name, path: item } of items) {
      if (pair.moved) {
        const [actual, expected] = [pair.from!.index, pair.to!.index];
        const { source } = at(actual)[0] ?? all[0]!;
        const change = { path: item, actual, expected, reason: 'moves to another position' };
        this.result.get(source)!.push(change);
      }
      this.walk(node, item, name === undefined ? shown : withoutName(shown), list.exact);
    }
    return true;
  }

  #compareAgain(
    list: ListSides,
    pair: ItemPair,
    at: (index: number | undefined) => Shown[],
    anyOther: Shown,
  ): { node: DiffNode; shown: Shown[] } {
    const [old, fresh] = [at(pair.from?.index), at(pair.to?.index)];
    const masked = [...old, ...fresh].filter(({ change }) => this.secrets.mask(change));
    const node = list.pairNode(pair, masked);
    const oldByPath = new Map(old.map((one) => [JSON.stringify(one.keys), one]));
    const shown = list.changesOf(pair, node, old).map((change) => {
      const keys = splitPath(change.path).slice(1);
      const known = keys.length === 0 ? old[0] : oldByPath.get(JSON.stringify(keys));
      const { source } = known ?? old[0] ?? fresh[0] ?? anyOther;
      const { setBy, reason } = known?.change ?? {};
      return { change: setBy && reason ? { ...change, setBy, reason } : change, keys, source };
    });
    return { node, shown };
  }
}

/** A name made of digits is quoted, so that it does not pass for a position. */
function itemPath(parent: string, key: string, name: string | undefined, item: boolean): string {
  if (name === undefined) return joinPath(parent, key, item);
  return joinPath(parent, name, !/^\d+$/.test(name));
}

/** The path says the name of a new item, so its own line is left out if there are others. */
function withoutName(all: readonly Shown[]): readonly Shown[] {
  const rest = all.filter(({ keys, change }) => keys.join() !== 'name' || !isNil(change.actual));
  return rest.length > 0 ? rest : all;
}
