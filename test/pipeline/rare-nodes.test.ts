import { expect, jest, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { hint } from '../../lib/messaging/hints.ts';
import { LONGEST_DELAY_MS } from '../../lib/messaging/queue.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { judgeLive } from '../../lib/scan/scan.ts';
import { History } from '../../lib/serve/history.ts';
import { NOW, settingsWith } from '../builders/model.ts';
import { PagerWorld } from '../notify/pagers/world.ts';
import { agent, agentPod, churning, inPool, play, startingPod, workloadOn } from './churn.ts';
import { World } from './world.ts';

const SETTINGS = { mode: 'observe', grace: { 'status-drift': '30d' } };
const EVERY_MINUTES = 70;
const steady = inPool('steady', 'a');

/** The pool's nth node has a pod in the nth state, or a taint that keeps it off. A number is the seconds of a sound start. */
function poolOf(states, lifeS = 280) {
  const stateOn = ({ name }) => states[Number(name.split('-')[1])];
  function podsOn(node, now) {
    const state = stateOn(node);
    if (state === 'taint') return [];
    return typeof state === 'number' ? startingPod(node, now, state) : startingPod(node, now, 10, state);
  }
  return (now) => {
    const nodes = churning(now, { everyS: EVERY_MINUTES * 60, lifeS })
      .filter(stateOn)
      .map((node) =>
        stateOn(node) === 'taint' ? { ...node, taints: [{ key: 'dedicated', effect: 'NoSchedule' }] } : node,
      );
    const pods = nodes.flatMap((node) => [podsOn(node, now), workloadOn(node)].flat());
    return { nodes: [steady, ...nodes], pods: [agentPod(steady, 'serving'), ...pods] };
  };
}

const paging = () => PagerWorld.start({ ...SETTINGS, pagerduty: { secret: 'pagerduty' } });
const alertsOf = ({ pagerDuty }) => pagerDuty.alerts.map(({ isOpen }) => (isOpen ? 'open' : 'resolved'));

test.each([
  { state: 'image-pull', lifeS: 280, pagedAtNode: 3 },
  { state: 'image-pull', lifeS: 90, pagedAtNode: 4 },
  { state: 'taint', lifeS: 280, pagedAtNode: 3 },
  { state: 'not-ready', lifeS: 280, pagedAtNode: 4 },
])(
  '$state on rare nodes that live $lifeS s is paged once, until one is served',
  async ({ state, lifeS, pagedAtNode }) => {
    const world = await paging();
    const cluster = poolOf([...Array(5).fill(state), 20], lifeS);
    const alerts = [];
    for (let node = 1; node <= 6; node++) {
      await play(world, EVERY_MINUTES, cluster);
      alerts.push(alertsOf(world).join());
    }

    expect(alerts).toEqual([...Array(pagedAtNode - 1).fill(''), ...Array(6 - pagedAtNode).fill('open'), 'resolved']);
  },
);

test('a node whose finding came and went unheard still counts towards the page', async () => {
  const world = await paging();
  const cluster = poolOf(Array(4).fill('image-pull'), 90);
  await play(world, 2 * EVERY_MINUTES, cluster);
  const deaf = jest.spyOn(world, 'tick').mockReturnValue();
  await play(world, 10, cluster);
  deaf.mockRestore();

  await play(world, EVERY_MINUTES, cluster);

  expect(alertsOf(world)).toEqual(['open']);
});

test('a hint about any pod finds the workload on a tainted node, if the checks for it are lost', async () => {
  const world = new World(SETTINGS);
  const { hints } = world.ports;
  world.ports.hints = { send: (all) => hints.send(all.filter(({ message }) => !message.detail.isForWorkload)) };
  await world.pass(30 * SECOND_MS);
  world.set({ daemonSets: [agent], ...poolOf(['taint'])(world.now) });
  const changed = { node: 'spot-0', pod: 'default/other', daemonSet: 'default/other', changed: ['readiness'] };

  await world.deliver({ queue: 'hints', body: hint('forwarder', 'test', 'Pod Changed', changed) });
  await world.pass(20 * SECOND_MS);

  expect(await world.record(`${agent.id}@spot-0`)).toMatchObject({ finding: { rule: 'likely-gap', cause: 'taint' } });
});

test('where sweeps are rare, no check for a workload is put off for longer than a queue allows', async () => {
  const world = new World({ ...SETTINGS, pipeline: { sweepEvery: '1h' } });
  const { nodes } = poolOf(['taint'])(NOW);
  world.set({ daemonSets: [agent], nodes, pods: [agentPod(steady, 'serving')] });
  await world.pass(40 * MINUTE_MS);

  await world.hint('spot-0');

  const checks = world.queued.filter(({ body }) => body.detail?.isForWorkload);
  expect(checks.map(({ dueAt }) => dueAt - world.now)).toEqual([LONGEST_DELAY_MS]);
});

test.each([
  { fate: 'deleted', daemonSets: [] },
  { fate: 'ignored', daemonSets: [{ ...agent, ignored: true }] },
  {
    fate: 'given a selector',
    daemonSets: [{ ...agent, constraints: { ...agent.constraints, nodeSelector: steady.labels } }],
  },
  {
    fate: 'required only elsewhere',
    daemonSets: [
      { ...agent, requiredOn: { text: 'tier=web', selector: [{ key: 'tier', operator: 'In', values: ['web'] }] } },
    ],
  },
])('the alert waits for no further node once its DaemonSet is $fate', async ({ daemonSets }) => {
  const world = await paging();
  await play(world, 3 * EVERY_MINUTES, poolOf(Array(3).fill('image-pull')));
  expect(alertsOf(world)).toEqual(['open']);

  await play(world, 10, () => ({ daemonSets, nodes: [steady], pods: [] }));

  expect(alertsOf(world)[0]).toBe('resolved');
});

test('the alert ends if the pool brings no more nodes', async () => {
  const world = await paging();
  await play(world, 7 * EVERY_MINUTES, poolOf(Array(3).fill('image-pull')));

  expect(alertsOf(world)).toEqual(['resolved']);
});

test.each([
  {
    story: 'a sound start that has since been forgotten',
    states: ['image-pull', 'image-pull', 20, undefined, 'image-pull'],
  },
  { story: 'a slow start after two nodes that left too soon', states: ['not-ready', 'not-ready', 240] },
])('$story opens no finding', async ({ states }) => {
  const world = new World(SETTINGS);
  await play(world, states.length * EVERY_MINUTES, poolOf(states));

  expect(world.events).toEqual([]);
});

test('nodes that were taken back together count as one', async () => {
  const world = new World(SETTINGS);
  const batch = ['x', 'y', 'z'].map((name) => inPool('spot', name, { createdAt: NOW }));
  await play(world, 1.5, () => ({ nodes: batch, pods: batch.map((node) => agentPod(node, 'not-ready')) }));
  await play(world, 80, poolOf([undefined, 240]));

  expect(world.events).toEqual([]);
});

test('only the last three nodes are kept, and a node that was served costs no write after it has gone', async () => {
  const world = new World(SETTINGS);
  const cluster = poolOf([...Array(5).fill('not-ready'), 20]);
  const kept = async () =>
    (await world.table.list('findings', '')).filter(({ json }) => JSON.parse(json).isKeptForPool);
  await play(world, 5 * EVERY_MINUTES, cluster);
  expect(await kept()).toHaveLength(3);
  await play(world, 10, cluster);
  expect(await kept()).toEqual([]);

  const put = jest.spyOn(world.table, 'put');
  await play(world, 70, cluster);
  expect(put.mock.calls.filter(([{ partition }]) => partition === 'findings')).toEqual([]);
});

test('`serve` shows one unbroken finding from the third node until one is served', async () => {
  const [history, settings] = [new History(), settingsWith(SETTINGS)];
  const cluster = poolOf([...Array(5).fill('image-pull'), 20]);
  const changedAtMinute = [];
  for (let now = NOW; now < NOW + 7 * HOUR_MS; now += 60 * SECOND_MS) {
    const view = { daemonSets: [agent], createEvents: [], revisions: [], ...cluster(now) };
    const judged = judgeLive(view, {}, settings, now, history.remember(view, settings, now));
    const { findings } = reportOf(history.apply({ ...judged, source: 'test', target: {} }));
    if (findings.length !== changedAtMinute.length % 2) changedAtMinute.push((now - NOW) / (60 * SECOND_MS));
  }

  expect(changedAtMinute.map((minute) => Math.floor(minute / EVERY_MINUTES))).toEqual([2, 5]);
});
