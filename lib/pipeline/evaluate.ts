import { historyFormat, openGapFormat } from '../availability/formats.ts';
import { keepDeletions } from '../availability/keep.ts';
import type { HintedChange } from '../availability/moments.ts';
import { recountWindowOf } from '../availability/spells.ts';
import { SECOND_MS } from '../base/time.ts';
import { hasDrillName } from '../coverage/drill.ts';
import { judge } from '../coverage/judge.ts';
import { findingFormat } from '../findings/record.ts';
import { eventSources } from '../messaging/bus.ts';
import { hint, NODES_WORTH_A_SWEEP, type Hint } from '../messaging/hints.ts';
import { observing, type Observation } from '../reconcile/observations.ts';
import type { Evaluator, Pipeline } from '../reconcile/ports.ts';
import { runExclusively } from '../reconcile/queue-runner.ts';
import { failedStartsIn } from '../safety/breaker.ts';
import { Controls } from '../safety/controls.ts';
import { ExpiryWatch } from '../store/expired.ts';
import { checkRollouts, type RolloutCheck } from './check-rollouts.ts';
import { checkExposure, type ExposureCheck } from './exposure-checks.ts';
import { Heartbeats, summaryOf } from './heartbeats.ts';
import { lookAt } from './look.ts';
import { recall } from './memory.ts';
import { queueOutageSweep } from './outage-sweeps.ts';
import { reconcile } from './reconcile.ts';
import { nextCheckOf, queueRolloutChecks } from './rollout-checks.ts';
import { checkForWorkloads } from './workload-checks.ts';

const NEXT_SWEEP_AFTER_MS = 5 * SECOND_MS;
const GATHER_REQUESTS_MS = 4 * SECOND_MS;

/** Every node that comes and goes leaves items in these, and every sweep lists them whole. */
export const SWEPT_PARTITIONS = [findingFormat, openGapFormat, historyFormat].map(({ partition }) => partition);

/** False if it left some of its writes to another sweep. */
async function sweepOnce(
  observation: Observation,
  changes: readonly HintedChange[],
  pipeline: Pipeline,
): Promise<boolean> {
  const { table, settings, log, now } = pipeline;
  const { at } = observation;
  const view = await pipeline.cluster.readFleet();
  const recollection = await recall(view, at, pipeline);
  const forwarderOutages = await new Heartbeats(table).forwarderOutages(at);
  const options = { memory: recollection.memory, forwarderOutages, isContested: await observation.contested() };
  const watched = new ExpiryWatch(table, SWEPT_PARTITIONS, now);
  const judgement = judge(view, settings, at, recollection.memory);
  const { open, isFinished } = await reconcile(judgement, { ...pipeline, table: watched }, options, changes);
  const size = { nodes: view.nodes.length, pods: view.pods.length };
  if (!isFinished) {
    log.info('sweep left writes to the next', { ...size, ms: now() - at });
    return false;
  }

  await recollection.save();
  for (const warning of judgement.warnings) log.warn('an annotation or a setting cannot be used', { warning });
  const failedStarts = await failedStartsIn(judgement, settings, table);
  const summary = summaryOf(judgement, await new Controls(table).inForce(at), settings, failedStarts);
  for (const warning of summary.warnings) log.warn('a name matches nothing', { warning });
  pipeline.meter.swept(judgement, open, failedStarts);
  await new Heartbeats(table).record('sweep', at, {
    everyMs: settings.pipeline.sweepEvery,
    unjudged: judgement.unjudged.length,
    summary,
  });
  // Only a sweep on record makes copies of its request idle. One that failed would multiply them with each retry.
  await queueOutageSweep(forwarderOutages, at, pipeline);
  await watched.removeExpired().catch((error: unknown) => log.warn('expired items are left to DynamoDB', { error }));
  log.info('sweep finished', { ...size, ms: now() - at });
  return true;
}

/** All requests of the next few seconds share one message, or thousands would be requeued until the sweep ends. */
async function sweepLater(requestedAt: number, { table, hints, settings, now }: Pipeline): Promise<void> {
  const heartbeats = new Heartbeats(table);
  if (((await heartbeats.last('next-sweep')) ?? -Infinity) > requestedAt) return;
  const until = now() + GATHER_REQUESTS_MS;
  const message = hint('evaluate', settings.cluster, 'Sweep Due', { requestedAt: until });
  await hints.send([{ message, delayMs: NEXT_SWEEP_AFTER_MS }]);
  // Recorded last, so that no request is dropped for a message that was never sent.
  await heartbeats.record('next-sweep', until);
}

