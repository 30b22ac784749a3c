import { countOf, indented, namesWithin, paragraphs } from '../base/wording.ts';
import type { PlacementCheck } from '../scan/explain/checks.ts';
import type { DaemonSetExplanation, ExplainedRule, PlacementExplanation } from '../scan/explain/explanation.ts';
import { causeOf, type OutcomeKind } from '../scan/outcome.ts';
import { inPools, poolsAmong } from '../scan/skips.ts';
import { caveatsOf, groupsOf } from '../scan/summary.ts';
import type { Paint, Tone } from './colour.ts';
import { columns, headings, type Cell } from './columns.ts';
import { contextHint, evidenceLines, groupLines, nextStepLines } from './finding-lines.ts';
import { noteLines } from './scan/table.ts';

const OUTCOME_TONES: Record<OutcomeKind, Tone> = {
  finding: 'warning',
  unjudged: 'warning',
  settling: 'info',
  uncovered: 'info',
  ignored: 'faint',
  skipped: 'faint',
  covered: 'good',
};

const TONES: Record<PlacementCheck['result'] | ExplainedRule['result'], Tone> = {
  pass: 'good',
  clear: 'good',
  fail: 'warning',
  applies: 'warning',
  note: 'info',
  'not-run': 'faint',
};

const resultCell = (result: keyof typeof TONES): Cell => ({ text: result, tone: TONES[result] });

const checkRows = ({ name, result, details }: PlacementCheck): Cell[][] =>
  details.map((detail, at) => (at === 0 ? [name, resultCell(result), detail] : ['', '', detail]));

function faultBlocks({ findings, settling }: PlacementExplanation, paint: Paint): string[][] {
  const blocks = [
    ...findings.map((fault) => ({ fault, label: paint(fault.severity, fault.severity), until: '' })),
    ...settling.map((fault) => ({
      fault,
      label: paint('settling', 'info'),
      until: `; a finding from ${fault.graceEndsAt}`,
    })),
  ];
  return blocks.map(({ fault, label, until }) => [
    `${label}  ${paint(causeOf(fault), 'strong')}  ${paint(`since ${fault.since}${until}`, 'faint')}`,
    ...indented(evidenceLines(fault, paint)),
    ...indented(fault.remedies.length > 0 ? [paint(`Remedies: ${fault.remedies.join(', ')}`)] : []),
  ]);
}

export function placementText(explanation: PlacementExplanation, paint: Paint): string {
  const { daemonSet, node, pool, outcome, reason, checks, rules, nextStep } = explanation;
  const next = nextStepLines(nextStep, paint);
  const rows = [
    headings('CHECK', 'RESULT', 'DETAILS'),
    ...checks.flatMap(checkRows),
    [],
    headings('RULE', 'RESULT'),
    ...rules.map(({ name, result }) => [name, resultCell(result)]),
  ];
  return paragraphs([
    [
      `${paint(`${daemonSet} on ${node}${inPools(poolsAmong([pool]))}:`, 'strong')} ${paint(outcome, OUTCOME_TONES[outcome])} ${paint(`(${reason})`)}`,
    ],
    ...faultBlocks(explanation, paint),
    [...next, ...contextHint(next, paint)],
    columns(rows, paint),
    noteLines(caveatsOf(explanation), paint),
  ]);
}

export function daemonSetText(explanation: DaemonSetExplanation, paint: Paint): string {
  const { daemonSet, outcomes, findings, judgedAt } = explanation;
  const blocks = outcomes.flatMap(({ outcome, reason, nodes, note, ...pools }) => [
    `${paint(outcome, OUTCOME_TONES[outcome])} ${paint(`on ${countOf(nodes.length, 'node')}${inPools(pools)}: ${reason}${note ? ` (${note})` : ''}`)}`,
    ...indented([paint(namesWithin(200, nodes), 'faint')]),
  ]);
  const groups = groupsOf(findings, judgedAt).map((group) => groupLines(group, paint));
  const example = outcomes[0]?.nodes[0];
  return paragraphs([
    [paint(daemonSet, 'strong')],
    ...groups,
    contextHint(groups.flat(), paint),
    blocks,
    noteLines(caveatsOf(explanation), paint),
    example === undefined ? [] : [paint(`Add a node's name, such as ${example}, to see each check.`, 'faint')],
  ]);
}
