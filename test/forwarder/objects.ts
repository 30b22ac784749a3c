import type { KubeObject } from '../lab/builders.ts';

let version = 100;

/** A copy after one write to the API server. */
export function edited(object: KubeObject, edit: (copy: KubeObject) => unknown = () => undefined): KubeObject {
  const copy = structuredClone(object);
  edit(copy);
  copy.metadata.resourceVersion = `${++version}`;
  return copy;
}

export const liveNode = (name = 'worker-1') =>
  edited({
    metadata: { name, uid: `uid-${name}`, labels: { zone: 'a', pool: 'general' }, annotations: {} },
    spec: {
      providerID: 'aws:///a/i-1',
      taints: [
        { key: 'one', effect: 'NoSchedule' },
        { key: 'two', effect: 'NoExecute' },
      ],
    },
    status: {
      allocatable: { cpu: '4' },
      nodeInfo: { bootID: 'boot-1' },
      conditions: [{ type: 'Ready', status: 'True', lastHeartbeatTime: '2026-01-01T00:00:00Z' }],
    },
  });

export const liveDaemonSet = () =>
  edited({
    metadata: { namespace: 'kube-system', name: 'cni', uid: 'uid-cni', generation: 1, annotations: {} },
    status: { numberReady: 3 },
  });

export const livePod = (name = 'cni-abcde', nodeName = 'worker-1') =>
  edited({
    metadata: {
      namespace: 'kube-system',
      name,
      uid: `uid-${name}`,
      ownerReferences: [{ apiVersion: 'apps/v1', kind: 'DaemonSet', name: 'cni', uid: 'uid-cni', controller: true }],
    },
    spec: { nodeName, containers: [{ name: 'main', env: [{ name: 'PASSWORD', value: 'hunter2' }] }] },
    status: {
      phase: 'Pending',
      conditions: [
        { type: 'PodScheduled', status: 'True' },
        { type: 'Ready', status: 'False' },
      ],
      containerStatuses: [{ name: 'main', restartCount: 0, state: { waiting: { reason: 'ErrImagePull' } } }],
    },
  });
