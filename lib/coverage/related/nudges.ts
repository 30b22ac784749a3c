import { getOrMake } from '../../base/memo.ts';
import { someOf } from '../../base/wording.ts';
import type { Fault } from '../fault.ts';
import type { Placement } from '../fleet.ts';
import { describeNode } from '../next-steps.ts';
import { isLive } from '../predicates.ts';
import type { RuleContext } from '../rule.ts';
import { isEssential, isToBeDeleted } from '../strays.ts';

/** A woken controller also deletes the pods that it should have deleted before. The remedies check that; kubectl does not. */
export function withholdHarmfulNudges(faults: readonly Fault[], { fleet, settings }: RuleContext): void {
  const isAtRisk = (placement: Placement) =>
    isToBeDeleted(placement) &&
    placement.pods.some(isLive) &&
    placement.daemonSet !== undefined &&
    isEssential(placement.daemonSet, settings);
  const [byDaemonSet, byNode] = [new Map<string, Placement[]>(), new Map<string, Placement[]>()];
  const inDaemonSet = (id: string) => getOrMake(byDaemonSet, id, () => fleet.placementsOf(id).filter(isAtRisk));
  const onNode = (name: string) =>
    getOrMake(byNode, name, () =>
      fleet
        .daemonSetIds()
        .map((id) => fleet.placement(id, name))
        .filter(isAtRisk),
    );

  for (const fault of faults) {
    const { rule, cause, daemonSetId, nodeName } = fault;
    const wakesDaemonSet = cause === 'controller-stale';
    const updatesNode = cause === 'scheduler-blind' || (wakesDaemonSet && rule === 'missing');
    const [atRisk] = [
      wakesDaemonSet && daemonSetId !== undefined ? inDaemonSet(daemonSetId) : [],
      updatesNode && nodeName !== undefined ? onNode(nodeName) : [],
    ].filter(({ length }) => length > 0);
    const first = atRisk?.[0];
    if (!first) continue;
    const nodes = atRisk.filter((each) => each.daemonSetId === first.daemonSetId).map((each) => each.nodeName);
    fault.nextStep = {
      advice: `A nudge would make the controller delete ${first.daemonSetId} from ${someOf(nodes)}, where it is no longer eligible. If it is needed there, correct the labels or taints first. Then run everynode fix.`,
      command: describeNode(first.nodeName),
    };
  }
}
