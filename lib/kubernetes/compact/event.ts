import { marks } from '../../coverage/marks.ts';
import type { ClusterView, CreateEvent, FailedPodEvent, Lift, PodEvent } from '../../coverage/model.ts';
import type { RawEvent } from '../raw.ts';
import { messageFrom, timeOf } from './common.ts';

export type KeptEvent = CreateEvent | FailedPodEvent | PodEvent | Lift;

const FAILED_POD = /Found failed daemon pod \S+ on node (\S+),/;
const CONTAINER_PATH = /^spec\.\w+\{(.+)\}$/;
const PROBE_KILL = /failed (liveness|startup) probe/;

export const lastTimeOf = ({ series, lastTimestamp, eventTime, metadata }: RawEvent): number =>
  timeOf(series?.lastObservedTime ?? lastTimestamp ?? eventTime ?? metadata.creationTimestamp) ?? 0;

export function compactCreateEvent(event: RawEvent): CreateEvent | undefined {
  const { involvedObject, reason, message } = event;
  if (involvedObject.kind !== 'DaemonSet' || (reason !== 'FailedCreate' && reason !== 'SuccessfulCreate')) {
    return undefined;
  }
  return {
    daemonSetUid: involvedObject.uid ?? '',
    succeeded: reason === 'SuccessfulCreate',
    at: lastTimeOf(event),
    message: message ?? '',
  };
}

function compactFailedPodEvent(event: RawEvent): FailedPodEvent | undefined {
  const { involvedObject, reason, message } = event;
  if (involvedObject.kind !== 'DaemonSet' || reason !== 'FailedDaemonPod') return undefined;
  const [, node] = FAILED_POD.exec(message ?? '') ?? [];
  // An Event that combines several names only the last node, so its first time and count may be those of others.
  return node === undefined ? undefined : { daemonSetUid: involvedObject.uid ?? '', node, at: lastTimeOf(event) };
}

export function compactPodEvent(event: RawEvent): PodEvent | undefined {
  const { involvedObject, type, reason, message, count, series } = event;
  if (involvedObject.kind !== 'Pod' || !involvedObject.uid || !reason) return undefined;
  // These two only repeat the pod's status.
  if (reason === 'BackOff' || reason === 'FailedScheduling') return undefined;
  if (type !== 'Warning' && !(reason === 'Killing' && PROBE_KILL.test(message ?? ''))) return undefined;
  return {
    podUid: involvedObject.uid,
    container: CONTAINER_PATH.exec(involvedObject.fieldPath ?? '')?.[1],
    reason,
    message: messageFrom(message) ?? '',
    count: series?.count ?? count ?? 1,
    at: lastTimeOf(event),
  };
}

const OPENERS: readonly Lift['by'][] = ['lifter', 'pipeline', 'operator'];

/** One whose mark cannot be read counts as none. */
export function compactLift(event: RawEvent): Lift | undefined {
  const [text, nodeUid] = [event.metadata.annotations?.[marks.lift], event.involvedObject.uid];
  if (text === undefined || !nodeUid) return undefined;
  try {
    const { version, without, ...mark } = JSON.parse(text) as { version: unknown; by: unknown; without: unknown[] };
    const by = OPENERS.find((each) => each === mark.by);
    return version === 1 && by ? { nodeUid, at: lastTimeOf(event), by, without: without.map(String) } : undefined;
  } catch {
    return undefined;
  }
}

export const compactEvent = (event: RawEvent): KeptEvent | undefined =>
  compactCreateEvent(event) ?? compactFailedPodEvent(event) ?? compactPodEvent(event) ?? compactLift(event);

export const eventsByKind = (
  events: readonly KeptEvent[] | undefined,
): Pick<ClusterView, 'createEvents' | 'failedPodEvents' | 'podEvents' | 'lifts'> => ({
  createEvents: events?.filter((event) => 'succeeded' in event),
  failedPodEvents: events?.filter((event) => 'node' in event),
  podEvents: events?.filter((event) => 'podUid' in event),
  lifts: events?.filter((event) => 'nodeUid' in event),
});
