// What `drain --exec` checks of its finished nodes before it takes another out of service, and before it reports success.

import { timestamp } from '../../base/time.ts';
import { someOf } from '../../base/wording.ts';
import { jobChecksOf } from '../../coverage/degradation/index.ts';
import { Fleet, type Placement } from '../../coverage/fleet.ts';
import type { Node } from '../../coverage/model.ts';
import { phaseOfTaint } from '../../coverage/passing-taints.ts';
import { placementProofOf } from '../../coverage/pod-proof.ts';
import { isLive, isLost, isReady } from '../../coverage/predicates.ts';
import type { JudgingSettings } from '../../coverage/rule.ts';
import { isCovered, isCritical } from '../../coverage/service.ts';
import { CORDON } from '../../coverage/taints.ts';
import type { KubernetesApi } from '../../kubernetes/api.ts';
import { compactDaemonSet } from '../../kubernetes/compact/daemonset.ts';
import { paths } from '../../kubernetes/paths.ts';
import { LiveCluster } from '../../kubernetes/reader.ts';
import type { ExecProgress } from '../exec-progress.ts';
import { lasting } from '../obstacles.ts';
import { criticalLossesSince } from '../removed-daemons.ts';
import type { NodeSnapshot } from '../snapshot.ts';
import { waitingFor, type DrainObstacle, type UndrainOptions } from '../step.ts';
import { unreadiness } from '../undrain.ts';
import { expectedIn, expectedOn, unprovenOn } from '../unproven.ts';
import { drainClientsFor, repeat, reportStop, type Run } from './run-steps.ts';
import { withinUndrainTimeout } from './undrain.ts';

export interface FinishedNode extends Pick<ExecProgress, 'ranAt' | 'excused' | 'served'> {
  name: string;
  uid: string;
  /** When this process began to watch it. A restart before that counts only until the pod has proved itself again. */
  since: number;
}

export const servingOn = (snapshot: NodeSnapshot, settings: JudgingSettings): string[] =>
  expectedOn(snapshot, settings)
    .filter(isCovered)
    .map(({ daemonSetId }) => daemonSetId);

/** Beyond this, one list of every pod is cheaper than a list for each node. */
const MOST_SINGLE_READS = 25;

/** Someone else is taking it out of service, so its daemons say nothing of the command. */
const isLeaving = ({ deletedAt, drain, held, ignored, taints }: Node, settings: JudgingSettings) =>
  deletedAt !== undefined ||
  drain !== undefined ||
  held ||
  ignored ||
  taints.some((taint) => taint.key !== CORDON.key && phaseOfTaint(taint, settings) === 'leaving');

/** Its undrain waited for it. Of a node that 0.2.0 finished, that is known only for the critical daemons. */
function wasSound(
  { daemonSet }: Placement,
  { ranAt, excused = [], served = [] }: FinishedNode,
  settings: JudgingSettings,
): boolean {
  if (!daemonSet) return false;
  if (ranAt === undefined) return isCritical(daemonSet, settings);
  return (daemonSet.createdAt <= ranAt || served.includes(daemonSet.id)) && !excused.includes(daemonSet.id);
}

const restartedAt = ({ pods }: Placement) =>
  Math.max(0, ...pods.filter(isLive).map(({ restarts }) => restarts?.lastStartedAt ?? 0));
const hasCrashed = ({ pods }: Placement) => pods.some((pod) => isLive(pod) && pod.restarts !== undefined);

/** A crash is final. Anything else may be a rollout, or a machine that is being terminated, and is waited for. */
async function troubleOn(
  finished: FinishedNode,
  fleet: Fleet,
  options: UndrainOptions,
  run: Run,
): Promise<DrainObstacle[]> {
  const { settings } = options;
  const node = fleet.node(finished.name);
  if (node?.uid !== finished.uid || isLeaving(node, settings)) return [];
  if (isLost(node)) return [unreadiness(node)];

  const clients = drainClientsFor(run.api);
  const proofOf = (placement: Placement) => placementProofOf(placement, { settings, now: clients.now() }).kind;
  const on = (daemonSetId: string) => `${daemonSetId} on ${node.name}`;
  const doubtful = expectedIn(fleet, node.name, settings)
    .filter((placement) => wasSound(placement, finished, settings))
    .filter((placement) => proofOf(placement) !== 'proven' || restartedAt(placement) > finished.since);
  // Between two crashes a pod is Ready, and no rule may have anything to say of it.
  const restarted = doubtful.filter((placement) => hasCrashed(placement) && proofOf(placement) !== 'not-serving');
  const failing = doubtful.filter((placement) => !restarted.includes(placement));
  const crashed = failing.filter(hasCrashed).map(({ daemonSetId }) => daemonSetId);
  // A daemon that a label or a taint now keeps off is no longer expected, so only the record shows that it is lost.
  const { daemonSets } = fleet.view;
  const pods = daemonSets.flatMap(({ id }) => fleet.placement(id, node.name).pods);
  const baseline = { essential: finished.served, failing: finished.excused };
  const losses = criticalLossesSince(baseline, { node, pods, daemonSets }, options);
  return [
    ...(isReady(node) ? [] : [unreadiness(node)]),
    ...losses.map((loss) => ({ ...loss, subject: on(loss.subject) })),
    ...restarted.map((each) =>
      lasting(on(each.daemonSetId), `it crashed, and was restarted at ${timestamp(restartedAt(each))}`),
    ),
    ...(await unprovenOn(node.name, failing, {}, settings, clients)).map((each) =>
      crashed.includes(each.subject) ? lasting(on(each.subject), each.because) : { ...each, subject: on(each.subject) },
    ),
  ];
}

async function fleetWith(names: readonly string[], api: KubernetesApi): Promise<Fleet> {
  const cluster = new LiveCluster(api);
  if (names.length > MOST_SINGLE_READS) return new Fleet(await cluster.readFleet());
  const daemonSets = await api.list(paths.daemonSets(), {}, compactDaemonSet);
  const checked = daemonSets.filter((daemonSet) => jobChecksOf(daemonSet).length > 0).map(({ id }) => id);
  return new Fleet(await cluster.readNodes(names, checked));
}

/** True once the finished nodes serve as they did when they were restored. */
export async function stillServe(
  finished: readonly FinishedNode[],
  options: UndrainOptions,
  run: Run,
): Promise<boolean> {
  if (finished.length === 0) return true;
  let troubled: string[] = [];
  const outcome = await repeat<{ kind: 'done' }>('the finished nodes', withinUndrainTimeout(run), async () => {
    // Other turns add to the list while this one reads.
    const nodes = [...finished];
    const names = nodes.map(({ name }) => name);
    const fleet = await fleetWith(names, run.api);
    const found = new Map<string, DrainObstacle[]>();
    for (const node of nodes) found.set(node.name, await troubleOn(node, fleet, options, run));
    troubled = names.filter((name) => found.get(name)?.length);
    return troubled.length > 0 ? waitingFor([...found.values()].flat()) : { kind: 'done' };
  });
  if (outcome.kind === 'done') return true;
  const headline =
    troubled.length > 0
      ? `The run stops, because finished nodes no longer serve: ${someOf(troubled)}. Repair them, and run it again.`
      : 'The finished nodes could not be checked.';
  reportStop(headline, outcome, run);
  return false;
}
