import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { manifestsFor } from '../../../lib/install/manifests/index.ts';
import { hasStatus } from '../../../lib/kubernetes/errors.ts';
import { paths } from '../../../lib/kubernetes/paths.ts';
import { actingAs } from '../../../lib/kubernetes/service-account.ts';
import { daemonSetManifest, podManifest, workloadManifest } from '../../builders/manifests.ts';
import { settingsWith } from '../../builders/model.ts';
import { taint } from '../../builders/parts.ts';
import { eventually, startCluster } from '../../lab/index.ts';

const manifests = manifestsFor(settingsWith({ mode: 'enforce', startup: {} }));
const accounts = manifests.filter(({ kind }) => kind === 'ServiceAccount').map(({ metadata }) => metadata.name);
const agent = daemonSetManifest('agent');
let cluster;
const pods = {};

// Most writes are dry runs, which pass through authorization and admission like real ones and change nothing.
// Those with the query `{}` are real.
const dryRun = { dryRun: 'All' };
const read = (path, query = {}) => ({ method: 'GET', path, query });
const patch = (path, body) => ({ method: 'PATCH', path, query: dryRun, body });
const post = (path, body, query = dryRun) => ({ method: 'POST', path, query, body });
const remove = (path) => ({ method: 'DELETE', path, query: dryRun });
// Without a shorter grace period, deleting a terminating pod does nothing and meets no policy.
const force = (pod) => ({ ...remove(paths.pod(pod)), query: { ...dryRun, gracePeriodSeconds: '0' } });
const annotate = (path, key) => patch(path, { metadata: { annotations: { [key]: 'requested' } } });
const evict = ({ namespace, name }, query) =>
  post(
    `${paths.pod({ namespace, name })}/eviction`,
    { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name } },
    query,
  );
const bind = ({ namespace, name }, query, metadata) =>
  post(
    `${paths.pod({ namespace, name })}/binding`,
    {
      metadata: { name, ...metadata },
      target: { kind: 'Node', name: 'live' },
    },
    query,
  );
const startOfDrain = {
  metadata: { annotations: { 'everynode/drain-state': '{"before":{"cordoned":false}}' } },
  spec: { unschedulable: true },
};
const token = (name, expirationSeconds = 600) =>
  post(paths.token({ namespace: 'everynode', name }), { spec: { expirationSeconds } }, {});
const POLICIES = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies';
const AGENT = paths.daemonSet(agent.metadata);
const [LIVE, LOST, CORDONED, NEW] = ['live', 'lost', 'cordoned', 'new'].map(paths.node);
const [STARTING, OTHER] = [taint('everynode/starting'), taint('dedicated', { value: 'gpu' })];
const lift = (metadata = {}, spec = {}) => patch(NEW, { metadata, spec: { taints: [OTHER], ...spec } });
const event = (reason, component = 'everynode') =>
  post(paths.events('default'), {
    metadata: { name: 'trace' },
    involvedObject: { kind: 'Node', name: 'live' },
    source: { component },
    reason,
  });
const LIFTERS = ['lifter', 'remedy-admit'];

const POD_REMOVERS = ['remedy-evict-misscheduled', 'remedy-restart-pod'];
const READERS = ['evaluate', 'remediate'];

