import { SECOND_MS } from '../../base/time.ts';
import { amountOf, isExtended } from '../../coverage/fit/demand.ts';
import { daemonSetsInEvictedMark, marks } from '../../coverage/marks.ts';
import type { CsiNode, Node } from '../../coverage/model.ts';
import type { CsiNodeFields } from '../protobuf/csi-node.ts';
import type { MetadataFields } from '../protobuf/meta.ts';
import type { NodeFields } from '../protobuf/node.ts';
import { conditionOf, identityOf, overridesOf, timeOf } from './common.ts';
import { resourcesOf } from './demand.ts';
import { intern } from './intern.ts';

/** A node whose mark cannot be parsed still counts as drained. */
function drainMarkOf(metadata: MetadataFields | undefined): Node['drain'] {
  const text = metadata?.annotations?.[marks.drainState];
  if (text === undefined) return undefined;
  try {
    const { phase, since } = JSON.parse(text) as Record<string, unknown>;
    return { restoring: phase === 'restoring', since: Date.parse(String(since)) || undefined };
  } catch {
    return { restoring: false };
  }
}

// Kubernetes dates only NoExecute taints. Cluster Autoscaler dates its own, in seconds since the epoch.
const timeInValue = (key: string, value = '') =>
  key.endsWith('ClusterAutoscaler') && /^\d{10}$/.test(value) ? Number(value) * SECOND_MS : undefined;

export const CSI_DRIVERS_ANNOTATION = 'csi.volume.kubernetes.io/nodeid';
const KUBELET_ANNOTATION = 'volumes.kubernetes.io/controller-managed-attach-detach';

function driversOf({ annotations = {} }: MetadataFields = {}): Pick<Node, 'csiDrivers' | 'hasUnreadableDrivers'> {
  const text = annotations[CSI_DRIVERS_ANNOTATION];
  // The kubelet removes the annotation with the last driver. Its other one shows that none has been stripped.
  if (text === undefined) return { csiDrivers: KUBELET_ANNOTATION in annotations ? [] : undefined };
  try {
    const ids: unknown = JSON.parse(text);
    if (typeof ids === 'object' && ids !== null) return { csiDrivers: intern(Object.keys(ids)) };
  } catch {
    // A support bundle may have redacted it.
  }
  return { hasUnreadableDrivers: true };
}

function unhealthyDevicesOf({ capacity = {}, allocatable = {} }: NodeFields['status'] = {}): string[] {
  const has = (amounts: Record<string, string>, name: string) => amountOf(resourcesOf(amounts), name) > 0n;
  return Object.keys(capacity).filter((name) => isExtended(name) && !has(allocatable, name) && has(capacity, name));
}

function networkUnavailableIn(status: NodeFields['status']): Node['networkUnavailable'] {
  const condition = conditionOf(status?.conditions, 'NetworkUnavailable');
  return condition?.status === 'True' ? condition : undefined;
}

export const compactCsiNode = ({ metadata, spec }: CsiNodeFields): CsiNode => ({
  name: metadata?.name ?? '',
  drivers: intern(spec?.drivers?.map(({ name }) => name) ?? []),
});

export const compactNode = ({ metadata, spec, status }: NodeFields): Node => ({
  ...identityOf(metadata),
  ...overridesOf(metadata),
  deletedAt: timeOf(metadata?.deletionTimestamp),
  // The decoder adds them one by one, which leaves a hash table of five times the size.
  labels: { ...metadata?.labels },
  taints: (spec?.taints ?? []).map(({ key, value, effect, timeAdded }) => ({
    key,
    value: value ?? '',
    effect,
    addedAt: timeOf(timeAdded) ?? timeInValue(key, value),
  })),
  cordoned: spec?.unschedulable ?? false,
  held: metadata?.labels?.[marks.held] !== undefined,
  drain: drainMarkOf(metadata),
  drainRequested: metadata?.annotations?.[marks.drain] === 'requested',
  evictedDaemonSets: daemonSetsInEvictedMark(metadata?.annotations?.[marks.evicted]),
  allocatable: resourcesOf(status?.allocatable),
  unhealthyDevices: unhealthyDevicesOf(status),
  ...driversOf(metadata),
  ready: conditionOf(status?.conditions, 'Ready'),
  networkUnavailable: networkUnavailableIn(status),
  providerId: spec?.providerID,
  ips: status?.addresses?.flatMap(({ type, address }) => (type.endsWith('IP') ? address : [])),
  bootId: status?.nodeInfo?.bootID,
  system: intern({
    osImage: status?.nodeInfo?.osImage,
    kernel: status?.nodeInfo?.kernelVersion,
    runtime: status?.nodeInfo?.containerRuntimeVersion,
    kubelet: status?.nodeInfo?.kubeletVersion,
  }),
});
