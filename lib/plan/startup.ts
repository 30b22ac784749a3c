// What a plan says of a pool that gives its nodes the startup taint.

import { LIFTER, NAMESPACE } from '../base/names.ts';
import { Fleet } from '../coverage/fleet.ts';
import type { ClusterView, Taint } from '../coverage/model.ts';
import { isServing } from '../coverage/predicates.ts';
import { isAwaited, isStartupTaint, namedIn, type LiftingSettings } from '../coverage/startup.ts';
import { describeTaint } from '../coverage/taints.ts';
import { describeUnmatched, unmatchedDaemonSets } from '../safety/unmatched-names.ts';
import type { NodePoolPlan } from './predict/node-pools.ts';

export interface StartupCheck {
  /** Each of these fails the plan. */
  problems: string[];
  warnings: string[];
}

export interface StartupFacts {
  /** Their `startup` names the taint to look for. */
  settings: LiftingSettings;
  /** The key of the taint that the lifter of the input or of the cluster lifts, if its Deployment was read. */
  liftedKey: string | undefined;
  /** The IDs of the DaemonSets that exist after the change. */
  daemonSets: readonly string[];
  view: ClusterView;
}

/** Where the Deployment was not read, or the lifter runs outside the cluster, its pods or its work show it. */
function isLifted({ settings, liftedKey, view }: StartupFacts): boolean {
  if (liftedKey !== undefined) return liftedKey === settings.startup.taint;
  return (
    view.pods.some((pod) => pod.namespace === NAMESPACE && pod.name.startsWith(`${LIFTER}-`) && isServing(pod)) ||
    (view.lifts ?? []).some(({ by }) => by === 'lifter')
  );
}

/** A dump of some namespaces cannot show that a DaemonSet of another is absent. */
function unmatchedNames({ settings, daemonSets, view }: StartupFacts): string[] {
  const fleet = new Fleet(view);
  const named = namedIn(settings.startup).filter((id) => fleet.wouldHold(id));
  return unmatchedDaemonSets('startup', named, daemonSets).map(
    (each) => `${describeUnmatched(each)}. New nodes would wait for it in vain.`,
  );
}

function problemsOf({ pool }: NodePoolPlan, taint: Taint, facts: StartupFacts): string[] {
  const { startup } = facts.settings;
  const isLasting = pool.kind === 'NodePool' && pool.taints.includes(taint);
  return [
    isLasting &&
      `${taint.key} is under taints, so Karpenter would launch no node for a pod that does not tolerate it. Move it to startupTaints.`,
    !isStartupTaint(taint, startup) && `${describeTaint(taint)} would never be lifted. Its effect must be NoSchedule.`,
    !isLifted(facts) &&
      `Nothing lifts ${taint.key}, so new nodes would stay closed. Install the lifter first: everynode manifests --startup`,
    ...unmatchedNames(facts),
  ].filter((problem) => problem !== false);
}

function warningsOf({ pool, placements }: NodePoolPlan, taint: Taint, settings: LiftingSettings): string[] {
  const { previous, kind, labelsInPlace } = pool;
  const hadIt = [...(previous?.taints ?? []), ...(previous?.startupTaints ?? [])].some(({ key }) => key === taint.key);
  const hasNodes = previous !== undefined || placements.some(({ servesPool }) => servesPool);
  const adding = previous ? `Adding ${taint.key}` : `If ${taint.key} is new here, adding it`;
  const effect =
    kind === 'NodePool'
      ? 'makes Karpenter replace every node of the pool.'
      : labelsInPlace && 'taints the running nodes too, until the lifter has opened each.';
  const late = placements.filter(
    ({ daemonSet, waitsFor }) => isAwaited(daemonSet, settings) && waitsFor.includes(taint),
  );
  return [
    ...(hasNodes && !hadIt && effect ? [`${adding} ${effect}`] : []),
    ...late.map(
      ({ daemonSet }) => `${daemonSet.id} does not tolerate ${taint.key}, so new nodes would not wait for it.`,
    ),
  ];
}

/** Nothing for a pool without the taint. */
export function checkStartup(plan: NodePoolPlan, facts: StartupFacts): StartupCheck | undefined {
  const { taints, startupTaints } = plan.pool;
  const taint = [...taints, ...startupTaints].find(({ key }) => key === facts.settings.startup.taint);
  return taint && { problems: problemsOf(plan, taint, facts), warnings: warningsOf(plan, taint, facts.settings) };
}
