import * as z from 'zod';
import { DAY_MS } from '../base/time.ts';
import { isSettling, type Fault } from '../coverage/fault.ts';
import { judge, type Judgement } from '../coverage/judge.ts';
import { blameRevision } from '../coverage/related/revision.ts';
import type { RuleContext } from '../coverage/rule.ts';
import { isFailure } from '../findings/spell.ts';
import { NODES_WORTH_A_SWEEP, type HintFields } from '../messaging/hints.ts';
import type { Evaluator } from '../reconcile/ports.ts';
import { Collection, type Format } from '../store/collection.ts';
import { lookAt, type Look } from './look.ts';
import { recall } from './memory.ts';
import { firstStartsDue, queueRolloutChecks } from './rollout-checks.ts';

export type RolloutCheck = HintFields<'Rollout Check Due'>;

const lastCheckSchema = z.object({ version: z.literal(1), beganAt: z.number(), hasFailed: z.boolean().optional() });

const lastCheckFormat: Format<z.infer<typeof lastCheckSchema>> = {
  partition: 'leases',
  schema: lastCheckSchema,
  discardAfter: ({ beganAt }) => beganAt + DAY_MS,
};

const keyOf = (daemonSet: string) => `rollout ${daemonSet}`;

/** The nodes that were first to fail. They are enough to tell people, and a sweep finds the rest. */
const firstToFail = (faults: readonly Fault[], now: number): string[] =>
  faults
    .filter((fault) => fault.isOfBadRevision && isSettling(fault, now) && (isFailure(fault) || fault.failedStart))
    .sort((a, b) => (a.failedStart?.at ?? a.since) - (b.failedStart?.at ?? b.since))
    .flatMap(({ nodeName }) => nodeName ?? [])
    .slice(0, NODES_WORTH_A_SWEEP - 1);

/** Only the look has read the other daemons of its nodes, which may be the real cause. So it has the last word there. */
function blameAmong(look: Judgement, everywhere: readonly Fault[], id: string, context: RuleContext): void {
  const daemonSet = look.fleet.daemonSet(id);
  const isInLook = (name = '') => look.fleet.view.onlyNodes?.includes(name) === true;
  if (!daemonSet || daemonSet.generation !== context.fleet.daemonSet(id)?.generation) return;
  const placements = [
    ...look.fleet.placementsOf(id),
    ...context.fleet.placementsOf(id).filter(({ nodeName }) => !isInLook(nodeName)),
  ];
  const faults = [
    ...look.faults.filter(({ daemonSetId }) => daemonSetId === id),
    ...everywhere.filter(({ nodeName }) => !isInLook(nodeName)),
  ];
  blameRevision({ daemonSet, placements }, faults, { ...context, now: look.now });
}

/** Judges these DaemonSets on all nodes, and looks at the nodes where a new revision fails. */
async function check(
  ids: string[],
  now: number,
  requestSweep: Look['requestSweep'],
  pipeline: Evaluator,
): Promise<void> {
  const { cluster, settings } = pipeline;
  const view = await cluster.readDaemonSets(ids);
  const { memory } = await recall(view, now, pipeline);
  const { fleet, faults } = judge(view, settings, now, memory);
  const context = { fleet, settings, now, memory };
  await queueRolloutChecks(firstStartsDue(context), pipeline);
  for (const id of ids) {
    const own = faults.filter(({ daemonSetId }) => daemonSetId === id);
    const failing = firstToFail(own, now);
    const compare = (look: Judgement) => blameAmong(look, own, id, context);
    if (failing.length > 0) await lookAt(failing, { requestSweep, compare }, pipeline);
  }
}

/** Makes those of these checks that no worker has begun since they were asked for. */
export async function checkRollouts(
  checks: readonly RolloutCheck[],
  requestSweep: Look['requestSweep'],
  pipeline: Evaluator,
): Promise<void> {
  const lastChecks = new Collection(pipeline.table, lastCheckFormat);
  const now = pipeline.now();
  const ids = new Set<string>();
  try {
    // Recorded first, or copies that reach several workers at once would each read all nodes and queue the next check.
    for (const { daemonSet, requestedAt } of checks) {
      const isBegun = await lastChecks.update(keyOf(daemonSet), (last) =>
        last && !last.hasFailed && last.beganAt > requestedAt ? undefined : { version: 1, beganAt: now },
      );
      if (isBegun) ids.add(daemonSet);
    }
    if (ids.size > 0) await check([...ids], now, requestSweep, pipeline);
  } catch (error) {
    // So that it is tried again when its message returns.
    for (const id of ids) await lastChecks.update(keyOf(id), (last) => last && { ...last, hasFailed: true });
    throw error;
  }
}
