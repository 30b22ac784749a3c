import { expect, jest, test } from '@jest/globals';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { judge } from '../../lib/coverage/judge.ts';
import { hint } from '../../lib/messaging/hints.ts';
import { evaluate } from '../../lib/pipeline/evaluate.ts';
import { reconcile } from '../../lib/pipeline/reconcile.ts';
import { Leases } from '../../lib/store/leases.ts';
import { sectionsOf } from '../../lib/availability/report-tables.ts';
import { readGaps } from '../../lib/availability/read.ts';
import { readReport } from '../../lib/stack/report.ts';
import { aDaemonPod, aDaemonSet, aNode, NOW, podsOn, workers } from '../builders/model.ts';
import { agentPod } from '../pipeline/churn.ts';
import { World } from '../pipeline/world.ts';

const [agent, nodes] = [aDaemonSet(), workers(2)];
const [first, second] = nodes;
const at = (minutes) => NOW + minutes * MINUTE_MS;

/** The second node is served, and the first has these pods. */
function aWorld(pods = [], settings = {}) {
  const world = new World({ mode: 'observe', ...settings });
  world.set({ nodes, daemonSets: [agent], pods: [aDaemonPod(agent, second), ...pods] });
  return world;
}
const setReady = (world, status, since = world.now) =>
  world.set({ pods: [aDaemonPod(agent, second), aDaemonPod(agent, first, { ready: { status, since } })] });
const serve = (world) => setReady(world, 'True');
const aWorkload = (node, fields = {}) =>
  aDaemonPod(agent, node, { uid: `db-${node.name}`, namespace: 'shop', owner: undefined, ...fields });

/** Begins and ends with a sweep. */
async function sweepFor(world, minutes) {
  await world.sweep();
  for (let passed = 0; passed < minutes; passed += 5) {
    await world.pass(5 * MINUTE_MS);
    await world.sweep();
  }
}

/** Calls `each` with the seconds since the start, at every tenth second, and sweeps every five minutes. */
async function play(world, minutes, each) {
  for (let second = 0; second <= minutes * 60; second += 10) {
    await world.pass(NOW + second * SECOND_MS - world.now);
    await each(second);
    if (second % 300 === 0) await world.sweep();
  }
}

const gapsIn = ({ table }) => readGaps(table, { from: 0, to: Infinity });
const reportOf = (world, query = {}) =>
  readReport(
    { period: { from: NOW, to: world.now }, now: world.now, ...query },
    { cluster: 'test', table: world.table },
  );

/** The parts of the report's node-time since the start that are not zero, in minutes. */
async function nodeMinutesIn(world, query) {
  const [{ nodeSeconds }] = (await reportOf(world, query)).daemonSets;
  return Object.fromEntries(
    Object.entries(nodeSeconds).flatMap(([part, seconds]) => (seconds ? [[part, seconds / 60]] : [])),
  );
}

test('nodes that live for less than the grace period, and are never served, count whole', async () => {
  const world = aWorld();
  world.set({ nodes: [second] });
  // Each lives for 280 s, between two sweeps or across one. Its workload starts after 20 s, and its pod fails after 40 s.
  let node;
  await play(world, 56, async (second) => {
    const [serial, age] = [Math.floor(second / 280), second % 280];
    if (age === 0) {
      const old = node;
      node = aNode(`spot-${serial}`, { createdAt: world.now, labels: { 'karpenter.sh/nodepool': 'spot' } });
      const pod = aDaemonPod(agent, node, { createdAt: world.now, ready: { status: 'False', since: world.now } });
      world.set({ nodes: [nodes[1], node], pods: [aDaemonPod(agent, nodes[1]), pod] });
      await world.hint(node.name, ...(old ? [old.name] : []));
    }
    if (age === 20) world.set({ pods: [...world.view.pods, aWorkload(node, { createdAt: world.now })] });
    if (age === 40) await world.hint(node.name);
  });
  await world.sweep();

  const { daemonSets, gaps } = await reportOf(world);
  expect(await nodeMinutesIn(world)).toEqual({ wanted: 112, served: 56, inGaps: 56, exposed: 52 });
  expect(daemonSets[0].pools).toMatchObject([
    { name: null, servedShare: 1 },
    { name: 'spot', servedShare: 0, shortGapCount: 12, nodeSeconds: { exposed: 12 * 260 } },
  ]);
  expect(gaps).toEqual([]);
});

