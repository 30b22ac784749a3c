import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { withoutManagedFields } from '../../lib/kubernetes/managed-fields.ts';

const FUZZING = { seed: Number(process.env.SEED ?? 1), numRuns: 1000 };

const syntax = fc.constantFrom('"', '\\', '[', ']', '{', '}', ',', 'x', '\n', ',"managedFields":[');
const text = fc.string({ unit: syntax });
const entry = fc.record({ manager: text, fieldsV1: fc.dictionary(text, fc.dictionary(text, fc.constant({}))) });
const pod = fc.record({ name: text, annotations: fc.dictionary(text, text), managedFields: fc.array(entry) });

const stripped = (value) => JSON.parse(withoutManagedFields(JSON.stringify(value)));

test('removes the managed fields and nothing else, whatever the strings hold', () => {
  const property = fc.property(fc.array(pod), (pods) => {
    const items = pods.map((metadata) => ({ metadata, spec: { args: [metadata.name] } }));
    const expected = items.map(({ metadata: { name, annotations }, spec }) => ({
      metadata: { name, annotations },
      spec,
    }));

    expect(stripped({ items })).toEqual({ items: expected });
  });
  fc.assert(property, FUZZING);
});

test.each([
  ['a label of that name', { app: 'agent', managedFields: '[]' }],
  ['entries that hold an array', { name: 'agent', managedFields: [{ fields: ['spec'] }] }],
])('leaves %s', (_, metadata) => {
  expect(stripped({ metadata })).toEqual({ metadata });
});

test('copes with entries as large as etcd allows', () => {
  const fieldsV1 = Object.fromEntries(Array.from({ length: 100_000 }, (_, index) => [`k:"${index}"`, {}]));

  expect(stripped({ name: 'agent', managedFields: [{ fieldsV1 }] })).toEqual({ name: 'agent' });
});
