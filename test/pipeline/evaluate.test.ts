import { expect, jest, test } from '@jest/globals';
import { MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { judge } from '../../lib/coverage/judge.ts';
import { findingKey } from '../../lib/findings/record.ts';
import { NODES_WORTH_A_SWEEP } from '../../lib/messaging/hints.ts';
import { reconcile } from '../../lib/pipeline/reconcile.ts';
import { aDaemonPod, aDaemonSet, aNode } from '../builders/model.ts';
import { World } from './world.ts';

const GAP = 'kube-system/agent@worker-1';
const GRACE_MS = 30 * SECOND_MS;
/** A re-check comes a moment after the grace period. */
const RECHECK_MS = GRACE_MS + SECOND_MS;
const pod = aDaemonPod(aDaemonSet(), aNode());

async function worldWithOpenGap() {
  const world = new World({ mode: 'observe' });
  await world.hint('worker-1');
  await world.pass(RECHECK_MS);
  return world;
}

test('a gap settles from its first sighting, however old the objects, and a re-check opens it', async () => {
  const world = new World();
  await world.hint('worker-1');

  await world.pass(GRACE_MS - 1);
  expect(await world.record(GAP)).toMatchObject({ state: 'settling' });
  expect(world.events).toEqual([]);

  await world.pass(SECOND_MS);
  expect(await world.record(GAP)).toMatchObject({ state: 'open' });
  expect(world.events[0]).toMatchObject({ 'detail-type': 'Finding Opened', detail: { finding: { id: GAP } } });
});

test('a gap that closes while it settles is never announced', async () => {
  const world = new World();
  await world.hint('worker-1');
  world.set({ pods: [pod] });
  await world.pass(MINUTE_MS);

  expect(await world.record(GAP)).toMatchObject({ state: 'resolved' });
  expect([...world.events, ...world.changes, ...world.queued]).toEqual([]);
});

test('repeated and racing hints queue one re-check', async () => {
  const world = new World();
  await Promise.all([world.hint('worker-1'), world.hint('worker-1'), world.hint('worker-1')]);

  expect(world.queued).toHaveLength(1);
});

test('a new machine under the old name starts its grace period again', async () => {
  const world = new World();
  await world.hint('worker-1');
  world.set({ nodes: [aNode('worker-1', { bootId: 'another' })] });

  await world.pass(RECHECK_MS);
  expect(await world.record(GAP)).toMatchObject({ state: 'settling' });
  await world.pass(RECHECK_MS);
  expect(await world.record(GAP)).toMatchObject({ state: 'open' });
});

test('an older observation cannot open again what a newer one resolved', async () => {
  const world = await worldWithOpenGap();
  const [staleView, staleTime] = [world.view, world.now];
  await world.pass(SECOND_MS);
  world.set({ pods: [pod] });
  await world.hint('worker-1');

  await reconcile(judge(staleView, world.ports.settings, staleTime), world.ports);

  expect(await world.record(GAP)).toMatchObject({ state: 'resolved' });
});

test('an older observation cannot resolve what a newer one confirmed', async () => {
  const world = await worldWithOpenGap();
  await world.pass(2 * SECOND_MS);
  await world.hint('worker-1');

  await reconcile(judge({ ...world.view, pods: [pod] }, world.ports.settings, world.now - SECOND_MS), world.ports);

  expect(await world.record(GAP)).toMatchObject({ state: 'open' });
});

test('a read that fails resolves nothing', async () => {
  const world = await worldWithOpenGap();
  world.ports.cluster.readFleet = () => Promise.reject(new Error('cut short'));

  await expect(world.sweep()).rejects.toThrow('cut short');
  expect(await world.record(GAP)).toMatchObject({ state: 'open' });
});

test('a rule that throws resolves nothing, and the others are still judged', async () => {
  const world = await worldWithOpenGap();
  const unreadable = Object.defineProperty(aNode(), 'createdAt', {
    get() {
      throw new Error('a defect');
    },
  });
  world.set({ nodes: [unreadable, aNode('worker-2')] });

  await world.sweep();

  expect(await world.record(GAP)).toMatchObject({ state: 'open' });
  expect(await world.record('kube-system/agent@worker-2')).toMatchObject({ state: 'settling' });
});

test('a hint about one node leaves the findings of a node with a longer name alone', async () => {
  const world = new World();
  world.set({ nodes: [aNode('worker-1'), aNode('worker-10')], pods: [pod] });
  await world.hint('worker-10');
  await world.hint('worker-1');

  expect(await world.record('kube-system/agent@worker-10')).toMatchObject({ state: 'settling' });
});

test('the finding of a deleted node is resolved', async () => {
  const world = await worldWithOpenGap();
  world.set({ nodes: [] });
  await world.hint('worker-1');

  expect(world.eventTypes('Finding')).toEqual(['Finding Opened', 'Finding Resolved']);
});

test('what the bus missed is announced by a later sweep, in order and once', async () => {
  const world = new World({ grace: { missing: '0s' } });
  world.busIsDown = true;
  await expect(world.hint('worker-1')).rejects.toThrow('the bus is down');
  world.set({ pods: [pod] });
  await expect(world.hint('worker-1')).rejects.toThrow('the bus is down');

  world.busIsDown = false;
  await world.sweep();
  await world.sweep();

  expect(world.eventTypes()).toEqual(['Finding Opened', 'Finding Resolved']);
});

test('hints about many nodes become one read of the fleet, and one re-check', async () => {
  const world = new World();
  const nodes = Array.from({ length: NODES_WORTH_A_SWEEP }, (_, index) => aNode(`worker-${index}`));
  world.set({ nodes });
  const readNodes = jest.spyOn(world.ports.cluster, 'readNodes');
  const readFleet = jest.spyOn(world.ports.cluster, 'readFleet');

  await world.hint(...nodes.map(({ name }) => name));
  expect(readFleet).toHaveBeenCalledTimes(1);
  expect(world.queued).toHaveLength(1);
  await world.pass(RECHECK_MS);

  expect(world.eventTypes('Finding Opened')).toHaveLength(NODES_WORTH_A_SWEEP);
  expect(readNodes.mock.calls.every(([names]) => names.length === 1)).toBe(true);
});

test('sweeps asked for while one runs are answered by a single further sweep', async () => {
  const world = new World();
  world.set({ pods: [pod] });
  const readFleet = jest.spyOn(world.ports.cluster, 'readFleet');
  readFleet.mockImplementationOnce(async () => {
    await Promise.all([world.sweep(), world.sweep(), world.sweep()]);
    return world.view;
  });

  await world.sweep();
  await world.pass(MINUTE_MS);

  expect(readFleet).toHaveBeenCalledTimes(2);
});

test('requests that trickle in while a sweep runs share one message, and the last of them is answered', async () => {
  const world = new World();
  world.set({ pods: [pod] });
  const { view } = world;
  jest.spyOn(world.ports.cluster, 'readFleet').mockImplementationOnce(async () => {
    for (let second = 0; second < 22; second++) {
      await world.sweep();
      await world.pass(SECOND_MS);
      expect(world.queued.length).toBeLessThanOrEqual(2);
    }
    world.set({ pods: [] });
    await world.sweep();
    return view;
  });

  await world.sweep();
  await world.pass(10 * SECOND_MS);

  expect(await world.record(GAP)).toMatchObject({ state: 'settling' });
});

test('a record from a later release is left as it is, and stops nothing else', async () => {
  const world = new World();
  const future = { partition: 'findings', key: findingKey(GAP), etag: 'theirs', json: '{"version":2}' };
  await world.table.put(future, undefined);
  world.set({ nodes: [aNode(), aNode('worker-2')] });

  await world.sweep();

  expect(await world.table.get('findings', future.key)).toEqual(future);
  expect(await world.record('kube-system/agent@worker-2')).toMatchObject({ state: 'settling' });
});
