import { countOf, paragraphs } from '../../base/wording.ts';
import { causeOf } from '../../scan/outcome.ts';
import type { Report } from '../../scan/report.ts';
import { describeSkipped } from '../../scan/skips.ts';
import {
  controllerCountOf,
  groupsOf,
  notesOf,
  scopeOf,
  summariesOf,
  totalsOf,
  type DaemonSetSummary,
  type Note,
} from '../../scan/summary.ts';
import type { Paint } from '../colour.ts';
import { columns, headings, type Cell } from '../columns.ts';
import { contextHint, incidentLines, incidentsAmong, type FindingsView } from '../finding-lines.ts';

const MOST_SKIPS = 3;

function skipLines({ skips }: DaemonSetSummary): string[] {
  const lines = skips.map(describeSkipped);
  if (lines.length <= MOST_SKIPS + 1) return lines;
  const rest = skips.slice(MOST_SKIPS).reduce((sum, { nodeCount }) => sum + nodeCount, 0);
  return [...lines.slice(0, MOST_SKIPS), `${countOf(rest, 'node')}: ${lines.length - MOST_SKIPS} other reasons`];
}

function stateOf({ worst, findingCount, settling, isIgnored }: DaemonSetSummary): Cell {
  const waiting = settling === 0 ? [] : [`${settling} settling`];
  if (worst) return { text: [countOf(findingCount, 'finding'), ...waiting].join(', '), tone: worst };
  if (isIgnored) return { text: 'ignored', tone: 'faint' };
  return { text: waiting[0] ?? '-', tone: waiting[0] ? 'info' : 'faint' };
}

function rowsOf(summary: DaemonSetSummary): Cell[][] {
  const { name, covered, eligible, worst } = summary;
  const [skip = '', ...otherSkips] = skipLines(summary);
  const count: Cell = { text: `${covered} of ${eligible}`, tone: covered === eligible ? 'good' : worst };
  return [
    [name, count, controllerCountOf(summary), stateOf(summary), skip],
    ...otherSkips.map((line) => ['', '', '', '', line]),
  ];
}

function coverageLines(report: Report, paint: Paint): string[] {
  const rows = summariesOf(report).flatMap(rowsOf);
  if (rows.length === 0) return [];
  const isUsed = (_: Cell, at: number) => rows.some((row) => row[at] !== '');
  const table = [headings('DAEMONSET', 'COVERED', 'CONTROLLER SAYS', 'FAULTS', 'SKIPS'), ...rows];
  return columns(
    table.map((row) => row.filter(isUsed)),
    paint,
  );
}

export const noteLines = (notes: readonly Note[], paint: Paint): string[] =>
  notes.map(({ label, text }) => `${paint(`${label}:`, 'strong')} ${paint(text)}`);

export function tableOf(report: Report, view: FindingsView): string {
  const { paint, verbose } = view;
  const incidents = incidentsAmong(groupsOf(report.findings, report.judgedAt)).map((each) => incidentLines(each, view));
  const hasMore = incidents.length > 0 && !verbose;
  const settling = groupsOf(report.settling, report.judgedAt, causeOf).map(({ cause, subject, age }): Cell[] => [
    { text: 'settling', tone: 'info' },
    cause,
    `${subject}  (${age})`,
  ]);
  return paragraphs([
    coverageLines(report, paint),
    ...incidents,
    columns(settling, paint),
    noteLines(notesOf(report), paint),
    [
      ...contextHint(incidents.flat(), paint),
      ...(hasMore ? [paint('--verbose adds evidence and advice.', 'faint')] : []),
      `${paint(`${totalsOf(report)}.`, 'strong')} ${paint(`${scopeOf(report)}.`, 'faint')}`,
    ],
  ]);
}
