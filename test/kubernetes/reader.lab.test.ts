import { afterAll, beforeAll, expect, jest, test } from '@jest/globals';
import { Fleet } from '../../lib/coverage/fleet.ts';
import { readDump } from '../../lib/dumps/read-dump.ts';
import { LiveCluster } from '../../lib/kubernetes/reader.ts';
import { daemonSetManifest } from '../builders/manifests.ts';
import { csiNode, DEVICE_PLUGIN, DRIVER, GPU, storageDriver } from '../builders/plugins.ts';
import { startCluster } from '../lab/cluster/cluster.ts';
import { eventually } from '../lab/index.ts';

const labels = { 'node.kubernetes.io/instance-type': 'gpu.large' };
let cluster;

beforeAll(async () => {
  cluster = await startCluster();
  await cluster.nodes.add('a', { labels });
  await cluster.nodes.add('b', { labels, allocatable: { [GPU]: '4' } });
  const daemonSets = [daemonSetManifest('disk', storageDriver()), daemonSetManifest('plugin', DEVICE_PLUGIN)];
  await cluster.apply(csiNode('a', []), csiNode('b', [DRIVER]), daemonSets);
  await Promise.all(daemonSets.map((each) => cluster.readyPods(each, 'a', 'b')));
}, 90_000);
afterAll(() => cluster?.stop());

const causesOn = (node, view) =>
  ['default/disk', 'default/plugin'].map((id) => new Fleet(view).placement(id, node).degradation?.cause);

test('a read of the fleet has the CSINodes, and so has a dump', async () => {
  const view = await new LiveCluster(cluster.api).readFleet();
  const text = await cluster.kubectl('get', 'nodes,csinodes,daemonsets,pods', '-A', '-o', 'json');
  const dump = await readDump([cluster.workspace.write('dump.json', text)], {});

  expect(view.csiNodes).toEqual([
    { name: 'a', drivers: [] },
    { name: 'b', drivers: [DRIVER] },
  ]);
  expect(dump.view.csiNodes).toEqual(view.csiNodes);
  expect([causesOn('a', view), causesOn('b', view)]).toEqual([
    ['unregistered', 'no-devices'],
    [undefined, undefined],
  ]);
});

test('a read of one node takes five calls, and lists the others only for a daemon that it is asked to compare', async () => {
  const reader = new LiveCluster(cluster.api, { withoutLifts: true });
  const spies = [jest.spyOn(cluster.api, 'find'), jest.spyOn(cluster.api, 'list')];

  expect(causesOn('a', await reader.readNodes(['a']))).toEqual(['unregistered', undefined]);
  expect(spies.flatMap(({ mock }) => mock.calls)).toHaveLength(5);
  expect((await reader.readNodes(['a'], ['default/disk'])).allNodes).toBeUndefined();
  expect(causesOn('a', await reader.readNodes(['a'], ['default/plugin']))).toEqual(['unregistered', 'no-devices']);
});

test('a read of some DaemonSets has all nodes, and their pods of every revision, but no others', async () => {
  const agentWith = (image) => daemonSetManifest('agent', { image, updateStrategy: { type: 'OnDelete' } });
  await cluster.apply(agentWith('example.test/agent:1'));
  await cluster.readyPods(agentWith(), 'a', 'b');
  await cluster.apply(agentWith('example.test/agent:2'));
  const reader = new LiveCluster(cluster.api);
  const read = () => reader.readDaemonSets(['default/agent', 'default/never-was']);
  await eventually('there is a second revision', async () => (await read()).revisions.length === 2);
  await cluster.kubectl('delete', 'pods', '-l', 'app=agent', '--field-selector=spec.nodeName=a');
  await cluster.readyPods(agentWith(), 'a', 'b');

  const { nodes, daemonSets, revisions, pods } = await read();
  expect([nodes.length, daemonSets.map(({ id }) => id)]).toEqual([2, ['default/agent']]);
  expect(pods.map(({ revision }) => revision).sort()).toEqual(revisions.map(({ hash }) => hash).sort());
  await cluster.kubectl('delete', 'daemonset', 'agent');
});

test('a login that may not read CSINodes gets a view without them', async () => {
  await cluster.kubectl('create', 'serviceaccount', 'reader');
  await cluster.kubectl('create', 'clusterrole', 'reader', '--verb=get,list', '--resource=nodes,pods,daemonsets');
  await cluster.kubectl(
    'create',
    'clusterrolebinding',
    'reader',
    '--clusterrole=reader',
    '--serviceaccount=default:reader',
  );
  const reader = new LiveCluster((await cluster.identity('default', 'reader')).api);

  for (const view of [await reader.readFleet(), await reader.readNodes(['a'])]) {
    expect(view.csiNodes).toBeUndefined();
    expect(causesOn('a', view)[0]).toBeUndefined();
  }
});
