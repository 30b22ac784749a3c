import { describeDuration, latest, SECOND_MS } from '../base/time.ts';
import { recurringRunOf } from './crashes.ts';
import { describeDegradation } from './degradation/degradation.ts';
import type { Placement } from './fleet.ts';
import type { DaemonSet, Pod } from './model.ts';
import { isLost, isRuntimeDown, isServing, isTerminating, podId } from './predicates.ts';
import { periodOf, type JudgingSettings, type RuleContext } from './rule.ts';

export type PodProof =
  | { kind: 'proven'; because: string }
  /** It serves, and will have proved itself at `provenAt` if it goes on serving. */
  | { kind: 'proving'; because: string; provenAt: number }
  | { kind: 'not-serving'; because: string };

type ProofContext = Pick<RuleContext, 'settings' | 'now'>;

/** Kubernetes cuts its times down to whole seconds. */
const ROUNDING_MS = SECOND_MS;

/**
 * The longest run that ended in a crash, among these pods and `earlierMs`. A pod's status holds only its last run, and
 * a replacement's holds none, so a caller that checks repeatedly passes its last result as `earlierMs`.
 */
export function longestCrashRunOf(pods: readonly Pod[], settings: JudgingSettings, earlierMs = 0): number {
  // The last run of a deleted pod ends because the kubelet stops it.
  const staying = pods.filter((pod) => !isTerminating(pod));
  const runs = staying.flatMap(({ restarts }) => restarts?.lastRunsMs ?? []);
  const recurring = staying.flatMap(({ problem, createdAt }) =>
    (problem?.containers ?? []).flatMap((container) => recurringRunOf(container, createdAt) ?? []),
  );
  return Math.max(earlierMs, ...recurring, ...runs.filter((ms) => ms < periodOf('steady-run', settings)));
}

/** Whether a daemon pod has been Ready, without a restart, for long enough to be trusted to stay so. */
export function podProofOf(pod: Pod, daemonSet: DaemonSet, context: ProofContext, crashRunMs = 0): PodProof {
  const { settings, now } = context;
  if (!isServing(pod)) return { kind: 'not-serving', because: `${podId(pod)} is not Ready` };

  // A container can restart between two of the kubelet's reports, and leave the Ready condition as it was.
  const startedAt = latest(pod.createdAt, pod.ready?.since, pod.restarts?.lastStartedAt);
  // The kubelet's clock may be behind, or its report may have waited out an outage of the API server.
  const since = latest(startedAt, pod.reportedAt);
  const crashedAfterMs = longestCrashRunOf([pod], settings, crashRunMs);
  // Until then the rule `unready` holds that it is between two crashes.
  const recoversAt = latest(startedAt, ...(pod.problem?.containers ?? []).map((container) => container.recoversAt));
  const neededMs = Math.max(daemonSet.minReadyMs, crashedAfterMs + periodOf('proof', settings), recoversAt - startedAt);
  const provenAt = since + neededMs + ROUNDING_MS;
  const ready = `${podId(pod)} has been Ready without a restart for`;
  if (now >= provenAt) return { kind: 'proven', because: `${ready} ${describeDuration(now - since)}` };

  const soFar = `${describeDuration(now - since - ROUNDING_MS)} of the ${describeDuration(neededMs)} needed`;
  const crash = crashedAfterMs > 0 ? `, since an earlier run crashed after ${describeDuration(crashedAfterMs)}` : '';
  return { kind: 'proving', because: `${ready} ${soFar}${crash}`, provenAt };
}

/** The proof of the pod that is to stay: during a surge, the newest that serves. */
export function placementProofOf(placement: Placement, context: ProofContext, crashRunMs = 0): PodProof {
  const { daemonSetId, nodeName, daemonSet, node, pods, degradation } = placement;
  const newestFirst = pods.toSorted((a, b) => b.createdAt - a.createdAt);
  const pod = newestFirst.find(isServing) ?? newestFirst[0];
  if (!daemonSet || !node || !pod) return { kind: 'not-serving', because: `${daemonSetId} has no pod on ${nodeName}` };
  if (isLost(node)) return { kind: 'not-serving', because: `${nodeName} has stopped reporting` };
  if (isRuntimeDown(node)) return { kind: 'not-serving', because: `the container runtime of ${nodeName} is down` };
  if (degradation) return { kind: 'not-serving', because: describeDegradation(degradation, nodeName) };
  // On a node that has just come back, the pod may still read as it did before the outage.
  const ready = pod.ready && { ...pod.ready, since: latest(0, pod.ready.since, node.ready?.since) };
  return podProofOf({ ...pod, ready }, daemonSet, context, crashRunMs);
}
