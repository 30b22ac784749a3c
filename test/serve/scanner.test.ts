import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS } from '../../lib/base/time.ts';
import { KubernetesApi } from '../../lib/kubernetes/api.ts';
import { Scanner } from '../../lib/serve/scanner.ts';
import { WatchedCluster } from '../../lib/serve/watched-cluster.ts';
import { condition, counting, daemonSet, node, pod, unreadyPod, workload } from '../builders/objects.ts';
import { csiNode, daemon, DRIVER, storageDriver } from '../builders/plugins.ts';
import { eventually } from '../lab/eventually.ts';
import { ToyApi } from './toy-api.ts';

const realNow = Date.now;
let toy, cluster, scanner, logged, skippedMs;

beforeEach(async () => {
  skippedMs = 0;
  jest.spyOn(Date, 'now').mockImplementation(() => realNow() + skippedMs);
  toy = await new ToyApi().start();
  toy.put(node('a'), node('b'), daemonSet({ status: counting(2, 2, 2) }), pod('a'), pod('b'), workload('b'));
});
afterEach(() => {
  cluster.stop();
  toy.stop();
  jest.restoreAllMocks();
});

async function start(options = {}) {
  const api = new KubernetesApi({ server: toy.url, authenticate: async () => ({}) });
  logged = [];
  cluster = new WatchedCluster(api, async () => api, options.namespace);
  scanner = new Scanner(cluster, { interval: MINUTE_MS, source: 'toy', target: {}, ...options }, (line) =>
    logged.push(line),
  );
  await scanner.step();
}

const covered = () => Number(/^everynode_nodes_covered.* (\d+)$/m.exec(scanner.latest.state().scan?.metrics)?.[1]);
const stepUntil = (what, holds) => eventually(what, () => scanner.step().then(holds));
const lists = (resource) => toy.requests.filter((request) => request === `list ${resource}`).length;
const totals = () => ({ ...scanner.nodeSeconds.totals()[0] });

async function stepAfter(ms) {
  skippedMs += ms;
  await scanner.step();
}

test('a change is judged before the interval is over, and without another list', async () => {
  await start({ interval: HOUR_MS });
  expect(covered()).toBe(2);

  toy.put(unreadyPod('b'));

  await stepUntil('it sees one node covered', () => covered() === 1);
  expect(lists('pods')).toBe(1);
});

test('no request finds it blind between one scan and the next', async () => {
  const seen = [];
  const makeRoom = () => setImmediate(() => seen.push(scanner.latest.state().kind));
  await start({ interval: HOUR_MS, makeRoom });

  toy.put(unreadyPod('b'));

  await stepUntil('it has scanned again', () => seen.length > 0);
  expect(seen[0]).toBe('current');
});

test('a spell that begins and ends between two scans is counted', async () => {
  // The first scan takes a minute, so the next waits.
  let calls = 0;
  const slow = jest.spyOn(performance, 'now').mockImplementation(() => calls++ * MINUTE_MS);
  await start({ interval: HOUR_MS });
  slow.mockRestore();
  const { etag } = scanner.latest.state().scan;
  async function change(...objects) {
    const before = cluster.changes;
    toy.put(...objects);
    await eventually('the change has arrived', () => cluster.changes === before + objects.length);
    await scanner.step();
  }

  await change(unreadyPod('b'));
  skippedMs += 8000;
  await change(pod('b'));
  expect(scanner.latest.state().scan.etag).toBe(etag);
  scanner.nodeSeconds.confirmed(Date.now(), HOUR_MS);

  const { wanted, unserved, exposed } = totals();
  expect(unserved).toBeGreaterThanOrEqual(8);
  expect(unserved).toBeLessThanOrEqual(wanted / 2);
  expect(exposed).toBe(unserved);
});

test('a heartbeat is no change', async () => {
  await start();
  const before = cluster.changes;

  toy.put(node('a', { ready: condition('Ready', 'True', undefined, { lastHeartbeatTime: new Date().toISOString() }) }));
  toy.put(node('c'));

  await eventually('the new node has arrived', async () => (await cluster.view()).nodes.length === 3);
  expect(cluster.changes).toBe(before + 1);
});

