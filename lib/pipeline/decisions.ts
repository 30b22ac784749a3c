import { Approvals, type Decision } from '../remedies/path/approvals.ts';
import type { Table } from '../store/table.ts';
import { remediationJob, type Job } from './jobs.ts';
import type { Queue } from './queue.ts';

interface Answer {
  id: string;
  state: 'approved' | 'denied';
  by: string;
  now: number;
}

/** Puts a person's answer on record, and has `remediate` look at it. */
export async function decideAndQueue(
  { id, state, by, now }: Answer,
  { cluster, table, jobs }: { cluster: string; table: Table; jobs: Queue<Job> },
): Promise<Decision> {
  const decision = await new Approvals(table).decide(id, state, by, now);
  if (decision.kind === 'recorded') {
    await jobs.send([{ message: remediationJob(cluster, decision.approval.subject), delayMs: 0 }]);
  }
  return decision;
}
