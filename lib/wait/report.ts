import { timestamp } from '../base/time.ts';
import { byName } from '../base/wording.ts';
import { findingOf, quotedStep, type Finding } from '../findings/finding.ts';
import { withPinnedCommand, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import type { Standing } from './nodes.ts';
import type { FailureReason, Verdict } from './trial.ts';
import type { RolloutOutcome } from './wait.ts';

export interface NodeNote {
  node: string;
  because: string;
}

export interface RolloutReport {
  name: string;
  /** `waiting`: another DaemonSet failed first. */
  state: Verdict['state'];
  reason?: FailureReason;
  summary: string;
  revision?: number;
  /** How often the template changed during the wait. The verdict is on the last. */
  templateChanges: number;
  provenNodes: number;
  unproven: NodeNote[];
  notWaitedFor: NodeNote[];
  findings: Finding[];
  changes: string[];
  nextStep?: Finding['nextStep'];
}

/** What `wait -o json` prints. */
export interface WaitReport {
  version: 1;
  result: 'proven' | 'failed';
  judgedAt: string;
  daemonSets: RolloutReport[];
}

const notesOf = (standings: readonly Standing[] = []): NodeNote[] =>
  standings.map(({ node, because }) => ({ node: node.name, because })).sort((a, b) => byName(a.node, b.node));

function rolloutReportOf(outcome: RolloutOutcome, target: CommandTarget): RolloutReport {
  const { id, state, reason, summary, revision, templateChanges } = outcome;
  const { faults = [], changes = [], nextStep } = state === 'failed' ? outcome : ({} as Partial<Verdict>);
  return {
    ...{ name: id, state, reason, summary: `${id} ${summary}.`, revision, templateChanges },
    provenNodes: outcome.proven?.length ?? 0,
    unproven: notesOf(outcome.awaited),
    notWaitedFor: notesOf(outcome.passedOver),
    findings: faults.map((fault) => withPinnedCommand(findingOf(fault, []), target)),
    changes: [...changes],
    ...withPinnedCommand({ nextStep: quotedStep(nextStep) }, target),
  };
}

export const waitReportOf = (outcomes: readonly RolloutOutcome[], now: number, target: CommandTarget): WaitReport => ({
  version: 1,
  result: outcomes.every(({ state }) => state === 'proven') ? 'proven' : 'failed',
  judgedAt: timestamp(now),
  daemonSets: outcomes.map((outcome) => rolloutReportOf(outcome, target)),
});
