import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';
import { EVENT_SCHEMA_FILE } from '../../bin/package/event-schema.ts';

export const publishedSchema = JSON.parse(readFileSync(EVENT_SCHEMA_FILE, 'utf8'));

/** Judges an event by the published file alone, as someone who has only that would. */
export const fitsPublishedSchema = new Ajv({ validateFormats: false }).compile(publishedSchema);
