import { MINUTE_MS, SECOND_MS } from '../base/time.ts';
import { nodeInId } from '../coverage/fault.ts';
import type { Fleet } from '../coverage/fleet.ts';
import type { Node } from '../coverage/model.ts';
import { degraded } from '../coverage/rules/degraded.ts';
import { isForSweeps } from '../coverage/rules/index.ts';
import { isCovered } from '../coverage/service.ts';
import { dueDrainJobs } from '../drain/queued/job.ts';
import { isTelling, SECOND_FAILURE_MS } from '../findings/early.ts';
import { isActive, isProving, type FindingRecord } from '../findings/record.ts';
import { isFailure } from '../findings/spell.ts';
import type { BusEvent } from '../messaging/bus.ts';
import { hint, NODES_WORTH_A_SWEEP } from '../messaging/hints.ts';
import { remediationJob, uncordonJob, type Job } from '../messaging/jobs.ts';
import { deliveredAt, LONGEST_DELAY_MS, type Delayed } from '../messaging/queue.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { isCordonedByUs, needsContainment } from '../remedies/cordon-node.ts';
import { dueAdmitJobs } from '../startup/stand-in.ts';
import type { Update } from '../store/collection.ts';
import { Heartbeats } from './heartbeats.ts';

// Only the writer who changed a due time queues for it, so repeated hints start no second chain of messages.

export type Reconciled = Update<FindingRecord>;

/** Added to the delay. On a slower clock a re-check would find the fault still settling, and queue no other. */
export const CLOCK_SKEW_MS = 100;

function rechecks(reconciled: readonly Reconciled[], { settings, now }: Pipeline): Delayed<BusEvent>[] {
  const due = reconciled.flatMap(({ before, after }) => {
    const { id, settlesAt, finding } = after;
    const provesByComparison = finding.rule === degraded.name && after.restsOnFleet === true && isActive(after);
    const [node, needsSweep] = [nodeInId(id), isForSweeps(finding) || provesByComparison];
    if ((node === undefined && !needsSweep) || settlesAt === undefined || settlesAt === before?.settlesAt) return [];
    return { node, needsSweep, settlesAt };
  });

  return [...Map.groupBy(due, ({ settlesAt }) => settlesAt)].flatMap(([settlesAt, group]) => {
    const nodes = [...new Set(group.flatMap(({ node }) => node ?? []))];
    const messages =
      nodes.length >= NODES_WORTH_A_SWEEP || group.some(({ needsSweep }) => needsSweep)
        ? [hint('evaluate', settings.cluster, 'Sweep Due', { requestedAt: settlesAt })]
        : nodes.map((node) => hint('evaluate', settings.cluster, 'Recheck Due', { node }));
    // The allowance for skew must not push a grace period of fifteen minutes past what the queue can hold back.
    const dueAt = Math.max(settlesAt, Math.min(settlesAt + CLOCK_SKEW_MS, now() + LONGEST_DELAY_MS));
    return messages.flatMap((message) => deliveredAt(dueAt, message, now()));
  });
}

/** Sweeps that the pool's history asks for fall on multiples of this, so that a fleet in trouble shares them. */
const SWEEP_SLOT_MS = 10 * SECOND_MS;
/** By then the node that takes another's place has usually joined. */
const SUCCESSOR_JOINS_MS = 2 * MINUTE_MS;

/** In a large fleet some pod is always failing, and each sweep lists it all. So its slots are longer. */
const NODES_PER_SLOT = 500;
const LONGEST_SLOT_MS = 2 * MINUTE_MS;

async function slotOf({ table }: Pipeline): Promise<number> {
  const nodes = (await new Heartbeats(table).lastSweep())?.summary?.breaker.nodes ?? 0;
  return Math.min(SWEEP_SLOT_MS * Math.max(1, Math.ceil(nodes / NODES_PER_SLOT)), LONGEST_SLOT_MS);
}

const sweepFor = (requestedAt: number, { settings }: Pipeline) =>
  hint('evaluate', settings.cluster, 'Sweep Due', { requestedAt });

/** Each comes in the first slot after its time. */
export async function queueSweepsAt(times: readonly number[], pipeline: Pipeline): Promise<void> {
  if (times.length === 0) return;
  const slotMs = await slotOf(pipeline);
  const slots = new Set(times.map((at) => Math.ceil(at / slotMs) * slotMs));
  await pipeline.hints.send(
    [...slots].flatMap((at) => deliveredAt(at + CLOCK_SKEW_MS, sweepFor(at, pipeline), pipeline.now())),
  );
}

