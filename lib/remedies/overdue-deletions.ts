// A DaemonSet controller that is woken does all its overdue work, which includes deleting the pods of nodes that have
// lost a label. A remedy that wakes it must not bring about what `evict-misscheduled` would refuse to do.

import type { Fleet, Placement } from '../coverage/fleet.ts';
import { isLive, isWorkload, podId } from '../coverage/predicates.ts';
import { isEssential, isToBeDeleted, whyStrayStays } from '../coverage/strays.ts';
import { objection, type Objection, type PlanContext } from './remedy.ts';

async function harmOf(placement: Placement, fleet: Fleet, context: PlanContext): Promise<string | undefined> {
  const [{ daemonSet, node }, { settings }] = [placement, context];
  const pod = placement.pods.find(isLive);
  if (!pod || !daemonSet || !node || !isToBeDeleted(placement) || !isEssential(daemonSet, settings)) return undefined;
  if (!fleet.view.onlyNamespaces && !fleet.podsOn(node.name).some(isWorkload)) return undefined;
  const reason = whyStrayStays({ daemonSet, node, fleet, settings }, (await context.wholeFleet()).fleet);
  return reason && `the controller would delete ${podId(pod)} from ${node.name}, where it must stay: ${reason}`;
}

async function objectionAmong(
  placements: readonly Placement[],
  fleet: Fleet,
  context: PlanContext,
): Promise<Objection | undefined> {
  for (const placement of placements) {
    const harm = await harmOf(placement, fleet, context);
    if (harm !== undefined) return objection(harm);
  }
  return undefined;
}

/** Why the controller must not be made to sync the fault's DaemonSet, if it must not. */
export async function objectionToSync(context: PlanContext): Promise<Objection | undefined> {
  const { daemonSet } = context.fault;
  if (!daemonSet || !isEssential(daemonSet, context.settings)) return undefined;
  const { fleet } = await context.wholeFleet();
  return objectionAmong(fleet.placementsOf(daemonSet.id), fleet, context);
}

/** Why it must not learn of the labels and taints that the fault's node has now, if it must not. */
export function objectionToNodeUpdate(context: PlanContext): Promise<Objection | undefined> {
  const { fleet, fault } = context;
  const placements = fleet.daemonSetIds().map((id) => fleet.placement(id, fault.nodeName ?? ''));
  return objectionAmong(placements, fleet, context);
}
