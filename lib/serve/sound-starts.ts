// Each daemon pod that is seen to start leaves a tombstone. Where nodes are brief, an hour of those would outweigh the
// cluster itself, and every scan would read them all. So `serve` keeps only what a later finding can rest on.

import { latest } from '../base/time.ts';
import type { Fault } from '../coverage/fault.ts';
import type { Fleet } from '../coverage/fleet.ts';
import type { Pod } from '../coverage/model.ts';
import { daemonSetIdOf, isServing } from '../coverage/predicates.ts';
import { graceOf, type JudgingSettings, type RuleContext } from '../coverage/rule.ts';
import { ruleNamed, type CauseName } from '../coverage/rules/index.ts';
import { unready } from '../coverage/rules/unready.ts';
import { AMONG_SOUND_STARTS } from '../findings/early.ts';
import { findingOf } from '../findings/finding.ts';
import { poolKeyOf, STARTS_OF_A_PACE } from '../findings/pool-history.ts';
import type { FindingRecord } from '../findings/record.ts';
import { CONVINCING_RUNS, lastSoundStart, startOf } from '../findings/streak.ts';

/** It passed before anyone was told, and its node did not leave with it. */
const hasPassed = ({ state, revision, spell }: FindingRecord) =>
  state === 'resolved' && revision === 0 && spell?.leftAt === undefined;

/** The last few, and those next to the beginning and the end of each spell that was never served. */
function turningPoints(passed: readonly FindingRecord[], pool: readonly FindingRecord[]): FindingRecord[] {
  const served = passed
    .filter(({ servedAt }) => servedAt !== undefined)
    .sort((a, b) => (a.servedAt ?? 0) - (b.servedAt ?? 0));
  const unserved = pool.flatMap(({ spell }) => (spell && spell.servedAt === undefined ? spell : []));
  const beginnings = [...new Set(unserved.map(({ since }) => since))];
  const ends = [...new Set(unserved.flatMap(({ leftAt }) => leftAt ?? []))];
  return [
    served.at(-1),
    ...served.filter(({ spell }) => spell?.isFromJoining).slice(-STARTS_OF_A_PACE),
    ...served.toSorted((a, b) => startOf(a) - startOf(b)).slice(-CONVINCING_RUNS),
    ...unserved.map((spell) => lastSoundStart(served, spell)),
    ...beginnings.map((since) => served.find((record) => startOf(record) > since)),
    ...ends.map((leftAt) => served.findLast(({ servedAt = 0 }) => servedAt < leftAt)),
    ...ends.map((leftAt) => served.find(({ servedAt = 0 }) => servedAt > leftAt)),
  ].filter((record) => record !== undefined);
}

/** Those that are among the slowest starts of a new node, or will be once earlier ones are forgotten. */
function slowestStarts(passed: readonly FindingRecord[]): FindingRecord[] {
  const newestFirst = passed
    .flatMap((record) => {
      const { isFromJoining, since = 0, servedAt } = record.spell ?? {};
      return isFromJoining && servedAt !== undefined ? { record, servedAt, ms: servedAt - since } : [];
    })
    .sort((a, b) => b.servedAt - a.servedAt);
  const slowest: typeof newestFirst = [];
  for (const start of newestFirst) {
    if (slowest.filter(({ ms }) => ms >= start.ms).length < AMONG_SOUND_STARTS.starts) slowest.push(start);
  }
  return slowest.map(({ record }) => record);
}

/** A further spell would count as its relapse. Unlike a start, it cannot be read from its pod. */
const isRecentBlip = ({ spell, servedAt }: FindingRecord, { settings, now }: Pick<RuleContext, 'settings' | 'now'>) =>
  spell?.servedAt !== undefined &&
  (spell.servedAt !== servedAt || spell.earlier !== undefined) &&
  now < spell.servedAt + graceOf(ruleNamed(spell.rule) ?? unready, settings);

/** The tombstones without which each pool's history says the same. */
export const spareAmong = (
  records: readonly FindingRecord[],
  context: Pick<RuleContext, 'settings' | 'now'>,
): FindingRecord[] =>
  [...Map.groupBy(records, poolKeyOf).values()].flatMap((pool) => {
    const passed = pool.filter(hasPassed);
    const telling = new Set([...turningPoints(passed, pool), ...slowestStarts(passed)]);
    return passed.filter((record) => !telling.has(record) && !isRecentBlip(record, context));
  });

export interface Start {
  since: number;
  servedAt: number;
}

/** By UID, the starts of the daemon pods that served in the last scan and no longer do. Only that scan shows them. */
export function startsOfRelapsed(pods: readonly Pod[], lastFleet: Fleet): Map<string, Start> {
  const starts = new Map<string, Start>();
  for (const pod of pods) {
    if (isServing(pod) && !pod.problem) continue;
    const { node, pods: own } = lastFleet.placement(daemonSetIdOf(pod) ?? '', pod.node ?? '');
    const servedAt = own.find((each) => each.uid === pod.uid && isServing(each))?.ready?.since;
    if (servedAt === undefined) continue;
    starts.set(pod.uid, { since: Math.min(servedAt, latest(pod.createdAt, node?.ready?.since)), servedAt });
  }
  return starts;
}

/** The tombstone of its pod's start, if this fault is a relapse of that. */
export function tombstoneBefore(fault: Fault, start: Start, settings: JudgingSettings): FindingRecord | undefined {
  const { id, pod } = fault;
  const { since, servedAt } = start;
  const graceMs = graceOf(unready, settings);
  // A pod that took longer than that to turn Ready has only regained its readiness.
  if (servedAt - since >= graceMs || fault.since - servedAt >= graceMs) return undefined;
  const spell = { rule: unready.name, cause: 'not-ready' satisfies CauseName, podUid: pod?.uid, since, servedAt };
  return {
    ...{ version: 1, id, state: 'resolved', spell, servedAt, revision: 0 },
    // The fault's own record replaces these.
    ...{ finding: findingOf(fault, []), incarnation: '', circumstances: '', observedAt: 0 },
    ...{ sightings: {}, unannounced: [] },
  };
}
