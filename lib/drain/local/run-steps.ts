import { messageOf } from '../../base/errors.ts';
import { getOrMake } from '../../base/memo.ts';
import { SECOND_MS } from '../../base/time.ts';
import type { KubernetesApi } from '../../kubernetes/api.ts';
import { hasStatus } from '../../kubernetes/errors.ts';
import type { KubeconfigChoice } from '../../kubernetes/kubeconfig.ts';
import { paths } from '../../kubernetes/paths.ts';
import { podRehearsalBy } from '../../kubernetes/pod-rehearsal.ts';
import type { RawNode } from '../../kubernetes/raw.ts';
import { LiveCluster } from '../../kubernetes/reader.ts';
import { eventRecorder } from '../../kubernetes/record-event.ts';
import { outageTest } from '../../kubernetes/retries.ts';
import { runLocally, type LocalStep, type Sleep } from '../../reconcile/local-runner.ts';
import { sharedRead } from '../../safety/shared-read.ts';
import { lasting } from '../obstacles.ts';
import { readSnapshot, type NodeSnapshot } from '../snapshot.ts';
import { describeObstacle, waitingFor, type DrainClients, type DrainObstacle, type InProgress } from '../step.ts';
import { StepReport, type DrainReporter } from './step-report.ts';

export interface Stopped {
  kind: 'stopped';
  obstacles: DrainObstacle[];
  /** It was the run's guard that stopped the work. */
  isGuarded?: true;
}

/** The Node was deleted, whether or not another now has its name. */
export interface Gone {
  kind: 'gone';
}

type GuardEnd = Stopped | Gone | undefined;

/** How the work on one node has ended. */
export type NodeEnd = 'done' | 'gone' | 'stopped';

/** The machine and the process that the CLI runs in. */
export interface Host {
  name: string;
  pid: number;
  isRunning: (pid: number) => boolean;
  now: () => number;
  sleep: Sleep;
}

/** What all nodes of one `drain` or `undrain` command share. */
export interface Run {
  api: KubernetesApi;
  /** For the commands that it advises. */
  choice: KubeconfigChoice;
  host: Host;
  report: DrainReporter;
  /** For each node. 0 is for ever. */
  timeoutMs?: number;
  interrupted?: AbortSignal;
  /** Sees the fresh read before every step, and ends the work on a node that is not this command's to change. */
  guard?: (snapshot: NodeSnapshot) => GuardEnd | Promise<GuardEnd>;
}

type NodeStep<End> = (snapshot: NodeSnapshot) => Promise<InProgress | End>;

const SHORTEST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 2 * SECOND_MS;

const isWorking = (step: { kind: string }): step is InProgress => step.kind === 'working';

/** False while any pod can still be evicted, so that the report names only the pods that stay. */
const isBlocked = ({ did, obstacles }: InProgress) =>
  did.length === 0 &&
  obstacles.some(({ outlook }) => outlook === 'lasting') &&
  obstacles.every(({ outlook }) => outlook !== 'passing');

export const stoppedBy = (subject: string, because: string): Stopped => ({
  kind: 'stopped',
  obstacles: [lasting(subject, because)],
});

/** A drain can outlast a restart of the API server, and every step is safe to repeat. */
function afterError(error: unknown, isOutage: (error: unknown) => boolean): InProgress {
  if (hasStatus(error, 409)) return waitingFor([]);
  if (!isOutage(error)) throw error;
  return waitingFor([{ subject: 'the API server', because: messageOf(error), outlook: 'uncertain' }]);
}

