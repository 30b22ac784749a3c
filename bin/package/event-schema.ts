import * as z from 'zod';
import { DRAIN_REQUEST_SOURCE, drainRequestSchemas } from '../../lib/drain/events.ts';
import { eventSchemas } from '../../lib/pipeline/event-schemas.ts';
import { eventSources } from '../../lib/pipeline/events.ts';
import { findingSchema } from '../../lib/pipeline/finding.ts';
import { publicAttemptSchema } from '../../lib/remedies/path/attempts.ts';

export const EVENT_SCHEMA_FILE = new URL('../../schemas/events.v1.json', import.meta.url);

function envelopesOf(details: Record<string, z.ZodType>, sources: string[]) {
  return [...Map.groupBy(Object.entries(details), ([, detail]) => detail)].map(([detail, entries]) =>
    z.object({ source: z.enum(sources), 'detail-type': z.enum(entries.map(([type]) => type)), detail }),
  );
}

export function eventJsonSchema(): object {
  const event = z.union([
    ...envelopesOf(eventSchemas, [eventSources.evaluate, eventSources.remediate]),
    ...envelopesOf(drainRequestSchemas, [DRAIN_REQUEST_SOURCE]),
  ]);
  const names = new Map<unknown, object>([
    [event, { title: 'An event on the bus of everynode' }],
    [findingSchema, { id: 'finding' }],
    [publicAttemptSchema, { id: 'attempt' }],
  ]);
  const metadata = Object.assign(z.registry<z.GlobalMeta>(), {
    get: (schema: z.ZodType) => names.get(schema) ?? z.globalRegistry.get(schema),
  });
  return z.toJSONSchema(event, {
    // As input, an object may have further fields, which is what lets a later release add some.
    io: 'input',
    target: 'draft-07',
    metadata,
  });
}
