import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { intern } from '../../../lib/kubernetes/compact/intern.ts';
import { fuzzing } from '../../support/fuzzing.ts';

const aDemand = (cpu = 25n) => ({ requests: { cpu }, ports: [{ port: 80 }], blocker: undefined });

test('equal values become one', () => {
  const first = intern(aDemand());
  intern(aDemand(26n));

  expect(intern(aDemand())).toBe(first);
});

test.each([
  ['a number and its text', { a: 1 }, { a: '1' }],
  ['a number and a big integer', { a: 1 }, { a: 1n }],
  ['nothing and its text', { a: 'undefined' }, { a: undefined }],
  ['an empty object and an empty text', { a: {} }, { a: '' }],
  ['null and its text', { a: null }, { a: 'null' }],
  ['an undefined field and none', { a: undefined }, {}],
  ['a list and an object', [], {}],
])('keeps apart %s', (_, one, other) => {
  for (const value of [one, other, one]) expect(intern(value)).toStrictEqual(value);
});

test('gives back what it was given, whatever came before', async () => {
  const leaf = fc.constantFrom('', 'a', '1', 1, 1n, true, null, undefined);
  const small = fc.object({ key: fc.constantFrom('a', 'b'), values: [leaf], maxDepth: 2, maxKeys: 2 });

  await fc.assert(
    fc.property(small, (value) => expect(intern(value)).toEqual(value)),
    fuzzing(2000),
  );
});

test('does not keep every value for good', () => {
  const first = intern(aDemand());
  for (let index = 0; index < 40_000; index++) intern(`pod-${index}`);

  expect(intern(aDemand())).not.toBe(first);
});
