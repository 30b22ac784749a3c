import { briefOf } from '../findings/brief.ts';
import { causeLinesOf, type Finding } from '../findings/finding.ts';
import type { CommandTarget } from '../kubernetes/cluster-flags.ts';
import type { FindingText } from './browser/data.ts';

export function textOf(finding: Finding, target: CommandTarget): FindingText {
  const { daemonSet, nextStep, remedies, since } = finding;
  const { what, why, command } = briefOf(finding, target);
  const whyLines = why ? [`Why: ${why}`] : [];
  const advised = { lines: nextStep ? [`Next: ${nextStep.advice}`] : [], command: nextStep?.command ?? '' };
  const evidence = [
    ...finding.evidence.filter((line) => line !== why),
    ...causeLinesOf(finding),
    `Since ${since}.`,
    ...(remedies.length > 0 ? [`Remedies: ${remedies.join(', ')}`] : []),
  ];
  if (command === advised.command) {
    return { what, lead: { lines: whyLines, command }, more: { ...advised, command: '' }, evidence };
  }
  // For a node's own finding the brief offers another scan, which would print what the page already has.
  return daemonSet === null
    ? { what, lead: { ...advised, lines: [...whyLines, ...advised.lines] }, more: { lines: [], command: '' }, evidence }
    : { what, lead: { lines: whyLines, command }, more: advised, evidence };
}