/** Only a sweep has a pool's history, so one is due when a pod begins to fail, or a node leaves without its daemon. */
function comparisonsDue({ before, after }: Reconciled, isSweep: boolean, settings: Pipeline['settings']): number[] {
  const { state, spell, finding, observedAt } = after;
  if (spell?.leftAt !== undefined && before?.spell?.leftAt === undefined && isTelling(spell, settings)) {
    // No look at the successor can show a fault that only sweeps judge.
    return [...(isSweep ? [] : [spell.leftAt]), ...(isForSweeps(spell) ? [spell.leftAt + SUCCESSOR_JOINS_MS] : [])];
  }
  const isNewFailure = isFailure(finding) && finding.pod !== null && before?.finding.cause !== finding.cause;
  if (isSweep || state !== 'settling' || !isNewFailure || spell?.failedAt === undefined) return [];
  return [Math.max(observedAt, spell.failedAt + SECOND_FAILURE_MS)];
}

/** Only a sweep may end these findings, so one is due at once if a daemon now serves or a node has gone. */
function seemsOver(record: FindingRecord, fleet: Fleet, now: number): boolean {
  const placement = fleet.placement(record.finding.daemonSet ?? '', record.finding.node ?? '');
  if (!placement.node) return true;
  const isDue = !isProving(record) || record.inDoubtSince !== undefined || (record.settlesAt ?? Infinity) <= now;
  return isActive(record) && isCovered(placement) && isDue;
}

/** Asks for the sweeps that this observation has shown to be needed before the next on the schedule. */
export async function queueSweeps(
  reconciled: readonly Reconciled[],
  { leftToSweep, nextEarlyAt }: { leftToSweep: readonly FindingRecord[]; nextEarlyAt: number | undefined },
  fleet: Fleet,
  pipeline: Pipeline,
): Promise<void> {
  const { hints, settings, now } = pipeline;
  const isSweep = fleet.view.onlyNodes === undefined;
  const comparisons = reconciled.flatMap((each) => comparisonsDue(each, isSweep, settings));
  await queueSweepsAt([...comparisons, nextEarlyAt ?? []].flat(), pipeline);
  if (leftToSweep.some((record) => seemsOver(record, fleet, now())))
    await hints.send([{ message: sweepFor(now(), pipeline), delayMs: 0 }]);
}

function jobs(reconciled: readonly Reconciled[], isSweep: boolean, { settings, now }: Pipeline): Delayed<Job>[] {
  return reconciled.flatMap(({ before, after: { id, jobDueAt } }) => {
    if (jobDueAt === undefined) return [];
    // An overdue job was lost, or was left for the sweep on purpose. If it is merely late, the copy is dropped.
    const isDue = jobDueAt !== before?.jobDueAt || (isSweep && jobDueAt <= now());
    return isDue ? { message: remediationJob(settings.cluster, id, jobDueAt), delayMs: 0 } : [];
  });
}

export async function queueUncordons(
  reconciled: readonly Reconciled[],
  fleet: Fleet,
  pipeline: Pipeline,
): Promise<void> {
  const { settings, now } = pipeline;
  // A new pod must stay Ready for longer than its predecessor ran before crashing, and only the finding records that.
  const unproven = reconciled.flatMap(({ after }) =>
    isProving(after) && settings.criticalDaemonSets.includes(after.finding.daemonSet ?? '') ? after.finding.node : [],
  );
  const isContained = (node: Node) => unproven.includes(node.name) || needsContainment(node, fleet, settings, now());
  const free = fleet.view.nodes.filter((node) => isCordonedByUs(node) && !(node.cordoned && isContained(node)));
  await pipeline.jobs.send(free.map(({ name }) => ({ message: uncordonJob(settings.cluster, name), delayMs: 0 })));
}

export async function queueFollowUps(
  reconciled: readonly Reconciled[],
  fleet: Fleet,
  pipeline: Pipeline,
): Promise<void> {
  const isSweep = fleet.view.onlyNodes === undefined;
  await Promise.all([
    pipeline.hints.send(rechecks(reconciled, pipeline)),
    pipeline.jobs.send(jobs(reconciled, isSweep, pipeline)),
    pipeline.jobs.send(
      dueAdmitJobs(
        reconciled.map(({ after }) => after),
        fleet,
        pipeline.settings,
      ),
    ),
    dueDrainJobs(fleet.view, pipeline).then((drains) => pipeline.jobs.send(drains)),
  ]);
}
