import * as z from 'zod';
import { messageOf } from '../../base/errors.ts';
import { SECOND_MS } from '../../base/time.ts';
import { detailsOf, headlineOf, isOver, type Alert, type Page } from './page.ts';
import { postToPager, type PagerFactory } from './pager.ts';

/** An alert outlasts three refreshes that fail. */
const SWEEPS_TO_LIVE = 4;

const secretSchema = z.object({ authorization: z.string().regex(/^[ -~]+$/) });

function alertsFor(page: Page, cluster: string, now: number, lifetimeMs: number): object[] {
  const { id, since } = page.incident;
  const endedAt = now - SECOND_MS;
  const alertUntil = (endsAt: number, { severity, rule, daemonSet, team }: Alert) => {
    const [namespace, daemonset] = daemonSet?.split('/') ?? [];
    return {
      labels: { alertname: 'EverynodeIncident', cluster, incident: id, severity, rule, namespace, daemonset, team },
      annotations: { summary: headlineOf(page, cluster), ...detailsOf(page, cluster) },
      // `since` is by the API server's clock, and Alertmanager refuses an alert that ends before it starts.
      startsAt: new Date(Math.min(Date.parse(since), endedAt - SECOND_MS)).toISOString(),
      endsAt: new Date(endsAt).toISOString(),
    };
  };
  const current = alertUntil(isOver(page) ? endedAt : now + lifetimeMs, page.alert);
  return [current, ...page.superseded.map((alert) => alertUntil(endedAt, alert))];
}

export const alertmanager: PagerFactory = ({ cluster, pipeline, alertmanager: settings }) =>
  settings && {
    ...settings,
    name: 'alertmanager',
    secretSchema,
    batchSize: 100,
    repeats: true,
    async connect({ readSecret, log, now }) {
      const headers = settings.secret === undefined ? {} : await readSecret(settings.secret, secretSchema);
      const options = { headers, certificateAuthority: settings.certificateAuthority };
      const lifetimeMs = SWEEPS_TO_LIVE * pipeline.sweepEvery + settings.gatherFor;

      async function sendTo(url: string, alerts: object[]): Promise<void> {
        const service = `Alertmanager at ${new URL(url).host}`;
        const status = await postToPager(service, `${url.replace(/\/+$/, '')}/api/v2/alerts`, alerts, options);
        if (status !== 200) throw new Error(`${service} refused alerts: HTTP ${status}`);
      }
      return {
        async send(pages) {
          const alerts = pages.flatMap((page) => alertsFor(page, cluster, now(), lifetimeMs));
          const results = await Promise.allSettled(settings.urls.map((url) => sendTo(url, alerts)));
          const failed = results.filter((result) => result.status === 'rejected');
          if (failed.length === results.length) throw failed[0]?.reason;
          // One replica is enough to notify. The others catch up at the next refresh, or their copies expire.
          for (const { reason } of failed) log.warn('a replica was not told', { because: messageOf(reason) });
        },
      };
    },
  };
