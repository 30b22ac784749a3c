import * as z from 'zod';
import { shellCommand } from '../base/shell.ts';
import { timestamp } from '../base/time.ts';
import type { Fault } from '../coverage/fault.ts';
import { podId } from '../coverage/predicates.ts';
import { ENDINGS } from '../coverage/recovery.ts';
import type { NextStep } from '../coverage/rule.ts';
import { instanceIdOf } from '../kubernetes/provider-id.ts';

/** A finding as it appears in `scan -o json`, in the table and on the bus. */
export const findingSchema = z.object({
  id: z.string(),
  rule: z.string(),
  cause: z.string(),
  reason: z.string().optional().describe("The finer cause, in Kubernetes' own word where it has one."),
  causedBy: z.string().optional().describe('The ID of the finding that probably causes this one.'),
  severity: z.enum(['critical', 'warning', 'info']),
  daemonSet: z.string().nullable(),
  node: z.string().nullable(),
  /** Where the node is an EC2 instance. */
  instanceId: z.string().optional(),
  /** Where the node has a pool label. */
  pool: z.string().optional(),
  pod: z.string().nullable(),
  since: z.iso.datetime(),
  summary: z.string(),
  evidence: z.array(z.string()).describe('The decisive line comes first.'),
  remedies: z.array(z.string()),
  /** `command` is quoted for a POSIX shell. */
  nextStep: z.object({ advice: z.string(), command: z.string().optional() }).optional(),
  drill: z.literal(true).optional().describe('`everynode doctor --drill` made the fault on purpose.'),
  ending: z.enum(ENDINGS).optional().describe('Once resolved. Only `served` says that the daemon serves.'),
});

export type Finding = z.infer<typeof findingSchema>;

/** What hooks filter on, such as `missing/controller-stale/critical`. A change of it is announced. */
export const headlineOf = ({ rule, cause, severity }: Finding): string => `${rule}/${cause}/${severity}`;

export const earlierSchema = z
  .array(z.string())
  .optional()
  .describe('Once resolved: each other RULE/CAUSE/SEVERITY that `finding` had since the opening.');

/** The headlines that came before `next`, if any differs from its own. */
export function earlierThan(next: Finding, last: { finding: Finding; earlier?: string[] }): string[] | undefined {
  const headlines = new Set([...(last.earlier ?? []), headlineOf(last.finding)]);
  headlines.delete(headlineOf(next));
  return headlines.size > 0 ? [...headlines] : undefined;
}

// Evidence quotes messages of any length from the cluster, and table items and events have size limits.
const LONGEST_LINE = 1000;
const MOST_LINES = 10;
const clip = (line: string) => (line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE).toWellFormed()}…` : line);

/** Its `reason` and `causedBy`, as lines to show before its evidence. */
export const causeLinesOf = ({ reason, causedBy }: Finding): string[] => [
  ...(reason === undefined ? [] : [`Reason: ${reason}`]),
  ...(causedBy === undefined ? [] : [`Probably caused by: ${causedBy}`]),
];

export const quotedStep = (step: NextStep | undefined): Finding['nextStep'] =>
  step && { advice: clip(step.advice), command: step.command && shellCommand(step.command) };

export const findingOf = (fault: Fault, remedies: readonly string[]): Finding => ({
  id: fault.id,
  rule: fault.rule,
  cause: fault.cause,
  reason: fault.reason && clip(fault.reason),
  causedBy: fault.causedBy,
  severity: fault.severity,
  daemonSet: fault.daemonSetId ?? null,
  node: fault.nodeName ?? null,
  instanceId: instanceIdOf(fault.node?.providerId),
  pool: fault.pool,
  pod: fault.pod ? podId(fault.pod) : null,
  since: timestamp(fault.since),
  summary: clip(fault.summary),
  evidence: fault.evidence.slice(0, MOST_LINES).map(clip),
  remedies: [...remedies],
  ...(fault.daemonSet?.isDrill && { drill: true }),
  nextStep: quotedStep(fault.nextStep),
});
