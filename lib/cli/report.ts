import { isSettling } from '../coverage/fault.ts';
import type { Coverage } from '../coverage/judge.ts';
import { findingOf, type Finding } from '../pipeline/finding.ts';
import { remedyNamesFor } from '../remedies/index.ts';
import type { Survey } from './survey.ts';

/** What `scan -o json` prints. */
export interface Report {
  schemaVersion: 1;
  findings: Finding[];
  daemonSets: Coverage[];
}

export const reportOf = ({ faults, coverage, settings, now }: Survey): Report => ({
  schemaVersion: 1,
  findings: faults
    .filter((fault) => !isSettling(fault, now))
    .map((fault) => findingOf(fault, remedyNamesFor(fault, settings))),
  daemonSets: coverage,
});
