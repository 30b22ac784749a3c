import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { formatQuantity, parseQuantity } from '../../../lib/coverage/fit/quantity.ts';
import { fuzzing } from '../../support/fuzzing.ts';

test.each([
  ['0.1', 3, 100n],
  ['100m', 3, 100n],
  ['.5', 3, 500n],
  ['5.', 3, 5000n],
  ['+2', 3, 2000n],
  ['1n', 3, 1n],
  ['1001u', 3, 2n],
  ['1.5Ki', 0, 1536n],
  ['0.3Gi', 0, 322122548n],
  ['129e6', 0, 129000000n],
  ['1E', 0, 10n ** 18n],
  ['1E2', 0, 100n],
  ['9007199254740993', 0, 9007199254740993n],
  ['-1500m', 0, -2n],
])('%s at scale %d is exactly %d', (text, scale, amount) => {
  expect(parseQuantity(text, scale)).toBe(amount);
});

test.each(['', '.', 'Mi', '1K', '1ki', '1mi', '1 Gi', '1GB', '1e', '1e1.5', '1e9999', '0x10', '1\n', '9'.repeat(1e5)])(
  'text that is no quantity gives nothing (%#)',
  (text) => {
    expect(parseQuantity(text)).toBeUndefined();
  },
);

test.each([
  ['cpu', 200n, '200m'],
  ['cpu', 4000n, '4'],
  ['memory', 0n, '0'],
  ['memory', 3n * 2n ** 29n, '1536Mi'],
  ['memory', 129000000n, '129M'],
  ['memory', 2n ** 30n - 1n, '1073741823'],
  ['example.test/gpu', 1024n, '1024'],
])('%s of %d is written %s', (resource, amount, text) => {
  expect(formatQuantity(resource, amount)).toBe(text);
});

test('any amount survives being written and read', async () => {
  const amount = fc.tuple(fc.bigInt(0n, 10n ** 7n), fc.constantFrom(1000n, 1024n), fc.bigInt(0n, 7n));
  const property = fc.property(amount, ([digits, base, power]) => {
    const exact = digits * base ** power;
    expect(parseQuantity(formatQuantity('memory', exact))).toBe(exact);
    expect(parseQuantity(formatQuantity('cpu', exact), 3)).toBe(exact);
  });
  await fc.assert(property, fuzzing(2000));
});

test('a fraction is rounded up, by less than one unit', async () => {
  const property = fc.property(fc.bigInt(0n, 10n ** 24n), (nanos) => {
    const spellings = [`${nanos}n`, `${nanos}e-9`, `${nanos}`.padStart(10, '0').replace(/\d{9}$/, '.$&')];
    for (const text of spellings) expect(parseQuantity(text, 3)).toBe((nanos + 999_999n) / 1_000_000n);
  });
  await fc.assert(property, fuzzing(2000));
});

test('of any text, only what has the shape of a quantity is read, and nothing throws', async () => {
  const nearly = fc.string({ unit: fc.constantFrom(...'0019.+-eEKMGikmn '), maxLength: 8 });
  const property = fc.property(fc.oneof(nearly, fc.string({ unit: 'binary' })), (text) => {
    const number = text.replace(/([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,3})$/, '');
    expect(parseQuantity(text) !== undefined).toBe(/^[+-]?[\d.]+$/.test(number) && !Number.isNaN(Number(number)));
  });
  await fc.assert(property, fuzzing(2000));
});