test.each([
  ['with every hint', true],
  ['with only the hints of its failures', false],
])('a daemon that keeps failing within its grace period is counted to the second, %s', async (_, hintsAtReady) => {
  const world = aWorld();
  await play(world, 30, async (second) => {
    if (second % 300 === 10) {
      setReady(world, 'False');
      await world.hint(first.name);
    }
    if (second === 0 || second % 300 === 250) {
      serve(world);
      if (hintsAtReady) await world.hint(first.name);
    }
  });

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 60, served: 36, starting: 24 });
});

test.each([
  // The node's going prompts a sweep, which ends the second interval.
  { story: 'a short gap marks both intervals that it spans', leavesAt: 7, periods: [{ seconds: 420 }] },
  { story: 'a listed gap marks none as short', leavesAt: 13, periods: [] },
])('$story', async ({ leavesAt, periods }) => {
  const world = aWorld();
  const { pods } = world.view;
  world.set({ nodes: [second] });
  await play(world, 20, async (seconds) => {
    if (seconds === 3 * 60) {
      const node = aNode('spot', { createdAt: world.now });
      const pod = aDaemonPod(agent, node, { createdAt: world.now, ready: { status: 'False', since: world.now } });
      world.set({ nodes: [second, node], pods: [...pods, pod] });
    } else if (seconds === leavesAt * 60) world.set({ nodes: [second], pods });
    else return;
    await world.hint('spot');
  });

  expect((await reportOf(world)).daemonSets[0].shortGapPeriods).toMatchObject(periods);
});

test('a node that joined unseen is starting from its creation until its pod was Ready', async () => {
  const world = aWorld();
  world.set({ nodes: [second] });
  await sweepFor(world, 5);
  await world.pass(5 * MINUTE_MS);
  world.set({ nodes: [aNode(first.name, { createdAt: at(6) }), second] });
  setReady(world, 'True', at(7));
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 14, served: 13, starting: 1 });
});

test.each([
  ['a pod that has gone', (world) => world.set({ pods: [aDaemonPod(agent, second)] }), { served: 15, blind: 5 }],
  ['a pod that is Ready again', (world) => setReady(world, 'True', at(8)), { served: 17, blind: 3 }],
  ['a pod that says when it failed', (world) => setReady(world, 'False', at(8)), { served: 18, starting: 2 }],
])('with no hint, %s is not taken to have served until the sweep', async (_, change, minutes) => {
  const world = aWorld(podsOn([first], agent));
  await sweepFor(world, 5);
  await world.pass(5 * MINUTE_MS);
  change(world);
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 20, ...minutes });
});

test('a late hint says when a node went, and its repeat changes nothing', async () => {
  const world = aWorld(podsOn([first], agent));
  await sweepFor(world, 5);
  await world.pass(5 * MINUTE_MS);
  world.set({ nodes: [second], pods: podsOn([second], agent) });
  await world.sweep();
  expect(await nodeMinutesIn(world)).toEqual({ wanted: 20, served: 15, blind: 5 });

  const deleted = hint('forwarder', 'test', 'Node Changed', { node: first.name, changed: ['deleted'] });
  for (let round = 0; round < 2; round++) {
    await evaluate([{ ...deleted, time: new Date(at(9)).toISOString() }], world.ports);
    await sweepFor(world, 5);
  }

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 29, served: 29 });
});

test('a pod that becomes Ready while a sweep reads is served from then, not from the start of the sweep', async () => {
  const world = aWorld();
  await sweepFor(world, 10);
  const { readFleet } = world.ports.cluster;
  world.ports.cluster.readFleet = () => {
    world.now += MINUTE_MS;
    serve(world);
    return readFleet();
  };
  await world.pass(MINUTE_MS);
  await world.sweep();
  world.ports.cluster.readFleet = readFleet;
  await world.pass(3 * MINUTE_MS);
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 30, served: 18, inGaps: 12 });
});

