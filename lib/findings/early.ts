import { describeDuration, latestOf, MINUTE_MS, SECOND_MS } from '../base/time.ts';
import { countOf } from '../base/wording.ts';
import type { Fault } from '../coverage/fault.ts';
import { graceOf, type JudgingSettings, type RuleContext } from '../coverage/rule.ts';
import type { CauseName } from '../coverage/rules/index.ts';
import { unready } from '../coverage/rules/unready.ts';
import {
  isHarmful,
  joiningStartsIn,
  lastServedAt,
  LONGEST_SUCCESSION,
  POOL_HISTORY_MS,
  poolKey,
  poolKeyOf,
  roundsIn,
  successionIn,
  usualStartIn,
  type NeverServed,
} from './pool-history.ts';
import { mayBeSlowAt, type FindingRecord } from './record.ts';
import { isFailure, isOngoing, type Spell } from './spell.ts';

// A grace period lets a sound pod start. Where the history already shows that the fault is no slow start, people are
// told before it ends. Remedies still wait for it.

export interface EarlyOpening {
  at: number;
  /** A line of evidence. */
  because: string;
  /** It rests on time alone, so the pod may yet turn Ready. */
  mayBeSlow?: boolean;
}

/** A fault that this observation shows, with its record as the observation leaves it. */
interface Current {
  fault: Fault;
  record: FindingRecord;
  spell: Spell;
}

type Openings = [id: string, opening: EarlyOpening][];

const forAll = (faults: readonly Current[], opening: EarlyOpening): Openings =>
  faults.map(({ fault }) => [fault.id, opening]);

/** A slow start and one blip after it are two spells. */
const SPELLS_OF_FLAPPING = 3;

function flapping(current: Current): Openings {
  const { fault, record, spell } = current;
  const { count = 0, ms = 0 } = spell.earlier ?? {};
  // A crash loop keeps its grace period running by itself.
  if (count + 1 < SPELLS_OF_FLAPPING || record.crashRunMs !== undefined) return [];
  const because = `It is flapping: it has been out of service ${count + 1} times in close succession.`;
  return forAll([current], { at: spell.since + fault.graceMs - ms, because });
}

/** Time for the kubelet's first retry, which mends a pull that failed by chance. */
export const SECOND_FAILURE_MS = 20 * SECOND_MS;
/** The fault of a single node may be its own, so it gets several retries. */
const ONLY_FAILURE_MS = 80 * SECOND_MS;

/** When a revision that serves nowhere counts as bad, given when each of its pods first failed. */
export function revisionFailsAt(failedAt: readonly number[]): number {
  const [first = Infinity, second = Infinity] = failedAt.toSorted((a, b) => a - b);
  return Math.min(first + ONLY_FAILURE_MS, second + SECOND_FAILURE_MS);
}

/** Its node left while a pod of this revision was failing there. */
function leftFailing(record: FindingRecord, { daemonSetId, pod }: Fault, now: number): boolean {
  const { finding, spell, openedAt } = record;
  if (spell?.leftAt === undefined || spell.leftAt < now - POOL_HISTORY_MS) return false;
  if (finding.daemonSet !== daemonSetId || record.podRevision !== pod?.revision) return false;
  return isFailure(spell) || (openedAt !== undefined && !mayBeSlowAt(record, spell.leftAt));
}

/** For the failing pods of one DaemonSet's current revision. */
function failingRevision(failing: readonly Current[], records: readonly FindingRecord[], now: number): Openings {
  const [{ fault: example } = {}] = failing;
  if (!example) return [];
  const hasFailedBefore = records.some((record) => leftFailing(record, example, now));
  function failsAt(pods: readonly Current[]): number {
    const failedAt = pods.flatMap(({ fault, spell }) => fault.failedStart?.at ?? spell.failedAt ?? []);
    // After a node that has left, the first of these is already the second to fail.
    return hasFailedBefore
      ? failedAt.reduce((first, at) => Math.min(first, at), Infinity) + SECOND_FAILURE_MS
      : revisionFailsAt(failedAt);
  }

  const { certain = [], slow = [] } = Object.groupBy(failing, ({ fault }) =>
    fault.failedStart?.mayBeSlow ? 'slow' : 'certain',
  );
  const because =
    'No pod of the new revision has turned Ready in the usual time. If it is only slower to start, this ends by itself.';
  return [
    ...forAll(certain, { at: failsAt(certain), because: 'The new revision fails on every node that it has reached.' }),
    ...forAll(slow, { at: failsAt(failing), because, mayBeSlow: true }),
  ];
}

