// Where nodes are brief, thousands of pods are starting at any time, and their descriptions would be most of the map.

import type { Fault } from '../coverage/fault.ts';
import type { CauseName } from '../coverage/rules/index.ts';
import type { FindingRecord } from '../findings/record.ts';

const MOST_DESCRIBED = 1000;

const BRIEFLY = {
  summary: 'The pod is not Ready yet.',
  evidence: [`Over ${MOST_DESCRIBED} pods are starting, and the map describes only those that have waited longest.`],
  nextStep: undefined,
};

const mayBeStart = ({ cause }: { cause: string }) => cause === ('not-ready' satisfies CauseName);

/** The same faults, with one short text for all but the oldest of those that may be mere starts. */
export function withStartsAbridged(settling: readonly Fault[]): Fault[] {
  const oldestFirst = settling.filter(mayBeStart).sort((a, b) => a.since - b.since);
  const abridged = new Set(oldestFirst.slice(MOST_DESCRIBED));
  return settling.map((fault) => (abridged.has(fault) ? { ...fault, ...BRIEFLY } : fault));
}

/** If it opens, it gets the text of that scan. */
export const withoutTextOfStart = (record: FindingRecord): FindingRecord =>
  record.state === 'settling' && mayBeStart(record.finding)
    ? { ...record, finding: { ...record.finding, ...BRIEFLY } }
    : record;