test('a missed sweep is blind for as long as each node was there', async () => {
  const world = aWorld(podsOn([first], agent));
  await sweepFor(world, 5);
  await world.pass(MINUTE_MS);
  world.set({ nodes: [second], pods: podsOn([second], agent) });
  await world.hint(first.name);
  await world.pass(9 * MINUTE_MS);
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 21, served: 10, blind: 11 });
});

test.each([20, 60])('nodes that come and go in %i minutes without a sweep are blind for their lives', async (lapse) => {
  const world = aWorld();
  const { pods } = world.view;
  world.set({ nodes: [second] });
  await sweepFor(world, 5);
  await world.pass(MINUTE_MS);
  const spot = aNode('spot', { createdAt: at(6) });
  const pod = aDaemonPod(agent, spot, { createdAt: at(6), ready: { status: 'True', since: at(8) } });
  world.set({ nodes: [second, spot], pods });
  await world.hint(spot.name);
  await world.pass(2 * MINUTE_MS);
  world.set({ pods: [...pods, pod] });
  await world.hint(spot.name);
  await world.pass(at(4 + lapse) - world.now);
  world.set({ nodes: [second], pods });
  await world.hint(spot.name);
  await world.pass(MINUTE_MS + 1);
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 2 * lapse + 3, served: 5, blind: 2 * lapse - 2 });
});

test('a node that went unseen in a long lapse is blind for all of it, though its history has expired', async () => {
  const world = aWorld(podsOn([first], agent));
  await sweepFor(world, 5);
  await world.pass(120 * MINUTE_MS);
  world.set({ nodes: [second], pods: podsOn([second], agent) });
  const list = world.table.list.bind(world.table);
  world.table.list = (partition, ...rest) => (partition === 'node-histories' ? [] : list(partition, ...rest));
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 250, served: 10, blind: 240 });
});

test.each([
  { story: 'is not marked while heartbeats come', silent: [], periods: [] },
  { story: 'is not marked for two lost heartbeats', silent: [6, 7], periods: [] },
  { story: 'between two sweeps is partly blind', silent: [6, 7, 8], periods: [[5, 9]] },
  {
    story: 'is partly blind from before the sweep that did not yet show it',
    silent: [9, 10, 11, 12],
    periods: [[8, 13]],
  },
  { story: 'is one period across several sweeps', silent: [4, 5, 6, 7, 8, 9, 10, 11], periods: [[3, 12]] },
  { story: 'that still lasts is partly blind', silent: [16, 17, 18, 19, 20], periods: [[15, 20]] },
  { story: 'that never ran is partly blind', silent: [...Array(21).keys()], periods: [[0, 20]] },
])('time without a forwarder $story', async ({ silent, periods }) => {
  const world = aWorld();
  const heartbeat = hint('forwarder', 'test', 'Heartbeat', { forwarder: 'a' });
  await play(
    world,
    20,
    (seconds) => seconds % 60 === 0 && !silent.includes(seconds / 60) && evaluate([heartbeat], world.ports),
  );

  const { partlyBlindPeriods } = await reportOf(world);
  expect(partlyBlindPeriods.map(({ start, end }) => [start, end].map(Date.parse))).toEqual(
    periods.map((each) => each.map(at)),
  );
  expect(await nodeMinutesIn(world)).toEqual({ wanted: 40, served: 20, inGaps: 20 });
});

test('an outage is partly blind from its start, though several sweeps came before it showed', async () => {
  const world = aWorld();
  await evaluate([hint('forwarder', 'test', 'Heartbeat', { forwarder: 'a' })], world.ports);
  await play(world, 5, (seconds) => seconds % 60 === 30 && world.sweep());

  expect((await reportOf(world)).partlyBlindPeriods).toMatchObject([{ seconds: 300 }]);
});

test('the time since the last sweep is left for the next to count', async () => {
  const world = aWorld(podsOn([first], agent));
  await sweepFor(world, 5);
  await world.pass(4 * MINUTE_MS);

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 10, served: 10 });
  expect(Date.parse((await reportOf(world)).countedUntil)).toBe(at(5));
});

