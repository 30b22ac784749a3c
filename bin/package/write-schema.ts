import { writeFileSync } from 'node:fs';
import { SCHEMA_FILE, settingsJsonSchema } from './settings-schema.ts';

writeFileSync(SCHEMA_FILE, `${JSON.stringify(settingsJsonSchema(), null, 2)}\n`);
