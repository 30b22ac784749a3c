import { describe, expect, jest, test } from '@jest/globals';
import { SECOND_MS } from '../../lib/base/time.ts';
import { hint } from '../../lib/messaging/hints.ts';
import { Heartbeats } from '../../lib/pipeline/heartbeats.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { judgeLive } from '../../lib/scan/scan.ts';
import { History } from '../../lib/serve/history.ts';
import { LONG_AGO, NOW, settingsWith } from '../builders/model.ts';
import { PagerWorld } from '../notify/pagers/world.ts';
import { headlines, SlackWorld } from '../notify/slack/world.ts';
import { agent, agentPod, churning, eventsOf, inPool, play, secondsAt, startingPod } from './churn.ts';
import { World } from './world.ts';

const SETTINGS = { mode: 'observe', grace: { 'status-drift': '30d' } };
const nodes = ['a', 'b', 'c'].map((name) => inPool('steady', name));
const at = (seconds) => NOW + seconds * SECOND_MS;
const READINESS = { readinessProbe: { httpGet: { path: '/ready' } } };
const MOVED = { readinessProbe: { httpGet: { path: '/readyz' } } };
const patient = (initialDelaySeconds) => ({ readinessProbe: { ...READINESS.readinessProbe, initialDelaySeconds } });
const startup = (seconds) => ({ ...READINESS, startupProbe: { periodSeconds: 10, failureThreshold: seconds / 10 } });

const revision = (hash, number, createdAt, probes) => ({
  ...{ daemonSetUid: agent.uid, hash, number, createdAt },
  template: { spec: { containers: [{ name: 'agent', image: `agent:${number}`, ...probes }] } },
});

/** New pods run from the start on `reached` nodes, and are Ready only between the two times of `readyS`. */
function clusterOf({ probes, reached = 2, earlierS = 10, readyS = [Infinity], answer = 503, killedAtS = Infinity }) {
  const [readyAt, lostAt = Infinity] = readyS.map(at);
  function newPod(node, now) {
    const fields = { revision: 'new', createdAt: NOW, startedAt: NOW, uid: `new-${node.name}` };
    if (now >= readyAt && now < lostAt) return agentPod(node, 'serving', readyAt, fields);
    const pod = agentPod(node, 'not-ready', now >= lostAt ? lostAt : NOW, fields);
    const lastExit = { code: 137, startedAt: NOW, endedAt: at(killedAtS) };
    const run = now < at(killedAtS) ? { runningSince: NOW } : { runningSince: at(killedAtS), restarts: 1, lastExit };
    return { ...pod, problem: { ...pod.problem, containers: [{ ...pod.problem.containers[0], ...run }] } };
  }
  const oldPod = (node) =>
    agentPod(node, 'serving', LONG_AGO + earlierS * SECOND_MS, { revision: 'old', startedAt: LONG_AGO });
  const message = `Readiness probe failed: HTTP probe failed with statuscode: ${answer}`;
  return (now) => ({
    nodes,
    revisions: [revision('old', 1, LONG_AGO, READINESS), revision('new', 2, NOW, probes)],
    pods: nodes.map((node, index) => (index < reached ? newPod(node, now) : oldPod(node))),
    podEvents: nodes.map(({ name }) => ({ podUid: `new-${name}`, reason: 'Unhealthy', message, count: 3, at: now })),
  });
}

function firstOpeningIn(world) {
  const [first] = eventsOf(world, 'Finding Opened').filter(({ finding }) => finding.rule === 'unready');
  return { openedS: first && Math.floor(secondsAt(first.at)), finding: first?.finding };
}

async function rollOut(story, world = new World(SETTINGS)) {
  const [readFleet, readDaemonSets] = ['readFleet', 'readDaemonSets'].map((it) => jest.spyOn(world.ports.cluster, it));
  await play(world, 6, clusterOf(story));
  return { ...firstOpeningIn(world), sweeps: readFleet.mock.calls.length, checks: readDaemonSets.mock.calls.length };
}

