import { SERVE_PORT } from '../../base/names.ts';
import type { Manifest } from '../../kubernetes/manifest.ts';
import { RBAC } from './identity.ts';
import { READING } from './index.ts';
import {
  configMapOf,
  NODE_UID,
  SCRIPT_COMMAND,
  SCRIPT_FOLDER,
  SCRIPT_MOUNT,
  scriptConfigMaps,
  scriptVolume,
} from './script.ts';

export interface ServeFacts {
  image: string;
  /** A CommonJS script, compressed with Brotli. */
  bundle: Buffer;
  /** Unparsed, because the server parses its own copy. */
  settings?: object;
}

// A namespace and labels of its own, so that deploying or removing a stack in the same cluster leaves it alone.
const NAME = 'everynode-serve';
const labels = { 'app.kubernetes.io/name': NAME };
const metadata = { name: NAME, namespace: NAME, labels };

const RULES = READING.map((rule) => ({ ...rule, verbs: [...rule.verbs, 'watch'] }));

const SETTINGS_FILE = 'settings.json';

const configMapsOf = ({ bundle, settings }: ServeFacts): Manifest[] => [
  ...scriptConfigMaps(metadata, bundle),
  ...(settings ? [configMapOf(metadata, { data: { [SETTINGS_FILE]: JSON.stringify(settings) } })] : []),
];

// Judging a large cluster holds the event loop for seconds.
const probe = (path: string) => ({
  httpGet: { path, port: 'http' },
  periodSeconds: 10,
  timeoutSeconds: 10,
  failureThreshold: 6,
});

// Node would derive these from the memory limit: a heap of only half of it, and a young generation so small that much of
// a scan's garbage lives long enough to be kept for a full collection.
const HEAP_FLAGS = ['--min-semi-space-size=8', '--max-semi-space-size=8', '--max-old-space-size=768'];

const containerOf = ({ image, settings }: ServeFacts) => ({
  name: 'serve',
  image,
  command: SCRIPT_COMMAND.toSpliced(1, 0, ...HEAP_FLAGS),
  args: ['serve', '--address=*', '--local-map', ...(settings ? [`--config=${SCRIPT_FOLDER}/${SETTINGS_FILE}`] : [])],
  // Otherwise glibc keeps a pool of freed memory for each of Node's threads, and the buffers of the last list.
  env: [
    { name: 'MALLOC_ARENA_MAX', value: '1' },
    { name: 'MALLOC_MMAP_THRESHOLD_', value: '131072' },
  ],
  ports: [{ name: 'http', containerPort: SERVE_PORT }],
  livenessProbe: probe('/healthz'),
  readinessProbe: probe('/readyz'),
  // The limit leaves room for a fault on every node, which is when it must not be killed.
  resources: { requests: { cpu: '50m', memory: '300Mi' }, limits: { memory: '1Gi' } },
  securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  volumeMounts: [SCRIPT_MOUNT],
});

function deploymentOf(facts: ServeFacts, configMaps: readonly Manifest[]): Manifest {
  const pod = {
    serviceAccountName: NAME,
    automountServiceAccountToken: true,
    nodeSelector: { 'kubernetes.io/os': 'linux' },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: NODE_UID,
      runAsGroup: NODE_UID,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [containerOf(facts)],
    volumes: [scriptVolume(configMaps)],
  };
  const spec = { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec };
}

/** All that `everynode serve` needs to run in a cluster, in an order in which it can be applied. */
export function serveManifests(facts: ServeFacts): Manifest[] {
  const configMaps = configMapsOf(facts);
  const restricted = { ...labels, 'pod-security.kubernetes.io/enforce': 'restricted' };
  return [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAME, labels: restricted } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata, automountServiceAccountToken: false },
    { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name: NAME, labels }, rules: RULES },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: NAME, labels },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: NAME },
      subjects: [{ kind: 'ServiceAccount', name: NAME, namespace: NAME }],
    },
    ...configMaps,
    deploymentOf(facts, configMaps),
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      // A pod that cannot read the cluster is not ready, and must still be scraped so that its metrics report that.
      spec: { selector: labels, ports: [{ name: 'http', port: SERVE_PORT }], publishNotReadyAddresses: true },
    },
  ];
}
