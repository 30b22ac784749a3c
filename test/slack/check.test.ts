import { readFileSync } from 'node:fs';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { slackProblems } from '../../lib/slack/check.ts';
import { originsIn } from '../../lib/slack/origins.ts';
import { settingsWith } from '../coverage/builders.ts';
import { LAB_SLACK, SlackStandIn } from '../lab/slack/index.ts';

let slack;
beforeEach(async () => {
  slack = await SlackStandIn.start();
});
afterEach(() => slack.close());

function problemsWith(fields = {}, replaced = {}) {
  const settings = settingsWith({ slack: { ...LAB_SLACK, ...fields } }).slack;
  const secrets = { ...slack.secretsFor(settings), ...replaced };
  async function readSecret(id, schema) {
    if (!secrets[id]) throw new Error(`there is no secret ${id}`);
    return schema.parse(JSON.parse(secrets[id]));
  }
  return slackProblems(settings, { readSecret, origins: originsIn({ EVERYNODE_SLACK_ORIGIN: slack.origin }) });
}

const WEBHOOK = { via: 'webhook', approvals: undefined };

test('an app made from our manifest has no problem, and checking it posts nothing', async () => {
  slack.scopes = parse(readFileSync('docs/slack-app.yaml', 'utf8')).oauth_config.scopes.bot;

  expect([await problemsWith(), await problemsWith(WEBHOOK)]).toEqual([[], []]);
  expect(slack.calls.map(({ method }) => method)).toEqual(['auth.test']);
});

test('a revoked token and a missing signing secret are both reported', async () => {
  expect(await problemsWith({}, { 'slack-bot': '{"botToken":"xoxb-revoked"}', 'slack-signing': undefined })).toEqual([
    'Slack refused the bot token: invalid_auth',
    'there is no secret slack-signing',
  ]);
});

test('so are a missing scope and another workspace', async () => {
  slack.scopes = ['commands'];

  expect(await problemsWith({ approvals: { ...LAB_SLACK.approvals, team: 'T0OTHER' } })).toEqual([
    'the bot token lacks the scope chat:write',
    expect.stringContaining('slack.approvals.team is T0OTHER, but the bot is in T0LAB'),
  ]);
});

test('a channel without a webhook is named', async () => {
  const secret = JSON.stringify({ webhooks: { '#platform': `${slack.origin}/services/a` } });

  expect(await problemsWith({ ...WEBHOOK, routes: [{ channel: '#logs' }] }, { 'slack-bot': secret })).toEqual([
    'the secret slack-bot has no webhook for #logs',
  ]);
});