test('a quiet sweep writes its census, and no history or gap', async () => {
  const world = aWorld();
  await sweepFor(world, 40);
  await world.pass(5 * MINUTE_MS);
  const put = jest.spyOn(world.table, 'put');

  await world.sweep();

  expect(
    put.mock.calls.map(([{ partition }]) => partition).filter((each) => /gaps|histories|censuses/.test(each)),
  ).toEqual(['censuses']);
});

test('a pod that fails again before it has proved itself does not end the gap', async () => {
  const world = aWorld();
  await sweepFor(world, 10);
  serve(world);
  await world.hint(first.name);
  await world.pass(10_000);
  world.set({ pods: [aDaemonPod(agent, second)] });
  await world.hint(first.name);
  await world.pass(at(20) - world.now);
  serve(world);
  await sweepFor(world, 5);

  expect(await gapsIn(world)).toMatchObject([{ startedAt: at(0), end: { at: at(20), ending: 'served' } }]);
});

test('a slow read from before the fix does not open the gap again', async () => {
  const world = aWorld();
  await sweepFor(world, 10);
  const stale = world.view;
  serve(world);
  await sweepFor(world, 5);

  await reconcile(judge(stale, world.ports.settings, at(9)), world.ports);

  expect(await gapsIn(world)).toMatchObject([{ end: { at: at(10) } }]);
});

test.each(['node-histories', 'ended-gaps', 'open-gaps', 'censuses'])(
  'a failed write to %s loses nothing and counts nothing twice',
  async (partition) => {
    const world = aWorld();
    await sweepFor(world, 10);
    await world.pass(4 * MINUTE_MS);
    setReady(world, 'True', at(12));
    const put = world.table.put.bind(world.table);
    world.table.put = (item, etag) =>
      item.partition === partition ? Promise.reject(new Error('throttled')) : put(item, etag);
    await expect(world.sweep()).rejects.toThrow('throttled');
    world.table.put = put;
    await world.pass(MINUTE_MS);
    await sweepFor(world, 5);

    expect(await gapsIn(world)).toMatchObject([{ startedAt: at(0), end: { at: at(12), ending: 'served' } }]);
    expect(await nodeMinutesIn(world)).toEqual({ wanted: 40, served: 28, inGaps: 12 });
  },
);

test('a node that lacks the daemon has a gap even if no rule objects', async () => {
  const world = aWorld([], { passingTaints: { joining: ['starting'] } });
  const taints = [{ key: 'starting', value: '', effect: 'NoSchedule' }];
  world.set({ nodes: [aNode(first.name, { taints, ready: { status: 'False', since: NOW } }), second] });
  await sweepFor(world, 20);

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 40, served: 20, inGaps: 20 });
});

const SPARE = { labels: { spare: 'true' }, taints: [{ key: 'spare', value: '', effect: 'NoSchedule' }] };

test.each([
  ['ignored', { ignored: true }],
  ['held', { held: true }],
  ['excused', SPARE],
])('a node that is %s is not wanted, and the scope says for how long', async (exemption, fields) => {
  const world = aWorld([], { required: [{ daemonSet: agent.id, except: ['spare=true'] }] });
  world.set({ nodes: [aNode(first.name, fields), second] });
  await sweepFor(world, 10);

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 10, served: 10 });
  expect((await reportOf(world)).scope).toEqual([
    { daemonSet: agent.id, selectors: [''], nodeSeconds: { held: 0, ignored: 0, excused: 0, [exemption]: 600 } },
  ]);
});

test('a pod on a node that has stopped reporting does not serve, however Ready it reads', async () => {
  const world = aWorld(podsOn([first], agent));
  world.set({ nodes: [aNode(first.name, { ready: { status: 'Unknown', since: NOW } }), second] });
  await sweepFor(world, 20);

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 40, served: 20, inGaps: 20 });
});

