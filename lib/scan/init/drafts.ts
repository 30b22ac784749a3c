import { byName } from '../../base/wording.ts';
import { draftFor, type Draft } from '../../coverage/draft.ts';
import type { Fault } from '../../coverage/fault.ts';
import { isAgentKeptOff } from '../../coverage/gaps.ts';
import type { DaemonSet, Node } from '../../coverage/model.ts';
import { hasTwinOn, isWindows, skipsForArchitecture } from '../../coverage/platforms.ts';
import { poolOf } from '../../coverage/pools.ts';
import { canRunDaemons, isControlPlane, isUserWorkload, seesWorkloads } from '../../coverage/predicates.ts';
import { isDeclared } from '../../coverage/required.ts';
import { ARCHITECTURE } from '../../coverage/selectors.ts';
import { isEssential } from '../../coverage/strays.ts';
import { causeOf } from '../outcome.ts';
import type { ScanResult } from '../scan.ts';
import { describeSkipped, skipOf, skipsAmong } from '../skips.ts';

export interface DaemonSetDraft extends Draft {
  daemonSet: DaemonSet;
  /** A line for each doubt about its coverage, which the operator must settle. */
  decisions: string[];
}

export const describeSkips = ({ id }: DaemonSet, nodes: readonly Node[], scan: ScanResult): string =>
  skipsAmong(
    nodes.map(({ name }) => scan.fleet.placement(id, name)),
    scan,
  )
    .map(describeSkipped)
    .join('; ');

function whyWanted(nodes: readonly Node[], { fleet }: ScanResult, ifBusy: string): string | undefined {
  if (nodes.some(({ name }) => fleet.podsOn(name).some(isUserWorkload))) return ifBusy;
  return seesWorkloads(fleet.view) ? undefined : 'the workloads are not in view';
}

/** Why a node that is no finding today may still be a gap, so that excusing it is the operator's choice. */
function doubtAbout(daemonSet: DaemonSet, node: Node, scan: ScanResult): string | undefined {
  return isAgentKeptOff(daemonSet, node, scan) ? whyWanted([node], scan, 'workloads run without it') : undefined;
}

/** The workers that an agent skips only for their architecture, and that no other build of it selects. */
function otherArchitecturesOf(daemonSet: DaemonSet, nodes: readonly Node[], { fleet, settings }: ScanResult) {
  const skipped = nodes
    .filter((node) => isEssential(daemonSet, settings) && canRunDaemons(node) && !isControlPlane(node))
    .filter((node) => !isWindows(node) && skipsForArchitecture(daemonSet, node) && !hasTwinOn(daemonSet, node, fleet));
  return Map.groupBy(skipped, ({ labels }) => labels[ARCHITECTURE]).values();
}

function draftOf(daemonSet: DaemonSet, faults: readonly Fault[], scan: ScanResult): DaemonSetDraft {
  const { fleet, settings } = scan;
  // An idle node of a tainted pool is no finding, but must be decided together with the rest of its pool.
  const likenessOf = (node: Node) =>
    JSON.stringify([
      poolOf(node, settings),
      isWindows(node),
      skipOf(fleet.placement(daemonSet.id, node.name), settings),
    ]);
  const doubts = faults.flatMap(({ node, ...fault }) => (node ? { node, why: causeOf(fault) } : []));
  const doubted = () => {
    const likenesses = new Set(doubts.map(({ node }) => likenessOf(node)));
    return (node: Node) => likenesses.has(likenessOf(node));
  };
  const doubt = (nodes: readonly Node[], reasonFor: (node: Node) => string | undefined) => {
    const isKnown = doubted();
    for (const node of nodes) {
      const why = reasonFor(node);
      if (why !== undefined && !isKnown(node)) doubts.push({ node, why });
    }
  };
  const nodes = fleet.view.nodes.filter(({ ignored }) => !ignored);
  if (!isDeclared(daemonSet, settings)) {
    doubt(nodes, (node) => doubtAbout(daemonSet, node, scan));
    for (const same of otherArchitecturesOf(daemonSet, nodes, scan)) {
      const why = whyWanted(same, scan, 'skips an architecture that runs workloads');
      doubt(same, () => why);
    }
  }
  doubt(draftFor(daemonSet, scan, doubted()).amongServed, () => 'skips part of a pool');
  // An exception would outlast the idleness, and nothing would say when workloads came to run without the agent.
  if (!isDeclared(daemonSet, settings))
    doubt(nodes, (node) => (isAgentKeptOff(daemonSet, node, scan) ? 'workloads would run without it' : undefined));

  const describe = (some: Node[]) => describeSkips(daemonSet, some, scan);
  const byPool = Map.groupBy(doubts, ({ node, why }) => JSON.stringify([why, poolOf(node, settings)]));
  const decisions = Array.from(
    byPool.values(),
    (same) => `${daemonSet.id}, ${same[0]?.why ?? ''} on ${describe(same.map(({ node }) => node))}`,
  );
  return { daemonSet, decisions, ...draftFor(daemonSet, scan, doubted()) };
}

/** Settling faults count too. So does a misscheduled pod, since excusing its node would allow it to be evicted. */
export function draftsFor(scan: ScanResult): DaemonSetDraft[] {
  const doubts = Map.groupBy(
    scan.faults.filter(({ rule }) => rule === 'likely-gap' || rule === 'misscheduled'),
    ({ daemonSetId }) => daemonSetId,
  );
  return scan.fleet.view.daemonSets
    .filter(({ ignored, deletedAt }) => !ignored && deletedAt === undefined)
    .sort((a, b) => byName(a.id, b.id))
    .map((daemonSet) => draftOf(daemonSet, doubts.get(daemonSet.id) ?? [], scan));
}
