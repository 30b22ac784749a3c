import pLimit from 'p-limit';
import { nodeInId, placementId } from '../coverage/fault.ts';
import type { Judgement } from '../coverage/judge.ts';
import type { Memory } from '../coverage/rule.ts';
import { findingKey, nodePrefix } from '../findings/record.ts';
import { confirmed } from '../reconcile/observations.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { storedFor } from '../reconcile/stored.ts';
import { Collection, type Seen } from '../store/collection.ts';
import type { Table } from '../store/table.ts';
import { censusAfter, recounted } from './census.ts';
import {
  censusFormat,
  endedGapFormat,
  endedGapKey,
  historyFormat,
  openGapFormat,
  timeKey,
  type Gap,
  type NodeHistory,
} from './formats.ts';
import { historyAfter, historyAfterDeletion, type HistoryContext } from './history.ts';
import { absenceAfter, gapAfter } from './life.ts';
import { isNodeDeletion, type HintedChange } from './moments.ts';
import { censusesIn, type Period } from './read.ts';
import { isProneToExposure, recountWindowOf, stateOf } from './spells.ts';
import { standingsIn } from './standing.ts';
import { isAbsence } from './survey.ts';

type Ports = Pick<Pipeline, 'table' | 'settings' | 'log'>;
type GapStep = (gap: Gap | undefined) => Gap | undefined;

const CONCURRENT_WRITES = 25;

const unlessEnding = (gap: Gap | undefined) => (gap?.end && gap.isConfirmed ? undefined : gap);

async function advance(id: string, step: GapStep, seen: Seen<Gap>, table: Table): Promise<void> {
  let last: Gap | undefined;
  for (let next = step(seen.value); next; next = next.end && step(next)) {
    const gap = (last = next);
    // The copy comes first, so that a crash between the two writes repeats it and cannot lose it.
    if (gap.end && gap.isConfirmed) await new Collection(table, endedGapFormat).update(endedGapKey(gap), () => gap, {});
  }
  if (!last) return;
  // If another writer came first, the copy may be out of date, so ending the gap is left to the next observation.
  const change: GapStep = (gap) => (gap === seen.value ? last : unlessEnding(step(gap)));
  await new Collection(table, openGapFormat).update(findingKey(id), change, seen);
}

async function takeCensus(
  histories: readonly NodeHistory[],
  context: HistoryContext & Observed,
  table: Table,
): Promise<void> {
  const { settings, now } = context;
  const censuses = new Collection(table, censusFormat);
  const counting = { ...context, histories };
  const recent = await censusesIn(table, { from: now - recountWindowOf(settings), to: now - 1 });
  for (const [index, census] of recent.entries()) {
    const before = recent[index - 1];
    if (!before || !recounted(census, before, counting)) continue;
    await censuses.update(timeKey(census.at), (current) => recounted(current, before, counting));
  }
  const census = censusAfter(recent.at(-1), counting);
  await censuses.update(timeKey(now), () => census, {});
}

/** For hints that no observation will take in. The sweep that finds their nodes gone could not say when they went. */
export async function keepDeletions(
  changes: readonly HintedChange[],
  now: number,
  { table, settings }: Ports,
): Promise<void> {
  const histories = new Collection(table, historyFormat);
  await pLimit(CONCURRENT_WRITES).map(changes, async (change) => {
    if (!isNodeDeletion(change) || change.node === undefined) return;
    await histories.update(nodePrefix(change.node), (stored) =>
      historyAfterDeletion(stored, change, { settings, now }),
    );
  });
}

export interface Observed {
  /** When the observation began, and when its reads had ended. */
  now: number;
  readAt: number;
  sweptAt: number | undefined;
  changes: readonly HintedChange[];
  memory?: Memory;
  /** The recent ones. Only a sweep needs them. */
  forwarderOutages?: readonly Period[];
  /** Whether an older observation may yet write to the subject of this ID. */
  isContested?: (id: string) => boolean;
}

export interface ServiceKeeper {
  /** False if `mayStore` turned false before every node was stored. */
  keep(mayStore: () => boolean): Promise<boolean>;
  /** Call it only after every node has been stored. */
  takeCensus(): Promise<void>;
  /** The nodes whose exposure changes when a workload starts or ends. Call it after `keep`. */
  proneToExposure(): string[];
}

