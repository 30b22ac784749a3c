// No hint tells of a workload, and a node can come and go between two sweeps. So a new node that a daemon is kept off is
// read again until it runs one. That writes nothing, since the taint may only be one that a healthy node starts with.

import type { HintedChange } from '../availability/moments.ts';
import { SECOND_MS } from '../base/time.ts';
import { Fleet } from '../coverage/fleet.ts';
import { isAgentKeptOff, isSettledWorker, mayRunOn } from '../coverage/gaps.ts';
import type { DaemonSet, Node } from '../coverage/model.ts';
import { isUserWorkload } from '../coverage/predicates.ts';
import { isDeclared, isRequiredOn } from '../coverage/required.ts';
import { hint } from '../messaging/hints.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { queueSweepsAt } from './follow-ups.ts';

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
    delayMs: Math.max(SOONEST_CHECK_MS, (now() - (ready?.since ?? createdAt)) / 2),
  }));
  if (checks.length > 0) await hints.send(checks);
}

/** Only a change to the Node itself starts the checks, or each of its pods would start them again. */
export function queueWorkloadChecks(changes: readonly HintedChange[], fleet: Fleet, pipeline: Pipeline): Promise<void> {
  const names = new Set(changes.flatMap(({ node, daemonSet }) => (daemonSet === undefined ? (node ?? []) : [])));
  const nodes = [...names].flatMap((name) => fleet.node(name) ?? []);
  return checkLater(
    nodes.filter((node) => isNewAndSkipped(node, fleet, pipeline)),
    pipeline,
  );
}

/** Asks for a sweep once a node runs a workload, since only that can judge its pool. */
export async function checkForWorkloads(names: readonly string[], pipeline: Pipeline): Promise<void> {
  const fleet = new Fleet(await pipeline.cluster.readNodes(names));
  const skipped = fleet.view.nodes.filter((node) => isNewAndSkipped(node, fleet, pipeline));
  const idle = skipped.filter(({ name }) => !fleet.podsOn(name).some(isUserWorkload));
  await checkLater(idle, pipeline);
  if (idle.length < skipped.length) await queueSweepsAt([pipeline.now()], pipeline);
}
