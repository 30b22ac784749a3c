// A daemon that fails on brief nodes leaves a tombstone with each. In a large pool those of an hour would outweigh the
// cluster itself, though a sample of them shows the same.

import { SECOND_MS } from '../base/time.ts';
import { MOST_NODES_COUNTED } from '../findings/early.ts';
import { isHarmful, leftWithFault, poolKeyOf } from '../findings/pool-history.ts';
import type { FindingRecord } from '../findings/record.ts';
import type { Spell } from '../findings/spell.ts';

/** Half of the shortest spell that counts, so that the sample covers the same time. */
const SAMPLED_EVERY_MS = 30 * SECOND_MS;

type Departed = FindingRecord & { spell: Spell & { leftAt: number } };

const hasDeparted = (record: FindingRecord): record is Departed =>
  record.state === 'resolved' && record.spell?.leftAt !== undefined && !record.isKeptForPool;

function kindOf(record: Departed): string {
  const { spell, podRevision, openedAt, servedAt } = record;
  const traits = [isHarmful(spell), leftWithFault(spell), openedAt === undefined, servedAt === undefined];
  return [poolKeyOf(record), spell.rule, spell.cause, podRevision, ...traits].join();
}

function sampleOf(alike: readonly Departed[]): Departed[] {
  const byJoining = alike.toSorted((a, b) => a.spell.since - b.spell.since);
  const byLeaving = byJoining.toSorted((a, b) => a.spell.leftAt - b.spell.leftAt);
  const periods = Map.groupBy(byJoining, ({ spell }) => Math.floor(spell.leftAt / SAMPLED_EVERY_MS));
  return [
    ...byJoining.slice(-1),
    ...byLeaving.slice(-MOST_NODES_COUNTED),
    ...periods.values().flatMap((period) => period.slice(0, 1)),
  ];
}

/** The tombstones of nodes that left with a fault, less the last hundred and a sample of the earlier ones. */
export const surplusAmong = (records: readonly FindingRecord[]): FindingRecord[] =>
  [...Map.groupBy(records.filter(hasDeparted), kindOf).values()].flatMap((alike) => {
    const sample = new Set(sampleOf(alike));
    return alike.filter((record) => !sample.has(record));
  });
