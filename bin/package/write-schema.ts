import { writeFileSync } from 'node:fs';
import { EVENT_SCHEMA_FILE, eventJsonSchema } from './event-schema.ts';
import { SCHEMA_FILE, settingsJsonSchema } from './settings-schema.ts';

const write = (file: URL, schema: object) => writeFileSync(file, `${JSON.stringify(schema, null, 2)}\n`);

write(SCHEMA_FILE, settingsJsonSchema());
write(EVENT_SCHEMA_FILE, eventJsonSchema());
