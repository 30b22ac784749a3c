import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { MemoryTable } from '../../lib/store/memory-table.ts';
import { fuzzing } from '../support/fuzzing.ts';

const aKey = fc.string({ unit: fc.constantFrom('a', 'b', '#'), maxLength: 3 });

test('holds the first item that was put under each key, and lists those of a prefix in order', async () => {
  const property = fc.asyncProperty(fc.array(aKey, { size: 'medium' }), aKey, async (keys, prefix) => {
    const table = new MemoryTable();
    for (const [index, key] of keys.entries()) {
      expect(await table.put({ partition: 'p', key, etag: `${index}` }, undefined)).toBe(keys.indexOf(key) === index);
    }

    const expected = [...new Set(keys)].filter((key) => key.startsWith(prefix)).sort();
    expect((await table.list('p', prefix)).map(({ key }) => key)).toEqual(expected);
    expect((await table.get('p', prefix))?.etag ?? '-1').toBe(`${keys.indexOf(prefix)}`);
    expect(await table.list('other', '')).toEqual([]);
  });
  await fc.assert(property, fuzzing(100));
});

test('replaces an item only for a writer that knows its etag', async () => {
  const table = new MemoryTable();
  const version = (etag) => ({ partition: 'p', key: 'a', etag });
  await table.put(version('1'), undefined);

  expect([await table.put(version('2'), '1'), await table.put(version('3'), '1')]).toEqual([true, false]);
  expect(await table.list('p', '')).toEqual([version('2')]);
});
