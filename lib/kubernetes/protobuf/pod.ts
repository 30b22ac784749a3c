import type { ListSchema } from './list.ts';
import { condition, labelSelector, metaWithWriters, requirement } from './meta.ts';
import {
  always,
  anything,
  boolean,
  integer,
  map,
  message,
  optional,
  quantity,
  repeated,
  shared,
  string,
  time,
  trimmable,
  unwrapped,
  type Decoded,
  type Type,
} from './schema.ts';

const resources = message({ limits: map(1, quantity), requests: map(2, quantity) });

const probe = message({
  initialDelaySeconds: optional(2, integer),
  periodSeconds: optional(4, integer),
  failureThreshold: optional(6, integer),
});

export const port = message({
  hostPort: optional(2, integer),
  protocol: optional(4, string),
  hostIP: optional(5, string),
});

export const container = message({
  name: shared(trimmable(1, string)),
  ports: shared(repeated(6, port)),
  resources: shared(optional(8, resources)),
  livenessProbe: shared(optional(10, probe)),
  startupProbe: shared(optional(22, probe)),
  restartPolicy: optional(24, string),
});

/** A volume of any other kind reads as one with no source. */
const volumeSource = message({
  hostPath: optional(1, message({ path: trimmable(1, string) })),
  emptyDir: optional(2, message({ medium: optional(1, string) })),
  secret: optional(6, anything),
  nfs: optional(7, anything),
  downwardAPI: optional(16, anything),
  configMap: optional(19, anything),
  projected: optional(26, anything),
  csi: optional(28, message({ driver: trimmable(1, string) })),
  image: optional(30, anything),
});

const nodeSelectorTerm = message({ matchExpressions: repeated(1, requirement), matchFields: repeated(2, requirement) });

const nodeAffinity = message({
  requiredDuringSchedulingIgnoredDuringExecution: optional(
    1,
    message({ nodeSelectorTerms: repeated(1, nodeSelectorTerm, { isRequired: true }) }),
  ),
});

const podAffinityTerm = message({
  labelSelector: optional(1, labelSelector),
  namespaces: repeated(2, string),
  topologyKey: trimmable(3, string),
  namespaceSelector: optional(4, anything),
});

const podAffinity = message({ requiredDuringSchedulingIgnoredDuringExecution: repeated(1, podAffinityTerm) });

const affinity = message({
  nodeAffinity: optional(1, nodeAffinity),
  podAffinity: optional(2, podAffinity),
  podAntiAffinity: optional(3, podAffinity),
});

export const toleration = message({
  key: optional(1, string),
  operator: optional(2, string),
  value: optional(3, string),
  effect: optional(4, string),
});

export const podSpec = message({
  volumes: shared(repeated(1, unwrapped(2, volumeSource) as Type<VolumeFields>)),
  containers: repeated(2, container),
  nodeSelector: map(7, string),
  nodeName: optional(10, string),
  hostNetwork: optional(11, boolean),
  affinity: optional(18, affinity),
  schedulerName: shared(optional(19, string)),
  initContainers: repeated(20, container),
  tolerations: shared(repeated(22, toleration)),
  priority: optional(25, integer),
  readinessGates: repeated(28, message({ conditionType: trimmable(1, string) })),
  overhead: map(32, quantity),
  topologySpreadConstraints: repeated(33, message({ whenUnsatisfiable: trimmable(3, string) })),
  schedulingGates: repeated(38, anything),
  resourceClaims: repeated(39, anything),
  resources: optional(40, resources),
});

export type PodSpecFields = Decoded<typeof podSpec>;
export type ContainerFields = Decoded<typeof container>;
export type VolumeFields = Decoded<typeof volumeSource>;

const terminated = message({
  exitCode: trimmable(1, integer),
  reason: optional(3, string),
  message: optional(4, string),
  startedAt: optional(5, time),
  finishedAt: optional(6, time),
});

const containerState = message({
  waiting: optional(1, message({ reason: optional(1, string), message: optional(2, string) })),
  running: optional(2, message({ startedAt: optional(1, time) })),
  terminated: optional(3, terminated),
});

const containerStatus = message({
  name: shared(trimmable(1, string)),
  state: optional(2, containerState),
  lastState: optional(3, containerState),
  ready: trimmable(4, boolean),
  restartCount: trimmable(5, integer),
  image: shared(trimmable(6, string)),
  allocatedResources: map(10, quantity),
  resources: shared(optional(11, resources)),
});

const extendedResourceClaimStatus = message({
  requestMappings: repeated(1, message({ resourceName: always(2, string) }), { isRequired: true }),
});

export const podStatus = message({
  phase: shared(optional(1, string)),
  conditions: repeated(2, condition),
  message: optional(3, string),
  reason: optional(4, string),
  startTime: optional(7, time),
  containerStatuses: repeated(8, containerStatus),
  initContainerStatuses: repeated(10, containerStatus),
  nominatedNodeName: optional(11, string),
  resize: optional(14, string),
  extendedResourceClaimStatus: optional(18, extendedResourceClaimStatus),
  allocatedResources: map(19, quantity),
  resources: optional(20, resources),
});

const pod = message({
  metadata: optional(1, metaWithWriters),
  spec: optional(2, podSpec),
  status: optional(3, podStatus),
});

/** All that a list of pods gives. Code that reads any other field does not compile. */
export type PodFields = Decoded<typeof pod>;
export type ContainerStatusFields = Decoded<typeof containerStatus>;

export const podList: ListSchema<PodFields> = { kind: 'PodList', item: pod };
