// Which nodes belong to a `drain --exec`, how far it has come with each, and whether it may go on.

import { hash, randomUUID } from 'node:crypto';
import { InputError } from '../../base/errors.ts';
import { DAY_MS, timestamp } from '../../base/time.ts';
import { byName, someOf } from '../../base/wording.ts';
import { parseLabelSelector, writeLabelSelector } from '../../coverage/label-selector.ts';
import { marks } from '../../coverage/marks.ts';
import { clusterCommand } from '../../kubernetes/cluster-flags.ts';
import type { KubeconfigChoice } from '../../kubernetes/kubeconfig.ts';
import { renewedAt, type Lease } from '../../kubernetes/lease.ts';
import { paths } from '../../kubernetes/paths.ts';
import type { RawNode } from '../../kubernetes/raw.ts';
import {
  hasProgress,
  isOthersDrain,
  isWaiting,
  progressOf,
  runOfDrain,
  runsOf,
  shortIdOf,
  type ExecProgress,
} from '../exec-progress.ts';
import { commandToForget, leaseNameFor, readRuns, type RunRecord, type StoredRun } from '../exec-record.ts';
import type { NodeSnapshot } from '../snapshot.ts';
import { hasState } from '../state.ts';
import { explainRefusal } from './exec-lease.ts';
import { liveRun, signOfLife } from './exec-liveness.ts';
import { chosenNames, namesOf, requireFound, requireReadableState, snapshotsOf, type NodeOptions } from './nodes.ts';
import { describeGone, type Run } from './run-steps.ts';

/** The run's nodes, by how far it has come with them. Those that `joined` are newer than the run. */
export interface ExecPlan extends Record<ExecProgress['stage'] | 'joined', NodeSnapshot[]> {
  command: string;
  record: RunRecord;
  /** The Lease of the run that this one goes on with. */
  lease: Lease | undefined;
  /** Nodes that were named, and have gone since the run began. */
  gone: string[];
  /** Nodes that wait for the run, and that this command line does not choose. */
  leftOut: string[];
}

type MarkOf = (node: RawNode) => ExecProgress | undefined;

const digestOf = (text: string) => hash('sha256', text).slice(0, 16);
const nameOf = ({ metadata }: RawNode) => metadata?.name ?? '';
const createdAtOf = ({ metadata }: RawNode) => Date.parse(String(metadata?.creationTimestamp)) || 0;

const asSet = (items: readonly string[]) => [...new Set(items)].sort();

/** The same for every order and spelling of one choice, or a retyped command line would begin anew on the replacements. */
function digestOfChoice(names: readonly string[], selector: string | undefined): string {
  const requirements = parseLabelSelector(selector ?? '') ?? [];
  const terms = requirements.map((each) => writeLabelSelector([{ ...each, values: asSet(each.values) }]));
  return digestOf(JSON.stringify([asSet(names), asSet(terms)]));
}

/** A mark counts for as long as its run has a record, so that deleting one Lease gives a run up. */
function marksThatCount(runs: readonly StoredRun[]): MarkOf {
  const recorded = new Set(runs.map(({ record }) => record?.run));
  return (node) => {
    const mark = progressOf(node);
    return mark?.holder === undefined || recorded.has(mark.run) ? mark : undefined;
  };
}

/** A node that another command has finished may or may not need this one, and only the operator knows. */
function requireOwnProgress(
  snapshots: readonly NodeSnapshot[],
  markOf: MarkOf,
  command: string,
  choice: KubeconfigChoice,
): void {
  const others = snapshots.filter(({ raw }) => {
    const mark = markOf(raw);
    return mark ? mark.stage !== 'waiting' && mark.command !== command : hasProgress(raw) && !progressOf(raw);
  });
  if (others.length === 0) return;
  const forget = clusterCommand(['kubectl', 'annotate', 'node', ...namesOf(others), `${marks.exec}-`], choice);
  throw new InputError(
    `an unfinished drain --exec has run another command on ${someOf(namesOf(others))}. ` +
      `Choose only the other nodes. To run this command there too, first run: ${forget}`,
  );
}

