import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { WebClient } from '@slack/web-api';
import { BOT_TOKEN, SlackStandIn } from './index.ts';

// The other tests of Slack pass by not being refused, which shows nothing unless the stand-in does refuse.

let slack;
beforeEach(async () => {
  slack = await SlackStandIn.start(() => 0);
});
afterEach(() => slack.close());

const chat = (token = BOT_TOKEN) =>
  new WebClient(token, { slackApiUrl: `${slack.origin}/api/`, rejectRateLimitedCalls: true }).chat;
const section = (text) => ({ type: 'section', text: { type: 'plain_text', text } });
const post = (blocks, channel = '#a') => chat().postMessage({ channel, text: 'text', blocks });

test.each([
  ['51 blocks', Array(51).fill(section('a')), 'invalid_blocks'],
  ['a long section', [section('a'.repeat(3001))], 'invalid_blocks'],
  ['an empty text', [section('')], 'invalid_blocks'],
  ['a long header', [{ ...section('a'.repeat(151)), type: 'header' }], 'invalid_blocks'],
  ['too much in all', Array(5).fill(section('a'.repeat(3000))), 'msg_blocks_too_long'],
])('%s is refused', async (_, blocks, error) => {
  await expect(post(blocks)).rejects.toThrow(error);
  expect(slack.posted).toEqual([]);
});

test('a burst in one channel meets 429, and another channel does not', async () => {
  for (let count = 0; count < 3; count++) await post([]);

  await expect(post([])).rejects.toMatchObject({ retryAfter: 3 });
  await expect(post([], '#b')).resolves.toMatchObject({ ok: true });
});

test('an update needs the token and the ID of the channel', async () => {
  const { channel, ts } = await post([section('old')]);
  const update = { channel, ts, text: 'text', blocks: [section('new')] };

  await expect(chat('xoxb-other').update(update)).rejects.toThrow('invalid_auth');
  await expect(chat().update({ ...update, channel: '#a' })).rejects.toThrow('channel_not_found');
  await chat().update(update);
  expect(slack.messagesAbout('new')).toMatchObject([{ earlier: ['old'] }]);
});
