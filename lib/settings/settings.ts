import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { InputError } from '../base/errors.ts';
import { MINUTE_MS } from '../base/time.ts';
import { countOf } from '../base/wording.ts';
import { deploySettings } from './deploy.ts';
import { drainSettings } from './drain.ts';
import { positiveDuration, section, type Section } from './fields.ts';
import { hookSettings } from './hooks.ts';
import { judgingSettings } from './judging.ts';
import { pagerSettings } from './pagers.ts';
import { remedySettingsFor, type RemedySummary } from './remedies.ts';
import { slackSettings } from './slack.ts';
import { startupSettings } from './startup.ts';
import { storageSettings } from './storage.ts';

const EXPECTED_CLUSTER = 'expected 1 to 40 lower-case letters, digits and hyphens, starting with a letter';

const shapeFor = (remedies: readonly RemedySummary[]) => ({
  version: z.literal(1).describe('The version of this format'),
  cluster: z
    .string(EXPECTED_CLUSTER)
    .regex(/^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$/, EXPECTED_CLUSTER)
    .describe('Up to 40 lower-case letters, digits and hyphens. The stack is `everynode-CLUSTER`'),
  clusterUid: z
    .guid('expected the UID of the namespace kube-system')
    .toLowerCase()
    .optional()
    .describe(
      'The UID of the namespace `kube-system`, by which the CLI knows this cluster. `everynode init` writes it',
    ),
  mode: z
    .enum(['observe', 'enforce'])
    .default('observe')
    .describe('`observe` records what would have been done, and gives no remedy an account. `enforce` acts'),
  ...judgingSettings,
  ...startupSettings,
  remedies: remedySettingsFor(remedies).describe('What may be changed, and how fast'),
  ...drainSettings,
  ...slackSettings,
  ...pagerSettings,
  ...hookSettings,
  ...deploySettings,
  ...storageSettings,
  pipeline: section({
    sweepEvery: positiveDuration
      .refine((ms) => ms % MINUTE_MS === 0, 'expected whole minutes, which is all that EventBridge schedules')
      .prefault('5m')
      .describe('How often the whole fleet is judged, in whole minutes'),
    leaseFor: positiveDuration
      .prefault('2m')
      .describe('How long a worker that was killed can hold up its node, or the next sweep'),
  })
    .prefault({})
    .describe('The timing of the deployed stack'),
});

export type SettingsSchema = Section<ReturnType<typeof shapeFor>>;

/** The remedies are a layer above the settings, so they are passed in. */
export const settingsSchemaFor = (remedies: readonly RemedySummary[]): SettingsSchema => section(shapeFor(remedies));

/** With every default filled in, and durations in milliseconds. */
export type Settings = z.output<SettingsSchema>;

const MOST_PROBLEMS = 20;

function describeIssue(issue: z.core.$ZodIssue): string[] {
  const places = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path];
  const message = issue.code === 'invalid_key' ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  return places.map((path) => `  ${toDotPath(path) || '(the whole file)'}: ${message}`);
}

export function parseWith<Parsed>(schema: z.ZodType<Parsed>, input: unknown, origin: string): Parsed {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const problems = result.error.issues.flatMap(describeIssue);
  const unshown = problems.length - MOST_PROBLEMS;
  const more = unshown > 0 ? [`  and ${countOf(unshown, 'more problem')}`] : [];
  throw new InputError([`cannot use ${origin}:`, ...problems.slice(0, MOST_PROBLEMS), ...more].join('\n'));
}
