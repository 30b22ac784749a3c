import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { parse, stringify } from 'yaml';
import { Collector } from '../../lib/dumps/collector.ts';
import { Splitter } from '../../lib/dumps/splitter.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { aList } from './samples.ts';

function valuesIn(text: string, chunkSize = Infinity, collector = new Collector()) {
  const values = [];
  const splitter = new Splitter({
    item: (item) => values.push(item),
    document: (rest) => values.push(...('items' in rest ? (rest.items ?? []) : [rest])),
    ignores: (kind) => collector.ignores(kind),
  });
  const bytes = Buffer.from(text);
  for (let at = 0; at < bytes.length; at += chunkSize) splitter.write(bytes.subarray(at, at + chunkSize));
  splitter.end();
  return values;
}

const listOf = (items: string) => `apiVersion: v1\nitems:\n${items}kind: List\n`;

test('gives what another parser makes of the whole text, in any layout and wherever the chunks end', async () => {
  const unit = fc.constantFrom(...'\n #&*"é1', '- ', 'kind: Secret\n', 'items:', '---', 'no', 'e3');
  const text = fc.string({ unit });
  const data = fc.oneof(text, fc.integer(), fc.boolean(), fc.dictionary(fc.constantFrom('kind', 'a'), fc.array(text)));
  const kind = fc.constantFrom('Pod', 'Secret');
  const item = fc.oneof(fc.record({ data, kind, more: data }), fc.record({ kind, data }), fc.record({ data }));
  const layout = fc.record({ indent: fc.constantFrom(2, 4), indentSeq: fc.boolean(), isList: fc.boolean() });
  const [newline, chunkSize] = [fc.constantFrom('\n', '\r\n'), fc.integer({ min: 1, max: 300 })];
  const property = fc.property(fc.array(item), layout, newline, chunkSize, (items, { isList, ...style }, end, size) => {
    const documents = (isList ? [aList(items)] : items).map((value) => `---\n${stringify(value, style)}`);
    const whole = documents.map((each) => parse(each)).flatMap((value) => value.items ?? value);
    const whatCounts = (value) => (value.kind === 'Secret' ? 'a Secret' : value);

    expect(valuesIn(documents.join('').replaceAll('\n', end), size).map(whatCounts)).toEqual(whole.map(whatCounts));
  });
  await fc.assert(property, fuzzing(500));
});

test.each([
  ['1', 1],
  ['"1"', '1'],
  ['0.5', 0.5],
  ['1e+06', 1_000_000],
  ['500m', '500m'],
  ['1.2.3', '1.2.3'],
  // Go leaves a hash like this unquoted, since it is too large for a number.
  ['58e7946', '58e7946'],
  ['2026-01-01T00:00:00Z', '2026-01-01T00:00:00Z'],
  ['12:30', '12:30'],
  ['yes', 'yes'],
  ['no', 'no'],
  ['"True"', 'True'],
  ['true', true],
  ['null', null],
  ['<<', '<<'],
  ['{"<<": 1}', { '<<': 1 }],
])('reads %s as its JSON would be', (written, value) => {
  expect(valuesIn(`kind: Pod\nvalue: ${written}\n`)).toEqual([{ kind: 'Pod', value }]);
});

test('an alias reaches an anchor in an earlier item, even one of a kind that is ignored', () => {
  const text = listOf('- kind: Secret\n  labels: &l\n    a: b\n- kind: Pod\n  labels: *l\n- kind: Pod\n  <<: *l\n');

  expect(valuesIn(text).slice(1)).toEqual([
    { kind: 'Pod', labels: { a: 'b' } },
    { kind: 'Pod', a: 'b' },
  ]);
});

test('refuses a long string that aliases repeat', () => {
  const text = `kind: Pod\na: &a ${'x'.repeat(2 ** 20)}\nb: [${'*a, '.repeat(20)}]\n`;

  expect(() => valuesIn(text)).toThrow('cannot be expanded');
});

test.each([
  ['a later item', listOf('- kind: Pod\n  a: 1\n- kind: Pod\n  a: 1\n  b: 2\n  a: 3\n'), 8],
  ['what follows the items', `${listOf('- kind: Pod\n  a: 1\n')}metadata:\n  a: 1\n  a: 2\n`, 8],
  ['an item with a warning inside', listOf('- kind: Pod\n  a: 1\nWarning: x\n  a: 2\n'), 6],
  ['a Pod that has run into an ignored item', listOf('- kind: Secret\n  a: 1\n  kind: Pod\n'), 5],
])('names the line of damage in %s', (_, text, line) => {
  expect(() => valuesIn(text)).toThrow(`at line ${line}: duplicated mapping key`);
});

test('parses an object of another kind only for one who keeps it', () => {
  const text = `${listOf('- kind: PriorityClass\n  value: 1\n')}---\nvalue: 2\nkind: PriorityClass\n`;
  const keeping = new Collector(undefined, 'expected', { kinds: ['PriorityClass'], keep() {} });

  expect(valuesIn(text)).toEqual([{ kind: 'PriorityClass' }, { kind: 'PriorityClass' }]);
  expect(valuesIn(text, Infinity, keeping).map(({ value }) => value)).toEqual([1, 2]);
});

test.each(['NODE', 'PodList', 'Status', 'Table'])('parses an object of the kind %s', (kind) => {
  expect(valuesIn(`kind: ${kind}\na: 1\n`)).toEqual([{ kind, a: 1 }]);
});
