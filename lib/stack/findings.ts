import { readGaps, type Period } from '../availability/read.ts';
import { publicGap, type PublicGap } from '../availability/report.ts';
import type { Deployment } from '../aws/deployment.ts';
import { timestamp } from '../base/time.ts';
import type { Finding } from '../findings/finding.ts';
import { findingFormat, isActive, type FindingRecord } from '../findings/record.ts';
import { withPinnedCommand, type CommandTarget } from '../kubernetes/cluster-flags.ts';
import { healthOf, Heartbeats, type PipelineHealth } from '../pipeline/heartbeats.ts';
import { Approvals, type Approval } from '../safety/approvals.ts';
import { Controls, type Control } from '../safety/controls.ts';
import { areHarmless, bySeverity, isPlannedWork } from '../scan/findings.ts';
import { Collection } from '../store/collection.ts';
import type { Table } from '../store/table.ts';
import { publicControl } from './controls.ts';

export interface FindingsQuery {
  all?: boolean;
  since?: number;
}

/** What a deployed stack has on record. */
export interface FindingsList {
  cluster: string;
  now: number;
  health: PipelineHealth;
  /** Worst first. */
  records: FindingRecord[];
  /** The findings of `records` that are neither settling nor resolved. */
  active: Finding[];
  /** Only with `since`. */
  earlierGaps?: PublicGap[];
  approvals: Approval[];
  controls: Control[];
  sweep: Awaited<ReturnType<Heartbeats['lastSweep']>>;
  isClean: boolean;
}

/** The ended gaps that `records` do not cover. A finding's record lasts a week, and its subject's next fault replaces it. */
async function gapsBefore(records: readonly FindingRecord[], period: Period, table: Table): Promise<PublicGap[]> {
  const openedAt = new Map(records.map((record) => [record.id, record.openedAt]));
  return (await readGaps(table, period))
    .filter(({ id, end }) => end && end.at < (openedAt.get(id) ?? Infinity))
    .map((gap) => publicGap(gap, period.to));
}

export async function listFindings(options: FindingsQuery, { cluster, table }: Deployment): Promise<FindingsList> {
  const now = Date.now();
  const [stored, approvals, controls, sweep] = await Promise.all([
    new Collection(table, findingFormat).list(),
    new Approvals(table).open(now),
    new Controls(table).inForce(now),
    new Heartbeats(table).lastSweep(),
  ]);
  const health = healthOf(sweep, now);
  const isCurrent = health.state === 'current';
  const from = options.since === undefined ? undefined : now - options.since;
  const endedAfter = from ?? (options.all ? -Infinity : Infinity);
  const isShown = ({ state, finding, openedAt, resolvedAt }: FindingRecord) =>
    resolvedAt === undefined
      ? state !== 'settling' || (options.all && !isPlannedWork(finding))
      : openedAt !== undefined && resolvedAt > endedAfter;
  const records = stored.filter(isShown).sort((a, b) => bySeverity(a.finding, b.finding));

  const earlierGaps = from === undefined ? undefined : await gapsBefore(records, { from, to: now }, table);

  const active = records.filter(isActive).map(({ finding }) => finding);
  const isClean = isCurrent && areHarmless(active);
  return { cluster, now, health, records, active, earlierGaps, approvals, controls, sweep, isClean };
}

const publicApproval = ({ id, subject, state, change, risk, decidedBy, note, expiresAt }: Approval) => ({
  ...{ id, subject, state, change, risk, decidedBy, note },
  expiresAt: timestamp(expiresAt),
});

/** What `findings -o json` prints. */
export function publicFindings(
  { health, records, earlierGaps, approvals, controls, sweep }: FindingsList,
  target: CommandTarget,
): object {
  const { breaker, warnings = [] } = sweep?.summary ?? {};
  return {
    pipeline: health,
    sweptAt: sweep ? timestamp(sweep.at) : null,
    findings: records.map(({ finding, state, escalation, recovery, resolvedAt }) => ({
      ...withPinnedCommand(finding, target),
      state,
      escalation,
      recovery,
      endedAt: resolvedAt === undefined ? undefined : timestamp(resolvedAt),
    })),
    earlierGaps,
    approvals: approvals.map(publicApproval),
    controls: controls.map(publicControl),
    breaker: breaker ?? null,
    warnings,
  };
}
