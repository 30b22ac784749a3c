import * as z from 'zod';
import { SECOND_MS } from '../base/time.ts';
import { ENDINGS } from '../coverage/recovery.ts';
import { rules } from '../coverage/rules/index.ts';
import { eventTypes } from '../findings/event-schemas.ts';
import { findingSchema } from '../findings/finding.ts';
import { FIELDS, fieldsIn, ROLE_PARAMETER } from '../findings/hook-parameters.ts';
import { certificateAuthority, positiveDuration, section, urlWithoutLogin } from './fields.ts';

export const LONGEST_WEBHOOK_WAIT_MS = 30 * SECOND_MS;

const someOf = <Value extends string>(values: readonly Value[]) => z.array(z.enum(values)).min(1).optional();

const when = section({
  events: someOf(eventTypes).describe('Only these events, such as `Finding Opened`. Not for a remedy'),
  rules: someOf(rules.map(({ name }) => name)).describe(
    'Only findings of these rules. A remedy must name rules or causes',
  ),
  causes: someOf([...new Set(rules.flatMap(({ causes }) => Object.keys(causes)))]).describe(
    'Only findings with these causes',
  ),
  severities: someOf(findingSchema.shape.severity.options).describe('Only findings of these severities'),
  endings: someOf(ENDINGS).describe('Only `Finding Resolved`, with these endings. Not for a remedy'),
});

const webhook = section({
  url: urlWithoutLogin(/^https$/, 'expected an https URL').describe(
    'HTTPS only. Settings are not secret, so put no token in it',
  ),
  secret: z
    .string()
    .regex(/^(?!whsec_)[\w/+=.@:-]+$/, 'expected the name or ARN of a secret in Secrets Manager, not its value')
    .describe("The name or full ARN of the signing key's secret in Secrets Manager"),
  timeout: positiveDuration
    .refine((ms) => ms <= LONGEST_WEBHOOK_WAIT_MS, 'expected at most 30s')
    .prefault('15s')
    .describe('For the whole request; 30s at most'),
  certificateAuthority,
});

// Neither pattern admits a `*`, which would widen the IAM policy that is made from it.
const ssm = section({
  document: z
    .string()
    .regex(/^(arn:[-a-z]+:ssm:[-a-z0-9]+:\d{12}:document\/)?[-\w.]{3,128}$/, 'expected the name or ARN of a document')
    .describe('The name of an Automation document, or the ARN of a shared one'),
  version: z
    .int()
    .min(1)
    .optional()
    .describe('Instead of its default version. A remedy needs one, so that what runs is what was approved'),
  // Without one, the document's steps would run with the rights of our own function.
  role: z
    .string()
    .regex(/^arn:[-a-z]+:iam::\d{12}:role\/[-\w+=,.@/]+$/, 'expected the ARN of a role')
    .describe('The ARN of the role for its steps, passed as `AutomationAssumeRole`'),
});

const template = z
  .string()
  .min(1)
  .max(512)
  .refine(
    (text) => fieldsIn(text).every((field) => FIELDS.some((known) => known === field)),
    `expected no placeholder but ${FIELDS.map((field) => `\${${field}}`).join(', ')}`,
  );

const parameters = z.record(
  z.string().regex(/^\w{1,50}$/, 'expected up to 50 letters, digits and underscores'),
  z
    .union([z.string(), z.array(z.string())], 'expected a string or a list of strings; put a number in quotes')
    .transform((value) => [value].flat())
    .pipe(z.array(template).min(1).max(50)),
);

const hook = section({
  // The most that leaves the name of its dead-letter queue within SQS's 80 characters.
  name: z
    .string()
    .regex(/^[a-z][-a-z0-9]{0,18}$/, 'expected up to 19 lower-case letters, digits and hyphens')
    .describe('Up to 19 lower-case letters, digits and hyphens'),
  when: when.prefault({}).describe('Filters, all of which must match'),
  webhook: webhook.optional().describe('Call a webhook'),
  ssm: ssm.optional().describe('Start an SSM Automation runbook'),
  parameters: parameters
    .default({})
    .describe('Strings or lists of strings, by name, with placeholders such as `${node}`'),
  tries: z
    .int()
    .min(1)
    .max(1000)
    .optional()
    .describe('Tries before an event is a dead letter; 30 if left out. Not for a remedy'),
  remedy: section({ risk: z.string().min(1).max(500).describe('The sentence that whoever approves it reads') })
    .optional()
    .describe('Marks a hook that changes something. No event runs it'),
});

