import { describeSelectors, sectionsOf, titleOf, type Section } from '../../availability/report-tables.ts';
import type { Service, ServiceReport } from '../../availability/report.ts';
import { printable } from '../../base/printable.ts';
import { paragraphs } from '../../base/wording.ts';
import type { Paint } from '../colour.ts';
import { columns, headings } from '../columns.ts';

function linesOf(section: Section, paint: Paint): string[] {
  const head = headings(...section.headings.map((heading) => heading.toUpperCase()));
  const body = section.rows.length > 0 ? columns([head, ...section.rows], paint) : [section.ifEmpty];
  return [paint(section.title, 'strong'), ...body];
}

export const textOf = (report: ServiceReport, paint: Paint): string =>
  paragraphs([
    [paint(titleOf(report))],
    ...sectionsOf(report).map((section) => linesOf(section, paint)),
    report.method.map((sentence) => paint(sentence, 'faint')),
  ]);

const TIMES = ['start', 'end'] as const;
const COLUMNS = [
  ...['kind', 'cluster', 'daemonset', 'node', ...TIMES, 'seconds', 'rule', 'cause', 'ending', 'served_share'],
  ...['wanted_node_seconds', 'served_node_seconds', 'gap_node_seconds', 'blind_node_seconds', 'note'],
  // Added after `note`, so that every earlier column stays in its place.
  ...['pool', 'starting_node_seconds', 'exposed_node_seconds', 'short_gaps', 'seconds_in_period', 'selector'],
  ...['held_node_seconds', 'ignored_node_seconds', 'excused_node_seconds'],
];

export type Row = Partial<Record<string, string | number | null>>;

const DATE_OR_BOOLEAN =
  /^(true|false|(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)[-./\d]+)$/i;

// Quotes do not stop a spreadsheet from running `=…` as a formula, or from reading a node named 10-1-2 as a date.
const asText = (text: string) => (/^[a-z]/i.test(text) && !DATE_OR_BOOLEAN.test(text) ? text : `'${text}`);

function cellOf(row: Row, column: string): string {
  const value = row[column] ?? '';
  if (typeof value === 'number' || value === '' || TIMES.some((time) => time === column)) return `${value}`;
  return `"${asText(printable(value)).replaceAll('"', '""')}"`;
}

const serviceCells = ({ servedShare, nodeSeconds, shortGapCount }: Service): Row => ({
  served_share: servedShare,
  wanted_node_seconds: nodeSeconds.wanted,
  served_node_seconds: nodeSeconds.served,
  starting_node_seconds: nodeSeconds.starting,
  gap_node_seconds: nodeSeconds.inGaps,
  blind_node_seconds: nodeSeconds.blind,
  exposed_node_seconds: nodeSeconds.exposed,
  short_gaps: shortGapCount,
});

export function rowsOf(report: ServiceReport): Row[] {
  const { daemonSets, scope, gaps, blindPeriods, partlyBlindPeriods, periodsWithoutShortSpells, method } = report;
  const period = { start: report.from, end: report.to };
  return [
    ...daemonSets.map((each) => ({ kind: 'total', daemonset: each.name, ...period, ...serviceCells(each) })),
    ...gaps.map((gap) => ({ kind: 'gap', daemonset: gap.daemonSet, ...gap, seconds_in_period: gap.secondsInPeriod })),
    ...blindPeriods.map((each) => ({ kind: 'blind', ...each })),
    ...partlyBlindPeriods.map((each) => ({ kind: 'partly-blind', ...each })),
    ...daemonSets.flatMap(({ name, pools }) =>
      pools.map((pool) => ({ kind: 'pool', daemonset: name, pool: pool.name, ...period, ...serviceCells(pool) })),
    ),
    ...scope.map(({ daemonSet, selectors, nodeSeconds }) => ({
      ...{ kind: 'scope', daemonset: daemonSet, ...period, selector: describeSelectors(selectors) },
      held_node_seconds: nodeSeconds.held,
      ignored_node_seconds: nodeSeconds.ignored,
      excused_node_seconds: nodeSeconds.excused,
    })),
    ...periodsWithoutShortSpells.map((each) => ({ kind: 'without-short-spells', ...each })),
    ...method.map((note) => ({ kind: 'method', note })),
  ];
}

/** One table, in which the first column says what a row is. */
export const csvFrom = (rows: readonly Row[]): string =>
  [COLUMNS, ...rows.map((row) => COLUMNS.map((column) => cellOf(row, column)))]
    .map((cells) => cells.join(','))
    .join('\n');

export const csvOf = (report: ServiceReport): string =>
  csvFrom(rowsOf(report).map((row) => ({ ...row, cluster: report.cluster })));
