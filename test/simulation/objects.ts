// What the API server shows of the simulated cluster: times in whole seconds, and nothing of the past.

import { SECOND_MS, timestamp } from '../../lib/base/time.ts';
import { aimedAt, ownedBy, taint } from '../builders/parts.ts';

export const POOL = 'karpenter.sh/nodepool';
export const TERMINATION_GRACE_S = 30;

export const stamp = (at?: number) => (at === undefined ? undefined : timestamp(at));

const condition = (type, status, since, fields = {}) => ({ type, status, lastTransitionTime: stamp(since), ...fields });
const statusOf = (holds) => (holds ? 'True' : 'False');

const READINESS = {
  True: { reason: 'KubeletReady' },
  False: { reason: 'KubeletNotReady', message: 'PLEG is not healthy' },
  Unknown: { reason: 'NodeStatusUnknown', message: 'Kubelet stopped posting node status.' },
};
const NO_NETWORK = { message: 'container runtime network not ready: NetworkReady=false' };

export function taintsOf({ ready, readySince, createdAt, dedicated, isBootstrapping, leavingSince, pool }) {
  const key = `node.kubernetes.io/${ready === 'False' ? 'not-ready' : 'unreachable'}`;
  const hasBeenReady = readySince > createdAt;
  return [
    dedicated && taint('dedicated', { value: pool }),
    isBootstrapping && taint('example.test/bootstrap'),
    leavingSince && taint('karpenter.sh/disrupted'),
    ready !== 'True' && taint(key),
    ready !== 'True' && hasBeenReady && taint(key, { effect: 'NoExecute', timeAdded: stamp(readySince) }),
  ].filter(Boolean);
}

export function nodeObject(node) {
  const { name, pool, createdAt, ready, readySince, leavingSince } = node;
  const labels = { [POOL]: pool, 'kubernetes.io/hostname': name, 'kubernetes.io/os': 'linux' };
  const why = { ...READINESS[ready], ...(readySince === createdAt && NO_NETWORK) };
  return {
    metadata: { name, uid: name, labels, creationTimestamp: stamp(createdAt), deletionTimestamp: stamp(leavingSince) },
    spec: { taints: taintsOf(node), providerID: `aws:///us-east-1a/i-${name}` },
    status: {
      conditions: [condition('Ready', ready, readySince, why)],
      allocatable: { cpu: '4', memory: '16Gi', pods: '110' },
      nodeInfo: { bootID: name },
    },
  };
}

const imageOf = ({ name }, version) => `example.test/${name}:${version}`;
const hashOf = ({ name }, version) => `${name}${version}`;
const ownerOf = ({ name, uid }) => ownedBy('DaemonSet', name, uid);

const READINESS_PROBE = { httpGet: { path: '/ready', port: 8080 }, periodSeconds: 10, failureThreshold: 3 };

const templateOf = (daemonSet, version) => ({
  metadata: { labels: { app: daemonSet.name } },
  spec: {
    ...daemonSet.spec,
    containers: [
      {
        name: 'main',
        image: imageOf(daemonSet, version),
        readinessProbe: READINESS_PROBE,
        ...daemonSet.probes[version],
      },
    ],
  },
});

export function daemonSetObject(daemonSet) {
  const { namespace, name, uid, createdAt, generation, version, status } = daemonSet;
  const annotations = { 'deprecated.daemonset.template.generation': `${generation}` };
  return {
    metadata: { namespace, name, uid, generation, annotations, creationTimestamp: stamp(createdAt) },
    spec: {
      selector: { matchLabels: { app: name } },
      template: templateOf(daemonSet, version),
      updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 1, maxSurge: 0 } },
    },
    status,
  };
}

export const revisionObject = ({ daemonSet, version, number, createdAt }) => ({
  metadata: {
    namespace: daemonSet.namespace,
    name: hashOf(daemonSet, version),
    labels: { 'controller-revision-hash': hashOf(daemonSet, version) },
    ownerReferences: ownerOf(daemonSet),
    creationTimestamp: stamp(createdAt),
  },
  revision: number,
  data: { spec: { template: { $patch: 'replace', ...templateOf(daemonSet, version) } } },
});

function podStatusOf({ boundAt, container, isReady, readySince, containerReadySince }, image) {
  if (boundAt === undefined) return { phase: 'Pending' };
  const scheduled = condition('PodScheduled', 'True', boundAt);
  if (!container) return { phase: 'Pending', conditions: [scheduled] };
  const { state, lastState, ready = false, restartCount = 0 } = container;
  return {
    phase: state.waiting && !lastState ? 'Pending' : 'Running',
    startTime: stamp(boundAt),
    conditions: [
      condition('Initialized', 'True', boundAt),
      condition('Ready', statusOf(isReady), readySince),
      condition('ContainersReady', statusOf(ready), containerReadySince),
      scheduled,
    ],
    containerStatuses: [{ name: 'main', image, state, lastState, ready, restartCount }],
  };
}

/** The controller adds these to every daemon pod. */
const DAEMON_TOLERATIONS = [
  ...['not-ready', 'unreachable'].map((key) => [key, 'NoExecute']),
  ...['disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'].map((key) => [key, 'NoSchedule']),
].map(([key, effect]) => ({ key: `node.kubernetes.io/${key}`, operator: 'Exists', effect }));

function daemonPartsOf({ daemonSet, version, generation, node }) {
  const { metadata, spec } = templateOf(daemonSet, version);
  const marks = { 'controller-revision-hash': hashOf(daemonSet, version), 'pod-template-generation': `${generation}` };
  const tolerations = [...(spec.tolerations ?? []), ...DAEMON_TOLERATIONS];
  const priority = spec.priorityClassName ? 2_000_001_000 : 0;
  return {
    metadata: {
      namespace: daemonSet.namespace,
      labels: { ...metadata.labels, ...marks },
      ownerReferences: ownerOf(daemonSet),
    },
    spec: { ...spec, tolerations, priority, affinity: aimedAt(node.name) },
  };
}

const WORKLOAD_PARTS = {
  metadata: { namespace: 'shop', labels: { app: 'web' }, ownerReferences: ownedBy('ReplicaSet', 'web', 'web') },
  spec: {
    containers: [{ name: 'main', image: 'example.test/web:1' }],
    tolerations: [{ key: 'dedicated', operator: 'Exists' }],
  },
};

export function podObject(pod) {
  const { name, node, daemonSet, createdAt, boundAt, deletedAt } = pod;
  const { metadata, spec } = daemonSet ? daemonPartsOf(pod) : WORKLOAD_PARTS;
  const deletion = deletedAt && {
    deletionTimestamp: stamp(deletedAt + TERMINATION_GRACE_S * SECOND_MS),
    deletionGracePeriodSeconds: TERMINATION_GRACE_S,
  };
  return {
    metadata: { ...metadata, name, uid: name, creationTimestamp: stamp(createdAt), ...deletion },
    spec: { ...spec, nodeName: boundAt === undefined ? undefined : node.name },
    status: podStatusOf(pod, spec.containers[0].image),
  };
}
