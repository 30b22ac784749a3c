// No hint tells of a workload, and a node can come and go between two sweeps. So a new node that a daemon is kept off is
// read again until a sweep has found one there. That writes nothing, since the taint may only be one that a healthy node starts with.

import type { HintedChange } from '../availability/moments.ts';
import { SECOND_MS } from '../base/time.ts';
import { Fleet } from '../coverage/fleet.ts';
import { isAgentKeptOff, isSettledWorker, mayRunOn } from '../coverage/gaps.ts';
import type { DaemonSet, Node } from '../coverage/model.ts';
import { isUserWorkload } from '../coverage/predicates.ts';
import { isDeclared, isRequiredOn } from '../coverage/required.ts';
import { hint } from '../messaging/hints.ts';
import { LONGEST_DELAY_MS } from '../messaging/queue.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { queueSweepsAt } from './follow-ups.ts';
import { Heartbeats } from './heartbeats.ts';

const SOONEST_CHECK_MS = 10 * SECOND_MS;

/** An older node is left to the sweeps on the schedule. */
function isNewAndSkipped(node: Node, fleet: Fleet, { settings, now }: Pipeline): boolean {
  if (node.ignored || !isSettledWorker(node, settings)) return false;
  if (now() >= (node.ready?.since ?? node.createdAt) + settings.pipeline.sweepEvery) return false;
  const isWanted = (daemonSet: DaemonSet) =>
    isDeclared(daemonSet, settings)
      ? isRequiredOn(daemonSet, node, settings)
      : isAgentKeptOff(daemonSet, node, { fleet, settings });
  return fleet.view.daemonSets.some(
    (each) => !each.ignored && isWanted(each) && !mayRunOn(fleet.placement(each.id, node.name), settings),
  );
}

async function checkLater(nodes: readonly Node[], { hints, settings, now }: Pipeline): Promise<void> {
  const checks = nodes.map(({ name, ready, createdAt }) => ({
    message: hint('evaluate', settings.cluster, 'Recheck Due', { node: name, isForWorkload: true }),
    delayMs: Math.min(Math.max(SOONEST_CHECK_MS, (now() - (ready?.since ?? createdAt)) / 2), LONGEST_DELAY_MS),
  }));
  if (checks.length > 0) await hints.send(checks);
}

/** A sweep from then on finds a workload on the node. Nothing if it is idle. */
function busyFrom({ name }: Node, fleet: Fleet, now: number): number | undefined {
  const workloads = fleet.podsOn(name).filter(isUserWorkload);
  // Kubernetes cuts its times down to whole seconds.
  const starts = workloads.map(({ startedAt = now }) => startedAt + SECOND_MS);
  return workloads.length > 0 ? Math.min(now, ...starts) : undefined;
}

/** Only a sweep can judge a pool, so this asks for one. Resolves to the nodes that none has yet found with a workload. */
async function sweepForBusy(nodes: readonly Node[], fleet: Fleet, pipeline: Pipeline): Promise<Node[]> {
  const skipped = nodes.filter((node) => isNewAndSkipped(node, fleet, pipeline));
  const times = new Map(skipped.map((node) => [node, busyFrom(node, fleet, pipeline.now())]));
  if (![...times.values()].some(Boolean)) return skipped;
  const sweptAt = fleet.view.onlyNodes ? await new Heartbeats(pipeline.table).last('sweep') : Infinity;
  const unseen = skipped.filter((node) => (times.get(node) ?? Infinity) >= (sweptAt ?? 0));
  await queueSweepsAt(
    unseen.flatMap((node) => times.get(node) ?? []),
    pipeline,
  );
  return unseen;
}

/**
 * Any look can find the workload, which makes up for a lost message. Only a change to the Node itself starts the checks,
 * or each of its pods would start them again.
 */
export async function queueWorkloadChecks(
  changes: readonly HintedChange[],
  fleet: Fleet,
  pipeline: Pipeline,
): Promise<void> {
  const hinted = [...new Set(changes.map(({ node }) => node))].flatMap((name) => fleet.node(name ?? '') ?? []);
  const changed = new Set(changes.flatMap(({ node, daemonSet }) => (daemonSet === undefined ? node : [])));
  const unseen = await sweepForBusy(hinted, fleet, pipeline);
  await checkLater(
    unseen.filter(({ name }) => changed.has(name)),
    pipeline,
  );
}

export async function checkForWorkloads(names: readonly string[], pipeline: Pipeline): Promise<void> {
  const fleet = new Fleet(await pipeline.cluster.readNodes(names));
  await checkLater(await sweepForBusy(fleet.view.nodes, fleet, pipeline), pipeline);
}
