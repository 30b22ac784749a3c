// What the records of a pool's past nodes say about a daemon. They are tombstones, most of which go after an hour.

import { hash } from 'node:crypto';
import { DAY_MS, HOUR_MS, latestOf, MINUTE_MS } from '../base/time.ts';
import type { DaemonSet } from '../coverage/model.ts';
import { poolOf } from '../coverage/pools.ts';
import { isServing } from '../coverage/predicates.ts';
import { entriesFor } from '../coverage/required.ts';
import { graceOf, type JudgingSettings, type RuleContext } from '../coverage/rule.ts';
import type { RuleName } from '../coverage/rules/index.ts';
import { unready } from '../coverage/rules/unready.ts';
import { selectionsOf } from '../coverage/selectors.ts';
import type { FindingRecord } from './record.ts';
import { isFailure, type Spell } from './spell.ts';

/** As long as the tombstone of a finding that never opened is kept. */
export const POOL_HISTORY_MS = HOUR_MS;
/** As long as one that is marked `isKeptForPool`. */
export const SUCCESSION_HISTORY_MS = 7 * DAY_MS;
export const LONGEST_SUCCESSION = 3;
const BRIEF_LIFE_MS = 30 * MINUTE_MS;

export const poolKey = (daemonSet: string | null | undefined, pool: string | undefined): string =>
  `${daemonSet ?? ''} ${pool ?? ''}`;
export const poolKeyOf = ({ finding, spell }: FindingRecord): string =>
  poolKey(finding.daemonSet, finding.pool ?? spell?.pool);

/** A digest of what says where a daemon belongs. */
export function scopeOf({ id, constraints, requiredOn }: DaemonSet, settings: JudgingSettings): string {
  const scope = [selectionsOf(constraints), requiredOn?.text, entriesFor(id, settings)];
  return hash('sha256', JSON.stringify(scope)).slice(0, 8);
}

/** A taint or a missing label may only be part of a node's start, unless workloads do not wait for it. */
export const isHarmful = ({ rule, isExposed, isFromJoining }: Spell): boolean =>
  isFromJoining === true && (isExposed === true || rule !== ('excluded' satisfies RuleName));

/** When a pod of the DaemonSet last started soundly in the pool. The pods show starts that no hint did. */
export function lastServedAt(
  { daemonSetId = '', pool }: { daemonSetId?: string; pool?: string },
  history: readonly FindingRecord[],
  context: RuleContext,
): number {
  const { fleet, settings } = context;
  const pods = fleet.view.nodes
    .filter((node) => poolOf(node, settings) === pool)
    .flatMap(({ name }) => fleet.placement(daemonSetId, name).pods);
  // A pod that turned Ready later than this has only regained its readiness, or else was slow and has a record.
  const graceMs = graceOf(unready, settings);
  return latestOf(0, [
    ...pods.filter(isServing).map(({ ready, createdAt }) => Math.min(ready?.since ?? 0, createdAt + graceMs)),
    ...history.map(({ servedAt }) => servedAt),
  ]);
}

/** How long each new node of the last hour went without the daemon before it was served, unless that was a fault. */
export const joiningStartsIn = (history: readonly FindingRecord[], now: number): { servedAt: number; ms: number }[] =>
  history.flatMap(({ spell, openedAt }) => {
    if (openedAt !== undefined && !spell?.wasHarmless) return [];
    const { isFromJoining, since = 0, servedAt = 0 } = spell ?? {};
    return isFromJoining && servedAt > now - POOL_HISTORY_MS ? { servedAt, ms: servedAt - since } : [];
  });

/** Enough that one slow start does not set the pace. */
export const STARTS_OF_A_PACE = 5;

/** The median of the last sound starts on the pool's new nodes. Zero if it has had none. */
export function usualStartIn(history: readonly FindingRecord[], now: number): number {
  const startsMs = joiningStartsIn(history, now)
    .sort((a, b) => a.servedAt - b.servedAt)
    .slice(-STARTS_OF_A_PACE)
    .map(({ ms }) => ms);
  return startsMs.sort((a, b) => a - b)[Math.ceil(startsMs.length / 2) - 1] ?? 0;
}

/** Nodes that join within a minute tend to be of one kind and to share their fate, and so count as one round. */
export function roundsIn(spells: readonly Spell[]): number {
  let [rounds, nextAt] = [0, 0];
  for (const { since } of spells.toSorted((a, b) => a.since - b.since))
    if (since >= nextAt) [rounds, nextAt] = [rounds + 1, since + MINUTE_MS];
  return rounds;
}

/** A pod that was merely unready for a shorter time may have been starting. */
export const leftWithFault = (spell: Spell): boolean =>
  spell.leftAt !== undefined && (isFailure(spell) || spell.leftAt - spell.since >= MINUTE_MS);

/** The record of a short-lived node that lacked the daemon from joining to leaving. */
export type NeverServed = FindingRecord & { spell: Spell & { leftAt: number } };

function wasNeverServed(record: FindingRecord, now: number): record is NeverServed {
  const { spell, servedAt, isKeptForPool } = record;
  if (spell?.leftAt === undefined || servedAt !== undefined || !isHarmful(spell)) return false;
  // A sound start after an older one may have been forgotten, unless the sweeps have kept its mark up to date.
  if (now - spell.leftAt >= (isKeptForPool ? SUCCESSION_HISTORY_MS : POOL_HISTORY_MS)) return false;
  return leftWithFault(spell) && spell.leftAt - spell.since < BRIEF_LIFE_MS;
}

/**
 * The last nodes of a pool, newest first, as far back as none was served. Nodes that lived at the same time count as
 * one, since a whole batch can be taken back before its daemons have started.
 */
export function successionIn(history: readonly FindingRecord[], now: number): NeverServed[] {
  const servedAt = latestOf(
    0,
    history.map((record) => record.servedAt),
  );
  const newestFirst = history
    .filter((record) => wasNeverServed(record, now))
    .filter(({ spell }) => spell.since > servedAt)
    .sort((a, b) => b.spell.since - a.spell.since);
  const succession: NeverServed[] = [];
  for (const record of newestFirst) {
    if (record.spell.leftAt <= (succession.at(-1)?.spell.since ?? Infinity)) succession.push(record);
  }
  return succession.slice(0, LONGEST_SUCCESSION);
}

/**
 * The IDs of the tombstones that must outlast their hour, since their pool has had no sound start after them. They are
 * chosen only once half of it has passed, so that a pool with frequent nodes costs no write.
 */
export function keptForPools(records: readonly FindingRecord[], context: RuleContext): Set<string> {
  const { now } = context;
  const isAging = ({ spell }: NeverServed) => now - spell.leftAt >= POOL_HISTORY_MS / 2;
  if (!records.some((record) => wasNeverServed(record, now) && isAging(record))) return new Set();

  const kept = [...Map.groupBy(records, poolKeyOf).values()].flatMap((history) => {
    const aging = successionIn(history, now).filter(isAging);
    const [first] = aging;
    const daemonSet = first && context.fleet.daemonSet(first.finding.daemonSet ?? '');
    // No further node could show the fault to be over, so its incident would wait for days.
    if (!daemonSet || daemonSet.ignored) return [];
    const servedAt = lastServedAt({ daemonSetId: daemonSet.id, pool: first.spell.pool }, [], context);
    // Nor could one, if the pool has since been left out on purpose.
    const scope = scopeOf(daemonSet, context.settings);
    return aging.filter(({ spell }) => spell.since > servedAt && spell.scope === scope);
  });
  return new Set(kept.map(({ id }) => id));
}