/** A run that is new may take the drains of a dead one, which is how a command is corrected. */
function requireOwnDrains(
  snapshots: readonly NodeSnapshot[],
  resumed: string | undefined,
  choice: KubeconfigChoice,
): void {
  const names = namesOf(snapshots.filter(({ raw }) => isOthersDrain(raw, resumed ?? runOfDrain(raw) ?? '')));
  if (names.length === 0) return;
  throw new InputError(
    `someone else has drained ${someOf(names)}, and drain --exec would undo that. ` +
      `Choose only the other nodes, or first run: ${clusterCommand(['everynode', 'undrain', ...names], choice)}`,
  );
}

/** The change must not go to more nodes while one that it may have broken is forgotten. */
function requireNoneForgotten(unchosen: readonly RawNode[], choice: KubeconfigChoice): void {
  const names = unchosen.filter((node) => runOfDrain(node) !== undefined).map(nameOf);
  if (names.length === 0) return;
  throw new InputError(
    `an unfinished run of this command has left ${someOf(names)} out of service. Choose that too, ` +
      `or first take it out of the run with: ${clusterCommand(['everynode', 'drain', ...names], choice)}`,
  );
}

/**
 * To pass over nodes is right for a retry, but next month's job would succeed without having touched them. While nodes
 * wait for the run or are drained by it, a retry may come late or with a corrected command, but not both.
 */
function requireRetry(
  { lease, record }: StoredRun,
  command: string,
  own: readonly RawNode[],
  spared: readonly NodeSnapshot[],
  run: Run,
): void {
  const [isSame, isRecent] = [record?.command === command, run.api.clock.now() < renewedAt(lease) + DAY_MS];
  const isAwaited = own.some((node) => isWaiting(node) || runOfDrain(node) === record?.run);
  const isRetry = isAwaited ? isSame || isRecent : isSame && isRecent;
  if (isRetry || spared.length === 0) return;
  throw new InputError(
    `a drain --exec stopped at ${timestamp(renewedAt(lease))}, and to go on with it would pass over ` +
      `${someOf(namesOf(spared))}. To start afresh, first run: ${commandToForget(lease.metadata.name, run.choice)}`,
  );
}

/** The run that began with this choice, or else one of this command that has had the choice or one of its nodes. */
function runToResume(runs: readonly StoredRun[], choice: string, command: string, marked: string | undefined) {
  return (
    runs.find(({ lease }) => lease.metadata.name === leaseNameFor(choice)) ??
    runs.find(({ record }) => record?.command === command && record.laterChoices.includes(choice)) ??
    runs.find(({ record }) => record !== undefined && record.run === marked)
  );
}

function requireResumable(stored: StoredRun, run: Run): void {
  const alive = liveRun(stored, run);
  if (alive !== undefined) throw new InputError(alive);
  if (stored.record) return;
  throw new InputError(
    'cannot read the record of an unfinished drain --exec; a later release may have written it. ' +
      `Go on with that release. To start afresh, first run: ${commandToForget(stored.lease.metadata.name, run.choice)}`,
  );
}

function byStage(snapshots: readonly NodeSnapshot[], markOf: MarkOf, record: RunRecord) {
  const unmarked = new Set([...(record.done ?? []), ...snapshots.flatMap(({ raw }) => markOf(raw)?.alsoDone ?? [])]);
  const stageOf = ({ raw }: NodeSnapshot) => {
    const mark = markOf(raw);
    if (mark && (mark.run === record.run || mark.stage !== 'waiting')) return mark.stage;
    if (unmarked.has(shortIdOf(raw))) return 'done';
    return createdAtOf(raw) > record.newestNodeAt ? 'joined' : 'waiting';
  };
  const { waiting = [], ran = [], done = [], joined = [] } = Object.groupBy(snapshots, stageOf);
  // Those that are out of service already go first, so that no more are taken out than --parallel allows.
  waiting.sort((a, b) => Number(hasState(b.raw)) - Number(hasState(a.raw)));
  return { waiting, ran, done, joined };
}

