// The numbers here, in node.ts and in pod.ts are those of Kubernetes' generated.proto files, where they never change.
import {
  always,
  boolean,
  integer,
  map,
  message,
  optional,
  repeated,
  shared,
  string,
  time,
  trimmable,
  type Decoded,
} from './schema.ts';

export const typeMeta = message({ kind: optional(2, string) });

export const listMeta = message({ resourceVersion: optional(2, string), continue: optional(3, string) });

const ownerReference = message({
  kind: always(1, string),
  name: always(3, string),
  uid: always(4, string),
  apiVersion: trimmable(5, string),
  controller: optional(6, boolean),
});

const metadataFields = {
  name: optional(1, string),
  namespace: shared(optional(3, string)),
  uid: optional(5, string),
  resourceVersion: optional(6, string),
  creationTimestamp: optional(8, time),
  deletionTimestamp: optional(9, time),
  deletionGracePeriodSeconds: optional(10, integer),
  labels: map(11, string),
  annotations: map(12, string),
  ownerReferences: shared(repeated(13, ownerReference)),
  finalizers: repeated(14, string),
};

export const objectMeta = message(metadataFields);

/** With the API server's time of each writer's last change. Most dumps lack these, and no check of a dump covers them. */
export const metaWithWriters = message({
  ...metadataFields,
  managedFields: repeated(17, message({ manager: shared(optional(1, string)), time: optional(4, time) })),
});

/** Label selectors and node selectors number these fields alike. */
export const requirement = message({
  key: shared(always(1, string)),
  operator: shared(always(2, string)),
  values: repeated(3, string),
});

export const labelSelector = message({ matchLabels: map(1, string), matchExpressions: repeated(2, requirement) });

/** A pod's conditions and a node's number these fields alike. */
export const condition = message({
  type: shared(always(1, string)),
  status: shared(always(2, string)),
  lastTransitionTime: optional(4, time),
  reason: shared(optional(5, string)),
  message: shared(optional(6, string)),
});

export const status = message({
  message: optional(3, string),
  details: optional(
    5,
    message({
      causes: repeated(4, message({ message: optional(2, string) })),
      retryAfterSeconds: optional(5, integer),
    }),
  ),
  code: optional(6, integer),
});

export type MetadataFields = Decoded<typeof objectMeta>;
export type ConditionFields = Decoded<typeof condition>;
export type ListMetadata = Decoded<typeof listMeta>;
export type StatusFields = Decoded<typeof status>;
