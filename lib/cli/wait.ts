import { countOf, indented, paragraphs, someOf } from '../base/wording.ts';
import type { Finding } from '../findings/finding.ts';
import { groupsOf } from '../scan/summary.ts';
import type { NodeNote, RolloutReport, WaitReport } from '../wait/report.ts';
import type { Paint, Tone } from './colour.ts';
import { incidentLines, incidentsAmong, nextStepLines, type FindingsView } from './finding-lines.ts';

const TONES: Record<RolloutReport['state'], Tone> = { proven: 'good', waiting: 'info', failed: 'critical' };
const MOST_LINES = 5;

function listed(heading: string, lines: readonly string[], paint: Paint): string[] {
  const rest = lines.length > MOST_LINES ? [`and ${lines.length - MOST_LINES} more, which -o json lists`] : [];
  const shown = [...lines.slice(0, MOST_LINES), ...rest].map((line) => paint(line));
  return lines.length > 0 ? [paint(heading, 'strong'), ...indented(shown)] : [];
}

const byReason = (notes: readonly NodeNote[]) =>
  Array.from(
    Map.groupBy(notes, ({ because }) => because),
    ([because, own]) => `${someOf(own.map(({ node }) => node))}: ${because}`,
  );

/** Without the change and the way back, which the rollout's own lines give. What is left is how the pods fail. */
const findingsOf = ({ findings, changes: [change], nextStep }: RolloutReport): Finding[] =>
  findings.map((finding) => ({
    ...finding,
    evidence: finding.evidence.filter((line) => change === undefined || !line.includes(change)),
    nextStep: nextStep?.command && finding.nextStep?.command === nextStep.command ? undefined : finding.nextStep,
  }));

function rolloutLines(rollout: RolloutReport, judgedAt: string, view: FindingsView): string[] {
  const { paint } = view;
  const incidents = incidentsAmong(groupsOf(findingsOf(rollout), judgedAt));
  const { state, reason, summary, templateChanges, nextStep, changes, unproven, notWaitedFor } = rollout;
  const changed = `Its template changed ${countOf(templateChanges, 'time')} during the wait. This is about the last one.`;
  return [
    `${paint(state, TONES[state])}  ${paint(summary)}`,
    ...indented([
      ...nextStepLines(nextStep, paint),
      ...(templateChanges > 0 ? [changed] : []),
      ...listed('What changed:', changes, paint),
      ...incidents.flatMap((incident) => incidentLines(incident, { ...view, width: view.width - 2 })),
      ...listed('Not proven on:', reason === 'timeout' ? byReason(unproven) : [], paint),
      ...listed('Not waited for:', byReason(notWaitedFor), paint),
    ]),
  ];
}

export const waitText = ({ daemonSets, judgedAt }: WaitReport, view: FindingsView): string =>
  paragraphs(daemonSets.map((rollout) => rolloutLines(rollout, judgedAt, view)));
