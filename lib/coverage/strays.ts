// A stray is a live daemon pod on a node that is not eligible. Once removed it does not return, so the question is
// whether the exclusion was meant, and whether the node can do without it.

import { getOrMake } from '../base/memo.ts';
import { countOf } from '../base/wording.ts';
import type { Fleet, Placement } from './fleet.ts';
import type { DaemonSet, Node, Pod } from './model.ts';
import { lastingAmong } from './passing-taints.ts';
import { poolOf } from './pools.ts';
import { canRunDaemons, isLive, isNodeAgent, isReady, isServing, isUserWorkload, isWorkload } from './predicates.ts';
import { isRequiredOn } from './required.ts';
import type { JudgingSettings } from './rule.ts';
import { labelValue, OS } from './selectors.ts';
import { isCritical } from './service.ts';
import { describeTaint } from './taints.ts';

export interface Stray {
  daemonSet: DaemonSet;
  node: Node;
  /** Holds at least the node, with its pods. */
  fleet: Fleet;
  settings: JudgingSettings;
}

/** The state of one DaemonSet on one node. */
interface Standing {
  name: string;
  /** `evicted`: everynode removed the daemon. `doing-without`: its workloads run although it lacks the daemon. */
  state: 'eligible' | 'stray' | 'evicted' | 'doing-without' | 'idle';
  /** The node's pool, or its `likeness` if it has no pool. */
  group: string;
  /** The same for nodes of one pool and OS that are excluded for the same reason. */
  likeness: string;
}

/** The node's other pods may depend on it. */
export const isEssential = (daemonSet: DaemonSet, settings: JudgingSettings): boolean =>
  isCritical(daemonSet, settings) || isNodeAgent(daemonSet);

/** The controller deletes a pod here when it next syncs the DaemonSet. */
export const isToBeDeleted = ({ eligibility }: Placement): boolean =>
  eligibility?.kind === 'unselected' || (eligibility?.kind === 'tainted' && eligibility.evicts);

/** Nothing for a node that is eligible, or will be once its passing taints have gone. */
function exclusionOf({ eligibility, node }: Placement, settings: JudgingSettings): string | undefined {
  if (!node || !eligibility || eligibility.kind === 'eligible') return undefined;
  if (eligibility.kind === 'tainted') {
    return lastingAmong(eligibility.taints, settings).map(describeTaint).sort().join() || undefined;
  }
  const { mismatch } = eligibility;
  return mismatch.kind === 'node-selector'
    ? `${mismatch.key}=${labelValue(node.labels, mismatch.key) ?? ''}`
    : mismatch.kind;
}

// A pod on the host's network runs without a network plugin, and so shows nothing about the need for one.
const showsNodeWorks = (pod: Pod) => isUserWorkload(pod) && isServing(pod) && !pod.constraints.hostNetwork;

function standingOf(daemonSetId: string, node: Node, fleet: Fleet, settings: JudgingSettings): Standing {
  const placement = fleet.placement(daemonSetId, node.name);
  const [pool, exclusion] = [poolOf(node, settings), exclusionOf(placement, settings)];
  const likeness = JSON.stringify([pool, labelValue(node.labels, OS), exclusion]);
  const stateOf = (): Standing['state'] => {
    if (exclusion === undefined) return 'eligible';
    if (placement.pods.some(isLive)) return 'stray';
    if (node.evictedDaemonSets?.includes(daemonSetId)) return 'evicted';
    const isWithout = placement.pods.length + placement.leftovers.length === 0;
    return isWithout && isReady(node) && fleet.podsOn(node.name).some(showsNodeWorks) ? 'doing-without' : 'idle';
  };
  return { name: node.name, state: stateOf(), group: pool ?? likeness, likeness };
}

// Cached, since a tainted pool has many strays that need the same answer.
const known = new WeakMap<Fleet, Map<string, Standing[]>>();

function standingsIn(fleet: Fleet, daemonSetId: string, settings: JudgingSettings): Standing[] {
  const answers = getOrMake(known, fleet, () => new Map());
  return getOrMake(answers, daemonSetId, () =>
    fleet.view.nodes.filter(canRunDaemons).map((node) => standingOf(daemonSetId, node, fleet, settings)),
  );
}

/** Two or more, and either half of the nodes, or more than two and more than a fifth. */
const isMuchOf = (some: number, all: number) => some > 1 && (some >= all / 2 || (some > 2 && some > all / 5));

const count = (standings: readonly Standing[], ...states: Standing['state'][]) =>
  standings.filter(({ state }) => states.includes(state)).length;

// Earlier evictions count, or a pool that is tainted one node at a time would lose the daemon one node at a time.
function whyTooMany(standings: readonly Standing[], size: number, where: string): string | undefined {
  const [strays, evicted] = [count(standings, 'stray'), count(standings, 'evicted')];
  if (!isMuchOf(strays + evicted, size)) return undefined;
  const earlier = evicted > 0 ? `, and was evicted from ${evicted} more` : '';
  return `it is misscheduled on ${strays} of ${countOf(size, 'node')} ${where}${earlier}, so the taint or the template is more likely at fault than the pods`;
}

/** Why the daemon is needed on the node, as far as that node alone shows. */
export function whyStrayIsRequired({ daemonSet, node, settings }: Omit<Stray, 'fleet'>): string | undefined {
  if (daemonSet.requiredOn && !daemonSet.requiredOn.selector)
    return `it is not clear where ${daemonSet.id} is required`;
  return isRequiredOn(daemonSet, node, settings) ? `${daemonSet.id} is required on ${node.name}` : undefined;
}

function whyNeeded({ daemonSet, node, fleet, settings }: Stray, alike: readonly Standing[]): string | undefined {
  if (!isEssential(daemonSet, settings)) return undefined;
  const what = `${daemonSet.id} is ${isCritical(daemonSet, settings) ? 'critical' : 'a node agent'}`;
  if (fleet.view.onlyNamespaces) return `${what}, and the workloads of ${node.name} are not in view`;
  // Pods that are starting, and those of kube-system, need the daemon as much as any.
  if (!fleet.podsOn(node.name).some(isWorkload)) return undefined;
  return count(alike, 'doing-without') >= count(alike, 'stray')
    ? undefined
    : `${what}, ${node.name} runs workloads, and too few similar nodes run workloads without it, not counting those that everynode evicted it from`;
}

/** Why a stray must not be evicted, if it must not. `whole` may be a little older than the stray's own fleet. */
export function whyStrayStays(stray: Stray, whole: Fleet): string | undefined {
  const { daemonSet, node, fleet, settings } = stray;
  const required = whyStrayIsRequired(stray);
  if (required !== undefined) return required;
  if (whole.view.onlyNodes) return 'the other nodes are not in view';

  const own = standingOf(daemonSet.id, node, fleet, settings);
  const all = [own, ...standingsIn(whole, daemonSet.id, settings).filter(({ name }) => name !== node.name)];
  const group = all.filter((other) => other.group === own.group);
  const alike = group.filter((other) => other.likeness === own.likeness);
  const pool = poolOf(node, settings);
  return (
    whyTooMany(all, count(all, 'eligible', 'stray', 'evicted'), 'that it serves') ??
    whyTooMany(
      group,
      group.length,
      pool === undefined ? 'that are excluded for the same reason' : `of the pool ${pool}`,
    ) ??
    whyNeeded(stray, alike)
  );
}
