// A fault may strike only some of a pool's nodes, so a sound start need not mean that it is over.

import { latestOf, MINUTE_MS } from '../base/time.ts';
import { joiningStartsIn, leftWithFault, POOL_HISTORY_MS, roundsIn } from './pool-history.ts';
import type { FindingRecord } from './record.ts';
import { isFailure, type Spell } from './spell.ts';

/** A fault that has shown on no node for this long is over. */
const QUIET_MS = 30 * MINUTE_MS;

/** When the pod that came into service began to start, as far as that is known. */
export const startOf = ({ spell, servedAt = 0 }: FindingRecord): number => Math.min(spell?.since ?? servedAt, servedAt);

/** Of the pods that began no later than the spell and came into service before its node left, the last to begin. */
export function lastSoundStart(
  pool: readonly FindingRecord[],
  { since, leftAt = Infinity }: Pick<Spell, 'since' | 'leftAt'>,
): FindingRecord | undefined {
  let last: FindingRecord | undefined;
  for (const record of pool) {
    if ((record.servedAt ?? Infinity) >= leftAt || startOf(record) > since) continue;
    if (!last || startOf(record) > startOf(last)) last = record;
  }
  return last;
}

/**
 * Where only some nodes get a fault, a run of bad rounds and then a run of sound nodes can be chance. Once the rounds after
 * the first, times the sound nodes, come to this, that chance is about 3% for a fault of up to half of the nodes.
 */
export const CONVINCING_RUNS = 12;

/** The last nodes of a pool that left with one cause, and the starts around them. */
export interface Streak {
  rounds: number;
  /** A node started soundly between two of them. */
  isInterrupted: boolean;
  soundSince: FindingRecord[];
  /** Since when a node that is still there has shown the cause, within its grace period. */
  settlingSince: number;
  /** Each lasts from a node's first lack of the daemon until the pool had been quiet for long enough. */
  bouts: { from: number; until: number }[];
}

function boutsOf(oldestFirst: readonly Spell[]): Streak['bouts'] {
  const bouts: Streak['bouts'] = [];
  for (const { since, leftAt = since } of oldestFirst) {
    const last = bouts.at(-1);
    if (last && since < last.until) last.until = Math.max(last.until, leftAt + QUIET_MS);
    else bouts.push({ from: since, until: leftAt + QUIET_MS });
  }
  return bouts;
}

export function streakOf(cause: string, pool: readonly FindingRecord[], now: number): Streak {
  const slowestMs = latestOf(
    0,
    joiningStartsIn(pool, now).map(({ ms }) => ms),
  );
  // A node can be taken back during a sound start that is slower than any so far, and is found gone a little later.
  const tooLongMs = slowestMs + Math.max(slowestMs / 2, MINUTE_MS);
  const showsFault = (spell: Spell) =>
    leftWithFault(spell) && (isFailure(spell) || (spell.leftAt ?? 0) - spell.since >= tooLongMs);
  const left = pool
    .flatMap(({ spell, openedAt }) => {
      if (spell?.cause !== cause || !spell.isFromJoining || spell.leftAt === undefined) return [];
      return openedAt !== undefined || showsFault(spell) ? spell : [];
    })
    .sort((a, b) => a.since - b.since);
  const last = left.at(-1);
  const lastAt = last?.since ?? 0;
  const recent = left.filter(({ leftAt = 0 }) => leftAt > lastAt - POOL_HISTORY_MS);
  const sound = last && lastSoundStart(pool, last);
  return {
    rounds: roundsIn(recent),
    // A pod that was already starting when the fault began shows no break in it.
    isInterrupted: sound !== undefined && recent.some(({ since }) => since < startOf(sound)),
    soundSince: pool.filter((record) => record.servedAt !== undefined && startOf(record) > lastAt),
    settlingSince: pool
      .filter(({ state, finding }) => state === 'settling' && finding.cause === cause)
      .reduce((first, { spell }) => Math.min(first, spell?.since ?? Infinity), Infinity),
    bouts: boutsOf(left),
  };
}

/** When the fault of a node that left at this time will have been absent for long enough. Later nodes put that off. */
export function quietAfter(leftAt: number, { bouts }: Streak): number {
  const own = leftAt + QUIET_MS;
  return Math.max(own, bouts.findLast(({ from }) => from < own)?.until ?? own);
}

/** Whether the sound starts since a streak show that it is over. Some nodes may have been starting soundly all along. */
export function isOver({ rounds, isInterrupted, soundSince }: Streak, { podRevision }: FindingRecord): boolean {
  if (isInterrupted) return false;
  const isOfOtherRevision = (sound: FindingRecord) =>
    podRevision !== undefined && (sound.podRevision ?? podRevision) !== podRevision;
  return (rounds - 1) * soundSince.length >= CONVINCING_RUNS || soundSince.some(isOfOtherRevision);
}
