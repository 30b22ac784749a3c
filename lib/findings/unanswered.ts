// A fault of a pool does not end with its node. The next node will show whether it lasts.

import { latestOf, MINUTE_MS } from '../base/time.ts';
import { POOL_HISTORY_MS } from './early.ts';
import type { FindingRecord } from './record.ts';

/** How long a fault whose nodes have left waits for another node of their pool. */
const SUCCESSOR_WITHIN_MS = 30 * MINUTE_MS;

export const AWAITS_SUCCESSOR =
  'Its nodes have left without the daemon. The next node of the pool will show whether it lasts.';

/** The pool had the fault before, and started a node soundly in between. So only some of its nodes get it. */
function cameBack({ spell }: FindingRecord, pool: readonly FindingRecord[]): boolean {
  if (!spell) return false;
  const soundAt = latestOf(
    0,
    pool.map(({ servedAt = 0 }) => (servedAt < spell.since ? servedAt : 0)),
  );
  return pool.some(
    ({ spell: earlier }) =>
      earlier?.cause === spell.cause &&
      earlier.since < soundAt &&
      (earlier.leftAt ?? 0) > spell.since - POOL_HISTORY_MS,
  );
}

/** Whether its node left without ever being served, and no later node of the pool has shown the fault to be over. */
export function unansweredTest(records: readonly FindingRecord[], now: number): (record: FindingRecord) => boolean {
  const poolOf = ({ finding, spell }: FindingRecord) =>
    `${finding.daemonSet ?? ''} ${finding.pool ?? spell?.pool ?? ''}`;
  const byPool = Map.groupBy(records, poolOf);
  return (record) => {
    const { leftAt, isFromJoining } = record.spell ?? {};
    if (leftAt === undefined || !isFromJoining || now >= leftAt + SUCCESSOR_WITHIN_MS) return false;
    const pool = byPool.get(poolOf(record)) ?? [];
    const isAlike = ({ state, finding }: FindingRecord) =>
      state === 'settling' && finding.cause === record.finding.cause;
    return !pool.some(({ servedAt = 0 }) => servedAt > leftAt) || pool.some(isAlike) || cameBack(record, pool);
  };
}
