// A node's history, as a pure step from one record to the next.

import { isDeepStrictEqual } from 'node:util';
import { HOUR_MS, latest, MINUTE_MS } from '../base/time.ts';
import type { Fault } from '../coverage/fault.ts';
import type { Fleet, Placement } from '../coverage/fleet.ts';
import type { Node } from '../coverage/model.ts';
import { poolOf } from '../coverage/pools.ts';
import { bySurvival, isServing, isUserWorkload } from '../coverage/predicates.ts';
import { graceOf, periodOf } from '../coverage/rule.ts';
import { ruleNamed, type CauseName, type RuleName } from '../coverage/rules/index.ts';
import type { Settings } from '../settings/settings.ts';
import type { NodeHistory, Spell, State, Track } from './formats.ts';
import {
  departureOf,
  hintedAt,
  readyAtOf,
  servedFrom,
  staysBusy,
  stoppedAt,
  wantedFrom,
  within,
  workloadsFrom,
  type HintedChange,
  type Interval,
} from './moments.ts';
import { isLong, isWantedState, recountWindowOf, stateOf } from './spells.ts';
import type { Standing, StandingOf } from './standing.ts';
import { isAbsence } from './survey.ts';

export interface HistoryContext {
  fleet: Fleet;
  settings: Settings;
  now: number;
  readAt: number;
  /** When the last sweep to finish began. It wrote no history that it found unchanged. */
  sweptAt: number | undefined;
  changes: readonly HintedChange[];
  /** Those in view, and those that are reported as absent. */
  daemonSets: readonly string[];
  standingOf: StandingOf;
}

type Clocked = Pick<HistoryContext, 'settings' | 'now'>;

/** A sweep that began this much earlier may still be about to count from the history. */
const SLOWEST_SWEEP_MS = 5 * MINUTE_MS;
/** Keeps the item within DynamoDB's 400 KB, however fast its daemons flap. */
const MOST_SPELLS = 3000;

const ABSENT = { rule: 'absent', cause: 'deleted' } satisfies { rule: RuleName; cause: CauseName };

/** Spells stay in order, and one without length is dropped. */
function followedBy(spells: readonly Spell[], state: State, at: number): Spell[] {
  const last = spells.at(-1);
  if ((last?.state ?? 'unwanted') === state) return [...spells];
  return last && at <= last.from ? followedBy(spells.slice(0, -1), state, last.from) : [...spells, { from: at, state }];
}

type Transition = [state: State, at: number];

/** Time in which a pod may or may not have served is never taken for served. */
function lossOfService({ placement }: Standing, interval: Interval): Transition[] {
  const at = stoppedAt(placement, interval) ?? hintedAt(placement, interval);
  if (at !== undefined) return [['unserved', at]];
  return [
    ['unknown', interval.seenAt],
    ['unserved', interval.now],
  ];
}

/** Only a surge from one revision to another replaces a pod without a break. */
const surgingRevisionOf = ({ daemonSet, pods }: Placement) =>
  daemonSet?.updates === 'surge' ? pods.filter(isServing).sort(bySurvival)[0]?.revision : undefined;

/** A pod served at both observations, and its Ready time may show that none did for a while between them. */
function breakInService({ placement }: Standing, { readyAt, revision }: Track, interval: Interval): Transition[] {
  const again = readyAtOf(placement);
  if (again === undefined || readyAt === undefined || again <= readyAt) return [];
  const replacedAt = stoppedAt(placement, interval);
  const surgedTo = surgingRevisionOf(placement);
  if (replacedAt !== undefined && surgedTo !== undefined && surgedTo !== revision) return [];
  const at = replacedAt ?? hintedAt(placement, interval) ?? again;
  return [at < again || replacedAt !== undefined ? ['unserved', at] : ['unknown', interval.seenAt], ['served', again]];
}

