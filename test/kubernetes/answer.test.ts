import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { BadPage, readPage } from '../../lib/kubernetes/answer.ts';
import { nodeList } from '../../lib/kubernetes/protobuf/node.ts';
import { podList } from '../../lib/kubernetes/protobuf/pod.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { encodeItem, encodeList } from '../support/protobuf.ts';

const metadata = { resourceVersion: '7', continue: 'more' };
const text = fc.string({ unit: fc.constantFrom('"', '\\', '\0', 'é', '😀', 'k8s', '\x12'), minLength: 1 });
const pod = fc.record({
  metadata: fc.record({ name: text, labels: fc.dictionary(text, text, { minKeys: 1 }) }),
  spec: fc.record({ priority: fc.integer().filter(Boolean) }),
});
const pods = fc.array(pod, { maxLength: 20, size: 'max' });
const chunkLength = fc.integer({ min: 1, max: 3000 });

const pageOf = (items: object[], schema = podList) =>
  Buffer.concat(
    encodeList(
      schema,
      metadata,
      items.map((item) => encodeItem(schema, { ...item, unused: 'x'.repeat(300) })),
    ),
  );

async function* chunksOf(bytes: Buffer, length: number) {
  for (let at = 0; at < bytes.length; at += length) yield bytes.subarray(at, at + length);
}

const read = (bytes: Buffer, length = 4096) =>
  readPage({ isProtobuf: true, body: chunksOf(bytes, length) }, 'pods', (item) => item, { schema: podList });

test('reads every item once and in order, wherever the chunks end, and skips the fields that it does not use', async () => {
  const property = fc.asyncProperty(pods, chunkLength, async (kept, length) => {
    expect(await read(pageOf(kept), length)).toEqual({ metadata, kept });
  });
  await fc.assert(property, fuzzing(200));
});

test('refuses a page that is cut off at any byte', async () => {
  const page = pageOf([{ metadata: { name: 'a' } }, { metadata: { name: 'b' } }]);

  for (let end = 0; end < page.length; end++) await expect(read(page.subarray(0, end))).rejects.toThrow(BadPage);
});

test('ends with a page or a refusal, whichever byte is damaged', async () => {
  const property = fc.asyncProperty(pods, fc.nat(), fc.nat(255), async (items, place, byte) => {
    const page = pageOf(items);
    page[place % page.length] = byte;
    const outcome = await read(page).catch((error) => error);

    expect(outcome instanceof BadPage || Array.isArray(outcome.kept)).toBe(true);
  });
  await fc.assert(property, fuzzing(1000));
});

test.each([
  ['a list of another kind', pageOf([], nodeList), 'it holds a NodeList'],
  ['a login page', Buffer.from('<html>Sign in</html>'), "not Kubernetes' protobuf"],
  ['two lists', Buffer.concat([pageOf([]), pageOf([]).subarray(4)]), 'it holds a PodList'],
])('does not take %s for the list', async (_, bytes, complaint) => {
  await expect(read(bytes)).rejects.toThrow(complaint);
});

test('hands over each item before the page has ended', async () => {
  const page = pageOf(Array(50).fill({}));
  let unread = page.length;
  async function* counted() {
    for await (const chunk of chunksOf(page, 1024)) {
      unread -= chunk.length;
      yield chunk;
    }
  }
  const { kept } = await readPage({ isProtobuf: true, body: counted() }, 'pods', () => unread, { schema: podList });

  expect(kept[25]).toBeGreaterThan(page.length / 3);
});

test('pods share what they have alike', async () => {
  const aPod = (key: string) => ({ spec: { tolerations: [{ key, operator: 'Exists' }] } });
  const { kept } = await read(pageOf([aPod('gpu'), aPod('spot'), aPod('gpu')]), 100);

  expect(kept).toEqual([aPod('gpu'), aPod('spot'), aPod('gpu')]);
  expect(kept[2].spec.tolerations[0]).toBe(kept[0].spec.tolerations[0]);
});

test('the same bytes in another field are read as that field', async () => {
  // Both are written as field 1 with the text "a", and then field 2 with the text "b".
  const kept = [{ metadata: { labels: { a: 'b' } }, spec: { tolerations: [{ key: 'a', operator: 'b' }] } }];

  expect((await read(pageOf(kept))).kept).toEqual(kept);
});

test('values that differ in one byte stay apart, however long and many they are', async () => {
  const kept = Array.from({ length: 140 }, (_, length) =>
    Array.from({ length: length + 1 }, (_, at) => ({
      metadata: { namespace: `${'a'.repeat(at)}\0${'a'.repeat(length - at)}` },
    })),
  ).flat();
  const names = (pods) => pods.map(({ metadata }) => metadata.namespace);

  expect(names((await read(pageOf([...kept, ...kept]), 1 << 20)).kept)).toEqual(names([...kept, ...kept]));
});
