import { InputError } from '../../base/errors.ts';
import { nearestFirst } from '../../base/nearest.ts';
import { timestamp } from '../../base/time.ts';
import { byName } from '../../base/wording.ts';
import type { Fault } from '../../coverage/fault.ts';
import type { Placement } from '../../coverage/fleet.ts';
import type { DaemonSet, Node, Taint } from '../../coverage/model.ts';
import { describeNode, labelNode, onDaemonSet, templateCaveat, tolerate } from '../../coverage/next-steps.ts';
import { lastingAmong } from '../../coverage/passing-taints.ts';
import { poolOf } from '../../coverage/pools.ts';
import { mayBeForLinux } from '../../coverage/platforms.ts';
import { isFargate } from '../../coverage/predicates.ts';
import type { JudgingSettings, NextStep } from '../../coverage/rule.ts';
import { rules } from '../../coverage/rules/index.ts';
import { quotedStep, type Finding } from '../../findings/finding.ts';
import { withPinnedCommand } from '../../kubernetes/cluster-flags.ts';
import { findingsAmong, type Findings } from '../findings.ts';
import { nodeNamesIn, OUTCOMES, outcomesIn, type OutcomeKind, type PlacementOutcome } from '../outcome.ts';
import type { ScanResult } from '../scan.ts';
import { noteOnSkip, poolsAmong, type Pools } from '../skips.ts';
import { checksOf, type PlacementCheck } from './checks.ts';

const MOST_SUGGESTIONS = 3;

function requireKnown(noun: string, wanted: string, names: readonly string[], source: string): void {
  if (names.includes(wanted)) return;
  const nearest = nearestFirst(wanted, names).slice(0, MOST_SUGGESTIONS);
  const hint = nearest.length === 0 ? '' : `. Nearest: ${nearest.join(', ')}`;
  throw new InputError(`found no ${noun} ${wanted} in ${source}${hint}`);
}

const IF_WANTED = 'If the daemon belongs on this node,';

const editStep = (daemonSet: DaemonSet, field: string): NextStep => ({
  advice: `${IF_WANTED} change the template's ${field}. ${templateCaveat(daemonSet)}`,
  command: onDaemonSet('edit', daemonSet),
});

function selectorStep(daemonSet: DaemonSet, node: Node): NextStep {
  const command = labelNode(daemonSet, node);
  return command
    ? { advice: `${IF_WANTED} label the node. Other workloads may select by the same labels.`, command }
    : editStep(daemonSet, 'nodeSelector');
}

function taintStep(daemonSet: DaemonSet, node: Node, lasting: readonly Taint[]): NextStep {
  if (lasting.length > 0)
    return tolerate(daemonSet, lasting, `${IF_WANTED} tolerate the taint, or remove it if it was forgotten.`);
  return {
    advice:
      'Such a taint marks a node that is joining, leaving or unhealthy. Check the node, and leave the taint to whatever set it.',
    command: describeNode(node.name),
  };
}

/** How to clear the first obstacle on a node that the DaemonSet skips. */
function eligibilityStep({ daemonSet, node, eligibility }: Placement, settings: JudgingSettings): NextStep | undefined {
  if (!daemonSet || !node || !eligibility || eligibility.kind === 'eligible') return undefined;
  if (isFargate(node)) return { advice: 'Nothing: no daemon can run on Fargate.' };
  if (mayBeForLinux(daemonSet, node))
    return { advice: `Nothing, if the daemon is for Linux: ${node.name} runs Windows.` };
  if (eligibility.kind === 'tainted') return taintStep(daemonSet, node, lastingAmong(eligibility.taints, settings));
  if (eligibility.mismatch.kind === 'node-selector') return selectorStep(daemonSet, node);
  return editStep(daemonSet, eligibility.mismatch.kind === 'affinity' ? 'node affinity' : 'nodeName');
}

interface BaseExplanation extends Findings {
  schemaVersion: 1;
  source: string;
  judgedAt: string;
  daemonSet: string;
  omissions: string[];
  warnings: string[];
}

export interface ExplainedRule {
  name: string;
  result: 'clear' | 'applies' | 'not-run';
}

