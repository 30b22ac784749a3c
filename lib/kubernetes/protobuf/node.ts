import type { ListSchema } from './list.ts';
import { condition, objectMeta } from './meta.ts';
import {
  always,
  boolean,
  map,
  message,
  optional,
  quantity,
  repeated,
  shared,
  string,
  time,
  trimmable,
  type Decoded,
} from './schema.ts';

const taint = message({
  key: always(1, string),
  value: optional(2, string),
  effect: always(3, string),
  timeAdded: optional(4, time),
});

export const nodeSpec = message({
  providerID: optional(3, string),
  unschedulable: optional(4, boolean),
  taints: shared(repeated(5, taint)),
});

const nodeInfo = message({
  bootID: trimmable(3, string),
  kernelVersion: shared(trimmable(4, string)),
  osImage: shared(trimmable(5, string)),
  containerRuntimeVersion: shared(trimmable(6, string)),
  kubeletVersion: shared(trimmable(7, string)),
});

export const nodeStatus = message({
  capacity: map(1, quantity),
  allocatable: map(2, quantity),
  conditions: repeated(4, condition),
  addresses: repeated(5, message({ type: always(1, string), address: always(2, string) })),
  nodeInfo: optional(7, nodeInfo),
});

const node = message({
  metadata: optional(1, objectMeta),
  spec: optional(2, nodeSpec),
  status: optional(3, nodeStatus),
});

/** All that a list of nodes gives. Code that reads any other field does not compile. */
export type NodeFields = Decoded<typeof node>;

export const nodeList: ListSchema<NodeFields> = { kind: 'NodeList', item: node };