function transitionsTo(standing: Standing, track: Track, interval: Interval): Transition[] {
  const { placement, state } = standing;
  const before = stateOf(track);
  if (!isWantedState(state)) {
    if (!isWantedState(before)) return [[state, wantedFrom(placement, interval)]];
    const hasLostPod = before === 'served' && readyAtOf(placement) === undefined;
    const stopped = hasLostPod ? stoppedAt(placement, interval) : undefined;
    return [[state, stopped ?? hintedAt(placement, interval) ?? (hasLostPod ? interval.seenAt : interval.now)]];
  }
  if (before === 'served') {
    return state === 'served' ? breakInService(standing, track, interval) : lossOfService(standing, interval);
  }
  if (before === 'unserved') return state === 'served' ? [['served', servedFrom(placement, interval)]] : [];
  const wanted: Transition = ['unserved', wantedFrom(placement, interval)];
  return state === 'served' ? [wanted, ['served', readyAtOf(placement) ?? interval.now]] : [wanted];
}

/** A look can miss a likely gap or an absence, so those since the last sweep do not say that there was none. */
function sweepsOnlyFrom({ fault, placement, isInferred }: Standing, context: HistoryContext): number | undefined {
  const { fleet, sweptAt, now } = context;
  const { daemonSet, node } = placement;
  if (!node || sweptAt === undefined) return undefined;
  if (fault && isAbsence(fault)) return node.createdAt > sweptAt ? Math.min(node.createdAt, now) : undefined;
  if (!isInferred) return undefined;
  const needsWorkload = !fault || fault.cause === ('taint' satisfies CauseName);
  const busyFrom = needsWorkload ? workloadsFrom(fleet.podsOn(node.name).filter(isUserWorkload), node) : undefined;
  return Math.min(now, latest(sweptAt, fault?.since, daemonSet?.createdAt, busyFrom));
}

/** A pod that starts as it should passes through the other rules. */
const TELLING_RULES: readonly RuleName[] = ['unready', 'degraded'];

const isVague = ({ rule, cause }: Pick<Spell, 'rule' | 'cause'>) =>
  rule === undefined || cause === ('not-ready' satisfies CauseName);

function isOverdue({ rule, since, graceMs }: Fault, spell: Spell, { settings, now }: HistoryContext): boolean {
  const known = ruleNamed(rule);
  return now >= latest(spell.from, since, spell.podlessSince) + Math.max(graceMs, known ? graceOf(known, settings) : 0);
}

/** No object says when a pod went, and the moment before the next must not be charged with the time of the last. */
function withPodlessSince(spells: readonly Spell[], before: Track, { fault }: Standing, now: number): Spell[] {
  const open = spells.at(-1);
  if (open?.state !== 'unserved') return [...spells];
  const { podlessSince = stateOf(before) === 'unserved' ? now : open.from, ...rest } = open;
  return spells.with(-1, fault?.rule === ('missing' satisfies RuleName) ? { ...rest, podlessSince } : rest);
}

/** Every start and repair passes through other causes, so a spell keeps the one that says most about it. */
function explained(spell: Spell, fault: Fault | undefined, context: HistoryContext): Spell {
  const { settings, now } = context;
  if (!fault || (spell.podlessSince !== undefined && !isOverdue(fault, spell, context))) return spell;
  const wasLong = isLong(spell, undefined, now, settings);
  const isGap = !wasLong && isOverdue(fault, spell, context);
  const isTelling = TELLING_RULES.includes(fault.rule) && !isVague(fault);
  const takesCause = wasLong
    ? spell.rule === undefined || (isVague(spell) && isTelling)
    : isTelling || (isGap && isVague(spell));
  return { ...spell, ...(takesCause && { rule: fault.rule, cause: fault.cause }), ...(isGap && { isGap }) };
}

/** A pod's first runs read as service, until its crashes show that they were none. */
function withoutDoomedRuns(spells: readonly Spell[], fault: Fault | undefined, context: HistoryContext): Spell[] {
  const [before, run, open] = spells.slice(-3);
  const isDoomed =
    fault?.cause === ('crash-loop' satisfies CauseName) &&
    before?.state === 'unserved' &&
    run?.state === 'served' &&
    open?.state === 'unserved' &&
    !isAbsence(before) &&
    open.from - run.from < periodOf('proof', context.settings);
  return isDoomed ? withoutDoomedRuns([...spells.slice(0, -3), { ...open, ...before }], fault, context) : [...spells];
}

