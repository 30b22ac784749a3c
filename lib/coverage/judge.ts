import { isSettling, placementId, type Fault } from './fault.ts';
import { Fleet, type Placement } from './fleet.ts';
import type { ClusterView } from './model.ts';
import { isServing } from './predicates.ts';
import type { Context, JudgingSettings, Rule } from './rule.ts';
import { rules } from './rules/index.ts';

export interface Coverage {
  name: string;
  eligible: number;
  /** Eligible nodes on which a pod serves. */
  covered: number;
  settling: number;
}

/** A subject on which a rule threw. It is neither healthy nor faulty. */
export interface Unjudged {
  id: string;
  error: unknown;
}

export interface Judgement {
  fleet: Fleet;
  /** Settling ones too. */
  faults: Fault[];
  coverage: Coverage[];
  unjudged: Unjudged[];
  /** What was asked of everynode and could not be done, such as an annotation that cannot be read. */
  warnings: string[];
}

const isCritical = ({ daemonSet, daemonSetId }: Placement, settings: JudgingSettings) =>
  daemonSet?.priorityClass === 'system-node-critical' || settings.criticalDaemonSets.includes(daemonSetId);

function faultBy(rule: Rule, placement: Placement, context: Context): Fault | undefined {
  const diagnosis = rule.judge(placement, context);
  if (!diagnosis) return undefined;
  const { daemonSetId, nodeName, daemonSet, node } = placement;
  return {
    ...diagnosis,
    id: placementId(daemonSetId, nodeName),
    rule: rule.name,
    severity: isCritical(placement, context.settings) ? 'critical' : 'warning',
    graceMs: context.settings.grace[rule.name] ?? rule.graceMs,
    daemonSetId,
    nodeName,
    daemonSet,
    node,
  };
}

function firstFault(placement: Placement, context: Context): Fault | undefined {
  if (placement.node?.ignored || placement.daemonSet?.ignored) return undefined;
  for (const rule of rules) {
    const fault = faultBy(rule, placement, context);
    if (fault) return fault;
  }
  return undefined;
}

export function judge(view: ClusterView, settings: JudgingSettings, now: number): Judgement {
  const fleet = new Fleet(view);
  const judgement: Judgement = { fleet, faults: [], coverage: [], unjudged: [], warnings: [] };

  for (const name of fleet.daemonSetIds()) {
    const coverage = { name, eligible: 0, covered: 0, settling: 0 };
    if (fleet.daemonSet(name)) judgement.coverage.push(coverage);

    for (const placement of fleet.placementsOf(name)) {
      if (placement.eligibility?.kind === 'eligible') {
        coverage.eligible++;
        if (placement.pods.some(isServing)) coverage.covered++;
      }
      try {
        const fault = firstFault(placement, { fleet, settings, now });
        if (fault) judgement.faults.push(fault);
        if (fault && isSettling(fault, now)) coverage.settling++;
      } catch (error) {
        judgement.unjudged.push({ id: placementId(name, placement.nodeName), error });
      }
    }
  }
  return judgement;
}
