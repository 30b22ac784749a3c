import pLimit from 'p-limit';
import type { Node } from '../../coverage/model.ts';
import { isLive, isReady, podId } from '../../coverage/predicates.ts';
import { describeTaint } from '../../coverage/taints.ts';
import type { KubernetesApi } from '../../kubernetes/api.ts';
import { compactNode } from '../../kubernetes/compact/node.ts';
import { paths } from '../../kubernetes/paths.ts';
import { nodeList } from '../../kubernetes/protobuf/node.ts';
import { needsHold } from '../drain.ts';
import { evictAll } from '../evictions.ts';
import { HOLD } from '../hold.ts';
import { withNodeFindings } from '../node-findings.ts';
import { refusedEvictionsIn } from '../obstacles.ts';
import { evictionOrderOf } from '../order.ts';
import type { NodeSnapshot } from '../snapshot.ts';
import { describeObstacle, type DrainOptions } from '../step.ts';
import { replacementWarningsFor, warningsFor } from '../warnings.ts';
import { requireFreeOfRuns } from './exec-liveness.ts';
import { describeResumption, planExec, type ExecPlan } from './exec-plan.ts';
import { holdSetupOf, type HoldSetup } from './hold-setup.ts';
import {
  chosenSnapshots,
  namesOf,
  READS_AT_ONCE,
  requireKnown,
  requireReadableState,
  type NodeOptions,
} from './nodes.ts';
import { drainClientsFor, type Run } from './run-steps.ts';

export interface DrainCommand extends NodeOptions {
  keep: string[];
  exec?: string;
}

/** What a `drain` command would do, and what the operator should know before it begins. */
export interface DrainPlan {
  /** The nodes to drain. With `--exec`, those on which the command already ran are left out. */
  snapshots: NodeSnapshot[];
  exec: ExecPlan | undefined;
  options: DrainOptions;
  hold: HoldSetup;
  warnings: string[];
  lacksRoom: boolean;
  /** The evictions that the options do not allow. While there is one, no node is changed. */
  refusals: string[];
}

const NO_ROOM = 'No schedulable node would remain, so the evicted pods would stay Pending.';

async function warningsOn(
  api: KubernetesApi,
  snapshots: readonly NodeSnapshot[],
  options: DrainOptions,
  isBrief: boolean,
): Promise<Set<string>> {
  const warnings = await pLimit(READS_AT_ONCE).map(snapshots, async (snapshot) => [
    ...(await replacementWarningsFor(snapshot, options, drainClientsFor(api))),
    ...warningsFor(snapshot, options, isBrief),
  ]);
  return new Set(warnings.flat());
}

/** Reads the chosen nodes and checks the request against them. It changes nothing. */
export async function planDrain(
  run: Run,
  names: readonly string[],
  request: DrainCommand,
  asked: DrainOptions,
): Promise<DrainPlan> {
  const { api } = run;
  const exec = request.exec === undefined ? undefined : await planExec(run, names, request.exec, request);
  const chosen = exec
    ? [...exec.done, ...exec.ran, ...exec.waiting, ...exec.joined]
    : await chosenSnapshots(api, names, request);
  for (const snapshot of chosen) {
    requireReadableState(snapshot, request);
    requireKnown('--keep', request.keep, snapshot);
    requireKnown('--allow-loss', request.allowLoss, snapshot);
    if (!exec) await requireFreeOfRuns(snapshot, run);
  }
  const snapshots = exec?.waiting ?? chosen;

  // A run whose nodes have all gone has none to probe, and any valid name will do.
  const hold = await holdSetupOf(api, chosen[0]?.node.name ?? HOLD);
  const options = { ...asked, mayLackHold: hold.kind === 'doubtful' };
  const nodes = snapshots.map(({ node }) => node);
  const fleet = await api.list(paths.nodes(), {}, compactNode, { schema: nodeList });
  const lacksRoom = leavesNoRoom(nodes, exec ? request.parallel : Infinity, fleet);
  const warnings = [
    ...(hold.kind === 'doubtful' ? [`the hold cannot be relied on, because ${hold.because}.`] : []),
    ...(await warningsOn(api, snapshots, options, !request.dryRun && !request.verbose)),
    ...(lacksRoom ? [NO_ROOM] : []),
  ];
  const refused = snapshots.flatMap((snapshot) =>
    refusedEvictionsIn(evictionOrderOf(snapshot, options).waves, snapshot, options),
  );
  return { snapshots, exec, options, hold, warnings, lacksRoom, refusals: [...new Set(refused.map(describeObstacle))] };
}

/** The steps of one node's drain, and what the API server says to a rehearsal of each eviction. */
async function rehearseOn(
  api: KubernetesApi,
  snapshot: NodeSnapshot,
  options: DrainOptions,
  afterwards: readonly string[],
): Promise<string[]> {
  const { waves, staticPods, keptPods } = evictionOrderOf(snapshot, options);
  const steps = waves.map(({ name, pods }) => `evict ${name}: ${pods.map(podId).join(', ')}`);
  const holdAt = waves.findIndex(needsHold);
  steps.splice(holdAt < 0 ? waves.length : holdAt, 0, 'hold the node');
  const leaving = waves.flatMap(({ pods }) => pods).filter(isLive);
  const { refusals } = await evictAll(api, leaving, { dryRun: true });
  const obstacles = await withNodeFindings(refusals, snapshot, options, drainClientsFor(api));
  return [
    snapshot.node.name,
    ...['cordon, and opt out of scale-down', ...steps, ...afterwards].map((step, at) => `  ${at + 1}. ${step}`),
    ...Object.entries({ static: staticPods, kept: keptPods }).flatMap(([why, pods]) =>
      pods.length > 0 ? `  stays (${why}): ${pods.join(', ')}` : [],
    ),
    ...obstacles.map(
      (each) => `  ${refusals.includes(each) ? 'would be blocked by' : 'has a finding for'} ${describeObstacle(each)}`,
    ),
  ];
}

/** The lines of a dry run. */
export async function rehearse(api: KubernetesApi, { snapshots, exec, options, hold }: DrainPlan): Promise<string[]> {
  const afterwards = exec ? ['run the command', 'undrain'] : [];
  const steps = await pLimit(READS_AT_ONCE).map(snapshots, (snapshot) =>
    rehearseOn(api, snapshot, options, afterwards),
  );
  return [
    ...(hold.kind === 'installable' ? [`The admission policy ${HOLD} would be installed.`] : []),
    ...(exec ? describeResumption(exec) : []),
    ...namesOf(exec?.ran ?? []).map((name) => `The command already ran on ${name}. It would only be undrained.`),
    ...steps.flat(),
  ];
}

const isSchedulable = (node: Node) => isReady(node) && !node.cordoned && !node.held;
const hardTaintsOf = ({ taints }: Node) =>
  taints.filter(({ effect }) => effect !== 'PreferNoSchedule').map(describeTaint);

/**
 * Whether taking `atOnce` of the chosen nodes out of service leaves no node for their pods. A node does not count if it
 * has a taint that the chosen ones lack, as a control plane does.
 */
export function leavesNoRoom(chosen: readonly Node[], atOnce: number, all: readonly Node[]): boolean {
  const serving = chosen.filter(isSchedulable);
  if (serving.length === 0) return false;
  const tolerated = new Set(serving.flatMap(hardTaintsOf));
  const usable = all.filter((node) => isSchedulable(node) && hardTaintsOf(node).every((taint) => tolerated.has(taint)));
  return usable.length <= Math.min(atOnce, serving.length);
}
