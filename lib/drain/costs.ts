import { mismatchOf } from '../coverage/eligibility.ts';
import { someOf } from '../coverage/evidence.ts';
import { podId } from '../coverage/predicates.ts';
import { ignoresCordon, ignoresHeldTaint, returnOf } from './obstacles.ts';
import { isDaemon, orderOf } from './order.ts';
import type { Site } from './site.ts';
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

/** What to know before agreeing to a drain, a sentence each. */
export function warningsFor(site: Site, terms: Terms): string[] {
  const { waves, keptPods } = orderOf(site, terms);
  const returning = waves.flatMap(({ pods }) => pods).flatMap((pod) => returnOf(pod, site, !terms.mayLackHold) ?? []);
  return [
    ...returning.map((obstacle) => `${describeObstacle(obstacle)}. The drain will stop there.`),
    ...naming(keptPods, (list) => `${list} will lose the service of the other daemons, and may not be replaced.`),
    ...(terms.mayLackHold ? [] : costsOfHold(site)),
  ];
}
