// A fault of a pool does not end with its node. The next nodes will show whether it lasts.

import { getOrMake } from '../base/memo.ts';
import { LONGEST_SUCCESSION, POOL_HISTORY_MS, poolKeyOf, successionIn } from './pool-history.ts';
import type { FindingRecord } from './record.ts';
import { isFailure } from './spell.ts';
import { isOver, quietAfter, streakOf, type Streak } from './streak.ts';

/** Where nodes are rare, it waits this many times the longest pause between the last ones. */
const PAUSES_AWAITED = 4;

export const AWAITS_SUCCESSOR =
  'Its nodes have left without the daemon. The next nodes of the pool will show whether it lasts.';

/** It ended in service, which its pod would not have done anyway. */
export const wasFixed = ({ finding, spell }: FindingRecord): boolean =>
  finding.ending === 'served' && !spell?.wasHarmless;

/** Until when a pool whose last nodes were never served may be expected to bring another. */
function nextNodeDueBy(pool: readonly FindingRecord[], now: number): number {
  const spells = successionIn(pool, now).map(({ spell }) => spell);
  const [newest] = spells;
  if (!newest || spells.length < LONGEST_SUCCESSION) return 0;
  const pausesMs = spells.map(({ since }, index) => since - (spells[index + 1]?.leftAt ?? since));
  return newest.leftAt + PAUSES_AWAITED * Math.max(...pausesMs);
}

/**
 * Whether its node left without ever being served, and no later node of the pool has shown the fault to be over. A
 * finding alerts nobody in its first `unheardMs`.
 */
export function unansweredTest(
  records: readonly FindingRecord[],
  now: number,
  unheardMs = 0,
): (record: FindingRecord) => boolean {
  const byPool = Map.groupBy(records, poolKeyOf);
  const dueBy = new Map<string, number>();
  const streaks = new Map<string, Streak>();
  return (record) => {
    const { finding, spell, openedAt = 0 } = record;
    if (spell?.leftAt === undefined || !spell.isFromJoining) return false;
    const { leftAt } = spell;
    const key = poolKeyOf(record);
    const pool = byPool.get(key) ?? [];
    const streak = getOrMake(streaks, `${key} ${finding.cause}`, () => streakOf(finding.cause, pool, now));
    const awaitedUntil = Math.max(
      quietAfter(leftAt, streak),
      getOrMake(dueBy, key, () => nextNodeDueBy(pool, now)),
    );
    if (now >= awaitedUntil && streak.settlingSince >= awaitedUntil) return false;

    const answeredAt = pool.reduce(
      (first, { servedAt = 0 }) => (servedAt > leftAt ? Math.min(first, servedAt) : first),
      Infinity,
    );
    // In a busy pool some pod is always starting, so one that is merely unready counts only if it was so by then.
    if (answeredAt === Infinity || streak.settlingSince < (isFailure(finding) ? Infinity : answeredAt)) return true;

    // In a pool that had started no other node of late, it has been replaced, and no further one is on its way.
    const wasReplaced = () => !pool.some(({ servedAt = 0 }) => servedAt < leftAt && servedAt > now - POOL_HISTORY_MS);
    if (streak.rounds <= 1 && (answeredAt < openedAt + unheardMs || wasReplaced())) return false;
    return !isOver(streak, record);
  };
}
