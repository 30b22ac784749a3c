// Adds the censuses of a period up.

import { getOrMake } from '../base/memo.ts';
import { latest } from '../base/time.ts';
import { cellsOf, sumsFrom, type Cell } from './census.ts';
import { SUMS, type Census, type Gap, type Sums } from './formats.ts';
import type { Period } from './read.ts';

/**
 * The part of the period from one sweep to the next. Before the first and after the last, one of the two is absent.
 * `summed`: the later census has the sums. `coarse`: 0.2.0 counted it, by the wanted nodes and the listed gaps.
 * `pending`: the next sweep is not yet due.
 */
export interface Span extends Period {
  kind: 'summed' | 'coarse' | 'blind' | 'pending';
  before?: Census;
  after?: Census;
}

/** In sweep intervals. A sweep that comes later than this counts as missed, and the time before it as blind. */
const LATEST_SWEEP = 1.5;

export const isMissed = (ms: number, everyMs: number): boolean => ms > LATEST_SWEEP * everyMs;

const hasSums = (before: Census | undefined, after: Census | undefined) =>
  before?.version === 2 &&
  after?.version === 2 &&
  after.recountUntil !== undefined &&
  (after.from ?? Infinity) <= before.at;

function kindOf(before: Census | undefined, after: Census | undefined, now: number): Span['kind'] {
  if (!before || isMissed((after?.at ?? now) - before.at, Math.max(before.everyMs, after?.everyMs ?? 0)))
    return 'blind';
  if (before.version === 1) return 'coarse';
  if (!after) return 'pending';
  return hasSums(before, after) ? 'summed' : 'blind';
}

/**
 * A census of 0.2.0 holds no sums, so without its gaps it would read as served. A gap expires by the setting of its end,
 * which may be the shortest that any later census was written under.
 */
export function withGapsIntact(censuses: readonly Census[], now: number): Census[] {
  let shortestMs = Infinity;
  const isIntact = ({ version, at, keepUntil }: Census) => {
    shortestMs = Math.min(shortestMs, keepUntil - at);
    return version !== 1 || at + shortestMs > now;
  };
  return censuses.toReversed().filter(isIntact).reverse();
}

/** Covers the period without a break. */
export function spansOf(censuses: readonly Census[], period: Period, now: number): Span[] {
  return [undefined, ...censuses].flatMap((before, index) => {
    const after = censuses[index];
    const [from, to] = [Math.max(period.from, before?.at ?? -Infinity), Math.min(period.to, after?.at ?? Infinity)];
    return from < to ? { from, to, before, after, kind: kindOf(before, after, now) } : [];
  });
}

/** Adds a period that begins no earlier than the last one ends, and joins the two if they meet. */
function extend(periods: Period[], { from, to }: Period): void {
  const last = periods.at(-1);
  if (from >= to) return;
  if (last?.to === from) last.to = to;
  else periods.push({ from, to });
}

export function periodsOf(spans: readonly Span[], kind: Span['kind']): Period[] {
  const periods: Period[] = [];
  for (const span of spans) if (span.kind === kind) extend(periods, span);
  return periods;
}

/** The parts of the summed spans without the forwarder, in which a node could come and go unseen. */
export function partlyBlindPeriodsOf(spans: readonly Span[], censuses: readonly Census[]): Period[] {
  // An outage shows only once it has lasted a while, so it may have begun several sweeps before the first that tells of it.
  const told = censuses.flatMap((census) => (census.version === 2 ? (census.forwarderOutages ?? []) : []));
  const outages: Period[] = [];
  for (const { from, to } of told.sort((a, b) => a.from - b.from)) {
    extend(outages, { from: latest(from, outages.at(-1)?.to), to });
  }
  return periodsOf(spans, 'summed').flatMap((summed) =>
    outages
      .filter(({ from, to }) => from < summed.to && to > summed.from)
      .map(({ from, to }) => ({ from: Math.max(from, summed.from), to: Math.min(to, summed.to) })),
  );
}

export interface Tally {
  total: Sums;
  /** Without what 0.2.0 counted, which knew no pools. */
  pools: Map<string | null, Sums>;
  wanted: Period[];
  /** The spans that hold part of a gap that is too short to be listed. */
  withShortGaps: Period[];
  /** In the order of their use. */
  selectors: string[];
}

const emptyTally = (): Tally => ({
  ...{ total: sumsFrom(), pools: new Map(), selectors: [] },
  ...{ wanted: [], withShortGaps: [] },
});

export const wantedIn = ({ served, starting, inGaps, blind }: Sums): number => served + starting + inGaps + blind;

/** Where the period begins or ends between two sweeps, it gets its share of their sums. */
function summedCells({ from, to, after }: Span): Cell[] {
  if (after?.version !== 2 || after.from === undefined || after.from >= to) return [];
  const share = (to - Math.max(from, after.from)) / (after.at - after.from);
  return cellsOf(after).map((cell) => ({ ...cell, sums: sumsFrom(SUMS.map((name) => cell.sums[name] * share)) }));
}

/** Of a DaemonSet that the earlier sweep did not count, only the time since its creation is wanted. */
function wantedFrom(name: string, { from, to, before, after }: Span): number {
  const isKnown = before?.version === 1 ? name in before.wanted : before?.daemonSets.some((each) => each.name === name);
  const created = after?.version === 2 ? after.daemonSets.find((each) => each.name === name)?.createdAt : undefined;
  return isKnown || created === undefined ? from : Math.min(to, Math.max(from, created));
}

type BlindCell = Cell & { hasPool?: boolean };

const blindIn = (cells: readonly Cell[]) => cells.reduce((sum, { sums }) => sum + sums.blind, 0);

