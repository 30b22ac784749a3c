import { timestamp } from '../base/time.ts';
import { byName } from '../base/wording.ts';
import { isSettling, type Fault, type Severity } from '../coverage/fault.ts';
import { holdOverdue } from '../coverage/rules/hold-overdue.ts';
import { findingOf, type Finding } from '../findings/finding.ts';
import { withPinnedCommand } from '../kubernetes/cluster-flags.ts';
import { remedyNamesFor } from '../remedies/index.ts';
import type { ScanResult } from './scan.ts';

/** A fault that becomes a finding if it lasts until `graceEndsAt`. */
export type Settling = Finding & { graceEndsAt: string };

export interface Findings {
  findings: Finding[];
  settling: Settling[];
}

/** Worst first. */
export const SEVERITIES: readonly Severity[] = ['critical', 'warning', 'info'];

export const bySeverity = (a: { severity: Severity }, b: { severity: Severity }): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);

/** A drain within its grace period is planned work, so it is not listed as settling. */
export const isPlannedWork = ({ rule }: { rule: string }): boolean => rule === holdOverdue.name;

export function findingsAmong(faults: readonly Fault[], { fleet, settings, now, target }: ScanResult): Findings {
  const sorted = faults.toSorted((a, b) => bySeverity(a, b) || byName(a.id, b.id));
  const shown = (fault: Fault) => withPinnedCommand(findingOf(fault, remedyNamesFor(fault, fleet, settings)), target);
  return {
    findings: sorted.filter((fault) => !isSettling(fault, now)).map(shown),
    settling: sorted
      .filter((fault) => isSettling(fault, now) && !isPlannedWork(fault))
      .map((fault) => ({ ...shown(fault), graceEndsAt: timestamp(fault.since + fault.graceMs) })),
  };
}

/** Nothing above `info`. */
export const areHarmless = (findings: readonly Finding[]): boolean =>
  findings.every(({ severity }) => severity === 'info');
