// When to judge one DaemonSet across the fleet, to tell whether its new revision fails everywhere. A sweep would do, but
// in a large fleet it takes most of the minute within which people must hear.

import { SECOND_MS } from '../base/time.ts';
import type { Fleet } from '../coverage/fleet.ts';
import { awaitsFirstStart, EARLY_FAILURE_MS, lostReadinessAt } from '../coverage/related/failed-start.ts';
import type { RuleContext } from '../coverage/rule.ts';
import { isFailure } from '../findings/spell.ts';
import { hint, NODES_WORTH_A_SWEEP } from '../messaging/hints.ts';
import { deliveredAt } from '../messaging/queue.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { CLOCK_SKEW_MS, type Reconciled } from './follow-ups.ts';

export type RolloutDue = [daemonSet: string, at: number];

/** No longer than the wait between a second pod's failure and its finding, so that a check never delays that. */
const CHECK_EVERY_MS = 20 * SECOND_MS;

/** At a fixed time, so that all who ask share one. */
export const nextCheckOf = (daemonSet: string, now: number): RolloutDue => [
  daemonSet,
  (Math.floor(now / CHECK_EVERY_MS) + 1) * CHECK_EVERY_MS,
];

/** For a view of all nodes. No hint tells that a pod has been starting for too long, so these are checked until one serves. */
export const firstStartsDue = (context: RuleContext): RolloutDue[] =>
  context.fleet.view.daemonSets
    .filter((daemonSet) => awaitsFirstStart(daemonSet, context))
    .map(({ id }) => nextCheckOf(id, context.now));

/** Whether this observation brings news of a pod that may be among the first of a bad revision. */
function mayShowBadRevision({ before, after }: Reconciled, fleet: Fleet, now: number): boolean {
  const { state, spell, finding, crashRunMs } = after;
  const { daemonSet, pods } = fleet.placement(finding.daemonSet ?? '', finding.node ?? '');
  const pod = pods.find(({ uid }) => uid === spell?.podUid);
  if (state !== 'settling' || !spell || !daemonSet || !pod || now >= pod.createdAt + EARLY_FAILURE_MS) return false;
  const { podUid, cause, unreadyAt } = before?.spell ?? {};
  if (podUid === spell.podUid && cause === spell.cause && unreadyAt === spell.unreadyAt) return false;

  // Like a hint, the controller's count only says where to look.
  const { updated, current } = daemonSet.status;
  if (updated < Math.min(current, NODES_WORTH_A_SWEEP)) return true;
  // In a large fleet some pod is always failing on a node that has just joined.
  return !spell.isFromJoining && (isFailure(spell) || crashRunMs !== undefined || lostReadinessAt(pod) !== undefined);
}

/** For a look at some nodes, which cannot tell whether the revision serves on another. */
export const suspicionsDue = (reconciled: readonly Reconciled[], fleet: Fleet, now: number): RolloutDue[] =>
  reconciled
    .filter((each) => mayShowBadRevision(each, fleet, now))
    .map(({ after }) => nextCheckOf(after.finding.daemonSet ?? '', now));

export async function queueRolloutChecks(
  due: readonly RolloutDue[],
  { hints, settings, now }: Pipeline,
): Promise<void> {
  const checks = [...new Map(due.map((each) => [each.join(), each])).values()].flatMap(([daemonSet, requestedAt]) => {
    const message = hint('evaluate', settings.cluster, 'Rollout Check Due', { daemonSet, requestedAt });
    return deliveredAt(requestedAt + CLOCK_SKEW_MS, message, now());
  });
  if (checks.length > 0) await hints.send(checks);
}