/** Reads the histories of the nodes and their gaps, to bring each into line with an observation. */
export async function serviceKeeper(judgement: Judgement, observed: Observed, ports: Ports): Promise<ServiceKeeper> {
  const { fleet, faults, unjudged } = judgement;
  const { view } = fleet;
  const { settings, table, log } = ports;
  const { now, isContested = () => false } = observed;
  const collection = new Collection(table, historyFormat);
  const [stored, gaps] = await Promise.all([
    storedFor(view, collection, 'history', log),
    storedFor(view, new Collection(table, openGapFormat), 'gap', log),
  ]);
  const histories = new Map(Array.from(stored.stored, ([name, { value }]) => [name, value]));
  const absences = new Map(faults.filter(isAbsence).map((fault) => [fault.id, fault]));
  const context: HistoryContext & Observed = {
    ...{ ...observed, fleet, settings },
    daemonSets: [
      ...view.daemonSets.flatMap(({ id, isDrill }) => (isDrill ? [] : id)),
      ...absences.values().map((each) => each.daemonSetId ?? ''),
    ],
    standingOf: standingsIn(judgement, [...histories.values()], { ...observed, settings }),
  };
  const gapsByNode = Map.groupBy(gaps.stored.values(), ({ value }) => nodeInId(value.id));
  const failed = new Set(unjudged.map(({ id }) => id));
  const keepGap = (id: string, step: GapStep) =>
    failed.has(id) || gaps.unreadable.has(findingKey(id))
      ? undefined
      : advance(id, step, gaps.stored.get(id) ?? {}, table);

  async function keepHistory(name: string): Promise<NodeHistory | undefined> {
    const isOpen = ([id, track]: [string, NodeHistory['tracks'][string]]) =>
      stateOf(track) === 'unserved' && isContested(placementId(id, name));
    let history: NodeHistory | undefined;
    const change = (current: NodeHistory | undefined) => {
      const renews = current && Object.entries(current.tracks).some(isOpen);
      const next = historyAfter(current, name, context) ?? (renews ? confirmed(current, now) : undefined);
      history = next ?? current;
      return next;
    };
    await collection.update(nodePrefix(name), change, stored.stored.get(name) ?? {});
    return history;
  }

  async function keepNode(node: string): Promise<void> {
    const history = await keepHistory(node);
    if (history) histories.set(node, history);
    if (history && history.observedAt > now) return;
    const tracks = history?.tracks ?? {};
    const listed = (gapsByNode.get(node) ?? []).map(({ value }) => value.daemonSet);
    for (const daemonSet of new Set([...Object.keys(tracks), ...listed])) {
      const spells = tracks[daemonSet]?.spells ?? [];
      if (!listed.includes(daemonSet) && !spells.some(({ state }) => state === 'unserved')) continue;
      const id = placementId(daemonSet, node);
      await keepGap(id, (gap) => gapAfter({ id, daemonSet, node }, gap, spells, context));
    }
  }

  // Those with a gap come first, since a sweep may run out of time.
  const names = [...gapsByNode.keys(), ...view.nodes.map(({ name }) => name), ...histories.keys()];
  const nodes = [...new Set(names)].filter((name) => name !== undefined);
  const absent = new Set([...absences.keys(), ...(gapsByNode.get(undefined) ?? []).map(({ value }) => value.id)]);
  const tasks = [
    ...Array.from(absent, (id) => async () => keepGap(id, (gap) => absenceAfter(gap, absences.get(id), context))),
    ...nodes.filter((name) => !stored.unreadable.has(nodePrefix(name))).map((name) => () => keepNode(name)),
  ];
  return {
    async keep(mayStore) {
      const limit = pLimit(CONCURRENT_WRITES);
      const run = (task: () => Promise<void>) => mayStore() && task().then(() => true);
      const results = await Promise.allSettled(tasks.map((task) => limit(run, task)));
      const failure = results.find((result) => result.status === 'rejected');
      if (failure) throw failure.reason;
      return results.every((result) => result.status === 'fulfilled' && result.value);
    },
    async takeCensus() {
      // Without its census a sweep counts as missed, as it should if part of the cluster went unseen.
      if (view.onlyNodes || failed.size + stored.unreadable.size + gaps.unreadable.size > 0) return;
      await takeCensus([...histories.values()], context, table);
    },
    proneToExposure: () =>
      [...histories.values()].filter((each) => isProneToExposure(each, now, settings)).map(({ id }) => id),
  };
}
