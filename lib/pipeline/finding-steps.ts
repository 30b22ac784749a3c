import type { Judgement } from '../coverage/judge.ts';
import { degraded, isInDoubt } from '../coverage/rules/degraded.ts';
import { isForSweeps } from '../coverage/rules/index.ts';
import { earlyOpenings } from '../findings/early.ts';
import { afterObserving, afterRecovery, openEarly } from '../findings/lifecycle.ts';
import { absenceOf, sightingOf } from '../findings/observe.ts';
import { keptForPools, SUCCESSION_HISTORY_MS } from '../findings/pool-history.ts';
import { isActive, mayBeSlowAt, type FindingRecord } from '../findings/record.ts';
import { remedyNamesFor } from '../remedies/index.ts';
import type { Settings } from '../settings/settings.ts';
import type { RolloutDue } from './rollout-checks.ts';

export interface FindingSteps {
  /** The findings that were seen or are stored, less those of which this observation can say nothing. */
  ids: ReadonlySet<string>;
  leftToSweep: FindingRecord[];
  /** When the next finding may open ahead of its grace period, if the fleet stays as it is. */
  nextEarlyAt: number | undefined;
  /** The same for each DaemonSet whose new revision is blamed. */
  badRevisionsDue: RolloutDue[];
  /** What becomes of a record, which may be newer than the stored one. Nothing if it stays as it is. */
  next(id: string, record: FindingRecord | undefined): FindingRecord | undefined;
}

/** What a judgement makes of the stored findings. It writes nothing, so the pipeline and `serve` can share it. */
export function findingSteps(
  { fleet, faults, unjudged, now }: Pick<Judgement, 'fleet' | 'faults' | 'unjudged' | 'now'>,
  stored: ReadonlyMap<string, FindingRecord>,
  settings: Settings,
): FindingSteps {
  const context = { fleet, settings, now };
  const sightings = new Map(
    faults.map((fault) => [fault.id, sightingOf(fault, remedyNamesFor(fault, fleet, settings), context)]),
  );

  const ids = new Set([...sightings.keys(), ...stored.keys()]);
  for (const { id } of unjudged) ids.delete(id);

  // A plugin that is Ready after any other fault may be degraded too, so only a sweep can say that it serves.
  const needsComparison = (record: FindingRecord) =>
    isInDoubt(record.finding, fleet) &&
    (record.finding.rule === degraded.name || (isActive(record) && absenceOf(record, context).kind === 'ended'));

  // That some nodes show no such fault says nothing, since its rule was not applied to them.
  const leftToSweep = [...stored.values()]
    .filter(({ id, state }) => fleet.view.onlyNodes && state !== 'resolved' && !sightings.has(id))
    .filter((record) => isForSweeps(record.finding) || needsComparison(record));
  for (const { id } of leftToSweep) ids.delete(id);

  function observed(id: string, record: FindingRecord | undefined): FindingRecord | undefined {
    const sighting = sightings.get(id);
    if (sighting) return afterObserving(record, sighting, now);
    return record && record.state !== 'resolved' ? afterRecovery(record, absenceOf(record, context), now) : undefined;
  }

  // The pool is judged by the records as this observation leaves them, since it may be the first to find a node gone.
  const records = new Map<string, FindingRecord>();
  for (const id of ids) {
    const record = observed(id, stored.get(id)) ?? stored.get(id);
    if (record) records.set(id, record);
  }
  const lacks = faults.filter(({ id }) => sightings.get(id)?.lack);
  const { certain, tentative } = earlyOpenings(lacks, records, context);
  const kept = fleet.view.onlyNodes ? undefined : keptForPools([...records.values()], context);

  function withEarlyOpening(record: FindingRecord): FindingRecord {
    const opening = [certain.get(record.id), tentative.get(record.id)].find((each) => each && each.at <= now);
    if (!opening) return record;
    if (record.state === 'settling') return openEarly(record, opening, now);
    return mayBeSlowAt(record, now) && !opening.mayBeSlow ? { ...record, mayBeSlowUntil: now } : record;
  }

  function withPoolMark(record: FindingRecord | undefined): FindingRecord | undefined {
    if (!kept || record?.state !== 'resolved') return undefined;
    // It expires by itself.
    if (now - (record.resolvedAt ?? now) > SUCCESSION_HISTORY_MS) return undefined;
    const isKeptForPool = kept.has(record.id) || undefined;
    return isKeptForPool === record.isKeptForPool ? undefined : { ...record, isKeptForPool };
  }

  const coming = [...certain, ...tentative].filter(([, { at }]) => at > now).sort(([, a], [, b]) => a.at - b.at);
  const blamed = new Map(
    lacks.filter((fault) => fault.isOfBadRevision).map(({ id, daemonSetId }) => [id, daemonSetId]),
  );
  return {
    ids,
    leftToSweep,
    nextEarlyAt: coming[0]?.[1].at,
    badRevisionsDue: [...Map.groupBy(coming, ([id]) => blamed.get(id))].flatMap(([daemonSet, [first]]): RolloutDue[] =>
      daemonSet !== undefined && first ? [[daemonSet, first[1].at]] : [],
    ),
    next(id, record) {
      const seen = (record === stored.get(id) ? records.get(id) : observed(id, record)) ?? record;
      return seen && seen !== record ? withEarlyOpening(seen) : withPoolMark(record);
    },
  };
}
