import { z } from 'zod';
import { drainEventSchema, isDrainNews } from './drains/record.ts';

const envelope = z.object({ version: z.literal(1), cluster: z.string() });

/** It only says that the table has changed, so nothing else of it is read. */
const otherEventSchema = z.object({
  'detail-type': z.string().refine((type) => !isDrainNews(type)),
  detail: z.object({ cluster: z.string() }),
});

export const noticeSchema = z.union([
  envelope.extend({ kind: z.literal('refresh'), dueAt: z.number() }),
  envelope.extend({ kind: z.literal('tick') }),
  drainEventSchema,
  otherEventSchema.transform(({ detail }) => ({ detail })),
]);

export type Notice = z.infer<typeof noticeSchema>;

/** Sent on a schedule. It covers lost events and timers, and silences that end. */
export const tick = (cluster: string): Notice => ({ version: 1, cluster, kind: 'tick' });
