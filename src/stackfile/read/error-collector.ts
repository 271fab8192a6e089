import { combine, messageOf, TrueupError, type ErrorCode } from '../../core/errors.js';
import { byText } from '../../core/objects.js';
import type { Site } from '../../core/site.js';
import { suggest } from '../../core/text.js';
import { isNull, shownKey, type YamlMap, type YamlNode } from '../yaml/nodes.js';

interface Placed {
  readonly site: Site;
}

export type Members = ReadonlyMap<string, YamlNode>;

/** For the start of a sentence. A bare key keeps its spelling. */
const capital = (what: string): string =>
  what.replace(/^\w(?=\w* )/, (first) => first.toUpperCase());

/** Collects what is wrong with a file, so that all of it is reported at once. */
export class Mistakes {
  /** The key of the task that is being read, if one is. */
  task: string | undefined;
  /** Goes up with each mistake, also with one that an alias repeats. */
  count = 0;
  readonly #errors = new Map<string, TrueupError>();

  keep(error: TrueupError): undefined {
    const key = JSON.stringify([error.site, error.detail]);
    this.count++;
    if (!this.#errors.has(key)) this.#errors.set(key, error);
    return undefined;
  }

  add(
    { site }: Placed,
    detail: string,
    hint?: string,
    code: ErrorCode = 'INVALID_VALUE',
  ): undefined {
    return this.keep(new TrueupError(code, detail, { site, hint, task: this.task }));
  }

  /** Keeps a thrown error as a mistake at `at`, unless it has a column of its own. */
  caught(at: Placed, error: unknown): undefined {
    if (!(error instanceof TrueupError)) return this.add(at, messageOf(error));
    if (error.site?.column !== undefined) return this.keep(error);
    return this.add(at, error.detail, error.hint, error.code);
  }

  attempt<T>(at: Placed, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      return this.caught(at, error);
    }
  }

  /** The entries of a map. A section that is left out or empty has none. */
  entries(node: YamlNode | undefined, what: string): YamlMap['entries'] {
    if (node?.kind === 'map') return node.entries;
    if (node && !isNull(node))
      this.add(node, `${what} must be a map.`, 'Write key: value, with a space after the colon.');
    return new Map();
  }

  items(node: YamlNode | undefined, what: string): readonly YamlNode[] {
    if (node?.kind === 'list') return node.items;
    if (node && !isNull(node))
      this.add(node, `${what} must be a list.`, 'Start each item with a dash and a space.');
    return [];
  }

  /** The values of a map that may have only the `known` keys. */
  members(
    node: YamlNode | undefined,
    what: string,
    known: readonly string[],
    role = `a key of ${what}`,
  ): Members {
    const members = new Map<string, YamlNode>();
    for (const [name, { key, value }] of this.entries(node, capital(what))) {
      if (known.includes(name)) members.set(name, value);
      else this.add(key, `${shownKey(name)} is not ${role}.`, suggest(name, known));
    }
    return members;
  }

  /** A member that must be there. */
  need(node: YamlNode, members: Members, name: string, what: string): YamlNode | undefined {
    const member = members.get(name);
    if (!member && (node.kind === 'map' || isNull(node)))
      this.add(node, `${what} has no ${name}.`, `Add ${name}: to it.`);
    return member;
  }

  /** Throws them all, in the order of the files, if there are any. */
  settle(): void {
    if (this.#errors.size === 0) return;
    const byPlace = ({ site: a }: TrueupError, { site: b }: TrueupError): number =>
      byText(a?.file ?? '', b?.file ?? '') ||
      (a?.line ?? 0) - (b?.line ?? 0) ||
      (a?.column ?? 0) - (b?.column ?? 0);
    throw combine([...this.#errors.values()].sort(byPlace));
  }
}
