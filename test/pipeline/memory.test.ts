import { expect, test } from '@jest/globals';
import { DAY_MS, MINUTE_MS } from '../../lib/base/time.ts';
import { daemonSet, node, pod, revision } from '../builders/objects.ts';
import { GPU, gpuPool, inPool, taintedPool } from '../coverage/fleets.ts';
import { viewOf } from '../coverage/verdicts.ts';
import { World } from './world.ts';

const [GAP, ABSENCE] = ['ns/agent@gpu-1', 'ns/agent:absent'];
const unlabelled = (options = {}) => [...gpuPool(1), inPool('gpu', 'gpu-1', options)];

async function look(world, objects) {
  world.set(viewOf(objects));
  await world.sweep();
}

/** A sweep of the first fleet, and two of the second that are further apart than any grace period. */
async function after(before, since) {
  const world = new World({ grace: { 'status-drift': '30d' } });
  await look(world, before);
  await look(world, since);
  await world.pass(16 * MINUTE_MS);
  await world.sweep();
  await world.pass(MINUTE_MS);
  return world;
}

test('a lost label is a gap that a look at its node leaves open, until it is forgotten after a day', async () => {
  const world = await after(gpuPool(2), unlabelled());
  await world.hint('gpu-1');
  await world.pass(MINUTE_MS);
  expect(await world.record(GAP)).toMatchObject({ state: 'open', finding: { cause: 'shrank', pool: 'gpu' } });

  await world.pass(DAY_MS);
  await world.sweep();
  expect(await world.record(GAP)).toMatchObject({ state: 'resolved', finding: { ending: 'excused' } });
  expect([world.eventTypes(), world.changes]).toEqual([['Finding Opened', 'Finding Resolved'], []]);
});

test('a look at a node that is served again asks for the sweep that resolves its gap', async () => {
  const world = await after(gpuPool(2), unlabelled());
  world.set(viewOf(gpuPool(2)));
  await world.hint('gpu-1');
  await world.pass(1);

  expect(await world.record(GAP)).toMatchObject({ state: 'resolved', finding: { ending: 'served' } });
});

test.each([
  ['the name has passed to another Node', gpuPool(2), unlabelled({ uid: 'another' })],
  ['the node was never served', [...gpuPool(1), inPool('gpu', 'gpu-1', { labels: GPU })], unlabelled()],
  [
    'the template was narrowed',
    gpuPool(2),
    gpuPool(2, { nodeSelector: { ...GPU, big: 'true' } }).filter(({ kind }) => kind !== 'Pod'),
  ],
])('no gap, where %s', async (_story, before, since) => {
  const world = await after(before, since);

  expect(world.events.filter(({ detail }) => detail.finding.rule === 'likely-gap')).toEqual([]);
});

const TOLERANT = { tolerations: [{ key: 'dedicated', operator: 'Exists' }] };
const revisionOf = (spec, number, days) => ({
  ...revision(`of-${days}-days`, number, days * 24 * 60),
  data: { spec: { template: { spec } } },
});
const atGeneration = (generation, template, revisions) => [
  ...taintedPool({
    template,
    pods: [],
    agent: { annotations: { 'deprecated.daemonset.template.generation': generation } },
  }),
  ...revisions,
];
const upgraded = atGeneration('2', TOLERANT, [revisionOf({}, 1, 30), revisionOf(TOLERANT, 2, 20)]);
const rolledBack = atGeneration('3', {}, [revisionOf(TOLERANT, 2, 20), revisionOf({}, 3, 30)]);

test.each([
  ['is a gap, however old both revisions are', upgraded, { state: 'open', finding: { cause: 'shrank' } }],
  ['is no gap if it came before the first sweep, and may be weeks old', rolledBack, undefined],
])('a rollback that drops a toleration %s', async (_story, before, expected) => {
  const record = await (await after(before, rolledBack)).record('ns/agent@pay-1');

  expect(record && { state: record.state, finding: { cause: record.finding.cause } }).toEqual(expected);
});

const serving = (options = {}) => [daemonSet(options), node(), pod()];

test.each([
  [{}, 'warning'],
  [{ priorityClassName: 'system-node-critical' }, 'critical'],
])('a deleted DaemonSet with %j is %s, and is excused after a day', async (template, severity) => {
  const world = await after(serving({ template }), [node()]);
  expect(await world.record(ABSENCE)).toMatchObject({ state: 'open', finding: { cause: 'deleted', severity } });

  await world.pass(DAY_MS);
  await world.sweep();
  expect(await world.record(ABSENCE)).toMatchObject({ state: 'resolved', finding: { ending: 'excused' } });
});

test('a DaemonSet that is back is resolved only when a pod serves', async () => {
  const world = await after(serving(), [node()]);
  await look(world, [daemonSet(), node()]);
  expect(await world.record(ABSENCE)).toMatchObject({ state: 'open' });

  await look(world, serving());
  expect(await world.record(ABSENCE)).toMatchObject({ state: 'resolved', finding: { ending: 'served' } });
});

test.each([
  ['never served', [daemonSet(), node()]],
  ['was ignored', serving({ annotations: { 'everynode/ignore': 'true' } })],
])('a DaemonSet that %s is not missed', async (_story, before) => {
  expect(await (await after(before, [node()])).record(ABSENCE)).toBeUndefined();
});

test('a reinstall within the grace period is never announced', async () => {
  const world = new World({ grace: { 'status-drift': '30d' } });
  for (const objects of [serving(), [node()], serving()]) {
    await look(world, objects);
    await world.pass(4 * MINUTE_MS);
  }

  expect(world.events).toEqual([]);
});

test('the memory of 5,000 nodes takes 60 kB, and a sweep that changes nothing does not write it', async () => {
  const world = new World();
  await look(world, gpuPool(5000));
  const items = structuredClone(await world.table.list('memory', ''));
  await world.pass(MINUTE_MS);
  await world.sweep();

  expect(items.map(({ json }) => Math.round(json.length / 1000))).toEqual([60]);
  expect(await world.table.list('memory', '')).toEqual(items);
});
