import { someOf } from '../base/wording.ts';
import { eligibilityOf, mismatchOf } from '../coverage/eligibility.ts';
import { lastingAmong } from '../coverage/passing-taints.ts';
import { daemonSetIdOf, podId } from '../coverage/predicates.ts';
import { describeTaint } from '../coverage/taints.ts';
import { unmatchedDaemonSets, warningOf } from '../safety/unmatched-names.ts';
import {
  ignoresCordon,
  ignoresHeldTaint,
  irreplaceableAmong,
  shouldReturn,
  unstoppableDaemonSets,
  wouldReturn,
} from './obstacles.ts';
import { evictionOrderOf, isDaemon } from './order.ts';
import type { DrainPod, NodeSnapshot } from './snapshot.ts';
import { describeObstacle, type DrainReaders, type DrainOptions } from './step.ts';

const naming = (names: readonly string[], sentence: (list: string) => string) =>
  names.length > 0 ? [sentence(someOf(names))] : [];

const KARPENTER_POOL = 'karpenter.sh/nodepool';

/** A Node does not show Karpenter's version, nor whether its node repair is on. */
const repairWarnings = ({ node }: NodeSnapshot) =>
  node.labels[KARPENTER_POOL] === undefined
    ? []
    : [
        'Karpenter before 1.15 ignores the hold: with node repair on, as in EKS Auto Mode, it replaces a node that is NotReady for 30 minutes.',
      ];

function holdWarnings({ node, pods, daemonSets }: NodeSnapshot, isBrief: boolean): string[] {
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
  if (isBrief) {
    return naming(
      drawn.map(podId),
      (list) => `The replacements of ${list} tolerate the hold's taint, and can stay Pending.`,
    );
  }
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
function permanentLossWarnings(
  leaving: readonly DrainPod[],
  { node, daemonSets }: NodeSnapshot,
  { settings, allowLoss }: DrainOptions,
): string[] {
  const evicted = new Set(leaving.map(daemonSetIdOf));
  return daemonSets
    .filter(
      (daemonSet) =>
        evicted.has(daemonSet.id) && (allowLoss.includes(daemonSet.id) || !shouldReturn(daemonSet, node, settings)),
    )
    .flatMap((daemonSet) => {
      const eligibility = eligibilityOf(daemonSet, node);
      const taints = eligibility.kind === 'tainted' ? lastingAmong(eligibility.taints, settings) : [];
      return naming(
        taints.map(describeTaint),
        (list) => `${daemonSet.id} will not return to ${node.name} after an undrain, as it does not tolerate ${list}.`,
      );
    });
}

/** What to know before agreeing to a drain, a sentence each. `isBrief` leaves out what is true of every hold. */
export function warningsFor(snapshot: NodeSnapshot, options: DrainOptions, isBrief = false): string[] {
  const { waves, keptPods } = evictionOrderOf(snapshot, options);
  const leaving = waves.flatMap(({ pods }) => pods);
  const returning = [
    ...leaving.flatMap((pod) => wouldReturn(pod, snapshot, !options.mayLackHold) ?? []),
    ...unstoppableDaemonSets(snapshot, options),
  ];
  return [
    ...returning.map((obstacle) => `${describeObstacle(obstacle)}. The drain will stop there.`),
    ...unmatchedDaemonSets(
      'drain.keep',
      options.keep,
      snapshot.daemonSets.map(({ id }) => id),
    ).map(warningOf),
    ...permanentLossWarnings(leaving, snapshot, options),
    ...naming(keptPods, (list) => `${list} will lose the service of the other daemons, and may not be replaced.`),
    ...(options.mayLackHold ? [] : holdWarnings(snapshot, isBrief)),
    ...repairWarnings(snapshot),
  ];
}

/** The daemon pods that could not return. It asks the cluster, which the other warnings need not. */
export async function replacementWarningsFor(
  snapshot: NodeSnapshot,
  options: DrainOptions,
  clients: DrainReaders,
): Promise<string[]> {
  const leaving = evictionOrderOf(snapshot, options).waves.flatMap(({ pods }) => pods);
  const irreplaceable = await irreplaceableAmong(leaving, snapshot, { ...options, allowLoss: [] }, clients);
  const mayBeLost = leaving.filter((pod) => options.allowLoss.includes(daemonSetIdOf(pod) ?? '')).map(podId);
  return irreplaceable.map((obstacle) => {
    const outcome = mayBeLost.includes(obstacle.subject) ? 'It is evicted all the same' : 'The drain will stop there';
    return `${describeObstacle(obstacle)}. ${outcome}.`;
  });
}
