import { z } from 'zod';
import { DAY_MS } from '../../coverage/time.ts';
import { findingSchema } from '../../pipeline/finding.ts';
import { outboxShape, withNews } from '../../pipeline/outbox.ts';
import { Collection, type Format } from '../../store/collection.ts';
import type { Table } from '../../store/table.ts';

export const attemptSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  sequence: z.int(),
  /** Why: the finding as it was just before. */
  finding: findingSchema,
  /** Tells this opening of the finding from earlier ones. */
  openedAt: z.number(),
  actor: z.string(),
  remedies: z.array(z.string()),
  changes: z.array(z.string()),
  state: z.enum(['rehearsed', 'refused', 'started', 'applied', 'verified', 'ineffective', 'failed']),
  refusals: z.array(z.object({ guard: z.string(), because: z.string() })),
  result: z.string().optional(),
  startedAt: z.number(),
  verifyBy: z.number().optional(),
  ...outboxShape,
});

export type Attempt = z.infer<typeof attemptSchema>;
export type NewAttempt = Omit<Attempt, 'version' | 'id' | 'sequence' | 'revision' | 'unannounced'>;

/** `started` counts: its worker may have been killed just after making the change. */
export const isAwaitingProof = ({ state }: Attempt): boolean => state === 'started' || state === 'applied';
export const wasMade = ({ state }: Attempt): boolean => state !== 'rehearsed' && state !== 'refused';

export const attemptFormat: Format<Attempt> = {
  partition: 'attempts',
  schema: attemptSchema,
  discardAfter: ({ startedAt }) => startedAt + 90 * DAY_MS,
};

function announce(attempt: Attempt, at: number): Attempt {
  const { id, state, actor, remedies, changes, refusals, result, finding } = attempt;
  const type = `Attempt ${state.charAt(0).toUpperCase()}${state.slice(1)}`;
  return withNews(attempt, type, at, { attempt: { id, state, actor, remedies, changes, refusals, result }, finding });
}

/** The record of who changed what, why, and what came of it. */
export class Attempts {
  readonly collection: Collection<Attempt>;

  constructor(table: Table) {
    this.collection = new Collection(table, attemptFormat);
  }

  /** Oldest first. */
  of(findingId: string): Promise<Attempt[]> {
    return this.collection.list(`${findingId} `);
  }

  /**
   * Returns nothing if another attempt has followed `previous` meanwhile. So of two workers that reach the same
   * decision only one goes on, even if a lease ran out under it.
   */
  async append(attempt: NewAttempt, previous: Attempt | undefined): Promise<Attempt | undefined> {
    const sequence = (previous?.sequence ?? 0) + 1;
    const id = `${attempt.finding.id} ${String(sequence).padStart(6, '0')}`;
    const record = announce({ ...attempt, version: 1, id, sequence, revision: 0, unannounced: [] }, attempt.startedAt);
    return (await this.collection.update(id, (taken) => (taken ? undefined : record), {}))?.after;
  }

  async advance(attempt: Attempt, state: Attempt['state'], at: number, result?: string): Promise<Attempt> {
    const update = await this.collection.update(attempt.id, (current) =>
      current && isAwaitingProof(current) ? announce({ ...current, state, result }, at) : undefined,
    );
    return update?.after ?? attempt;
  }
}
