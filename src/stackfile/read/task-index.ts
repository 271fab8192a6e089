import { formatSite, type Site } from '../../core/site.js';
import { addTo } from '../../core/objects.js';
import { suggest } from '../../core/text.js';
import { findCycle } from '../../graph/cycles.js';
import type { Task } from '../../model/task.js';
import type { Mistakes } from './error-collector.js';
import type { YamlNode } from '../yaml/nodes.js';

/** Each suggestion compares with every key, which a file full of mistakes could make slow. */
const MAX_SUGGESTIONS = 100;
const MAX_CYCLES = 25;

/** The tasks of a file by key, and the references between them. */
export class TaskIndex {
  /** False until the tasks are read, which is after names, connections and the inventory. */
  open = false;
  readonly #mistakes: Mistakes;
  readonly #declared = new Map<string, { task: Task | undefined; site: Site }>();
  readonly #edges = new Map<string, { to: string; site: Site }[]>();
  readonly #doubts: ((key: string) => boolean)[] = [];
  #misses = 0;

  constructor(mistakes: Mistakes) {
    this.#mistakes = mistakes;
  }

  /** False if the key is taken. A task that is too faulty to make still holds its key. */
  declare(key: string, site: Site, task: Task | undefined): boolean {
    const earlier = this.#declared.get(key);
    if (!earlier) this.#declared.set(key, { task, site });
    else {
      const detail = `A task with this key is declared at ${formatSite(earlier.site)}.`;
      this.#mistakes.add({ site }, detail, 'Rename one, or merge them.', 'DUPLICATE_TASK');
    }
    return !earlier;
  }

  /** A mistake hides some keys. A reference that `mayBe` one of them is not a second mistake. */
  doubt(mayBe: (key: string) => boolean): void {
    this.#doubts.push(mayBe);
  }

  refer(key: string, at: YamlNode): Task | undefined {
    const mistakes = this.#mistakes;
    const found = this.#declared.get(key);
    if (found && mistakes.task !== undefined)
      addTo(this.#edges, mistakes.task, { to: key, site: at.site });
    if (found || this.#doubts.some((mayBe) => mayBe(key))) return found?.task;
    if (!this.open)
      return mistakes.add(
        at,
        'No task can be referred to here.',
        'Write the value out, or use a variable.',
      );
    return mistakes.add(
      at,
      `There is no task ${key} in the stack.`,
      this.#advice(key),
      'NOT_IN_STACK',
    );
  }

  #advice(key: string): string | undefined {
    if (this.#misses++ >= MAX_SUGGESTIONS) return undefined;
    const keys = [...this.#declared.keys()];
    const longer = keys.find(
      (one) => one.startsWith(`${key}@`) || one.slice(one.indexOf('/') + 1) === key,
    );
    return longer === undefined ? suggest(key, keys) : `Did you mean ${longer}?`;
  }

  /** Reports cycles that share no task, each at a reference that closes it. */
  reportCycles(): void {
    const mistakes = this.#mistakes;
    const edgesOf = new Map(
      [...this.#edges].map(([key, edges]) => [key, edges.map(({ to }) => to)]),
    );
    for (let count = 0; count < MAX_CYCLES; count++) {
      const cycle = findCycle([...edgesOf.keys()], (key) => edgesOf.get(key) ?? []);
      if (!cycle) return;
      const keys = [...cycle, cycle[0]!];
      const shown = keys.length > 24 ? [...keys.slice(0, 20), '…', ...keys.slice(-2)] : keys;
      mistakes.task = keys[0];
      mistakes.add(
        this.#edges.get(keys[0]!)!.find(({ to }) => to === keys[1])!,
        `Each of these waits for the next: ${shown.join(' → ')}.`,
        'Remove one of the references, outputs or after options that join them.',
        'CYCLE',
      );
      for (const key of cycle) edgesOf.delete(key);
    }
  }
}
