import { expect, jest, test } from '@jest/globals';
import { MINUTE_MS } from '../../lib/base/time.ts';
import { readReport } from '../../lib/stack/report.ts';
import { aDaemonPod, aDaemonSet, NOW, workers } from '../builders/model.ts';
import { World } from './world.ts';

const agent = aDaemonSet();
const at = (minutes) => NOW + minutes * MINUTE_MS;
const passTo = (world, minutes) => world.pass(at(minutes) - world.now);
const checksIn = ({ queued }) => queued.filter(({ body }) => body['detail-type'] === 'Exposure Check Due');

/** The first `unserved` nodes have had no Ready daemon since the start. `work` says since when each node has a workload. */
function aCluster(unserved, settings = {}) {
  const world = new World({ mode: 'observe', ...settings });
  const nodes = workers(unserved + 2);
  const daemons = nodes.map((node, index) =>
    aDaemonPod(agent, node, index < unserved ? { ready: { status: 'False', since: NOW } } : {}),
  );
  const workloadOn = (node, createdAt) =>
    aDaemonPod(agent, node, {
      ...{ uid: `db-${node.name}`, namespace: 'shop', owner: undefined },
      ...{ createdAt, startedAt: createdAt },
    });
  const work = (since?) => {
    const workloads = since === undefined ? [] : nodes.map((node) => workloadOn(node, at(since)));
    world.set({ nodes, daemonSets: [agent], pods: [...daemons, ...workloads] });
  };
  work(0);
  return { world, work };
}

async function sweepAt(world, ...times) {
  for (const minutes of times) {
    await passTo(world, minutes);
    await world.sweep();
  }
}

test.each([
  { story: 'ends just after a sweep', turns: [10.25], exposed: 11 },
  { story: 'ends and is replaced between two sweeps', turns: [10.5, 14.5], exposed: 11 + 5.5 },
  { story: 'comes and goes between two sweeps that find the node idle', turns: [12.5, 15.5, 17.5], exposed: 13 + 2.5 },
])('exposure is counted to the next minute where a workload $story', async ({ turns, exposed }) => {
  const { world, work } = aCluster(1);
  for (let minute = 0; minute <= 20; minute += 0.25) {
    await passTo(world, minute);
    if (turns.includes(minute)) work(turns.indexOf(minute) % 2 === 1 ? minute : undefined);
    if (minute % 5 === 0) await world.sweep();
  }

  const query = { period: { from: NOW, to: world.now }, now: world.now };
  const { daemonSets } = await readReport(query, { cluster: 'test', table: world.table });
  expect(daemonSets[0].nodeSeconds).toMatchObject({ inGaps: 20 * 60, exposed: exposed * 60 });
});

test('seven nodes that stay busy share four reads and cost no write, and the checks end without a next sweep', async () => {
  const { world } = aCluster(7);
  await sweepAt(world, 0, 5, 10);
  const [reads, writes] = [jest.spyOn(world.ports.cluster, 'readNodes'), jest.spyOn(world.table, 'put')];
  world.queued = checksIn(world);
  await passTo(world, 60);

  expect(reads.mock.calls.map(([names]) => names.length)).toEqual([7, 7, 7, 7]);
  expect(writes).not.toHaveBeenCalled();
});

test('the checks of a later sweep replace those of an earlier one', async () => {
  const { world } = aCluster(1);
  await sweepAt(world, 0, 5, 10, 10.25, 10.5);
  await passTo(world, 11.75);

  expect(checksIn(world)).toMatchObject([{ body: { detail: { sweptAt: at(10.5) } } }]);
});

test.each([
  { story: 'every daemon serves', unserved: 0, sweeps: [0, 5, 10] },
  { story: 'a daemon may only be starting', unserved: 1, sweeps: [0, 4] },
  { story: 'eight nodes have a gap', unserved: 8, sweeps: [0, 5, 10] },
  { story: 'sweeps come each minute', unserved: 1, sweeps: [0, 5, 10], settings: { pipeline: { sweepEvery: '1m' } } },
])('no check is queued while $story', async ({ unserved, sweeps, settings }) => {
  const { world } = aCluster(unserved, settings);
  await sweepAt(world, ...sweeps);

  expect(checksIn(world)).toEqual([]);
});

test('a node in a gap is no longer checked once it has long been idle', async () => {
  const { world, work } = aCluster(1);
  await sweepAt(world, 0, 5, 10);
  work();
  await sweepAt(world, 15, 20, 25, 30);
  expect(checksIn(world)).toHaveLength(1);
  await sweepAt(world, 35);
  expect(checksIn(world)).toEqual([]);
});
