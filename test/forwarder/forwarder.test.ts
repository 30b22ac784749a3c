import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { eventually } from '../lab/eventually.ts';
import { aStatus, ScriptedServer } from '../support/scripted-server.ts';
import { PATHS, serveCluster, serveList, startForwarder } from './harness.ts';
import { edited, liveDaemonSet, liveNode, livePod } from './objects.ts';

const UNAVAILABLE = { reason: 'unavailable', retryable: true };

let server: ScriptedServer;
let started: ReturnType<typeof startForwarder>;

beforeEach(async () => {
  server = await ScriptedServer.start();
});
afterEach(async () => {
  started.bus.refuse = () => undefined;
  await started.stop();
  await server.close();
});

async function forward(objects = {}, settings = {}) {
  started = startForwarder(server.api(), settings);
  const watches = await serveCluster(server, objects);
  await started.bus.receives({ type: 'Heartbeat' });
  return { ...started, watches };
}

const metricReaches = (line: string) =>
  eventually(`the metrics have ${line}`, async () => (await started.forwarder.metrics()).includes(`_${line}\n`));

test('starts with one resync and a heartbeat, however many objects there are', async () => {
  const nodes = Array.from({ length: 50 }, (_, index) => liveNode(`worker-${index}`));
  const { bus, stop } = await forward({ nodes, daemonSets: [liveDaemonSet()], pods: [livePod()] });
  await stop();

  expect(bus.accepted).toEqual([
    { type: 'Resync Needed', version: 1, cluster: 'lab', reason: 'the forwarder started' },
    { type: 'Heartbeat', version: 1, cluster: 'lab', forwarder: 'forwarder-0' },
  ]);
});

test('holds the resync and the heartbeat back until the last kind is listed, but not the changes', async () => {
  started = startForwarder(server.api());
  await serveList(server, PATHS.daemonSets);
  (await serveList(server, PATHS.nodes)).event('ADDED', liveNode());
  await started.bus.receives({ node: 'worker-1' });

  expect(started.bus.accepted).toHaveLength(1);
  expect(started.forwarder.unreadyReasons()).toContain('not watching pods');

  await serveList(server, PATHS.pods);
  await started.bus.receives({ type: 'Resync Needed' });
});

test('sends names and what changed, and nothing else of the object', async () => {
  const { bus, watches } = await forward({ pods: [livePod()] });
  watches.pods.event('DELETED', livePod());

  expect(await bus.receives({ type: 'Pod Changed' })).toEqual({
    type: 'Pod Changed',
    version: 1,
    cluster: 'lab',
    node: 'worker-1',
    pod: 'kube-system/cni-abcde',
    daemonSet: 'kube-system/cni',
    changed: ['deleted'],
  });
});

test('after a gap, reports what was deleted, replaced or added, and not what stayed', async () => {
  const { bus, watches, stop } = await forward({ pods: ['stays', 'goes', 'returns'].map((name) => livePod(name)) });
  watches.pods.event('ERROR', aStatus(410, 'too old resource version'));
  const successor = edited(livePod('returns'), ({ metadata }) => (metadata.uid = 'another'));
  await serveList(server, PATHS.pods, [livePod('stays'), successor, livePod('arrives')]);
  await stop();

  expect(bus.changes).toMatchObject([
    { pod: 'kube-system/returns', changed: ['replaced'] },
    { pod: 'kube-system/arrives', changed: ['added'] },
    { pod: 'kube-system/goes', node: 'worker-1', daemonSet: 'kube-system/cni', changed: ['deleted'] },
  ]);
  expect(bus.ofType('Resync Needed')).toHaveLength(1);
});

test('takes nothing for deleted because a list broke off before it', async () => {
  const nodes = [liveNode('first'), liveNode('second')];
  const { bus, watches, stop } = await forward({ nodes });
  watches.nodes.event('ERROR', aStatus(410, 'too old resource version'));
  (await server.next(`GET ${PATHS.nodes}`)).list([nodes[0]], '5', 'more');
  (await server.next(`GET ${PATHS.nodes}`)).refuse(410);
  await serveList(server, PATHS.nodes, nodes);
  await stop();

  expect(bus.changes).toEqual([]);
});

test('stops its heartbeat while a watch is down, and resumes it after', async () => {
  const { bus, watches, forwarder } = await forward({}, { heartbeatMs: 1 });
  watches.pods.reset();
  const retry = await server.next(`WATCH ${PATHS.pods}`);
  await metricReaches('buffered_events 0');
  const beats = bus.ofType('Heartbeat').length;
  for (const name of ['one', 'two', 'three']) {
    watches.nodes.event('ADDED', liveNode(name));
    await bus.receives({ node: name });
  }

  expect(bus.ofType('Heartbeat')).toHaveLength(beats);
  expect(forwarder.unreadyReasons()).toEqual(['not watching pods']);

  retry.open();
  await eventually('it beats again', () => bus.ofType('Heartbeat').length > beats);
});

test('is not ready while the bus is down, and delivers once it is back', async () => {
  const { bus, watches, forwarder } = await forward();
  bus.refuse = () => UNAVAILABLE;
  watches.nodes.event('ADDED', liveNode());
  await eventually('it is not ready', () => forwarder.unreadyReasons().includes('not delivering to the bus'));
  bus.refuse = () => undefined;
  await bus.receives({ node: 'worker-1' });

  expect(forwarder.unreadyReasons()).toEqual([]);
});

test('sends what it holds when it is stopped', async () => {
  started = startForwarder(server.api(), { coalesceMs: 3_600_000 });
  (await serveCluster(server)).nodes.event('ADDED', liveNode());
  await metricReaches('objects{resource="nodes"} 1');

  expect(started.bus.accepted).toEqual([]);
  expect(await started.stop()).toBe(0);
  expect(started.bus.changes).toMatchObject([{ node: 'worker-1' }]);
});

test.each([
  { story: 'refuses', refuse: () => UNAVAILABLE },
  { story: 'never answers', refuse: () => new Promise<never>(() => undefined) },
])('stops at its deadline when the bus $story, and counts what is left', async ({ refuse }) => {
  const { bus, watches, stop } = await forward({}, { shutdownMs: 50 });
  bus.refuse = refuse;
  watches.nodes.event('ADDED', liveNode());
  await metricReaches('buffered_events 1');

  expect(await stop()).toBe(1);
});
