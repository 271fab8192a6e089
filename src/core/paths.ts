import { TrueupError } from './errors.js';

/**
 * A path names a value in a task's fields: `tags.team`, `ports[http].port`, `args[0]`,
 * `labels["app.kubernetes.io/name"]`. Dots and brackets mean the same when a path is read.
 */

/** An unquoted `*`: any key or position. */
export const ANY: unique symbol = Symbol.for('trueup.anyKey');
export type Segment = string | typeof ANY;

const NAME = /^[A-Za-z_$][\w$-]*$/;
const BARE_ITEM = /^[\w$./:@,+-]+$/;
const SEGMENT = /(?:^|\.)([^.[\]]+)|\[("(?:[^"\\]|\\.)*")\]|\[([^\]"]+)\]/y;

/** Extends a path by a property or map key, or with `item` by a position or item key. */
export function joinPath(parent: string, key: string, item = false): string {
  if (item && BARE_ITEM.test(key)) return `${parent}[${key}]`;
  if (!item && NAME.test(key)) return parent === '' ? key : `${parent}.${key}`;
  return `${parent}[${JSON.stringify(key)}]`;
}

export function parsePath(path: string): Segment[] {
  if (NAME.test(path)) return [path];
  const segments: Segment[] = [];
  SEGMENT.lastIndex = 0;
  do {
    const match = SEGMENT.exec(path);
    const bare = match?.[1] ?? match?.[3];
    const key = bare ?? unquote(match?.[2]);
    if (key === undefined) {
      throw new TrueupError('INVALID_OPTION', `${JSON.stringify(path)} is not a field path.`, {
        hint: 'Write it as a plan does: mode, tags.team, ports[http].port or labels["a.b/c"].',
      });
    }
    segments.push(bare === '*' ? ANY : key);
  } while (SEGMENT.lastIndex < path.length);
  return segments;
}

/** The keys that a path is made of, so the reverse of `joinPath`. Throws if it is not a path. */
export const splitPath = (path: string): string[] =>
  parsePath(path).map((key) => (key === ANY ? '*' : key));

function unquote(quoted: string | undefined): string | undefined {
  try {
    return quoted === undefined ? undefined : (JSON.parse(quoted) as string);
  } catch {
    return undefined;
  }
}

/** Whether `path` is `ancestor` or lies below it. */
export function isWithin(path: readonly Segment[], ancestor: readonly Segment[]): boolean {
  return (
    ancestor.length <= path.length && ancestor.every((key, i) => key === ANY || key === path[i])
  );
}

/** A set of paths as a tree, to be walked in step with a value. */
export class PathTree {
  /** Whether a path ends here. */
  marked = false;
  readonly #children = new Map<Segment, PathTree>();

  static of(paths: readonly string[] | undefined): PathTree | undefined {
    if (!paths || paths.length === 0) return undefined;
    const root = new PathTree();
    for (const path of paths) {
      let node = root;
      for (const key of parsePath(path)) node = node.#ensure(key);
      node.marked = true;
    }
    return root;
  }

  /** The paths that go on through `key`, wildcards included. */
  child(key: Segment): PathTree | undefined {
    const exact = this.#children.get(key);
    const wild = this.#children.get(ANY);
    return exact && wild && exact !== wild
      ? new PathTree().#absorb(exact).#absorb(wild)
      : (exact ?? wild);
  }

  #ensure(key: Segment): PathTree {
    let child = this.#children.get(key);
    if (!child) this.#children.set(key, (child = new PathTree()));
    return child;
  }

  #absorb(other: PathTree): this {
    this.marked ||= other.marked;
    for (const [key, child] of other.#children) this.#ensure(key).#absorb(child);
    return this;
  }
}
