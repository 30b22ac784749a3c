import { expect, jest, test } from '@jest/globals';
import { MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { NOW } from '../builders/model.ts';
import { PagerWorld } from '../notify/pagers/world.ts';
import {
  agent,
  agentPod,
  churning,
  inPool,
  MISLEADING_POOLS,
  play,
  secondsAt,
  startingPod,
  workloadOn,
} from './churn.ts';
import { World } from './world.ts';

const SETTINGS = { mode: 'observe', grace: { 'status-drift': '30d' } };
const REQUIRED = { required: [{ daemonSet: agent.id }] };
const taints = [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }];
const steady = inPool('steady', 'a');

const paging = (settings = {}) => PagerWorld.start({ ...SETTINGS, ...settings, pagerduty: { secret: 'pagerduty' } });
const pagesOf = ({ pagerDuty }) =>
  pagerDuty.alerts.map(({ payload, isOpen }) => `${payload.class} ${isOpen ? 'open' : 'resolved'}`);
const ageOf = ({ createdAt }, now) => (now - createdAt) / SECOND_MS;
const beside = (nodes, pods) => ({ nodes: [steady, ...nodes], pods: [agentPod(steady, 'serving'), ...pods] });

// At one node in five minutes, each sweep on the schedule comes before the node's workload does.
test.each([
  { lifeS: 189, everyS: 90, rule: 'likely-gap', minutes: 18 },
  { lifeS: 45, everyS: 300, rule: 'likely-gap', minutes: 22 },
  { lifeS: 45, everyS: 300, rule: 'excluded', minutes: 17 },
])(
  'a tainted pool whose nodes live $lifeS s, one every $everyS s, is paged once as $rule',
  async ({ rule, minutes, ...pace }) => {
    const world = await paging(rule === 'excluded' ? REQUIRED : {});
    const cluster = (now) => {
      const nodes = churning(now, { ...pace, taints });
      return beside(nodes, nodes.filter((node) => ageOf(node, now) >= 15).map(workloadOn));
    };

    await play(world, minutes, cluster);
    expect(pagesOf(world)).toEqual([`${rule} open`]);
    await play(world, 45, cluster);
    expect(pagesOf(world)).toEqual([`${rule} open`]);
  },
);

test('an image that never pulls on nodes that live 50 s is paged once', async () => {
  const world = await paging();
  await play(world, 30, (now) => {
    const nodes = churning(now, { lifeS: 50, everyS: 200 });
    return beside(
      nodes,
      nodes.map((node) => startingPod(node, now, 5, 'image-pull')),
    );
  });

  expect(pagesOf(world)).toEqual(['unready open']);
});

test.each(['image-pull', 'not-ready'])(
  'the page for %s in a busy pool resolves soon after its last bad node, though starts overlap',
  async (cause) => {
    const world = await paging();
    const isBad = ({ createdAt }) => createdAt >= NOW + 5 * MINUTE_MS && createdAt < NOW + 20 * MINUTE_MS;
    const cluster = (now) => {
      const nodes = churning(now, { lifeS: 280, everyS: 30 });
      return beside(
        nodes,
        nodes.map((node) => startingPod(node, now, 50, isBad(node) ? cause : 'serving')),
      );
    };

    await play(world, 24, cluster);
    expect(pagesOf(world)).toEqual(['unready open']);
    await play(world, 7, cluster);
    expect(pagesOf(world)).toEqual(['unready resolved']);
  },
);

test.each(Object.entries(MISLEADING_POOLS))('nodes that are never Ready page once, despite %s', async (_, poolAt) => {
  const world = await paging();
  await play(world, 90, (now) => beside(poolAt(now).nodes, poolAt(now).pods));

  expect(pagesOf(world)).toEqual(['unready open']);
});

test('a fault that comes back while a sound node is still starting is one page', async () => {
  const world = await paging();
  const bad = ['spot-10', 'spot-12', 'spot-28'];
  await play(world, 30, (now) => {
    const nodes = churning(now, { lifeS: 400, everyS: 40 });
    return beside(
      nodes,
      nodes.map((node) => startingPod(node, now, 120, bad.includes(node.name) ? 'image-pull' : 'serving')),
    );
  });

  expect(pagesOf(world)).toEqual(['unready open']);
});

test('nodes that were taken back while starting are no reason to page for a later blip on an old one', async () => {
  const world = await paging();
  const old = inPool('spot', 'old');
  const [lostAt, backAt] = [NOW + 14 * MINUTE_MS, NOW + 18 * MINUTE_MS];
  await play(world, 25, (now) => {
    const nodes = churning(now, { lifeS: 110, everyS: 120, untilS: 240 });
    const since = now < lostAt ? old.createdAt : backAt;
    const own = now >= lostAt && now < backAt ? agentPod(old, 'not-ready', lostAt) : agentPod(old, 'serving', since);
    return beside([old, ...nodes], [own, ...nodes.map((node) => startingPod(node, now, 150))]);
  });

  expect(pagesOf(world)).toEqual([]);
});

test("nodes that are taken back sooner than the pool's pods start are no fault", async () => {
  const world = await paging();
  const isTakenBack = ({ name }) => ['spot-4', 'spot-5', 'spot-6'].includes(name);
  await play(world, 30, (now) => {
    const nodes = churning(now, { lifeS: 600, everyS: 200 }).filter(
      (node) => !isTakenBack(node) || ageOf(node, now) < 200,
    );
    return beside(
      nodes,
      nodes.map((node) => startingPod(node, now, 240)),
    );
  });

  expect(world.events).toEqual([]);
});

