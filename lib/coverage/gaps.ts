// Signs that a DaemonSet is wanted on a node where nobody has said so. Each is narrow, since a false alarm costs more
// than a gap that `required` would have caught.

import { getOrMake } from '../base/memo.ts';
import { DAY_MS, latest, timestamp } from '../base/time.ts';
import { countOf } from '../base/wording.ts';
import { eligibilityOf, mismatchOf } from './eligibility.ts';
import type { Fleet, Placement } from './fleet.ts';
import { labelLostAt, templateChangedAt } from './memory.ts';
import type { DaemonSet, Node, Requirement, Taint } from './model.ts';
import { lastingAmong, phaseOfTaint } from './passing-taints.ts';
import { isLinuxDaemonOnWindows } from './platforms.ts';
import { poolOf } from './pools.ts';
import { canRunDaemons, isControlPlane, isNodeAgent, isReady, isUserWorkload } from './predicates.ts';
import type { JudgingSettings, RuleContext } from './rule.ts';
import {
  INSTANCE_TYPE,
  labelsWantedBy,
  labelValue,
  lacksWantedLabel,
  meets,
  PLATFORM_LABELS,
  selectionsOf,
} from './selectors.ts';
import { isKeptOffInPassing } from './service.ts';
import { CORDON, describeTaint } from './taints.ts';

export interface SignOfGap {
  cause: 'paused' | 'shrank' | 'taint' | 'odd-one-out';
  /** Why the daemon is expected on the node. */
  because: string;
  /** The latest time at which the gap can have begun. Set if the DaemonSet and the node do not show it. */
  since?: number;
}

const REVISION_COUNTS_MS = 7 * DAY_MS;
const FEWEST_PEERS = 3;

// A pressure taint does not mean that the node is joining, and every daemon tolerates it.
const isInTransit = (taint: Taint, settings: JudgingSettings) =>
  phaseOfTaint(taint, settings) !== undefined && !/^node\.kubernetes\.io\/\w+-pressure$/.test(taint.key);

/** Until the hold, a drain leaves the daemons running, and may be waiting for one that is absent. */
const awaitsHold = ({ drain, held }: Node) => drain?.restoring === false && !held;

/** A Ready worker that is neither joining, leaving nor held. */
export const isSettledWorker = (node: Node, settings: JudgingSettings): boolean =>
  isReady(node) &&
  !((node.cordoned && !awaitsHold(node)) || node.held || node.deletedAt !== undefined) &&
  !node.taints.some((taint) => isInTransit(taint, settings) && !(taint.key === CORDON.key && awaitsHold(node))) &&
  canRunDaemons(node) &&
  !isControlPlane(node);

/** Newest first. A rollback renumbers an old revision and keeps its age, so only memory can date one. */
function pastTemplatesOf(daemonSet: DaemonSet, context: RuleContext) {
  const revisions = context.fleet.revisionsOf(daemonSet);
  return revisions
    .flatMap(({ number, constraints, createdAt }, at) => {
      const next = revisions[at + 1];
      if (!constraints || !next) return [];
      const isRolledBack = next === revisions.at(-1) && next.createdAt < createdAt;
      const rolledBackAt = isRolledBack ? templateChangedAt(daemonSet, context) : undefined;
      const replacedAt = rolledBackAt ?? latest(createdAt, next.createdAt);
      return { number, constraints, replacedBy: next.number, replacedAt };
    })
    .reverse();
}

function droppedToleration(
  daemonSet: DaemonSet,
  node: Node,
  taints: readonly Taint[],
  context: RuleContext,
): SignOfGap | undefined {
  const { now } = context;
  const past = pastTemplatesOf(daemonSet, context).find(
    ({ constraints, replacedAt }) =>
      now < replacedAt + REVISION_COUNTS_MS && eligibilityOf({ ...daemonSet, constraints }, node).kind === 'eligible',
  );
  return (
    past && {
      cause: 'shrank',
      since: past.replacedAt,
      because: `Revision ${past.number} tolerated ${taints.map(describeTaint).join(', ')}, and revision ${past.replacedBy} dropped that at ${timestamp(past.replacedAt)}.`,
    }
  );
}

function agentKeptFromWorkloads(daemonSet: DaemonSet, node: Node, { fleet }: RuleContext): SignOfGap | undefined {
  if (!isNodeAgent(daemonSet) || !fleet.podsOn(node.name).some(isUserWorkload)) return undefined;
  const sign = daemonSet.template.mountsHostPath ? 'mounts a hostPath' : "shares the host's process IDs";
  return {
    cause: 'taint',
    because: `It ${sign}, so it is a node agent, and a pod of it on another node is no substitute.`,
  };
}

/** The node is eligible, will be once its passing taints have gone, or still has a pod. */
export const mayRunOn = (placement: Placement, settings: JudgingSettings): boolean =>
  placement.eligibility?.kind === 'eligible' || placement.pods.length > 0 || isKeptOffInPassing(placement, settings);

// Cached, since every node of a tainted pool asks.
const runningSomewhere = new WeakMap<Fleet, Map<DaemonSet, boolean>>();

function selectsOnlyTaintedNodes(daemonSet: DaemonSet, node: Node, context: RuleContext): SignOfGap | undefined {
  const { fleet, settings } = context;
  // With every other pool at zero, a daemon for any node is left with the pool that is reserved for add-ons.
  const isReserved = node.taints.some(({ key }) => key === 'CriticalAddonsOnly');
  if (isReserved && labelsWantedBy(daemonSet.constraints).length === 0) return undefined;
  const known = getOrMake(runningSomewhere, fleet, () => new Map());
  const runs = getOrMake(known, daemonSet, () =>
    fleet.view.nodes.some(({ name }) => mayRunOn(fleet.placement(daemonSet.id, name), settings)),
  );
  if (runs || !fleet.podsOn(node.name).some(isUserWorkload)) return undefined;
  return {
    cause: 'taint',
    because: 'It runs nowhere: every node that it selects has a taint that it does not tolerate.',
  };
}

