import pLimit from 'p-limit';
import { someOf } from '../../base/wording.ts';
import { clusterCommand } from '../../kubernetes/cluster-flags.ts';
import { paths } from '../../kubernetes/paths.ts';
import { cordon, describeDrained, stepDrain } from '../drain.ts';
import { lasting } from '../obstacles.ts';
import type { NodeSnapshot } from '../snapshot.ts';
import { stateOf } from '../state.ts';
import { waitingFor, type DrainOptions } from '../step.ts';
import { namesOf } from './nodes.ts';
import { describeGone, drainClientsFor, runOnce, runSteps, unfinished, type NodeEnd, type Run } from './run-steps.ts';
import { StepReport } from './step-report.ts';

const goOnOrBack = (names: Iterable<string>, { choice }: Run) =>
  `Run the same command again to go on, or go back with: ${clusterCommand(['everynode', 'undrain', ...names], choice)}`;

export async function cordonOne(first: NodeSnapshot, options: DrainOptions, run: Run): Promise<NodeEnd> {
  const { name } = first.node;
  const outcome = await runOnce(first, run, async (snapshot) => {
    new StepReport(name, run.report).tell(await cordon(snapshot, options, drainClientsFor(run.api)), run.host.now());
  });
  return outcome.kind === 'done' ? 'done' : unfinished(outcome, `${name} could not be cordoned.`, run);
}

/** Evicts the pods of a node that this run has cordoned, and holds it. */
export async function emptyOne(first: NodeSnapshot, options: DrainOptions, run: Run): Promise<NodeEnd> {
  const { name } = first.node;
  const outcome = await runSteps(first, run, async (snapshot) => {
    const mark = stateOf(snapshot.raw);
    return mark?.phase === 'draining' && mark.owner !== 'pipeline'
      ? stepDrain(snapshot, options, drainClientsFor(run.api))
      : waitingFor([lasting(name, 'someone has undrained it')]);
  });
  if (outcome.kind !== 'drained') return unfinished(outcome, `${name} is not drained. ${goOnOrBack([name], run)}`, run);
  run.report.result(describeDrained(name, outcome));
  return 'done';
}

/** Whoever drains a node goes on to work on the machine of that name, so a successor must not pass for drained. */
async function confirmGone({ node: { name } }: NodeSnapshot, { api, report }: Run): Promise<boolean> {
  const isReplaced = (await api.find(paths.node(name))) !== undefined;
  report.result(isReplaced ? `${name} has gone, and the new Node of that name is not drained.` : describeGone(name));
  return !isReplaced;
}

/**
 * After a failure no further node is started: whatever stopped one would leave the next half drained too.
 * True if the work was done on all of them.
 */
export async function inTurn(
  snapshots: readonly NodeSnapshot[],
  parallel: number,
  run: Run,
  work: (snapshot: NodeSnapshot) => Promise<boolean>,
  onSkipped: (snapshots: readonly NodeSnapshot[], run: Run) => void = () => undefined,
): Promise<boolean> {
  const limit = pLimit(parallel);
  const failed: NodeSnapshot[] = [];
  const skipped: NodeSnapshot[] = [];
  const turn = async (snapshot: NodeSnapshot) => {
    let isDone = false;
    try {
      if (failed.length > 0 || run.interrupted?.aborted) skipped.push(snapshot);
      else isDone = await work(snapshot);
    } finally {
      if (!isDone) failed.push(snapshot);
    }
  };
  // An error is thrown only once the nodes that are under way have come to an end.
  const turns = snapshots.map((snapshot) => limit(turn, snapshot));
  await Promise.allSettled(turns);
  if (skipped.length > 0) onSkipped(skipped, run);
  await Promise.all(turns);
  return failed.length === 0;
}

export const reportNotStarted = (snapshots: readonly NodeSnapshot[], { report }: Run): void =>
  report.result(`${someOf(namesOf(snapshots))} ${snapshots.length === 1 ? 'was' : 'were'} not started.`);

/** All are cordoned before any is emptied, or a pod would move to a node from which it is evicted again. */
export async function drainPool(
  snapshots: readonly NodeSnapshot[],
  options: DrainOptions,
  parallel: number,
  run: Run,
): Promise<boolean> {
  const cordoned = new Set<string>();
  const stopped = new Set<string>();
  const cordonAndNote = async (snapshot: NodeSnapshot) => {
    const end = await cordonOne(snapshot, options, run);
    if (end === 'done') cordoned.add(snapshot.node.name);
    return end !== 'stopped';
  };
  const empty = async (snapshot: NodeSnapshot) => {
    const end = await emptyOne(snapshot, options, run);
    if (end === 'stopped') stopped.add(snapshot.node.name);
    if (end !== 'gone') return end === 'done';
    cordoned.delete(snapshot.node.name);
    return confirmGone(snapshot, run);
  };
  let isDone = false;
  try {
    isDone =
      (await inTurn(snapshots, 1, run, cordonAndNote, reportNotStarted)) &&
      (await inTurn(snapshots, parallel, run, empty, reportNotStarted));
    return isDone;
  } finally {
    // A node that has stopped has given its own way back.
    if (!isDone && !cordoned.isSubsetOf(stopped))
      run.report.progress(`Left cordoned: ${someOf([...cordoned])}. ${goOnOrBack(cordoned, run)}`);
  }
}
