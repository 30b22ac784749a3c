import * as z from 'zod';
import type { PagerRoute } from '../../settings/pagers.ts';
import { detailsOf, headlineOf, isOver, type Alert, type Page } from './page.ts';
import { postToPager, Refused, type PagerFactory } from './pager.ts';

const ORIGINS = { us: 'https://events.pagerduty.com', eu: 'https://events.eu.pagerduty.com' };

const routingKey = z.string().regex(/^\w{32}$/);
const secretSchema = z.object({ routingKey, teams: z.record(z.string(), routingKey).default({}) });

const secretSchemaFor = (routes: readonly PagerRoute[]) =>
  secretSchema.superRefine(({ teams }, context) => {
    for (const team of new Set(routes.flatMap((route) => route.team ?? []))) {
      if (!Object.hasOwn(teams, team)) context.addIssue({ code: 'custom', path: ['teams', team] });
    }
  });

/** Two teams may share a service, and the end of one's alert must not resolve the other's. */
const dedupKeyOf = ({ incident, isPerTeam }: Page, { severity, team }: Alert) =>
  `everynode/${incident.id}/${severity}${isPerTeam && team !== undefined ? `/${team}` : ''}`;

function eventsFor(page: Page, cluster: string): { alert: Alert; event: object }[] {
  const { incident, alert, superseded, told } = page;
  const resolve = (each: Alert) => ({ alert: each, event: { event_action: 'resolve' } });
  if (isOver(page)) return [...superseded, alert].map(resolve);

  // A trigger opens a new alert if a person has resolved the last, so a change in the number of nodes sends none.
  const isNews = told?.severity !== incident.severity || (incident.state === 'escalated' && told.state === 'open');
  const payload = {
    summary: headlineOf(page, cluster),
    source: cluster,
    severity: alert.severity,
    timestamp: incident.since,
    component: alert.daemonSet,
    class: alert.rule,
    custom_details: detailsOf(page, cluster),
  };
  const trigger = { alert, event: { event_action: 'trigger', client: 'everynode', payload } };
  return [...(isNews ? [trigger] : []), ...superseded.map(resolve)];
}

export const pagerDuty: PagerFactory = ({ cluster, pagerduty: settings }) =>
  settings && {
    ...settings,
    name: 'pagerduty',
    secretSchema: secretSchemaFor(settings.routes),
    batchSize: 1,
    async connect({ readSecret, env, log }) {
      const secret = await readSecret(settings.secret, secretSchema);
      const url = `${env.EVERYNODE_PAGERDUTY_ORIGIN ?? ORIGINS[settings.region]}/v2/enqueue`;
      const teams = new Map(Object.entries(secret.teams));

      function keyOf({ team }: Alert): string {
        const key = team === undefined ? secret.routingKey : teams.get(team);
        if (key === undefined) log.error('the secret has no key for a team, so `routingKey` is used', { team });
        return key ?? secret.routingKey;
      }
      async function send(page: Page): Promise<void> {
        for (const { alert, event } of eventsFor(page, cluster)) {
          const address = { routing_key: keyOf(alert), dedup_key: dedupKeyOf(page, alert) };
          const status = await postToPager('PagerDuty', url, { ...address, ...event });
          if (status === 202) continue;
          const message = `PagerDuty refused an event: HTTP ${status}. Check the keys in its secret`;
          throw status === 400 ? new Refused(message) : new Error(message);
        }
      }
      return {
        credentials: secret,
        async send(pages) {
          await Promise.all(pages.map(send));
        },
      };
    },
  };
