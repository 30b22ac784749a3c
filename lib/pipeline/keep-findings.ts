import type { Judgement } from '../coverage/judge.ts';
import { findingFormat, findingKey, saysTheSame, type FindingRecord } from '../findings/record.ts';
import { confirmed } from '../reconcile/observations.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { storedFor } from '../reconcile/stored.ts';
import { Collection, type Update } from '../store/collection.ts';
import { findingSteps, type FindingSteps } from './finding-steps.ts';
import type { Reconciled } from './follow-ups.ts';

type Ports = Pick<Pipeline, 'table' | 'settings' | 'log'>;

function logChange({ before, after }: Update<FindingRecord>, { log }: Ports): void {
  if (before?.state === after.state && before.revision === after.revision) return;
  const { id, rule, cause, severity, summary, ending } = after.finding;
  const change = after.state === 'resolved' && after.openedAt === undefined ? 'settled' : after.state;
  log.info(`finding ${change}`, { finding: id, rule, cause, severity, summary, ending });
}

export interface FindingKeeper extends FindingSteps {
  /** Zero for a finding that is new. */
  lastWrittenAt(id: string): number;
  keep(id: string, isContested: boolean): Promise<Reconciled | undefined>;
}

/** Reads the stored findings, to bring each into line with a judgement. */
export async function findingKeeper(judgement: Judgement, ports: Ports): Promise<FindingKeeper> {
  const { fleet, unjudged, now } = judgement;
  const { settings, table, log } = ports;
  const findings = new Collection(table, findingFormat);
  const { stored, unreadable } = await storedFor(fleet.view, findings, 'finding', log);
  for (const { id, error } of unjudged)
    log.error('a rule failed, so this finding is left as it was', { finding: id, error });

  const faults = judgement.faults.filter(({ id }) => !unreadable.has(findingKey(id)));
  const records = new Map(stored.entries().map(([id, { value }]) => [id, value]));
  const steps = findingSteps({ ...judgement, faults }, records, settings);

  function worthWriting(id: string, record: FindingRecord | undefined): FindingRecord | undefined {
    const next = steps.next(id, record);
    return record && next && saysTheSame(record, next) ? undefined : next;
  }

  return {
    ...steps,
    lastWrittenAt: (id) => records.get(id)?.observedAt ?? 0,
    async keep(id, isContested) {
      const seen = stored.get(id);
      // A node that has just started holds a tombstone for each daemon, and is looked at too often to renew them.
      const renews = isContested && !(fleet.view.onlyNodes && seen?.value.state === 'resolved');
      const change = (record?: FindingRecord) =>
        worthWriting(id, record) ?? (renews ? confirmed(record, now) : undefined);
      const update = await findings.update(findingKey(id), change, seen ?? {});
      if (update) logChange(update, ports);
      return update ?? (seen && { before: seen.value, after: seen.value });
    },
  };
}
