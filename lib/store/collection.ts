import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Item, Table } from './table.ts';

/** One kind of record: where it is kept, what it looks like, and for how long. */
export interface Format<Value> {
  partition: string;
  schema: z.ZodType<Value>;
  discardAfter?(value: Value): number | undefined;
}

export interface Seen<Value> {
  value?: Value;
  etag?: string;
}

export interface Update<Value> {
  before: Value | undefined;
  after: Value;
}

const WRITE_ATTEMPTS = 25;
const BACKOFF_STEP_MS = 10;

export class Collection<Value> {
  readonly #table: Table;
  readonly #format: Format<Value>;

  constructor(table: Table, format: Format<Value>) {
    this.#table = table;
    this.#format = format;
  }

  async get(key: string): Promise<Value | undefined> {
    return (await this.#read(key)).value;
  }

  /** Throws if any record cannot be read: it may be the very one that forbids a change. */
  async list(keyPrefix = ''): Promise<Value[]> {
    const items = await this.#table.list(this.#format.partition, keyPrefix);
    return items.map((item) => this.#open(item).value);
  }

  /** The records that can be read. Each can be handed to `update`, to save reading it again. */
  async snapshot(
    keyPrefix: string,
    onUnreadable: (key: string, error: unknown) => void,
  ): Promise<Required<Seen<Value>>[]> {
    const items = await this.#table.list(this.#format.partition, keyPrefix);
    return items.flatMap((item) => {
      try {
        return this.#open(item);
      } catch (error) {
        onUnreadable(item.key, error);
        return [];
      }
    });
  }

  /**
   * Changes one record atomically. `change` runs again on the newer record whenever another writer came first, so it
   * must have no effects. When it returns nothing, nothing is written and nothing is returned.
   */
  async update(
    key: string,
    change: (current: Value | undefined) => Value | undefined,
    lastSeen?: Seen<Value>,
  ): Promise<Update<Value> | undefined> {
    let seen = lastSeen ?? (await this.#read(key));
    for (let attempt = 1; attempt <= WRITE_ATTEMPTS; attempt++) {
      const after = change(seen.value);
      if (after === undefined) return undefined;
      if (await this.#table.put(this.#seal(key, after), seen.etag)) return { before: seen.value, after };
      await sleep(Math.random() * attempt * BACKOFF_STEP_MS);
      seen = await this.#read(key);
    }
    throw new Error(`gave up on ${this.#format.partition} ${key}: others wrote to it ${WRITE_ATTEMPTS} times in a row`);
  }

  async #read(key: string): Promise<Seen<Value>> {
    const item = await this.#table.get(this.#format.partition, key);
    return item ? this.#open(item) : {};
  }

  #open({ partition, key, etag, json }: Item): Required<Seen<Value>> {
    const result = this.#format.schema.safeParse(JSON.parse(json));
    if (!result.success) {
      throw new Error(
        `cannot read ${partition} ${key}; a later release may have written it. ${z.prettifyError(result.error)}`,
      );
    }
    return { value: result.data, etag };
  }

  #seal(key: string, value: Value): Item {
    const { partition } = this.#format;
    const discardAfter = this.#format.discardAfter?.(value);
    return { partition, key, etag: randomUUID(), json: JSON.stringify(value), discardAfter };
  }
}
