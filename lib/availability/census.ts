// A census holds the sums of the time since the sweep before. They are computed from the histories, and never added to,
// so a crash, a repeat or a race cannot count a second twice.

import { getOrMake } from '../base/memo.ts';
import { byName } from '../base/wording.ts';
import type { Fleet } from '../coverage/fleet.ts';
import { writeLabelSelector } from '../coverage/label-selector.ts';
import type { DaemonSet } from '../coverage/model.ts';
import { selectionsOf } from '../coverage/selectors.ts';
import type { Settings } from '../settings/settings.ts';
import { SUMS, type Census, type NodeHistory, type Spell, type SummedCensus, type Sums } from './formats.ts';
import type { Period } from './read.ts';
import { isLong, isWantedState, recountWindowOf } from './spells.ts';

/** One DaemonSet in one pool. `nodes` were wanted at the end of the time that `sums` cover. */
export interface Cell {
  daemonSet: string;
  pool: string | null;
  nodes: number;
  sums: Sums;
}

/** Keeps a census within DynamoDB's 400 KB where nearly every node has a pool of its own. */
const MOST_ROWS = 3000;
const LONGEST_SELECTOR = 300;
const OTHER_POOLS = '(others)';

export const sumsFrom = (values: readonly number[] = []): Sums =>
  Object.fromEntries(SUMS.map((name, index) => [name, values[index] ?? 0])) as Sums;

export function cellsOf(census: Census): Cell[] {
  if (census.version === 1) {
    return Object.entries(census.wanted).map(([daemonSet, nodes]) => ({
      daemonSet,
      pool: null,
      nodes,
      sums: sumsFrom(),
    }));
  }
  return census.rows.map(([daemonSet = 0, pool = 0, nodes = 0, ...sums]) => ({
    daemonSet: census.daemonSets[daemonSet]?.name ?? '',
    pool: census.pools[pool] ?? null,
    nodes,
    sums: sumsFrom(sums),
  }));
}

interface Counting {
  histories: readonly NodeHistory[];
  settings: Settings;
  now: number;
}

/** The largest pools keep their names. */
function poolNamesOf(histories: readonly NodeHistory[]): (pool: string | null) => string | null {
  const daemonSets = new Set(histories.flatMap(({ tracks }) => Object.keys(tracks)));
  const largestFirst = [...Map.groupBy(histories, ({ pool }) => pool)].sort(([, a], [, b]) => b.length - a.length);
  const named = new Set(largestFirst.slice(0, MOST_ROWS / daemonSets.size).map(([pool]) => pool));
  return (pool) => (named.has(pool) ? pool : OTHER_POOLS);
}

const overlap = (from: number, to: number, other: { from: number; to?: number }) =>
  Math.max(0, Math.min(to, other.to ?? to) - Math.max(from, other.from));

type Neighbours = Partial<Record<'previous' | 'next', Spell>>;

function addSpell(
  sums: Sums,
  spell: Spell,
  { previous, next }: Neighbours,
  history: NodeHistory,
  time: Timespan,
): void {
  const { state, goneBy = spell.from } = spell;
  const [from, to] = [Math.max(time.from, spell.from), Math.min(time.to, next?.from ?? time.to)];
  if (from >= to || state === 'unwanted') return;
  if (state === 'gone') {
    // Left out, the last minutes of a node would raise the share of the others.
    sums.blind += overlap(from, to, { from, to: goneBy });
    return;
  }
  if (state !== 'unserved') {
    sums[state === 'unknown' ? 'blind' : state] += to - from;
    return;
  }
  // The start of a DaemonSet that was absent is the end of that gap.
  const isListed = isLong(spell, next, time.now, time.settings) || previous?.state === 'unserved';
  // One that is still open and young counts as starting, until a recount knows better.
  const isShortGap = !isListed && next !== undefined && next.state !== 'served';
  sums[isListed || isShortGap ? 'inGaps' : 'starting'] += to - from;
  if (isShortGap && next.from <= time.to) sums.shortGaps++;
  for (const busy of history.busy) sums.exposed += overlap(from, to, busy);
}

type Timespan = Counting & { from: number; to: number };

