import { NAMESPACE } from '../base/names.ts';
import type { ClusterView, DaemonSet, Node, Owner, Pod } from './model.ts';

export const podId = ({ namespace, name }: Pod): string => `${namespace}/${name}`;

// A scan asks this of every pod several times, and the pods of a DaemonSet share their `owner`.
const daemonSetIds = new WeakMap<Owner, { namespace: string; id: string | undefined }>();

/** `namespace/name` of the pod's DaemonSet. Other API groups, such as OpenKruise's, have a kind of that name too. */
export function daemonSetIdOf({ namespace, owner }: Pod): string | undefined {
  if (owner?.kind !== 'DaemonSet') return undefined;
  const known = daemonSetIds.get(owner);
  if (known?.namespace === namespace) return known.id;
  const id = /^(apps|extensions)\//.test(owner.apiVersion) ? `${namespace}/${owner.name}` : undefined;
  daemonSetIds.set(owner, { namespace, id });
  return id;
}

export const isTerminating = (pod: Pod): boolean => pod.deleteBy !== undefined;
export const isFinished = (pod: Pod): boolean => pod.phase === 'Failed' || pod.phase === 'Succeeded';
export const isLive = (pod: Pod): boolean => !isTerminating(pod) && !isFinished(pod);
/** The controller counts a node as taken by any pod but one that is both finished and deleted. */
export const occupies = (pod: Pod): boolean => !(isFinished(pod) && isTerminating(pod));
export const isServing = (pod: Pod): boolean => isLive(pod) && pod.ready?.status === 'True';

/** False where that is not certain. It needs no ControllerRevisions, so a view of one node gives the same answer. */
export const isOfCurrentTemplate = (pod: Pod, { templateGeneration, generation, status }: DaemonSet): boolean =>
  (templateGeneration !== undefined && pod.templateGeneration === templateGeneration) ||
  (status.observedGeneration >= generation && status.updated > 0 && status.updated >= status.current);

export const RESTARTS_OF_A_LOOP = 3;

/** Runs on its node, and would have to move if the node went. */
export const isWorkload = (pod: Pod): boolean =>
  pod.bound && !pod.static && pod.owner?.kind !== 'DaemonSet' && !isFinished(pod);

/** A running workload outside the namespaces of Kubernetes and of everynode. */
export const isUserWorkload = (pod: Pod): boolean =>
  isWorkload(pod) && pod.phase === 'Running' && !pod.namespace.startsWith('kube-') && pod.namespace !== NAMESPACE;

/** Whether the view holds the pods of every namespace. If not, a node that looks idle may not be. */
export const seesWorkloads = ({ onlyNamespaces, mayLackWorkloads }: ClusterView): boolean =>
  !onlyNamespaces && !mayLackWorkloads;

/** It works on the node itself, so a pod of it elsewhere is no substitute. */
export const isNodeAgent = ({ template }: DaemonSet): boolean => template.mountsHostPath || template.hostPid;

export const isFargate = (node: Node): boolean => node.labels['eks.amazonaws.com/compute-type'] === 'fargate';
export const canRunDaemons = (node: Node): boolean => !isFargate(node) && node.labels.type !== 'virtual-kubelet';

/** As labels or taints. The last two are RKE's. */
export const CONTROL_PLANE_ROLES: readonly string[] = ['control-plane', 'master', 'controlplane', 'etcd'].map(
  (role) => `node-role.kubernetes.io/${role}`,
);
export const isControlPlane = ({ labels, taints }: Node): boolean =>
  CONTROL_PLANE_ROLES.some((role) => role in labels || taints.some(({ key }) => key === role));

export const isReady = (node: Node): boolean => node.ready?.status === 'True';
/** It has stopped reporting, so nothing that its pods' status says can be believed. */
export const isLost = (node: Node): boolean => node.ready?.status === 'Unknown';
/** Its kubelet reports, but cannot see its containers, so its pods' status stays as it was. */
export const isRuntimeDown = ({ ready }: Node): boolean =>
  ready?.status === 'False' && (ready.message?.includes('container runtime is down') ?? false);

/** How many nodes a rollout's `maxUnavailable` or `maxSurge` comes to. */
export const nodesWithin = (limit: number | string, eligible: number): number =>
  Math.max(1, typeof limit === 'number' ? limit : Math.ceil((Number.parseInt(limit) * eligible) / 100));

/** Its kubelet reports, and finds no CNI configuration. */
export const lacksNetworkPlugin = (node: Node): boolean =>
  node.ready?.status === 'False' &&
  !isRuntimeDown(node) &&
  (node.ready.message ?? '').includes('NetworkPluginNotReady');

/** The order in which the controller keeps the pods of one node. Readiness plays no part in it. */
export const bySurvival = (a: Pod, b: Pod): number =>
  Number(b.bound) - Number(a.bound) || a.createdAt - b.createdAt || (a.name < b.name ? -1 : 1);
