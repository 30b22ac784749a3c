import { expect, test } from '@jest/globals';
import * as z from 'zod';
import { rulesPage } from '../../bin/generate/rules-page.ts';
import { fieldsOf, settingsUnder } from '../../bin/generate/settings-list.ts';
import { advancedSettingsPage, COMMON_SETTINGS, settingsPage } from '../../bin/generate/settings-page.ts';
import { settingsJsonSchema } from '../../bin/generate/settings-schema.ts';
import { duration, section } from '../../lib/settings/fields.ts';

const pageWith = (fields) => advancedSettingsPage(z.toJSONSchema(section(fields), { io: 'input' }));

test('a definition is all that the page needs', () => {
  const page = pageWith({
    pager: section({
      key: z.string().describe('The key'),
      after: duration.prefault('5m').describe('How long to wait'),
      tries: z.int().min(1).default(3).describe('How often'),
      routes: z
        .array(section({ via: z.enum(['sms', 'call']).optional().describe('How') }))
        .max(5)
        .describe('Where'),
    }).describe('Who is paged'),
  });

  expect(page).toContain('## pager\n\nWho is paged.');
  expect(page.split('\n').filter((line) => line.startsWith('- '))).toEqual([
    '- `pager.key` (required): The key.',
    '- `pager.after` (default `5m`): How long to wait.',
    '- `pager.tries` (1 or more; default `3`): How often.',
    '- `pager.routes` (list of up to 5; required): Where.',
    '- `pager.routes[].via` (`sms`, `call`): How.',
  ]);
});

test('a setting is described once, unless it differs', () => {
  const key = z.string().describe('The key');
  const page = pageWith({
    pager: section({ key, tries: z.int().default(3).describe('How often') }).describe('Who is paged'),
    chat: section({ key, tries: z.int().default(5).describe('How often') }).describe('Who is told'),
  });

  expect(page.match(/The key\./g)).toHaveLength(1);
  expect(page).toContain('- `chat.tries` (number; default `5`): How often.\n\nAs for [pager](#pager): `chat.key`.');
});

const schema = settingsJsonSchema();
const paths = fieldsOf(schema).flatMap((setting) => [setting, ...settingsUnder(setting)].map(({ path }) => path));

test('every setting is on one of the two pages, or is the grace period of a rule', () => {
  const [pages, rules] = [settingsPage(schema) + advancedSettingsPage(schema), rulesPage()];
  const isDocumented = (path) =>
    pages.includes(`\`${path}\``) ||
    pages.includes(`## ${path}\n`) ||
    (path.startsWith('grace.') && rules.includes(`### ${path.slice('grace.'.length)}\n`));

  expect(paths.filter((path) => !isDocumented(path))).toEqual([]);
});

test('every common setting exists', () => {
  expect(paths).toEqual(expect.arrayContaining([...COMMON_SETTINGS]));
});

const bare = section({ key: z.string() });

test.each([
  { path: 'pager', pager: z.string() },
  { path: 'pager', pager: section({ key: z.string().describe('The key') }) },
  { path: 'pager.key', pager: bare.describe('A section') },
  { path: 'pager[].key', pager: z.array(bare).describe('A list') },
  { path: 'pager.*.key', pager: z.record(z.string(), bare).describe('A map') },
])('$path is refused without a description', ({ path, pager }) => {
  expect(() => pageWith({ pager })).toThrow(`the setting ${path} has no description`);
});
