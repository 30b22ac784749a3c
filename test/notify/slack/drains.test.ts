import { expect, test } from '@jest/globals';
import { DAY_MS, MINUTE_MS } from '../../../lib/base/time.ts';
import { drainKey, drainsIn } from '../../../lib/drain/queued/record.ts';
import { DrainWorld } from '../../drain/toy-cluster.ts';
import { APPROVER, buttonsOf, markupOf, textOf } from '../../lab/slack/index.ts';
import { withSlack } from './world.ts';

const SlackDrainWorld = withSlack(DrainWorld);

async function requested(drain = {}, slack = {}) {
  const world = await SlackDrainWorld.start({ routes: [{ mention: 'U0OWNER' }], ...slack }, { drain });
  await world.annotate('a', 'requested');
  await world.pass(MINUTE_MS);
  return world;
}

async function press(world, label) {
  await world.receive(world.slack.click(world.slack.messages.at(-1), label));
  await world.pass(2 * MINUTE_MS);
}

test('a drain is approved by a click, and one message follows it until the node is back', async () => {
  const world = await requested();
  const [message] = world.slack.messages;
  expect(textOf(message)).toMatch(/requested in test: a\n<@U0OWNER>[^]*Approval needed: drain a, .*\nRisk: It evicts/);

  await press(world, 'Approve');
  expect(world.evicted).toEqual(['app-a', 'agent-a']);
  expect(textOf(message)).toMatch(new RegExp(`Drained in test: a[^]*approved by slack:${APPROVER}`));

  await world.annotate('a', null);
  await world.pass(2 * MINUTE_MS);
  expect(world.slack.messages).toMatchObject([{ text: '✅ Back in service in test: a' }]);
  expect([world.slack.refusals, world.failures]).toEqual([[], []]);
});

test('a denied drain evicts nothing, and the next request gets a message of its own', async () => {
  const world = await requested();
  await press(world, 'Deny');
  await world.annotate('a', 'requested');
  await world.pass(MINUTE_MS);

  const [denied, next] = world.slack.messages;
  expect(textOf(denied)).toMatch(new RegExp(`Drain cancelled[^]*denied by slack:${APPROVER}`));
  expect([denied, next].map((message) => buttonsOf(message, 'Approve').length)).toEqual([0, 1]);
  expect(world.evicted).toEqual([]);
});

test('the thread calls for someone when a drain is blocked, and again when it gives up', async () => {
  const world = await requested({ timeout: '10m', blockedAfter: '20s' });
  world.guarded.add('app-a');
  await press(world, 'Approve');
  const [message] = world.slack.messages;
  expect(textOf(message)).toMatch(/Drain blocked[^]*\nNext: .*\neverynode undrain a --context=test\n/);
  expect(textOf(message).match(/default\/app-a/g)).toHaveLength(1);

  await world.pass(20 * MINUTE_MS);
  expect(message.text).toContain('Drain stalled');
  expect(world.slack.threadOf(message).map(markupOf)).toEqual([['<@U0OWNER>'], ['<@U0OWNER>']]);
});

test('the thread calls for someone when a drain asks for approval after its message was posted', async () => {
  const world = await requested();
  const [message] = world.slack.messages;
  expect(world.slack.threadOf(message)).toEqual([]);

  world.patch('a', { status: { nodeInfo: { bootID: 'another' } } });
  await press(world, 'Approve');

  expect(buttonsOf(message, 'Approve')).toHaveLength(1);
  expect(world.slack.threadOf(message).map(textOf)).toEqual([
    expect.stringMatching(/^<@U0OWNER>\n.*waits for approval/),
  ]);
});

test('events that come backwards, and days late, never take a drain back or tell it again', async () => {
  const world = await requested({ policy: 'auto' });
  await world.annotate('a', null);
  await world.pass(2 * MINUTE_MS);
  const calls = world.slack.calls.length;
  for (const event of world.events.toReversed()) {
    world.send(event);
    await world.pass(2 * DAY_MS);
  }

  expect(world.slack.calls).toHaveLength(calls);
  expect(world.slack.messages).toMatchObject([{ text: '✅ Back in service in test: a' }]);
});

test('many long obstacles stay within every limit', async () => {
  const world = await requested();
  const drains = drainsIn(world.table);
  const [drain] = await drains.list();
  const obstacles = Array(21).fill({ subject: 'shop/db', because: 'no '.repeat(1000) });
  await drains.update(drainKey(drain), () => ({ ...drain, obstacles }));
  world.tick();
  await world.pass(MINUTE_MS);

  expect(textOf(world.slack.messages[0])).toMatch(/^✋ Drain requested[^]*• shop\/db[^]*\[Approve\]/);
  expect([world.slack.refusals, world.failures]).toEqual([[], []]);
});
