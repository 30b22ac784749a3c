import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { MINUTE_MS } from '../coverage/time.ts';
import { deploySettings } from './deploy-settings.ts';
import { drainSettings } from './drain-settings.ts';
import { positiveDuration, section } from './fields.ts';
import { hookSettings } from './hook-settings.ts';
import { InputError } from './input-error.ts';
import { judgingSettings } from './judging-settings.ts';
import { remedySettings } from './remedy-settings.ts';
import { slackSettings } from './slack-settings.ts';

const EXPECTED_CLUSTER = 'expected 1 to 40 lower-case letters, digits and hyphens, starting with a letter';

export const settingsSchema = section({
  version: z.literal(1),
  cluster: z.string(EXPECTED_CLUSTER).regex(/^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$/, EXPECTED_CLUSTER),
  mode: z.enum(['observe', 'enforce']).default('observe'),
  ...judgingSettings,
  remedies: remedySettings.prefault({}),
  ...drainSettings,
  ...slackSettings,
  ...hookSettings,
  ...deploySettings,
  pipeline: section({
    sweepEvery: positiveDuration
      .refine((ms) => ms % MINUTE_MS === 0, 'expected whole minutes, which is all that EventBridge schedules')
      .prefault('5m'),
    leaseFor: positiveDuration.prefault('2m'),
  }).prefault({}),
});

/** As people write them. */
export type SettingsInput = z.input<typeof settingsSchema>;
/** With every default filled in, and durations in milliseconds. */
export type Settings = z.output<typeof settingsSchema>;

function describeIssue(issue: z.core.$ZodIssue): string[] {
  const places = issue.code === 'unrecognized_keys' ? issue.keys.map((key) => [...issue.path, key]) : [issue.path];
  const message = issue.code === 'invalid_key' ? (issue.issues[0]?.message ?? issue.message) : issue.message;
  return places.map((path) => `  ${toDotPath(path) || '(the whole file)'}: ${message}`);
}

export function parseSettings(input: unknown, origin = 'the settings'): Settings {
  const result = settingsSchema.safeParse(input);
  if (result.success) return result.data;
  throw new InputError([`cannot use ${origin}:`, ...result.error.issues.flatMap(describeIssue)].join('\n'));
}