test('gaps are kept for 400 days, and what has expired but lingers counts as blind', async () => {
  const world = aWorld();
  await sweepFor(world, 10);
  world.set({ nodes: [second] });
  await sweepFor(world, 5);

  expect(await world.table.list('ended-gaps', '')).toMatchObject([{ discardAfter: at(10) + 400 * DAY_MS }]);
  expect(await nodeMinutesIn(world, { now: at(6) + 400 * DAY_MS })).toEqual({ wanted: 15, served: 5, blind: 10 });
});

test('a gap during which keepGapsFor is shortened keeps its past, and what is forgotten is blind', async () => {
  const world = aWorld();
  await sweepFor(world, 20);
  await world.pass(5 * MINUTE_MS);
  const { settings } = world.ports;
  world.ports.settings = { ...settings, storage: { ...settings.storage, keepGapsFor: HOUR_MS } };
  await sweepFor(world, 5);
  serve(world);
  await sweepFor(world, 70);

  expect(await world.table.list('ended-gaps', '')).toMatchObject([{ discardAfter: expect.any(Number) }]);
  expect((await world.table.list('ended-gaps', ''))[0].discardAfter).toBeGreaterThan(at(20) + 400 * DAY_MS);
  expect(await nodeMinutesIn(world)).toEqual({ wanted: 200, served: 130, inGaps: 20, blind: 50 });
});

test('a node that a taint keeps a node agent off stays in the count, though it is idle for a while', async () => {
  const sensor = aDaemonSet('sensor', { template: { ...agent.template, hostPid: true } });
  const tainted = aNode(first.name, { taints: [{ key: 'dedicated', value: 'db', effect: 'NoExecute' }] });
  const world = aWorld();
  world.set({ nodes: [tainted, second], daemonSets: [sensor], pods: [aWorkload(first), aDaemonPod(sensor, second)] });
  await sweepFor(world, 10);
  await world.hint(first.name);
  await sweepFor(world, 10);
  world.set({ pods: [aDaemonPod(sensor, second)] });
  await sweepFor(world, 10);

  expect(await gapsIn(world)).toMatchObject([{ startedAt: at(0), rule: 'likely-gap', cause: 'taint' }]);
  expect(await nodeMinutesIn(world)).toEqual({ wanted: 60, served: 30, inGaps: 30, exposed: 20 });
});

test.each([
  ['counts from the start of its workload', {}, { wanted: 13, served: 10, inGaps: 3, exposed: 3 }],
  [
    'is left out if it is excused',
    { required: [{ daemonSet: agent.id, except: ['pool=ci'] }] },
    { wanted: 10, served: 10 },
  ],
])('a tainted node that lives between two sweeps without a node agent %s', async (_, settings, minutes) => {
  const sensor = { ...agent, template: { ...agent.template, hostPid: true } };
  const world = aWorld([], settings);
  world.set({ nodes: [second], daemonSets: [sensor] });
  await sweepFor(world, 5);
  const taints = [{ key: 'dedicated', value: 'ci', effect: 'NoSchedule' }];
  const node = aNode(first.name, { createdAt: at(5.5), labels: { pool: 'ci' }, taints });
  const lookAt = async (minute, nodes, ...pods) => {
    await world.pass(at(minute) - world.now);
    world.set({ nodes: [second, ...nodes], pods: [aDaemonPod(sensor, second), ...pods] });
    await world.hint(node.name);
  };

  await lookAt(5.5, [node]);
  await lookAt(8, [{ ...node, cordoned: true }], aWorkload(node, { createdAt: at(6) }));
  await lookAt(9, []);
  await world.pass(MINUTE_MS);
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual(minutes);
});

const deletionOf = ({ name }, time) => ({
  ...hint('forwarder', 'test', 'Node Changed', { node: name, changed: ['deleted'] }),
  time: new Date(time).toISOString(),
});

test('a hint that was held back until after the sweep does not turn unknown time into served', async () => {
  const world = aWorld(podsOn([first], agent));
  await sweepFor(world, 5);
  await world.pass(5 * MINUTE_MS);
  world.set({ nodes: [second], pods: podsOn([second], agent) });
  await sweepFor(world, 5);

  await evaluate([deletionOf(first, world.now)], world.ports);
  await sweepFor(world, 5);

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 30, served: 25, blind: 5 });
});

