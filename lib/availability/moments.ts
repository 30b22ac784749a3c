// When something changed between two observations: by the objects where they say so, and otherwise by the hints.

import { latest, MINUTE_MS, SECOND_MS } from '../base/time.ts';
import type { Placement } from '../coverage/fleet.ts';
import type { Node, Pod } from '../coverage/model.ts';
import { isLost, isRuntimeDown, isServing, isUserWorkload } from '../coverage/predicates.ts';

/** A hint from the forwarder: when it was sent, and the node or the DaemonSet that it named, or both for a pod. */
export interface HintedChange {
  at: number;
  node?: string;
  daemonSet?: string;
  isDeletion?: boolean;
}

/** The time since a node was last observed, and the hints that prompted this observation. */
export interface Interval {
  seenAt: number;
  /** When this observation began, and when its reads had ended. What it shows may date from between the two. */
  now: number;
  readAt: number;
  changes: readonly HintedChange[];
  /** This same Node was there at `seenAt`. */
  hadNode?: boolean;
}

/** A kubelet reports a change a moment after the time that it gives it, which is also cut down to whole seconds. */
const REPORT_LAG_MS = 5 * SECOND_MS;
/** The pods of a deleted Node are collected within this time. */
const COLLECTION_MS = MINUTE_MS;

export const within = ({ seenAt, readAt }: Interval, at: number): number => Math.min(Math.max(at, seenAt), readAt);

const isNew = ({ seenAt }: Pick<Interval, 'seenAt'>, at: number | undefined): at is number =>
  at !== undefined && at >= seenAt - REPORT_LAG_MS;

const earliest = (times: readonly (number | undefined)[]): number | undefined =>
  times.filter((at) => at !== undefined).sort((a, b) => a - b)[0];

const earliestNew = (interval: Pick<Interval, 'seenAt'>, times: readonly (number | undefined)[]) =>
  earliest(times.filter((at) => isNew(interval, at)));

export function hintedAt(
  { daemonSetId, nodeName }: Placement,
  interval: Pick<Interval, 'seenAt' | 'changes'>,
): number | undefined {
  const isAbout = ({ node = nodeName, daemonSet = daemonSetId }: HintedChange) =>
    node === nodeName && daemonSet === daemonSetId;
  return earliestNew(
    interval,
    interval.changes.filter(isAbout).map(({ at }) => at),
  );
}

export const readyAtOf = ({ pods }: Placement): number | undefined =>
  earliest(pods.filter(isServing).map(({ ready, createdAt }) => ready?.since ?? createdAt));

/** A pod that has read Ready all along, as between two crashes, serves from when it is seen to. */
export function servedFrom(placement: Placement, interval: Interval): number {
  const readyAt = readyAtOf(placement);
  const at = isNew(interval, readyAt) ? readyAt : earliestNew(interval, [placement.node?.ready?.since]);
  return at ?? interval.now;
}

const unreadyAt = ({ ready }: Pod) => (ready?.status === 'True' ? undefined : ready?.since);

/** When the pod that served at the last observation stopped. Its DaemonSet replaces it at once, unless that went too. */
export function stoppedAt(placement: Placement, interval: Interval): number | undefined {
  const { daemonSet, node, pods, leftovers } = placement;
  const isRecreated = daemonSet !== undefined && daemonSet.createdAt > interval.seenAt;
  const successors = isRecreated ? pods.filter(({ createdAt }) => createdAt >= daemonSet.createdAt) : [];
  const ofPods = [...pods, ...leftovers]
    .filter((pod) => !successors.includes(pod))
    .flatMap((pod) => [pod.createdAt, pod.deletedAt, unreadyAt(pod)]);
  const ofNode = node && (isLost(node) || isRuntimeDown(node)) ? node.ready?.since : undefined;
  return earliestNew(interval, [...ofPods, ofNode]);
}

/** When a DaemonSet came to be wanted on a node where it was not. */
export function wantedFrom(placement: Placement, interval: Interval): number {
  const { daemonSet, node, pods } = placement;
  const createdAt = latest(0, daemonSet?.createdAt, interval.hadNode ? undefined : node?.createdAt);
  if (isNew(interval, createdAt)) return createdAt;
  return earliest(pods.map((pod) => pod.createdAt)) ?? hintedAt(placement, interval) ?? interval.now;
}

export const isNodeDeletion = ({ isDeletion, daemonSet }: HintedChange): boolean =>
  isDeletion === true && daemonSet === undefined;

/** A Node that has gone still existed `at`, and had gone by `noticedAt`. Only the hint of its deletion makes them meet. */
export function departureOf(name: string, interval: Interval): { at: number; noticedAt: number } {
  const existedAt = ({ at, daemonSet }: HintedChange) => (daemonSet === undefined ? at : at - COLLECTION_MS);
  // A hint that the forwarder had to hold back bears the time of its sending, when the Node may be long gone.
  const changes = interval.changes.filter(
    (each) => each.node === name && existedAt(each) <= interval.readAt + REPORT_LAG_MS,
  );
  const at = within(interval, latest(0, ...changes.map(existedAt)));
  const isExact = changes.some((change) => isNodeDeletion(change) && isNew(interval, change.at));
  return { at, noticedAt: isExact ? at : latest(at, interval.now) };
}

/** Whether a node with these pods runs a workload that is not about to go. */
export function staysBusy(pods: readonly Pod[], now: number): boolean {
  const isEnding = ({ deleteBy = Infinity }: Pod) => deleteBy >= now && deleteBy <= now + MINUTE_MS;
  return !pods.filter(isUserWorkload).every(isEnding);
}

/** A pod that is waiting for its node is created before it. */
export const workloadsFrom = (workloads: readonly Pod[], node: Node): number | undefined =>
  earliest(
    workloads.map(({ createdAt, startedAt, ready }) =>
      latest(createdAt, node.createdAt, startedAt ?? (ready?.status === 'True' ? ready.since : undefined)),
    ),
  );
