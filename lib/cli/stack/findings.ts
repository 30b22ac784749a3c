import { causeOf } from '../../availability/report-tables.ts';
import type { PublicGap } from '../../availability/report.ts';
import { shellCommand } from '../../base/shell.ts';
import { describeDuration, timestamp } from '../../base/time.ts';
import { countOf, namesWithin, paragraphs } from '../../base/wording.ts';
import { isActive, isProving, type FindingRecord } from '../../findings/record.ts';
import { withPinnedCommand } from '../../kubernetes/cluster-flags.ts';
import type { Approval } from '../../safety/approvals.ts';
import { describeOpenBreaker } from '../../safety/breaker.ts';
import { describeControl } from '../../stack/controls.ts';
import type { FindingsList } from '../../stack/findings.ts';
import { incidentsIn, type RecordedIncident } from '../../stack/incidents.ts';
import { commandLine, labelled, whatLines, whyAndNextLines, type FindingsView } from '../finding-lines.ts';
import { wrapped, type Screen } from '../wrap.ts';
import { healthWarning } from './stack.ts';

/** The width of the list where it is not printed to a terminal. */
export const PIPED_WIDTH = 120;
const IDS_WIDTH = 90;

export interface ListView extends FindingsView {
  /** The lines that tell how to run this command of the stack. */
  onStack?: (command: string) => string[];
}

function stateOf({ state, recovery, finding: { ending }, resolvedAt }: FindingRecord): string {
  if (resolvedAt !== undefined) return `${ending ?? state} at ${timestamp(resolvedAt)}`;
  return recovery ? `${state}, unproven` : state;
}

/** The record whose state stands for the incident's. */
const standingOf = ({ records, example }: RecordedIncident) =>
  records.find((record) => record.state === 'escalated' && !isProving(record)) ??
  records.reduce((last, each) => ((each.resolvedAt ?? 0) > (last.resolvedAt ?? 0) ? each : last), example);

function detailLines({ example, records }: RecordedIncident, view: ListView): string[] {
  const { evidence, nextStep } = withPinnedCommand(example.finding, view.target);
  const recordLines = (record: FindingRecord) => {
    const note = record.recovery ?? record.escalation;
    return wrapped([`${record.id} (${stateOf(record)})${note ? `: ${note}` : ''}`], view, '  ');
  };
  return [
    ...evidence.flatMap((line) => wrapped([`- ${line}`], view, '  ')),
    ...records.flatMap(recordLines),
    ...labelled('Next', nextStep?.advice, view),
    ...(nextStep?.command ? [commandLine(nextStep.command, view.paint)] : []),
  ];
}

function incidentLines(incident: RecordedIncident, view: ListView): string[] {
  const { example, records } = incident;
  const what = whatLines(incident, view, stateOf(standingOf(incident)));
  if (view.verbose) return [...what, ...detailLines(incident, view)];

  const ids = records.map(({ id }) => id);
  const idLines = labelled(ids.length > 1 ? 'IDs' : 'ID', namesWithin(IDS_WIDTH, ids), view);
  // Its evidence and its command are of a fault that no longer shows.
  if (example.state === 'resolved' || records.every(isProving))
    return [...what, ...idLines, ...labelled('Now', example.recovery, view)];
  return [...what, ...whyAndNextLines(incident, view).toSpliced(-1, 0, ...idLines)];
}

const gapLines = (gap: PublicGap, screen: Screen) =>
  wrapped([`${gap.id}: ${causeOf(gap)} from ${gap.start}, ${gap.ending ?? 'ended'} at ${gap.end ?? ''}`], screen, '  ');

function approvalLines({ id, state, change, risk, note, expiresAt }: Approval, cluster: string, view: ListView) {
  const { onStack = (command: string) => [command] } = view;
  const approve = onStack(shellCommand(['everynode', 'approve', id, `--cluster=${cluster}`]));
  return [
    ...wrapped(
      [{ text: `Request ${id}`, tone: 'strong' }, ` (${state}, until ${timestamp(expiresAt)}): ${change}`],
      view,
    ),
    ...labelled('Risk', risk, view),
    ...(state === 'pending'
      ? approve.map((line) => commandLine(line, view.paint))
      : labelled('Held back', note ?? 'not taken up yet', view)),
  ];
}

function totalsOf({ records, active, health, sweep, now }: FindingsList, open: number): string {
  const none = health.state === 'current' ? 'No findings.' : 'Nothing is on record.';
  const counted = `${countOf(open, 'open incident')}, with ${countOf(active.length, 'finding')}.`;
  const swept = sweep ? ` The last sweep began ${describeDuration(now - sweep.at)} ago.` : '';
  return (records.length === 0 ? none : counted) + swept;
}

export function findingsListText(list: FindingsList, view: ListView): string {
  const { cluster, now, health, records, earlierGaps = [], approvals, controls, sweep } = list;
  const { breaker, warnings = [] } = sweep?.summary ?? {};
  const cautions = [...(breaker?.open ? [describeOpenBreaker(breaker)] : []), ...warnings];
  const incidents = incidentsIn(records, now);
  const open = incidents.filter(({ example }) => isActive(example)).length;
  const hint = `The commands assume that this cluster's context is named ${view.target.context ?? cluster}.${view.verbose ? '' : ' --verbose adds evidence and advice.'}`;
  return paragraphs([
    healthWarning(health, view),
    ...incidents.map((incident) => incidentLines(incident, view)),
    earlierGaps.length > 0 ? ['Earlier gaps:', ...earlierGaps.flatMap((gap) => gapLines(gap, view))] : [],
    ...approvals.map((approval) => approvalLines(approval, cluster, view)),
    [
      ...cautions.flatMap((text) => wrapped([{ text: 'Warning:', tone: 'warning' }, ` ${text}`], view)),
      ...controls.flatMap((control) => wrapped([describeControl(control)], view)),
      ...(open > 0 ? wrapped([{ text: hint, tone: 'faint' }], view) : []),
      ...wrapped([totalsOf(list, open)], view),
    ],
  ]);
}