/** The absence of a DaemonSet is listed once for all of its nodes, so a spell ends where an absence begins or ends. */
function withOpenSpell(spells: readonly Spell[], standing: Standing, interval: Interval, context: HistoryContext) {
  const [earlier, open] = [spells.slice(0, -1), spells.at(-1)];
  if (open?.state !== 'unserved') return [...spells];
  const { daemonSet } = standing.placement;
  const isAbsent = !daemonSet || daemonSet.deletedAt !== undefined;
  if (isAbsent === isAbsence(open)) return [...earlier, isAbsent ? open : explained(open, standing.fault, context)];

  const from = within(interval, daemonSet?.deletedAt ?? daemonSet?.createdAt ?? interval.seenAt);
  const next: Spell = { from: Math.max(from, open.from), state: 'unserved', ...(isAbsent && ABSENT) };
  return next.from === open.from ? [...earlier, next] : [...earlier, open, next];
}

function trackAfter(track: Track, standing: Standing, interval: Interval, context: HistoryContext): Track {
  const { placement, state } = standing;
  const isNewlyUnserved = state === 'unserved' && !isWantedState(stateOf(track));
  const from = isNewlyUnserved ? sweepsOnlyFrom(standing, context) : undefined;
  const spells =
    from === undefined
      ? transitionsTo(standing, track, interval).reduce(
          (all, [next, at]) => followedBy(all, next, within(interval, at)),
          track.spells,
        )
      : followedBy(track.spells, state, from);
  const dated = withPodlessSince(withoutDoomedRuns(spells, standing.fault, context), track, standing, context.now);
  const readyAt = state === 'served' ? readyAtOf(placement) : undefined;
  const revision = state === 'served' ? surgingRevisionOf(placement) : undefined;
  return {
    spells: withOpenSpell(dated, standing, interval, context),
    ...(readyAt !== undefined && { readyAt }),
    ...(revision !== undefined && { revision }),
    ...(standing.isInferred && { isInferred: true }),
  };
}

/** No hint tells of a workload, so one is taken to have run until the observation that finds it gone or about to go. */
function busyAfter(before: NodeHistory, tracks: NodeHistory['tracks'], node: Node, context: HistoryContext) {
  const { fleet, now } = context;
  const last = before.busy.at(-1);
  const isOpen = last !== undefined && last.to === undefined;
  const wasUnserved = ({ spells }: Track, known: Track | undefined) =>
    spells.slice(Math.max(0, (known?.spells.length ?? 0) - 1)).some(({ state }) => state === 'unserved');
  if (!isOpen && !Object.entries(tracks).some(([id, track]) => wasUnserved(track, before.tracks[id])))
    return before.busy;

  const workloads = fleet.podsOn(node.name).filter(isUserWorkload);
  const from = workloadsFrom(workloads, node);
  const lasts = staysBusy(workloads, now) && Object.values(tracks).some((track) => stateOf(track) === 'unserved');
  const end = lasts ? {} : { to: now };
  if (isOpen) return [...before.busy.slice(0, -1), { from: last.from, ...end }];
  return from === undefined ? before.busy : [...before.busy, { from: Math.min(now, latest(from, last?.to)), ...end }];
}

/** A sweep may find a node gone before the hint arrives that says when it went. */
function whileGone(history: NodeHistory, interval: Interval, { settings, now }: Clocked): NodeHistory {
  const { id, gone } = history;
  const known = gone && { seenAt: gone.at, now: gone.noticedAt, readAt: gone.noticedAt };
  const { at, noticedAt } = departureOf(id, { ...interval, ...known });
  const ended = ({ spells }: Track): Track => {
    const earlier = spells.at(-1)?.state === 'gone' ? spells.slice(0, -1) : spells;
    // A spell of no length stays, so that a later hint can still lengthen it.
    const last = earlier.at(-1);
    if (!last || last.state === 'unwanted') return { spells: earlier };
    const from = latest(at, last.from);
    const isUnsure = isWantedState(last.state) && noticedAt > from;
    return { spells: [...earlier, { from, state: 'gone', ...(isUnsure && { goneBy: noticedAt }) }] };
  };
  return {
    ...history,
    tracks: Object.fromEntries(Object.entries(history.tracks).map(([id, track]) => [id, ended(track)])),
    gone: { at, noticedAt, keepUntil: gone?.keepUntil ?? now + recountWindowOf(settings) + HOUR_MS },
  };
}

