import { createProgram } from '../../lib/cli/program.ts';
import { commandsPage } from './commands-page.ts';
import { eventJsonSchema } from './event-schema.ts';
import { rulesPage } from './rules-page.ts';
import { advancedSettingsPage, settingsPage } from './settings-page.ts';
import { settingsJsonSchema } from './settings-schema.ts';

const json = (schema: object) => `${JSON.stringify(schema, null, 2)}\n`;

/** Every generated file that is committed, by its path from the project's root. */
export const generatedFiles: Readonly<Record<string, () => string>> = {
  'docs/advanced-settings.md': () => advancedSettingsPage(settingsJsonSchema()),
  'docs/commands.md': () => commandsPage(createProgram(() => undefined)),
  'docs/rules.md': rulesPage,
  'docs/settings.md': () => settingsPage(settingsJsonSchema()),
  'schemas/events.v1.json': () => json(eventJsonSchema()),
  'schemas/settings.json': () => json(settingsJsonSchema()),
};
