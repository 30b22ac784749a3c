import * as z from 'zod';
import { printable } from '../../base/printable.ts';
import { DAY_MS } from '../../base/time.ts';
import { causeLinesOf, earlierSchema, findingSchema } from '../../findings/finding.ts';
import { targetNamed, withPinnedCommand } from '../../kubernetes/cluster-flags.ts';
import type { Format } from '../../store/collection.ts';
import { episodeKey, episodeV1Schema, type Episode } from '../incidents/episode.ts';
import { incidentSchema } from '../incidents/summary.ts';

/** A pager identifies an alert by these fields, so none of them may change. */
const alertSchema = z.object({
  severity: incidentSchema.shape.severity,
  rule: z.string(),
  daemonSet: z.string().optional(),
  team: z.string().optional(),
});

const pageSchema = z.object({
  version: z.literal([1, 2]),
  /** The key of the incident's item. A page of version 1 holds an episode of its own, and keeps its ID to the end. */
  episode: z.union([z.string(), episodeV1Schema]),
  /** It covers only the findings of its alert's team. */
  isPerTeam: z.boolean().optional(),
  incident: incidentSchema,
  /** The finding that leads the incident. */
  finding: findingSchema,
  earlier: earlierSchema,
  /** Rises whenever `incident` changes. */
  revision: z.int(),
  changedAt: z.number(),
  alert: alertSchema,
  /** The alerts of a lower severity, until the pager has been told to end them. */
  superseded: z.array(alertSchema),
  /** What the pager last accepted. */
  told: incidentSchema.pick({ state: true, severity: true }).extend({ revision: z.int() }).optional(),
  refusal: z.object({ digest: z.string(), because: z.string() }).optional(),
});

export type Alert = z.infer<typeof alertSchema>;

/** What one pager should show of one incident. It is stored before it is sent, so that no alert is left open. */
export type Page = z.infer<typeof pageSchema>;

export const PAGE_PREFIX = 'page';

/** After an upgrade is rolled back, 0.2.0 lists the keys under `page `, and pages nobody if it cannot read them all. */
export const pageKey = ({ version, incident, isPerTeam, alert }: Page): string =>
  `${PAGE_PREFIX}${version === 1 ? '' : `-v${version}`} ${incident.id}${isPerTeam ? ` for ${alert.team ?? ''}` : ''}`;

export const episodeKeyOf = ({ episode }: Page): string =>
  typeof episode === 'string' ? episode : episodeKey({ key: episode.key, serial: 1 });

/** What its pages may call it. One of version 1 knows no pool, though another notifier may have stored one with it. */
export const namesOf = (episode: Episode): string[] => [
  ...new Set([episodeKey(episode), episodeKey({ ...episode, pool: undefined })]),
];

export const partitionOf = (pager: string): string => `pages-${pager}`;

export const isOver = ({ incident }: Page): boolean => incident.state === 'resolved';

export const isDelivered = ({ revision, told }: Page): boolean => told?.revision === revision;

export const pageFormat = (pager: string): Format<Page> => ({
  partition: partitionOf(pager),
  schema: pageSchema,
  discardAfter: (page) => (isOver(page) ? page.changedAt + (isDelivered(page) ? 1 : 30) * DAY_MS : undefined),
});

const LONGEST_HEADLINE = 1000;

export const headlineOf = ({ incident }: Page, cluster: string): string =>
  printable(`${cluster}: ${incident.title}`).slice(0, LONGEST_HEADLINE).toWellFormed();

const needsAPerson = (cluster: string) =>
  `Needs a person: everynode has not fixed this. To see why, and any request that waits for approval: everynode findings --cluster ${cluster}`;

/** What the person on call needs to start, as named texts. Empty ones are left out. */
export function detailsOf({ incident, finding }: Page, cluster: string): Record<string, string> {
  const { nodes, nodeCount, escalation } = incident;
  const more = nodeCount > nodes.length ? ` and ${nodeCount - nodes.length} more` : '';
  const lines = {
    description: [finding.summary, ...causeLinesOf(finding)],
    evidence: finding.evidence,
    nodes: [nodes.join(', ') + more],
    // A page is not kept up to date with requests, so it must not say that nothing is left to try.
    escalation: [escalation === undefined ? '' : needsAPerson(cluster)],
    advice: [finding.nextStep?.advice ?? ''],
    command: [withPinnedCommand(finding, targetNamed(cluster)).nextStep?.command ?? ''],
    finding: [finding.id],
  };
  const texts = Object.entries(lines).map(
    ([name, each]) => [name, each.map(printable).join('\n').toWellFormed()] as const,
  );
  return Object.fromEntries(texts.filter(([, text]) => text !== ''));
}