export type Hook = z.output<typeof hook>;
export type WebhookSettings = z.output<typeof webhook>;
export type SsmSettings = z.output<typeof ssm>;

export function matchesFilters(
  { when }: Hook,
  { rule, cause, severity }: Record<'rule' | 'cause' | 'severity', string>,
): boolean {
  const admits = (chosen: readonly string[] | undefined, value: string) => chosen?.includes(value) ?? true;
  return admits(when.rules, rule) && admits(when.causes, cause) && admits(when.severities, severity);
}

type Check = (hook: Hook, all: readonly Hook[]) => string | false | undefined;

const canOccur = ({ rules: names, causes = [] }: Hook['when']) =>
  causes.every((cause) => rules.some((rule) => (names?.includes(rule.name) ?? true) && cause in rule.causes));

const ADVISORY = rules.filter(({ advisory }) => advisory);

const namesAdvisory = ({ rules: names = [], causes = [] }: Hook['when']) =>
  ADVISORY.some(({ name }) => names.includes(name)) ||
  causes.some((cause) => rules.every((rule) => rule.advisory === true || !(cause in rule.causes)));

const nameOfSecret = (nameOrArn: string) => nameOrArn.replace(/^arn:.*?:secret:(.*)-\w{6}$/, '$1');

/** A hook's URL, secret and document, normalised. Two hooks that share one of them can trigger the same action. */
const keysTo = ({ webhook, ssm }: Hook) => [
  ...(webhook ? [new URL(webhook.url).href, nameOfSecret(webhook.secret)] : []),
  ...(ssm?.document.split('/').slice(-1) ?? []),
];

const checks: Check[] = [
  ({ name }, all) => all.filter((other) => other.name === name).length > 1 && `another hook is named ${name} too`,
  ({ webhook, ssm }) => !webhook === !ssm && 'expected either webhook or ssm',
  ({ ssm, parameters }) => ssm && ROLE_PARAMETER in parameters && `${ROLE_PARAMETER} is set through ssm.role`,
  ({ when }) => !canOccur(when) && 'one of its causes belongs to none of its rules',
  ({ when: { events, rules, causes, severities } }) =>
    (rules ?? causes ?? severities) &&
    events?.some((type) => type.startsWith('Drain')) &&
    'a drain has no rule, cause or severity, so its events need a hook of their own',
  ({ remedy, when: { endings, events = [] } }) =>
    endings &&
    (remedy !== undefined || events.some((type) => type !== 'Finding Resolved')) &&
    'only the event Finding Resolved has an ending',
  ({ remedy, when, tries }) =>
    remedy && (when.events ?? tries) !== undefined && 'no event runs a remedy, so it takes neither events nor tries',
  ({ remedy, when }) =>
    remedy && !when.rules && !when.causes && 'a remedy must name the rules or causes that it treats',
  ({ remedy, when }) =>
    remedy &&
    namesAdvisory(when) &&
    `no remedy is run for ${ADVISORY.map(({ name }) => name).join(' or ')}, which a person must decide`,
  ({ remedy, ssm }) =>
    remedy && ssm && !ssm.version && 'a remedy needs ssm.version, so that what runs is what was approved',
  (hook, all) =>
    !hook.remedy &&
    all.some((other) => other.remedy && keysTo(other).some((key) => keysTo(hook).includes(key))) &&
    'it shares its document, URL or secret with a remedy, which an event could then run without approval',
];

export const hookSettings = {
  hooks: z
    .array(hook)
    .max(20)
    .superRefine(
      (all, context) => {
        for (const [index, each] of all.entries()) {
          for (const message of checks.map((check) => check(each, all))) {
            if (message) context.addIssue({ code: 'custom', path: [index], message });
          }
        }
      },
      { when: ({ issues }) => issues.length === 0 },
    )
    .default([])
    .describe('Up to 20 webhooks and runbooks. Each has either `webhook` or `ssm`'),
};
