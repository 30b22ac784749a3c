import { latest, SECOND_MS, timestamp } from '../../base/time.ts';
import { alignTemplate, findRoom, freePort, inspect, isPredecessor, keepOffFargate, separate } from '../fit/advice.ts';
import {
  describeFit,
  describeFitObstacle,
  describePort,
  describeRaisedRequests,
  withDaemonSet,
} from '../fit/describe.ts';
import { fitOf, SLOTS, surelyFits, type Fit } from '../fit/fit.ts';
import { neighboursOn } from '../fit/neighbours.ts';
import { overlooksTarget } from '../fit/scheduler-message.ts';
import { marks } from '../marks.ts';
import type { DaemonSet, Node, Pod } from '../model.ts';
import { daemonSetIdOf, isLive, isServing, podId } from '../predicates.ts';
import { graceOf, type Diagnosis, type PlacementRule } from '../rule.ts';

type Cause = 'impossible' | 'port-conflict' | 'no-room' | 'scheduler-silent' | 'scheduler-blind' | 'other';
type PendingCause = Pick<Diagnosis<Cause>, 'cause' | 'reason' | 'summary' | 'evidence' | 'nextStep'>;

/** A pod that the hold refused waits out the scheduler's back-off, which is ten seconds at most by default. */
const LEAST_GRACE_AFTER_HOLD_MS = 30 * SECOND_MS;

interface Waiting {
  /** `The pod of kube-system/cni`, or `The new pod of` while an older one serves. */
  subject: string;
  daemonSet: DaemonSet;
  pod: Pod;
  node: Node;
  fit: Fit;
  now: number;
}

function impossible({ subject, daemonSet, pod, node, fit }: Waiting): PendingCause | undefined {
  // Other obstacles are left out, so that nobody frees room on a node where the pod can never run.
  const exclusions = fit.obstacles.filter(
    ({ kind }) => kind === 'fargate' || kind === 'unselected' || kind === 'taint',
  );
  if (exclusions.length === 0) return undefined;
  return {
    cause: 'impossible',
    summary: `${subject} is aimed at ${node.name}, where it cannot run.`,
    evidence: exclusions.map(describeFitObstacle),
    nextStep: exclusions.some(({ kind }) => kind === 'fargate') ? keepOffFargate(daemonSet) : alignTemplate(pod),
  };
}

function portConflict({ subject, daemonSet, pod, node, fit }: Waiting): PendingCause | undefined {
  const conflict = fit.obstacles.find((obstacle) => obstacle.kind === 'port');
  if (!conflict) return undefined;
  const holder = isPredecessor(conflict, pod) ? 'the pod that it is to replace' : withDaemonSet(conflict.holder);
  return {
    cause: 'port-conflict',
    summary: `${subject} needs host port ${describePort(conflict.port)} of ${node.name}, held by ${holder}.`,
    evidence: describeFit(fit),
    nextStep: freePort(conflict, pod, daemonSet),
  };
}

function noRoom({ subject, daemonSet, pod, node, fit }: Waiting): PendingCause | undefined {
  const shortages = fit.obstacles.filter((obstacle) => obstacle.kind === 'shortage');
  if (shortages.length === 0) return undefined;
  const lacking = shortages.map(({ resource }) => (resource === SLOTS ? 'pod slots' : resource));
  const preempting =
    pod.nominatedNode === node.name
      ? ['The scheduler has nominated this node: it is preempting other pods, or about to bind this one.']
      : [];
  const raised = describeRaisedRequests(shortages, pod, daemonSet);
  return {
    cause: 'no-room',
    summary: `${subject} does not fit on ${node.name}, which is short of ${lacking.join(' and ')}.`,
    evidence: [...describeFit(fit), ...raised, ...preempting],
    nextStep: findRoom(shortages, node, raised.length > 0),
  };
}

function repelled({ subject, pod, node, fit }: Waiting): PendingCause | undefined {
  const certain = fit.obstacles.find((obstacle) => obstacle.kind === 'anti-affinity');
  // The anti-affinity of a pod on another node, as in the same zone, counts only if the scheduler's message confirms it.
  const isConfirmed = pod.scheduled?.message?.includes('existing pods anti-affinity');
  const other =
    certain?.other ?? (isConfirmed ? fit.unchecked.find((each) => each.kind === 'repelled')?.by : undefined);
  if (!other) return undefined;
  return {
    cause: 'other',
    reason: 'InterPodAffinity',
    summary: `${subject} is kept off ${node.name} by an anti-affinity with ${daemonSetIdOf(other) ?? podId(other)}.`,
    evidence: certain
      ? describeFit(fit)
      : [`The required anti-affinity of ${withDaemonSet(other)} selects this pod, and reaches this node.`],
    nextStep: separate(other, pod),
  };
}

