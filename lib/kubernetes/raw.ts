import type {
  CoreV1Event,
  V1ControllerRevision,
  V1DaemonSet,
  V1Node,
  V1ObjectMeta,
  V1PersistentVolume,
  V1PersistentVolumeClaim,
  V1Pod,
  V1PodSpec,
  V1Status,
} from '@kubernetes/client-node';

/** A whole object, as JSON has it. The client's types describe it after deserialisation, with times as Dates. */
export type Raw<T> = T extends Date
  ? string
  : T extends (infer Item)[]
    ? Raw<Item>[]
    : T extends object
      ? { [K in keyof T]: Raw<T[K]> }
      : T;

export type RawMetadata = Raw<V1ObjectMeta>;
export type RawNode = Raw<V1Node>;
export type RawDaemonSet = Raw<V1DaemonSet>;
export type RawPod = Raw<V1Pod>;
export type RawPodSpec = Raw<V1PodSpec>;
export type RawRevision = Raw<V1ControllerRevision>;
export type RawVolume = Raw<V1PersistentVolume>;
export type RawClaim = Raw<V1PersistentVolumeClaim>;
export type RawEvent = Raw<CoreV1Event>;
export type RawStatus = Raw<V1Status>;
