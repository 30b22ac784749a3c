import { describe, expect, test } from '@jest/globals';
import { stepDrain } from '../../lib/drain/drain.ts';
import { cordoning, restoring } from '../../lib/drain/node-edits.ts';
import { evictionOrderOf } from '../../lib/drain/order.ts';
import { failingAlready } from '../../lib/drain/undrain.ts';
import { warningsFor } from '../../lib/drain/warnings.ts';
import { ClusterError } from '../../lib/kubernetes/errors.ts';
import { aDaemonPod, aDaemonSet, aNode, NOW, settingsWith } from '../builders/model.ts';

const node = aNode('a', { cordoned: true });
const HELD = { metadata: { labels: { 'everynode/held': 'v1' } }, spec: { taints: [{ key: 'everynode/held' }] } };
const options = { settings: settingsWith(), keep: [], allowLoss: [], force: false, deleteEmptyDirData: false };

const daemon = (name, fields = {}) => ({ ...aDaemonPod(aDaemonSet(name), node), name, claims: [], ...fields });
const workload = (name) => daemon(name, { owner: { apiVersion: 'apps/v1', kind: 'ReplicaSet', name } });

/** One step on a held node. `refusals` are the API server's answers to evictions, by pod. */
function step({ pods, status = {}, refusals = {}, probe = 422, daemonSets = [], reader = {}, ...overrides }) {
  const send = async ({ path, body }) => {
    if (path.endsWith('/binding')) throw new ClusterError('probe', probe, "policy 'everynode-hold'");
    if (refusals[body.metadata.name]) throw new ClusterError('evict', ...refusals[body.metadata.name]);
  };
  const snapshot = { raw: { ...HELD, status }, node, pods, daemonSets };
  return stepDrain(snapshot, { ...options, ...overrides }, { acting: async () => ({ send }), reader, now: () => NOW });
}

test('a DaemonSet that the settings call critical leaves after the agents, whatever its priority', () => {
  const settings = settingsWith({ criticalDaemonSets: ['kube-system/dns'] });

  const { waves } = evictionOrderOf(
    { pods: [daemon('dns'), daemon('logs')], daemonSets: [] },
    { ...options, settings },
  );

  expect(waves.map(({ name, pods }) => [name, pods[0].name])).toEqual([
    ['agents', 'logs'],
    ['critical daemons', 'dns'],
  ]);
});

test.each([
  ['waits for a volume that is still attached', {}, []],
  ['goes on if told not to wait', { skipVolumeWait: true }, ['evicted agents: kube-system/csi']],
  ['does not wait for a daemon’s own volume', { pods: [daemon('csi', { claims: ['own'] })] }, [expect.any(String)]],
])('before the first daemon, a drain %s', async (_, overrides, did) => {
  const status = { volumesAttached: [{ name: 'vol-1' }], volumesInUse: ['vol-1'] };

  expect(await step({ pods: [daemon('csi')], status, ...overrides })).toMatchObject({ did });
});

test('a daemon’s claim that needs no attachment does not let the driver go before a workload’s volume', async () => {
  const status = { volumesAttached: [{ name: 'vol-1' }], volumesInUse: ['vol-1'] };
  const [driver, agent] = [aDaemonSet('csi'), daemon('agent', { claims: ['nfs'] })];
  const daemonSets = [{ ...driver, template: { ...driver.template, csiDrivers: ['disk'] } }];
  const pods = [daemon('csi'), { ...agent, demand: { ...agent.demand, opaque: ['volumes'] } }];
  const among = (left) => step({ pods: left, status, daemonSets, allowLoss: [driver.id] });

  expect(await among(pods)).toMatchObject({ did: ['evicted agents: kube-system/agent'] });
  expect(await among([pods[0]])).toMatchObject({ did: [], obstacles: [{ subject: 'vol-1' }] });
});

describe.each(['a kept daemon', 'the driver itself'])('with a claim of %s', (holder) => {
  const DISK = 'kubernetes.io/csi/disk^vol-1';
  const status = { volumesAttached: [{ name: DISK }], volumesInUse: [DISK] };
  const driver = aDaemonSet('csi');
  const claims = ['ns/data'];
  const stepWith = (find) =>
    step({
      pods: holder === 'a kept daemon' ? [daemon('csi'), daemon('agent', { claims })] : [daemon('csi', { claims })],
      daemonSets: [{ ...driver, template: { ...driver.template, csiDrivers: ['disk'] } }],
      ...{ status, reader: { find }, keep: ['kube-system/agent'], allowLoss: [driver.id] },
    });
  const waits = { did: [], obstacles: [{ subject: DISK, because: 'the volume is still attached' }] };
  const goes = { did: ['evicted agents: kube-system/csi'] };

  test.each([
    ['waits if that is for NFS', { nfs: { server: 'nas', path: '/' } }, waits],
    ['waits if that is of a driver which attaches nothing', { csi: { driver: 'efs', volumeHandle: 'fs-1' } }, waits],
    ['goes if that is for the attached volume', { csi: { driver: 'disk', volumeHandle: 'vol-1' } }, goes],
    ['goes if that is for an in-tree disk', { awsElasticBlockStore: { volumeID: 'vol-1' } }, goes],
  ])('the driver %s', async (_, spec, outcome) => {
    const objects = {
      '/api/v1/namespaces/ns/persistentvolumeclaims/data': { spec: { volumeName: 'pv' } },
      '/api/v1/persistentvolumes/pv': { spec },
    };

    expect(await stepWith(async (path) => objects[path])).toMatchObject(outcome);
  });

  test('that may not be read, the driver waits, and the drain names the right', async () => {
    expect(await stepWith(() => Promise.reject(new ClusterError('get', 403, 'forbidden')))).toMatchObject({
      did: [],
      obstacles: [{ subject: DISK, because: expect.stringMatching(/get on persistentvolumeclaims .* ns\/data$/) }],
    });
  });
});

