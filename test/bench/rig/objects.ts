import { daemonSetManifest, nodeManifest } from '../../builders/manifests.ts';
import { aimedAt, ownedBy, type KubeObject } from '../../builders/parts.ts';

// Generated objects with the size and the shape of real ones: many small fields, not one long string.

export const CREATED = '2026-01-01T00:00:00Z';
export const REVISION = '8f65f9b59';
const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));
const conditions = (statuses: Record<string, boolean>) =>
  Object.entries(statuses).map(([type, holds]) => ({
    type,
    status: holds ? 'True' : 'False',
    lastTransitionTime: CREATED,
  }));

export const uidOf = (kind: number, index: number) =>
  `${index.toString(16).padStart(8, '0')}-0000-4000-8000-00000000000${kind}`;
export const nodeName = (index: number) => `ip-10-${index >> 8}-${index & 255}-17.eu-central-1.compute.internal`;
export const nodeIndex = (name: string) =>
  name
    .split('-')
    .slice(2, 4)
    .reduce((index, part) => index * 256 + Number(part), 0);

export function podSpec(app: string, envVariables: number): KubeObject {
  const container = (name: string) => ({
    name,
    image: `registry.example/${app}/${name}:1.24.3`,
    args: ['--log-level=info', '--metrics-address=:9100', `--config=/etc/${name}/config.yaml`],
    env: times(envVariables, (index) => ({
      name: `${name.toUpperCase()}_SETTING_${index}`,
      value: `a-value-of-ordinary-length-${index}`,
    })),
    resources: { requests: { cpu: '25m', memory: '64Mi' }, limits: { memory: '256Mi' } },
    volumeMounts: times(4, (index) => ({ name: `host-${index}`, mountPath: `/host/var/lib/${index}`, readOnly: true })),
    readinessProbe: { httpGet: { path: '/ready', port: 9100, scheme: 'HTTP' }, periodSeconds: 10, timeoutSeconds: 1 },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  });
  return {
    containers: [container('main'), container('sidecar')],
    volumes: times(4, (index) => ({ name: `host-${index}`, hostPath: { path: `/var/lib/${index}`, type: '' } })),
    tolerations: ['not-ready', 'unreachable', 'disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'].map(
      (key) => ({ key: `node.kubernetes.io/${key}`, operator: 'Exists' }),
    ),
  };
}

export function generatedNode(index: number): KubeObject {
  const labels = Object.fromEntries(
    times(15, (label) => [`fleet.example/label-${label}`, `value-${index % (label + 2)}`]),
  );
  const providerID = `aws:///eu-central-1a/i-${index.toString(16).padStart(17, '0')}`;
  const node = nodeManifest(nodeName(index), {
    labels,
    providerID,
    bootID: uidOf(1, index),
    allocatable: { cpu: '16' },
  });
  Object.assign(node.metadata, { uid: uidOf(2, index), creationTimestamp: CREATED, resourceVersion: '1' });
  node.status.conditions = conditions({ Ready: true, MemoryPressure: false, DiskPressure: false, PIDPressure: false });
  node.status.images = times(25, (image) => ({
    names: [`registry.example/app-${image}@sha256:${'a'.repeat(64)}`],
    sizeBytes: 1e8,
  }));
  return node;
}

export const daemonSetStatus = (nodes: number, ready: number) => ({
  desiredNumberScheduled: nodes,
  currentNumberScheduled: nodes,
  updatedNumberScheduled: nodes,
  numberReady: ready,
  observedGeneration: 1,
});

export function generatedDaemonSet(index: number, nodes: number, ready: number): KubeObject {
  const daemonSet = daemonSetManifest(`agent-${index}`, { namespace: 'kube-system', ...podSpec('agent', 28) });
  Object.assign(daemonSet.metadata, { uid: uidOf(3, index), creationTimestamp: CREATED, generation: 1 });
  return { ...daemonSet, status: daemonSetStatus(nodes, ready) };
}

/** Of the first DaemonSet. */
export const generatedRevision = (revision: number, hash: string, creationTimestamp: string): KubeObject => ({
  metadata: {
    ...{ name: `agent-0-${hash}`, namespace: 'kube-system', creationTimestamp },
    labels: { 'controller-revision-hash': hash },
    ownerReferences: ownedBy('DaemonSet', 'agent-0', uidOf(3, 0)),
  },
  revision,
  data: { spec: { template: { spec: podSpec(`agent-${revision}`, 28) } } },
});

export function podStatus({ containers }: KubeObject, id: string, crashing: boolean): KubeObject {
  const state = crashing ? { waiting: { reason: 'CrashLoopBackOff' } } : { running: { startedAt: CREATED } };
  return {
    phase: 'Running',
    conditions: conditions({ Initialized: true, Ready: !crashing, ContainersReady: !crashing, PodScheduled: true }),
    containerStatuses: containers.map(({ name, image }) => ({
      ...{ name, image, state, ready: !crashing, restartCount: crashing ? 9 : 0 },
      imageID: `${image}@sha256:${'b'.repeat(64)}`,
      containerID: `containerd://${id}${'c'.repeat(56)}`,
    })),
  };
}

/** As JSON, with `@NODE` and `@ID` to be filled in: serialising 150,000 objects would slow the server, not the subject. */
export function podTemplate(owner: { kind: string; name: string; uid: string }, crashing: boolean): string {
  const isDaemon = owner.kind === 'DaemonSet';
  const spec = podSpec(owner.name, 28);
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `${owner.name}-@ID`,
      namespace: isDaemon ? 'kube-system' : 'default',
      uid: '@ID-0000-4000-8000-000000000004',
      creationTimestamp: CREATED,
      resourceVersion: '1',
      labels: { app: owner.name, [isDaemon ? 'controller-revision-hash' : 'pod-template-hash']: REVISION },
      ownerReferences: ownedBy(owner.kind, owner.name, owner.uid),
    },
    spec: { ...spec, nodeName: '@NODE', priority: 0, affinity: isDaemon ? aimedAt('@NODE') : undefined },
    status: podStatus(spec, '@ID', crashing),
  });
}
