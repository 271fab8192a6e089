import { formatSite, type Site } from '../../core/site.js';
import { addTo } from '../../core/objects.js';
import { suggest } from '../../core/text.js';
import { findCycle } from '../../graph/cycles.js';
import { isLookup } from '../../model/declare.js';
import { namesakeHint } from '../../model/identity.js';
import type { Task } from '../../model/task.js';
import { meaningsOf } from '../format/scopes.js';
import type { FileScope } from './composition/file-scope.js';
import type { ErrorCollector } from './error-collector.js';
import type { YamlNode } from '../yaml/nodes.js';

/** Each suggestion compares with every key, which would be slow in a file with thousands of errors. */
const MAX_SUGGESTIONS = 100;
const MAX_CYCLES = 25;

/** The tasks of a file by key, and the references between them. */
export class TaskIndex {
  /** False until the tasks are read, which is after names, connections and the inventory. */
  acceptsReferences = false;
  /** False while a lookup is read. Its references do not count if a scope manages its object. */
  recordsEdges = true;
  readonly #errors: ErrorCollector;
  readonly #declared = new Map<string, { task: Task | undefined; site: Site }>();
  /** Where each scope declares each key, as a task or as a lookup. */
  readonly #slots = new Map<string, Site>();
  readonly #edges = new Map<string, { to: string; site: Site }[]>();
  readonly #ignoredMissing: ((key: string) => boolean)[] = [];
  #suggestions = 0;

  constructor(errors: ErrorCollector) {
    this.#errors = errors;
  }

  /** False if the scope has the key already. A task that could not be constructed still reserves its key. */
  declare(key: string, site: Site, task: Task | undefined, scope: FileScope): boolean {
    const first = this.#declared.get(key);
    const isRead = task !== undefined && isLookup(task);
    // References go to a task that is managed, where there is one.
    if (!first || (first.task && isLookup(first.task) && !isRead))
      this.#declared.set(key, { task, site });
    const slot = scope.parent || isRead ? `${isRead} ${scope.path} ${key}` : key;
    const earlier = this.#slots.get(slot);
    if (!earlier) this.#slots.set(slot, site);
    else {
      const detail = `A task with this key is declared at ${formatSite(earlier)}.`;
      const hint = (task && namesakeHint(task)) ?? 'Rename one, or merge them.';
      this.#errors.add({ site }, detail, hint, 'DUPLICATE_TASK');
    }
    return !earlier;
  }

  /** After an error that leaves some keys unknown: a reference that `matches` is not reported as missing. */
  ignoreMissing(matches: (key: string) => boolean): void {
    this.#ignoredMissing.push(matches);
  }

  /** `connection` is that of the scope in which the reference stands. */
  refer(written: string, at: YamlNode, connection: string | undefined): Task | undefined {
    const errors = this.#errors;
    const meanings = meaningsOf(written, connection);
    const key = meanings.find((one) => this.#declared.has(one)) ?? written;
    const found = this.#declared.get(key);
    if (found && this.recordsEdges && errors.task !== undefined)
      addTo(this.#edges, errors.task, { to: key, site: at.site });
    if (found || this.#ignoredMissing.some((matches) => meanings.some(matches))) return found?.task;
    if (!this.acceptsReferences)
      return errors.add(
        at,
        'No task can be referred to here.',
        'Write the value out, or use a variable.',
      );
    return errors.add(at, `There is no task ${key} in the stack.`, this.#hint(key), 'NOT_IN_STACK');
  }

  #hint(key: string): string | undefined {
    if (this.#suggestions++ >= MAX_SUGGESTIONS) return undefined;
    const keys = [...this.#declared.keys()];
    const longer = keys.find(
      (one) => one.startsWith(`${key}@`) || one.slice(one.indexOf('/') + 1) === key,
    );
    return longer === undefined ? suggest(key, keys) : `Did you mean ${longer}?`;
  }

  /** Reports cycles that share no task, each at a reference that closes it. */
  reportCycles(): void {
    const errors = this.#errors;
    const edgesOf = new Map(
      [...this.#edges].map(([key, edges]) => [key, edges.map(({ to }) => to)]),
    );
    for (let count = 0; count < MAX_CYCLES; count++) {
      const cycle = findCycle([...edgesOf.keys()], (key) => edgesOf.get(key) ?? []);
      if (!cycle) return;
      const keys = [...cycle, cycle[0]!];
      const shown = keys.length > 24 ? [...keys.slice(0, 20), '…', ...keys.slice(-2)] : keys;
      errors.task = keys[0];
      errors.add(
        this.#edges.get(keys[0]!)!.find(({ to }) => to === keys[1])!,
        `Each of these waits for the next: ${shown.join(' → ')}.`,
        'Remove one of the references, outputs or after options that join them.',
        'CYCLE',
      );
      for (const key of cycle) edgesOf.delete(key);
    }
  }
}
