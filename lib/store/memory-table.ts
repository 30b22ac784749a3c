import type { Item, Table } from './table.ts';

const addressOf = (partition: string, key: string) => `${partition}\n${key}`;

export class MemoryTable implements Table {
  readonly #items = new Map<string, Item>();

  get(partition: string, key: string): Promise<Item | undefined> {
    return Promise.resolve(this.#items.get(addressOf(partition, key)));
  }

  list(partition: string, keyPrefix: string): Promise<Item[]> {
    const items = [...this.#items.values()].filter(
      (item) => item.partition === partition && item.key.startsWith(keyPrefix),
    );
    return Promise.resolve(items.sort((a, b) => (a.key < b.key ? -1 : 1)));
  }

  put(item: Item, replacing: string | undefined): Promise<boolean> {
    const address = addressOf(item.partition, item.key);
    const unchanged = this.#items.get(address)?.etag === replacing;
    if (unchanged) this.#items.set(address, item);
    return Promise.resolve(unchanged);
  }
}
