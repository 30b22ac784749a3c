import { getOrMake } from '../base/memo.ts';
import type { Item, Table } from './table.ts';

/** The index of the first item that `isBefore` is false for. It must be true for all earlier items, and no later one. */
function boundaryIn(items: readonly Item[], isBefore: (key: string) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    const item = items[middle];
    if (item && isBefore(item.key)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Each partition is kept in the order of its keys, since every finding lists its own records by a prefix. */
export class MemoryTable implements Table {
  readonly #partitions = new Map<string, Item[]>();

  get(partition: string, key: string): Promise<Item | undefined> {
    return Promise.resolve(this.#locate(partition, key).found);
  }

  list(partition: string, keyPrefix: string): Promise<Item[]> {
    const { items, index } = this.#locate(partition, keyPrefix);
    const end = boundaryIn(items, (key) => key < keyPrefix || key.startsWith(keyPrefix));
    return Promise.resolve(items.slice(index, end));
  }

  put(item: Item, replacing: string | undefined): Promise<boolean> {
    const { items, index, found } = this.#locate(item.partition, item.key);
    const unchanged = found?.etag === replacing;
    if (unchanged) items.splice(index, found ? 1 : 0, item);
    return Promise.resolve(unchanged);
  }

  remove({ partition, key, etag }: Item): Promise<void> {
    const { items, index, found } = this.#locate(partition, key);
    if (found?.etag === etag) items.splice(index, 1);
    return Promise.resolve();
  }

  /** Where the key is, or would go. */
  #locate(partition: string, key: string) {
    const items = getOrMake(this.#partitions, partition, () => []);
    const index = boundaryIn(items, (other) => other < key);
    return { items, index, found: items[index]?.key === key ? items[index] : undefined };
  }
}
