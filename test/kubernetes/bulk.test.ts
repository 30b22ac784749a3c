import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { withoutBulk } from '../../lib/kubernetes/bulk.ts';

const FUZZING = { seed: Number(process.env.SEED ?? 1), numRuns: 1000 };

const syntax = fc.constantFrom('"', '\\', '[', ']', '{', '}', ',', 'x', '\n', ',"managedFields":[');
const text = fc.string({ unit: syntax });
const entry = fc.record({ manager: text, fieldsV1: fc.dictionary(text, fc.dictionary(text, fc.constant({}))) });
const pod = fc.record({ name: text, annotations: fc.dictionary(text, text), managedFields: fc.array(entry) });

const stripped = (value) => JSON.parse(withoutBulk(JSON.stringify(value)));

test('removes the bulk and nothing else, whatever the strings hold', () => {
  const property = fc.property(fc.array(pod), (pods) => {
    const items = pods.map((metadata) => {
      const { name } = metadata;
      return { metadata, spec: { containers: [{ name, env: [{ name }], args: [name], volumeMounts: [{ name }] }] } };
    });
    const expected = pods.map(({ name, annotations }) => ({
      metadata: { name, annotations },
      spec: { containers: [{ name, args: [name] }] },
    }));

    expect(stripped({ items })).toEqual({ items: expected });
  });
  fc.assert(property, FUZZING);
});

test.each([
  ['labels of those names', { app: 'agent', managedFields: '[]', env: 'prod' }],
  ['entries that hold an array', { name: 'agent', managedFields: [{ fields: ['spec'] }] }],
])('leaves %s', (_, metadata) => {
  expect(stripped({ metadata })).toEqual({ metadata });
});

test('copes with entries as large as etcd allows', () => {
  const fieldsV1 = Object.fromEntries(Array.from({ length: 100_000 }, (_, index) => [`k:"${index}"`, {}]));

  expect(stripped({ name: 'agent', managedFields: [{ fieldsV1 }] })).toEqual({ name: 'agent' });
});
