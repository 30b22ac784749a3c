import { expect, test } from '@jest/globals';
import { LiveCluster } from '../../lib/kubernetes/reader.ts';
import { readReport } from '../../lib/stack/report.ts';
import { namespaceManifest, workloadManifest } from '../builders/manifests.ts';
import { eventually } from '../lab/index.ts';
import { NODE_IMAGE } from '../lab/nodes/index.ts';
import { World } from '../pipeline/world.ts';
import { anAwaitedDaemon, newNodesOf, STARTING } from '../startup/rig.ts';
import { everynode } from '../support/run.ts';
import { cluster, running } from './rig.ts';

const namespace = 'startup';
const SETTINGS = { startup: { daemonSets: ['startup/sensor'] }, poolLabels: ['pool'] };

const sensor = anAwaitedDaemon('sensor', {
  namespace,
  nodeSelector: { sensor: 'slow' },
  ...running('sleep 8; touch /ready; sleep 3600', {
    readinessProbe: { exec: { command: ['test', '-f', '/ready'] }, periodSeconds: 1 },
  }),
});
const shopOn = (pool) =>
  workloadManifest(`shop-${pool}`, { namespace, nodeSelector: { pool }, ...running('sleep 3600') });
const timeOf = ({ status }, type) =>
  Date.parse(status.conditions.find((each) => each.type === type).lastTransitionTime);

/** A workload is waiting for the node when it joins, as when an autoscaler has launched it. */
async function joinWithWorkload(pool, options) {
  await cluster.apply(shopOn(pool));
  await cluster.addRealNode(pool, { labels: { pool, sensor: 'slow' }, ...options });
  const [[daemon], [workload]] = await Promise.all([sensor, shopOn(pool)].map((each) => cluster.readyPods(each, pool)));
  return {
    servedAt: timeOf(daemon, 'Ready'),
    scheduledAt: timeOf(workload, 'PodScheduled'),
    startedAt: Date.parse(workload.status.containerStatuses[0].state.running.startedAt),
  };
}

async function installLifter() {
  const settings = { version: 1, cluster: 'lab', ...SETTINGS, forwarder: { nodeSelector: { pool: 'first' } } };
  const file = cluster.workspace.write('startup.json', JSON.stringify(settings));
  const { stdout } = await everynode([
    'manifests',
    '--startup',
    `--image=${NODE_IMAGE.name}`,
    '--config',
    file,
    '-o',
    'json',
  ]);
  await cluster.apply(JSON.parse(stdout).items);
}

// Not concurrent, since the forwarder's test installs a stack whose settings have no lifter.
test('workloads come before a slow daemon without the lifter, and never with it', async () => {
  await cluster.apply(namespaceManifest(namespace), sensor);
  await eventually('pods are admitted', () =>
    cluster.api.find(`/api/v1/namespaces/${namespace}/serviceaccounts/default`),
  );
  await installLifter();
  // The pipeline's own code, with its table in memory.
  const pipeline = new World(SETTINGS);
  Object.assign(pipeline.ports, { cluster: new LiveCluster(cluster.api), now: Date.now });
  const from = Date.now();
  await pipeline.sweep();

  // The lifter's only node is closed itself, as on a new cluster.
  const [racing, first] = await Promise.all([
    joinWithWorkload('racing'),
    joinWithWorkload('first', { taints: [STARTING], images: [NODE_IMAGE] }),
  ]);
  const second = await joinWithWorkload('second', { taints: [STARTING] });

  expect(racing.startedAt).toBeLessThan(racing.servedAt);
  expect(first.scheduledAt).toBeGreaterThanOrEqual(first.servedAt);
  expect(second.scheduledAt).toBeGreaterThanOrEqual(second.servedAt);
  expect(await newNodesOf(cluster).liftOf('second')).toMatchObject({ by: 'lifter', without: [] });

  await pipeline.sweep();
  const query = { period: { from, to: Date.now() }, now: Date.now(), name: 'startup/sensor' };
  const { daemonSets } = await readReport(query, { cluster: 'test', table: pipeline.table });
  const pools = Object.fromEntries(daemonSets[0].pools.map(({ name, nodeSeconds }) => [name, nodeSeconds]));
  expect(pools.racing.exposed).toBeGreaterThan(0);
  for (const { starting, exposed } of [pools.first, pools.second])
    expect({ hasStarted: starting >= 8, exposed }).toEqual({ hasStarted: true, exposed: 0 });
});