/** `serve` keeps only a sample of the nodes before these. */
export const MOST_NODES_COUNTED = 100;

const nodesIn = ({ length }: readonly Spell[]) =>
  length < MOST_NODES_COUNTED ? countOf(length, 'node') : `${MOST_NODES_COUNTED} or more nodes`;

/** Pods that may only have been starting need more proof: one node can be taken back early, and its successor be slow. */
const WITHOUT_FAILURE = { nodes: 2, graces: 4 / 3 };
/** So many rounds of unserved nodes in a row are a fault, however slowly the pool's pods have started before. */
const ROUNDS_AT_ANY_PACE = 5;

/** A shorter spell says nothing: it may be a node that went just after it came, or one that was shutting down. */
export const isTelling = ({ since, leftAt = since }: Spell, settings: JudgingSettings, graceMs = 0): boolean =>
  leftAt - since >= Math.max(Math.min(MINUTE_MS, graceOf(unready, settings) / 5), graceMs / 5);

/** The time from `from` to `now` that at least one of the spells covers. */
function timeCovered(spells: readonly Spell[], from: number, now: number): number {
  let [coveredMs, reached] = [0, from];
  for (const { since, leftAt = now } of spells.toSorted((a, b) => a.since - b.since)) {
    coveredMs += Math.max(0, leftAt - Math.max(since, reached));
    reached = Math.max(reached, leftAt);
  }
  return coveredMs;
}

/** Pods that only stay unready are no slow starters once several have waited far longer than any sound start took. */
export const AMONG_SOUND_STARTS = { starts: 3, nodes: 3, timesTheSlowest: 3 };

/** For pods that only stay unready, in a pool whose other nodes start soundly. `left` are the spells of those gone. */
function outwaitingSoundStarts(
  alike: readonly Current[],
  left: readonly Spell[],
  history: readonly FindingRecord[],
  { graceMs, now }: { graceMs: number; now: number },
): Openings {
  const { starts, nodes, timesTheSlowest } = AMONG_SOUND_STARTS;
  const from = now - POOL_HISTORY_MS;
  const startsMs = joiningStartsIn(history, now).map(({ ms }) => ms);
  if (startsMs.length < starts) return [];
  const slowestMs = latestOf(0, startsMs);
  const tooLongMs = Math.max(timesTheSlowest * slowestMs, graceMs / 2);
  const stuck = left.filter(({ since, leftAt = 0 }) => leftAt > from && leftAt - since >= tooLongMs);
  if (stuck.length < nodes) return [];
  const because = `The fault outlives its nodes: ${nodesIn(stuck)} left with it in the last ${describeDuration(POOL_HISTORY_MS)}, while others started within ${describeDuration(slowestMs)}.`;
  return alike
    .filter(({ spell }) => spell.isFromJoining)
    .flatMap((current) => forAll([current], { at: current.spell.since + tooLongMs, because }));
}

