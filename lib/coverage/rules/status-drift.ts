import { latestOf, MINUTE_MS } from '../../base/time.ts';
import type { Placement } from '../fleet.ts';
import { nudgeCommand } from '../next-steps.ts';
import { bySurvival, occupies } from '../predicates.ts';
import { graceOf, periodOf, type DaemonSetRule } from '../rule.ts';
import { isKeptOffInPassing } from '../service.ts';

const COUNTERS = [
  ['desired', 'desiredNumberScheduled'],
  ['current', 'currentNumberScheduled'],
  ['ready', 'numberReady'],
  ['misscheduled', 'numberMisscheduled'],
] as const;

/** Counts as the controller does, which differs from how coverage is counted. */
function recount(placements: readonly Placement[]) {
  const counts = { desired: 0, current: 0, ready: 0, misscheduled: 0 };
  for (const { eligibility, pods } of placements) {
    const pod = pods.length > 1 ? pods.filter(occupies).sort(bySurvival)[0] : pods.find(occupies);
    if (eligibility?.kind === 'eligible') {
      counts.desired++;
      if (pod) counts.current++;
      if (pod?.ready?.status === 'True') counts.ready++;
    } else if (eligibility && pod) counts.misscheduled++;
  }
  return counts;
}

function changedAt({ node, pods }: Placement): number {
  let time = Math.max(node?.createdAt ?? 0, node?.ready?.since ?? 0);
  for (const { addedAt = 0 } of node?.taints ?? []) time = Math.max(time, addedAt);
  for (const { createdAt, deletedAt = 0, ready } of pods)
    time = Math.max(time, createdAt, deletedAt, ready?.since ?? 0);
  return time;
}

export const statusDrift: DaemonSetRule<'status-drift', 'controller-stale'> = {
  scope: 'daemonset',
  name: 'status-drift',
  summary:
    "The DaemonSet's status differs from a count of its nodes and pods, by more than nodes that are changing, joining or leaving explain.",
  causes: { 'controller-stale': 'The controller has not counted again, or counts from a stale cache.' },
  graceMs: 5 * MINUTE_MS,
  staleCacheCauses: ['controller-stale'],
  severity: 'info',

  judge({ daemonSet, placements }, { fleet, settings, now }) {
    const { status } = daemonSet;
    // The controller has not written the status yet.
    if (status.observedGeneration === 0) return undefined;
    const counts = recount(placements);
    if (COUNTERS.every(([key]) => status[key] === counts[key])) return undefined;

    // The status and the pods are read at different moments, so in a busy cluster they would never quite agree.
    const lagMs = Math.min(periodOf('status-lag', settings), graceOf(statusDrift, settings));
    const inFlux = placements.filter((each) => now - changedAt(each) < lagMs || isKeptOffInPassing(each, settings));
    const drifted = COUNTERS.filter(([key]) => Math.abs(status[key] - counts[key]) > inFlux.length);
    if (drifted.length === 0) return undefined;

    return {
      cause: 'controller-stale',
      since: latestOf(fleet.currentRevisionOf(daemonSet)?.createdAt ?? daemonSet.createdAt, placements.map(changedAt)),
      summary: `The status of ${daemonSet.id} does not match its nodes and pods.`,
      evidence: drifted.map(([key, field]) => `${field} reads ${status[key]}, and should read ${counts[key]}.`),
      nextStep: {
        advice: 'Wake the controller, so that it counts again. Delete no pod because of these counters.',
        command: nudgeCommand(daemonSet, now),
      },
    };
  },
};
