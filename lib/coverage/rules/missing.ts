import type { CreateEvent, DaemonSet, Node } from '../model.ts';
import { isFinished, isTerminating } from '../predicates.ts';
import type { Context, Rule } from '../rule.ts';
import { HOUR_MS, latest, SECOND_MS } from '../time.ts';

const newest = (events: readonly CreateEvent[]) => events.toSorted((a, b) => b.at - a.at)[0];

function standingRefusal(daemonSet: DaemonSet, { fleet, now }: Context): CreateEvent | undefined {
  const events = fleet.createEventsOf(daemonSet);
  const refusal = newest(events.filter(({ succeeded, at }) => !succeeded && now - at <= HOUR_MS));
  return refusal && !events.some(({ succeeded, at }) => succeeded && at > refusal.at) ? refusal : undefined;
}

const eligibleSince = (daemonSet: DaemonSet, node: Node) =>
  latest(daemonSet.createdAt, node.createdAt, node.ready?.since, ...node.taints.map(({ addedAt }) => addedAt));

export const missing: Rule<'create-refused' | 'controller-stale'> = {
  scope: 'placement',
  name: 'missing',
  summary: 'The node is eligible, and has no pod.',
  causes: {
    'create-refused': 'The API server refused the pod within the last hour, and none has been created since.',
    'controller-stale': 'Nothing refuses the pod, yet the controller does not create it.',
  },
  graceMs: 30 * SECOND_MS,

  judge({ daemonSet, node, eligibility, pods }, context) {
    if (!daemonSet || !node || eligibility?.kind !== 'eligible' || daemonSet.deletedAt !== undefined) return undefined;
    // The controller counts a node as taken by any pod but one that is both finished and deleted.
    if (pods.some((pod) => !(isFinished(pod) && isTerminating(pod)))) return undefined;

    const since = eligibleSince(daemonSet, node);
    const refusal = standingRefusal(daemonSet, context);
    if (refusal) {
      const summary = `The API server refuses the pod of ${daemonSet.id} for ${node.name}.`;
      return { cause: 'create-refused', since, summary, evidence: [`FailedCreate: ${refusal.message}`] };
    }
    return {
      cause: 'controller-stale',
      since,
      summary: `${node.name} is eligible for ${daemonSet.id}, but the controller has created no pod for it.`,
      evidence: [
        `The DaemonSet's status reads ${daemonSet.status.ready} of ${daemonSet.status.desired} ready.`,
        context.fleet.view.createEvents
          ? 'No FailedCreate event explains the gap.'
          : 'Events were not available, so a refused create cannot be ruled out.',
      ],
    };
  },
};
