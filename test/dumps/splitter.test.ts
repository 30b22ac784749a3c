import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { asUtf8, uncompressed } from '../../lib/dumps/bytes.ts';
import { Collector } from '../../lib/dumps/collector.ts';
import { Splitter } from '../../lib/dumps/splitter.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { aList, json, ofKind, yaml } from './samples.ts';

const awkward = fc.string({ unit: fc.constantFrom(...'"\\{}[],: \né😀', '"items":[') });
const anObject = fc.dictionary(
  fc.oneof(awkward, fc.constant('items')),
  fc.oneof(awkward, fc.jsonValue({ maxDepth: 3 })),
  { maxKeys: 4 },
);
const chunkSizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
const saved = fc.constantFrom(
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\uFEFF${text}`),
  (text) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
  (text) => gzipSync(text),
);

function* chunksOf(bytes: Buffer, sizes: number[]) {
  for (let at = 0, turn = 0; at < bytes.length; turn++) yield bytes.subarray(at, (at += sizes[turn % sizes.length]));
}

async function split(chunks: AsyncIterable<Buffer> | Iterable<Buffer>, sink) {
  const splitter = new Splitter(sink);
  for await (const chunk of chunks) splitter.write(chunk);
  splitter.end();
}

async function valuesIn(chunks) {
  const values = [];
  await split(chunks, {
    item: (item) => values.push(item),
    document: (rest) => values.push(rest),
    ignores: () => false,
  });
  return values;
}

test('gives what JSON.parse gives, wherever the chunks end', async () => {
  const property = fc.asyncProperty(
    fc.array(anObject),
    anObject,
    fc.nat(2),
    chunkSizes,
    async (items, metadata, indent, sizes) => {
      const text = JSON.stringify({ before: [metadata], items, metadata }, null, indent);
      const whole = JSON.parse(text);

      expect(await valuesIn(chunksOf(Buffer.from(text), sizes))).toEqual([...whole.items, { ...whole, items: [] }]);
    },
  );
  await fc.assert(property, fuzzing(200));
});

test('decodes JSON and YAML alike, wherever the chunks end', async () => {
  const property = fc.asyncProperty(
    awkward,
    fc.constantFrom(json, yaml),
    saved,
    chunkSizes,
    async (note, format, save, sizes) => {
      const object = { kind: 'Note', padding: '.'.repeat(500), note, last: 1 };

      const content = await uncompressed(Readable.from(chunksOf(save(format(object)), sizes)), (chunks) => chunks);

      expect(await valuesIn(asUtf8(content))).toEqual([object]);
    },
  );
  await fc.assert(property, fuzzing(200));
});

const list = aList([ofKind('Node')[0], ofKind('Pod')[0]]);

test.each([
  { format: 'JSON', text: json(list).trimEnd(), shortest: 1 },
  { format: 'YAML', text: yaml(list).replace(/\nmetadata:[^]*/, ''), shortest: 'apiVersion: v1\nitems:'.length },
])('a $format List that is cut off anywhere is refused as such', async ({ text, shortest }) => {
  const nearTheEnd = fc.integer({ min: text.length - 20, max: text.length - 1 });
  const length = fc.oneof(fc.integer({ min: shortest, max: text.length - 1 }), nearTheEnd);
  const property = fc.asyncProperty(length, chunkSizes, async (end, sizes) => {
    await expect(split(chunksOf(Buffer.from(text.slice(0, end)), sizes), new Collector())).rejects.toThrow('cut off');
  });
  await fc.assert(property, fuzzing(200));
});

test('a damaged byte is refused whenever JSON.parse refuses it, and never crashes', async () => {
  const text = JSON.stringify(list);
  const place = fc.integer({ min: 1, max: text.length - 1 });
  const property = fc.asyncProperty(place, fc.constantFrom('', ...'"\\[],:0'), async (at, character) => {
    const damaged = text.slice(0, at) + character + text.slice(at + 1);
    const isJson = await Promise.resolve(damaged)
      .then(JSON.parse)
      .then(Boolean, () => false);
    const outcome = await split([Buffer.from(damaged)], new Collector()).then(
      () => 'read',
      ({ name }) => name,
    );

    expect(isJson ? ['read', 'BadDump'] : ['BadDump']).toContain(outcome);
  });
  await fc.assert(property, fuzzing(1000));
});
