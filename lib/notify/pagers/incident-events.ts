import { SECOND_MS, timestamp } from '../../base/time.ts';
import { isIncidentEvent, type IncidentEventType } from '../../findings/event-schemas.ts';
import { INCIDENT_SOURCE, type BusEvent } from '../../messaging/bus.ts';
import { digestOf } from '../incidents/episode.ts';
import { Unavailable } from '../unavailable.ts';
import { isOver, type Page } from './page.ts';
import type { PagerFactory } from './pager.ts';

const DEFAULT_GATHER_MS = 10 * SECOND_MS;

/** One change can be two events, so that a rule for one type misses nothing. */
function typesOf(page: Page): IncidentEventType[] {
  const { incident, told } = page;
  const opened = told ? [] : (['Incident Opened'] as const);
  if (isOver(page)) return [...opened, 'Incident Resolved'];
  if (incident.state === 'escalated' && (told?.state !== 'escalated' || told.severity !== incident.severity)) {
    return [...opened, 'Incident Escalated'];
  }
  return [told ? 'Incident Changed' : 'Incident Opened'];
}

function eventsFor(page: Page, cluster: string): BusEvent[] {
  const { incident, finding, revision, changedAt } = page;
  return typesOf(page).map((type) => {
    const eventId = digestOf(incident.id, revision, type);
    const detail = { version: 1, cluster, eventId, revision, at: timestamp(changedAt), incident, finding } as const;
    const earlier = type === 'Incident Resolved' ? page.earlier : undefined;
    return { source: INCIDENT_SOURCE, 'detail-type': type, detail: { ...detail, earlier } };
  });
}

/** The bus is told of incidents in the same way as a pager. */
export const incidentEvents: PagerFactory = ({ cluster, incidentEvents: settings, hooks }) => {
  if (!settings && !hooks.some(({ when }) => when.events?.some(isIncidentEvent))) return undefined;
  return {
    name: 'incidents',
    waitFor: 0,
    gatherFor: settings?.gatherFor ?? DEFAULT_GATHER_MS,
    batchSize: 5,
    eventSource: INCIDENT_SOURCE,
    connect: ({ bus }) =>
      Promise.resolve({
        async send(pages) {
          const [undelivered] = await bus.publish(pages.flatMap((page) => eventsFor(page, cluster)));
          if (!undelivered) return;
          const { reason, retryable } = undelivered;
          throw retryable ? new Unavailable('The bus', reason) : new Error(`the bus refused an event: ${reason}`);
        },
      }),
  };
};