test.each([
  { story: 'outlast their startup probe', probes: startup(30), failsS: 60, says: 'its startup probe allows' },
  { story: 'are stopped by it', probes: startup(60), killedAtS: 60, failsS: 90, says: 'its startup probe allows' },
  { story: 'get 404 from a changed probe', probes: MOVED, answer: 404, failsS: 30, says: 'does not offer' },
  { story: 'never pass their readiness probe', probes: READINESS, failsS: 30, says: 'only slower to start' },
  { story: 'never pass a changed probe', probes: MOVED, earlierS: 20, failsS: 60, says: 'took at most 20s' },
  { story: 'never pass a patient probe', probes: patient(100), failsS: 130, says: 'only slower to start' },
  { story: 'lose their readiness', probes: READINESS, readyS: [10, 70], failsS: 70, says: 'It was Ready' },
])('a revision whose pods $story is told early, with the way back', async ({ failsS, says, ...story }) => {
  const [two, one] = [await rollOut(story), await rollOut({ ...story, reached: 1 })];

  expect([two.openedS - failsS, one.openedS - failsS]).toEqual([20, 80]);
  expect(two.finding.evidence.join()).toContain(says);
  expect(two.finding.nextStep.command).toContain('rollout undo');
});

test.each([
  { story: 'within their startup probe', probes: startup(280) },
  { story: 'past their startup probe, as the earlier ones were', probes: startup(30), earlierS: 120 },
  { story: 'as the earlier ones did', probes: READINESS, earlierS: 90 },
  { story: 'as their readiness probe expects', probes: patient(240) },
  { story: 'with no probe to say how long they may take', probes: {} },
  { story: 'after one early exit', probes: startup(240), killedAtS: 60 },
])('pods that start slowly, $story, are not told', async (story) => {
  expect((await rollOut({ ...story, readyS: [280] })).finding).toBeUndefined();
});

test.each([
  { story: 'the earlier pods do not show how long they took', probes: READINESS, earlierS: 3600 },
  { story: 'no earlier pod was ever seen, under a readiness probe', probes: READINESS, reached: 3 },
  { story: 'no earlier pod was ever seen', probes: startup(30), reached: 3 },
])('pods that never turn Ready get the whole grace period where $story', async (story) => {
  expect((await rollOut(story)).openedS).toBe(300);
});

test('a sound rollout is checked only until its first pod serves, and costs no sweep', async () => {
  const scheduled = 2;
  expect(await rollOut({ probes: startup(30), readyS: [10] })).toMatchObject({ sweeps: scheduled, checks: 1 });
  expect(await rollOut({ probes: patient(60), readyS: [70] })).toMatchObject({ sweeps: scheduled, checks: 4 });
});

test('a sound daemon that restarts once on each short-lived node is not checked for ever', async () => {
  const world = new World(SETTINGS);
  const revisions = [revision('old', 1, LONG_AGO, READINESS), revision('new', 2, LONG_AGO, READINESS)];
  function clusterAt(now) {
    const nodes = churning(now, { everyS: 100, lifeS: 280 });
    const podOn = (node) => {
      const restarts = { lastStartedAt: node.createdAt, lastRunsMs: [SECOND_MS] };
      return agentPod(node, 'serving', node.createdAt, { revision: 'new', restarts });
    };
    return { nodes, revisions, pods: nodes.map(podOn) };
  }
  await play(world, 2, clusterAt);
  const readDaemonSets = jest.spyOn(world.ports.cluster, 'readDaemonSets');
  await play(world, 10, clusterAt);

  expect(readDaemonSets).not.toHaveBeenCalled();
});

describe('with no earlier pod left', () => {
  /** A sweep has seen the pods of `revision` serve, which took 10 s to start. */
  async function remembering(revision) {
    const world = new World(SETTINGS);
    const { pods, revisions } = clusterOf({ probes: READINESS, reached: 0 })(NOW);
    world.set({ daemonSets: [agent], nodes, revisions, pods: pods.map((pod) => ({ ...pod, revision })) });
    world.now = at(-60);
    await world.sweep();
    world.now = NOW;
    world.queued.length = 0;
    return world;
  }

  test('pods that never turn Ready are compared with the starts that a sweep has seen', async () => {
    const { openedS, finding } = await rollOut({ probes: READINESS, reached: 3 }, await remembering('old'));

    expect(openedS).toBe(50);
    expect(finding.evidence.join()).toContain('took at most 10s');
  });

  test('a revision that has served before is not blamed for a slow start', async () => {
    const world = await remembering('new');

    expect((await rollOut({ probes: READINESS, reached: 3, readyS: [280] }, world)).finding).toBeUndefined();
  });
});

