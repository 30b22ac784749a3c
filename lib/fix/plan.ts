import { incarnationOf, isSettling, type Fault } from '../coverage/fault.ts';
import { isAdvisory } from '../coverage/rules/index.ts';
import { findingOf } from '../findings/finding.ts';
import { isNarrowed, type Scope } from '../kubernetes/scope.ts';
import { refusalsOf } from '../remedies/engine/act.ts';
import { observationsIn, planContextOf } from '../remedies/engine/observe.ts';
import type { RemediationTask, RemedyPorts } from '../remedies/engine/ports.ts';
import { nameOf, operatorHints, propose, tiersFor, type Tier } from '../remedies/engine/selection.ts';
import { draftOf } from '../remedies/engine/step.ts';
import type { PlanContext } from '../remedies/remedy.ts';
import type { ScanResult } from '../scan/scan.ts';
import type { FixResult, FixTask } from './session.ts';

/** The findings of a scan, by what `fix` does with them. */
export interface FixPlan {
  tasks: FixTask[];
  /** No remedy runs for these, since a person must decide. */
  advisories: Fault[];
  unjudged: ScanResult['unjudged'];
}

/** Every tier of remedies for one fault, as it would be planned now. */
export interface Preview {
  fault: Fault;
  /** Empty if no remedy applies. */
  lines: string[];
}

const taskFor = (fault: Fault): FixTask => ({
  finding: findingOf(fault, []),
  id: fault.id,
  rule: fault.rule,
  incarnation: incarnationOf(fault),
  openedAt: fault.since,
  mayAct: true,
});

export function planFix({ faults, unjudged, now }: ScanResult): FixPlan {
  const confirmed = faults.filter((fault) => !isSettling(fault, now));
  return {
    tasks: confirmed.filter((fault) => !isAdvisory(fault)).map(taskFor),
    advisories: confirmed.filter((fault) => isAdvisory(fault) && fault.severity !== 'info'),
    unjudged,
  };
}

/** Whether nothing above `info` remains after these results. */
export function leavesNothing({ tasks, advisories, unjudged }: FixPlan, results: readonly FixResult[]): boolean {
  const settled = new Set(
    results.filter(({ verdict }) => verdict === 'fixed' || verdict === 'gone').map(({ id }) => id),
  );
  const remaining = tasks.filter(({ id, finding }) => finding.severity !== 'info' && !settled.has(id));
  return remaining.length + advisories.length + unjudged.length === 0;
}

async function describeTier(
  tier: Tier,
  task: RemediationTask,
  context: PlanContext,
  ports: RemedyPorts,
): Promise<string[]> {
  const proposal = await propose(tier, context, ports);
  if (proposal.kind === 'objection') return [`not ${nameOf(tier)}: ${proposal.because}`];

  const draft = draftOf(proposal, { task, context, history: [], neighbours: [] }, ports);
  return [
    `${draft.remedies.join(' and ')}: ${draft.changes.join('; ')}`,
    ...(proposal.impact === 'nudge' ? [] : [`  risk: ${draft.risk}`]),
    ...(await refusalsOf(draft, context, ports)).map(({ guard, because }) => `  refused (${guard}): ${because}`),
  ];
}

async function previewOf(task: RemediationTask, context: PlanContext, ports: RemedyPorts): Promise<Preview> {
  const { fault } = context;
  const tiers = await Promise.all(
    tiersFor(context, 'cure', ports).map((tier) => describeTier(tier, task, context, ports)),
  );
  return { fault, lines: [...tiers.flat(), ...operatorHints(context, ports)] };
}

/** All previews come from one read of the cluster. No change rests on it, since each step reads the cluster again. */
export async function* previewsOf(
  { tasks }: FixPlan,
  scan: ScanResult,
  scope: Scope,
  ports: RemedyPorts,
): AsyncGenerator<Preview> {
  if (tasks.length === 0) return;
  // The guards count the DaemonSets that a narrowed scan leaves out.
  const [now, whole] = isNarrowed(scope) ? [ports.now(), await ports.recentFleet()] : [scan.now, scan];
  const observationOf = observationsIn(whole, now, ports);
  for (const task of tasks) {
    const context = planContextOf(observationOf(task.id), task, ports);
    if (context) yield await previewOf(task, context, ports);
  }
}
