// Tells a new revision's pod that has failed from one that is slow. It is certain only where the pod shows that it has
// done starting. Time alone is a weaker sign, since a new release may well take longer than the last.

import { describeDuration, latestOf, MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import { runOf } from '../crashes.ts';
import type { FailedStart, Fault } from '../fault.ts';
import type { ContainerProblem, DaemonSet, Node, Pod, Revision } from '../model.ts';
import { podProofOf } from '../pod-proof.ts';
import { isLive, isReady, isServing } from '../predicates.ts';
import { graceOf, type RuleContext } from '../rule.ts';
import { unready } from '../rules/unready.ts';
import { eventsAbout, probeFailureOf } from '../unready/symptoms.ts';

/** A pod that fails later than this after its creation has not failed from the start. */
export const EARLY_FAILURE_MS = 15 * MINUTE_MS;
const TIMES_THE_SLOWEST = 3;
/** The kubelet dates a pod's first status a moment apart from the start of its containers. */
const FIRST_STATUS_MS = 5 * SECOND_MS;
/** What a probe gets that asks for something that the daemon does not have. */
const NO_SUCH_CHECK = /statuscode: 404|executable file not found|HTTP response to HTTPS client/;

type Probe = Partial<Record<'initialDelaySeconds' | 'periodSeconds' | 'failureThreshold', number>>;
type Probed = { name?: string } & Partial<Record<'startupProbe' | 'readinessProbe', Probe>>;

function containersOf(revision: Revision | undefined): Probed[] {
  const { spec } = (revision?.template ?? {}) as { spec?: Partial<Record<'containers' | 'initContainers', Probed[]>> };
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];
}

const probesOf = ({ name }: ContainerProblem, revision: Revision): Probed =>
  containersOf(revision).find((each) => each.name === name) ?? {};

/** How long a probe bears with a container that does not pass it. */
const patienceOf = ({ initialDelaySeconds = 0, periodSeconds = 10, failureThreshold = 3 }: Probe) =>
  (initialDelaySeconds + failureThreshold * periodSeconds) * SECOND_MS;

/** When a young pod that had been Ready ceased to be, without a restart. */
export function lostReadinessAt({ ready, problem, restarts, createdAt }: Pod): number | undefined {
  const containers = problem?.containers ?? [];
  const since = ready?.status === 'False' ? ready.since : undefined;
  if (since === undefined || restarts || containers.length === 0 || since >= createdAt + EARLY_FAILURE_MS)
    return undefined;
  return containers.every(({ runningSince = Infinity }) => since > runningSince + FIRST_STATUS_MS) ? since : undefined;
}

export interface Rollout {
  bad: Revision;
  good: Revision;
  /** Of the good revision. */
  slowestStartMs: number | undefined;
}

function overdueStartOf(container: ContainerProblem, pod: Pod, rollout: Rollout, context: RuleContext) {
  const { name, runningSince, lastExit } = container;
  const { startupProbe, readinessProbe } = probesOf(container, rollout.bad);
  const slowestMs = rollout.slowestStartMs;
  if (slowestMs === undefined) return undefined;

  const startupMs = startupProbe ? patienceOf(startupProbe) : 0;
  const allowedMs = Math.max(
    startupMs + (readinessProbe ? patienceOf(readinessProbe) : 0),
    TIMES_THE_SLOWEST * slowestMs,
  );
  // The kubelet stops a container that fails its startup probe, and the next run is no new start.
  const wasStopped =
    startupProbe && (runOf(lastExit) ?? 0) >= startupMs - (startupProbe.periodSeconds ?? 10) * SECOND_MS;
  const startedAt = wasStopped ? lastExit?.startedAt : runningSince;
  if (startedAt === undefined) return undefined;

  const isChanged = JSON.stringify(readinessProbe) !== JSON.stringify(probesOf(container, rollout.good).readinessProbe);
  const answer = probeFailureOf('readiness', eventsAbout(container, context.fleet.eventsOf(pod)))?.message ?? '';
  if (!startupProbe && !(isChanged && NO_SUCH_CHECK.test(answer))) return undefined;
  const sign = startupProbe
    ? `Container ${name} is not ready after the ${describeDuration(startupMs)} that its startup probe allows`
    : `The changed readiness probe of container ${name} asks for what the daemon does not offer`;
  return {
    at: startedAt + allowedMs,
    because: `${sign}, and earlier pods took at most ${describeDuration(slowestMs)}.`,
  };
}