/** As if the nodes that one census counted had been wanted for all of the span. */
const cellsThroughout = (span: Span, census: Census | undefined): BlindCell[] =>
  (census ? cellsOf(census) : []).map((cell) => ({
    ...{ ...cell, hasPool: census?.version === 2 },
    sums: { ...sumsFrom(), blind: cell.nodes * (span.to - wantedFrom(cell.daemonSet, span)) },
  }));

/** The histories say how much was wanted. After a long lapse some may have expired, so the counts on either side can say more. */
function blindCells(span: Span): BlindCell[] {
  const recorded = summedCells(span).map(({ sums, ...cell }) => {
    const { held, ignored, excused } = sums;
    return { ...cell, sums: { ...sumsFrom(), held, ignored, excused, blind: wantedIn(sums) } };
  });
  if (hasSums(span.before, span.after)) return recorded;
  const greatest = new Map<string, BlindCell[]>();
  for (const cells of [cellsThroughout(span, span.before), cellsThroughout(span, span.after), recorded]) {
    for (const [name, own] of Map.groupBy<string, BlindCell>(cells, ({ daemonSet }) => daemonSet)) {
      if (blindIn(own) >= blindIn(greatest.get(name) ?? [])) greatest.set(name, own);
    }
  }
  return [...greatest.values()].flat();
}

/** Each start and end of a gap, latest first, as a change in the nodes that lack service or in the DaemonSet's absence. */
const edgesOf = (gaps: readonly Gap[]) =>
  gaps
    .flatMap(({ node, startedAt, end }) => [
      { at: startedAt, node, change: 1 },
      { at: end?.at ?? Infinity, node, change: -1 },
    ])
    .sort((a, b) => (a.at === b.at ? 0 : b.at - a.at));

/** Counts one DaemonSet as 0.2.0 did. It must be given the spans in order. */
function coarseCounterOf(gaps: readonly Gap[]): (span: Span, counted: number) => Sums {
  const edges = edgesOf(gaps);
  const open = { nodes: 0, absences: 0 };
  return ({ from, to }, counted) => {
    const sums = sumsFrom();
    for (let at = from; at < to;) {
      for (let edge = edges.at(-1); edge && edge.at <= at; edges.pop(), edge = edges.at(-1)) {
        open[edge.node === null ? 'absences' : 'nodes'] += edge.change;
      }
      const ms = Math.min(to, edges.at(-1)?.at ?? Infinity) - at;
      // A node that joined since the last sweep can have a gap before it has been counted.
      const wanted = Math.max(counted, open.nodes);
      const lacking = open.absences > 0 ? wanted : open.nodes;
      sums.inGaps += lacking * ms;
      sums.served += (wanted - lacking) * ms;
      at += ms;
    }
    return sums;
  };
}

/** Whether one of these gaps falls in a span. It must be given the spans in order. */
function overlapTestOf(gaps: readonly Gap[]): (span: Span) => boolean {
  const latestFirst = gaps.toSorted((a, b) => b.startedAt - a.startedAt);
  let lastEnd = -Infinity;
  return ({ from, to }) => {
    for (let gap = latestFirst.at(-1); gap && gap.startedAt < to; latestFirst.pop(), gap = latestFirst.at(-1)) {
      lastEnd = Math.max(lastEnd, gap.end?.at ?? Infinity);
    }
    return lastEnd > from;
  };
}

function add(sums: Sums, more: Sums): void {
  for (const name of SUMS) sums[name] += more[name];
}

/** By DaemonSet. */
export function talliesOf(spans: readonly Span[], gaps: readonly Gap[]): Map<string, Tally> {
  const gapsByName = Map.groupBy(gaps, ({ daemonSet }) => daemonSet);
  const tallies = new Map(gapsByName.keys().map((name) => [name, emptyTally()]));
  const counters = new Map<string, ReturnType<typeof coarseCounterOf>>();
  const overlapTests = new Map(Array.from(gapsByName, ([name, own]) => [name, overlapTestOf(own)]));

  function coarseCells(span: Span) {
    const wanted = span.before?.version === 1 ? span.before.wanted : {};
    return Array.from(new Set([...Object.keys(wanted), ...gapsByName.keys()]), (daemonSet) => {
      const counter = getOrMake(counters, daemonSet, () => coarseCounterOf(gapsByName.get(daemonSet) ?? []));
      return { daemonSet, pool: null, hasPool: false, sums: counter(span, wanted[daemonSet] ?? 0) };
    });
  }
  const cellsIn = { summed: summedCells, blind: blindCells, coarse: coarseCells, pending: () => [] };

  for (const span of spans) {
    const cells: (Omit<Cell, 'nodes'> & { hasPool?: boolean })[] = cellsIn[span.kind](span);
    for (const [name, own] of Map.groupBy(cells, ({ daemonSet }) => daemonSet)) {
      const tally = getOrMake(tallies, name, emptyTally);
      for (const { pool, sums, hasPool = true } of own) {
        add(tally.total, sums);
        if (hasPool) add(getOrMake(tally.pools, pool, sumsFrom), sums);
      }
      if (own.some(({ sums }) => wantedIn(sums) > 0)) extend(tally.wanted, { ...span, from: wantedFrom(name, span) });
      // A short gap is counted in the span where it ends, and may have begun in an earlier one.
      const hasListedGap = overlapTests.get(name)?.(span);
      if (own.some(({ sums }) => sums.shortGaps > 0 || (sums.inGaps > 0 && !hasListedGap)))
        extend(tally.withShortGaps, span);
    }
    for (const { name, selector } of span.after?.version === 2 ? span.after.daemonSets : []) {
      const selectors = tallies.get(name)?.selectors;
      if (selector !== undefined && selector !== selectors?.at(-1)) selectors?.push(selector);
    }
  }
  return tallies;
}
