// Tells a new revision's pod that has failed from one that is slow. Time alone never does: a new release may well take
// longer than the last. So the pod must also show that it has done starting.

import { describeDuration, latestOf, MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import { runOf } from '../crashes.ts';
import type { Fault } from '../fault.ts';
import type { ContainerProblem, DaemonSet, Pod, Revision } from '../model.ts';
import { isLive, isReady, isServing } from '../predicates.ts';
import { graceOf, type RuleContext } from '../rule.ts';
import { unready } from '../rules/unready.ts';
import { eventsAbout, probeFailureOf } from '../unready/symptoms.ts';

export interface FailedStart {
  at: number;
  /** A line of evidence. */
  because: string;
}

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

/** A pod that turned Ready later than the grace period has probably been unready in between, and says nothing. */
function slowestStartAmong(pods: readonly Pod[], graceMs: number): number | undefined {
  const startsMs = pods
    .map(({ ready, startedAt = -Infinity }) => (ready?.since ?? Infinity) - startedAt)
    .filter((ms) => ms <= graceMs);
  return startsMs.length > 0 ? latestOf(0, startsMs) : undefined;
}

export interface Rollout {
  bad: Revision;
  good: Revision;
  /** The pods of the good revision that still serve. */
  serving: readonly Pod[];
}

function overdueStartOf(container: ContainerProblem, pod: Pod, rollout: Rollout, context: RuleContext) {
  const { name, runningSince, lastExit } = container;
  const { startupProbe, readinessProbe } = probesOf(container, rollout.bad);
  const slowestMs = slowestStartAmong(rollout.serving, graceOf(unready, context.settings));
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

/** For a pod that is only not Ready. Nothing while it may be starting. */
export function failedStartOf({ pod, node }: Fault, rollout: Rollout, context: RuleContext): FailedStart | undefined {
  if (!pod || !node || !isReady(node)) return undefined;
  const lostAt = lostReadinessAt(pod);
  if (lostAt !== undefined && lostAt > (node.ready?.since ?? 0))
    return { at: lostAt, because: 'It was Ready, so it is no longer starting.' };
  return (pod.problem?.containers ?? [])
    .flatMap((container) => overdueStartOf(container, pod, rollout, context) ?? [])
    .find(({ at }) => at <= context.now);
}

/** Its new revision has yet to serve anywhere, and may be about to show a failed start, of which no hint would tell. */
export function awaitsFirstStart(daemonSet: DaemonSet, { fleet, settings, now }: RuleContext): boolean {
  const [earlier, current] = [fleet.revisionsOf(daemonSet).at(-2), fleet.currentRevisionOf(daemonSet)];
  if (!earlier || !current || daemonSet.ignored) return false;
  const readinessOf = (revision: Revision) => JSON.stringify(containersOf(revision).map((each) => each.readinessProbe));
  if (!containersOf(current).some((each) => each.startupProbe) && readinessOf(current) === readinessOf(earlier))
    return false;

  const pods = fleet.placementsOf(daemonSet.id).flatMap((placement) => placement.pods);
  // Otherwise there is none to compare with, as on the first node of a pool.
  if (!pods.some(isServing)) return false;
  const updated = pods.filter((pod) => pod.revision === current.hash && isLive(pod));
  // An old pod that is going makes way for the first new one.
  const startedAt =
    updated.length > 0 ? updated.map(({ createdAt }) => createdAt) : pods.map(({ deletedAt }) => deletedAt);
  return !updated.some(isServing) && now < latestOf(current.createdAt, startedAt) + graceOf(unready, settings);
}
