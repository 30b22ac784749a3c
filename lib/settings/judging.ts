import * as z from 'zod';
import { parseLabelSelector } from '../coverage/label-selector.ts';
import { PERIODS } from '../coverage/periods.ts';
import type { Rule } from '../coverage/rule.ts';
import { rules } from '../coverage/rules/index.ts';
import { daemonSetId, duration, formatDuration, section } from './fields.ts';

/** Left undefined if it is not set, since judging knows the default. */
const overrideOf = (defaultMs: number, description: string) =>
  duration.optional().meta({ description, default: formatDuration(defaultMs) });

const gracesOf = ({ name, graceMs, otherGraces = {} }: Rule) => [
  [name, overrideOf(graceMs, `For the rule \`${name}\``)] as const,
  ...Object.entries(otherGraces).map(
    ([key, { ms, when }]) => [key, overrideOf(ms, `For the rule \`${name}\`, ${when}`)] as const,
  ),
];

const graces = Object.fromEntries(rules.flatMap(gracesOf));

const periods = Object.fromEntries(
  Object.entries(PERIODS).map(([name, { ms, meaning }]) => [name, overrideOf(ms, meaning)]),
);

const taintKeys = z
  .array(z.string().regex(/^[A-Za-z0-9][-\w./]*\*?$/, 'expected the key of a taint, or the start of one followed by *'))
  .default([]);

const EXPECTED_SELECTOR =
  'expected a label selector as for kubectl -l, such as kubernetes.io/os=linux or "pool in (a,b)"';

// An empty selector matches every node, and under `except` would excuse them all.
const nodeSelector = z.string(EXPECTED_SELECTOR).transform((text, context) => {
  const selector = parseLabelSelector(text);
  if (selector?.length) return { text, selector };
  context.addIssue({ code: 'custom', message: `${EXPECTED_SELECTOR}, and got ${JSON.stringify(text)}` });
  return z.NEVER;
});

const requiredEntry = section({
  daemonSet: daemonSetId.describe('As NAMESPACE/NAME'),
  nodes: nodeSelector.optional().describe('A selector as for `kubectl -l`. Every node if left out'),
  except: z
    .array(nodeSelector, 'expected a list of label selectors')
    .nullable()
    .default([])
    .transform((selectors) => selectors ?? [])
    .describe('Selectors. A node that matches any of them is excused. In `[…]`, quote one that has a comma'),
});

/** The settings that decide what counts as a finding, in the CLI and the pipeline alike. */
export const judgingSettings = {
  grace: section(graces).prefault({}).describe('How long a fault may last before it is a finding'),
  periods: section(periods).prefault({}).describe('The other durations of judging'),
  criticalDaemonSets: z
    .array(daemonSetId)
    .default([])
    .describe('DaemonSets, as NAMESPACE/NAME, that are critical, beside those of priority `system-node-critical`'),
  required: z
    .array(requiredEntry)
    .nullable()
    .default([])
    .transform((entries) => entries ?? [])
    .describe('DaemonSets that must exist, and the nodes that each must serve. `everynode init` writes these'),
  poolLabels: z
    .array(z.string().regex(/^[A-Za-z0-9][-\w./]*$/, 'expected the key of a label'))
    .default([])
    .describe(
      "Keys of labels that name a node's pool, tried before those of Karpenter, EKS, eksctl, GKE, AKS and kOps",
    ),
  passingTaints: section({
    joining: taintKeys.describe('They mark a node that is joining'),
    leaving: taintKeys.describe('They mark a node that is leaving'),
  })
    .prefault({})
    .describe('Keys of taints, tried before the well-known ones. A final * stands for any ending'),
};
