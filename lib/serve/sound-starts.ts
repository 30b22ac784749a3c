// Each daemon pod that is seen to start leaves a tombstone. Where nodes are brief, an hour of those would outweigh the
// cluster itself, and every scan would read them all. So `serve` keeps only what a later finding can rest on.

import type { Fault } from '../coverage/fault.ts';
import { graceOf, type JudgingSettings } from '../coverage/rule.ts';
import { ruleNamed } from '../coverage/rules/index.ts';
import { unready } from '../coverage/rules/unready.ts';
import { AMONG_SOUND_STARTS } from '../findings/early.ts';
import { findingOf } from '../findings/finding.ts';
import { poolKeyOf } from '../findings/pool-history.ts';
import type { FindingRecord } from '../findings/record.ts';
import { lastSoundStart, startOf } from '../findings/unanswered.ts';

/** It passed before anyone was told, and its node did not leave with it. */
const hasPassed = ({ state, revision, spell }: FindingRecord) =>
  state === 'resolved' && revision === 0 && spell?.leftAt === undefined;

/** The last to come into service, and those next to the beginning and the end of each spell that was never served. */
function turningPoints(passed: readonly FindingRecord[], pool: readonly FindingRecord[]): FindingRecord[] {
  const served = passed
    .filter(({ servedAt }) => servedAt !== undefined)
    .sort((a, b) => (a.servedAt ?? 0) - (b.servedAt ?? 0));
  const unserved = pool.flatMap(({ spell }) => (spell && spell.servedAt === undefined ? spell : []));
  const beginnings = [...new Set(unserved.map(({ since }) => since))];
  const ends = [...new Set(unserved.flatMap(({ leftAt }) => leftAt ?? []))];
  return [
    served.at(-1),
    ...[...unserved, { since: Infinity }].map((spell) => lastSoundStart(served, spell)),
    ...beginnings.map((since) => served.find((record) => startOf(record) > since)),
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

/** The tombstones without which each pool's history says the same. */
export const spareAmong = (records: readonly FindingRecord[]): FindingRecord[] =>
  [...Map.groupBy(records, poolKeyOf).values()].flatMap((pool) => {
    const passed = pool.filter(hasPassed);
    const telling = new Set([...turningPoints(passed, pool), ...slowestStarts(passed)]);
    return passed.filter((record) => !telling.has(record));
  });

/** What spare tombstones say of their own pods, for as long as a further spell would count as a relapse. */
export class RecentStarts {
  readonly #byId = new Map<string, Pick<FindingRecord, 'spell' | 'servedAt'> & { until: number }>();

  add({ id, spell, servedAt }: FindingRecord, settings: JudgingSettings): void {
    if (spell?.servedAt === undefined) return;
    this.#byId.set(id, {
      spell,
      servedAt,
      until: spell.servedAt + graceOf(ruleNamed(spell.rule) ?? unready, settings),
    });
  }

  /** Gives back the tombstones that these faults follow, and forgets the starts that are too old for a later one. */
  takeFor(faults: readonly Fault[], now: number): FindingRecord[] {
    const tombstones = faults.flatMap((fault) => this.#take(fault) ?? []);
    for (const [id, { until }] of this.#byId) if (until < now) this.#byId.delete(id);
    return tombstones;
  }

  #take(fault: Fault): FindingRecord | undefined {
    const { id } = fault;
    const start = this.#byId.get(id);
    if (!start) return undefined;
    this.#byId.delete(id);
    return {
      ...{ version: 1, id, state: 'resolved', spell: start.spell, servedAt: start.servedAt, revision: 0 },
      // The fault's own record replaces these.
      ...{ finding: findingOf(fault, []), incarnation: '', circumstances: '', observedAt: 0 },
      ...{ sightings: {}, unannounced: [] },
    };
  }
}
