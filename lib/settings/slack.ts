import * as z from 'zod';
import { duration, gatherFor, matching, secretName as secret, section } from './fields.ts';
import { routeFilters } from './routes.ts';

const channel = matching(/^([CG][A-Z0-9]{2,}|#[^\sA-Z#]{1,80})$/, 'expected an ID such as C0123ABCD, or "#name"');
const mention = matching(/^(here|channel|[UWS][A-Z0-9]{2,})$/, 'expected here, channel, or the ID of a user or group');

const route = section({
  ...routeFilters,
  channel: channel.optional().describe('Where to post, instead of `slack.channel`'),
  mention: mention.optional().describe('`here`, `channel`, or the ID of a user or a user group'),
  mute: z.boolean().default(false).describe('Post nothing, not even requests for approval'),
}).refine((each) => !each.mute || (each.channel ?? each.mention) === undefined, {
  path: ['mute'],
  error: 'a route that is muted has no channel and no mention',
});

const slack = section({
  via: z
    .enum(['bot', 'webhook'])
    .default('bot')
    .describe('A bot token, or incoming webhooks, which have no threads or buttons'),
  secret: secret.describe('The name or ARN of the secret with `botToken` or `webhooks`'),
  channel: channel.describe('Where to post if no route matches: an ID such as C0123ABCD, or "#name" in quotes'),
  routes: z.array(route).default([]).describe('The first route that matches in every field it sets decides'),
  gatherFor: gatherFor.describe('How long events gather before Slack is brought up to date; 5m at most'),
  waitForNudge: duration.prefault('1m').describe('How long a message is held back while a nudge may yet fix the fault'),
  approvals: section({
    secret: secret.describe('The name or ARN of the secret with `signingSecret`, or behind a receiver with `clickKey`'),
    receiver: matching(/^arn:[-a-z]+:iam::\d{12}:role\/[\w+=,.@/-]+$/, "expected the ARN of the receiver's role")
      .optional()
      .describe('The ARN of the role of a receiver that several clusters share. The stack then has no URL of its own'),
    team: matching(/^T[A-Z0-9]{2,}$/, 'expected the ID of a workspace, such as T0123ABCD').describe(
      'The ID of the workspace',
    ),
    approvers: z
      .array(matching(/^[UWS][A-Z0-9]{2,}$/, 'expected the ID of a user, such as U0123ABCD, or of a user group'))
      .min(1)
      .describe('The IDs of the users and user groups who may approve and deny'),
  })
    .optional()
    .describe('Turns on the buttons'),
}).refine(({ via, approvals }) => via === 'bot' || approvals === undefined, {
  path: ['approvals'],
  error: 'buttons need via: bot, since a webhook cannot take them off a message again',
});

export type SlackSettings = z.output<typeof slack>;
export type SlackApprovalSettings = NonNullable<SlackSettings['approvals']>;

export const slackSettings = {
  slack: slack.optional().describe('Messages to Slack'),
};
