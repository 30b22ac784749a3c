import * as z from 'zod';
import { DAY_MS, SECOND_MS } from '../../base/time.ts';
import { DRAIN_REQUEST_SOURCE, drainRequestSchema } from '../../messaging/drain-events.ts';
import { drainJob } from '../../messaging/jobs.ts';
import type { Pipeline } from '../../reconcile/ports.ts';
import { Collection, type Format } from '../../store/collection.ts';
import type { Table } from '../../store/table.ts';
import { drainPrefix, drainsIn, type DrainRecord } from './record.ts';

// No identity of ours may annotate a Node with a request, so one from the bus is kept here. Only the latest for each
// node counts, which makes it a desired state like the annotation, and a late or repeated event harmless.

export const requestEventSchema = z.object({
  id: z.string(),
  time: z.iso.datetime(),
  source: z.literal(DRAIN_REQUEST_SOURCE),
  'detail-type': z.enum(['Drain Requested', 'Undrain Requested']),
  detail: drainRequestSchema,
});

const busRequestSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  wish: z.enum(['drain', 'undrain']),
  at: z.number(),
  by: z.string().optional(),
});

export type BusRequest = z.infer<typeof busRequestSchema>;

export const busRequestFormat: Format<BusRequest> = {
  partition: 'drain-requests',
  schema: busRequestSchema,
  // Longer than a queue keeps a copy of the event, and shorter than the record of the drain that answered it.
  discardAfter: ({ at }) => at + 30 * DAY_MS,
};

export const latestRequestFor = (node: string, table: Table): Promise<BusRequest | undefined> =>
  new Collection(table, busRequestFormat).get(node);

/** Times are in whole seconds, so two of one second have no order. The undrain counts, since it disrupts nothing. */
const outranks = (latest: BusRequest, { id, at, wish }: BusRequest) =>
  latest.id === id || latest.at > at || (latest.at === at && latest.wish === 'undrain' && wish === 'drain');

/** An annotation is a request too. One that is redriven from before it must neither undo nor repeat its drain. */
async function laterDrain(node: string, { at }: BusRequest, table: Table): Promise<DrainRecord | undefined> {
  const drains = await drainsIn(table).list(drainPrefix(node));
  return drains.find(({ via, requestedAt }) => via === 'annotation' && requestedAt >= at + SECOND_MS);
}

export async function acceptRequest(
  { id, time, 'detail-type': type, detail: { cluster, node, requestedBy } }: z.infer<typeof requestEventSchema>,
  { table, jobs, log, now }: Pick<Pipeline, 'table' | 'jobs' | 'log' | 'now'>,
): Promise<void> {
  const request: BusRequest = {
    version: 1,
    id,
    wish: type === 'Drain Requested' ? 'drain' : 'undrain',
    // The sender may set the time, and one in the future would outrank every request until then.
    at: Math.min(Date.parse(time), now()),
    by: requestedBy,
  };
  const later = await laterDrain(node, request, table);
  if (later) {
    log.warn('request refused', { node, request, because: `${later.id} was requested after it was sent` });
    return;
  }
  const update = await new Collection(table, busRequestFormat).update(node, (latest) =>
    latest && outranks(latest, request) ? undefined : request,
  );
  log.info(update ? 'request accepted' : 'request repeated or overtaken', { node, request });
  await jobs.send([{ message: drainJob(cluster, node), delayMs: 0 }]);
}
