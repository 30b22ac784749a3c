// Where nodes are brief, thousands of pods are starting at any time, and their descriptions would be most of the map.

import { isSettling, type Fault } from '../coverage/fault.ts';
import type { CauseName } from '../coverage/rules/index.ts';

const MOST_DESCRIBED = 1000;

const BRIEFLY = {
  summary: 'The pod is not Ready yet.',
  evidence: [`Over ${MOST_DESCRIBED} pods are starting, and the map describes only those that have waited longest.`],
  nextStep: undefined,
};

const mayBeStarting = (fault: Fault, now: number) =>
  fault.cause === ('not-ready' satisfies CauseName) && isSettling(fault, now) && !fault.isOfBadRevision;

/** The same faults, with one short text for all but the oldest of those that may be mere starts. */
export function withStartsAbridged(faults: readonly Fault[], now: number): Fault[] {
  const oldestFirst = faults.filter((fault) => mayBeStarting(fault, now)).sort((a, b) => a.since - b.since);
  const abridged = new Set(oldestFirst.slice(MOST_DESCRIBED));
  return faults.map((fault) => (abridged.has(fault) ? { ...fault, ...BRIEFLY } : fault));
}