/** For a pod that waits only for readiness probes, and has not passed them since its containers started. */
function unusuallyLongStartOf(pod: Pod, node: Node, { bad, slowestStartMs }: Rollout): FailedStart | undefined {
  const containers = pod.problem?.containers ?? [];
  if (slowestStartMs === undefined || containers.length === 0) return undefined;
  const deadlines = containers.map((container) => {
    const { runningSince } = container;
    const { startupProbe, readinessProbe } = probesOf(container, bad);
    // A startup probe says how long its container may take, and the others may be waiting for that one.
    if (runningSince === undefined || startupProbe || !readinessProbe) return Infinity;
    if ((pod.ready?.since ?? 0) > runningSince + FIRST_STATUS_MS) return Infinity;
    const allowedMs = Math.max(patienceOf(readinessProbe), TIMES_THE_SLOWEST * slowestStartMs);
    return Math.max(runningSince, node.ready?.since ?? 0) + allowedMs;
  });
  const because = `It still fails its readiness probe, and earlier pods took at most ${describeDuration(slowestStartMs)}.`;
  return { at: Math.max(...deadlines), because, mayBeSlow: true };
}

/** For a pod that is only not Ready. Nothing while it may be starting. */
export function failedStartOf({ pod, node }: Fault, rollout: Rollout, context: RuleContext): FailedStart | undefined {
  if (!pod || !node || !isReady(node)) return undefined;
  const lostAt = lostReadinessAt(pod);
  if (lostAt !== undefined && lostAt > (node.ready?.since ?? 0))
    return { at: lostAt, because: 'It was Ready, so it is no longer starting.' };
  return [
    ...(pod.problem?.containers ?? []).map((container) => overdueStartOf(container, pod, rollout, context)),
    unusuallyLongStartOf(pod, node, rollout),
  ].find((start) => start && start.at <= context.now);
}

/** Its new revision has yet to serve anywhere, and may be about to show a failed start, of which no hint would tell. */
export function awaitsFirstStart(daemonSet: DaemonSet, { fleet, settings, now, memory }: RuleContext): boolean {
  const [earlier, current] = [fleet.revisionsOf(daemonSet).at(-2), fleet.currentRevisionOf(daemonSet)];
  if (!earlier || !current || daemonSet.ignored) return false;
  const names = fleet.nodeNamesFor(daemonSet.id);
  const podsOn = (name: string) => fleet.placement(daemonSet.id, name).pods;
  const isUpdated = (pod: Pod) => pod.revision === current.hash && isLive(pod);
  // A pod reads Ready between its first crashes.
  const isSteady = (pod: Pod) => !pod.restarts || podProofOf(pod, daemonSet, { settings, now }).kind === 'proven';
  const isSound = (pod: Pod) => isUpdated(pod) && isServing(pod) && isSteady(pod);
  // Outside a rollout this ends at the first node.
  if (names.some((name) => podsOn(name).some(isSound))) return false;

  const pods = names.flatMap(podsOn);
  const { revision: lastServed = current.hash } = memory?.get(daemonSet.id)?.lastServed ?? {};
  // Otherwise there is nothing to compare with, as on the first node of a pool.
  if (!pods.some(isServing) && lastServed === current.hash) return false;
  const updated = pods.filter(isUpdated);
  // An old pod that is going makes way for the first new one.
  const startedAt =
    updated.length > 0
      ? updated.reduce((first, { createdAt }) => Math.min(first, createdAt), Infinity)
      : latestOf(
          current.createdAt,
          pods.map(({ deletedAt }) => deletedAt),
        );
  return now < startedAt + graceOf(unready, settings);
}