function count(time: Timespan): Cell[] {
  const nameOf = poolNamesOf(time.histories);
  const cells = new Map<string | null, Map<string, Cell>>();
  for (const history of time.histories) {
    const pool = nameOf(history.pool);
    const ofPool = getOrMake(cells, pool, () => new Map());
    for (const [daemonSet, { spells }] of Object.entries(history.tracks)) {
      const cell = getOrMake(ofPool, daemonSet, () => ({ daemonSet, pool, nodes: 0, sums: sumsFrom() }));
      if (isWantedState(spells.findLast(({ from }) => from <= time.to)?.state ?? 'unwanted')) cell.nodes++;
      for (const [index, spell] of spells.entries())
        addSpell(cell.sums, spell, { previous: spells[index - 1], next: spells[index + 1] }, history, time);
    }
  }
  return [...cells.values()]
    .flatMap((ofPool) => [...ofPool.values()])
    .filter(({ nodes, sums }) => nodes > 0 || SUMS.some((name) => sums[name] > 0))
    .sort((a, b) => byName(a.daemonSet, b.daemonSet) || byName(a.pool ?? '', b.pool ?? ''));
}

type Described = SummedCensus['daemonSets'][number];

function tableOf(cells: readonly Cell[], describe: (name: string) => Described) {
  const names = [...new Set(cells.map(({ daemonSet }) => daemonSet))];
  const pools = [...new Set(cells.map(({ pool }) => pool))];
  const rows = cells.map(({ daemonSet, pool, nodes, sums }) => {
    const values = SUMS.map((name) => sums[name]);
    const length = values.findLastIndex((value) => value > 0) + 1;
    return [names.indexOf(daemonSet), pools.indexOf(pool), nodes, ...values.slice(0, length)];
  });
  return { daemonSets: names.map(describe), pools, rows };
}

const selectorOf = ({ constraints }: DaemonSet) =>
  selectionsOf(constraints)
    .map(({ labels, fields }) => writeLabelSelector([...labels, ...fields]))
    .join(' or ');

function describedIn(fleet: Fleet, name: string): Described {
  const daemonSet = fleet.daemonSet(name);
  if (!daemonSet) return { name };
  const selector = selectorOf(daemonSet);
  const isCut = selector.length > LONGEST_SELECTOR;
  return {
    name,
    selector: isCut ? `${selector.slice(0, LONGEST_SELECTOR)}…` : selector,
    createdAt: daemonSet.createdAt,
  };
}

/** `before` is the latest census within the recount window, and `sweptAt` the last sweep however long ago. */
export function censusAfter(
  before: Census | undefined,
  counting: Counting & { fleet: Fleet; sweptAt: number | undefined; forwarderOutages?: readonly Period[] },
): SummedCensus {
  const { fleet, settings, now, sweptAt, forwarderOutages = [] } = counting;
  const from = before?.at ?? sweptAt;
  const outages = forwarderOutages.filter(({ to }) => to > (from ?? now));
  return {
    version: 2,
    at: now,
    everyMs: settings.pipeline.sweepEvery,
    keepUntil: now + settings.storage.keepGapsFor,
    from,
    recountUntil: before?.version === 2 ? before.at + recountWindowOf(settings) : undefined,
    forwarderOutages: outages.length > 0 ? outages : undefined,
    observedAt: now,
    ...tableOf(count({ ...counting, from: from ?? now, to: now }), (name) => describedIn(fleet, name)),
  };
}

/** The census as the histories now show its time, or nothing if that has not changed or they no longer cover it. */
export function recounted(census: Census | undefined, before: Census, counting: Counting): Census | undefined {
  const { now } = counting;
  if (census?.version !== 2 || before.version !== 2 || census.observedAt > now) return undefined;
  if ((census.recountUntil ?? 0) < now) return undefined;
  const describe = (name: string) => census.daemonSets.find((each) => each.name === name) ?? { name };
  // `before` is later than `from` if two sweeps overlapped.
  const table = tableOf(count({ ...counting, from: before.at, to: census.at }), describe);
  const next = { ...census, ...table, from: before.at };
  return JSON.stringify(next) === JSON.stringify(census) ? undefined : { ...next, observedAt: now };
}
