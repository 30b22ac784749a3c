import { SECOND_MS, timestamp } from '../base/time.ts';
import { byName } from '../base/wording.ts';
import { formatDuration } from '../settings/fields.ts';
import type { Census, EXEMPTIONS, Gap, Sums } from './formats.ts';
import type { Period } from './read.ts';
import { partlyBlindPeriodsOf, periodsOf, spansOf, talliesOf, wantedIn, type Tally } from './tally.ts';

export interface Service {
  /** The share of the wanted node-time, from 0 to 1. Null if none was wanted. */
  servedShare: number | null;
  /** `wanted` is the sum of the next four. `exposed` is the part of `starting` and `inGaps` with a workload. */
  nodeSeconds: Record<'wanted' | 'served' | 'starting' | 'inGaps' | 'blind' | 'exposed', number>;
  /** The gaps that are counted and too short to be listed. */
  shortGapCount: number;
}

export interface PublicPeriod {
  start: string;
  end: string;
  seconds: number;
}

export interface DaemonSetService extends Service {
  name: string;
  gapCount: number;
  /** `name` is null for the nodes that have no pool label. */
  pools: (Service & { name: string | null })[];
  /** When it was wanted on some node. */
  wantedPeriods: PublicPeriod[];
  /** The intervals between sweeps that hold part of a short gap. */
  shortGapPeriods: PublicPeriod[];
}

/** Which nodes a DaemonSet's figures cover, and the node-time that they leave out. */
export interface Scope {
  daemonSet: string;
  /** Those that its template had in the period, in order. An empty one selects every node. */
  selectors: string[];
  nodeSeconds: Record<(typeof EXEMPTIONS)[number], number>;
}

export interface PublicGap extends Pick<Gap, 'id' | 'daemonSet' | 'node' | 'rule' | 'cause'> {
  start: string;
  /** Null, like `ending`, while it lasts. */
  end: string | null;
  /** The gap's whole length, including any part outside the report's period. */
  seconds: number;
  ending: string | null;
}

/** What `report -o json` prints. The other formats are drawn from it. */
export interface ServiceReport {
  schemaVersion: 1;
  cluster: string;
  from: string;
  to: string;
  /** Before `to` if the next sweep, which will count the rest, is not yet due. */
  countedUntil: string;
  /** The longest interval between sweeps that was set in the period. Null if none is on record. */
  resolutionSeconds: number | null;
  daemonSets: DaemonSetService[];
  scope: Scope[];
  gaps: (PublicGap & { secondsInPeriod: number })[];
  blindPeriods: PublicPeriod[];
  /** The forwarder was silent, so the shares cover only the nodes that a sweep saw. */
  partlyBlindPeriods: PublicPeriod[];
  /** Recorded by 0.2.0, which counted short spells as served, and knew neither pools nor exposure. */
  periodsWithoutShortSpells: PublicPeriod[];
  /** How the figures are counted, in plain sentences. */
  method: string[];
}

export interface Recorded {
  cluster: string;
  period: Period;
  now: number;
  censuses: readonly Census[];
  gaps: readonly Gap[];
}

const secondsOf = (ms: number) => Math.round(ms / SECOND_MS);

export const publicGap = ({ id, daemonSet, node, rule, cause, startedAt, end }: Gap, now: number): PublicGap => ({
  ...{ id, daemonSet, node, rule, cause },
  start: timestamp(startedAt),
  end: end ? timestamp(end.at) : null,
  seconds: secondsOf((end?.at ?? now) - startedAt),
  ending: end?.ending ?? null,
});

const publicPeriod = ({ from, to }: Period): PublicPeriod => ({
  start: timestamp(from),
  end: timestamp(to),
  seconds: secondsOf(to - from),
});

function serviceOf(sums: Sums): Service {
  const [served, starting] = [secondsOf(sums.served), secondsOf(sums.starting)];
  const [inGaps, blind] = [secondsOf(sums.inGaps), secondsOf(sums.blind)];
  const exposed = Math.min(secondsOf(sums.exposed), starting + inGaps);
  return {
    servedShare: wantedIn(sums) > 0 ? sums.served / wantedIn(sums) : null,
    nodeSeconds: { wanted: served + starting + inGaps + blind, served, starting, inGaps, blind, exposed },
    shortGapCount: Math.round(sums.shortGaps),
  };
}