test('nor are five that joined and were taken back together', async () => {
  const world = await paging();
  const batchAt = (atS, lifeS, now) =>
    churning(now - atS * SECOND_MS, { everyS: 1, untilS: 4, lifeS, pool: `spot-${atS}` }).map(({ name, createdAt }) =>
      inPool('spot', name, { createdAt: createdAt + atS * SECOND_MS }),
    );
  await play(world, 25, (now) => {
    const nodes = [...batchAt(0, 500, now), ...batchAt(600, 260, now), ...batchAt(870, 600, now)];
    return beside(
      nodes,
      nodes.map((node) => startingPod(node, now, 280)),
    );
  });

  expect(world.events).toEqual([]);
});

test('one slow start does not hide that no later node is served', async () => {
  const world = await paging();
  await play(world, 25, (now) => {
    const slow = churning(now, { lifeS: 600, everyS: 1, untilS: 0 });
    const later = churning(now, { lifeS: 280, everyS: 100 }).filter(({ createdAt }) => secondsAt(createdAt) >= 600);
    const pods = [
      ...slow.map((node) => startingPod(node, now, 290)),
      ...later.map((node) => agentPod(node, 'not-ready')),
    ];
    return beside([...slow, ...later], pods);
  });

  expect(pagesOf(world)).toEqual(['unready open']);
});

test('a page ends on time, though healthy nodes are later taken back while they start', async () => {
  const world = await paging();
  const numberOf = ({ name }) => Number(name.split('-')[1]);
  await play(world, 46, (now) => {
    const nodes = churning(now, { lifeS: 600, everyS: 120 }).filter(
      (node) => numberOf(node) % 10 !== 9 || ageOf(node, now) < 80,
    );
    const pods = nodes.map((node) =>
      startingPod(node, now, numberOf(node) === 2 || numberOf(node) % 10 === 9 ? 900 : 60),
    );
    return beside(nodes, pods);
  });

  expect(pagesOf(world)).toEqual(['unready resolved']);
});

test('bad nodes that live over an hour, with five minutes between them, are one page', async () => {
  const world = await paging();
  await play(world, 90, (now) => {
    const sound = churning(now, { lifeS: 240, everyS: 240 });
    const bad = churning(now, { lifeS: 4200, everyS: 4500 }).map((node) => ({
      ...node,
      name: `bad-${node.name}`,
      uid: `bad-${node.uid}`,
    }));
    const pods = [
      ...sound.map((node) => startingPod(node, now, 20)),
      ...bad.map((node) => agentPod(node, 'image-pull')),
    ];
    return beside([...sound, ...bad], pods);
  });

  expect(pagesOf(world)).toEqual(['unready open']);
});

test('a fault of every second node is over once the pods that waited for it turn Ready', async () => {
  const world = await paging();
  const mendedAt = NOW + 2420 * SECOND_MS;
  const cluster = (now) => {
    const nodes = churning(now, { lifeS: 280, everyS: 100 });
    const podOn = (node) => {
      if (node.createdAt > mendedAt || secondsAt(node.createdAt) % 200) return startingPod(node, now, 10);
      return now < mendedAt ? agentPod(node, 'not-ready') : agentPod(node, 'serving', mendedAt);
    };
    return beside(nodes, nodes.map(podOn));
  };

  await play(world, 40, cluster);
  expect(pagesOf(world)).toEqual(['unready open']);
  await play(world, 5, cluster);
  expect(pagesOf(world)).toEqual(['unready resolved']);
});

/** A startup taint that everynode does not know, which goes after 40 s. Two nodes of three are taken back before. */
function bootstrapping(now) {
  const { starting = [], open = [] } = Object.groupBy(churning(now, { lifeS: 150, everyS: 60 }), (node) =>
    ageOf(node, now) < 40 ? 'starting' : Number(node.name.split('-')[1]) % 3 ? 'gone' : 'open',
  );
  return beside(
    [...starting.map((node) => ({ ...node, taints })), ...open],
    open.flatMap((node) => [startingPod(node, now, 50), workloadOn(node)]),
  );
}

test.each([{}, REQUIRED])('a startup taint on brief nodes opens no finding, and costs no sweep: %j', async (more) => {
  const world = new World({ ...SETTINGS, ...more });
  const readFleet = jest.spyOn(world.ports.cluster, 'readFleet');
  await play(world, 40, bootstrapping);

  expect(world.events).toEqual([]);
  expect(readFleet).toHaveBeenCalledTimes(8);
});

test('the checks of a new node that stays idle write nothing, and end', async () => {
  const world = new World(SETTINGS);
  const node = inPool('batch', 'batch-1', { taints, createdAt: NOW, ready: { status: 'True', since: NOW } });
  world.set({ daemonSets: [agent], ...beside([node], []) });
  await world.hint(node.name);
  const [put, readNodes] = [jest.spyOn(world.table, 'put'), jest.spyOn(world.ports.cluster, 'readNodes')];
  await world.pass(10 * MINUTE_MS);

  expect(readNodes).toHaveBeenCalledTimes(9);
  expect([put.mock.calls, world.queued]).toEqual([[], []]);
});
