import * as z from 'zod';
import { drainEventSchemas } from '../messaging/drain-events.ts';
import { attemptEventType, publicAttemptSchema } from './attempt.ts';
import { earlierSchema, findingSchema } from './finding.ts';

/** What the `detail` of every announcement has. */
export const eventDetailSchema = z.object({
  version: z.literal(1),
  cluster: z.string(),
  eventId: z.string().describe('The same if the event is published again.'),
  revision: z.int().describe('Orders the events of one finding, one attempt or one incident.'),
  at: z.iso.datetime(),
});

const findingEventSchema = eventDetailSchema.extend({
  state: z.enum(['open', 'escalated', 'resolved']),
  finding: findingSchema,
  earlier: earlierSchema,
  escalation: z.string().optional().describe('Why a person is needed.'),
  recovery: z.string().optional().describe('Why it is resolved.'),
});

const attemptEventSchema = eventDetailSchema.extend({ attempt: publicAttemptSchema, finding: findingSchema });

export const findingEventTypes = [
  'Finding Opened',
  'Finding Changed',
  'Finding Escalated',
  'Finding Resolved',
] as const;

export type FindingEventType = (typeof findingEventTypes)[number];

const sharing = (types: readonly string[], schema: z.ZodType) =>
  Object.fromEntries(types.map((type) => [type, schema]));

/** The `detail` of every event that the pipeline announces, by its detail type. */
export const eventSchemas: Readonly<Record<string, z.ZodType>> = {
  ...sharing(findingEventTypes, findingEventSchema),
  ...sharing(publicAttemptSchema.shape.state.options.map(attemptEventType), attemptEventSchema),
  ...drainEventSchemas,
};

/** They have a source of their own, so that a rule or hook for all other events does not get each fault twice. */
export const incidentEventTypes = [
  'Incident Opened',
  'Incident Changed',
  'Incident Escalated',
  'Incident Resolved',
] as const;

export type IncidentEventType = (typeof incidentEventTypes)[number];

export const isIncidentEvent = (type: string): boolean => incidentEventTypes.some((each) => each === type);

export const eventTypes = [...Object.keys(eventSchemas), ...incidentEventTypes];