function whilePresent(stored: NodeHistory | undefined, node: Node, interval: Interval, context: HistoryContext) {
  const { settings, now, daemonSets, standingOf } = context;
  const own = { id: node.name, uid: node.uid, pool: poolOf(node, settings) ?? null };
  let before: NodeHistory = { version: 1, ...own, tracks: {}, busy: [], observedAt: now, ...stored };
  if (before.gone || before.uid !== node.uid) {
    const changes = interval.changes.filter(({ at }) => at < node.createdAt);
    const { gone, ...left } = whileGone(before, { ...interval, changes }, context);
    before = { ...left, busy: left.busy.map(({ from, to = gone?.at }) => ({ from, to })) };
  }

  const tracks: NodeHistory['tracks'] = {};
  for (const id of new Set([...daemonSets, ...Object.keys(before.tracks)])) {
    const track = before.tracks[id];
    const standing = standingOf(id, node, track);
    const next = standing ? trackAfter(track ?? { spells: [] }, standing, interval, context) : track;
    if (next && next.spells.length > 0) tracks[id] = next;
  }
  return { ...before, ...own, tracks, busy: busyAfter(before, tracks, node, context) };
}

/** Drops what no sweep will count again. However late the next one is, it counts the spells since the last. */
function pruned(history: NodeHistory, { settings, now, sweptAt = now }: HistoryContext): NodeHistory {
  const cutoff = now - recountWindowOf(settings) - SLOWEST_SWEEP_MS;
  const most = Math.ceil(MOST_SPELLS / Object.keys(history.tracks).length);
  const tracks = Object.entries(history.tracks).flatMap(([id, track]): [string, Track][] => {
    const spells = track.spells.filter((_, index, all) => (all[index + 1]?.from ?? now) > Math.min(cutoff, sweptAt));
    const [first] = spells;
    if (!first || (spells.length === 1 && first.state === 'unwanted')) return [];
    const unknown: Spell = { from: first.from, state: 'unknown' };
    return [[id, { ...track, spells: spells.length > most + 1 ? [unknown, ...spells.slice(-most)] : spells }]];
  });
  const busy = history.busy.filter(({ to = now }) => to > cutoff);
  return { ...history, tracks: Object.fromEntries(tracks), busy, observedAt: now };
}

/** The history after a hint that its Node was deleted. One that was written since then is of a successor. */
export function historyAfterDeletion(
  stored: NodeHistory | undefined,
  deletion: HintedChange,
  context: Clocked,
): NodeHistory | undefined {
  if (!stored || (!stored.gone && stored.observedAt > deletion.at)) return undefined;
  const { now } = context;
  const next = whileGone(stored, { seenAt: stored.observedAt, now, readAt: now, changes: [deletion] }, context);
  return isDeepStrictEqual(next, stored) ? undefined : { ...next, observedAt: latest(now, stored.observedAt) };
}

/** The history after an observation, or nothing if it stays as it is, which is most of the time. */
export function historyAfter(
  stored: NodeHistory | undefined,
  name: string,
  context: HistoryContext,
): NodeHistory | undefined {
  const { fleet, now, readAt, sweptAt, changes } = context;
  if (stored && latest(stored.observedAt, sweptAt) > now) return undefined;
  const node = fleet.node(name);
  const seenAt = stored?.gone?.at ?? latest(0, stored?.observedAt, sweptAt);
  const hadNode = stored !== undefined && !stored.gone && stored.uid === node?.uid;
  const interval = { seenAt: Math.min(now, seenAt || now), now, readAt, changes, hadNode };
  const next = node ? whilePresent(stored, node, interval, context) : stored && whileGone(stored, interval, context);
  return !next || isDeepStrictEqual(next, stored) ? undefined : pruned(next, context);
}