test('nodes that go together while a sweep runs count until they went', async () => {
  const leaving = Array.from({ length: 8 }, (_, index) => aNode(`spot-${index}`));
  const world = aWorld();
  world.set({ nodes: [second, ...leaving] });
  await sweepFor(world, 10);
  await world.pass(4 * MINUTE_MS);
  world.set({ nodes: [second] });

  const deletions = leaving.map((node) => deletionOf(node, world.now));
  await new Leases(world.table, () => world.now).holding('sweep', MINUTE_MS, () => evaluate(deletions, world.ports));
  await world.pass(MINUTE_MS);
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 127, served: 15, inGaps: 8 * 14 });
});

test('a node whose name has passed on before the look counts until it went', async () => {
  const world = aWorld();
  await sweepFor(world, 10);
  await world.pass(4 * MINUTE_MS);
  const ready = { status: 'True', since: at(14) };
  const successor = aNode(first.name, { uid: 'successor', createdAt: at(14), ready });
  world.set({ nodes: [successor, second] });
  serve(world);
  await evaluate([deletionOf(first, at(13))], world.ports);
  await world.pass(MINUTE_MS);
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 29, served: 16, inGaps: 13 });
});

test.each([
  ['a surge to a new revision is no break', { updates: 'surge' }, 'new', { served: 20 }],
  ['a deleted pod is a break, though updates surge', { updates: 'surge' }, 'old', { served: 19, starting: 1 }],
  ['a DaemonSet that was deleted and made again is a break', { createdAt: at(8) }, 'old', { served: 16, blind: 4 }],
])('between two sweeps and with no hint, %s', async (_, fields, revision, minutes) => {
  const world = aWorld([aDaemonPod(agent, first, { revision: 'old' })]);
  world.set({ daemonSets: [{ ...agent, ...fields, createdAt: agent.createdAt }] });
  await sweepFor(world, 5);
  await world.pass(5 * MINUTE_MS);
  const pod = aDaemonPod(agent, first, { revision, createdAt: at(8), ready: { status: 'True', since: at(9) } });
  world.set({ daemonSets: [{ ...agent, ...fields }], pods: [aDaemonPod(agent, second), pod] });
  await world.sweep();

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 20, ...minutes });
});

test('a required DaemonSet that is deleted serves none of its nodes until it is back', async () => {
  const world = aWorld(podsOn([first], agent), { required: [{ daemonSet: agent.id }] });
  const whole = world.view;
  await sweepFor(world, 10);
  world.set({ daemonSets: [], pods: [] });
  await sweepFor(world, 20);
  world.view = whole;
  await sweepFor(world, 10);

  expect(await gapsIn(world)).toMatchObject([
    { node: null, rule: 'absent', startedAt: at(10), end: { at: at(30), ending: 'served' } },
  ]);
  expect(await nodeMinutesIn(world)).toEqual({ wanted: 80, served: 40, inGaps: 40 });
});

test('a DaemonSet on one node of 50 that is absent for 30 minutes of 6 hours is missed on that node alone', async () => {
  const gpu = aNode('gpu', { labels: { gpu: 'true' } });
  const plugin = aDaemonSet('plugin', { constraints: { ...agent.constraints, nodeSelector: { gpu: 'true' } } });
  const world = aWorld();
  world.set({ nodes: [gpu, ...workers(49)], daemonSets: [plugin], pods: podsOn([gpu], plugin) });
  const whole = world.view;
  await sweepFor(world, 60);
  world.set({ daemonSets: [], pods: [] });
  await world.pass(1);
  await evaluate([hint('forwarder', 'test', 'DaemonSet Changed', { daemonSet: plugin.id, changed: [] })], world.ports);
  world.set({ nodes: [...whole.nodes, aNode('newcomer', { createdAt: world.now + 1 })] });
  await sweepFor(world, 30);
  world.view = whole;
  await sweepFor(world, 270);

  expect(await nodeMinutesIn(world)).toEqual({ wanted: 360, served: 330, inGaps: 30 });
  expect((await reportOf(world)).scope).toMatchObject([{ selectors: ['gpu=true'] }]);
});

