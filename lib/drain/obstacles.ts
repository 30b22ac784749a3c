import { timestamp } from '../base/time.ts';
import { eligibilityOf, mismatchOf } from '../coverage/eligibility.ts';
import { Fleet } from '../coverage/fleet.ts';
import { marks } from '../coverage/marks.ts';
import type { DaemonSet, Node, Taint, Toleration } from '../coverage/model.ts';
import { lastingAmong } from '../coverage/passing-taints.ts';
import { daemonSetIdOf, isFinished, isLive, isLost, podId } from '../coverage/predicates.ts';
import { isRequiredOn } from '../coverage/required.ts';
import type { JudgingSettings } from '../coverage/rule.ts';
import { isEssential } from '../coverage/strays.ts';
import { CORDON, untolerated } from '../coverage/taints.ts';
import { readCreateEvents } from '../kubernetes/reader.ts';
import { misnamedInKeep } from '../safety/guards.ts';
import { checkReplacement } from '../safety/replacement.ts';
import { isDaemon, type Wave } from './order.ts';
import type { DrainPod, NodeSnapshot } from './snapshot.ts';
import type { DrainObstacle, DrainOptions, DrainReaders } from './step.ts';

const HELD: Taint = { key: marks.held, value: '', effect: 'NoSchedule' };

export const lasting = (subject: string, because: string): DrainObstacle => ({ subject, because, outlook: 'lasting' });

export const ignoresCordon = ({ constraints }: DrainPod): boolean =>
  untolerated([CORDON], constraints.tolerations).length === 0;

export const ignoresHeldTaint = (tolerations: readonly Toleration[]): boolean =>
  untolerated([HELD], tolerations).length === 0;

/** Like kubectl, it refuses to evict a pod that no controller would replace, or whose emptyDir data would be lost. */
function lossesIn(waves: readonly Wave[], { force, deleteEmptyDirData }: DrainOptions): DrainObstacle[] {
  const atRisk = waves.flatMap(({ pods }) => pods).filter((pod) => !isDaemon(pod) && isLive(pod));
  const unmanaged = force ? [] : atRisk.filter(({ owner }) => !owner);
  const withData = deleteEmptyDirData ? [] : atRisk.filter(({ hasEmptyDir }) => hasEmptyDir);
  return [
    ...unmanaged.map((pod) =>
      lasting(podId(pod), 'no controller would replace it (see --force, or the setting drain.force)'),
    ),
    ...withData.map((pod) =>
      lasting(
        podId(pod),
        'its emptyDir data would be lost (see --delete-emptydir-data, or the setting drain.deleteEmptyDirData)',
      ),
    ),
  ];
}

/** What keeps a drain from evicting anything at all. */
export function refusedEvictionsIn(
  waves: readonly Wave[],
  { daemonSets }: NodeSnapshot,
  options: DrainOptions,
): DrainObstacle[] {
  const evicted = waves.flatMap(({ pods }) => pods.flatMap((pod) => daemonSetIdOf(pod) ?? []));
  const misnamed = misnamedInKeep(
    options.keep,
    evicted,
    daemonSets.map(({ id }) => id),
  );
  return [
    ...lossesIn(waves, options),
    ...(misnamed ? [lasting('a DaemonSet that was meant to be kept', misnamed.because)] : []),
  ];
}

/** Why evicting this pod would only bring another in its place, if it would. */
export function wouldReturn(pod: DrainPod, { daemonSets }: NodeSnapshot, isHeld: boolean): DrainObstacle | undefined {
  if (!pod.owner || (isFinished(pod) && !isDaemon(pod))) return undefined;
  // A replacement is made from today's template, whichever this pod came from.
  const template = daemonSets.find(({ id }) => id === daemonSetIdOf(pod))?.constraints;
  if (template ? template.nodeName === pod.node : pod.pinned) {
    return lasting(podId(pod), 'it would return, because its template sets nodeName, which bypasses the hold');
  }
  return !isHeld && ignoresCordon(pod) && ignoresHeldTaint((template ?? pod.constraints).tolerations)
    ? lasting(podId(pod), 'it would return, because it tolerates the taint and no hold is in force')
    : undefined;
}

/** DaemonSets that have no pod here now, and whose next pod neither the taint nor the hold can keep away. */
export function unstoppableDaemonSets(
  { node, pods, daemonSets }: NodeSnapshot,
  { keep }: DrainOptions,
): DrainObstacle[] {
  const present = new Set(pods.map(daemonSetIdOf));
  return daemonSets
    .filter(({ id, deletedAt }) => !present.has(id) && !keep.includes(id) && deletedAt === undefined)
    .filter(({ constraints }) => constraints.nodeName === node.name && !mismatchOf(constraints, node))
    .filter(({ constraints }) => ignoresHeldTaint(constraints.tolerations))
    .map(({ id }) => lasting(id, 'its pod would return, because its template sets nodeName, which bypasses the hold'));
}

export function terminationOf(pod: DrainPod, { node }: NodeSnapshot, now: number): DrainObstacle {
  const { deleteBy = now, finalizers } = pod;
  const subject = podId(pod);
  if (isLost(node)) return { subject, because: 'it cannot end while the node does not report', outlook: 'uncertain' };
  if (now <= deleteBy) return { subject, because: 'it is shutting down', outlook: 'passing' };
  const because = finalizers
    ? `it is kept by the finalizer ${finalizers.join(' and ')}`
    : `it should have ended by ${timestamp(deleteBy)}, and the kubelet has not confirmed that`;
  return { subject, because, outlook: 'uncertain' };
}

const WAYS_OUT = '(see --keep and --allow-loss, or the settings drain.keep and drain.allowLoss)';

/** A daemon that a lasting taint now keeps off need not return, unless it is essential or required on the node. */
export function shouldReturn(daemonSet: DaemonSet, node: Node, settings: JudgingSettings): boolean {
  if (daemonSet.deletedAt !== undefined) return false;
  const eligibility = eligibilityOf(daemonSet, node);
  if (eligibility.kind !== 'tainted') return eligibility.kind === 'eligible';
  const isNeeded = isEssential(daemonSet, settings) || isRequiredOn(daemonSet, node, settings);
  return isNeeded || lastingAmong(eligibility.taints, settings).length === 0;
}

/** The daemon pods that should return after an undrain, and could not. */
export async function irreplaceableAmong(
  leaving: readonly DrainPod[],
  { node, pods, daemonSets }: NodeSnapshot,
  { settings, allowLoss }: DrainOptions,
  { reader, rehearsePod, now }: DrainReaders,
): Promise<DrainObstacle[]> {
  const removals = leaving.filter(isLive).flatMap((pod) => {
    const daemonSet = daemonSets.find(({ id }) => id === daemonSetIdOf(pod));
    if (!daemonSet || allowLoss.includes(daemonSet.id)) return [];
    return shouldReturn(daemonSet, node, settings) ? { pod, daemonSet, node, byDrain: true } : [];
  });
  if (removals.length === 0) return [];

  const createEvents = await readCreateEvents(reader);
  const fleet = new Fleet({ onlyNodes: [node.name], nodes: [node], pods, daemonSets, createEvents });
  const found = await Promise.all(
    removals.map(async (removal) => {
      const { obstacles } = await checkReplacement(removal, { fleet, settings, now: now(), rehearsePod });
      const because = `it could not return, because ${obstacles.join('; ')} ${WAYS_OUT}`;
      return obstacles.length > 0 ? [lasting(podId(removal.pod), because)] : [];
    }),
  );
  return found.flat();
}
