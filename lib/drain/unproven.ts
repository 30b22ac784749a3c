import { SECOND_MS, timestamp } from '../base/time.ts';
import { jobChecksOf } from '../coverage/degradation/index.ts';
import { isSettling, placementId, type Fault } from '../coverage/fault.ts';
import { Fleet, type Placement } from '../coverage/fleet.ts';
import { judge } from '../coverage/judge.ts';
import type { ClusterView } from '../coverage/model.ts';
import { longestCrashRunOf, placementProofOf, type PodProof } from '../coverage/pod-proof.ts';
import type { JudgingSettings } from '../coverage/rule.ts';
import { lacksService } from '../coverage/service.ts';
import { describeTaint } from '../coverage/taints.ts';
import type { NodeSnapshot } from './snapshot.ts';
import { stateOf } from './state.ts';
import type { DrainReaders, DrainObstacle } from './step.ts';

/** For each DaemonSet, the longest run on this node that was seen to end in a crash, in milliseconds. */
export type CrashRuns = Record<string, number>;

/** The placements of the DaemonSets that are meant to serve the node. */
export const expectedIn = (fleet: Fleet, nodeName: string, settings: JudgingSettings): Placement[] =>
  fleet.view.daemonSets
    .filter(({ ignored, isDrill }) => !ignored && !isDrill)
    .map(({ id }) => fleet.placement(id, nodeName))
    .filter((placement) => lacksService({ ...placement, pods: [] }, settings));

export const expectedOn = ({ node, pods, daemonSets }: NodeSnapshot, settings: JudgingSettings): Placement[] =>
  expectedIn(new Fleet({ onlyNodes: [node.name], nodes: [node], pods, daemonSets }), node.name, settings);

/** A pod's status holds only its last run, so whoever looks more than once keeps this and passes it back in. */
export function crashRunsOn(snapshot: NodeSnapshot, settings: JudgingSettings, seen: CrashRuns = {}): CrashRuns {
  const earlier = { ...stateOf(snapshot.raw)?.before.crashRuns, ...seen };
  return Object.fromEntries(
    expectedOn(snapshot, settings)
      .map(({ daemonSetId, pods }) => [daemonSetId, longestCrashRunOf(pods, settings, earlier[daemonSetId])] as const)
      .filter(([, ms]) => ms > 0),
  );
}

/** A sound pod passes through these as it is created, waits out the hold's last refusal, is scheduled and starts. */
const STARTING_CAUSES = [
  'missing/controller-stale',
  'unscheduled/scheduler-silent',
  'unscheduled/other',
  'unready/not-ready',
];
const STARTING_MS = 30 * SECOND_MS;

const isOnlyStarting = (fault: Fault, now: number) =>
  STARTING_CAUSES.includes(`${fault.rule}/${fault.cause}`) && isSettling(fault, now) && now < fault.since + STARTING_MS;

function causeOf(
  { eligibility, pods }: Placement,
  proof: PodProof,
  fault: Fault | undefined,
  hasCrashed: boolean,
): string {
  if (proof.kind === 'proving') {
    const ready = hasCrashed ? 'Ready after a crash' : 'Ready';
    return `unproven: its pod is ${ready}, and must stay so without a restart until ${timestamp(proof.provenAt)}`;
  }
  if (eligibility?.kind === 'tainted') return `it is kept off by ${eligibility.taints.map(describeTaint).join(', ')}`;
  if (fault) return [`${fault.rule}/${fault.cause}: ${fault.summary}`, ...fault.evidence].join(' ');
  if (pods.length === 0) return 'it has no pod there yet';
  return hasCrashed ? 'its pod is not Ready after a crash' : 'its pod is not Ready';
}

/** A snapshot holds neither the CSINode nor the other nodes, which may show that a Ready pod does not do its job. */
export async function withDegradations(
  nodeName: string,
  placements: readonly Placement[],
  cluster: DrainReaders['cluster'],
): Promise<{ placements: readonly Placement[]; view?: ClusterView }> {
  const checked = placements.filter(({ daemonSet }) => daemonSet && jobChecksOf(daemonSet).length > 0);
  if (checked.length === 0) return { placements };
  const view = await cluster.readNodes(
    [nodeName],
    checked.map(({ daemonSetId }) => daemonSetId),
  );
  const fleet = new Fleet(view);
  const degradationOf = (each: Placement) =>
    fleet.placement(each.daemonSetId, nodeName).degradation ?? each.degradation;
  return { view, placements: placements.map((each) => ({ ...each, degradation: degradationOf(each) })) };
}

/** The awaited daemons that have not proved themselves, each with its cause. */
export async function unprovenOn(
  nodeName: string,
  awaited: readonly Placement[],
  crashRuns: CrashRuns,
  settings: JudgingSettings,
  { cluster, now }: DrainReaders,
): Promise<DrainObstacle[]> {
  const { placements, view } = await withDegradations(nodeName, awaited, cluster);
  const unproven = placements
    .map((placement) => {
      const proof = placementProofOf(placement, { settings, now: now() }, crashRuns[placement.daemonSetId]);
      return { placement, proof };
    })
    .filter(({ proof }) => proof.kind !== 'proven');
  // A snapshot holds neither the pods that are still unbound nor the controller's Events.
  const needsCauses = unproven.some(({ proof }) => proof.kind === 'not-serving');
  const faults = needsCauses ? judge(view ?? (await cluster.readNodes([nodeName])), settings, now()).faults : [];
  return unproven.map(({ placement, proof }) => {
    const fault = faults.find(
      (each) => each.id === placementId(placement.daemonSetId, nodeName) && !isOnlyStarting(each, now()),
    );
    const hasCrashed = placement.daemonSetId in crashRuns;
    const because = causeOf(placement, proof, fault, hasCrashed);
    const isStarting = !fault && !hasCrashed && placement.eligibility?.kind !== 'tainted';
    return { subject: placement.daemonSetId, because, outlook: 'uncertain', isStarting };
  });
}