/** Each action, and the only accounts that may do it. */
const matrix = [
  ['list pods', () => read(paths.pods()), ['forwarder', 'lifter', ...READERS]],
  ['watch nodes', () => read(paths.nodes(), { watch: 'true' }), ['forwarder', 'lifter']],
  ['read a DaemonSet', () => read(AGENT), READERS],
  ['read a claim', () => read(paths.claim({ namespace: 'default', name: 'data' })), ['remediate']],
  ['read a PersistentVolume', () => read(paths.volume('data')), ['remediate']],
  ['request a remedy’s token', () => token('remedy-nudge-node'), ['remediate']],
  ['nudge a DaemonSet', () => annotate(AGENT, 'everynode/nudged'), ['remedy-nudge-daemonset']],
  ['nudge a Node', () => annotate(LIVE, 'everynode/nudged'), ['remedy-nudge-node']],
  [
    'record an eviction on a Node',
    () => annotate(LIVE, 'everynode/evicted'),
    ['remedy-evict-misscheduled', 'remedy-drain'],
  ],
  ['bind a pod', () => bind(pods.spare, {}, { labels: { 'topology.kubernetes.io/zone': 'a' } }), ['remedy-bind-pod']],
  [
    'cordon a node',
    () => patch(LIVE, { metadata: { labels: { 'everynode/cordoned': 'v1' } }, spec: { unschedulable: true } }),
    ['remedy-cordon-node'],
  ],
  ['cordon a node for a drain', () => patch(LIVE, startOfDrain), ['remedy-drain']],
  [
    'hold a node',
    () =>
      patch(LIVE, {
        metadata: { labels: { 'everynode/held': 'v1' } },
        spec: { taints: [{ key: 'everynode/held', effect: 'NoSchedule' }] },
      }),
    ['remedy-drain'],
  ],
  [
    'remove a request for a drain',
    () => patch(CORDONED, { metadata: { annotations: { 'everynode/drain': null } } }),
    ['remedy-drain'],
  ],
  ['rehearse a binding', () => bind(pods.unbound, dryRun), ['remedy-bind-pod', 'remedy-drain']],
  ['delete a running daemon pod', () => remove(paths.pod(pods.daemon)), POD_REMOVERS],
  ['delete a terminating daemon pod', () => force(pods.stuck), [...POD_REMOVERS, 'remedy-force-delete-pod']],
  ['rehearse an eviction', () => evict(pods.ordinary, dryRun), [...POD_REMOVERS, 'remedy-make-room', 'remedy-drain']],
  ['evict an ordinary pod', () => evict(pods.ordinary, {}), ['remedy-make-room', 'remedy-drain']],
  ['evict a pod of kube-system', () => evict(pods.system, {}), ['remedy-drain']],
  ['delete a lost Node', () => remove(LOST), ['remedy-delete-node']],
  ['lift the startup taint', () => lift(), LIFTERS],
  ['write an Event of a lift', () => event('Admitted'), ['lifter', 'remediate']],
  ['write an Event of a remedy', () => event('Remedy'), ['remediate']],

  ['read a Secret', () => read('/api/v1/namespaces/default/secrets/password'), []],
  ['list Secrets', () => read('/api/v1/secrets'), []],
  ['create a pod', () => post(paths.pods('default'), podManifest('intruder')), []],
  ['delete an ordinary pod', () => remove(paths.pod(pods.unbound)), []],
  ['force the deletion of an ordinary pod', () => force(pods.ordinary), []],
  ['annotate a pod through its binding', () => bind(pods.unbound, dryRun, { annotations: { any: 'thing' } }), []],
  ['label a pod through its binding', () => bind(pods.unbound, {}, { labels: { app: 'dns' } }), []],
  ['edit a DaemonSet’s template', () => patch(AGENT, { spec: { template: { spec: { hostPID: true } } } }), []],
  [
    'annotate a DaemonSet’s template',
    () => patch(AGENT, { spec: { template: { metadata: { annotations: { 'everynode/nudged': 'x' } } } } }),
    [],
  ],
  ['give a DaemonSet a finalizer', () => patch(AGENT, { metadata: { finalizers: ['example.test/keep'] } }), []],
  ['hide a DaemonSet from everynode', () => annotate(AGENT, 'everynode/ignore'), []],
  ['delete a DaemonSet', () => remove(AGENT), []],
  ['request a drain', () => annotate(LIVE, 'everynode/drain'), []],
  ['remove a Node’s hands-off', () => patch(LIVE, { metadata: { annotations: { 'everynode/hands-off': null } } }), []],
  ['label a Node', () => patch(LIVE, { metadata: { labels: { pool: 'other' } } }), []],
  ['taint a Node', () => patch(LIVE, { spec: { taints: [{ key: 'any', effect: 'NoExecute' }] } }), []],
  ['lift someone else’s cordon', () => patch(CORDONED, { spec: { unschedulable: null } }), []],
  ['claim someone else’s cordon', () => patch(CORDONED, { metadata: { labels: { 'everynode/cordoned': 'v1' } } }), []],
  ['claim someone else’s cordon for a drain', () => patch(CORDONED, startOfDrain), []],
  [
    'make the hold’s taint evict pods',
    () => patch(LIVE, { spec: { taints: [{ key: 'everynode/held', effect: 'NoExecute' }] } }),
    [],
  ],
  ['remove someone else’s taint', () => patch(LOST, { spec: { taints: null } }), []],
  ['lift another taint with the startup taint', () => lift({}, { taints: null }), []],
  ['lift another taint in its place', () => lift({}, { taints: [STARTING] }), []],
  ['change another taint as it lifts', () => lift({}, { taints: [{ ...OTHER, value: 'any' }] }), []],
  ['make the startup taint evict pods', () => lift({}, { taints: [{ ...STARTING, effect: 'NoExecute' }, OTHER] }), []],
  ['set the startup taint', () => patch(LIVE, { spec: { taints: [STARTING] } }), []],
  ['label a Node as it lifts', () => lift({ labels: { pool: 'other' } }), []],
  ['annotate a Node as it lifts', () => lift({ annotations: { 'everynode/ignore': 'true' } }), []],
  ['cordon a Node as it lifts', () => lift({}, { unschedulable: true }), []],
  ['note the lift on the Node', () => lift({ annotations: { 'everynode/lift': '{}' } }), []],
  ['give a Node a finalizer as it lifts', () => lift({ finalizers: ['example.test/keep'] }), []],
  ['write an Event that a rule reads', () => event('FailedCreate'), []],
  ['write an Event in another’s name', () => event('Admitted', 'kubelet'), []],
  ['delete a live Node', () => remove(LIVE), []],
  ['request a lasting token', () => token('remedy-nudge-node', 3600), []],
  ['request the forwarder’s token', () => token('forwarder'), []],
  ['write an admission policy', () => post(POLICIES, { metadata: { name: 'mine' } }), []],
  ['remove an admission policy', () => remove(`${POLICIES}/everynode-remedy-nudge-node-update-nodes`), []],
];