/** Repeats a step until it is done, cannot go on, is out of time or is interrupted. `name` heads its lines of progress. */
export async function repeat<End extends { kind: string }>(
  name: string,
  { host, report, timeoutMs = 0, interrupted }: Run,
  step: () => Promise<InProgress | End>,
): Promise<End | Stopped> {
  const [isOutage, steps] = [outageTest(), new StepReport(name, report)];
  let obstacles: DrainObstacle[] = [];
  let pauseMs = 0;

  const advance: LocalStep<string, End | Stopped> = async () => {
    const taken = await step().catch((error: unknown) => afterError(error, isOutage));
    if (!isWorking(taken)) return { result: taken };

    obstacles = taken.obstacles;
    steps.tell(taken, host.now());
    if (isBlocked(taken)) return { result: { kind: 'stopped', obstacles } };

    pauseMs = pauseMs === 0 || taken.did.length > 0 ? SHORTEST_PAUSE_MS : Math.min(pauseMs * 1.5, LONGEST_PAUSE_MS);
    return { requeueAt: host.now() + pauseMs };
  };

  const limits = { now: host.now, sleep: host.sleep, deadline: host.now() + (timeoutMs || Infinity), interrupted };
  const results = await runLocally([name], advance, limits).finally(() => report.live(name));
  return results.get(name) ?? (interrupted?.aborted ? stoppedBy(name, 'interrupted') : { kind: 'stopped', obstacles });
}

/** Takes steps on one node, each on a fresh read. */
export const runSteps = <End extends { kind: string }>(
  { node: { name, uid } }: NodeSnapshot,
  run: Run,
  step: NodeStep<End>,
): Promise<End | Stopped | Gone> =>
  repeat<End | Stopped | Gone>(name, run, async () => {
    const snapshot = await readSnapshot(run.api, name);
    if (snapshot?.node.uid !== uid) return { kind: 'gone' };
    try {
      const end = await run.guard?.(snapshot);
      return end?.kind === 'stopped' ? { ...end, isGuarded: true } : (end ?? (await step(snapshot)));
    } catch (error) {
      // The Node can go between the read and the write.
      if (hasStatus(error, 404) && !(await run.api.find<RawNode>(paths.node(name)))) return { kind: 'gone' };
      throw error;
    }
  });

/** Repeats one write, each time on a fresh read, until it has worked. */
export const runOnce = (
  first: NodeSnapshot,
  run: Run,
  write: (snapshot: NodeSnapshot) => Promise<void>,
): Promise<{ kind: 'done' } | Stopped | Gone> =>
  runSteps<{ kind: 'done' }>(first, run, (snapshot) => write(snapshot).then(() => ({ kind: 'done' })));

/** Repeats `begin` until it has worked once, and never after, or it would undo what someone else has done since. */
export function beginThen<End>(begin: NodeStep<never>, proceed: NodeStep<End>): NodeStep<End> {
  let hasBegun = false;
  return async (snapshot) => {
    const outcome = await (hasBegun ? proceed : begin)(snapshot);
    hasBegun = true;
    return outcome;
  };
}

// One for all the nodes and steps of a run.
const recentViews = new WeakMap<KubernetesApi, DrainClients['recentView']>();

export const drainClientsFor = (api: KubernetesApi): DrainClients => ({
  acting: () => Promise.resolve(api),
  now: api.clock.now,
  reader: api,
  cluster: new LiveCluster(api),
  recentView: getOrMake(recentViews, api, () => sharedRead(() => new LiveCluster(api).readFleet(), Date.now)),
  rehearsePod: podRehearsalBy(api),
  recordEvent: eventRecorder(api),
});

export function reportStop(headline: string, { obstacles }: Stopped, { report }: Run): void {
  report.result(headline);
  for (const reason of obstacles.length > 0 ? obstacles.map(describeObstacle) : ['time ran out'])
    report.result(`  ${reason}`);
}

/** Says why a node has stopped. One that has gone is for the caller to report, once. */
export function unfinished(outcome: Stopped | Gone, headline: string, run: Run): NodeEnd {
  if (outcome.kind === 'stopped') reportStop(headline, outcome, run);
  return outcome.kind;
}

export const describeGone = (name: string): string => `${name} has gone, and needs nothing more.`;
