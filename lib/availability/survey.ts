import { getOrMake } from '../base/memo.ts';
import { placementId, type Fault } from '../coverage/fault.ts';
import { Fleet, type Placement } from '../coverage/fleet.ts';
import { isAgentKeptOff } from '../coverage/gaps.ts';
import type { Judgement } from '../coverage/judge.ts';
import type { AffinityTerm, ClusterView, Node } from '../coverage/model.ts';
import { poolOf } from '../coverage/pools.ts';
import { canRunDaemons, isReady, isServing, isUserWorkload } from '../coverage/predicates.ts';
import { entriesFor, isDeclared, requires } from '../coverage/required.ts';
import type { JudgingSettings, Memory, RuleContext } from '../coverage/rule.ts';
import type { CauseName, RuleName } from '../coverage/rules/index.ts';
import { matchesTerm } from '../coverage/selectors.ts';
import { isCovered, lacksService } from '../coverage/service.ts';

/** The nodes of one pool on which one DaemonSet is wanted. */
export interface PoolCount {
  daemonSet: string;
  /** Null for the nodes that have no pool label. */
  pool: string | null;
  wanted: number;
  unserved: number;
  /** Those of the unserved that run a workload. */
  exposed: number;
}

export interface Survey {
  pools: PoolCount[];
  /** The counts once these nodes have changed. It judges nothing anew, and so costs far less than a scan. */
  poolsAfter(changed: ClusterView & { onlyNodes: readonly string[] }): PoolCount[];
}

const countIn = (pools: Map<string, PoolCount>, daemonSet: string, pool: string | null) =>
  getOrMake(pools, `${daemonSet} ${pool ?? ''}`, () => ({ daemonSet, pool, wanted: 0, unserved: 0, exposed: 0 }));

// A taint that keeps a node agent off a pool must not raise the share that is served.
export const isInferred = (subject: { rule: string | null } | undefined): boolean =>
  subject?.rule === ('likely-gap' satisfies RuleName);

export const isAbsence = ({ rule, cause }: { rule?: string; cause?: string }): boolean =>
  rule === ('absent' satisfies RuleName) && cause !== ('no-nodes' satisfies CauseName);

export function isWanted(placement: Placement, fault: Fault | undefined, settings: JudgingSettings): boolean {
  const { daemonSet, node } = placement;
  if (!daemonSet || !node || daemonSet.ignored || node.ignored || node.held || !canRunDaemons(node)) return false;
  if (daemonSet.isDrill) return false;
  return isInferred(fault) || lacksService({ ...placement, pods: [] }, settings);
}

/** The likely gap `taint`, also where its rule says nothing: in a look at one node, and on a node that is leaving. */
export function isKeptFromWorkloads(placement: Placement, context: Pick<RuleContext, 'fleet' | 'settings'>): boolean {
  const { daemonSet, node, eligibility, pods } = placement;
  if (!daemonSet || !node || eligibility?.kind !== 'tainted' || pods.length > 0 || !isReady(node)) return false;
  if (daemonSet.ignored || daemonSet.deletedAt !== undefined || node.ignored || node.held) return false;
  return (
    !isDeclared(daemonSet, context.settings) &&
    isAgentKeptOff(daemonSet, node, context) &&
    context.fleet.podsOn(node.name).some(isUserWorkload)
  );
}

/** A pod in a crash loop reads Ready between its crashes. */
export const isServed = (placement: Placement, fault: Fault | undefined): boolean =>
  isCovered({ ...placement, pods: placement.pods.filter(({ uid }) => !(fault?.podIsUnfit && uid === fault.pod?.uid)) });

/** Whether the selector that a deleted DaemonSet had matches the node. Nothing, if that is not remembered. */
export function wasSelected(daemonSet: string, node: Node, memory: Memory | undefined): boolean | undefined {
  const selection = memory?.get(daemonSet)?.selection;
  if (selection === undefined) return undefined;
  const terms = JSON.parse(selection) as AffinityTerm[];
  return terms.some((term) => term.labels.length + term.fields.length === 0 || matchesTerm(node, term));
}

/** With its template gone, only the settings and the memory can say that it was wanted on fewer than all nodes. */
function isWantedWhileGone(daemonSet: string, node: Node, settings: JudgingSettings, memory?: Memory): boolean {
  if (!canRunDaemons(node) || node.ignored || node.held) return false;
  const entries = entriesFor(daemonSet, settings);
  if (entries.length > 0) return entries.some((entry) => requires(entry, node));
  return wasSelected(daemonSet, node, memory) ?? true;
}

type Surveyed = Pick<Judgement, 'fleet' | 'faults'>;

/** Goes by service and not by findings: a node can lack a daemon with no fault, and have a fault with no lack. */
function countsOn(
  nodes: readonly Node[],
  { fleet, faults }: Surveyed,
  settings: JudgingSettings,
  memory?: Memory,
): PoolCount[] {
  const faultsById = new Map(faults.map((fault) => [fault.id, fault]));
  const absent = faults.filter(isAbsence).map(({ daemonSetId = '' }) => daemonSetId);
  // One that has come back since the faults were judged must not count twice.
  const present = fleet.view.daemonSets.filter(({ id }) => !absent.includes(id));
  const pools = new Map<string, PoolCount>();

  function count(daemonSet: string, node: Node, isUnserved: boolean): void {
    const counts = countIn(pools, daemonSet, poolOf(node, settings) ?? null);
    counts.wanted++;
    if (isUnserved) counts.unserved++;
    if (isUnserved && fleet.podsOn(node.name).some(isUserWorkload)) counts.exposed++;
  }

  for (const node of nodes) {
    for (const { id } of present) {
      const placement = fleet.placement(id, node.name);
      const fault = faultsById.get(placementId(id, node.name));
      if (!isWanted(placement, fault, settings) && !isKeptFromWorkloads(placement, { fleet, settings })) continue;
      // A view of a few nodes may not show what degrades a daemon.
      count(id, node, !isServed(placement, fault) || fault?.rule === ('degraded' satisfies RuleName));
    }
    for (const id of absent) if (isWantedWhileGone(id, node, settings, memory)) count(id, node, true);
  }
  return [...pools.values()];
}

/** The pod itself shows this, and it serves from the moment that it turns Ready. */
const isMerelyUnready = ({ cause, pod }: Fault) =>
  cause === ('not-ready' satisfies CauseName) && pod !== undefined && !isServing(pod);

export function surveyOf({ fleet, faults: all }: Surveyed, settings: JudgingSettings, memory?: Memory): Survey {
  const faults = all.filter((fault) => !isMerelyUnready(fault));
  const pools = countsOn(fleet.view.nodes, { fleet, faults }, settings, memory);
  return {
    pools,
    poolsAfter(changed) {
      const earlier = changed.onlyNodes.flatMap((name) => fleet.node(name) ?? []);
      const terms = [
        { sign: 1, counts: pools },
        { sign: -1, counts: countsOn(earlier, { fleet, faults }, settings, memory) },
        { sign: 1, counts: countsOn(changed.nodes, { fleet: new Fleet(changed), faults }, settings, memory) },
      ];
      const sums = new Map<string, PoolCount>();
      for (const { sign, counts } of terms) {
        for (const each of counts) {
          const sum = countIn(sums, each.daemonSet, each.pool);
          for (const kind of ['wanted', 'unserved', 'exposed'] as const) sum[kind] += sign * each[kind];
        }
      }
      return [...sums.values()];
    },
  };
}
