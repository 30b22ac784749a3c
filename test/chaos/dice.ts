import { hash } from 'node:crypto';

/** The same seed gives the same throws. */
export class Dice {
  readonly #seed: string;
  #throws = 0;

  constructor(...seed: (string | number)[]) {
    this.#seed = seed.join(' ');
  }

  /** From 0 up to, but not including, `limit`. */
  below(limit: number): number {
    return (hash('sha256', `${this.#seed} ${this.#throws++}`, 'buffer').readUInt32BE() / 2 ** 32) * limit;
  }

  chance(odds: number): boolean {
    return this.below(1) < odds;
  }

  oneOf<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.below(items.length))];
  }

  shuffled<Item>(items: readonly Item[]): Item[] {
    const ranked = items.map((item) => ({ item, rank: this.below(1) }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}
