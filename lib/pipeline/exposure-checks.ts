// No hint tells that a workload has ended, so exposure runs on until an observation finds the node idle. While a few nodes
// have a gap, they are read between sweeps too. That writes nothing, unless one has turned idle or busy.

import { staysBusy } from '../availability/moments.ts';
import { MINUTE_MS } from '../base/time.ts';
import { Fleet } from '../coverage/fleet.ts';
import { hint, NODES_WORTH_A_SWEEP, type HintFields } from '../messaging/hints.ts';
import { LONGEST_DELAY_MS } from '../messaging/queue.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { Heartbeats } from './heartbeats.ts';

export type ExposureCheck = HintFields<'Exposure Check Due'>;

const READS_PER_SWEEP = 5;

/** How often to read what no hint tells of. */
export const readIntervalOf = ({ pipeline }: Pipeline['settings']): number =>
  Math.min(Math.max(MINUTE_MS, pipeline.sweepEvery / READS_PER_SWEEP), LONGEST_DELAY_MS);

function statesOf(names: readonly string[], fleet: Fleet, now: number): ExposureCheck['nodes'] {
  return names.filter((name) => fleet.node(name)).map((name) => ({ name, isBusy: staysBusy(fleet.podsOn(name), now) }));
}

/** The checks end where the next sweep is due, so they stop even if the sweeps do. */
async function checkLater(check: ExposureCheck, { hints, settings, now }: Pipeline): Promise<void> {
  const { sweepEvery } = settings.pipeline;
  const delayMs = readIntervalOf(settings);
  if (check.nodes.length === 0 || now() + delayMs >= check.sweptAt + sweepEvery) return;
  await hints.send([{ message: hint('evaluate', settings.cluster, 'Exposure Check Due', check), delayMs }]);
}

/** A fault on many nodes is left to the sweeps, or each check would cost as much as one. */
export async function queueExposureChecks(
  names: readonly string[],
  fleet: Fleet,
  sweptAt: number,
  pipeline: Pipeline,
): Promise<void> {
  if (names.length < NODES_WORTH_A_SWEEP)
    await checkLater({ sweptAt, nodes: statesOf(names, fleet, sweptAt) }, pipeline);
}

/** Asks for a look at each node that has turned idle or busy. A later sweep has queued checks of its own. */
export async function checkExposure({ sweptAt, nodes: before }: ExposureCheck, pipeline: Pipeline): Promise<void> {
  const { cluster, hints, settings, table, now } = pipeline;
  if (((await new Heartbeats(table).last('sweep')) ?? -Infinity) > sweptAt) return;
  const wasBusy = new Map(before.map(({ name, isBusy }) => [name, isBusy]));
  const names = [...wasBusy.keys()];
  const nodes = statesOf(names, new Fleet(await cluster.readNodes(names)), now());
  await hints.send(
    nodes
      .filter(({ name, isBusy }) => isBusy !== wasBusy.get(name))
      .map(({ name }) => ({ message: hint('evaluate', settings.cluster, 'Recheck Due', { node: name }), delayMs: 0 })),
  );
  await checkLater({ sweptAt, nodes }, pipeline);
}