test('one refusal hides neither another, nor the pods that did leave', async () => {
  const refusals = {
    broken: [429, 'The disruption budget broken failed sync'],
    machine: [400, 'admission webhook denied the request'],
  };

  expect(await step({ pods: ['broken', 'machine', 'free'].map(workload), refusals })).toMatchObject({
    did: ['evicted workloads of priority 0: kube-system/free'],
    obstacles: [
      { subject: 'kube-system/broken', because: expect.stringContaining('misconfigured'), outlook: 'lasting' },
      { subject: 'kube-system/machine', outlook: 'uncertain' },
    ],
  });
});

test('no daemon is evicted until the probe shows the hold in force', async () => {
  expect(await step({ pods: [daemon('logs')], probe: 404 })).toMatchObject({
    did: [],
    obstacles: [{ because: 'the policy everynode-hold is not in force' }],
  });
});

test('without a hold, even a node with no pod left is not called drained', async () => {
  expect(await step({ pods: [], probe: 404, mayLackHold: true })).toMatchObject({
    kind: 'working',
    obstacles: [{ outlook: 'lasting' }],
  });
});

const pinned = (tolerations) => {
  const daemonSet = aDaemonSet('pinned');
  return { ...daemonSet, constraints: { ...daemonSet.constraints, nodeName: 'a', tolerations } };
};
const EVERY_TAINT = [{ key: '', operator: 'Exists', value: '', effect: '' }];

test.each([
  ['is not drained', EVERY_TAINT, [], { obstacles: [{ subject: 'kube-system/pinned', outlook: 'lasting' }] }],
  ['is drained if the taint keeps that off', [], [], { kind: 'drained' }],
  ['is drained if that is kept', EVERY_TAINT, ['kube-system/pinned'], { kind: 'drained' }],
])('between two pods of a template with nodeName, a node %s', async (_, tolerations, keep, outcome) => {
  expect(await step({ pods: [], daemonSets: [pinned(tolerations)], keep })).toMatchObject(outcome);
});

test('a template with nodeName is warned of even while it has no pod', () => {
  expect(warningsFor({ node, pods: [], daemonSets: [pinned(EVERY_TAINT)] }, options)).toContainEqual(
    expect.stringMatching(/^kube-system\/pinned: .*nodeName/),
  );
});

test.each([
  ['dedicated', [expect.stringMatching(/^kube-system\/logs will not return .*dedicated/)]],
  ['everynode/held', []],
  ['node.kubernetes.io/not-ready', []],
])('a daemon that runs despite the taint %s is warned of only if it would never return', (key, warnings) => {
  const tainted = { ...node, taints: [{ key, value: '', effect: 'NoSchedule' }] };
  const snapshot = { node: tainted, pods: [daemon('logs')], daemonSets: [aDaemonSet('logs'), aDaemonSet('absent')] };

  expect(warningsFor(snapshot, options).filter((warning) => warning.includes('not return'))).toEqual(warnings);
});

test.each([
  [{ 'karpenter.sh/nodepool': 'general' }, [expect.stringContaining('before 1.15')]],
  [{ 'eks.amazonaws.com/nodegroup': 'general' }, []],
])('a node with the labels %j is warned of Karpenter’s repair only if it is Karpenter’s', (labels, warnings) => {
  const all = warningsFor({ node: { ...node, labels }, pods: [], daemonSets: [] }, options);

  expect(all.filter((warning) => warning.includes('Karpenter'))).toEqual(warnings);
});

test('an undrain will not wait for an agent that was failing already, but always for a critical daemon', async () => {
  const daemonSets = [aDaemonSet('logs'), aDaemonSet('cni', { priorityClass: 'system-node-critical' })];

  expect(await failingAlready({ node, pods: [], daemonSets }, options.settings)).toEqual(['kube-system/logs']);
});

test('an opt-out that someone has changed during the drain is theirs, and stays', () => {
  const { annotations } = cordoning({ metadata: {} }, { failing: [] }, options, NOW);

  const edit = restoring({ metadata: { annotations: { ...annotations, 'karpenter.sh/do-not-disrupt': 'false' } } });

  expect(edit.annotations).toEqual({
    'cluster-autoscaler.kubernetes.io/scale-down-disabled': null,
    'everynode/drain-state': null,
  });
});
