import { expect, jest, test } from '@jest/globals';
import * as fc from 'fast-check';
import { BadPage, readPage } from '../../lib/kubernetes/list-page.ts';

const FUZZING = { seed: Number(process.env.SEED ?? 1), numRuns: 200 };

const padded = (name: string, length = 8000) => ({ metadata: { name }, padding: 'x'.repeat(length) });
const many = (count: number) => Array.from({ length: count }, (_, index) => padded(`${index}`));

const text = fc.string({ unit: fc.constantFrom('"', '\\', ']}', 'é', '},{"metadata":{') });
const plain = fc.tuple(text, fc.nat(20_000)).map(([name, length]) => padded(name, length));
// Like a StatefulSet's claim templates, these put the text of a seam inside an item.
const nesting = fc.record({ metadata: fc.record({ name: text }), items: fc.array(plain, { maxLength: 4 }) });
const items = fc.array(fc.oneof(plain, nesting), { maxLength: 30, size: 'max' });
const metadata = { resourceVersion: '7', continue: 'more' };
const layout = fc.constantFrom(
  (items) => JSON.stringify({ metadata, items }),
  (items) => JSON.stringify({ items, metadata }),
  (items) => JSON.stringify({ metadata, items }, null, 2),
  (items) => JSON.stringify({ others: many(20), metadata, items, more: many(20) }),
);
const chunkLength = fc.integer({ min: 100, max: 100_000 });

async function* chunksOf(body: string, length: number) {
  for (let at = 0; at < body.length; at += length) yield body.slice(at, at + length);
}

test('reads every item once and in order, whatever the layout and wherever the chunks end', async () => {
  const property = fc.asyncProperty(items, layout, chunkLength, async (kept, write, length) => {
    const page = await readPage(chunksOf(write(kept), length), (item) => item);

    expect(JSON.stringify(page)).toBe(JSON.stringify({ metadata, kept }));
  });
  await fc.assert(property, FUZZING);
});

test('refuses a page that is cut off, also just after an item', async () => {
  const property = fc.asyncProperty(items, layout, chunkLength, fc.nat(), async (kept, write, length, place) => {
    const body = write(kept);
    const anywhere = place % body.length;
    for (const end of [anywhere, body.indexOf('},{', anywhere) + 1]) {
      await expect(readPage(chunksOf(body.slice(0, end), length), (item) => item)).rejects.toThrow(BadPage);
    }
  });
  await fc.assert(property, FUZZING);
});

test('refuses a page with one damaged item among many', async () => {
  const body = JSON.stringify({ metadata, items: many(50) }).replace('"name":"25"', '"name":');

  await expect(readPage(chunksOf(body, 4096), (item) => item)).rejects.toThrow('not JSON');
});

test('abridges every piece', async () => {
  const body = JSON.stringify({ metadata, items: many(50).map((item) => ({ ...item, env: [] })) });
  const { kept } = await readPage(chunksOf(body, 4096), (item) => 'env' in item, { abridged: true });

  expect(kept).toEqual(Array(50).fill(false));
});

test('does not parse the same text over and over in search of a seam', async () => {
  const body = JSON.stringify({ metadata, items: [{ metadata: {}, items: many(200) }] });
  const parse = jest.spyOn(JSON, 'parse');
  await readPage(chunksOf(body, 4096), (item) => item);
  const parsed = parse.mock.calls.reduce((sum, [text]) => sum + text.length, 0);
  parse.mockRestore();

  expect(parsed / body.length).toBeGreaterThan(1);
  expect(parsed / body.length).toBeLessThan(3);
});

test('cuts again after an item that holds many seams', async () => {
  const body = JSON.stringify({ metadata, items: [{ metadata: {}, items: many(20) }, ...many(100)] });
  let unread = body.length;
  async function* counted() {
    for await (const chunk of chunksOf(body, 4096)) {
      unread -= chunk.length;
      yield chunk;
    }
  }
  const { kept } = await readPage(counted(), () => unread);

  expect(kept[50]).toBeGreaterThan(0);
});