/** For one fault in one pool. Its grace period runs on from the nodes that left with it to those that have it now. */
function outlivingNodes(alike: readonly Current[], history: readonly FindingRecord[], context: RuleContext): Openings {
  const [{ fault } = {}] = alike;
  if (!fault) return [];
  const { settings, now } = context;
  const { rule, cause, graceMs, pool } = fault;
  const left = history.flatMap(({ spell }) =>
    spell?.rule === rule && spell.cause === cause && isTelling(spell, settings, graceMs) ? spell : [],
  );
  if (left.length === 0) return [];
  // Pods that go on to fail are unready first, and that is no second fault.
  if (!isFailure(fault) && history.some(({ state, finding }) => state !== 'resolved' && isFailure(finding))) return [];

  // One sound start shows that the others may only have been slow. It does not explain a failure, which can be that of
  // one kind of node in the pool.
  const servedAt = lastServedAt(fault, history, context);
  const [countsFrom, fewestNodes, neededMs] = isFailure(fault)
    ? [Math.min(servedAt, now - 2 * graceMs), 1, graceMs]
    : [servedAt, WITHOUT_FAILURE.nodes, Math.round(WITHOUT_FAILURE.graces * graceMs)];
  const from = Math.max(countsFrom, now - POOL_HISTORY_MS);
  const recent = left.filter(({ leftAt = 0 }) => leftAt > from);
  // A node that was taken back sooner than the pool's pods start would have had none in any case.
  const usualMs = isFailure(fault) || roundsIn(recent) >= ROUNDS_AT_ANY_PACE ? 0 : usualStartIn(history, now);
  const counted = recent.filter(({ since, leftAt = 0 }) => leftAt - since >= usualMs);
  const outwaiting = isFailure(fault) ? [] : outwaitingSoundStarts(alike, left, history, { graceMs, now });
  if (counted.length < fewestNodes) return outwaiting;

  // Nodes that left before their daemon started say nothing about a blip on an old one.
  const heirs = isFailure(fault) ? alike : alike.filter(({ spell }) => spell.isFromJoining);
  const coveredMs = timeCovered([...counted, ...heirs.map(({ spell }) => spell)], from, now);
  const nodes = `${nodesIn(counted)}${pool === undefined ? '' : ` of the pool ${pool}`}`;
  const because = `The fault outlives its nodes: ${nodes} left with it in the last ${describeDuration(now - from)}.`;
  const at = now + neededMs - coveredMs;
  return [
    ...outwaiting,
    ...heirs.flatMap((heir) => forAll([heir], { at: Math.max(at, heir.spell.since + usualMs), because })),
  ];
}

/** With the node that has it now, that makes three. */
const NODES_IN_SUCCESSION = 2;

const retriedAt = ({ fault, spell }: Current, now: number) =>
  fault.pod ? (spell.failedAt ?? now) + SECOND_FAILURE_MS : 0;

/** For a failure on nodes that were never served. However briefly each lived, the grace period runs from the first. */
function passedFromNodeToNode(
  alike: readonly Current[],
  history: readonly FindingRecord[],
  context: RuleContext,
): Openings {
  const [{ fault } = {}] = alike;
  if (!fault || !isFailure(fault)) return [];
  const { rule, cause, graceMs } = fault;
  const { now } = context;
  const unserved = history.flatMap(({ spell, servedAt }) =>
    spell?.rule === rule && spell.cause === cause && servedAt === undefined && isHarmful(spell) ? spell : [],
  );
  if (!unserved.some(({ leftAt }) => leftAt)) return [];

  // A sound start on another node says nothing about those with the taint.
  const isTaint = cause === ('taint' satisfies CauseName);
  const from = Math.max(now - POOL_HISTORY_MS, isTaint ? 0 : lastServedAt(fault, history, context));
  const left = unserved.filter(({ since, leftAt }) => leftAt !== undefined && since > from);
  if (left.length < NODES_IN_SUCCESSION) return [];
  const firstAt = left.reduce((first, { since }) => Math.min(first, since), now);
  const because = `The fault outlives its nodes: ${nodesIn(left)} had it from joining to leaving in the last ${describeDuration(now - firstAt)}.`;
  return alike
    .filter(({ spell, record }) => isHarmful(spell) && record.servedAt === undefined)
    .flatMap((current) => forAll([current], { at: Math.max(firstAt + graceMs, retriedAt(current, now)), because }));
}

