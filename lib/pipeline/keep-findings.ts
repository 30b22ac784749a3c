import type { Judgement } from '../coverage/judge.ts';
import { degraded, isInDoubt } from '../coverage/rules/degraded.ts';
import { isForSweeps } from '../coverage/rules/index.ts';
import { earlyOpenings } from '../findings/early.ts';
import { afterObserving, afterRecovery, openEarly } from '../findings/lifecycle.ts';
import { absenceOf, sightingOf } from '../findings/observe.ts';
import { keptForPools, SUCCESSION_HISTORY_MS } from '../findings/pool-history.ts';
import {
  findingFormat,
  findingKey,
  isActive,
  mayBeSlowAt,
  saysTheSame,
  type FindingRecord,
} from '../findings/record.ts';
import { confirmed } from '../reconcile/observations.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { storedFor } from '../reconcile/stored.ts';
import { remedyNamesFor } from '../remedies/index.ts';
import { Collection, type Update } from '../store/collection.ts';
import type { Reconciled } from './follow-ups.ts';
import type { RolloutDue } from './rollout-checks.ts';

type Ports = Pick<Pipeline, 'table' | 'settings' | 'log'>;

function logChange({ before, after }: Update<FindingRecord>, { log }: Ports): void {
  if (before?.state === after.state && before.revision === after.revision) return;
  const { id, rule, cause, severity, summary, ending } = after.finding;
  const change = after.state === 'resolved' && after.openedAt === undefined ? 'settled' : after.state;
  log.info(`finding ${change}`, { finding: id, rule, cause, severity, summary, ending });
}

export interface FindingKeeper {
  /** The findings that were seen or are stored, less those of which this observation can say nothing. */
  ids: ReadonlySet<string>;
  leftToSweep: FindingRecord[];
  /** When the next finding may open ahead of its grace period, if the fleet stays as it is. */
  nextEarlyAt: number | undefined;
  /** The same for each DaemonSet whose new revision is blamed. */
  badRevisionsDue: RolloutDue[];
  /** Zero for a finding that is new. */
  lastWrittenAt(id: string): number;
  keep(id: string, isContested: boolean): Promise<Reconciled | undefined>;
}

/** Reads the stored findings, to bring each into line with an observation that began at `now`. */
export async function findingKeeper(judgement: Judgement, now: number, ports: Ports): Promise<FindingKeeper> {
  const { fleet, faults, unjudged } = judgement;
  const { settings, table, log } = ports;
  const findings = new Collection(table, findingFormat);
  const { stored, unreadable } = await storedFor(fleet.view, findings, 'finding', log);
  const context = { fleet, settings, now };
  const sightings = new Map(
    faults.map((fault) => [fault.id, sightingOf(fault, remedyNamesFor(fault, fleet, settings), context)]),
  );

  const ids = new Set([...sightings.keys(), ...stored.keys()].filter((id) => !unreadable.has(findingKey(id))));
  for (const { id, error } of unjudged) {
    ids.delete(id);
    log.error('a rule failed, so this finding is left as it was', { finding: id, error });
  }

  // A plugin that is Ready after any other fault may be degraded too, so only a sweep can say that it serves.
  const needsComparison = (record: FindingRecord) =>
    isInDoubt(record.finding, fleet) &&
    (record.finding.rule === degraded.name || (isActive(record) && absenceOf(record, context).kind === 'ended'));

  // That some nodes show no such fault says nothing, since its rule was not applied to them.
  const leftToSweep = [...stored.values()]
    .map(({ value }) => value)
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
    const before = stored.get(id)?.value;
    const record = observed(id, before) ?? before;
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

  function step(id: string, record: FindingRecord | undefined): FindingRecord | undefined {
    const seen = observed(id, record);
    const next = seen ? withEarlyOpening(seen) : withPoolMark(record);
    return record && next && saysTheSame(record, next) ? undefined : next;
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
    lastWrittenAt: (id) => stored.get(id)?.value.observedAt ?? 0,
    async keep(id, isContested) {
      const seen = stored.get(id);
      // A node that has just started holds a tombstone for each daemon, and is looked at too often to renew them.
      const renews = isContested && !(fleet.view.onlyNodes && seen?.value.state === 'resolved');
      const change = (record?: FindingRecord) => step(id, record) ?? (renews ? confirmed(record, now) : undefined);
      const update = await findings.update(findingKey(id), change, seen ?? {});
      if (update) logChange(update, ports);
      return update ?? (seen && { before: seen.value, after: seen.value });
    },
  };
}
