/** Values by namespace. Undefined stands for one that ordering cannot know, and so matches any. */
export class ByNamespace<V> {
  readonly #values = new Map<string | undefined, Set<V>>();

  add(namespace: string | undefined, value: V): void {
    this.#values.set(namespace, (this.#values.get(namespace) ?? new Set<V>()).add(value));
  }

  mayBeIn(namespace: string | undefined): V[] {
    const keys = namespace === undefined ? [...this.#values.keys()] : [namespace, undefined];
    return keys.flatMap((key) => [...(this.#values.get(key) ?? [])]);
  }
}
