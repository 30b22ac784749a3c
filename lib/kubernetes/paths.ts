interface Namespaced {
  namespace: string;
  name: string;
}

const inNamespace = (group: string, resource: string, namespace: string | undefined) =>
  namespace === undefined ? `${group}/${resource}` : `${group}/namespaces/${encodeURIComponent(namespace)}/${resource}`;

const one = (group: string, resource: string, { namespace, name }: Namespaced) =>
  `${inNamespace(group, resource, namespace)}/${encodeURIComponent(name)}`;

const CORE = '/api/v1';
const APPS = '/apis/apps/v1';
const CSI_NODES = '/apis/storage.k8s.io/v1/csinodes';

export const paths = {
  nodes: (): string => `${CORE}/nodes`,
  node: (name: string): string => `${CORE}/nodes/${encodeURIComponent(name)}`,
  nodeLeases: (): string => '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases',
  csiNodes: (): string => CSI_NODES,
  csiNode: (name: string): string => `${CSI_NODES}/${encodeURIComponent(name)}`,
  daemonSets: (namespace?: string): string => inNamespace(APPS, 'daemonsets', namespace),
  daemonSet: (daemonSet: Namespaced): string => one(APPS, 'daemonsets', daemonSet),
  revisions: (namespace?: string): string => inNamespace(APPS, 'controllerrevisions', namespace),
  pods: (namespace?: string): string => inNamespace(CORE, 'pods', namespace),
  pod: (pod: Namespaced): string => one(CORE, 'pods', pod),
  claim: (claim: Namespaced): string => one(CORE, 'persistentvolumeclaims', claim),
  volume: (name: string): string => `${CORE}/persistentvolumes/${encodeURIComponent(name)}`,
  events: (namespace?: string): string => inNamespace(CORE, 'events', namespace),
  priorityClasses: (): string => '/apis/scheduling.k8s.io/v1/priorityclasses',
  nodePools: (): string => '/apis/karpenter.sh/v1/nodepools',
  runtimeClasses: (): string => '/apis/node.k8s.io/v1/runtimeclasses',
  token: (account: Namespaced): string => `${one(CORE, 'serviceaccounts', account)}/token`,
};
