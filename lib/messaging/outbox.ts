import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Collection } from '../store/collection.ts';
import type { Bus } from './bus.ts';

// A change and its event are stored in one write, and the event is removed once the bus has it. A crash between
// the two repeats an event, under the same ID, but never loses one.

const announcementSchema = z.object({
  type: z.string(),
  detail: z.looseObject({ eventId: z.string() }),
});

export const outboxShape = { revision: z.int(), unannounced: z.array(announcementSchema) };

export type Announcement = z.infer<typeof announcementSchema>;

export interface Announcing {
  id: string;
  revision: number;
  unannounced: Announcement[];
}

/** For a record that can end and begin again: the events that no later one supersedes, and how to shorten them. */
export interface Milestones {
  types: readonly string[];
  abridge: (detail: Announcement['detail']) => Announcement['detail'];
}

const MOST_KEPT_WHOLE = 16;
/** An item holds 400 kB, and one that cannot be written would stop the record's remedies too. */
const MOST_BYTES = 300_000;
const RECORDS_AT_ONCE = 40;

/** Keeps a record that flaps during an outage of the bus within the size of an item, by giving up what says least. */
function compacted(events: Announcement[], milestones: Milestones | undefined): Announcement[] {
  if (events.length <= MOST_KEPT_WHOLE) return events;
  const latest = new Map(events.map((event) => [event.type, event]));
  const isLatest = (event: Announcement) => latest.get(event.type) === event;
  const needed = events.filter((event) => isLatest(event) || milestones?.types.includes(event.type));
  if (!milestones || needed.length <= MOST_KEPT_WHOLE) return needed;

  const kept = needed.map((event) =>
    isLatest(event) ? event : { ...event, detail: milestones.abridge(event.detail) },
  );
  while (Buffer.byteLength(JSON.stringify(kept)) > MOST_BYTES) kept.shift();
  return kept;
}

export function withEvent<Value extends Announcing>(
  record: Value,
  type: string,
  at: number,
  detail: object,
  milestones?: Milestones,
): Value {
  const revision = record.revision + 1;
  const eventId = createHash('sha256').update(`${record.id} ${revision} ${at}`).digest('hex').slice(0, 32);
  const event = { type, detail: { eventId, revision, at: new Date(at).toISOString(), ...detail } };
  return { ...record, revision, unannounced: compacted([...record.unannounced, event], milestones) };
}

export class Announcer {
  readonly #bus: Bus;
  readonly #source: string;
  readonly #cluster: string;

  constructor(bus: Bus, source: string, cluster: string) {
    this.#bus = bus;
    this.#source = source;
    this.#cluster = cluster;
  }

  /**
   * False if it ran out of time. Throws at the first refusal: when the bus is down, each further call would only wait
   * out its deadline.
   */
  async flush<Value extends Announcing>(
    collection: Collection<Value>,
    records: readonly Value[],
    keyOf: (record: Value) => string,
    hasTime = () => true,
  ): Promise<boolean> {
    const waiting = records.filter(({ unannounced }) => unannounced.length > 0);
    for (let start = 0; start < waiting.length; start += RECORDS_AT_ONCE) {
      if (!hasTime()) return false;
      const batch = waiting.slice(start, start + RECORDS_AT_ONCE);
      const events = batch.flatMap(({ unannounced }) => unannounced);
      await this.#publish(events);

      const sent = new Set(events.map(({ detail }) => detail.eventId));
      const withoutSent = (current: Value | undefined) =>
        current && { ...current, unannounced: current.unannounced.filter(({ detail }) => !sent.has(detail.eventId)) };
      await Promise.all(batch.map((record) => collection.update(keyOf(record), withoutSent)));
    }
    return true;
  }

  async #publish(events: readonly Announcement[]): Promise<void> {
    const [undelivered] = await this.#bus.publish(
      events.map(({ type, detail }) => ({
        source: this.#source,
        'detail-type': type,
        detail: { version: 1, cluster: this.#cluster, ...detail },
      })),
    );
    if (undelivered) throw new Error(`could not announce "${undelivered.event['detail-type']}": ${undelivered.reason}`);
  }
}
