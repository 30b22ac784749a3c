import { expect, jest, test } from '@jest/globals';
import { SECOND_MS } from '../../lib/base/time.ts';
import { LONG_AGO, NOW } from '../builders/model.ts';
import { agent, agentPod, eventsOf, inPool, play, secondsAt } from './churn.ts';
import { World } from './world.ts';

const nodes = ['a', 'b', 'c'].map((name) => inPool('steady', name));
const at = (seconds) => NOW + seconds * SECOND_MS;
const READINESS = { readinessProbe: { httpGet: { path: '/ready' } } };
const MOVED = { readinessProbe: { httpGet: { path: '/readyz' } } };
const startup = (seconds) => ({ ...READINESS, startupProbe: { periodSeconds: 10, failureThreshold: seconds / 10 } });

const revision = (hash, number, createdAt, probes) => ({
  ...{ daemonSetUid: agent.uid, hash, number, createdAt },
  template: { spec: { containers: [{ name: 'agent', image: `agent:${number}`, ...probes }] } },
});

/** New pods run from the start on `reached` nodes, and are Ready only between the two times of `readyS`. */
async function rollOut({
  probes,
  reached = 2,
  earlierS = 10,
  readyS = [Infinity],
  answer = 503,
  killedAtS = Infinity,
}) {
  const world = new World({ mode: 'observe', grace: { 'status-drift': '30d' } });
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
  const readFleet = jest.spyOn(world.ports.cluster, 'readFleet');
  await play(world, 6, (now) => ({
    nodes,
    revisions: [revision('old', 1, LONG_AGO, READINESS), revision('new', 2, NOW, probes)],
    pods: nodes.map((node, index) => (index < reached ? newPod(node, now) : oldPod(node))),
    podEvents: nodes.map(({ name }) => ({ podUid: `new-${name}`, reason: 'Unhealthy', message, count: 3, at: now })),
  }));
  const [first] = eventsOf(world, 'Finding Opened').filter(({ finding }) => finding.rule === 'unready');
  return {
    openedS: first && Math.floor(secondsAt(first.at)),
    finding: first?.finding,
    sweeps: readFleet.mock.calls.length,
  };
}

test.each([
  { story: 'outlast their startup probe', probes: startup(30), failsS: 60, says: 'its startup probe allows' },
  { story: 'are stopped by it', probes: startup(60), killedAtS: 60, failsS: 90, says: 'its startup probe allows' },
  { story: 'get 404 from a changed probe', probes: MOVED, answer: 404, failsS: 30, says: 'does not offer' },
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
  { story: 'with nothing to say how long they may take', probes: READINESS },
  { story: 'under a stricter probe', probes: MOVED },
  { story: 'and answer 404 meanwhile', probes: READINESS, answer: 404 },
  { story: 'after one early exit', probes: startup(240), killedAtS: 60 },
])('pods that start slowly, $story, are not told', async (story) => {
  expect((await rollOut({ ...story, readyS: [280] })).finding).toBeUndefined();
});

test.each([
  { story: 'no probe says how long a start may take', probes: READINESS },
  { story: 'no earlier pod is left to compare', probes: startup(30), reached: 3 },
])('pods that never turn Ready get the whole grace period where $story', async (story) => {
  expect((await rollOut(story)).openedS).toBe(300);
});

test('a sound rollout is watched only until its first pod serves', async () => {
  const scheduled = 2;
  expect((await rollOut({ probes: startup(30), readyS: [10] })).sweeps).toBe(scheduled + 1);
  expect((await rollOut({ probes: READINESS, readyS: [100] })).sweeps).toBe(scheduled);
});
