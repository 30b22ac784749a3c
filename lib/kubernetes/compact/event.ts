import type { ClusterView, CreateEvent, FailedPodEvent, PodEvent } from '../../coverage/model.ts';
import type { RawEvent } from '../raw.ts';
import { messageFrom, timeOf } from './common.ts';

export type KeptEvent = CreateEvent | FailedPodEvent | PodEvent;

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

export const compactEvent = (event: RawEvent): KeptEvent | undefined =>
  compactCreateEvent(event) ?? compactFailedPodEvent(event) ?? compactPodEvent(event);

export const eventsByKind = (
  events: readonly KeptEvent[] | undefined,
): Pick<ClusterView, 'createEvents' | 'failedPodEvents' | 'podEvents'> => ({
  createEvents: events?.filter((event) => 'succeeded' in event),
  failedPodEvents: events?.filter((event) => 'node' in event),
  podEvents: events?.filter((event) => 'podUid' in event),
});