test('it follows the drivers that each node has registered', async () => {
  const csiNode = (name, drivers) => ({ kind: 'CSINode', metadata: { name, uid: name }, spec: { drivers } });
  toy.put(csiNode('a', [{ name: 'ebs' }]), csiNode('b', [{ name: 'ebs' }]));
  await start();
  const before = cluster.changes;

  toy.put(csiNode('b', null));

  await eventually('the change has arrived', () => cluster.changes > before);
  expect((await cluster.view()).csiNodes).toEqual([
    { name: 'a', drivers: ['ebs'] },
    { name: 'b', drivers: [] },
  ]);
});

test('everything is listed again after an hour, and not before', async () => {
  await start();
  await stepAfter(HOUR_MS - 2 * MINUTE_MS);
  expect([lists('pods'), covered()]).toEqual([1, 2]);

  await stepAfter(2 * MINUTE_MS);
  expect([lists('pods'), covered()]).toEqual([2, 2]);
});

test('an outage takes the figures away and counts as nothing, and what was deleted meanwhile is then seen', async () => {
  await start();
  toy.stop();
  await stepUntil('it is blind', () => scanner.latest.state().kind === 'blind');
  const before = totals().wanted;
  toy.delete(pod('b'));
  await stepAfter(30_000);
  expect(scanner.latest.state().because).toContain('cannot reach the cluster');

  await toy.start();

  await stepUntil('it sees one node covered', () => covered() === 1);
  expect(totals().wanted - before).toBeLessThan(2 * 30);
});

test('a login that may not watch gets a list for each scan, and is told so', async () => {
  toy.isAllowed = (verb) => verb === 'list';
  await start();
  const { judgedAt } = scanner.latest.state().scan;
  toy.put(unreadyPod('b'));

  await stepAfter(30_000);
  expect(scanner.latest.state().scan.judgedAt).toBe(judgedAt);
  expect(totals().wanted).toBe(0);

  await stepAfter(30_000);
  expect(covered()).toBe(1);
  expect(logged[0]).toContain('may not watch nodes, csinodes, daemonsets, pods, events, controllerrevisions,');

  await stepAfter(MINUTE_MS);
  expect(totals().exposed).toBeGreaterThanOrEqual(60);
  expect(totals().exposed).toBe(totals().unserved);
});

test('it takes up watching once that is allowed', async () => {
  toy.isAllowed = (verb) => verb === 'list';
  await start();
  toy.isAllowed = () => true;

  await stepAfter(MINUTE_MS);
  await stepAfter(MINUTE_MS);

  expect(logged.at(-1)).not.toContain('may not watch');
  expect(lists('pods')).toBe(2);
});

test('a login that is confined to a namespace and may not read Events is judged by what it may read', async () => {
  toy.isAllowed = (_, path) => path !== '/api/v1/pods' && !path.endsWith('/events');

  await start({ namespace: 'ns' });

  expect(covered()).toBe(2);
  expect(logged[0]).toMatch(/Pods outside ns may not be listed.*\n.*Events may not be listed/);
});

test('a login that may not list pods gets no figures', async () => {
  toy.isAllowed = (_, path) => !path.endsWith('/pods');

  await start();

  expect(scanner.latest.state()).toMatchObject({ kind: 'blind', because: expect.stringContaining('cannot list pods') });
});

test('a driver that loses its registration uncovers its node at once, and is a finding only after the grace period', async () => {
  const registered = (drivers) => ({ ...csiNode('a', drivers), metadata: { name: 'a', uid: 'a' } });
  const metrics = () => scanner.latest.state().scan.metrics;
  const isCovered = () => /^everynode_nodes_covered.*"disk".* 1$/m.test(metrics());
  const isFound = () => /^everynode_findings.*"unregistered".* 1$/m.test(metrics());
  const nodeSelector = { disks: 'yes' };
  toy.put(node('a', { labels: nodeSelector }), registered([DRIVER]));
  toy.put(...daemon('disk', { ...storageDriver(), nodeSelector }));
  await start();
  expect(isCovered()).toBe(true);

  toy.put(registered([]));
  await stepUntil('the node is uncovered', () => !isCovered());
  expect(isFound()).toBe(false);

  skippedMs += 6 * MINUTE_MS;
  await stepUntil('the finding opens', isFound);
  expect(scanner.latest.state().scan.page().toString()).toContain(`${DRIVER} is not registered on a`);

  toy.put(registered([DRIVER]));
  await stepUntil('the finding ends', () => isCovered() && !isFound());
});
