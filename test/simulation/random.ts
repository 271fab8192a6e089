/** Seeded pseudo-random choices (a Weyl sequence through an integer hash). */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = Math.imul(seed, 0x2c1b3c6d) ^ 0x5bd1e995;
  }

  /** In [0, 1), like `Math.random`. */
  readonly next = (): number => {
    let x = (this.#state = (this.#state + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x21f0aaad);
    x = Math.imul(x ^ (x >>> 15), 0x735a2d97);
    return ((x ^ (x >>> 15)) >>> 0) / 2 ** 32;
  };

  /** Both ends are included. */
  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)];
  }

  /** Each choice with this probability. */
  some<T>(choices: readonly T[], probability: number): T[] {
    return choices.filter(() => this.chance(probability));
  }

  weighted<K extends string>(weights: Readonly<Record<K, number>>): K {
    const choices = Object.keys(weights) as K[];
    let left = this.next() * choices.reduce((sum, choice) => sum + weights[choice], 0);
    return choices.find((choice) => (left -= weights[choice]) < 0) ?? choices[0];
  }
}
