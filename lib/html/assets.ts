// The package and the script of `serve` have neither esbuild nor these files, so their builds replace this module with
// what its functions return.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

const STYLESHEETS = [
  'colours',
  'daemonsets',
  'elements',
  'fleet',
  'grid',
  'live',
  'map',
  'print',
  'report',
  'summary',
] as const;
export type Stylesheet = (typeof STYLESHEETS)[number];

// A browser hashes a style with LF line ends, so CRLF from a checkout on Windows would fail the page's security policy.
const readStyle = (name: Stylesheet) =>
  readFileSync(join(import.meta.dirname, 'style', `${name}.css`), 'utf8').replaceAll('\r\n', '\n');

export const stylesheets = (): Record<Stylesheet, string> =>
  Object.fromEntries(STYLESHEETS.map((name) => [name, readStyle(name)])) as Record<Stylesheet, string>;

export function browserScript(): string {
  const { outputFiles } = buildSync({
    absWorkingDir: import.meta.dirname,
    entryPoints: ['browser/main.ts'],
    bundle: true,
    format: 'esm',
    target: 'es2022',
    write: false,
  });
  return outputFiles.map(({ text }) => text).join('');
}
