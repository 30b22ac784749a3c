import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { RULES_PAGE, rulesPage } from './rules-page.ts';

test('docs/rules.md is what write-rules-page.ts writes', () => {
  expect(readFileSync(RULES_PAGE, 'utf8')).toBe(rulesPage());
});