function lacksFeature({ subject, pod, node }: Waiting): PendingCause | undefined {
  if (!pod.scheduled?.message?.includes("didn't match Pod's required features")) return undefined;
  return {
    cause: 'other',
    reason: 'NodeDeclaredFeatures',
    summary: `${subject} needs a feature that ${node.name} does not declare.`,
    evidence: [],
    nextStep: {
      advice:
        "Upgrade the node's kubelet or turn the feature's gate on, or take the field that needs it out of the template.",
      command: ['kubectl', 'get', `node/${node.name}`, '-o', 'jsonpath={.status.declaredFeatures}'],
    },
  };
}

function schedulerSilent({ subject, pod, node, fit }: Waiting): PendingCause | undefined {
  if (pod.scheduled || pod.demand.opaque.includes('scheduling-gates')) return undefined;
  const scheduler = pod.demand.opaque.includes('other-scheduler')
    ? 'the scheduler that the pod names'
    : 'the scheduler';
  return {
    cause: 'scheduler-silent',
    summary: `${subject} waits for ${node.name}, and no scheduler has tried to place it.`,
    evidence: ['The pod has no PodScheduled condition.', ...describeFit(fit)],
    nextStep: inspect(
      pod,
      `Check that ${scheduler} is running and keeps up with its queue. If many pods wait, that is one fault: ` +
        'do not bind them by hand.',
    ),
  };
}

function schedulerBlind({ subject, pod, node, fit, now }: Waiting): PendingCause | undefined {
  if (!surelyFits(fit) || !overlooksTarget(pod.scheduled?.message ?? '')) return undefined;
  return {
    cause: 'scheduler-blind',
    summary: `${subject} fits on ${node.name}, but the scheduler overlooks that node.`,
    evidence: [
      'No reason that the scheduler gives describes this node. Its cache is probably stale.',
      "The node meets the pod's selector, affinity and tolerations, and has the ports and the room.",
    ],
    nextStep: {
      advice:
        "Any update of the Node puts it back in the scheduler's cache. If the pod still waits, bind it or restart " +
        'the scheduler. Deleting the pod does not help.',
      command: ['kubectl', 'annotate', 'node', node.name, '--overwrite', `${marks.nudged}=${timestamp(now)}`],
    },
  };
}

const unexplained = ({ subject, pod, node, fit }: Waiting): PendingCause => ({
  cause: 'other',
  summary: `${subject} is not scheduled on ${node.name}.`,
  evidence: ['Nothing that everynode can check stands in the way.', ...describeFit(fit)],
  nextStep: inspect(
    pod,
    "Start from the scheduler's reason, which can be five minutes old, and from the pod's events.",
  ),
});

const explain = (waiting: Waiting) =>
  impossible(waiting) ??
  portConflict(waiting) ??
  noRoom(waiting) ??
  schedulerSilent(waiting) ??
  schedulerBlind(waiting) ??
  repelled(waiting) ??
  lacksFeature(waiting) ??
  unexplained(waiting);

export const unscheduled: PlacementRule<'unscheduled', Cause> = {
  scope: 'placement',
  name: 'unscheduled',
  summary: 'The pod exists, but is not bound to its node.',
  causes: {
    impossible: "The node is a Fargate node, or the pod's own constraints rule it out.",
    'port-conflict': 'Another pod holds a host port that the pod needs.',
    'no-room': 'The node has too little of a resource, or no pod slot.',
    'scheduler-silent': 'No scheduler has tried to place the pod.',
    'scheduler-blind': 'The pod fits, and no reason that the scheduler gives describes this node.',
    other: 'The scheduler has another reason, or the pod has a constraint that everynode cannot check.',
  },
  graceMs: 60 * SECOND_MS,
  staleCacheCauses: ['scheduler-blind'],

  judge({ daemonSet, node, eligibility, pods }, { fleet, settings, now }) {
    const pod = pods.find((candidate) => !candidate.bound && isLive(candidate));
    // A pod can be left waiting for a node that has since been tainted. Then the cause is the taint, not the scheduler.
    if (!pod || !daemonSet || !node || eligibility?.kind !== 'eligible') return undefined;

    const serving = pods.find(isServing);
    const subject = `The ${serving ? 'new ' : ''}pod of ${daemonSet.id}`;
    const explanation = explain({
      subject,
      daemonSet,
      pod,
      node,
      fit: fitOf(pod, node, neighboursOn(node, fleet)),
      now,
    });
    const said = pod.scheduled?.message ? [`The scheduler says: ${pod.scheduled.message}`] : [];
    const isUnexplained = explanation.cause === 'other' && explanation.reason === undefined;
    const evidence = [
      ...(isUnexplained ? [...said, ...explanation.evidence] : [...explanation.evidence, ...said]),
      ...(serving ? [`${podId(serving)} still serves the node.`] : []),
    ];
    const releasedAt = node.drain?.restoring ? node.drain.since : undefined;
    return {
      ...explanation,
      evidence,
      pod,
      since: latest(pod.createdAt, pod.scheduled?.since, node.createdAt, releasedAt),
      graceMs: Math.max(graceOf(unscheduled, settings), releasedAt === undefined ? 0 : LEAST_GRACE_AFTER_HOLD_MS),
    };
  },
};