/** For a pool whose nodes are so rare that an hour holds too few of them. */
function onRareNodes(alike: readonly Current[], history: readonly FindingRecord[], context: RuleContext): Openings {
  const { now } = context;
  const [{ fault } = {}] = alike;
  if (!fault || !history.some(({ isKeptForPool }) => isKeptForPool)) return [];
  // A pod that only stays unready needs one more node as proof, and a new revision may have mended it.
  const needed = isFailure(fault) ? NODES_IN_SUCCESSION : LONGEST_SUCCESSION;
  const succession = successionIn(history, now).slice(0, needed);
  const isAlike = ({ spell, podRevision }: NeverServed) =>
    spell.rule === fault.rule &&
    spell.cause === fault.cause &&
    (isFailure(fault) || podRevision === fault.pod?.revision);
  if (succession.length < needed || !succession.every(isAlike)) return [];

  const last = succession.map(({ spell }) => spell);
  const firstAt = Math.min(...last.map(({ since }) => since));
  if (lastServedAt(fault, history, context) > firstAt) return [];
  const shortestMs = Math.min(...last.map(({ since, leftAt }) => leftAt - since));
  const because = `The fault outlives its nodes: the last ${needed} had it from joining to leaving, over ${describeDuration(now - firstAt)}.`;
  return alike
    .filter(({ spell, record }) => isHarmful(spell) && record.servedAt === undefined)
    .flatMap((current) => {
      const shownAt = isFailure(fault) ? retriedAt(current, now) : current.spell.since + shortestMs / 2;
      return forAll([current], { at: Math.max(firstAt + fault.graceMs, shownAt), because });
    });
}

/** Only a comparison with all other nodes blames a revision, so a look at some may go by that. */
function ofBadRevisions(current: readonly Current[], records: readonly FindingRecord[], now: number): Openings {
  const failing = current.filter(({ fault }) => fault.isOfBadRevision && (isFailure(fault) || fault.failedStart));
  const byDaemonSet = Map.groupBy(failing, ({ fault }) => fault.daemonSetId);
  return [...byDaemonSet.values()].flatMap((own) => failingRevision(own, records, now));
}

/** These compare nodes, so they need a view of the whole fleet and all of its records. */
function acrossNodes(current: readonly Current[], records: readonly FindingRecord[], context: RuleContext): Openings {
  const histories = Map.groupBy(records, poolKeyOf);
  const byPool = Map.groupBy(current, ({ fault }) => poolKey(fault.daemonSetId, fault.pool));
  return [...byPool].flatMap(([key, inPool]) =>
    [...Map.groupBy(inPool, ({ fault }) => `${fault.rule}/${fault.cause}`).values()].flatMap((alike) =>
      [onRareNodes, outlivingNodes, passedFromNodeToNode].flatMap((test) =>
        test(alike, histories.get(key) ?? [], context),
      ),
    ),
  );
}

/**
 * By ID, the first certain and the first tentative reason to open a finding before its grace period ends. `faults` are
 * those that are lacks.
 */
export function earlyOpenings(
  faults: readonly Fault[],
  records: ReadonlyMap<string, FindingRecord>,
  context: RuleContext,
): Record<'certain' | 'tentative', Map<string, EarlyOpening>> {
  const current = faults.flatMap((fault) => {
    const record = records.get(fault.id);
    return record?.spell && isOngoing(record.spell) ? { fault, record, spell: record.spell } : [];
  });
  const isUnconfirmed = (record: FindingRecord) => record.state === 'settling' || mayBeSlowAt(record, context.now);
  if (!current.some(({ record }) => isUnconfirmed(record))) return { certain: new Map(), tentative: new Map() };

  const all = [...records.values()];
  const openings = [
    ...current.flatMap(flapping),
    ...ofBadRevisions(current, all, context.now),
    ...(context.fleet.view.onlyNodes ? [] : acrossNodes(current, all, context)),
  ].filter(([id, { at, mayBeSlow }]) => {
    const record = records.get(id);
    return record && at < (record.settlesAt ?? 0) && (mayBeSlow ? record.state === 'settling' : isUnconfirmed(record));
  });
  // Of several for one finding, a map keeps the last, which is the earliest.
  openings.sort(([, a], [, b]) => b.at - a.at);
  const { certain, tentative } = Object.groupBy(openings, ([, { mayBeSlow }]) => (mayBeSlow ? 'tentative' : 'certain'));
  return { certain: new Map(certain), tentative: new Map(tentative) };
}
