import { describe, expect, jest, test } from '@jest/globals';
import { MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { Heartbeats } from '../../lib/pipeline/heartbeats.ts';
import { aDaemonSet, LONG_AGO, NOW } from '../builders/model.ts';
import { PagerWorld } from '../notify/pagers/world.ts';
import { headlines, SlackWorld } from '../notify/slack/world.ts';
import { agent, agentPod, churning, eventsOf, inPool, play, secondsAt, startingPod, workloadOn } from './churn.ts';
import { World } from './world.ts';

// The toy DaemonSet has no status. Every other setting is the default.
const SETTINGS = { mode: 'observe', grace: { 'status-drift': '30d' } };
const TAINTS = [{ key: 'dedicated', value: 'batch', effect: 'NoSchedule' }];
const steady = ['a', 'b', 'c'].map((name) => inPool('steady', name));
const steadyPods = steady.map((node) => agentPod(node, 'serving'));

const paging = () => PagerWorld.start({ ...SETTINGS, pagerduty: { secret: 'pagerduty' }, incidentEvents: {} });
const pagesOf = ({ pagerDuty }) =>
  pagerDuty.alerts.map(({ payload, isOpen }) => `${payload.class} ${isOpen ? 'open' : 'resolved'}`);

/** Three nodes that are served, and a pool that churns. */
const withPool = (pool, podsOn) => (now) => {
  const nodes = churning(now, pool);
  return {
    nodes: [...steady, ...nodes],
    pods: [...steadyPods, ...nodes.flatMap((node) => [podsOn(node, now), workloadOn(node)].flat())],
  };
};

describe('a fault that outlives its nodes', () => {
  test.each([
    { story: 'nine at a time', everyS: 30, lifeS: 280 },
    { story: 'one after the other, with none between', everyS: 330, lifeS: 280 },
    { story: 'each long enough for a finding of its own', everyS: 90, lifeS: 410 },
    { story: 'each long enough for a page of its own', everyS: 630, lifeS: 600 },
  ])('is paged once within ten minutes, and resolved by a fix: $story', async ({ everyS, lifeS }) => {
    const world = await paging();
    const podIs = (state) => withPool({ everyS, lifeS }, (node, now) => startingPod(node, now, 10, state));

    await play(world, 10, podIs('image-pull'));
    expect(pagesOf(world)).toEqual(['unready open']);
    await play(world, 25, podIs('image-pull'));
    expect(pagesOf(world)).toEqual(['unready open']);
    await play(world, 7, podIs('serving'));

    expect(pagesOf(world)).toEqual(['unready resolved']);
    expect(eventsOf(world, 'Incident Opened')).toMatchObject([{ finding: { cause: 'image-pull' } }]);
  });

  test('is found by sweeps alone', async () => {
    const world = await paging();
    const cluster = withPool({ everyS: 60, lifeS: 280 }, (node, now) => startingPod(node, now, 10, 'image-pull'));
    await play(world, 40, cluster, { hints: false });

    expect(pagesOf(world)).toEqual(['unready open']);
  });

  test('is found where the daemon is evicted before its node goes', async () => {
    const world = await paging();
    const taints = [{ key: 'ToBeDeletedByClusterAutoscaler', value: '', effect: 'NoSchedule' }];
    await play(world, 20, (now) => {
      const { nodes = [], leaving = [] } = Object.groupBy(churning(now, { everyS: 90, lifeS: 280 }), ({ createdAt }) =>
        now - createdAt < 260 * SECOND_MS ? 'nodes' : 'leaving',
      );
      const pods = nodes.map((node) => startingPod(node, now, 10, 'image-pull'));
      return { nodes: [...nodes, ...leaving.map((node) => ({ ...node, taints }))], pods };
    });

    expect(pagesOf(world)).toEqual(['unready open']);
  });

  test('is found where only some nodes of the pool have it', async () => {
    const world = await paging();
    const stateOn = ({ name }) => (/[02468]$/.test(name) ? 'image-pull' : 'serving');
    await play(
      world,
      25,
      withPool({ everyS: 60, lifeS: 280 }, (node, now) => startingPod(node, now, 10, stateOn(node))),
    );

    expect(pagesOf(world)).toEqual(['unready open']);
  });

  test.each([
    { state: 'image-pull', oneIn: 6 },
    { state: 'not-ready', oneIn: 2 },
  ])('is paged once where one node in $oneIn shows $state, and the others start soundly', async ({ state, oneIn }) => {
    const world = await paging();
    const stateOn = ({ name }) => (Number(name.split('-')[1]) % oneIn ? 'serving' : state);
    await play(
      world,
      22,
      withPool({ everyS: 60, lifeS: 280 }, (node, now) => startingPod(node, now, 10, stateOn(node))),
    );

    expect(pagesOf(world)).toEqual(['unready open']);
  });

  /** Of nodes that join every 90 s and live ten minutes, these never pull the image. */
  const withBad = (bad, podOn = startingPod) =>
    withPool({ everyS: 90, lifeS: 600 }, (node, now) =>
      podOn(node, now, 10, bad.includes(Number(node.name.split('-')[1])) ? 'image-pull' : 'serving'),
    );

  test('is one page where one node in twelve has it, though sound nodes start while none does', async () => {
    const world = await paging();
    await play(world, 50, withBad([1, 13, 25]));

    expect(pagesOf(world)).toEqual(['unready open']);
  });

  test('is one page where the nodes in between leave too soon for a finding', async () => {
    const world = await paging();
    const isBetween = ({ name }) => name === 'spot-20';
    await play(world, 65, (now) => {
      const { nodes, pods } = withBad([1, 20, 36])(now);
      const gone = nodes.find((node) => isBetween(node) && now > node.createdAt + 2 * MINUTE_MS);
      return { nodes: nodes.filter((node) => node !== gone), pods: pods.filter(({ node }) => node !== gone?.name) };
    });

    expect(pagesOf(world)).toEqual(['unready open']);
  });

  test('ends 30 minutes after one bad node, where others were starting soundly all along', async () => {
    const world = await paging();
    await play(world, 40, withBad([1]));
    expect(pagesOf(world)).toEqual(['unready open']);
    await play(world, 3, withBad([1]));

    expect(pagesOf(world)).toEqual(['unready resolved']);
  });

  test('ends as soon as a new revision starts soundly', async () => {
    const world = await paging();
    const released = (node, ...rest) => ({
      ...startingPod(node, ...rest),
      revision: node.createdAt > NOW + 11 * MINUTE_MS ? 'new' : 'old',
    });
    await play(world, 15, withBad([1], released));

    expect(pagesOf(world)).toEqual(['unready resolved']);
  });

  test('ends with the replacement of one bad node, in a pool that starts no others', async () => {
    const world = await paging();
    const stateOn = ({ name }) => (name === 'spot-0' ? 'image-pull' : 'serving');
    await play(
      world,
      15,
      withPool({ everyS: 700, lifeS: 600 }, (node, now) => startingPod(node, now, 10, stateOn(node))),
    );

    expect(pagesOf(world)).toEqual(['unready resolved']);
  });

  test('is paged within ten minutes where its pods only never turn Ready', async () => {
    const world = await paging();
    await play(
      world,
      10,
      withPool({ everyS: 90, lifeS: 280 }, (node) => agentPod(node, 'not-ready')),
    );

    expect(pagesOf(world)).toEqual(['unready open']);
  });

  test.each([840, 280])(
    'of a tainted pool, where one joins every %d s, is one incident within 20 minutes',
    async (everyS) => {
      const world = await paging();
      await play(
        world,
        70,
        withPool({ everyS, lifeS: 840, taints: TAINTS }, () => []),
      );

      const opened = eventsOf(world, 'Incident Opened');
      expect(opened).toMatchObject([{ finding: { rule: 'likely-gap', pool: 'spot' } }]);
      expect(secondsAt(opened[0].at)).toBeLessThan(20 * 60);
      expect(pagesOf(world)).toEqual(['likely-gap open']);
    },
  );

  test('gets no remedy for a pod that is within its own grace period', async () => {
    const world = new World({ ...SETTINGS, mode: 'enforce', remedies: { policies: { 'restart-pod': 'auto' } } });
    await play(
      world,
      15,
      withPool({ everyS: 90, lifeS: 280 }, (node, now) => startingPod(node, now, 10, 'crash-loop')),
    );

    expect(eventsOf(world, 'Finding Opened')[0].finding.remedies).toContain('restart-pod');
    expect([world.changes, world.eventTypes('Attempt')]).toEqual([[], []]);
  });

  test('costs a sweep that finds it unchanged no write of a finding', async () => {
    const world = new World(SETTINGS);
    await play(
      world,
      8,
      withPool({ everyS: 30, lifeS: 280 }, (node, now) => startingPod(node, now, 10, 'image-pull')),
    );
    await world.sweep();
    await world.pass(SECOND_MS);
    const put = jest.spyOn(world.table, 'put');
    await world.sweep();

    expect(put.mock.calls.filter(([{ partition }]) => partition === 'findings')).toEqual([]);
  });
});

describe('healthy churn opens no finding', () => {
  const slowly = (node, now) => startingPod(node, now, 240);
  // Two nodes of every three are taken away before their pod has started.
  const unlucky = (now) => {
    const { nodes, pods } = withPool({ everyS: 60, lifeS: 280 }, slowly)(now);
    const kept = nodes.filter(
      ({ name, createdAt }) => !(Number(name.split('-')[1]) % 3 && now > createdAt + 200 * SECOND_MS),
    );
    return { nodes: kept, pods: pods.filter(({ node }) => kept.some(({ name }) => name === node)) };
  };

  test.each([
    { story: 'with slow starts', cluster: withPool({ everyS: 30, lifeS: 280 }, slowly) },
    {
      story: 'with slow starts that only sweeps see',
      cluster: withPool({ everyS: 30, lifeS: 280 }, slowly),
      hints: false,
    },
    { story: 'with nodes that leave before their pod has started', cluster: unlucky },
  ])('$story', async ({ cluster, hints }) => {
    const world = new World(SETTINGS);
    await play(world, 40, cluster, { hints });

    expect(world.events).toEqual([]);
  });

  test('and asks for no sweep', async () => {
    const world = new World(SETTINGS);
    const readFleet = jest.spyOn(world.ports.cluster, 'readFleet');
    await play(
      world,
      20,
      withPool({ everyS: 60, lifeS: 280 }, (node, now) => startingPod(node, now, 20)),
    );

    expect(readFleet).toHaveBeenCalledTimes(4);
  });
});

describe('in a fleet of 5,000 nodes', () => {
  async function sweepsFor(cluster) {
    const world = new World(SETTINGS);
    const summary = { breaker: { open: false, troubled: 0, nodes: 5000 }, warnings: [] };
    await new Heartbeats(world.table).record('sweep', NOW - 1, { summary });
    world.set({ daemonSets: [agent], ...cluster });
    await world.hint(cluster.nodes[0].name);
    return world.queued.filter(({ body }) => body['detail-type'] === 'Sweep Due').map(({ dueAt }) => dueAt);
  }

  test('first pulls that fail on new nodes share a sweep every 100 seconds', async () => {
    const node = inPool('spot', 'spot-1', { createdAt: NOW });
    const dueAts = await sweepsFor({ nodes: [node], pods: [agentPod(node, 'image-pull')] });
    const slotMs = 100 * SECOND_MS;

    expect(dueAts).toEqual([Math.ceil((NOW + 20 * SECOND_MS) / slotMs) * slotMs + 100]);
    expect(dueAts[0]).toBeGreaterThan(NOW + 31 * SECOND_MS);
  });
});

describe('a pod that flaps', () => {
  const flapping = (unreadyS, readyS) => (now) => {
    const phaseMs = (now - NOW) % ((unreadyS + readyS) * SECOND_MS);
    const readyForMs = phaseMs - unreadyS * SECOND_MS;
    const pod =
      readyForMs < 0
        ? agentPod(steady[0], 'not-ready', now - phaseMs)
        : agentPod(steady[0], 'serving', now - readyForMs);
    return { nodes: steady, pods: [pod, ...steadyPods.slice(1)] };
  };

  test.each([45, 10, 60])('with %d s of Ready is one finding and one page, until it stops', async (readyS) => {
    const world = await paging();
    await play(world, 45, flapping(240, readyS));
    expect([eventsOf(world, 'Finding Opened').length, eventsOf(world, 'Finding Resolved')]).toEqual([1, []]);
    expect(pagesOf(world)).toEqual(['unready open']);

    const pods = [agentPod(steady[0], 'serving', world.now), ...steadyPods.slice(1)];
    await play(world, 6, () => ({ pods }));
    expect(eventsOf(world, 'Finding Resolved')).toMatchObject([{ finding: { ending: 'served' } }]);
    expect(pagesOf(world)).toEqual(['unready resolved']);
  });

  test('is one page even if its first spell alone is long enough for one', async () => {
    const world = await paging();
    await play(world, 30, flapping(480, 45));

    expect([eventsOf(world, 'Finding Opened').length, pagesOf(world)]).toEqual([1, ['unready open']]);
  });

  test('is not one that misses a probe now and then', async () => {
    const world = new World(SETTINGS);
    await play(world, 120, flapping(20, 200));

    expect(world.events).toEqual([]);
  });
});

describe('a new revision', () => {
  const revision = (hash, number, createdAt) => ({ daemonSetUid: agent.uid, hash, number, createdAt });
  const BAD = [revision('good', 1, LONG_AGO), revision('bad', 2, NOW)];
  const UNDONE = [revision('bad', 2, NOW), revision('good', 3, LONG_AGO)];
  const podOf = (hash, node, state, createdAt, since = createdAt) =>
    agentPod(node, state, since, { revision: hash, createdAt, uid: `${hash}-${node.name}-${createdAt}` });
  const rollout = (revisions, reached, podOn) => (now) => ({
    nodes: steady,
    revisions,
    pods: steady.map((node, index) => (index < reached ? podOn(node, now) : podOf('good', node, 'serving', LONG_AGO))),
  });
  const failingOn = (reached) => rollout(BAD, reached, (node) => podOf('bad', node, 'image-pull', NOW));
  const startingFor = (seconds, hash, createdAt) => (node, now) => {
    const readyAt = createdAt + seconds * SECOND_MS;
    return now < readyAt ? podOf(hash, node, 'not-ready', createdAt) : podOf(hash, node, 'serving', createdAt, readyAt);
  };

  test.each([
    { reached: 2, minutes: 1 },
    { reached: 1, minutes: 2 },
  ])(
    'that fails on $reached nodes is in Slack within $minutes minutes, with the way back',
    async ({ reached, minutes }) => {
      const world = await SlackWorld.start({}, SETTINGS);
      await play(world, minutes - 0.1, failingOn(reached));

      expect(headlines(world)).toEqual([expect.stringContaining('Critical in test: unready/image-pull')]);
      expect(JSON.stringify(world.slack.messages)).toContain('rollout undo');
    },
  );

  test('whose pods read Ready at the first sweeps, between two crashes, is told all the same', async () => {
    const world = new World(SETTINGS);
    const restarts = { lastStartedAt: NOW, lastRunsMs: [2 * SECOND_MS] };
    const crashing = (node, now) => {
      const isBetween = now >= NOW + 15 * SECOND_MS && now < NOW + 35 * SECOND_MS;
      return {
        ...podOf('bad', node, isBetween ? 'serving' : 'crash-loop', NOW, isBetween ? NOW + 15 * SECOND_MS : NOW),
        restarts,
      };
    };
    await play(world, 0.8, rollout(BAD, 2, crashing));

    expect(world.eventTypes()).toEqual(['Finding Opened', 'Finding Opened']);
  });

  test('that reached a new node, which left, is resolved by the rollback on the others', async () => {
    const world = await paging();
    const spare = inPool('spare', 'spare-1', { createdAt: NOW });
    await play(world, 5, (now) => {
      const { pods, ...rest } = failingOn(1)(now);
      return { ...rest, nodes: [...steady, spare], pods: [...pods, podOf('bad', spare, 'image-pull', NOW)] };
    });
    await play(world, 1, failingOn(1));
    await play(world, 2, rollout(UNDONE, 1, startingFor(20, 'good', world.now)));

    expect(pagesOf(world)).toEqual(['unready resolved']);
  });

  test.each([
    { hash: 'bad', withinS: 30, story: 'counts the failure on a node that has left' },
    { hash: 'good', withinS: 90, story: 'does not count that of an earlier revision' },
  ])('$story', async ({ hash, withinS }) => {
    const world = new World(SETTINGS);
    const spare = inPool('spare', 'spare-1', { createdAt: NOW });
    await play(world, 1, () => {
      const { pods, ...rest } = failingOn(0)(NOW);
      return { ...rest, nodes: [...steady, spare], pods: [...pods, podOf(hash, spare, 'crash-loop', NOW)] };
    });
    const movedAt = world.now;
    await play(
      world,
      2,
      rollout(BAD, 1, (node) => podOf('bad', node, 'image-pull', movedAt)),
    );

    const [{ at }] = eventsOf(world, 'Finding Opened');
    expect(Math.ceil((secondsAt(at) - secondsAt(movedAt)) / 10) * 10).toBe(withinS);
  });

  test('that starts slowly is not told', async () => {
    const world = new World(SETTINGS);
    await play(world, 10, rollout(BAD, 3, startingFor(280, 'bad', NOW)));

    expect(world.events).toEqual([]);
  });

  test.each([
    { after: 10, startS: 20, pages: ['unready resolved'] },
    { after: 10, startS: 240, pages: ['unready resolved'] },
    { after: 2, startS: 240, pages: [] },
  ])(
    'that is rolled back after $after minutes, to pods that take $startS s, pages nobody for that',
    async ({ after, startS, pages }) => {
      const world = await paging();
      await play(world, after, failingOn(2));
      await play(world, 8, rollout(UNDONE, 2, startingFor(startS, 'good', world.now)));

      expect(pagesOf(world)).toEqual(pages);
      expect(eventsOf(world, 'Incident Resolved')).toMatchObject([
        { incident: { nodes: ['a', 'b'] }, finding: { cause: 'image-pull', ending: 'served' } },
      ]);
    },
  );

  test('whose replacement never turns Ready is a fault of its own, after a whole grace period', async () => {
    const world = new World(SETTINGS);
    await play(world, 10, failingOn(1));
    await play(world, 6, rollout(UNDONE, 1, startingFor(Infinity, 'good', world.now)));

    const changes = eventsOf(world, 'Finding Changed').filter(({ finding }) => finding.cause === 'not-ready');
    expect(changes.map(({ at }) => Math.floor(secondsAt(at) / 60))).toEqual([15]);
  });
});

describe('a gap that cannot be seen for a while', () => {
  const node = inPool('batch', 'batch-1', { taints: TAINTS });
  const seen = { nodes: [...steady, node], pods: [...steadyPods, workloadOn(node)] };
  const notReady = { ...seen, nodes: [...steady, { ...node, ready: { status: 'False', since: NOW } }] };
  const idle = { ...seen, pods: steadyPods };

  test.each([
    ['its node is NotReady', notReady],
    ['its node has no workload', idle],
  ])('since %s at every other sweep, is one page', async (_story, unseen) => {
    const world = await paging();
    await play(world, 60, (now) =>
      ((now - NOW) / MINUTE_MS) % 10 >= 4.75 && ((now - NOW) / MINUTE_MS) % 10 < 5.25 ? unseen : seen,
    );

    expect([world.eventTypes('Finding'), pagesOf(world)]).toEqual([['Finding Opened'], ['likely-gap open']]);
  });

  test('is excused after an hour', async () => {
    const world = new World(SETTINGS);
    await play(world, 20, () => seen);
    await play(world, 55, () => idle);
    expect(world.eventTypes()).toEqual(['Finding Opened']);
    await play(world, 10, () => idle);

    expect(eventsOf(world, 'Finding Resolved')).toMatchObject([{ finding: { ending: 'excused' } }]);
  });
});

test('a new pool that several daemons skip is one incident, and pages each team once', async () => {
  const daemonSets = ['agent', 'sensor', 'logs', 'traces'].map((name) =>
    aDaemonSet(name, { template: agent.template }),
  );
  const routes = [{ daemonSets: ['kube-system/logs', 'kube-system/traces'], team: 'logging' }];
  const required = [{ daemonSet: 'kube-system/sensor' }];
  const world = await PagerWorld.start({
    ...SETTINGS,
    required,
    pagerduty: { secret: 'pagerduty', routes },
    incidentEvents: {},
  });
  const nodes = ['batch-1', 'batch-2'].map((name) => inPool('batch', name, { taints: TAINTS }));
  const served = daemonSets.map(({ name, uid }) => ({
    ...steadyPods[0],
    uid,
    owner: { ...steadyPods[0].owner, name, uid },
  }));
  await play(world, 30, () => ({
    daemonSets,
    nodes: [steady[0], ...nodes],
    pods: [...served, ...nodes.map(workloadOn)],
  }));

  const [{ incident }, ...others] = eventsOf(world, 'Incident Opened');
  expect(others).toEqual([]);
  expect(world.pagerDuty.alerts.map(({ routing_key }) => routing_key)).toEqual([
    world.secret.routingKey,
    world.secret.teams.logging,
  ]);
  for (const { dedup_key } of world.pagerDuty.alerts) expect(dedup_key).toContain(incident.id);
});
