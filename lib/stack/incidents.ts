import { timestamp } from '../base/time.ts';
import { isActive, isProving, type FindingRecord } from '../findings/record.ts';
import { groupFindings, isEffect, leadFinder, widestKeyOf } from '../notify/incidents/grouping.ts';
import { bySeverity } from '../scan/findings.ts';
import { groupsOf, type FindingGroup } from '../scan/summary.ts';

/** Records that are shown as one entry. All are open, all are settling, or all have ended in the same way. */
export interface RecordedIncident {
  lead: FindingGroup;
  effects: FindingGroup[];
  /** The record of the lead's example. */
  example: FindingRecord;
  /** Worst first. */
  records: FindingRecord[];
}

function incidentOf(members: readonly FindingRecord[], now: number): RecordedIncident[] {
  // A finding whose fault still shows is the better example.
  const records = members.toSorted((a, b) => bySeverity(a.finding, b.finding) || +isProving(a) - +isProving(b));
  const findings = records.map(({ finding }) => finding);
  const groups = groupsOf(findings, timestamp(now), (finding) =>
    isEffect(finding) ? `${finding.daemonSet ?? ''} ${finding.rule}` : '',
  );
  const lead = groups.find(({ example }) => !isEffect(example)) ?? groups[0];
  const example = records.find(({ finding }) => finding === lead?.example);
  return lead && example ? [{ lead, effects: groups.filter((group) => group !== lead), example, records }] : [];
}

/** What is open comes first, grouped as for Slack and the pagers. Then what is settling, and what has ended. */
export function incidentsIn(records: readonly FindingRecord[], now: number): RecordedIncident[] {
  const leadOf = leadFinder(records);
  const alike = (state: FindingRecord['state']) =>
    Map.groupBy(
      records.filter((record) => record.state === state),
      (record) => `${widestKeyOf(leadOf(record))} ${record.finding.ending ?? ''}`,
    ).values();
  const open = Array.from(
    groupFindings(records.filter(isActive), new Map(), () => now).values(),
    (group) => group.records,
  );
  const worstOf = ({ records: [worst], example }: RecordedIncident) => (worst ?? example).finding;
  return [open, [...alike('settling')], [...alike('resolved')]].flatMap((groups) =>
    groups
      .flatMap((members) => incidentOf(members, now))
      .sort((a, b) => bySeverity(worstOf(a), worstOf(b)) || b.records.length - a.records.length),
  );
}
