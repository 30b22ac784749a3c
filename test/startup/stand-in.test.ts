import { expect, test } from '@jest/globals';
import { MINUTE_MS, SECOND_MS, timestamp } from '../../lib/base/time.ts';
import { compactNode } from '../../lib/kubernetes/compact/node.ts';
import { aDaemonPod, aDaemonSetWith, NOW } from '../builders/model.ts';
import { node } from '../builders/objects.ts';
import { EVERY_TAINT, taint } from '../builders/parts.ts';
import { daemon, DEVICE_PLUGIN, GPU, nodeWithDevices } from '../builders/plugins.ts';
import { viewOf } from '../coverage/verdicts.ts';
import { impose, World } from '../pipeline/world.ts';

const sensor = aDaemonSetWith({ tolerations: [{ key: '', operator: 'Exists', value: '', effect: '' }] }, 'sensor');
const raw = node('new', { taints: [taint('everynode/starting'), taint('dedicated')] });
raw.metadata.creationTimestamp = timestamp(NOW - MINUTE_MS);
const closed = compactNode(raw);
const podThatIs = (status) => aDaemonPod(sensor, closed, { createdAt: NOW, ready: { status, since: NOW } });

async function worldWithClosedNode(settings = {}) {
  const world = new World({ startup: { daemonSets: [sensor.id] }, ...settings });
  world.ports.api = { find: async () => raw };
  world.set({ nodes: [closed], daemonSets: [sensor], pods: [podThatIs('True')] });
  await world.hint('new');
  return world;
}

test('the pipeline leaves the lifter its grace period, and then lifts that one taint, even in a pause', async () => {
  const world = await worldWithClosedNode();
  await impose(world, { kind: 'pause' });
  await world.pass(29 * SECOND_MS);
  expect(world.changes).toEqual([]);

  await world.pass(2 * SECOND_MS);

  expect(world.changes).toMatchObject([{ remedy: 'admit', body: { spec: { taints: [{ key: 'dedicated' }] } } }]);
});

test('in observe mode it only says that the lifter is down', async () => {
  const world = await worldWithClosedNode({ mode: 'observe' });

  await world.pass(MINUTE_MS);

  expect((await world.record('startup@new')).finding).toMatchObject({ cause: 'lifter-down', severity: 'critical' });
  expect([world.eventTypes('Finding Opened').length, world.changes]).toEqual([1, []]);
});

test('the lifter is not called down while it waits for devices, which only other nodes show to be missing', async () => {
  const world = new World({ startup: { daemonSets: ['ns/plugin'] } });
  const plugin = daemon('plugin', { ...DEVICE_PLUGIN, tolerations: EVERY_TAINT });
  const view = viewOf([
    nodeWithDevices('a', {}, { pool: '' }),
    nodeWithDevices('b', { [GPU]: '4' }, { pool: '' }),
    ...plugin,
  ]);
  const [joining, older] = view.nodes;
  world.ports.api = { find: async () => undefined };
  world.set({ ...view, nodes: [{ ...joining, createdAt: closed.createdAt, taints: closed.taints }, older] });

  await world.hint('a');
  await world.pass(MINUTE_MS);

  expect(await world.record('startup@a')).toBeUndefined();
});

test('a node that was opened at the deadline pages at once, and not again when a rollout replaces its pod', async () => {
  const world = new World({ startup: { daemonSets: [sensor.id] } });
  const lifts = [{ nodeUid: closed.uid, by: 'lifter', at: NOW, without: [sensor.id] }];
  const podsFor = async (ms, ...pods) => {
    world.set({ nodes: [{ ...closed, taints: [] }], daemonSets: [sensor], pods, lifts });
    await world.hint('new');
    await world.pass(ms);
    return (await world.record('startup@new'))?.state;
  };

  expect(await podsFor(SECOND_MS, podThatIs('False'))).toBe('escalated');
  expect(await podsFor(20 * MINUTE_MS, podThatIs('True'))).toBe('resolved');
  expect(await podsFor(10 * SECOND_MS)).toBe('settling');
});

test('a job opens no node whose daemon has stopped serving since', async () => {
  const world = await worldWithClosedNode();
  world.set({ pods: [podThatIs('False')] });

  await world.deliver({ queue: 'jobs', body: { version: 1, cluster: 'test', kind: 'admit', node: 'new' } });

  expect(world.changes).toEqual([]);
});
