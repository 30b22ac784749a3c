import { eligibilityOf, mismatchOf } from '../coverage/eligibility.ts';
import { someOf } from '../coverage/evidence.ts';
import { lastingAmong } from '../coverage/passing-taints.ts';
import { daemonSetIdOf, podId } from '../coverage/predicates.ts';
import { describeTaint } from '../coverage/taints.ts';
import { ignoresCordon, ignoresHeldTaint, returnOf, stillToCome } from './obstacles.ts';
import { isDaemon, orderOf } from './order.ts';
import type { Resident, Site } from './site.ts';
import { describeObstacle, type Terms } from './terms.ts';

const naming = (names: readonly string[], sentence: (list: string) => string) =>
  names.length > 0 ? [sentence(someOf(names))] : [];

function costsOfHold({ node, pods, daemonSets }: Site): string[] {
  const stalled = daemonSets.filter(
    ({ constraints, updates }) =>
      updates !== 'on-delete' &&
      constraints.nodeName === undefined &&
      !mismatchOf(constraints, node) &&
      ignoresHeldTaint(constraints.tolerations),
  );
  const drawn = pods.filter(
    (pod) => !pod.static && !isDaemon(pod) && ignoresCordon(pod) && ignoresHeldTaint(pod.constraints.tolerations),
  );
  return [
    ...naming(
      stalled.map(({ id }) => id),
      (list) => `While the node is held, it counts as unavailable for ${list}, and can stall a rollout.`,
    ),
    `Ordinary pods that tolerate every taint can stay Pending, as the scheduler keeps choosing the empty node${
      drawn.length > 0 ? `; among them the replacements of ${someOf(drawn.map(podId))}` : ''
    }.`,
  ];
}

/** A NoSchedule taint that came after a daemon pod lets it stay, but keeps out its replacement. */
function goneForGood(leaving: readonly Resident[], { node, daemonSets }: Site, { settings }: Terms): string[] {
  const evicted = new Set(leaving.map(daemonSetIdOf));
  return daemonSets
    .filter(({ id }) => evicted.has(id))
    .flatMap((daemonSet) => {
      const eligibility = eligibilityOf(daemonSet, node);
      const taints = eligibility.kind === 'tainted' ? lastingAmong(eligibility.taints, settings) : [];
      return naming(
        taints.map(describeTaint),
        (list) => `${daemonSet.id} will not return to ${node.name} after an undrain, as it does not tolerate ${list}.`,
      );
    });
}

/** What to know before agreeing to a drain, a sentence each. */
export function warningsFor(site: Site, terms: Terms): string[] {
  const { waves, keptPods } = orderOf(site, terms);
  const leaving = waves.flatMap(({ pods }) => pods);
  const returning = [
    ...leaving.flatMap((pod) => returnOf(pod, site, !terms.mayLackHold) ?? []),
    ...stillToCome(site, terms),
  ];
  return [
    ...returning.map((obstacle) => `${describeObstacle(obstacle)}. The drain will stop there.`),
    ...goneForGood(leaving, site, terms),
    ...naming(keptPods, (list) => `${list} will lose the service of the other daemons, and may not be replaced.`),
    ...(terms.mayLackHold ? [] : costsOfHold(site)),
  ];
}
