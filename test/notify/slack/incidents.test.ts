import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../lib/base/time.ts';
import { findingKey } from '../../../lib/findings/record.ts';
import { Controls } from '../../../lib/safety/controls.ts';
import { APPROVER, buttonsOf, textOf } from '../../lab/slack/index.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { aFinding, onNodes, open, resolve, told } from './findings.ts';
import { awaitingApproval, headlines, SlackWorld } from './world.ts';

const LOST = { rule: 'stranded', cause: 'node-lost' };

test('one message tells of a fault, asks, and is updated when the fix has worked', async () => {
  const world = await awaitingApproval();
  const { slack } = world;

  const [message] = slack.messages;
  expect(message.text).toBe('🟠 Warning in test: misscheduled/taint, kube-system/agent on worker-1');
  expect(textOf(message)).toMatch(
    /dedicated=db[^]*Approval needed: .*agent-on-worker-1.*\nRisk: .+\n\[Approve\] \[Deny\]/,
  );

  await world.receive(slack.click(message, 'Approve'));
  await world.pass(10 * MINUTE_MS);

  expect(headlines(world)).toEqual(['✅ Resolved in test: misscheduled/taint, kube-system/agent on worker-1']);
  expect(buttonsOf(message, 'Approve')).toEqual([]);
  expect(slack.threadOf(message).map(textOf)).toEqual([
    expect.stringMatching(`^Done and verified[^]*by slack:${APPROVER}`),
  ]);
  for (const each of slack.posted) expect(textOf(each)).toContain('Cluster test');
  expect([slack.refusals, world.failures, world.queued]).toEqual([[], [], []]);
});

test('deleting a broken DaemonSet is not shown as a fix, even straight after a nudge', async () => {
  const world = await SlackWorld.start();
  await world.sweep();
  await world.pass(2 * MINUTE_MS);
  expect(world.changes).not.toEqual([]);

  world.set({ daemonSets: [] });
  await world.sweep();
  await world.pass(MINUTE_MS);

  expect(world.slack.messages.map(textOf)).toEqual([
    expect.stringMatching(/^⚪ Ended without a fix.*\n1 finding ended as removed: the DaemonSet .* was deleted/),
  ]);
});

test('a search of the logs for a finding shows when Slack was told, and the click', async () => {
  const world = await awaitingApproval();
  await world.receive(world.slack.click(world.slack.messages[0], 'Approve'));

  const lines = world.logs.filter((line) => JSON.stringify(line).includes('kube-system/agent@worker-1'));

  expect(lines.map(({ message }) => message)).toEqual(expect.arrayContaining(['Slack told', 'request approved']));
});

test('in observe mode the thread says what would have been done', async () => {
  const world = await SlackWorld.start({}, { mode: 'observe' });
  await world.sweep();
  await world.pass(MINUTE_MS);

  expect(world.slack.posted.map(textOf)).toEqual([
    expect.stringContaining('everynode only observes this cluster'),
    expect.stringMatching(/^Would have been done/),
  ]);
});

test('a lost node with 15 daemons is one message, and another node is another', async () => {
  const world = await SlackWorld.start();
  const daemons = Array.from({ length: 15 }, (_, index) => aFinding({ ...LOST, daemonSet: `default/d${index}` }));
  await told(world, open, [...daemons, aFinding({ ...LOST, node: 'worker-2' })]);

  expect(headlines(world).sort()).toEqual([
    '🟠 Warning in test: stranded/node-lost, 15 DaemonSets on worker-1',
    '🟠 Warning in test: stranded/node-lost, kube-system/agent on worker-2',
  ]);
});

test('the nodes of a lost zone share a message, beside those already told of, and each ends once', async () => {
  const world = await SlackWorld.start();
  const [first, ...zone] = onNodes(501, LOST);
  await told(world, open, [first]);
  await told(world, open, zone);
  await told(world, resolve, zone.slice(1));
  expect(headlines(world)).toEqual([
    expect.stringMatching(/Warning.* on worker-0$/),
    expect.stringMatching(/Warning.* on worker-1$/),
  ]);

  await told(world, resolve, [first, ...zone]);
  await told(world, resolve, []);
  expect(headlines(world)).toEqual([
    expect.stringMatching(/Resolved.* on worker-0$/),
    expect.stringMatching(/Resolved.* on 500 nodes$/),
  ]);

  await told(world, open, [zone[7]]);
  expect(headlines(world).slice(2)).toEqual([expect.stringMatching(/Warning.* on worker-8$/)]);
});

test('an incident is resolved with its last finding, and the next one gets a new message', async () => {
  const world = await SlackWorld.start();
  const findings = onNodes(3);
  await told(world, open, findings);
  await told(world, resolve, findings.slice(1));
  expect(world.slack.messages.map(textOf)).toEqual([expect.stringMatching(/^🟠[^]*2 resolved so far/)]);

  await told(world, resolve, findings);
  await told(world, open, [findings[2]]);
  expect(headlines(world)).toEqual([
    expect.stringMatching(/^✅.* on 3 nodes/),
    expect.stringMatching(/^🟠.* on worker-2/),
  ]);
});

