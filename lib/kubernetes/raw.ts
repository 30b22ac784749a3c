import type {
  CoreV1Event,
  V1ControllerRevision,
  V1DaemonSet,
  V1Node,
  V1ObjectMeta,
  V1Pod,
  V1PodSpec,
  V1Status,
} from '@kubernetes/client-node';

/** An object as it crosses the wire. The client's types describe it after deserialisation, with times as Dates. */
export type Raw<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Raw<Item>[]
    : T extends object
      ? { [K in keyof T as Exclude<K, Unread>]: Raw<T[K]> }
      : T;

/** An abridged list lacks these, so code that read them would take them for empty. */
type Unread = 'env' | 'volumeMounts';

export type RawMetadata = Raw<V1ObjectMeta>;
export type RawNode = Raw<V1Node>;
export type RawDaemonSet = Raw<V1DaemonSet>;
export type RawPod = Raw<V1Pod>;
export type RawPodSpec = Raw<V1PodSpec>;
export type RawRevision = Raw<V1ControllerRevision>;
export type RawEvent = Raw<CoreV1Event>;
export type RawStatus = Raw<V1Status>;

export interface RawList {
  metadata?: { resourceVersion?: string; continue?: string; remainingItemCount?: number };
  items: unknown[] | null;
}
