import * as z from 'zod';
import type { JudgingSettings, StartupSettings } from '../coverage/judging-settings.ts';
import { marks } from '../coverage/marks.ts';
import { belongsToAnother } from '../coverage/passing-taints.ts';
import { daemonSetId, matching, positiveDuration, section } from './fields.ts';

const taintKey = matching(
  /^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/,
  'expected only the key of a taint, such as everynode/starting: its effect is always NoSchedule',
).refine((key) => !belongsToAnother(key), 'expected a key of its own: something else sets or removes this taint');

const startupSection = section({
  daemonSets: z
    .array(daemonSetId)
    .min(1, 'expected at least one DaemonSet. Leave it out for the required and the critical ones')
    .optional()
    .describe('What a new node waits for, as NAMESPACE/NAME. The required and the critical ones, if left out'),
  strict: z.array(daemonSetId).default([]).describe('DaemonSets that a node waits for even after the deadline'),
  deadline: positiveDuration.prefault('10m').describe('How long a new node waits before it is opened without them'),
  taint: taintKey
    .default(marks.starting)
    .describe('The key of the taint that new nodes have. Its effect is NoSchedule'),
}).refine(({ daemonSets, strict }) => strict.every((id) => daemonSets?.includes(id) ?? true), {
  path: ['strict'],
  error: 'expected only DaemonSets that startup.daemonSets names too',
});

export const startupSettings = {
  // YAML reads `startup:` with nothing under it as null.
  startup: z
    .preprocess((value) => value ?? {}, startupSection)
    .optional()
    .describe('Give it, even as `{}`, to keep workloads off a new node until its daemons serve'),
};

/** For the commands that are about the lifter, and so need no section to turn it on. */
export const withStartup = <Given extends JudgingSettings>(settings: Given): Given & { startup: StartupSettings } => ({
  ...settings,
  startup: settings.startup ?? startupSection.parse({}),
});