/** A lasting taint keeps a node agent off a worker. That is the gap `taint` if the node is settled and runs workloads. */
export function isAgentKeptOff(
  daemonSet: DaemonSet,
  node: Node,
  { fleet, settings }: Pick<RuleContext, 'fleet' | 'settings'>,
): boolean {
  if (!isNodeAgent(daemonSet) || !canRunDaemons(node) || isControlPlane(node)) return false;
  if (isLinuxDaemonOnWindows(daemonSet, node, fleet)) return false;
  const eligibility = eligibilityOf(daemonSet, node);
  return eligibility.kind === 'tainted' && lastingAmong(eligibility.taints, settings).length > 0;
}

const SAYS_PAUSED = /(?<![a-z]|not?[-_.])(paus|suspend)/i;

/** An operator stops its daemons on a node by changing the values of their labels, and may fail to change them back. */
function pausedByLabel(daemonSet: DaemonSet, node: Node): SignOfGap | undefined {
  const { constraints } = daemonSet;
  const isPaused = ({ key, operator }: Requirement) =>
    operator === 'In' && SAYS_PAUSED.test(labelValue(node.labels, key) ?? '');
  for (const { labels } of selectionsOf(constraints)) {
    const paused = labels.filter((each) => isPaused(each) && !meets(node.labels, each));
    if (paused.length === 0) continue;
    const resumed = { ...node.labels, ...Object.fromEntries(paused.map(({ key, values }) => [key, values[0] ?? ''])) };
    if (eligibilityOf(daemonSet, { ...node, labels: resumed }).kind !== 'eligible') continue;
    const written = paused.map(({ key }) => `${key}=${labelValue(node.labels, key) ?? ''}`).join(', ');
    return { cause: 'paused', because: `Only ${written} keeps it off, and that value is meant to pass.` };
  }
  return undefined;
}

function lostLabel(daemonSet: DaemonSet, node: Node, context: RuleContext): SignOfGap | undefined {
  const since = labelLostAt(daemonSet, node, context);
  if (since === undefined) return undefined;
  const because = `It served this same Node, which had lost the label by ${timestamp(since)}. Its selector has not changed.`;
  return { cause: 'shrank', since, because };
}

// Cached, since every node that a DaemonSet skips asks for its peers.
const peersByFleet = new WeakMap<Fleet, Map<Node, Node[]>>();

/** The settled workers of the node's pool, instance type, OS and architecture, itself included. */
function peersOf(node: Node, { fleet, settings }: RuleContext): Node[] {
  let peers = peersByFleet.get(fleet);
  if (!peers) {
    const likenessOf = (each: Node) =>
      JSON.stringify([
        poolOf(each, settings),
        ...[INSTANCE_TYPE, ...PLATFORM_LABELS].map((key) => labelValue(each.labels, key)),
      ]);
    const groups = Map.groupBy(
      fleet.view.nodes.filter((each) => isSettledWorker(each, settings)),
      likenessOf,
    );
    peers = new Map([...groups.values()].flatMap((group) => group.map((each) => [each, group])));
    peersByFleet.set(fleet, peers);
  }
  return peers.get(node) ?? [];
}

function oddOneOut(daemonSet: DaemonSet, node: Node, context: RuleContext): SignOfGap | undefined {
  const { constraints } = daemonSet;
  const pool = poolOf(node, context.settings);
  const peers = peersOf(node, context);
  if (pool === undefined || peers.length <= FEWEST_PEERS) return undefined;
  if (!peers.every((peer) => peer === node || eligibilityOf(daemonSet, peer).kind === 'eligible')) return undefined;

  const unselective = { ...daemonSet, constraints: { ...constraints, nodeSelector: {}, affinity: undefined } };
  if (!lacksWantedLabel(constraints, node) || eligibilityOf(unselective, node).kind !== 'eligible') return undefined;
  const wasLeftOutOnPurpose = pastTemplatesOf(daemonSet, context).some(
    (past) => past.replacedAt > node.createdAt && !mismatchOf(past.constraints, node),
  );
  if (wasLeftOutOnPurpose) return undefined;
  return {
    cause: 'odd-one-out',
    because: `All ${countOf(peers.length - 1, 'other node')} of the pool ${pool} with its instance type, OS and architecture are eligible.`,
  };
}

/** The first sign that applies, on a settled worker in a view of the whole fleet. */
export function gapOn(daemonSet: DaemonSet, node: Node, context: RuleContext): SignOfGap | undefined {
  const eligibility = eligibilityOf(daemonSet, node);
  switch (eligibility.kind) {
    case 'eligible':
      return undefined;
    case 'tainted':
      if (isLinuxDaemonOnWindows(daemonSet, node, context.fleet)) return undefined;
      return (
        droppedToleration(daemonSet, node, eligibility.taints, context) ??
        agentKeptFromWorkloads(daemonSet, node, context) ??
        selectsOnlyTaintedNodes(daemonSet, node, context)
      );
    case 'unselected':
      return (
        pausedByLabel(daemonSet, node) ?? lostLabel(daemonSet, node, context) ?? oddOneOut(daemonSet, node, context)
      );
  }
}