/** Finds the run's nodes by its marks as well as by the choice, since the command may have changed their labels. */
export async function planExec(
  run: Run,
  names: readonly string[],
  command: string,
  request: NodeOptions,
): Promise<ExecPlan> {
  const { api, host } = run;
  // Before the Nodes, or a run that ends in between would leave marks that look given up.
  const runs = await readRuns(api).catch(explainRefusal);
  const markOf = marksThatCount(runs);
  const chosen = new Set(await chosenNames(api, names, request));
  const all = await api.list(paths.nodes(), {}, ({ metadata }: RawNode): RawNode => ({
    metadata: { ...metadata, managedFields: undefined },
  }));
  const chosenNodes = all.filter((node) => chosen.has(nameOf(node)));
  const [digest, choice] = [digestOf(command), digestOfChoice(names, request.selector)];
  const marked = chosenNodes.map(markOf).find((mark) => mark?.command === digest)?.run;
  const stored = runToResume(runs, choice, digest, marked);
  if (stored) requireResumable(stored, run);

  const earlier = stored?.record;
  const isSameChoice = earlier?.choice === choice;
  const isKnownChoice = isSameChoice || earlier?.laterChoices.includes(choice) === true;
  const record: RunRecord = {
    ...{ version: 1, run: marked ?? randomUUID(), choice, startedAt: api.clock.now(), evicted: [] },
    newestNodeAt: Math.max(0, ...all.map(createdAtOf)),
    ...earlier,
    laterChoices: earlier ? [...earlier.laterChoices, ...(isKnownChoice ? [] : [choice])] : [],
    command: digest,
    process: { host: host.name, pid: host.pid },
  };

  const own = all.filter((node) => runsOf(node).includes(record.run));
  // With another choice the operator says where the command runs, and the marks only add nodes to look back at.
  const added = own.filter((node) => isSameChoice || markOf(node)?.stage === 'done');
  const members = chosen.union(new Set(added.map(nameOf).sort(byName)));
  const snapshots = await snapshotsOf(api, [...members]);
  const overlapping = new Set(chosenNodes.flatMap(runsOf)).add(record.run);
  const related = all.filter((node) => runsOf(node).some((id) => overlapping.has(id)));
  const alive = await signOfLife([...related, ...snapshots.map(({ raw }) => raw)], run);
  if (alive !== undefined) throw new InputError(alive);
  if (!isKnownChoice) requireFound(snapshots, names, request);

  for (const snapshot of snapshots) requireReadableState(snapshot, request);
  requireOwnProgress(snapshots, markOf, digest, request);
  const stages = byStage(snapshots, markOf, record);
  if (stored) requireRetry(stored, digest, own, [...stages.done, ...stages.ran, ...stages.joined], run);
  requireOwnDrains([...stages.waiting, ...stages.ran], own.length > 0 ? record.run : undefined, request);
  const leftOut = own.filter((node) => !members.has(nameOf(node)));
  requireNoneForgotten(leftOut, request);
  return {
    ...{ command, record, lease: stored?.lease, ...stages },
    gone: [...new Set(names).difference(new Set(namesOf(snapshots)))],
    leftOut: leftOut.map(nameOf),
  };
}

/** The nodes that the command is not run on, and why. */
export const describeResumption = ({ lease, record, done, gone, joined }: ExecPlan): string[] => [
  ...(lease ? [`Going on with the run that began at ${timestamp(record.startedAt)}.`] : []),
  ...namesOf(done).map((name) => `${name} was finished by an earlier run.`),
  ...gone.map(describeGone),
  ...namesOf(joined).map((name) => `${name} has joined since the run began, and is left as it is.`),
];
