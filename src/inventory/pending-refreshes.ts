import type { Patch } from './entry.js';

type Triggers = Map<string, Set<string>>;

function addTrigger(triggers: Triggers, key: string, trigger: string): void {
  triggers.set(key, (triggers.get(key) ?? new Set<string>()).add(trigger));
}

const rowsOf = (triggers: Triggers): [string, string[]][] =>
  Array.from(triggers, ([key, set]) => [key, [...set].sort()]);

/**
 * By task key, the tasks whose change it has yet to be refreshed for. It tracks additions one by
 * one, so that a task with thousands of triggers is not written whole for each.
 */
export class PendingRefreshes {
  readonly #all: Triggers = new Map();
  readonly #added: Triggers = new Map();
  readonly #cleared = new Set<string>();

  get size(): number {
    return this.#all.size;
  }

  get dirty(): boolean {
    return this.#added.size + this.#cleared.size > 0;
  }

  get(key: string): string[] {
    return [...(this.#all.get(key) ?? [])].sort();
  }

  all(): [string, string[]][] {
    return rowsOf(this.#all);
  }

  add(key: string, trigger: string): void {
    if (this.#all.get(key)?.has(trigger)) return;
    addTrigger(this.#all, key, trigger);
    addTrigger(this.#added, key, trigger);
  }

  clear(key: string): void {
    if (!this.#all.delete(key)) return;
    this.#added.delete(key);
    this.#cleared.add(key);
  }

  /** Applies what the store already has, without marking it as changed. */
  load(owed: Patch['owed'] = {}, alsoOwed: Patch['alsoOwed'] = {}): void {
    for (const key of Object.keys(owed)) this.#all.delete(key);
    for (const [key, triggers] of [...Object.entries(owed), ...Object.entries(alsoOwed)])
      for (const trigger of triggers ?? []) addTrigger(this.#all, key, trigger);
  }

  /** The changes since the last call. The additions come after the clearing. */
  take(): { cleared: [string, null][]; added: [string, string[]][] } {
    const cleared = Array.from(this.#cleared, (key): [string, null] => [key, null]);
    const added = rowsOf(this.#added);
    this.#cleared.clear();
    this.#added.clear();
    return { cleared, added };
  }
}
