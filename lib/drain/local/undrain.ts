import pLimit from 'p-limit';
import { MINUTE_MS } from '../../base/time.ts';
import { clusterCommand } from '../../kubernetes/cluster-flags.ts';
import { isWaiting, progressOf, recordingProgress } from '../exec-progress.ts';
import { editNode, restoringAtOnce } from '../node-edits.ts';
import { lasting } from '../obstacles.ts';
import { criticalLossesOf, evictedMarkAtRestore } from '../removed-daemons.ts';
import type { NodeSnapshot } from '../snapshot.ts';
import { bearsDrainMarks, stateOf } from '../state.ts';
import { trace, waitingFor, type UndrainOptions } from '../step.ts';
import { describeRestored, release, stepUndrain, type Restored } from '../undrain.ts';
import { crashRunsOn, type CrashRuns } from '../unproven.ts';
import type { NodeOptions } from './nodes.ts';
import {
  beginThen,
  describeGone,
  drainClientsFor,
  runOnce,
  runSteps,
  unfinished,
  type NodeEnd,
  type Run,
  type Stopped,
} from './run-steps.ts';

export const UNDRAIN_TIMEOUT_MS = 10 * MINUTE_MS;

export const withinUndrainTimeout = (run: Run): Run => ({ ...run, timeoutMs: run.timeoutMs ?? UNDRAIN_TIMEOUT_MS });

export async function undrainOne(first: NodeSnapshot, options: UndrainOptions, run: Run): Promise<NodeEnd> {
  const [{ name }, clients] = [first.node, drainClientsFor(run.api)];
  let crashRuns: CrashRuns = {};
  const step = beginThen<Restored>(
    (snapshot) => release(snapshot, clients),
    async (snapshot) => {
      if (stateOf(snapshot.raw)?.phase === 'draining')
        return waitingFor([lasting(name, 'someone is draining it again')]);
      crashRuns = crashRunsOn(snapshot, options.settings, crashRuns);
      return stepUndrain(snapshot, options, clients, crashRuns);
    },
  );
  const outcome = await runSteps(first, withinUndrainTimeout(run), step);
  if (outcome.kind !== 'restored') {
    // The node is someone else's now, and to force it would undo their work.
    if (outcome.kind === 'stopped' && outcome.isGuarded) return unfinished(outcome, `${name} is left as it is.`, run);
    const force = clusterCommand(['everynode', 'undrain', name, '--force'], run.choice);
    const next = `Run the same command again to go on, or skip the wait with: ${force}`;
    return unfinished(outcome, `${name} is not restored. ${next}`, run);
  }
  run.report.result(describeRestored(name, outcome));
  return 'done';
}

/** It does not wait for daemons that can return, and still refuses to go without a critical one that cannot. */
async function undrainAtOnce(first: NodeSnapshot, options: UndrainOptions, run: Run): Promise<NodeEnd> {
  const { name } = first.node;
  const outcome = await runSteps<{ kind: 'done' } | Stopped>(first, run, async (snapshot) => {
    const obstacles = criticalLossesOf(snapshot, options);
    if (obstacles.length > 0) return { kind: 'stopped', obstacles };
    await editNode(
      run.api,
      snapshot.raw,
      restoringAtOnce(snapshot.raw, evictedMarkAtRestore(snapshot, options.settings)),
    );
    await trace('Undrain', 'Restored, without waiting for its daemons.', snapshot, drainClientsFor(run.api));
    return { kind: 'done' };
  });
  if (outcome.kind !== 'done') return unfinished(outcome, `${name} is not restored.`, run);
  run.report.result(`${name} is restored, without waiting for its daemons.`);
  return 'done';
}

/** Takes a waiting node out of a `drain --exec`. A mark that says the command ran is kept, so that it is not repeated. */
async function stopWaiting(first: NodeSnapshot, run: Run): Promise<NodeEnd> {
  const outcome = await runOnce(first, run, ({ raw }) => {
    const mark = progressOf(raw);
    return editNode(run.api, raw, recordingProgress(raw, mark?.stage === 'waiting' ? undefined : mark));
  });
  if (outcome.kind !== 'done') return unfinished(outcome, `${first.node.name} still waits for drain --exec.`, run);
  run.report.result(`${first.node.name} no longer waits for drain --exec.`);
  return 'done';
}

function describeUndrain({ raw, node }: NodeSnapshot, { force }: NodeOptions): string {
  const cordon = stateOf(raw)?.before.cordoned === false ? 'uncordon' : 'leave any cordon';
  return `${node.name}: release the hold, ${force ? '' : 'wait for its daemons, '}restore its annotations, and ${cordon}.`;
}

async function undrainAsAsked(
  snapshot: NodeSnapshot,
  options: NodeOptions & UndrainOptions,
  run: Run,
): Promise<NodeEnd> {
  const { raw, node } = snapshot;
  if (isWaiting(raw) && !options.dryRun) {
    const end = await stopWaiting(snapshot, run);
    if (end !== 'done' || !bearsDrainMarks(raw)) return end;
  }
  if (!bearsDrainMarks(raw)) run.report.result(`${node.name} is not drained, and is left as it is.`);
  else if (options.dryRun) run.report.result(describeUndrain(snapshot, options));
  else return (options.force ? undrainAtOnce : undrainOne)(snapshot, options, run);
  return 'done';
}

/** Unlike a drain, it goes on to the other nodes after one has failed. True if none failed. */
export async function undrainPool(
  snapshots: readonly NodeSnapshot[],
  options: NodeOptions & UndrainOptions,
  run: Run,
): Promise<boolean> {
  const ends = await pLimit(options.parallel).map(snapshots, async (snapshot) => {
    const end = run.interrupted?.aborted
      ? 'stopped'
      : await undrainAsAsked(snapshot, options, withinUndrainTimeout(run));
    if (end === 'gone') run.report.result(describeGone(snapshot.node.name));
    return end;
  });
  return !ends.includes('stopped');
}
