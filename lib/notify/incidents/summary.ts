import * as z from 'zod';
import { timestamp } from '../../base/time.ts';
import { byName, countOf } from '../../base/wording.ts';
import { eventDetailSchema, incidentEventTypes } from '../../findings/event-schemas.ts';
import { earlierSchema, findingSchema, type Finding } from '../../findings/finding.ts';
import type { Episode } from './episode.ts';
import { severityRank, type Incident } from './incident.ts';

const MOST_NAMES = 20;

/** An incident as it appears in a pager and on the bus. */
export const incidentSchema = z.object({
  id: z
    .string()
    .describe('The same in every notifier, from its opening to its end. A fault that returns gets a new one.'),
  state: z.enum(['open', 'escalated', 'resolved']),
  severity: findingSchema.shape.severity.describe('The worst that it has had.'),
  title: z.string(),
  since: z.iso.datetime(),
  findingCount: z.int(),
  nodeCount: z.int(),
  nodes: z.array(z.string()).describe(`The first ${MOST_NAMES}. Once it is resolved, of all that it had.`),
  daemonSets: z.array(z.string()).describe(`The first ${MOST_NAMES}.`),
  escalation: z.string().optional().describe('Why a person is needed.'),
});

export type IncidentSummary = z.infer<typeof incidentSchema>;

const incidentEventSchema = eventDetailSchema.extend({
  incident: incidentSchema,
  finding: findingSchema,
  earlier: earlierSchema,
});

/** The `detail` of each incident event, by its detail type. */
export const incidentEventSchemas: Readonly<Record<string, z.ZodType>> = Object.fromEntries(
  incidentEventTypes.map((type) => [type, incidentEventSchema]),
);

export const distinct = (names: (string | null)[]): string[] =>
  [...new Set(names)].filter((name) => name !== null).sort(byName);

const oneOrCount = (names: string[], noun: string) => (names.length > 1 ? countOf(names.length, noun) : names.join());

export const diagnosisOf = ({ rule, cause }: Finding): string => `${rule}/${cause}`;

/** Such as "missing/controller-stale, kube-system/cni on 40 nodes". `nodeCount` may count more than the findings do. */
export function incidentTitle(example: Finding, findings: readonly Finding[], nodeCount = 0): string {
  const who = oneOrCount(distinct(findings.map(({ daemonSet }) => daemonSet)), 'DaemonSet');
  const names = distinct(findings.map(({ node }) => node));
  const nodes = nodeCount > Math.max(1, names.length) ? countOf(nodeCount, 'node') : oneOrCount(names, 'node');
  const pool = findings[0]?.pool;
  const where =
    pool !== undefined && findings.every((each) => each.pool === pool) ? `${nodes} of the pool ${pool}` : nodes;
  return `${example.drill ? 'DRILL: ' : ''}${diagnosisOf(example)}, ${[who, where].filter(Boolean).join(' on ')}`;
}

/** A finding can be worse than the one that causes it. */
export const worstSeverityOf = (findings: readonly Finding[]): Finding['severity'] =>
  findings.reduce((worst, each) => (severityRank(each) < severityRank(worst) ? each : worst)).severity;

/** Counts only the incident's open findings. */
export function summarize(id: string, { episode, open }: Pick<Incident, 'episode' | 'open'>): IncidentSummary {
  const findings = open.map(({ finding }) => finding);
  const nodes = distinct(findings.map(({ node }) => node));
  const escalated = open.find(({ state }) => state === 'escalated');
  return {
    id,
    state: escalated ? 'escalated' : 'open',
    severity: worstSeverityOf(findings),
    title: incidentTitle(episode.example, findings),
    since: timestamp(episode.since),
    findingCount: findings.length,
    nodeCount: nodes.length,
    nodes: nodes.slice(0, MOST_NAMES),
    daemonSets: distinct(findings.map(({ daemonSet }) => daemonSet)).slice(0, MOST_NAMES),
    escalation: escalated?.escalation,
  };
}

/** A resolved incident names all the nodes that it had, and not only the last to recover. */
export function summarizeEnd(
  last: IncidentSummary,
  lead: Finding,
  episode: Pick<Episode, 'nodes' | 'nodeCount'>,
  findings: readonly Finding[],
): IncidentSummary {
  const nodes = distinct([...last.nodes, ...episode.nodes]);
  const nodeCount = Math.max(last.nodeCount, episode.nodeCount, nodes.length);
  const daemonSets = distinct([...last.daemonSets, ...findings.map(({ daemonSet }) => daemonSet)]);
  return {
    ...last,
    state: 'resolved',
    escalation: undefined,
    title: findings.length > 0 ? incidentTitle(lead, findings, nodeCount) : last.title,
    findingCount: Math.max(last.findingCount, findings.length, nodeCount),
    nodeCount,
    nodes: nodes.slice(0, MOST_NAMES),
    daemonSets: daemonSets.slice(0, MOST_NAMES),
  };
}
