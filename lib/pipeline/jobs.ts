import { z } from 'zod';

/** A reason to look at a finding, never permission to act on it. */
export const jobSchema = z.object({
  version: z.literal(1),
  cluster: z.string(),
  kind: z.literal('remediate'),
  finding: z.string().max(1000),
  /** The finding's `jobDueAt` when this was queued. If that has moved on, a later job has taken this one's place. */
  dueAt: z.number().optional(),
});

export type Job = z.infer<typeof jobSchema>;

export const remediationJob = (cluster: string, finding: string, dueAt?: number): Job => ({
  version: 1,
  cluster,
  kind: 'remediate',
  finding,
  dueAt,
});
