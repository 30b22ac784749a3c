import { expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS, timestamp } from '../../lib/coverage/time.ts';
import { Approvals } from '../../lib/remedies/path/approvals.ts';
import { noticeSchema } from '../../lib/slack/messages.ts';
import { NOW } from '../coverage/builders.ts';
import { buttonsOf, markupOf, textOf } from '../lab/slack/index.ts';
import { SlackWorld } from './world.ts';

const about = { version: 1, cluster: 'test', node: 'worker-1', drain: 'drain-1', at: timestamp(NOW) };
const news = (revision, type, fields = {}) => ({
  'detail-type': `Drain ${type}`,
  detail: { ...about, eventId: `${revision}`, revision, summary: `Step ${revision}.`, ...fields },
});

const obstacles = [{ subject: 'shop/db-0', because: 'its disruption budget allows none' }];
const life = [
  news(2, 'Started', { approvedBy: 'an operator' }),
  news(3, 'Blocked', { obstacles }),
  news(4, 'Finished', { staticPods: ['kube-system/haproxy'], keptPods: [] }),
  news(5, 'Restored'),
];

async function hear(world, ...events) {
  for (const event of events) {
    world.send(event);
    await world.pass(MINUTE_MS);
  }
}

test('a drain is one message that follows it, with each step in its thread', async () => {
  const world = await SlackWorld.start({ routes: [{ mention: 'here' }] });
  await hear(world, ...life);

  const [message, ...others] = world.slack.messages;
  expect(others).toEqual([]);
  expect([...message.earlier, textOf(message)]).toEqual([
    expect.stringMatching(/Draining in test: worker-1\nStep 2.\n• Approved by an operator/),
    expect.stringMatching(/Drain blocked[^]*• shop\/db-0: its disruption budget allows none/),
    expect.stringMatching(/Drained[^]*Static pods: kube-system\/haproxy/),
    expect.stringMatching(/Back in service/),
  ]);
  expect(world.slack.threadOf(message).map(markupOf)).toEqual([[], ['<!here>'], [], []]);
});

test('events that come backwards, and again, never take a drain back', async () => {
  const world = await SlackWorld.start();
  await hear(world, ...life.toReversed(), ...life);

  expect(world.slack.messages).toMatchObject([{ text: '✅ Back in service in test: worker-1', earlier: [] }]);
});

test('the next drain of a node gets a message of its own', async () => {
  const world = await SlackWorld.start();
  await hear(world, news(1, 'Cancelled'), news(1, 'Started', { drain: 'drain-2' }));

  expect(world.slack.messages).toHaveLength(2);
});

test('a request has buttons until it is answered, even while the drain is blocked', async () => {
  const world = await SlackWorld.start();
  const approvals = new Approvals(world.table);
  const request = { change: 'drain worker-1', risk: 'It evicts 12 pods.' };
  const { id, expiresAt } = await approvals.request({ ...request, subject: 'drain-1', expiresAt: NOW + HOUR_MS });
  const proposed = news(1, 'Proposed', { ...request, approval: { id, expiresAt: timestamp(expiresAt) } });
  await hear(world, proposed, news(2, 'Blocked', { obstacles }));
  const [message] = world.slack.messages;
  expect(textOf(message)).toContain('Approval needed: drain worker-1\nRisk: It evicts 12 pods.\n[Approve] [Deny]');

  await approvals.decide(id, 'approved', 'an operator', world.now);
  world.tick();
  await world.pass(MINUTE_MS);
  expect(textOf(message)).toContain('Approved by an operator');
  expect(buttonsOf(message, 'Approve')).toEqual([]);
});

test('a drain that is blocked again and again, by hundreds of pods, stays within every limit', async () => {
  const world = await SlackWorld.start();
  const many = Array(500).fill({ subject: 'shop/db', because: 'no '.repeat(1000) });
  await hear(world, ...Array.from({ length: 40 }, (_, index) => news(index, 'Blocked', { obstacles: many })));

  expect(textOf(world.slack.messages[0])).toMatch(/Step 39[^]*and 490 more/);
  expect(world.slack.posted).toHaveLength(21);
  expect([world.slack.refusals, world.failures]).toEqual([[], []]);
});

test('a malformed event about a drain is refused, not passed over', () => {
  expect(noticeSchema.safeParse(news(1, 'Blocked')).success).toBe(false);
});
