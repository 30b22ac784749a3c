// While the forwarder is silent, only a sweep sees a node come or go, and a node can live for less than the time between
// two. So sweeps come more often, which leaves less of the record unknown.

import type { Period } from '../availability/read.ts';
import { DAY_MS } from '../base/time.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { readIntervalOf } from './exposure-checks.ts';
import { queueSweepsAt } from './follow-ups.ts';

/** A forwarder that is silent for longer may have been removed for good, which must not raise the bill for good. */
const LONGEST_OUTAGE_MS = DAY_MS;

export async function queueOutageSweep(outages: readonly Period[], sweptAt: number, pipeline: Pipeline): Promise<void> {
  if (!outages.some(({ from, to }) => to >= sweptAt && to - from < LONGEST_OUTAGE_MS)) return;
  // At fixed times, or each sweep on the schedule would start another series.
  const everyMs = readIntervalOf(pipeline.settings);
  await queueSweepsAt([(Math.floor(pipeline.now() / everyMs) + 1) * everyMs], pipeline);
}
