import { latestOf } from '../../base/time.ts';
import { earlierThan, type Finding } from '../../findings/finding.ts';
import { isProving, mayBeSlowAt, type FindingRecord } from '../../findings/record.ts';
import { isSilenced, type Control } from '../../safety/controls.ts';
import type { PagerRoute } from '../../settings/pagers.ts';
import { routeOf } from '../../settings/routes.ts';
import { digestOf, episodeKey } from '../incidents/episode.ts';
import { isEffect, skippedPoolOf } from '../incidents/grouping.ts';
import { RECHECK_EVERY_MS, severityRank, type Incident } from '../incidents/incident.ts';
import { summarize, summarizeEnd } from '../incidents/summary.ts';
import type { Alert, Page } from './page.ts';
import type { Pager } from './pager.ts';

export interface PageContext {
  pager: Pager;
  controls: readonly Control[];
  now: number;
}

type PageDecision = { kind: 'none' } | { kind: 'wait'; until: number } | { kind: 'store'; page: Page };

function isRouted(finding: Finding, routes: readonly PagerRoute[]): boolean {
  const route = routeOf(finding, routes);
  return !route?.mute && (finding.severity !== 'info' || route?.severities !== undefined);
}

/** Of several routes, the earliest names the team. */
function alertFor(
  open: readonly FindingRecord[],
  { incident, finding }: Pick<Page, 'incident' | 'finding'>,
  { routes = [] }: Pager,
): Alert {
  const matched = new Set(open.map((record) => routeOf(record.finding, routes)));
  return {
    severity: incident.severity,
    rule: finding.rule,
    daemonSet: incident.daemonSets.length === 1 ? incident.daemonSets[0] : undefined,
    team: routes.find((route) => matched.has(route))?.team,
  };
}

/** Only a pool that several daemons skip is each team's own matter. Any other incident has one cause, and one owner. */
const isPerTeam = ({ episode }: Incident, { routes }: Pager) =>
  routes !== undefined && skippedPoolOf(episode) !== undefined;

/** When `waitFor` begins for pods that may only be slow, which is never if they have turned Ready. For others 0. */
function confirmedAtOf(open: readonly FindingRecord[]): number {
  const failing = open.filter((record) => !isProving(record));
  if (failing.length === 0) return open.every(({ mayBeSlowUntil }) => mayBeSlowUntil) ? Infinity : 0;
  return failing.reduce((first, { mayBeSlowUntil = 0 }) => Math.min(first, mayBeSlowUntil), Infinity);
}

function opening(whole: Incident, open: FindingRecord[], finding: Finding, context: PageContext): PageDecision {
  const { pager, now } = context;
  const { episode } = whole;
  const incident = summarize(episode.id, { episode: { ...episode, example: finding }, open });
  // The bus has no routes, and wakes nobody.
  const confirmedAt = pager.routes && incident.state !== 'escalated' ? confirmedAtOf(open) : 0;
  if (now < confirmedAt + pager.waitFor)
    return { kind: 'wait', until: Math.min(confirmedAt + pager.waitFor, now + RECHECK_EVERY_MS) };
  if (incident.state !== 'escalated' && pager.waitFor > 0 && !finding.drill) {
    const until = episode.since + pager.waitFor;
    if (now < until) return { kind: 'wait', until };
    // Nobody is paged for a pod that is starting or proving itself. No event tells if it fails again.
    if (open.every(isProving)) return { kind: 'wait', until: now + RECHECK_EVERY_MS };
  }

  const alert = alertFor(open, { incident, finding }, pager);
  const identity = {
    version: 2,
    episode: episodeKey(episode),
    isPerTeam: isPerTeam(whole, pager) || undefined,
  } as const;
  return {
    kind: 'store',
    page: { ...identity, incident, finding, revision: 1, changedAt: now, alert, superseded: [] },
  };
}

const revised = (stored: Page, { incident, finding }: Pick<Page, 'incident' | 'finding'>, now: number): Page => ({
  ...stored,
  incident,
  finding,
  earlier: earlierThan(finding, stored),
  revision: stored.revision + 1,
  changedAt: now,
});

