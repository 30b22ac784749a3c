import { describeDuration } from '../../base/time.ts';
import { crashingForMs, isCrash, mayHaveFailedProbe, runOf, wasStopped } from '../crashes.ts';
import type { ContainerProblem } from '../model.ts';
import { editTemplate, onDaemonSet, onPod } from '../next-steps.ts';
import { RESTARTS_OF_A_LOOP } from '../predicates.ts';
import { periodOf, type RuleContext } from '../rule.ts';
import {
  containerEvidence,
  eventEvidence,
  eventsAbout,
  nameOf,
  probeFailureOf,
  type Symptoms,
  type UnreadyCause,
} from './symptoms.ts';

type Crash = Pick<UnreadyCause, 'reason' | 'summary' | 'evidence' | 'nextStep' | 'whyNoRestart'>;
type CrashReader = (container: ContainerProblem, symptoms: Symptoms) => Crash | undefined;

const NEVER_STARTED = ['StartError', 'ContainerCannotRun', 'RunContainerError'];
const PROBE_REASONS = { liveness: 'LivenessProbe', startup: 'StartupProbe' };

// Between two back-offs the container is starting, running or has just exited, and is the same fault. But restarts add up
// over a pod's whole life, each reboot of its node among them, so they say nothing of a container that has run for long.
const isLooping = (
  { reason, restarts, lastExit, runningSince = Infinity, recoversAt }: ContainerProblem,
  { settings, now }: RuleContext,
) =>
  reason === 'CrashLoopBackOff' ||
  reason === 'RunContainerError' ||
  recoversAt !== undefined ||
  (restarts >= RESTARTS_OF_A_LOOP && isCrash(lastExit) && now - runningSince < periodOf('steady-run', settings));

const outOfMemory: CrashReader = (container, { daemonSet }) => {
  const { lastExit, memoryLimit } = container;
  if (lastExit?.reason !== 'OOMKilled') return undefined;
  return {
    reason: 'OOMKilled',
    summary: 'keeps running out of memory',
    evidence: [memoryLimit ? `Its memory limit is ${memoryLimit}.` : 'It has no memory limit, so the node ran out.'],
    nextStep: editTemplate(
      daemonSet,
      memoryLimit
        ? `Raise resources.limits.memory of ${nameOf(container)} above ${memoryLimit}, or find out why it needs more on this node.`
        : `Give ${nameOf(container)} a memory request that covers its use, and find out what fills the node's memory.`,
    ),
  };
};

const neverStarted: CrashReader = (container, { pod }) => {
  if (![container.reason, container.lastExit?.reason].some((reason = '') => NEVER_STARTED.includes(reason)))
    return undefined;
  return {
    reason: 'StartError',
    summary: `cannot start its ${nameOf(container)}`,
    evidence: [],
    nextStep: {
      advice:
        "Correct the command, mount or setting that the runtime's message names. The program never ran, so it has no log.",
      command: onPod('describe', pod),
    },
    whyNoRestart: 'the runtime could not start a new pod either',
  };
};

const failedHook: CrashReader = (container, { daemonSet, events }) => {
  const failure = eventsAbout(container, events).find(({ reason }) => reason === 'FailedPostStartHook');
  return (
    failure && {
      reason: failure.reason,
      summary: 'is restarted again and again, because its postStart hook fails',
      evidence: eventEvidence(failure),
      nextStep: editTemplate(
        daemonSet,
        `Correct the postStart hook of ${nameOf(container)}. Its output is not in the container's log.`,
      ),
    }
  );
};

const failedProbe: CrashReader = (container, { daemonSet, events }) => {
  if (!mayHaveFailedProbe(container)) return undefined;
  const own = eventsAbout(container, events);
  const kill = own.find(({ reason }) => reason === 'Killing');
  // A program that is crashing by itself fails a probe too, so a failure alone shows nothing.
  const isStopped = container.lastExit !== undefined && wasStopped(container.lastExit);
  const probe = (['liveness', 'startup'] as const).find((each) =>
    kill ? kill.message.includes(`failed ${each} probe`) : isStopped && probeFailureOf(each, own),
  );
  return (
    probe && {
      reason: PROBE_REASONS[probe],
      summary: `is restarted again and again, because its ${probe} probe fails`,
      evidence: eventEvidence(probeFailureOf(probe, own) ?? kill),
      nextStep: {
        advice: `The kubelet stops ${nameOf(container)}; it does not exit by itself. Check the ${probe} probe's path, port and timing against what the daemon serves. If they are right, find out why it stops answering.`,
        command: onDaemonSet('describe', daemonSet),
      },
    }
  );
};

function ownExit(container: ContainerProblem, { pod }: Symptoms): Crash {
  const { name, lastExit } = container;
  const mayBeProbe = lastExit && wasStopped(lastExit) && mayHaveFailedProbe(container);
  return {
    reason: 'CrashLoopBackOff',
    summary: container.isInit ? `keeps crashing in its ${nameOf(container)}` : 'keeps crashing',
    evidence: mayBeProbe ? ['Its liveness or startup probe may have stopped it, but no Event says so.'] : [],
    // A program that leaves a termination message may log nothing.
    nextStep: lastExit?.message
      ? { advice: 'Fix the cause that the termination message gives.', command: onPod('describe', pod) }
      : {
          advice: 'Read why it exits. If it fails on one class of node only, keep the DaemonSet off that class.',
          command: onPod('logs', pod, '-c', name, '--previous'),
        },
  };
}

export function crashLoop(symptoms: Symptoms): UnreadyCause | undefined {
  const { pod, containers, context } = symptoms;
  const container = containers.find((each) => isLooping(each, context));
  if (!container) return undefined;
  const crash =
    outOfMemory(container, symptoms) ??
    neverStarted(container, symptoms) ??
    failedProbe(container, symptoms) ??
    failedHook(container, symptoms) ??
    ownExit(container, symptoms);
  const runMs = runOf(container.lastExit);
  // Without a readiness probe each restart makes the pod Ready for a moment, so its condition does not tell the age.
  const lastAt = container.lastExit?.endedAt ?? pod.ready?.since;
  return {
    ...crash,
    cause: 'crash-loop',
    container,
    firstAt:
      lastAt && Math.max(pod.createdAt, pod.problem?.boundAt ?? 0, lastAt - crashingForMs(container, pod.createdAt)),
    evidence: [
      ...crash.evidence,
      // How it ended says more than that it is backing off.
      ...containerEvidence(container).reverse(),
      ...(runMs ? [`Its last run lasted ${describeDuration(runMs)}.`] : []),
    ],
  };
}
