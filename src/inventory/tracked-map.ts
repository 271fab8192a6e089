import { isDeepStrictEqual } from 'node:util';

/** A map that remembers which keys have really changed. */
export class TrackedMap<K, V> {
  readonly #values = new Map<K, V>();
  readonly #changed = new Set<K>();

  get size(): number {
    return this.#values.size;
  }

  get dirty(): boolean {
    return this.#changed.size > 0;
  }

  get(key: K): V | undefined {
    return this.#values.get(key);
  }

  set(key: K, value: V | undefined): void {
    if (isDeepStrictEqual(this.#values.get(key), value)) return;
    if (value === undefined) this.#values.delete(key);
    else this.#values.set(key, value);
    this.#changed.add(key);
  }

  /** Sets a value that the store already has, without marking it as changed. */
  load(key: K, value: V | null): void {
    if (value === null) this.#values.delete(key);
    else this.#values.set(key, value);
  }

  values(): V[] {
    return [...this.#values.values()];
  }

  all(): [K, V][] {
    return [...this.#values];
  }

  /** The changes since the last call, with null for a removal. */
  take(): [K, V | null][] {
    const changes = [...this.#changed].map((key): [K, V | null] => [
      key,
      this.#values.get(key) ?? null,
    ]);
    this.#changed.clear();
    return changes;
  }
}
