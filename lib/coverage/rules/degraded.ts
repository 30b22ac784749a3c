import { latest, MINUTE_MS } from '../../base/time.ts';
import { countOf, quoting, someOf } from '../../base/wording.ts';
import { describeDegradation, type Degradation } from '../degradation/degradation.ts';
import { hasUnhealthy, likeNodesOffering } from '../degradation/devices.ts';
import { CLOSED_TO_WORKLOADS, failedMountEvidence, waitingForDeviceEvidence } from '../degradation/suffering.ts';
import { amountOf } from '../fit/demand.ts';
import type { Fleet } from '../fleet.ts';
import type { DaemonSet, Node, Pod } from '../model.ts';
import { describeNode, onPod } from '../next-steps.ts';
import { bySurvival, isReady, isServing, podId } from '../predicates.ts';
import type { Diagnosis, PlacementRule, RuleContext } from '../rule.ts';
import { describeTaint } from '../taints.ts';
import { lingeringGraceOf } from './excluded.ts';

type Cause = Degradation['cause'];
type Details = Pick<Diagnosis, 'evidence' | 'nextStep' | 'whyNoRestart' | 'graceMs'> & { since?: number };

interface Subject extends RuleContext {
  daemonSet: DaemonSet;
  node: Node;
  pod: Pod;
}

const restart = (pod: Pod, why: string) => ({
  advice: `Restart this one pod: ${why}. Read its log first, which goes with it.`,
  command: onPod('logs', pod, '--all-containers'),
});

function unregistered(listed: readonly string[], { daemonSet, node, pod, fleet }: Subject): Details {
  const source = fleet.hasCsiNode(node) ? 'CSINode' : 'annotation csi.volume.kubernetes.io/nodeid';
  return {
    evidence: [
      `The node's ${source} lists ${listed.length > 0 ? `only ${someOf(listed)}` : 'no driver'}.`,
      ...failedMountEvidence(daemonSet, node, fleet),
    ],
    nextStep: restart(pod, 'a driver registers with the kubelet as it starts'),
  };
}

function deviceEvidence(resource: string, { node, fleet }: Subject): string {
  const state = resource in node.allocatable ? `Its allocatable ${resource} is 0` : `It has never offered ${resource}`;
  const others = likeNodesOffering(resource, node, fleet);
  if (!others[0]) return `${state}.`;
  const example = `${others[0].name} has ${amountOf(others[0].allocatable, resource)}`;
  return `${state}, unlike ${countOf(others.length, 'other node')} of its instance type and pool: ${example}.`;
}

function noDevices(resources: readonly string[], subject: Subject): Details {
  const { node, pod, fleet } = subject;
  const evidence = [
    ...resources.map((resource) => deviceEvidence(resource, subject)),
    ...waitingForDeviceEvidence(resources, fleet),
  ];
  if (!resources.every((resource) => hasUnhealthy(resource, node)))
    return {
      evidence,
      nextStep: restart(pod, 'a plugin looks for devices and registers with the kubelet as it starts'),
    };
  return {
    evidence: ['Its capacity still counts the devices, so the kubelet holds them all to be unhealthy.', ...evidence],
    // A new pod would offer them again until they next fail.
    whyNoRestart: 'the devices are marked unhealthy, and a restart would only clear the mark',
    nextStep: {
      advice:
        "Read the plugin's log for a fault of the hardware or its driver. If the plugin has only lost the kubelet, the capacity falls to 0 within five minutes, and a restart then helps.",
      command: onPod('logs', pod, '--all-containers'),
    },
  };
}

function detailsOf(degradation: Degradation, subject: Subject): Details {
  const { pod, settings } = subject;
  switch (degradation.cause) {
    case 'unregistered':
      return unregistered(degradation.listed, subject);
    case 'no-devices':
      return noDevices(degradation.resources, subject);
    case 'network-unavailable': {
      const { since, reason, message } = degradation.condition;
      return {
        since,
        evidence: [`NetworkUnavailable is True${quoting(reason, message)}.`, CLOSED_TO_WORKLOADS],
        nextStep: restart(pod, 'a network plugin clears the condition as it starts'),
      };
    }
    case 'taint-not-lifted':
      return {
        since: degradation.taint.addedAt,
        graceMs: lingeringGraceOf(settings),
        evidence: [
          `It should have removed ${describeTaint(degradation.taint)} once it was ready.`,
          CLOSED_TO_WORKLOADS,
        ],
        nextStep: restart(pod, 'a daemon tries to lift its taint only for a while after it starts'),
      };
  }
}

/** A kubelet that is not well registers no plugin, whatever the plugin does. */
const seeToNode = ({ name, ready }: Node, { evidence }: Details): Partial<Details> => ({
  evidence: [`The node is NotReady${quoting(ready?.reason, ready?.message)}.`, ...evidence],
  whyNoRestart: `${name} is not Ready`,
  nextStep: {
    advice: 'See to the node first. The plugin may register again once it is Ready.',
    command: describeNode(name),
  },
});

export const degraded: PlacementRule<'degraded', Cause> = {
  scope: 'placement',
  name: 'degraded',
  summary: "The pod is Ready, and the node's own objects show that it [does not do its job](degraded.md).",
  causes: {
    unregistered: "It is a storage driver, and the node's CSINode, or else its annotation, lacks the driver.",
    'no-devices': 'It is a device plugin, and the node offers none of a resource that it or its like nodes have.',
    'network-unavailable': 'It is the network plugin, and has left the condition `NetworkUnavailable` true.',
    'taint-not-lifted': 'Its own startup taint is still on the node. This has the grace period of `lingering-taint`.',
  },
  graceMs: 5 * MINUTE_MS,

  judge({ daemonSet, node, pods, degradation }, context) {
    const pod = degradation && pods.filter(isServing).sort(bySurvival).at(-1);
    if (!daemonSet || !node || !degradation || !pod) return undefined;
    const details = detailsOf(degradation, { ...context, daemonSet, node, pod });
    const isOfKubelet = degradation.cause === 'unregistered' || degradation.cause === 'no-devices';
    return {
      ...details,
      ...(isOfKubelet && !isReady(node) && seeToNode(node, details)),
      cause: degradation.cause,
      since: latest(pod.createdAt, pod.ready?.since, pod.restarts?.lastStartedAt, node.ready?.since, details.since),
      summary: `${podId(pod)} is Ready, but ${describeDegradation(degradation, node.name)}.`,
      pod,
      podIsUnfit: true,
      // Only a read of the whole fleet has the Events of workloads, and the nodes to compare with.
      restsOnFleet: isOfKubelet,
    };
  },
};

/** The view lacks the other nodes, and without them cannot show that the finding's daemon does its job. */
export const isInDoubt = (
  { daemonSet, node }: { daemonSet: string | null; node: string | null },
  fleet: Fleet,
): boolean => fleet.placement(daemonSet ?? '', node ?? '').doubt !== undefined;