describe('in a fleet whose sweeps come too late', () => {
  const revised = hint('forwarder', 'test', 'DaemonSet Changed', { daemonSet: agent.id, changed: ['generation'] });

  function withoutSweeps() {
    const world = Object.assign(new World(SETTINGS), { nextSweepAt: Infinity });
    // Each request counts as answered.
    return new Heartbeats(world.table).record('sweep', at(3600)).then(() => world);
  }

  const failingToPull = (now) => {
    const cluster = clusterOf({ probes: {} })(now);
    const failing = (pod, index) => agentPod(nodes[index], 'image-pull', NOW, { revision: 'new', createdAt: NOW });
    return { ...cluster, pods: cluster.pods.map((pod, index) => (index < 2 ? failing(pod, index) : pod)) };
  };

  test.each([
    { story: 'never turn Ready', clusterAt: clusterOf({ probes: READINESS }), toldS: 30 + 20 },
    { story: 'stall it on one node', clusterAt: clusterOf({ probes: READINESS, reached: 1 }), toldS: 30 + 80 },
    { story: 'lose their readiness', clusterAt: clusterOf({ probes: READINESS, readyS: [10, 70] }), toldS: 70 + 20 },
    { story: 'cannot pull their image', clusterAt: failingToPull, toldS: 20 },
  ])('a revision whose pods $story is told in the same time', async ({ clusterAt, toldS }) => {
    const world = await withoutSweeps();
    await world.deliver({ queue: 'hints', body: revised });
    await play(world, 3, clusterAt);

    const { openedS, finding } = firstOpeningIn(world);
    expect(openedS).toBe(toldS);
    expect(finding.nextStep.command).toContain('rollout undo');
  });

  test('the first new pods start the checks, if the change to the DaemonSet went unheard', async () => {
    const world = await withoutSweeps();
    const daemonSets = [{ ...agent, updates: 'on-delete', status: { ...agent.status, current: 3, updated: 2 } }];
    await play(world, 2, (now) => ({ ...clusterOf({ probes: READINESS })(now), daemonSets }));

    expect(firstOpeningIn(world).openedS).toBe(50);
  });

  test('a pod that turns Ready while the other nodes are read clears the revision', async () => {
    const world = await withoutSweeps();
    const { readDaemonSets } = world.ports.cluster;
    const stale = clusterOf({ probes: READINESS })(NOW).pods;
    world.ports.cluster.readDaemonSets = async (ids) => ({ ...(await readDaemonSets(ids)), pods: stale });
    await world.deliver({ queue: 'hints', body: revised });
    const [, ...others] = stale;
    const [served] = clusterOf({ probes: READINESS, readyS: [10] })(at(10)).pods;
    await play(world, 3, (now) => ({ ...clusterOf({ probes: READINESS })(now), pods: [served, ...others] }));

    expect(world.events).toEqual([]);
  });

  test('many requests for a check share one read', async () => {
    const world = await withoutSweeps();
    for (let count = 0; count < 5; count++) await world.deliver({ queue: 'hints', body: revised });

    expect(await rollOut({ probes: READINESS, readyS: [10] }, world)).toMatchObject({ checks: 1 });
  });

  async function withCheckDue() {
    const world = await withoutSweeps();
    world.set({ daemonSets: [agent], ...clusterOf({ probes: READINESS })(NOW) });
    await world.deliver({ queue: 'hints', body: revised });
    const check = world.queued.pop();
    world.now = check.dueAt;
    return { world, check, readDaemonSets: jest.spyOn(world.ports.cluster, 'readDaemonSets') };
  }

  test('so do those that several workers get at once, and one check follows', async () => {
    const { world, check, readDaemonSets } = await withCheckDue();
    await Promise.all([check, check, check, check].map((copy) => world.deliver(copy)));

    expect(readDaemonSets).toHaveBeenCalledTimes(1);
    expect(world.queued).toHaveLength(1);
  });

  test('a check that fails is made when its message returns', async () => {
    const { world, check, readDaemonSets } = await withCheckDue();
    readDaemonSets.mockRejectedValueOnce(new Error('the API server is away'));
    await expect(world.deliver(check)).rejects.toThrow('away');
    await world.deliver(check);

    expect(world.queued).toMatchObject([{ body: { 'detail-type': 'Rollout Check Due' } }]);
  });
});

test('Slack hears of pods that never turn Ready within a minute of their failure', async () => {
  const world = await SlackWorld.start({}, SETTINGS);
  await play(world, 1.4, clusterOf({ probes: READINESS }));

  expect(headlines(world)).toEqual([expect.stringContaining('unready/not-ready')]);
});

