import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { matchesSelector } from '../../lib/coverage/label-selector.ts';
import { SelectorIndex } from '../../lib/coverage/selector-index.ts';
import { fuzzing } from '../support/fuzzing.ts';

const [key, value] = [fc.constantFrom('app', 'tier', 'constructor'), fc.constantFrom('', '1', '2')];
const namespace = fc.constantFrom('shop', 'bank');
const operator = fc.constantFrom('In', 'In', 'NotIn', 'Exists', 'DoesNotExist', 'Gt', 'Lt', 'Unknown');
const term = fc.record({
  namespaces: fc.option(fc.array(namespace, { maxLength: 3 }), { nil: undefined }),
  selector: fc.array(fc.record({ key, operator, values: fc.array(value, { maxLength: 3 }) }), { maxLength: 2 }),
});

test('finds what trying every selector finds, once each and in order', async () => {
  const property = fc.property(fc.array(term), namespace, fc.dictionary(key, value), (terms, own, labels) => {
    const tried = terms.filter(
      ({ namespaces, selector }) => (namespaces?.includes(own) ?? true) && matchesSelector(labels, selector),
    );

    expect(new SelectorIndex(terms, (each) => each).selecting(own, labels)).toEqual(tried);
  });
  await fc.assert(property, fuzzing(1000));
});
