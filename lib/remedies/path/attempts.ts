import * as z from 'zod';
import { DAY_MS } from '../../coverage/time.ts';
import { findingKey, nodePrefix, prefixOfNeighbours } from '../../pipeline/finding-record.ts';
import { findingSchema } from '../../pipeline/finding.ts';
import { outboxShape, withNews } from '../../pipeline/outbox.ts';
import { Collection, type Format } from '../../store/collection.ts';
import type { Table } from '../../store/table.ts';

// rehearsed, refused: nothing was done. Lifting a cordon goes from started to undone or overtaken.
// proposed ─▶ approved ─▶ started ─▶ applied ─▶ verified | ineffective | overtaken
//    └───────────┴─▶ denied | expired | stale     └─▶ failed
const states = z.enum([
  'rehearsed',
  'refused',
  'proposed',
  'approved',
  'denied',
  'expired',
  'stale',
  'started',
  'applied',
  'verified',
  'ineffective',
  'overtaken',
  'failed',
  'undone',
]);

/** An attempt as people and programs meet it: in `history -o json` and on the bus. */
export const publicAttemptSchema = z.object({
  id: z.string(),
  state: states,
  actor: z.string(),
  remedies: z.array(z.string()),
  changes: z.array(z.string()),
  risk: z.string(),
  target: z.record(z.string(), z.string()),
  refusals: z.array(z.object({ guard: z.string(), because: z.string() })),
  approval: z.object({ id: z.string(), expiresAt: z.iso.datetime(), decidedBy: z.string().optional() }).optional(),
  result: z.string().optional(),
});

const attemptSchema = publicAttemptSchema.extend({
  version: z.literal(1),
  sequence: z.int(),
  impact: z.enum(['nudge', 'disruption', 'containment']),
  /** Its risk says that there is no proof. */
  inDoubt: z.boolean().optional(),
  /** Why: the finding as it was just before. */
  finding: findingSchema,
  /** Tells this opening of the finding from earlier ones. */
  openedAt: z.number(),
  recordedAt: z.number(),
  madeAt: z.number().optional(),
  verifyBy: z.number().optional(),
  ...outboxShape,
});

export type Attempt = z.infer<typeof attemptSchema>;
export type NewAttempt = Omit<Attempt, 'version' | 'id' | 'sequence' | 'revision' | 'unannounced'>;

export const isRequest = ({ state }: Attempt): boolean => state === 'proposed' || state === 'approved';
/** `started` counts: its worker may have been killed just after making the change. */
export const isAwaitingProof = ({ state, verifyBy }: Attempt): boolean =>
  verifyBy !== undefined && (state === 'started' || state === 'applied');

export const attemptFormat: Format<Attempt> = {
  partition: 'attempts',
  schema: attemptSchema,
  discardAfter: ({ recordedAt }) => recordedAt + 90 * DAY_MS,
};

export const attemptKey = ({ finding, sequence }: Attempt): string =>
  `${findingKey(finding.id)} ${String(sequence).padStart(6, '0')}`;

export const attemptEventType = (state: Attempt['state']): string =>
  `Attempt ${state.charAt(0).toUpperCase()}${state.slice(1)}`;

const announce = (attempt: Attempt, at: number) =>
  withNews(attempt, attemptEventType(attempt.state), at, {
    attempt: publicAttemptSchema.parse(attempt),
    finding: attempt.finding,
  });

export function following(previous: Attempt | undefined, fields: NewAttempt): Attempt {
  const sequence = (previous?.sequence ?? 0) + 1;
  return { ...fields, version: 1, id: `${fields.finding.id}#${sequence}`, sequence, revision: 0, unannounced: [] };
}

/** The record of who changed what, why, and what came of it. */
export class Attempts {
  readonly collection: Collection<Attempt>;

  constructor(table: Table) {
    this.collection = new Collection(table, attemptFormat);
  }

  /** Oldest first. */
  of(findingId: string): Promise<Attempt[]> {
    return this.collection.list(`${findingKey(findingId)} `);
  }

  /** Those of every finding on the same node. */
  around(findingId: string): Promise<Attempt[]> {
    return this.collection.list(prefixOfNeighbours(findingId));
  }

  onNode(name: string): Promise<Attempt[]> {
    return this.collection.list(nodePrefix(name));
  }

  // Both writes return nothing if another worker came first. So of two that reach the same decision only one goes on,
  // even if a lease ran out under it.

  async append(attempt: Attempt): Promise<Attempt | undefined> {
    const record = announce(attempt, attempt.recordedAt);
    return (await this.collection.update(attemptKey(record), (taken) => (taken ? undefined : record), {}))?.after;
  }

  async advance(attempt: Attempt, changes: Partial<NewAttempt>, at: number): Promise<Attempt | undefined> {
    const update = await this.collection.update(attemptKey(attempt), (current) =>
      current?.revision === attempt.revision ? announce({ ...current, ...changes }, at) : undefined,
    );
    return update?.after;
  }
}
