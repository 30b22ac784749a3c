// A fault of a pool does not end with its node. The next node will show whether it lasts.

import { getOrMake } from '../base/memo.ts';
import { MINUTE_MS } from '../base/time.ts';
import { LONGEST_SUCCESSION, POOL_HISTORY_MS, poolKeyOf, successionIn } from './pool-history.ts';
import type { FindingRecord } from './record.ts';
import { isFailure, type Spell } from './spell.ts';

/** How long a fault whose nodes have left waits for another node of their pool. */
const SUCCESSOR_WITHIN_MS = 30 * MINUTE_MS;
/** Where nodes are rare, it waits this many times the longest pause between the last ones. */
const PAUSES_AWAITED = 4;

export const AWAITS_SUCCESSOR =
  'Its nodes have left without the daemon. The next node of the pool will show whether it lasts.';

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

/** It ended in service, which its pod would not have done anyway. */
export const wasFixed = ({ finding, spell }: FindingRecord): boolean =>
  finding.ending === 'served' && !spell?.wasHarmless;

/** The pool had the fault before, and started a node soundly in between. So only some of its nodes get it. */
function cameBack({ spell }: FindingRecord, pool: readonly FindingRecord[]): boolean {
  const sound = spell && lastSoundStart(pool, spell);
  if (!spell || !sound) return false;
  // A pod that was already starting when the fault began shows no break in it.
  const soundAt = startOf(sound);
  return pool.some(
    ({ spell: earlier }) =>
      earlier?.cause === spell.cause &&
      earlier.since < soundAt &&
      (earlier.leftAt ?? 0) > spell.since - POOL_HISTORY_MS,
  );
}

/** Until when a pool whose last nodes were never served may be expected to bring another. */
function nextNodeDueBy(pool: readonly FindingRecord[], now: number): number {
  const spells = successionIn(pool, now).map(({ spell }) => spell);
  const [newest] = spells;
  if (!newest || spells.length < LONGEST_SUCCESSION) return 0;
  const pausesMs = spells.map(({ since }, index) => since - (spells[index + 1]?.leftAt ?? since));
  return newest.leftAt + PAUSES_AWAITED * Math.max(...pausesMs);
}

/** Whether its node left without ever being served, and no later node of the pool has shown the fault to be over. */
export function unansweredTest(records: readonly FindingRecord[], now: number): (record: FindingRecord) => boolean {
  const byPool = Map.groupBy(records, poolKeyOf);
  const dueBy = new Map<string, number>();
  return (record) => {
    const { leftAt, isFromJoining } = record.spell ?? {};
    if (leftAt === undefined || !isFromJoining) return false;
    const key = poolKeyOf(record);
    const pool = byPool.get(key) ?? [];
    if (now >= leftAt + SUCCESSOR_WITHIN_MS && now >= getOrMake(dueBy, key, () => nextNodeDueBy(pool, now)))
      return false;
    const answeredAt = pool.reduce(
      (first, { servedAt = 0 }) => (servedAt > leftAt ? Math.min(first, servedAt) : first),
      Infinity,
    );
    // In a busy pool some pod is always starting, so one that is merely unready counts only if it was so by then.
    const isAlike = ({ state, finding, spell }: FindingRecord) =>
      state === 'settling' &&
      finding.cause === record.finding.cause &&
      (isFailure(finding) || (spell?.since ?? Infinity) < answeredAt);
    return answeredAt === Infinity || pool.some(isAlike) || cameBack(record, pool);
  };
}
