import { expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../../lib/base/time.ts';
import { BOT_TOKEN, textOf } from '../../lab/slack/index.ts';
import { AUTO } from '../../remedies/engine/stray.ts';
import { aFinding, open, resolve } from './findings.ts';
import { SlackWorld } from './world.ts';

const WEBHOOK = { via: 'webhook', approvals: undefined };
const WAYS = [
  ['bot', {}],
  ['webhook', WEBHOOK],
];

test.each(WAYS)('a %s waits for as long as a 429 says, whatever comes meanwhile', async (_, via) => {
  const world = await SlackWorld.start(via);
  const { slack } = world;
  slack.trouble = () => (slack.calls.length === 0 ? { status: 429, retryAfter: 90 } : undefined);
  await open(world, [aFinding()]);
  await world.pass(30 * SECOND_MS);
  world.tick();

  await world.pass(70 * SECOND_MS);
  expect(slack.calls).toHaveLength(1);
  await world.pass(5 * SECOND_MS);
  expect(slack.messages).toHaveLength(1);
  expect(world.failures).toEqual([]);
});

test.each([
  ['HTTP 503', {}, { status: 503 }],
  ['ok: false with a passing error', {}, { error: 'internal_error' }],
  ['a 429 that names no time', {}, { status: 429 }],
  ['HTTP 500 from a webhook', WEBHOOK, { status: 500 }],
])('%s delays no remedy, and what happened is told afterwards', async (_, via, refusal) => {
  const world = await SlackWorld.start(via, { remedies: AUTO });
  world.slack.trouble = () => refusal;
  await world.strayPod();
  await world.pass(0);
  expect(world.view.pods).toEqual([]);

  await world.pass(HOUR_MS);
  expect(world.slack.calls.length).toBeLessThan(50);
  world.slack.trouble = () => undefined;
  await world.pass(3 * MINUTE_MS);

  expect(world.slack.messages.map(textOf)).toEqual([
    expect.stringMatching(/^Came and went[^]*Done and verified: evict-misscheduled/),
  ]);
  expect(world.failures).toEqual([]);
});

test('an outage of hours fails its messages, so that they reach the dead-letter queue, and still loses nothing', async () => {
  const world = await SlackWorld.start();
  world.slack.trouble = () => ({ status: 503 });
  await open(world, [aFinding()]);
  await world.pass(2 * HOUR_MS + 5 * MINUTE_MS);
  expect(world.failures).toContain('Slack is unavailable: HTTP 503');

  world.slack.trouble = () => undefined;
  await world.pass(3 * MINUTE_MS);
  expect(world.slack.messages).toHaveLength(1);
});

test.each(WAYS)(
  'a channel that refuses a %s fails by name, stops no other, and is told once mended',
  async (_, via) => {
    const world = await SlackWorld.start({ ...via, routes: [{ namespaces: ['a'], channel: '#private' }] });
    const { slack } = world;
    slack.trouble = (_method, { channel }) => (channel === '#private' ? { error: 'not_in_channel' } : undefined);
    const many = Array.from({ length: 40 }, (_, index) => aFinding({ daemonSet: `a/d${index}`, severity: 'critical' }));
    await open(world, [...many, aFinding()]);
    await world.pass(MINUTE_MS);
    expect(slack.messages).toMatchObject([{ channel: '#platform' }]);
    expect(world.failures).toEqual(['Slack refused a message for #private: not_in_channel']);
    expect(JSON.stringify(world.logs)).not.toMatch(new RegExp(`${BOT_TOKEN}|/services/`));

    slack.trouble = () => undefined;
    world.tick();
    await world.pass(2 * MINUTE_MS);
    expect(slack.messages).toHaveLength(41);
  },
);

test('a message that Slack refuses stops no other in its channel', async () => {
  const world = await SlackWorld.start();
  world.slack.trouble = (_method, { text }) => (text.includes('a/first') ? { error: 'invalid_blocks' } : undefined);
  await open(world, [aFinding({ daemonSet: 'a/first', severity: 'critical' }), aFinding()]);
  await world.pass(MINUTE_MS);

  expect(world.slack.messages).toHaveLength(1);
  expect(world.failures).toEqual(['Slack refused a message for #platform: invalid_blocks']);
});

test('a message that someone has deleted stays deleted', async () => {
  const world = await SlackWorld.start();
  await open(world, [aFinding()]);
  await world.pass(MINUTE_MS);
  world.slack.delete(world.slack.messages[0]);
  await resolve(world, [aFinding()]);
  await world.pass(MINUTE_MS);

  expect([world.slack.posted, world.failures]).toEqual([[], []]);
});

test('an archived channel is logged, and its incident moves to the channel that replaces it', async () => {
  const world = await SlackWorld.start();
  await open(world, [aFinding()]);
  await world.pass(MINUTE_MS);
  world.slack.trouble = (method) => (method === 'chat.update' ? { error: 'is_archived' } : undefined);
  world.ports.settings.slack.channel = '#new';
  await open(world, [aFinding({ summary: 'Something new.' })]);
  await world.pass(MINUTE_MS);

  expect(world.slack.messages.map(({ channel }) => channel)).toEqual(['#platform', '#new']);
  expect(world.logs).toContainEqual(
    expect.objectContaining({ message: 'a message can no longer be updated', channel: '#platform' }),
  );
});

test('a timer that was lost is set again by the next tick', async () => {
  const world = await SlackWorld.start();
  await open(world, [aFinding()]);
  await world.pass(0);
  expect(world.queued.splice(0)).toHaveLength(1);
  await world.pass(5 * MINUTE_MS);
  world.tick();
  await world.pass(MINUTE_MS);

  expect(world.slack.messages).toHaveLength(1);
});

test('a webhook posts when an incident opens and ends, without buttons, updates or threads', async () => {
  const world = await SlackWorld.start(WEBHOOK);
  await world.strayPod();
  await world.pass(MINUTE_MS);
  world.tick();
  await world.pass(MINUTE_MS);
  world.set({ pods: [] });
  await world.sweep();
  await world.pass(MINUTE_MS);

  expect(world.slack.calls.map(({ method }) => method)).toEqual(['services', 'services']);
  expect(world.slack.messages.map(textOf)).toEqual([
    expect.stringMatching(/^🟠[^]*everynode approve/),
    expect.stringMatching(/^⚪ Ended without a fix/),
  ]);
});