describe('a finding that rests on time alone', () => {
  const paging = (fields = {}) => PagerWorld.start({ ...SETTINGS, pagerduty: { secret: 'pagerduty', ...fields } });

  test.each([
    { story: 'under the same probe', probes: READINESS },
    { story: 'under a stricter probe', probes: MOVED },
    { story: 'and answers 404 meanwhile', probes: READINESS, answer: 404 },
    { story: 'where pages do not wait', probes: READINESS, pager: { waitFor: '0s' } },
  ])('pages nobody for a release that is much slower than the last, $story', async ({ pager, ...story }) => {
    const world = await paging(pager);
    await play(world, 10, clusterOf({ ...story, readyS: [280] }));

    expect(world.pagerDuty.alerts).toEqual([]);
    expect(eventsOf(world, 'Finding Resolved').map(({ finding }) => finding.ending)).toEqual(['served', 'served']);
  });

  test('pages only when the grace period ends', async () => {
    const world = await paging();
    await play(world, 4.9, clusterOf({ probes: READINESS }));
    expect(world.pagerDuty.alerts).toEqual([]);
    await play(world, 0.6, clusterOf({ probes: READINESS }));

    expect(world.pagerDuty.alerts).toHaveLength(1);
  });

  test('pages sooner once the pods show that they have failed', async () => {
    const world = await paging();
    await play(world, 1.5, clusterOf({ probes: MOVED }));
    await play(world, 3, clusterOf({ probes: MOVED, answer: 404 }));

    expect(world.pagerDuty.alerts).toHaveLength(1);
  });

  /** The pods never turn Ready, and are rolled back after `seconds` to ones that take 20 s. */
  const undoneAfter = (seconds) => (now) => {
    const cluster = clusterOf({ probes: READINESS })(now);
    if (now < at(seconds)) return cluster;
    const podOn = (node) => ({ ...startingPod({ ...node, createdAt: at(seconds) }, now, 20), revision: 'old' });
    return {
      ...cluster,
      revisions: [revision('new', 2, NOW, READINESS), revision('old', 3, LONG_AGO, READINESS)],
      pods: cluster.pods.map((pod, index) => (index < 2 ? podOn(nodes[index]) : pod)),
    };
  };

  test('ends with a rollback to pods that take 20 s, and pages nobody', async () => {
    const world = await paging();
    await play(world, 9.75, undoneAfter(285));

    expect(world.pagerDuty.alerts).toEqual([]);
    const ended = { finding: { ending: 'served', reason: 'ReadinessProbe' } };
    expect(eventsOf(world, 'Finding Resolved')).toMatchObject([ended, ended]);
  });

  test('ends as soon, if the old pods were seen as the kubelet stopped them', async () => {
    const world = await paging();
    const stopped = { deleteBy: at(280), phase: 'Succeeded', restarts: { lastStartedAt: 0, lastRunsMs: [280_000] } };
    const isStopping = (pod, now) => now === at(280) && pod.revision === 'new';
    await play(world, 6, (now) => {
      const cluster = undoneAfter(285)(now);
      return { ...cluster, pods: cluster.pods.map((pod) => (isStopping(pod, now) ? { ...pod, ...stopped } : pod)) };
    });

    expect(eventsOf(world, 'Finding Resolved').map((event) => Math.floor(secondsAt(event.at)))).toEqual([336, 336]);
  });

  test('gets no remedy within the grace period', async () => {
    const world = new World({ ...SETTINGS, mode: 'enforce', remedies: { policies: { 'restart-pod': 'auto' } } });
    await play(world, 4.9, clusterOf({ probes: READINESS, reached: 1 }));

    expect([world.eventTypes(), world.changes]).toEqual([['Finding Opened'], []]);
  });

  async function severitiesInServe(clusterAt) {
    const [history, settings] = [new History(), settingsWith(SETTINGS)];
    const changes = [];
    for (let seconds = 0; seconds <= 400; seconds += 10) {
      const view = { daemonSets: [agent], createEvents: [], ...clusterAt(at(seconds)) };
      const judged = judgeLive(view, {}, settings, at(seconds), history.remember(view, settings, at(seconds)));
      const { findings } = reportOf(history.apply({ ...judged, source: 'test', target: {} }));
      const severity = findings.find(({ rule }) => rule === 'unready')?.severity;
      if (severity !== changes.at(-1)?.severity) changes.push({ seconds, severity });
    }
    return changes.map(({ seconds, severity = 'over' }) => `${severity} at ${seconds}`);
  }

  test.each([
    { story: 'until the grace period ends', undoneS: Infinity, then: ['critical at 300'] },
    { story: 'while a rollback outlasts the grace period', undoneS: 290, then: ['over at 350'] },
    { story: 'until then, if the rollback comes later', undoneS: 320, then: ['critical at 300', 'over at 380'] },
  ])('is only a warning in `serve` $story', async ({ undoneS, then }) => {
    expect(await severitiesInServe(undoneAfter(undoneS))).toEqual(['warning at 50', ...then]);
  });
});
