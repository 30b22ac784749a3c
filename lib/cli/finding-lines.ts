// A finding on the terminal: in brief by default, and in full for --verbose and explain.

import { indented, namesWithin } from '../base/wording.ts';
import { briefOf } from '../findings/brief.ts';
import { causeLinesOf, type Finding } from '../findings/finding.ts';
import { contextHintsFor, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import { bySeverity } from '../scan/findings.ts';
import type { FindingGroup } from '../scan/summary.ts';
import type { Paint } from './colour.ts';
import { wrapped, type Screen } from './wrap.ts';

export interface FindingsView extends Screen {
  target: CommandTarget;
  verbose?: boolean;
}

/** A group of findings, with those that it causes. */
export interface Incident {
  lead: FindingGroup;
  effects: FindingGroup[];
}

export function whatLines({ lead, effects }: Incident, screen: Screen, state?: string): string[] {
  const { severity } = [lead, ...effects].sort(bySeverity)[0] ?? lead;
  const what = [lead.example.summary, lead.others].filter(Boolean).join(' ');
  const facts = [lead.cause, state, lead.age].filter(Boolean).join(', ');
  return wrapped([{ text: severity, tone: severity }, `  ${what}`, { text: ` (${facts})`, tone: 'faint' }], screen);
}

export const labelled = (label: string, text: string | undefined, screen: Screen): string[] =>
  text ? wrapped([{ text: `${label}:`, tone: 'faint' }, ` ${text}`], screen, '  ') : [];

/** It has a line to itself, and is never wrapped, so that it can be copied whole. */
export const commandLine = (command: string, paint: Paint): string => `  ${paint(command, 'info')}`;

const EFFECTS_WIDTH = 80;

function victimOf({ daemonSet, subject, count, example }: FindingGroup): string {
  if (example.node === null) return example.rule === 'rollout-stalled' ? 'the rollout' : subject;
  return daemonSet === undefined ? subject : daemonSet + (count > 1 ? ` on ${count} nodes` : '');
}

export function whyAndNextLines({ lead, effects }: Incident, view: FindingsView): string[] {
  const { why, command } = briefOf(lead.example, view.target);
  return [
    ...labelled('Why', why, view),
    ...labelled('Holds up', namesWithin(EFFECTS_WIDTH, effects.map(victimOf)), view),
    commandLine(command, view.paint),
  ];
}

export const evidenceLines = (finding: Finding, paint: Paint): string[] => [
  paint(finding.summary),
  ...causeLinesOf(finding).map((line) => paint(line)),
  ...finding.evidence.map((line) => `${paint('-', 'faint')} ${paint(line)}`),
];

export const nextStepLines = (step: Finding['nextStep'], paint: Paint): string[] =>
  step
    ? [`${paint('Next:', 'strong')} ${paint(step.advice)}`, ...(step.command ? [commandLine(step.command, paint)] : [])]
    : [];

export function groupLines({ severity, cause, subject, age, count, example }: FindingGroup, paint: Paint): string[] {
  const summary = count > 1 ? `For example: ${example.summary}` : example.summary;
  return [
    [paint(severity, severity), paint(cause, 'strong'), paint(subject), paint(`(${age})`, 'faint')].join('  '),
    ...indented([...evidenceLines({ ...example, summary }, paint), ...nextStepLines(example.nextStep, paint)]),
  ];
}

/** Leaves out the evidence and the next step that the group of its cause has already shown. */
function effectLines(group: FindingGroup, { example: said }: FindingGroup, paint: Paint): string[] {
  const { evidence, nextStep } = group.example;
  const isSameStep = nextStep?.command !== undefined && nextStep.command === said.nextStep?.command;
  const example = {
    ...group.example,
    evidence: evidence.filter((line) => !said.evidence.includes(line)),
    nextStep: isSameStep ? undefined : nextStep,
  };
  return indented(groupLines({ ...group, example }, paint));
}

export function incidentLines(incident: Incident, view: FindingsView): string[] {
  const { lead, effects } = incident;
  return view.verbose
    ? [...groupLines(lead, view.paint), ...effects.flatMap((group) => effectLines(group, lead, view.paint))]
    : [...whatLines(incident, view), ...whyAndNextLines(incident, view)];
}

export function incidentsAmong(groups: readonly FindingGroup[]): Incident[] {
  const leadOf = (group: FindingGroup) => (group.lead && !group.lead.lead ? group.lead : group);
  return Array.from(Map.groupBy(groups, leadOf), ([lead, members]) => ({
    lead,
    effects: members.filter((group) => group !== lead),
  }));
}

export const contextHint = (lines: readonly string[], paint: Paint): string[] =>
  contextHintsFor(lines).map((hint) => paint(hint, 'faint'));