test('by default the report starts where the record does, and a DaemonSet where it was created', async () => {
  const world = aWorld(podsOn([first], agent));
  await sweepFor(world, 5);
  await world.pass(5 * MINUTE_MS);
  const late = aDaemonSet('late', { createdAt: at(8) });
  world.set({ daemonSets: [agent, late] });
  await world.sweep();

  const period = { from: world.now - 30 * DAY_MS, to: world.now };
  const { from, blindPeriods, daemonSets } = await reportOf(world, { period, startsWithRecord: true });
  expect([Date.parse(from), blindPeriods]).toEqual([NOW, []]);
  expect(daemonSets.map(({ wantedPeriods }) => wantedPeriods)).toMatchObject([[{ seconds: 600 }], [{ seconds: 120 }]]);
});

test('the scope shows that a selector took a DaemonSet off every node for a while', async () => {
  const world = aWorld(podsOn([first], agent));
  const { pods } = world.view;
  await sweepFor(world, 10);
  const constraints = { ...agent.constraints, nodeSelector: { off: 'true' } };
  world.set({ daemonSets: [{ ...agent, constraints }], pods: [] });
  await world.pass(MINUTE_MS);
  await evaluate([hint('forwarder', 'test', 'DaemonSet Changed', { daemonSet: agent.id, changed: [] })], world.ports);
  await sweepFor(world, 60);
  world.set({ daemonSets: [agent], pods });
  await world.pass(MINUTE_MS);
  await sweepFor(world, 10);

  const scope = sectionsOf(await reportOf(world)).find(({ title }) => title.startsWith('Scope'));
  expect(scope.rows).toEqual([[agent.id, 'every node; then off=true; then every node', '22m', '-', '-', '-']]);
});

test('a report reads nothing of the days outside its period', async () => {
  const world = aWorld();
  await sweepFor(world, 10);
  serve(world);
  await sweepFor(world, 5);
  await world.pass(3 * DAY_MS);
  await sweepFor(world, 10);
  const list = jest.spyOn(world.table, 'list');

  await reportOf(world, { period: { from: world.now - 10 * MINUTE_MS, to: world.now } });

  const items = (await Promise.all(list.mock.results.map(({ value }) => value))).flat();
  expect(items.map(({ partition }) => partition).filter((each) => each !== 'open-gaps')).toEqual(
    Array(3).fill('censuses'),
  );
});

const FAILED = { rule: 'unready', cause: 'image-pull' };

test.each([
  { story: 'a moment after a failed pull', state: 'image-pull', podlessS: [280, 290], gaps: [FAILED] },
  { story: 'a minute after a failed pull', state: 'image-pull', podlessS: [100, 160], gaps: [FAILED] },
  { story: 'a moment after a slow start', state: 'not-ready', podlessS: [100, 110], gaps: [] },
  { story: 'a moment as the grace period ends', state: 'not-ready', podlessS: [300, 310], gaps: [{ rule: 'unready' }] },
  { story: 'a minute after a slow start', state: 'not-ready', podlessS: [100, 160], gaps: [{ rule: 'missing' }] },
])(
  'time without a pod is the cause of a gap only if it lasts and nothing says more: $story',
  async ({ state, podlessS, gaps }) => {
    const world = aWorld();
    const [goneS, replacedS] = podlessS;
    const podSince = (second, its) => agentPod(first, its, NOW + second * SECOND_MS, { createdAt: NOW });
    const podsBySecond = {
      0: [podSince(0, state)],
      [goneS]: [],
      [replacedS]: [podSince(replacedS, 'not-ready')],
      [replacedS + 20]: [podSince(replacedS + 20, 'serving')],
    };
    await play(world, 10, async (at) => {
      if (!podsBySecond[at]) return;
      world.set({ pods: [aDaemonPod(agent, second), ...podsBySecond[at]] });
      await world.hint(first.name);
    });

    expect(await gapsIn(world)).toMatchObject(gaps);
  },
);
