import { nodeInId } from '../coverage/fault.ts';
import { SECOND_MS } from '../coverage/time.ts';
import { Attempts } from '../remedies/path/attempts.ts';
import type { Outcome, RemedyPorts, Ticket } from '../remedies/path/ports.ts';
import { step } from '../remedies/path/step.ts';
import { Collection } from '../store/collection.ts';
import { Leases } from '../store/leases.ts';
import { findingFormat, findingKey, isActive, type FindingRecord } from './finding-record.ts';
import { hint } from './hints.ts';
import { remediationJob, type Job } from './jobs.ts';
import { escalate } from './life.ts';
import type { Pipeline } from './ports.ts';
import { LONGEST_DELAY_MS } from './queue.ts';

type Ports = Pipeline & RemedyPorts;

export const REMEDIATE_TIME_LIMIT_MS = 100 * SECOND_MS;
const BUSY_RETRY_MS = 2 * SECOND_MS;

const ticketFor = (record: FindingRecord): Ticket => ({
  id: record.id,
  rule: record.finding.rule,
  incarnation: record.incarnation,
  openedAt: record.openedAt ?? 0,
  mayAct: record.state === 'open' && record.settlesAt === undefined,
});

const isOwed = (record: FindingRecord | undefined, { dueAt }: Job): record is FindingRecord =>
  record !== undefined && (dueAt === undefined || dueAt === record.jobDueAt);

function afterOutcome(record: FindingRecord, outcome: Outcome, now: number): FindingRecord {
  if (outcome.kind === 'wait') return { ...record, jobDueAt: outcome.until };
  if (record.state !== 'open') return { ...record, jobDueAt: undefined };
  if (outcome.kind === 'exhausted') return escalate({ ...record, jobDueAt: undefined }, outcome.because, now);
  // Due at once, but not queued: the next sweep takes it up, and this chain of messages ends here.
  return { ...record, jobDueAt: now };
}

async function announceAttempts(findingId: string, { table, announcer, log }: Ports): Promise<void> {
  const attempts = new Attempts(table);
  for (const attempt of await attempts.of(findingId)) {
    if (attempt.unannounced.length === 0) continue;
    const { state, remedies, changes, refusals, result } = attempt;
    log.info(`attempt ${state}`, { finding: findingId, attempt: attempt.id, remedies, changes, refusals, result });
    await announcer.flush(attempts.collection, attempt.id, attempt);
  }
}

/** Only `evaluate` resolves a finding, from a read of its own. */
async function askForVerdict({ id }: FindingRecord, { hints, settings }: Ports): Promise<void> {
  const node = nodeInId(id);
  const message =
    node === undefined
      ? hint('remediate', settings.cluster, 'Sweep Due', {})
      : hint('remediate', settings.cluster, 'Recheck Due', { node });
  await hints.send([{ message, delayMs: 0 }]);
}

async function work(record: FindingRecord, findings: Collection<FindingRecord>, ports: Ports): Promise<void> {
  const { id } = record;
  const outcome = await step(ticketFor(record), ports);
  ports.log.info('job finished', { finding: id, outcome });
  await announceAttempts(id, ports);
  if (outcome.kind === 'moot' && isActive(record)) await askForVerdict(record, ports);

  // If the due time has moved, `evaluate` saw something newer and has queued a job of its own.
  const update = await findings.update(findingKey(id), (current) =>
    current && current.jobDueAt === record.jobDueAt ? afterOutcome(current, outcome, ports.now()) : undefined,
  );
  if (!update) return;
  if (outcome.kind === 'wait' && outcome.until - ports.now() <= LONGEST_DELAY_MS) {
    const message = remediationJob(ports.settings.cluster, id, outcome.until);
    await ports.jobs.send([{ message, delayMs: outcome.until - ports.now() }]);
  }
  await ports.announcer.flush(findings, findingKey(id), update.after);
}

/** Takes one step for one finding, holding its node's lease, and queues the next. */
export async function remediate(job: Job, ports: Ports): Promise<void> {
  const findings = new Collection(ports.table, findingFormat);
  const read = () => findings.get(findingKey(job.finding));
  if (!isOwed(await read(), job)) return;

  const lease = `node ${nodeInId(job.finding) ?? job.finding}`;
  const turn = await new Leases(ports.table, ports.now).holding(lease, ports.settings.pipeline.leaseFor, async () => {
    const record = await read();
    if (isOwed(record, job)) await work(record, findings, ports);
  });
  if (turn.kind === 'busy') await ports.jobs.send([{ message: job, delayMs: BUSY_RETRY_MS }]);
}
