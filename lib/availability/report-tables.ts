import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../base/time.ts';
import type { DaemonSetService, PublicGap, Scope, Service, ServiceReport } from './report.ts';

/** A table of the report, which both the terminal and the page show. */
export interface Section {
  title: string;
  headings: string[];
  rows: string[][];
  ifEmpty: string;
}

const THOUSANDTHS = 100_000;

const percent = (part: number, whole: number, round: (value: number) => number) =>
  whole === 0 ? '-' : `${((100 * round((THOUSANDTHS * part) / whole)) / THOUSANDTHS).toFixed(3)}%`;

export const SHARES = ['Served', 'Starting', 'In gaps', 'Blind', 'Exposed'];

/** What was served is rounded down and the rest up, so that 100% and 0% are exact. */
export const sharesOf = (secondsOf: (part: keyof Service['nodeSeconds']) => number): string[] =>
  (['served', 'starting', 'inGaps', 'blind', 'exposed'] as const).map((part) =>
    percent(secondsOf(part), secondsOf('wanted'), part === 'served' ? Math.floor : Math.ceil),
  );

/** To the minute, and to the second below an hour. */
export function lengthOf(seconds: number): string {
  const ms = seconds * SECOND_MS;
  const counts = {
    d: ms / DAY_MS,
    h: (ms % DAY_MS) / HOUR_MS,
    m: (ms % HOUR_MS) / MINUTE_MS,
    s: ms < HOUR_MS ? seconds % 60 : 0,
  };
  const parts = Object.entries(counts).flatMap(([unit, count]) => (count >= 1 ? `${Math.floor(count)}${unit}` : []));
  return parts.join(' ') || '0s';
}

export const causeOf = ({ rule, cause }: Pick<PublicGap, 'rule' | 'cause'>): string =>
  rule === null ? 'unexplained' : `${rule}/${cause ?? ''}`;

export const describeGaps = (listed: number, short: number): string =>
  short === 0 ? `${listed}` : `${listed} + ${short} short`;

export const describeSelectors = (selectors: readonly string[]): string =>
  selectors.map((selector) => selector || 'every node').join('; then ') || 'not on record';

/** Rounded up, so that a little does not read as none. */
const hoursOf = (seconds: number) => (Math.ceil((10 * seconds * SECOND_MS) / HOUR_MS) / 10).toFixed(1);

const serviceRow = ({ name, gapCount, shortGapCount, nodeSeconds }: DaemonSetService) => [
  name,
  ...sharesOf((part) => nodeSeconds[part]),
  hoursOf(nodeSeconds.wanted),
  describeGaps(gapCount, shortGapCount),
];

/** The most exposed first. */
const poolRows = (daemonSets: readonly DaemonSetService[]) =>
  daemonSets
    .flatMap(({ name, pools }) => pools.map((pool) => ({ daemonSet: name, ...pool })))
    .filter(({ nodeSeconds }) => nodeSeconds.exposed > 0)
    .sort((a, b) => b.nodeSeconds.exposed - a.nodeSeconds.exposed)
    .map(({ daemonSet, name, nodeSeconds: { wanted, served, exposed } }) => [
      daemonSet,
      name ?? '(none)',
      percent(served, wanted, Math.floor),
      percent(exposed, wanted, Math.ceil),
      lengthOf(exposed),
      hoursOf(wanted),
    ]);

/** A share of two days must not pass for one of the whole month. */
function timeWanted(name: string, daemonSets: readonly DaemonSetService[]): string {
  const periods = daemonSets.find((each) => each.name === name)?.wantedPeriods ?? [];
  return lengthOf(periods.reduce((sum, { seconds }) => sum + seconds, 0));
}

const scopeRow = (
  { daemonSet, selectors, nodeSeconds: { held, ignored, excused } }: Scope,
  daemonSets: readonly DaemonSetService[],
) => [
  daemonSet,
  describeSelectors(selectors),
  timeWanted(daemonSet, daemonSets),
  ...[held, ignored, excused].map((seconds) => (seconds > 0 ? lengthOf(seconds) : '-')),
];

const gapRow = (gap: ServiceReport['gaps'][number]) => [
  gap.start,
  gap.end ?? '-',
  lengthOf(gap.seconds),
  lengthOf(gap.secondsInPeriod),
  gap.daemonSet,
  gap.node ?? '(all)',
  causeOf(gap),
  gap.ending ?? 'ongoing',
];

export const titleOf = ({ cluster, from, to }: ServiceReport): string => `Service in ${cluster} from ${from} to ${to}`;

function sharesTitleOf({ periodsWithoutShortSpells, partlyBlindPeriods }: ServiceReport): string {
  const lacking = [
    ...(periodsWithoutShortSpells.length > 0 ? ['short spells'] : []),
    ...(partlyBlindPeriods.length > 0 ? ['the forwarder'] : []),
  ].join(' or ');
  return `Shares of the wanted node-time${lacking && `, partly without ${lacking} (see the notes)`}`;
}

const blindRows = ({ blindPeriods, partlyBlindPeriods }: ServiceReport) =>
  [
    ...blindPeriods.map((each) => ({ ...each, unknown: 'Everything' })),
    ...partlyBlindPeriods.map((each) => ({ ...each, unknown: 'Nodes that lived between two sweeps' })),
  ]
    .sort((a, b) => Date.parse(a.start) - Date.parse(b.start))
    .map(({ start, end, seconds, unknown }) => [start, end, lengthOf(seconds), unknown]);

export const sectionsOf = (report: ServiceReport): Section[] => [
  {
    title: sharesTitleOf(report),
    headings: ['DaemonSet', ...SHARES, 'Node-hours', 'Gaps'],
    rows: report.daemonSets.map(serviceRow),
    ifEmpty: 'Nothing is on record.',
  },
  {
    title: 'Exposure by pool: workloads that ran without the daemon',
    headings: ['DaemonSet', 'Pool', 'Served', 'Exposed', 'Exposed time', 'Node-hours'],
    rows: poolRows(report.daemonSets),
    ifEmpty: 'None is on record.',
  },
  {
    title: 'Scope, and the node-time that is left out',
    headings: ['DaemonSet', 'Selector', 'Wanted for', 'Held by drains', 'Ignored', 'Excused'],
    rows: report.scope.map((each) => scopeRow(each, report.daemonSets)),
    ifEmpty: 'Nothing is on record.',
  },
  {
    title: 'Gaps',
    headings: ['Start', 'End', 'Length', 'In period', 'DaemonSet', 'Node', 'Cause', 'Ending'],
    rows: report.gaps.map(gapRow),
    ifEmpty: 'None outlasted its grace period.',
  },
  {
    title: 'Blind periods',
    headings: ['Start', 'End', 'Length', 'Unknown'],
    rows: blindRows(report),
    ifEmpty: 'None.',
  },
];