test('a fault that turns into another is not called resolved until it is gone', async () => {
  const world = await SlackWorld.start();
  await told(world, open, [aFinding({ cause: 'image-pull' })]);
  await told(world, open, [aFinding({ cause: 'crash-loop' })]);
  expect(textOf(world.slack.messages[0])).toMatch(/Changed.*\nThe fault went on as unready\/crash-loop/);

  await told(world, resolve, [aFinding()]);
  expect(headlines(world)).toEqual([
    expect.stringMatching(/^✅.*image-pull/),
    expect.stringMatching(/^✅.*crash-loop/),
  ]);
});

test.each([
  ['turned into another', { cause: 'image-pull' }, () => undefined],
  ['lost its message', { summary: 'Something new.' }, (slack) => slack.delete(slack.messages[0])],
])('an incident that %s leaves nothing behind once it is over', async (_, changes, meddle) => {
  const world = await SlackWorld.start();
  await told(world, open, [aFinding()]);
  meddle(world.slack);
  await told(world, open, [aFinding(changes)]);
  await world.pass(2 * HOUR_MS);
  await told(world, open, []);
  await told(world, resolve, [aFinding()]);

  const lasting = (await world.table.list('notices', '')).filter(({ discardAfter }) => !discardAfter);
  expect(lasting.map(({ key }) => key)).toEqual(['timer']);
});

test('what was never announced is not called resolved', async () => {
  const world = await SlackWorld.start();

  await open(world, [aFinding()]);
  await world.pass(1000);
  await resolve(world, [aFinding()]);
  await world.pass(MINUTE_MS);

  expect(headlines(world)).toEqual([expect.stringMatching(/^Came and went in test: unready/)]);
});

test('what ended before Slack was set up is no news', async () => {
  const world = await SlackWorld.start();
  await open(world, [aFinding()]);
  await resolve(world, [aFinding()]);
  world.now += DAY_MS;
  await world.pass(MINUTE_MS);

  expect(world.slack.calls).toEqual([]);
});

test('a finding that cannot be read is not called resolved, and stops no other message', async () => {
  const world = await SlackWorld.start();
  await told(world, open, [aFinding()]);
  const item = await world.table.get('findings', findingKey(aFinding().id));
  await world.table.put({ ...item, json: '{"version":2}' }, item.etag);
  await told(world, open, [aFinding({ daemonSet: 'default/other' })]);

  expect(headlines(world)).toEqual([expect.stringMatching(/^🟠.*agent/), expect.stringMatching(/^🟠.*other/)]);
});

test('a silence holds a message back until it ends', async () => {
  const world = await SlackWorld.start();
  const silence = { id: 's', kind: 'silence', nodes: ['worker-*'], by: 'me', reason: '', since: world.now };
  await new Controls(world.table).impose({ ...silence, until: world.now + MINUTE_MS });

  await told(world, open, [aFinding()]);
  expect(headlines(world)).toEqual([]);
  await told(world, open, []);
  expect(headlines(world)).toHaveLength(1);
});

test('events in any order and number give one message, which is never open again once resolved', async () => {
  const deliveries = fc.array(fc.record({ event: fc.nat(), pause: fc.constantFrom(0, 4000, 20_000) }), {
    minLength: 1,
  });
  const property = fc.asyncProperty(deliveries, deliveries, async (whileOpen, afterwards) => {
    const world = await SlackWorld.start({}, { remedies: { policies: { 'evict-misscheduled': 'off' } } });
    world.holdsEvents = true;
    async function deliver(plan) {
      for (const { event, pause } of plan) {
        world.send(world.events[event % world.events.length]);
        await world.pass(pause);
      }
    }
    await world.strayPod();
    await deliver(whileOpen);
    world.set({ pods: [] });
    await world.sweep();
    await deliver(afterwards);
    await world.pass(MINUTE_MS);

    expect(headlines(world)).toEqual([expect.stringMatching(/^⚪/)]);
    expect(world.slack.messages[0].earlier.filter((text) => text.startsWith('⚪'))).toEqual([]);
  });
  await fc.assert(property, fuzzing(25));
});

test('two invocations that get the same timer post once', async () => {
  const world = await SlackWorld.start();
  await open(world, [aFinding()]);
  await world.pass(0);
  const [{ body, dueAt }] = world.queued.splice(0);
  world.now = dueAt;
  await Promise.all([world.notify([body]), world.notify([body])]);
  await world.pass(MINUTE_MS);

  expect(world.slack.calls).toHaveLength(1);
});

const gapsIn = (pools) =>
  pools.flatMap((pool) =>
    [1, 2].map((index) => aFinding({ rule: 'likely-gap', cause: 'taint', pool, node: `${pool}-${index}` })),
  );

test.each([
  [
    ['batch', 'payments'],
    ['on 2 nodes of the pool batch', 'on 2 nodes of the pool payments'],
  ],
  [[...'abcdef'], ['on 12 nodes']],
])('gaps in the pools %j are told as %j', async (pools, places) => {
  const world = await SlackWorld.start();
  await told(world, open, gapsIn(pools));

  expect(headlines(world).sort()).toEqual(
    places.map((place) => `🟠 Warning in test: likely-gap/taint, kube-system/agent ${place}`),
  );
});
