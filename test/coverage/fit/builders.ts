import { resourcesOf } from '../../../lib/kubernetes/compact/demand.ts';
import { compactPod } from '../../../lib/kubernetes/compact/pod.ts';
import { aDaemonPod, aNode, LONG_AGO } from '../builders.ts';

export const aSizedNode = (name = 'worker-1', allocatable = {}, fields = {}) =>
  aNode(name, { allocatable: resourcesOf({ cpu: '1', memory: '1Gi', pods: '10', ...allocatable }), ...fields });

export const aContainer = (requests, fields = {}) => ({ name: 'main', resources: { requests }, ...fields });

/** A running pod of a ReplicaSet. Options other than those named go into its spec. */
export function aTenant(name, { requests, ports, metadata, status, ...spec } = {}, fields = {}) {
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name, uid: `uid-owner-of-${name}`, controller: true };
  const pod = compactPod({
    metadata: { name, namespace: 'shop', uid: `uid-${name}`, ownerReferences: [owner], ...metadata },
    spec: { nodeName: 'worker-1', containers: [aContainer(requests, { ports })], ...spec },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }], ...status },
  });
  return { ...pod, createdAt: LONG_AGO, ...fields };
}

const OVERLOOKED = "0/3 nodes are available: 3 node(s) didn't satisfy plugin(s) [NodeAffinity].";
export const refusedWith = (message) => ({ status: 'False', reason: 'Unschedulable', since: LONG_AGO, message });

/** A daemon pod that the scheduler has tried and not bound. */
export function aWaitingPod(daemonSet, node, spec = {}, fields = {}) {
  const { demand, constraints, priority } = aTenant('waiting', { ...spec, nodeName: undefined });
  return aDaemonPod(daemonSet, node, {
    ...{ name: `${daemonSet.name}-waiting`, uid: `uid-${daemonSet.name}-waiting-for-${node.name}` },
    ...{ demand, constraints, priority },
    ...{ bound: false, phase: 'Pending', ready: undefined, scheduled: refusedWith(OVERLOOKED) },
    ...fields,
  });
}

export const CLAIM = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };

export const averseTo = (matchLabels, term = {}) => ({
  affinity: {
    podAntiAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: 'zone', labelSelector: { matchLabels }, ...term },
      ],
    },
  },
});
