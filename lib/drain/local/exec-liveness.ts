// Whether a `drain --exec` or its command may still be at work, so that others keep off its nodes.

import { InputError } from '../../base/errors.ts';
import { timestamp } from '../../base/time.ts';
import { marks } from '../../coverage/marks.ts';
import { clusterCommand } from '../../kubernetes/cluster-flags.ts';
import { lapsesAt } from '../../kubernetes/lease.ts';
import { paths } from '../../kubernetes/paths.ts';
import type { RawNode } from '../../kubernetes/raw.ts';
import { progressOf, runOfDrain, runsOf, type ProcessId } from '../exec-progress.ts';
import { readRuns, type StoredRun } from '../exec-record.ts';
import type { NodeSnapshot } from '../snapshot.ts';
import { stoppedBy, type Host, type Run } from './run-steps.ts';

type Observer = Pick<Run, 'api' | 'host' | 'choice'>;

const describeProcess = ({ host, pid }: ProcessId) => `process ${pid} on ${host}`;
const hasEnded = ({ host, pid }: ProcessId, here: Host) => host === here.name && !here.isRunning(pid);

export function liveRun({ lease, record }: StoredRun, { api, host }: Observer): string | undefined {
  if (!lease.spec?.holderIdentity || api.clock.now() >= lapsesAt(lease)) return undefined;
  if (record && hasEnded(record.process, host)) return undefined;
  const as = record ? `, as ${describeProcess(record.process)}` : '';
  return `a drain --exec is under way${as}. If that has died, its lease ends at ${timestamp(lapsesAt(lease))}`;
}

/** No time shows that a command is over: it outlives a CLI that was killed, and one that cannot reach the cluster. */
export function liveCommand(node: RawNode, { host, choice }: Observer): string | undefined {
  const running = progressOf(node)?.running;
  if (!running || hasEnded(running, host)) return undefined;
  const name = node.metadata?.name ?? '';
  const forget = clusterCommand(['kubectl', 'annotate', 'node', name, `${marks.exec}-`], choice);
  return (
    `the command of an earlier drain --exec may still be running for ${name}, as ${describeProcess(running)}. ` +
    `Once it has ended, try again on that machine, or first run: ${forget}`
  );
}

/** Why the runs that marked these nodes cannot be taken for dead, if they cannot. */
export async function signOfLife(nodes: readonly RawNode[], run: Observer): Promise<string | undefined> {
  const ids = new Set(nodes.filter((node) => progressOf(node)?.holder !== undefined).flatMap(runsOf));
  const runs = ids.size > 0 ? (await readRuns(run.api)).filter(({ record }) => record && ids.has(record.run)) : [];
  return [...runs.map((each) => liveRun(each, run)), ...nodes.map((node) => liveCommand(node, run))].find(Boolean);
}

/** A node that only waits for its turn, or has had it, is anyone's to drain. */
const whyHeld = ({ raw }: NodeSnapshot, run: Run) => signOfLife(runOfDrain(raw) === undefined ? [] : [raw], run);

export async function requireFreeOfRuns(snapshot: NodeSnapshot, run: Run): Promise<void> {
  const because = await whyHeld(snapshot, run);
  if (because !== undefined) throw new InputError(`${snapshot.node.name} is in use: ${because}`);
}

/** An uninstall would lift the hold under a command, and remove the marks by which the run goes on. */
export async function requireNoLiveRun(run: Observer): Promise<void> {
  const runs = (await readRuns(run.api)).map((each) => liveRun(each, run));
  const commands = await run.api.list(paths.nodes(), {}, (node: RawNode) => liveCommand(node, run));
  const because = [...runs, ...commands].find(Boolean);
  if (because !== undefined) throw new InputError(because);
}

/** Keeps a plain `drain` or `undrain` off a node that a live run takes meanwhile. */
export const guardingRuns = (run: Run): Run => ({
  ...run,
  async guard(snapshot) {
    const because = await whyHeld(snapshot, run);
    return because === undefined ? undefined : stoppedBy(snapshot.node.name, because);
  },
});