async function sweep(requestedAt: number, changes: readonly HintedChange[], pipeline: Pipeline): Promise<void> {
  const keepTimes = () => keepDeletions(changes, pipeline.now(), pipeline);
  if (((await new Heartbeats(pipeline.table).last('sweep')) ?? -Infinity) > requestedAt) return keepTimes();
  // A sweep that is running may have read the cluster before whatever prompted this one, so this one is not dropped.
  const putOff = () => sweepLater(requestedAt, pipeline).then(keepTimes);
  const run = async () => {
    const isFinished = await observing(undefined, pipeline, (observation) => sweepOnce(observation, changes, pipeline));
    if (!isFinished) await putOff();
  };
  // A sweep that outlasts its lease may overlap the next. That costs reads and writes, and gives no wrong result.
  await runExclusively({ lock: 'sweep', run, putOff }, pipeline);
}

async function noteHeartbeat(sentAt: number, { table, meter, settings }: Pipeline): Promise<void> {
  await new Heartbeats(table).recordForwarder(sentAt, recountWindowOf(settings));
  meter.heardForwarder();
}

/** A deleted object cannot say when it went, so the record takes that from the hint. */
function changeIn({ 'detail-type': type, time, detail }: Hint, receivedAt: number): HintedChange[] {
  if (type !== 'Node Changed' && type !== 'Pod Changed' && type !== 'DaemonSet Changed') return [];
  return [{ ...detail, at: Date.parse(time ?? '') || receivedAt, isDeletion: detail.changed.includes('deleted') }];
}

/** The sweeps that `evaluate` itself asks for all carry a time. */
const isScheduled = (each: Hint) =>
  each['detail-type'] === 'Sweep Due' && each.source === eventSources.evaluate && each.detail.requestedAt === undefined;

/** Looks wherever a batch of hints points, with one set of reads for all of them. */
export async function evaluate(hints: readonly Hint[], pipeline: Evaluator): Promise<void> {
  const receivedAt = pipeline.now();
  const changes = hints.flatMap((each) => changeIn(each, receivedAt));
  const nodes = new Set<string>();
  const awaitingWorkloads = new Set<string>();
  const exposureChecks: ExposureCheck[] = [];
  const rolloutChecks: RolloutCheck[] = [];
  const sweepRequests: number[] = [];
  const requestSweep = (at: number) => sweepRequests.push(at);

  for (const each of hints) {
    if (each['detail-type'] === 'Heartbeat') await noteHeartbeat(Date.parse(each.time ?? '') || receivedAt, pipeline);
    else if (each['detail-type'] === 'Sweep Due') sweepRequests.push(each.detail.requestedAt ?? receivedAt);
    else if (each['detail-type'] === 'Exposure Check Due') exposureChecks.push(each.detail);
    else if (each['detail-type'] === 'Rollout Check Due') rolloutChecks.push(each.detail);
    else if (each['detail-type'] === 'Recheck Due' && each.detail.isForWorkload)
      awaitingWorkloads.add(each.detail.node);
    else if ('node' in each.detail) nodes.add(each.detail.node);
    else sweepRequests.push(receivedAt);
  }

  if (hints.some((each) => each['detail-type'] === 'Resync Needed')) {
    await new Heartbeats(pipeline.table).record('resync', receivedAt);
  }
  if (hints.some(isScheduled)) await new Heartbeats(pipeline.table).record('schedule', receivedAt);
  if (changes.some(({ daemonSet }) => hasDrillName(daemonSet))) {
    await new Heartbeats(pipeline.table).record('drill', receivedAt);
  }

  const revised = hints.flatMap(({ 'detail-type': type, detail }) =>
    type === 'DaemonSet Changed' && detail.changed.includes('generation') ? detail.daemonSet : [],
  );
  if (nodes.size >= NODES_WORTH_A_SWEEP) sweepRequests.push(receivedAt);
  try {
    await queueRolloutChecks(
      revised.map((id) => nextCheckOf(id, receivedAt)),
      pipeline,
    );
    if (nodes.size > 0 && nodes.size < NODES_WORTH_A_SWEEP)
      await lookAt([...nodes], { changes, requestSweep }, pipeline);
    await checkRollouts(rolloutChecks, requestSweep, pipeline);
    if (awaitingWorkloads.size > 0) await checkForWorkloads([...awaitingWorkloads], pipeline);
    for (const check of exposureChecks) await checkExposure(check, pipeline);
  } finally {
    if (sweepRequests.length > 0) await sweep(Math.max(...sweepRequests), changes, pipeline);
  }
}
