import * as z from 'zod';
import { describeDuration, MINUTE_MS } from '../base/time.ts';
import { nodeInId } from '../coverage/fault.ts';
import { drainSubject } from '../drain/queued/record.ts';
import { drainJob, remediationJob, type Job } from '../messaging/jobs.ts';
import type { Queue } from '../messaging/queue.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { Approvals, type Decision } from '../safety/approvals.ts';
import type { Table } from '../store/table.ts';

interface DecisionInput {
  id: string;
  state: 'approved' | 'denied';
  by: string;
  now: number;
  reason?: string;
}

function jobFor(cluster: string, subject: string): Job {
  const node = nodeInId(subject) ?? '';
  return subject === drainSubject(node) ? drainJob(cluster, node) : remediationJob(cluster, subject);
}

/** Records a person's decision, and queues a job to act on it. */
export async function decideAndQueue(
  { id, state, by, now, reason }: DecisionInput,
  { cluster, table, jobs }: { cluster: string; table: Table; jobs: Queue<Job> },
): Promise<Decision> {
  const decision = await new Approvals(table).decide(id, state, by, now, reason);
  if (decision.kind === 'recorded') {
    await jobs.send([{ message: jobFor(cluster, decision.approval.subject), delayMs: 0 }]);
  }
  return decision;
}

export const denialReason = z.string().trim().max(500, 'expected at most 500 characters');

/** What an operator sends. It names nobody, since a sender could write any name. */
export const sentDecisionSchema = z.object({
  version: z.literal(1),
  cluster: z.string(),
  id: z.string().min(1).max(100),
  state: z.enum(['approved', 'denied']),
  reason: denialReason.optional(),
  /** By the sender's clock. It serves only to recognise a message that was redriven. */
  sentAt: z.number(),
});

export type SentDecision = z.infer<typeof sentDecisionSchema>;

/** What SQS stamps on a message. A redrive makes a new message, with a new time and perhaps another sender. */
interface Stamp {
  /** The unique ID of a user, or that of a role with the session's name. */
  SenderId?: string;
  SentTimestamp?: string;
}

/** A message takes twice this long to become a dead letter, so a clock that is off by less hides no redrive. */
export const LONGEST_CLOCK_SKEW_MS = 5 * MINUTE_MS;

export async function recordSentDecision(
  { cluster, id, state, reason, sentAt }: SentDecision,
  { SenderId, SentTimestamp }: Stamp,
  { table, jobs, log, now }: Pick<Pipeline, 'table' | 'jobs' | 'log' | 'now'>,
): Promise<void> {
  if (!SenderId || !SentTimestamp) throw new Error(`SQS did not say who sent the decision on ${id}, and when`);
  const by = `aws:${SenderId}`;
  const lagMs = Number(SentTimestamp) - sentAt;
  if (lagMs > LONGEST_CLOCK_SKEW_MS) {
    const because = `it was queued ${describeDuration(lagMs)} after it was made: it was redriven, or its sender's clock is slow`;
    log.warn('a decision was refused, and must be made again', { approval: id, state, because });
    return;
  }
  const decision = await decideAndQueue({ id, state, by, now: now(), reason }, { cluster, table, jobs });
  if (decision.kind === 'recorded') log.info(`request ${state}`, { approval: id, by });
  else log.warn('a decision came to nothing', { approval: id, by, because: decision.because });
}