/** What `explain NAMESPACE/DAEMONSET NODE -o json` prints. */
export interface PlacementExplanation extends BaseExplanation {
  node: string;
  pool?: string;
  outcome: OutcomeKind;
  reason: string;
  checks: PlacementCheck[];
  rules: ExplainedRule[];
  nextStep?: Finding['nextStep'];
}

interface OutcomeGroup {
  outcome: OutcomeKind;
  reason: string;
  nodes: string[];
  note?: string;
}

/** What `explain NAMESPACE/DAEMONSET -o json` prints. */
export interface DaemonSetExplanation extends BaseExplanation {
  outcomes: (OutcomeGroup & Pools)[];
}

function explanationOf(daemonSet: string, faults: Fault[], scan: ScanResult): BaseExplanation {
  const { source, now, omissions, warnings } = scan;
  const judgedAt = timestamp(now);
  return { schemaVersion: 1, source, judgedAt, daemonSet, ...findingsAmong(faults, scan), omissions, warnings };
}

function ruleResults({ kind, fault }: PlacementOutcome, { node }: Placement): ExplainedRule[] {
  const names = rules.filter(({ scope }) => scope === 'placement').map(({ name }) => name);
  const wereRun = kind !== 'ignored' && kind !== 'unjudged' && !node?.held;
  const cleared = fault ? names.indexOf(fault.rule) : names.length;
  return names.map((name, at) => {
    if (name === fault?.rule) return { name, result: 'applies' };
    return { name, result: wereRun && at < cleared ? 'clear' : 'not-run' };
  });
}

export function explainPlacement(scan: ScanResult, daemonSetId: string, node: string): PlacementExplanation {
  const { fleet, source, settings } = scan;
  requireKnown('DaemonSet', daemonSetId, fleet.daemonSetIds(), source);
  requireKnown('node', node, nodeNamesIn(scan), source);

  const placement = fleet.placement(daemonSetId, node);
  const outcome = outcomesIn(scan)(placement);
  const faults = scan.faults.filter(
    (fault) => fault.nodeName === node && (fault.daemonSetId ?? daemonSetId) === daemonSetId,
  );
  const step = outcome.kind === 'skipped' ? eligibilityStep(placement, settings) : faults[0]?.nextStep;
  return {
    ...explanationOf(daemonSetId, faults, scan),
    node,
    pool: placement.node && poolOf(placement.node, settings),
    outcome: outcome.kind,
    reason: outcome.reason,
    checks: checksOf(placement, fleet, settings),
    rules: ruleResults(outcome, placement),
    ...withPinnedCommand({ nextStep: quotedStep(step) }, scan.target),
  };
}

export function explainDaemonSet(scan: ScanResult, daemonSetId: string): DaemonSetExplanation {
  const faults = scan.faults.filter((fault) => fault.daemonSetId === daemonSetId);
  if (faults.length === 0) requireKnown('DaemonSet', daemonSetId, scan.fleet.daemonSetIds(), scan.source);
  const outcomeOf = outcomesIn(scan);
  const groups = new Map<string, OutcomeGroup>();
  const placements = scan.fleet.daemonSetIds().includes(daemonSetId) ? scan.fleet.placementsOf(daemonSetId) : [];
  for (const placement of placements.sort((a, b) => byName(a.nodeName, b.nodeName))) {
    const { kind, reason } = outcomeOf(placement);
    const group = groups.get(kind + reason) ?? {
      outcome: kind,
      reason,
      nodes: [],
      note: kind === 'skipped' ? noteOnSkip(placement, scan) : undefined,
    };
    group.nodes.push(placement.nodeName);
    groups.set(kind + reason, group);
  }
  const poolNamed = (name: string) => {
    const node = scan.fleet.node(name);
    return node && poolOf(node, scan.settings);
  };
  const outcomes = Array.from(groups.values(), (group) => ({
    ...group,
    ...poolsAmong(group.nodes.map(poolNamed)),
  })).sort((a, b) => OUTCOMES.indexOf(a.outcome) - OUTCOMES.indexOf(b.outcome) || b.nodes.length - a.nodes.length);
  return { ...explanationOf(daemonSetId, faults, scan), outcomes };
}
