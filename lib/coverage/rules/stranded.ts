import { latest, MINUTE_MS, timestamp } from '../../base/time.ts';
import { quoting } from '../../base/wording.ts';
import type { Placement } from '../fleet.ts';
import type { Node, Pod, PodEvent } from '../model.ts';
import { describeNode, onPod } from '../next-steps.ts';
import { isFargate, isLost, isServing, isTerminating, podId } from '../predicates.ts';
import { graceOf, type Diagnosis, type NextStep, type PlacementRule, type RuleContext } from '../rule.ts';
import { eventEvidence } from '../unready/symptoms.ts';

type Cause = 'node-gone' | 'node-lost' | 'stuck-terminating';

const MAY_YET_GO =
  'Kubernetes removes such a pod within about 90 seconds of its Node, and no object says when that went.';

function podEvidence(pod: Pod, { daemonSetId, daemonSet, leftovers }: Placement): string[] {
  const fate = daemonSet ? 'deleted and created again' : 'deleted';
  return [
    pod.finalizers !== undefined && `Its finalizers: ${pod.finalizers.join(', ')}.`,
    pod.deleteBy !== undefined && `${podId(pod)} was deleted, and was due to end by ${timestamp(pod.deleteBy)}.`,
    leftovers.includes(pod) && `Its DaemonSet, ${daemonSetId}, has been ${fate}.`,
  ].filter((line) => line !== false);
}

const finalizerStep = (pod: Pod, finalizers: readonly string[]) => ({
  advice: `Find out why the controller behind ${finalizers.join(', ')} has not let the pod go. A forced deletion does not get past a finalizer.`,
  command: onPod('describe', pod),
});

const nodeGone = (pod: Pod, placement: Placement): Diagnosis<Cause> => ({
  cause: 'node-gone',
  since: latest(pod.createdAt, pod.deletedAt, pod.ready?.since),
  summary: `${podId(pod)} is left over from ${placement.nodeName}, which no longer exists.`,
  evidence: [
    `The pod is ${pod.bound ? 'bound to' : 'aimed at'} ${placement.nodeName}, and there is no such Node.`,
    ...(pod.bound && !isTerminating(pod) ? [MAY_YET_GO] : []),
    ...podEvidence(pod, placement),
  ],
  nextStep: pod.finalizers
    ? finalizerStep(pod, pod.finalizers)
    : {
        advice:
          'Check that the Node is still gone, then remove the pod. If the machine is alive, restart its kubelet instead: it registers only once.',
        command: onPod('delete', pod, '--force', '--grace-period=0'),
      },
  pod,
});

const nodeLost = (pod: Pod, node: Node, placement: Placement): Diagnosis<Cause> => ({
  cause: 'node-lost',
  since: latest(pod.createdAt, node.ready?.since),
  summary: `${podId(pod)} is stranded on ${node.name}, which has stopped reporting.`,
  evidence: [
    `The node's Ready condition is Unknown${quoting(node.ready?.reason, node.ready?.message)}`,
    ...(isServing(pod) ? ['The pod still reads Ready, but nothing is reporting on it.'] : []),
    ...podEvidence(pod, placement),
  ],
  nextStep: {
    advice: `Find out whether the machine${node.providerId ? ` (${node.providerId})` : ''} is alive. If it is, restore its kubelet or its network. Delete the Node only once the machine is known to be gone; its pods then follow.`,
    command: describeNode(node.name),
  },
  pod,
});

/** The Events in which a kubelet says why it cannot end a pod, the most telling first. */
const TEARDOWN_REASONS = ['FailedKillPod', 'ExceededGracePeriod', 'FailedPreStopHook'];

function teardownAdvice(failure: PodEvent | undefined): string {
  if (failure?.reason !== 'FailedKillPod')
    return "The node is alive, so read the pod's events and the kubelet's log for what will not stop.";
  return /destroy network|\bcni\b/i.test(failure.message)
    ? "The network plugin that the Event names cannot release the pod's sandbox. Get it running on this node or, if it was uninstalled, remove its configuration there, usually in /etc/cni/net.d. The pod then ends by itself."
    : "Fix the cause that the Event gives, in the node's container runtime. The kubelet keeps trying.";
}

const teardownStep = (pod: Pod, failure: PodEvent | undefined): NextStep => ({
  advice: `${teardownAdvice(failure)} A forced deletion would leave its containers or its sandbox behind.`,
  command: onPod('describe', pod),
});

function stuckTerminating(pod: Pod, placement: Placement, { fleet, settings }: RuleContext): Diagnosis<Cause> {
  const { deleteBy = 0, deletedAt = deleteBy } = pod;
  const events = fleet.eventsOf(pod).filter(({ at }) => at >= deletedAt);
  const [failure] = TEARDOWN_REASONS.flatMap((reason) => events.filter((event) => event.reason === reason));
  return {
    cause: 'stuck-terminating',
    reason: failure?.reason,
    since: deletedAt,
    graceMs: deleteBy - deletedAt + graceOf(stranded, settings),
    summary: `${podId(pod)} was deleted, and has not left ${placement.nodeName}.`,
    evidence: [...eventEvidence(failure), ...podEvidence(pod, placement)],
    // A finalizer may only be waiting for the kubelet.
    nextStep:
      pod.finalizers && failure?.reason !== 'FailedKillPod'
        ? finalizerStep(pod, pod.finalizers)
        : teardownStep(pod, failure),
    pod,
  };
}

const longestOverdueFirst = (a: Pod, b: Pod) =>
  (a.deleteBy ?? Number.MAX_VALUE) - (b.deleteBy ?? Number.MAX_VALUE) || a.createdAt - b.createdAt;

export const stranded: PlacementRule<'stranded', Cause> = {
  scope: 'placement',
  name: 'stranded',
  summary: 'A pod cannot end. This covers the pods of a DaemonSet that was deleted, or deleted and created again.',
  causes: {
    'node-gone': 'Its Node no longer exists.',
    'node-lost': 'Its node has stopped reporting. Every daemon pod there is stranded, terminating or not.',
    'stuck-terminating':
      "It was deleted on a live node, and remains. The pod's own grace period is added to the rule's.",
  },
  graceMs: 5 * MINUTE_MS,
  curedByRemoval: 'with-its-owners',
  nodeCauses: ['node-gone', 'node-lost'],

  judge(placement, context) {
    const { node, pods, leftovers } = placement;
    const [pod] = [...pods, ...leftovers].sort(longestOverdueFirst);
    if (!pod) return undefined;
    if (!node) return nodeGone(pod, placement);
    // A pod waits for a Fargate node in vain whether or not that reports, and `unscheduled` says so.
    if (isLost(node) && (pod.bound || !isFargate(node))) return nodeLost(pod, node, placement);
    return isTerminating(pod) ? stuckTerminating(pod, placement, context) : undefined;
  },
};
