import { messageOf } from '../config/input-error.ts';
import type { SlackSettings } from '../config/slack-settings.ts';
import { Bot, botSecretSchema } from './bot.ts';
import { pacer } from './chat.ts';
import type { SlackAccess } from './connect.ts';
import { signingSecretSchema } from './signature.ts';
import { webhooksSecretSchema } from './webhooks.ts';

async function checkBot({ secret, approvals }: SlackSettings, { readSecret, origins }: SlackAccess): Promise<string[]> {
  const { botToken } = await readSecret(secret, botSecretSchema);
  const { team, scopes } = await new Bot(botToken, pacer(), origins.api).identify();
  const problems = scopes.includes('chat:write') ? [] : ['the bot token lacks the scope chat:write'];
  if (approvals && approvals.team !== team) {
    problems.push(`slack.approvals.team is ${approvals.team}, but the bot is in ${team}: every click would be refused`);
  }
  return problems;
}

async function checkWebhooks({ secret, channel, routes }: SlackSettings, access: SlackAccess): Promise<string[]> {
  const { webhooks } = await access.readSecret(secret, webhooksSecretSchema);
  return [...new Set([channel, ...routes.flatMap((route) => route.channel ?? [])])]
    .filter((each) => !Object.hasOwn(webhooks, each))
    .map((each) => `the secret ${secret} has no webhook for ${each}`);
}

async function checkSigningSecret({ approvals }: SlackSettings, { readSecret }: SlackAccess): Promise<string[]> {
  if (approvals) await readSecret(approvals.secret, signingSecretSchema);
  return [];
}

/**
 * What is wrong with the set-up, in sentences that quote no secret. It posts nothing, so it cannot tell whether the bot
 * has been invited to its channels, or whether a webhook or the signing secret is still valid.
 */
export async function slackProblems(slack: SlackSettings, access: SlackAccess): Promise<string[]> {
  const checks = [slack.via === 'bot' ? checkBot : checkWebhooks, checkSigningSecret];
  const found = await Promise.all(checks.map((check) => check(slack, access).catch(messageOf)));
  return [...new Set(found.flat())];
}