function updating(
  stored: Page,
  { episode }: Incident,
  open: FindingRecord[],
  first: Finding,
  context: PageContext,
): PageDecision {
  const finding = isEffect(first) && !isEffect(stored.finding) ? stored.finding : first;
  const { id, since, severity } = stored.incident;
  const seen = summarize(id, { episode: { ...episode, example: finding }, open });
  // The severity never falls, or one that goes up and down would page each time.
  const isWorse = severityRank(seen) < severityRank(stored.incident);
  const incident = { ...seen, since, severity: isWorse ? seen.severity : severity };
  if (digestOf(incident) === digestOf(stored.incident)) return { kind: 'none' };

  const page = revised(stored, { incident, finding }, context.now);
  if (!isWorse) return { kind: 'store', page };
  const superseded = [...stored.superseded, stored.alert];
  return { kind: 'store', page: { ...page, superseded, alert: alertFor(open, page, context.pager) } };
}

/** `whole` is absent if its record has expired. */
export function ending(stored: Page, whole: Incident | undefined, now: number): PageDecision {
  const findings = whole?.resolved.map(({ finding }) => finding) ?? [];
  const finding = findings.find(({ id }) => id === stored.finding.id) ?? stored.finding;
  const incident = summarizeEnd(stored.incident, finding, whole?.episode ?? { nodes: [], nodeCount: 0 }, findings);
  return { kind: 'store', page: revised(stored, { incident, finding }, now) };
}

const wasConfirmed = (record: FindingRecord) => !mayBeSlowAt(record, record.resolvedAt ?? Infinity);

/** One of them opened after another's node had left. Nodes may live too briefly for a refresh to find any open. */
function hasRecurred(unanswered: readonly FindingRecord[]): boolean {
  const lastOpenedAt = latestOf(
    0,
    unanswered.map(({ openedAt }) => openedAt),
  );
  return unanswered.some(({ spell }) => (spell?.leftAt ?? Infinity) < lastOpenedAt);
}

function nextPage(incident: Incident, stored: Page | undefined, context: PageContext): PageDecision {
  const { pager, controls, now } = context;
  const { routes } = pager;
  const isBetweenNodes = !stored && incident.open.length === 0 && hasRecurred(incident.unanswered.filter(wasConfirmed));
  const routed = (isBetweenNodes ? incident.unanswered : incident.open).filter(
    ({ finding }) => !routes || isRouted(finding, routes),
  );
  const open = routed.filter(({ finding }) => !routes || !isSilenced(finding, controls));
  const finding = open[0]?.finding;

  if (finding)
    return stored ? updating(stored, incident, open, finding, context) : opening(incident, open, finding, context);
  // A fault that is silenced or muted, or now has another cause, is still there.
  const isStillFaulty =
    routed.length > 0 || [...incident.open, ...incident.moved].some((record) => record.finding.severity !== 'info');
  if (!stored || isStillFaulty) return { kind: 'none' };
  return incident.unanswered.length > 0
    ? { kind: 'wait', until: now + RECHECK_EVERY_MS }
    : ending(stored, incident, now);
}

/** What to do about an incident, given its ongoing pages. */
export function nextPages(incident: Incident, stored: readonly Page[], context: PageContext): PageDecision[] {
  const { routes = [] } = context.pager;
  if (!isPerTeam(incident, context.pager)) {
    return (stored.length > 0 ? stored : [undefined]).map((page) => nextPage(incident, page, context));
  }
  const teamOf = ({ finding }: FindingRecord) => routeOf(finding, routes)?.team;
  const teams = new Set([
    ...[...incident.open, ...incident.unanswered].map(teamOf),
    ...stored.map(({ alert }) => alert.team),
  ]);
  return Array.from(teams, (team) => {
    const page = stored.find(({ alert }) => alert.team === team);
    // A muted route has no team, and must not end the alert of the team that had the finding.
    const isOwn = (record: FindingRecord) =>
      isRouted(record.finding, routes)
        ? teamOf(record) === team
        : page?.incident.daemonSets.includes(record.finding.daemonSet ?? '');
    const own = (part: 'open' | 'resolved' | 'unanswered' | 'moved') => incident[part].filter(isOwn);
    const share = { open: own('open'), resolved: own('resolved'), unanswered: own('unanswered'), moved: own('moved') };
    return nextPage({ ...incident, ...share }, page, context);
  });
}
