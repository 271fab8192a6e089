import { combine, messageOf, TrueupError, type ErrorCode } from '../../core/errors.js';
import { byText } from '../../core/objects.js';
import type { Site } from '../../core/site.js';
import { suggest } from '../../core/text.js';
import { inFileTerms } from '../format/syntax.js';
import { isNull, shownKey, type YamlMap, type YamlNode } from '../yaml/nodes.js';

interface HasSite {
  readonly site: Site;
}

export type Members = ReadonlyMap<string, YamlNode>;

const MAX_ERRORS = 1000;

const lowerFirst = (text: string): string => text.charAt(0).toLowerCase() + text.slice(1);

/** Collects the errors of a file, so that all are reported at once. It also checks the shape of nodes. */
export class ErrorCollector {
  /** The key of the task that is being read, if one is. */
  task: string | undefined;
  /** Counts every error added, including one that an alias repeats and that is reported once. */
  count = 0;
  readonly #errors = new Map<string, TrueupError>();
  #stopped: TrueupError | undefined;

  addError(error: TrueupError): undefined {
    if (this.#stopped) throw this.#stopped;
    const key = JSON.stringify([error.site, error.detail]);
    this.count++;
    if (!this.#errors.has(key)) this.#errors.set(key, error);
    if (this.count < MAX_ERRORS) return undefined;
    const detail = `Reading stopped after ${MAX_ERRORS} mistakes.`;
    return this.stop(new TrueupError('LOAD_FAILED', detail, { hint: 'Correct these first.' }));
  }

  /** Throws `reason` with all errors so far. So does each later `add`, so no `attempt` can go on. */
  stop(reason: TrueupError): never {
    throw (this.#stopped ??= combine([reason, ...this.#sorted()]));
  }

  add(
    { site }: HasSite,
    detail: string,
    hint?: string,
    code: ErrorCode = 'INVALID_VALUE',
  ): undefined {
    return this.addError(new TrueupError(code, detail, { site, hint, task: this.task }));
  }

  /** Adds a thrown error, at the site of `at` unless it has a line and column of its own. */
  addThrown(at: HasSite, error: unknown): undefined {
    if (!(error instanceof TrueupError)) return this.add(at, messageOf(error));
    const { code, detail, task, site, cause } = error;
    const hint = error.hint && inFileTerms(error.hint);
    if (site?.column === undefined) return this.add(at, detail, hint, code);
    return this.addError(
      hint === error.hint ? error : new TrueupError(code, detail, { hint, task, site, cause }),
    );
  }

  attempt<T>(at: HasSite, work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      return this.addThrown(at, error);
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

  /** The values of a map that may have only the `known` keys. `what` starts a sentence about the map. */
  members(
    node: YamlNode | undefined,
    what: string,
    known: readonly string[],
    role = `a key of ${lowerFirst(what)}`,
  ): Members {
    const members = new Map<string, YamlNode>();
    for (const [name, { key, value }] of this.entries(node, what)) {
      if (known.includes(name)) members.set(name, value);
      else this.add(key, `${shownKey(name)} is not ${role}.`, suggest(name, known));
    }
    return members;
  }

  /** One of `members`. Adds an error if it is missing. */
  required(node: YamlNode, members: Members, name: string, what: string): YamlNode | undefined {
    const member = members.get(name);
    if (!member && (node.kind === 'map' || isNull(node)))
      this.add(node, `${what} has no ${name}.`, `Add ${name}: to it.`);
    return member;
  }

  /** The entries under the `tasks` of a stack or a scope. A list that was lost must not read as empty. */
  taskList(node: YamlNode, members: Members, owner: 'stack' | 'scope'): readonly YamlNode[] {
    const list = this.required(node, members, 'tasks', `The ${owner}`);
    if (list && isNull(list))
      this.add(list, 'tasks has no value.', `For a ${owner} without any, write tasks: [].`);
    return this.items(list, 'tasks');
  }

  /** Throws all errors as one, sorted by file, line and column. */
  throwIfAny(): void {
    if (this.#stopped) throw this.#stopped;
    if (this.#errors.size > 0) throw combine(this.#sorted());
  }

  #sorted(): TrueupError[] {
    const bySite = ({ site: a }: TrueupError, { site: b }: TrueupError): number =>
      byText(a?.file ?? '', b?.file ?? '') ||
      (a?.line ?? 0) - (b?.line ?? 0) ||
      (a?.column ?? 0) - (b?.column ?? 0);
    return [...this.#errors.values()].sort(bySite);
  }
}
