import { FORWARDER, names, NAMESPACE } from '../../base/names.ts';
import { OUR_LABELS, type Manifest } from '../../kubernetes/manifest.ts';
import type { Settings } from '../../settings/settings.ts';
import { NODE_UID, SCRIPT_COMMAND, SCRIPT_MOUNT, scriptConfigMaps, scriptVolume } from './script.ts';
import type { StackFacts } from './stack-outputs.ts';

export const STS_AUDIENCE = 'sts.amazonaws.com';

const KEY_SECRET = 'forwarder-aws';
const TOKEN_FOLDER = '/var/run/secrets/everynode';
const SELECTOR = { 'app.kubernetes.io/name': 'everynode-forwarder' };
const labels = { ...OUR_LABELS, ...SELECTOR };
const metadata = { name: FORWARDER, namespace: NAMESPACE, labels };

export const FORWARDER_SELECTOR = Object.entries(SELECTOR).flat().join('=');

export const forwarderImageOf = ({ forwarder }: Settings): string => forwarder.image ?? forwarder.nodeImage;

export const forwarderConfigMaps = (bundle: Buffer): Manifest[] => scriptConfigMaps(metadata, bundle);

/** What the credentials or the script add to the pod. */
interface PodParts {
  command?: string[];
  env?: { name: string; value?: string; valueFrom?: object }[];
  volumes?: object[];
  volumeMounts?: object[];
}

// The pod asks for the token itself, so this needs no webhook and works outside EKS too.
const webIdentity = (role: string): PodParts => ({
  env: [
    { name: 'AWS_ROLE_ARN', value: role },
    { name: 'AWS_WEB_IDENTITY_TOKEN_FILE', value: `${TOKEN_FOLDER}/token` },
  ],
  volumes: [
    {
      name: 'aws-token',
      projected: {
        sources: [{ serviceAccountToken: { audience: STS_AUDIENCE, expirationSeconds: 3600, path: 'token' } }],
      },
    },
  ],
  volumeMounts: [{ name: 'aws-token', mountPath: TOKEN_FOLDER, readOnly: true }],
});

const ACCESS_KEY: PodParts = {
  env: ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].map((name) => ({
    name,
    valueFrom: { secretKeyRef: { name: KEY_SECRET, key: name } },
  })),
};

function credentialsOf({ eks }: Settings, { forwarderRole }: StackFacts): PodParts {
  // EKS adds what the pod needs when it admits it.
  if (eks?.forwarderIdentity === 'pod-identity') return {};
  return forwarderRole === undefined ? ACCESS_KEY : webIdentity(forwarderRole);
}

const probe = (path: string, failureThreshold: number) => ({
  httpGet: { path, port: 'http' },
  periodSeconds: 10,
  timeoutSeconds: 5,
  failureThreshold,
});

function withScript({ env, volumes = [], volumeMounts = [] }: PodParts, configMaps: readonly Manifest[]): PodParts {
  return {
    command: SCRIPT_COMMAND,
    env,
    volumes: [...volumes, scriptVolume(configMaps)],
    volumeMounts: [...volumeMounts, SCRIPT_MOUNT],
  };
}

const containerOf = (settings: Settings, facts: StackFacts, { command, env = [], volumeMounts }: PodParts) => ({
  name: FORWARDER,
  image: forwarderImageOf(settings),
  ...(command && { command }),
  env: [
    { name: 'EVERYNODE_CLUSTER', value: settings.cluster },
    { name: 'EVERYNODE_BUS', value: names.bus(settings.cluster) },
    // Otherwise the garbage of a large list piles up. These sizes suit up to 100,000 daemon pods.
    { name: 'NODE_OPTIONS', value: '--max-semi-space-size=2 --max-old-space-size=72' },
    // Otherwise glibc keeps a pool of freed memory for each of Node's threads.
    { name: 'MALLOC_ARENA_MAX', value: '1' },
    { name: 'AWS_REGION', value: facts.region },
    // Without credentials of its own, the SDK would borrow the node's.
    { name: 'AWS_EC2_METADATA_DISABLED', value: 'true' },
    ...env,
  ],
  ports: [{ name: 'http', containerPort: 8080 }],
  livenessProbe: probe('/healthz', 6),
  readinessProbe: probe('/readyz', 3),
  resources: { requests: { cpu: '25m', memory: '160Mi' }, limits: { cpu: '1', memory: '256Mi' } },
  securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  ...(volumeMounts && { volumeMounts }),
});

function podOf(settings: Settings, facts: StackFacts, parts: PodParts) {
  const apart = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: SELECTOR } };
  return {
    serviceAccountName: FORWARDER,
    automountServiceAccountToken: true,
    priorityClassName: settings.forwarder.priorityClass,
    // The forwarder takes up to ten seconds to send what it holds.
    terminationGracePeriodSeconds: 20,
    nodeSelector: settings.forwarder.nodeSelector,
    tolerations: settings.forwarder.tolerations,
    affinity: {
      podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm: apart }] },
    },
    securityContext: {
      runAsNonRoot: true,
      runAsUser: NODE_UID,
      runAsGroup: NODE_UID,
      fsGroup: NODE_UID,
      seccompProfile: { type: 'RuntimeDefault' },
    },
    containers: [containerOf(settings, facts, parts)],
    ...(parts.volumes && { volumes: parts.volumes }),
  };
}

/** There are no ConfigMaps with `forwarder.image`, which contains the bundle. */
export function forwarderManifests(settings: Settings, facts: StackFacts, bundle: Buffer): Manifest[] {
  const isStock = settings.forwarder.image === undefined;
  const configMaps = isStock ? forwarderConfigMaps(bundle) : [];
  const credentials = credentialsOf(settings, facts);
  const pod = podOf(settings, facts, isStock ? withScript(credentials, configMaps) : credentials);
  const spec = {
    replicas: settings.forwarder.replicas,
    // Each revision keeps its ConfigMaps.
    revisionHistoryLimit: 2,
    selector: { matchLabels: SELECTOR },
    template: { metadata: { labels }, spec: pod },
  };
  return [...configMaps, { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec }];
}
