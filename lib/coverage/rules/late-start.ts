import { NAMESPACE } from '../../base/names.ts';
import { DAY_MS, describeDuration, latestOf, MINUTE_MS, SECOND_MS } from '../../base/time.ts';
import { byName, countOf, someOf } from '../../base/wording.ts';
import type { Fleet, Placement } from '../fleet.ts';
import type { DaemonSet, Node, Pod } from '../model.ts';
import { isNodeAgent, isReady, isServing, podId } from '../predicates.ts';
import { isNetworkPlugin } from '../roles.ts';
import type { DaemonSetRule } from '../rule.ts';
import { isCritical } from '../service.ts';

const RECENT_MS = DAY_MS;
/** A node that turned Ready later than this has rebooted or been away, and its pods' times no longer show its start. */
const JOINING_MS = 15 * MINUTE_MS;
/** A pod that was created longer than this after its node was Ready is taken to replace an earlier one. */
const FIRST_POD_MS = 2 * MINUTE_MS;
/** A pod that turned Ready longer than this after it started is taken to have been Ready before. */
const FIRST_READY_MS = 5 * MINUTE_MS;
/** Times are cut down to whole seconds, and the kubelet notices a change within about one. */
const LEAST_LEAD_MS = 2 * SECOND_MS;

/** The workloads that started on a new node before the daemon first served there. */
interface Race {
  node: Node;
  workloads: number;
  /** The IDs of those that fail. */
  failing: string[];
  leadMs: number;
}

/** The earliest that the daemon can have served a node which it has had from the start. */
function firstServedAt(daemonSet: DaemonSet, node: Node, pods: readonly Pod[], fleet: Fleet): number | undefined {
  const readyAt = node.ready?.since ?? Infinity;
  const pod = pods.find(isServing);
  if (!pod || !isReady(node) || readyAt - node.createdAt > JOINING_MS) return undefined;
  const revision = fleet.revisionsOf(daemonSet).find(({ hash }) => hash === pod.revision);
  const isInstalledOrRolledSince = (revision ?? daemonSet).createdAt > node.createdAt;
  if (isInstalledOrRolledSince || pod.createdAt - readyAt > FIRST_POD_MS) return undefined;

  // The condition holds only its last change. Where that may not be the first, the pod's start is all that is certain.
  const { startedAt, ready, restarts } = pod;
  const wasReadyBefore = restarts !== undefined || (ready?.since ?? 0) - (startedAt ?? pod.createdAt) > FIRST_READY_MS;
  return wasReadyBefore ? startedAt : ready?.since;
}

/** Finished ones count too. A pod on the host's network has no use for a network plugin. */
const shouldFollow = (daemonSet: DaemonSet, pod: Pod) =>
  pod.owner?.kind !== 'DaemonSet' &&
  !pod.static &&
  !pod.namespace.startsWith('kube-') &&
  pod.namespace !== NAMESPACE &&
  !(pod.constraints.hostNetwork && isNetworkPlugin(daemonSet));

function raceOn({ daemonSet, node, pods }: Placement, fleet: Fleet, now: number): Race | undefined {
  if (!daemonSet || !node || node.ignored || now - node.createdAt >= RECENT_MS) return undefined;
  const servedAt = firstServedAt(daemonSet, node, pods, fleet);
  if (servedAt === undefined) return undefined;
  const race: Race = { node, workloads: 0, failing: [], leadMs: 0 };
  for (const pod of fleet.podsOn(node.name)) {
    // A pod that started before the Node was created was running when its kubelet registered anew.
    if (!shouldFollow(daemonSet, pod) || pod.startedAt === undefined || pod.startedAt < node.createdAt) continue;
    const leadMs = servedAt - pod.startedAt;
    if (leadMs < LEAST_LEAD_MS) continue;
    race.workloads++;
    race.leadMs = Math.max(race.leadMs, leadMs);
    if (pod.isFailing) race.failing.push(podId(pod));
  }
  return race.workloads > 0 ? race : undefined;
}

export const lateStart: DaemonSetRule<'late-start', 'workloads-first'> = {
  scope: 'daemonset',
  name: 'late-start',
  summary:
    'On nodes of the last day, workloads started before a node agent, a network plugin or a critical daemon first served. Only pods that still exist can show it, so with a history it stays open for a day after the last such node joined.',
  causes: { 'workloads-first': 'Nothing keeps workloads off a new node until the daemon serves.' },
  graceMs: 0,
  severity: 'info',
  advisory: true,

  judge({ daemonSet, placements }, { fleet, settings, now }) {
    if (!isNodeAgent(daemonSet) && !isNetworkPlugin(daemonSet) && !isCritical(daemonSet, settings)) return undefined;
    const races = placements
      .flatMap((placement) => raceOn(placement, fleet, now) ?? [])
      .sort((a, b) => b.leadMs - a.leadMs || byName(a.node.name, b.node.name));
    const [longest] = races;
    if (!longest) return undefined;

    const workloads = races.reduce((sum, race) => sum + race.workloads, 0);
    const failing = races.flatMap((race) => race.failing);
    const joinedAt = races.map(({ node }) => node.createdAt);
    const setUp =
      'Give new nodes a startup taint, and run the program that lifts it once their daemons serve, as docs/startup.md shows.';
    return {
      cause: 'workloads-first',
      reason: failing.length > 0 ? 'WorkloadsFail' : undefined,
      since: joinedAt.reduce((first, at) => Math.min(first, at)),
      lastsUntil: latestOf(0, joinedAt) + RECENT_MS,
      summary: `On new nodes, workloads start before ${daemonSet.id} serves.`,
      evidence: [
        `${countOf(workloads, 'workload')} came first on ${countOf(races.length, 'node')} of the last day: ${someOf(races.map(({ node }) => node.name))}.`,
        `The longest lead was ${describeDuration(longest.leadMs)}, on ${longest.node.name}.`,
        ...(failing.length > 0 ? [`Of those workloads, these fail: ${someOf(failing.sort(byName))}.`] : []),
      ],
      nextStep: {
        advice:
          failing.length > 0
            ? `If those pods fail because they started without the daemon, delete them, so that new ones start with it. ${setUp}`
            : setUp,
        command: ['everynode', 'manifests', '--startup'],
      },
    };
  },
};
