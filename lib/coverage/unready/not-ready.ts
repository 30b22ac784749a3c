import { MINUTE_MS } from '../../base/time.ts';
import { quoting } from '../../base/wording.ts';
import { describeNode, onDaemonSet, onPod } from '../next-steps.ts';
import { isReady, isRuntimeDown } from '../predicates.ts';
import { NO_SET_UP } from './set-up.ts';
import {
  containerEvidence,
  eventEvidence,
  eventsAbout,
  isUnstarted,
  nameOf,
  probeFailureOf,
  type Symptoms,
  type UnreadyCause,
} from './symptoms.ts';

type Detail = Pick<UnreadyCause, 'nextStep'> & Partial<UnreadyCause>;

export const RUNTIME_DOWN = 'RuntimeDown';
const PROBE_REASONS = { readiness: 'ReadinessProbe', startup: 'StartupProbe' };
/** A kubelet that works reports on a new pod within this time. */
const FIRST_REPORT_MS = MINUTE_MS;

export function runtimeDown({ node }: Symptoms): UnreadyCause | undefined {
  if (!isRuntimeDown(node)) return undefined;
  return {
    cause: 'not-ready',
    reason: RUNTIME_DOWN,
    summary: 'is on a node whose container runtime is down',
    evidence: [
      `The node is not Ready${quoting(node.ready?.reason, node.ready?.message)}`,
      "The pod's status is stale, since the kubelet can neither see nor restart its containers.",
    ],
    nextStep: {
      advice: 'Start the container runtime on the node, and read its journal for why it stopped. Or replace the node.',
      command: describeNode(node.name),
    },
    whyNoRestart: 'without a container runtime, no pod can stop or start',
  };
}

function unfinishedInit({ pod, containers }: Symptoms): Detail | undefined {
  const container = containers.find(({ isInit, runningSince }) => isInit && runningSince !== undefined);
  return (
    container && {
      reason: 'PodInitializing',
      container,
      summary: `waits for its ${nameOf(container)} to finish`,
      nextStep: { advice: 'Find out what it is waiting for.', command: onPod('logs', pod, '-c', container.name) },
    }
  );
}

function failingProbe({ daemonSet, containers, events }: Symptoms): Detail | undefined {
  const running = containers.filter(({ runningSince }) => runningSince !== undefined);
  for (const container of running) {
    // The readiness probe runs only once the startup probe has passed.
    for (const probe of ['readiness', 'startup'] as const) {
      const failure = probeFailureOf(probe, eventsAbout(container, events));
      if (!failure) continue;
      return {
        reason: PROBE_REASONS[probe],
        container,
        summary: `fails its ${probe} probe`,
        evidence: eventEvidence(failure),
        nextStep: {
          advice: `Check the path, port and timing of the ${probe} probe of ${nameOf(container)} against what the daemon serves. If they are right, find out what the daemon is waiting for.`,
          command: onDaemonSet('describe', daemonSet),
        },
      };
    }
  }
  return undefined;
}

function readyContainers({ pod, node }: Symptoms): Detail | undefined {
  const { unmetGates = [], containersReady = false } = pod.problem ?? {};
  if (!containersReady) return undefined;
  const command = onPod('describe', pod);
  if (unmetGates.length > 0) {
    return {
      reason: 'ReadinessGatesNotReady',
      nextStep: { advice: "Check on the controller that sets the gate's condition.", command },
    };
  }
  if (!isReady(node)) return undefined;
  return {
    reason: 'StaleReadiness',
    evidence: ['Its containers are all ready, and no readiness gate holds it back.'],
    nextStep: {
      advice:
        'The pod was probably marked unready during an outage of the node, and never corrected. Restart the kubelet.',
      command,
    },
  };
}

function unexplained({ pod, node, containers, events, context }: Symptoms): Detail {
  const isWaiting = !pod.problem?.isSetUp && containers.length > 0 && containers.every(isUnstarted);
  return {
    evidence: eventEvidence(events[0]),
    nextStep: {
      advice: "Read the pod's events for a failing probe, a volume that does not mount, or a node out of IP addresses.",
      command: onPod('describe', pod),
    },
    whyNoRestart: isWaiting ? NO_SET_UP : undefined,
    lacksNetwork:
      isWaiting && !pod.constraints.hostNetwork && (node.ready?.message ?? '').includes('NetworkPluginNotReady'),
    isProvisional: !pod.ready && context.now - pod.createdAt < FIRST_REPORT_MS,
  };
}

export function notReady(symptoms: Symptoms): UnreadyCause {
  const { pod, node, containers } = symptoms;
  const detail =
    unfinishedInit(symptoms) ?? failingProbe(symptoms) ?? readyContainers(symptoms) ?? unexplained(symptoms);
  return {
    cause: 'not-ready',
    summary: 'is not Ready',
    ...detail,
    evidence: [
      ...(detail.evidence ?? []),
      ...(pod.problem?.unmetGates ?? []).map((gate) => `The readiness gate ${gate} is not met.`),
      ...(isReady(node) ? [] : [`The node is not Ready either${quoting(node.ready?.reason, node.ready?.message)}`]),
      ...containers.flatMap(containerEvidence),
      `Its phase is ${pod.phase}${quoting(pod.ready?.reason, pod.ready?.message)}`,
    ],
  };
}
