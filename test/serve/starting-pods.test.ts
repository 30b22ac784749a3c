import { expect, test } from '@jest/globals';
import { MINUTE_MS } from '../../lib/base/time.ts';
import { withStartsAbridged } from '../../lib/serve/starting-pods.ts';
import { NOW } from '../builders/model.ts';

const fault = (id, ageMs, fields = {}) => ({
  ...{ id, cause: 'not-ready', since: NOW - ageMs, graceMs: 5 * MINUTE_MS, summary: `About ${id}.` },
  ...fields,
});

test('beyond a thousand starting pods, the youngest lose their text, and no other fault does', () => {
  const faults = [
    fault('young', 0),
    fault('failing', 0, { cause: 'image-pull' }),
    fault('of a bad revision', 0, { isOfBadRevision: true }),
    fault('overdue', 0, { graceMs: 0 }),
    ...Array.from({ length: 1000 }, (_, index) => fault(`older-${index}`, MINUTE_MS)),
  ];
  const [young, ...others] = withStartsAbridged(faults, NOW);

  expect(young).toMatchObject({ id: 'young', since: NOW, summary: 'The pod is not Ready yet.' });
  expect(others).toEqual(faults.slice(1));
});