const daemonSetOf = (name: string, tally: Tally, gapCount: number): DaemonSetService => ({
  name,
  ...serviceOf(tally.total),
  gapCount,
  pools: [...tally.pools]
    .filter(([, sums]) => wantedIn(sums) > 0)
    .sort(([a], [b]) => byName(a ?? '', b ?? ''))
    .map(([pool, sums]) => ({ name: pool, ...serviceOf(sums) })),
  wantedPeriods: tally.wanted.map(publicPeriod),
  shortGapPeriods: tally.withShortGaps.map(publicPeriod),
});

const scopeOf = (daemonSet: string, { selectors, total }: Tally): Scope => ({
  daemonSet,
  selectors,
  nodeSeconds: { held: secondsOf(total.held), ignored: secondsOf(total.ignored), excused: secondsOf(total.excused) },
});

const methodOf = (everyMs: number, coarse: readonly PublicPeriod[], pending: Period | undefined) => [
  ...coarse.map(
    ({ start, end }) =>
      `The record from ${start} to ${end} leaves out short spells: everynode 0.2.0 counted them as served, and kept no pools, exposure or scope.`,
  ),
  ...(pending
    ? [`The shares run to the last sweep, at ${timestamp(pending.from)}. The next one counts the rest.`]
    : []),
  everyMs > 0
    ? `The resolution is ${formatDuration(everyMs)}: each sweep adds up the time since the one before. Times come from the Nodes and Pods where they give them, and otherwise from when everynode saw the change.`
    : 'No sweep is on record for this period.',
  'Served is time in which a pod was Ready and did its job. Starting is a spell without one that ended in service within the grace period. Every other such spell is a gap, and is listed if it outlasted the grace period.',
  'Exposed is the part of starting and of gaps in which the node ran a workload.',
  'Time is blind if a sweep was missed, if the record does not reach it, or if service stopped or the node went in it and nothing says when. It counts as wanted, and never as served.',
  'A period is partly blind if the forwarder was silent. The shares then cover the nodes that a sweep saw, and it is unknown whether others came and went.',
  'A DaemonSet is wanted on the nodes that it selects and tolerates, where it is required, and where it has a likely gap. Time in which a node was held by a drain, ignored or excused is not wanted.',
];

/** Covers the DaemonSet `only`, or else every one that was wanted on some node in the period. */
export function serviceReportOf({ cluster, period, now, censuses, gaps }: Recorded, only?: string): ServiceReport {
  const spans = spansOf(censuses, period, now);
  const gapsByName = Map.groupBy(gaps, ({ daemonSet }) => daemonSet);
  const tallies = [...talliesOf(spans, gaps)]
    .filter(([name]) => (only ?? name) === name)
    .sort(([a], [b]) => byName(a, b));
  const counted = spans.flatMap(({ kind, before, after }) => (kind === 'blind' ? [before, after] : [before]));
  const everyMs = counted.reduce((longest, census) => Math.max(longest, census?.everyMs ?? 0), 0);
  const coarse = periodsOf(spans, 'coarse').map(publicPeriod);
  const [pending] = periodsOf(spans, 'pending');
  const inPeriod = ({ startedAt, end }: Gap) => Math.min(period.to, end?.at ?? now) - Math.max(period.from, startedAt);

  return {
    schemaVersion: 1,
    cluster,
    from: timestamp(period.from),
    to: timestamp(period.to),
    countedUntil: timestamp(pending?.from ?? period.to),
    resolutionSeconds: everyMs > 0 ? secondsOf(everyMs) : null,
    daemonSets: tallies
      .filter(([name, { total }]) => wantedIn(total) > 0 || gapsByName.has(name))
      .map(([name, tally]) => daemonSetOf(name, tally, gapsByName.get(name)?.length ?? 0)),
    scope: tallies.map(([name, tally]) => scopeOf(name, tally)),
    gaps: gaps.map((gap) => ({ ...publicGap(gap, now), secondsInPeriod: secondsOf(inPeriod(gap)) })),
    blindPeriods: periodsOf(spans, 'blind').map(publicPeriod),
    partlyBlindPeriods: partlyBlindPeriodsOf(spans, censuses).map(publicPeriod),
    periodsWithoutShortSpells: coarse,
    method: methodOf(everyMs, coarse, pending),
  };
}