const apis = {};

async function may(account, request) {
  try {
    (await apis[account].open(request)).destroy();
    return true;
  } catch (error) {
    if (hasStatus(error, 403)) return false;
    throw error;
  }
}

beforeAll(async () => {
  cluster = await startCluster({ nodes: ['lost', 'cordoned'], nodeGraceSeconds: 8 });
  await cluster.nodes.add('live', { annotations: { 'everynode/hands-off': 'true' } });
  await cluster.nodes.add('new', { taints: [STARTING, OTHER] });
  const nodeSelector = { 'kubernetes.io/hostname': 'live' };
  const workloads = [
    workloadManifest('app', { nodeSelector }),
    workloadManifest('dns', { nodeSelector, namespace: 'kube-system' }),
  ];
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'default', name: 'password' } };
  const [accessModes, size] = [['ReadWriteMany'], { storage: '1Gi' }];
  const storage = [
    ['PersistentVolume', { accessModes, capacity: size, nfs: { server: 'nfs.example.test', path: '/' } }],
    ['PersistentVolumeClaim', { accessModes, resources: { requests: size } }],
  ].map(([kind, spec]) => ({ apiVersion: 'v1', kind, metadata: { name: 'data' }, spec }));
  await cluster.apply(
    manifests,
    agent,
    workloads,
    secret,
    storage,
    ['unbound', 'spare'].map((name) => podManifest(name, { schedulerName: 'nobody' })),
  );
  await cluster.kubectl('cordon', 'cordoned');
  await cluster.kubectl('annotate', 'node', 'cordoned', 'everynode/drain=requested');

  const [daemon, stuck] = await cluster.readyPods(agent, 'live', 'lost');
  const [[ordinary], [system]] = await Promise.all(workloads.map((workload) => cluster.readyPods(workload, 'live')));
  for (const [role, pod] of Object.entries({ daemon, stuck, ordinary, system })) pods[role] = pod.metadata;
  for (const name of ['unbound', 'spare']) pods[name] = { namespace: 'default', name };
  // So that they are still there for the others after one account has evicted them.
  cluster.nodes.misbehave(
    ({ metadata }) => [pods.ordinary.uid, pods.system.uid].includes(metadata.uid),
    'stuck-terminating',
  );
  await cluster.nodes.lose('lost');
  await cluster.api.send({ method: 'DELETE', path: paths.pod(pods.stuck) });

  for (const account of accounts) apis[account] = (await cluster.identity('everynode', account)).api;
  await eventually(
    'the last policy is in force',
    async () => !(await may('lifter', event('FailedCreate'))) && !(await may('lifter', annotate(LIVE, 'any'))),
  );
});
afterAll(() => cluster?.stop());

test.each(matrix)('who may %s', async (_, request, allowed) => {
  const able = [];
  for (const account of accounts) if (await may(account, request())) able.push(account);

  expect(able.sort()).toEqual(allowed.toSorted());
});

test('every account has a job in the matrix', () => {
  expect(new Set(matrix.flatMap(([, , allowed]) => allowed))).toEqual(new Set(accounts));
});

test('a remedy’s token carries none of the rights of the account that asked for it', async () => {
  const nudger = await actingAs(apis.remediate, 'remedy-nudge-node');

  await expect(nudger.send(annotate(LIVE, 'everynode/nudged'))).resolves.toMatchObject({ kind: 'Node' });
  await expect(nudger.get(paths.pods())).rejects.toMatchObject({ status: 403 });
});
