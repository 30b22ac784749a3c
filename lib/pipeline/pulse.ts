import * as z from 'zod';
import { Collection, type Format } from '../store/collection.ts';
import type { Table } from '../store/table.ts';

const pulseSchema = z.object({ version: z.literal(1), at: z.number() });
const format: Format<z.infer<typeof pulseSchema>> = { partition: 'pulses', schema: pulseSchema };

/**
 * `sweep`: when the last sweep to finish began. `forwarder`: when its last heartbeat arrived. `resync`: when the last
 * request for a resync did, by which `everynode doctor` sees its own event come through.
 */
type Part = 'sweep' | 'forwarder' | 'resync';

/** The latest sign of life from the parts that work on their own. */
export class Pulses {
  readonly #pulses: Collection<z.infer<typeof pulseSchema>>;

  constructor(table: Table) {
    this.#pulses = new Collection(table, format);
  }

  async last(part: Part): Promise<number | undefined> {
    return (await this.#pulses.get(part))?.at;
  }

  async record(part: Part, at: number): Promise<void> {
    await this.#pulses.update(part, (last) => (last && last.at >= at ? undefined : { version: 1, at }));
  }
}
