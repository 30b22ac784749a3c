import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { fleetSchema } from '../lib/fleet/file.ts';
import { parseSettings, settingsSchema } from '../lib/pipeline/settings.ts';
import { parseReceiverSettings } from '../lib/settings/slack-receiver.ts';
import { ROOT } from './support/run.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const proseOf = (path) => read(path).replace(/```.*?```/gs, '');
const pages = globSync(['*.md', 'docs/**/*.md'], { cwd: ROOT });

/** As GitHub makes them. */
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^-\w ]/g, '')
      .replaceAll(' ', '-'),
  );

function leadsSomewhere(page, link) {
  const [file, anchor] = link.split('#');
  const target = file ? join(dirname(page), file) : page;
  return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test.each(pages)('every link in %s leads somewhere', (page) => {
  const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => link);

  expect(links.filter((link) => !leadsSomewhere(page, link))).toEqual([]);
});

test('every page that the source or an example names exists', () => {
  const named = globSync('{bin,examples,functions,infra,lib}/**/*.{ts,json,yaml}', { cwd: ROOT }).flatMap((file) =>
    Array.from(read(file).matchAll(/(?<![\w/])docs\/[-\w/]+\.md(#[-\w]+)?/g), ([link]) => link),
  );

  expect(named).toContain('docs/settings.md');
  expect(named.filter((link) => !leadsSomewhere('README.md', link))).toEqual([]);
});

const yamlBlocks = pages
  .flatMap((page) => [...read(page).matchAll(/^ *```yaml\n(.*?)```/gms)])
  .map(([, text]) => parse(text));
const isFleet = (example) => example?.clusters !== undefined && example.secret === undefined;
const examples = yamlBlocks.filter(
  (example) => !isFleet(example) && Object.keys(example ?? {}).some((key) => key in settingsSchema.shape),
);

test.each(yamlBlocks.filter(isFleet))('the fleet file %j is valid', (example) => {
  expect(fleetSchema.safeParse(example).error).toBeUndefined();
});

test.each(examples)('the example %j is valid', (example) => {
  const isOfReceiver = 'secret' in example;
  const parsed = isOfReceiver
    ? parseReceiverSettings(example)
    : parseSettings({ version: 1, cluster: 'prod', ...example });

  expect(parsed.version).toBe(1);
});
