import { messageOf } from '../base/errors.ts';
import { eligibilityOf } from '../coverage/eligibility.ts';
import { isSettling, placementId, type Fault } from '../coverage/fault.ts';
import type { Placement } from '../coverage/fleet.ts';
import { marks } from '../coverage/marks.ts';
import type { DaemonSet, Node } from '../coverage/model.ts';
import { daemonSetIdOf } from '../coverage/predicates.ts';
import { isExcusedOnFargate } from '../coverage/required.ts';
import type { JudgingSettings } from '../coverage/rule.ts';
import { isCovered } from '../coverage/service.ts';
import type { ScanResult } from './scan.ts';
import { describeSkip, skipOf } from './skips.ts';

/** Worst first. */
export const OUTCOMES = ['finding', 'unjudged', 'settling', 'uncovered', 'ignored', 'skipped', 'covered'] as const;
export type OutcomeKind = (typeof OUTCOMES)[number];

/** The state of a placement. Its reason names no node, so that nodes can be grouped by it. */
export interface PlacementOutcome {
  kind: OutcomeKind;
  reason: string;
  fault?: Fault;
}

export const causeOf = ({ rule, cause }: { rule: string; cause: string }): string => `${rule}/${cause}`;

function isEligibleOnceReleased(daemonSet: DaemonSet, node: Node): boolean {
  const taints = node.taints.filter(({ key }) => key !== marks.held);
  return eligibilityOf(daemonSet, { ...node, taints }).kind === 'eligible';
}

function withoutFault(placement: Placement, settings: JudgingSettings): PlacementOutcome {
  const { daemonSet, node } = placement;
  if (daemonSet?.ignored) return { kind: 'ignored', reason: `the DaemonSet has ${marks.ignore}` };
  if (node?.ignored) return { kind: 'ignored', reason: `the node has ${marks.ignore}` };
  if (!daemonSet) return { kind: 'skipped', reason: 'the DaemonSet is deleted' };
  if (!node) return { kind: 'skipped', reason: 'the node is deleted' };
  if (node.held && !isCovered(placement) && isEligibleOnceReleased(daemonSet, node))
    return { kind: 'uncovered', reason: 'a drain holds the node empty' };

  const skip = skipOf(placement, settings);
  if (skip) return { kind: 'skipped', reason: describeSkip(skip) };
  if (isExcusedOnFargate(daemonSet, node, settings)) return { kind: 'skipped', reason: 'the settings excuse Fargate' };
  if (isCovered(placement)) return { kind: 'covered', reason: 'a pod serves' };
  const isLeaving = daemonSet.deletedAt !== undefined;
  return {
    kind: 'uncovered',
    reason: isLeaving ? 'the DaemonSet is being deleted' : 'no pod serves, and no rule applies',
  };
}

/** Deleted nodes count while a daemon pod remains on them. */
export function nodeNamesIn({ fleet: { view } }: ScanResult): string[] {
  const names = new Set(view.nodes.map(({ name }) => name));
  for (const pod of view.pods) if (pod.node !== undefined && daemonSetIdOf(pod) !== undefined) names.add(pod.node);
  return [...names];
}

/** Indexes a scan once, to answer for any of its placements. */
export function outcomesIn({
  faults,
  unjudged,
  now,
  settings,
}: ScanResult): (placement: Placement) => PlacementOutcome {
  const faultsById = new Map(faults.map((fault) => [fault.id, fault]));
  const errorsById = new Map(unjudged.map(({ id, error }) => [id, messageOf(error)]));

  return (placement) => {
    const id = placementId(placement.daemonSetId, placement.nodeName);
    const [fault, error] = [faultsById.get(id), errorsById.get(id)];
    if (fault) return { kind: isSettling(fault, now) ? 'settling' : 'finding', reason: causeOf(fault), fault };
    return error === undefined ? withoutFault(placement, settings) : { kind: 'unjudged', reason: error };
  };
}
