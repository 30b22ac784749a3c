import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { matchesSelector, parseLabelSelector } from '../../lib/coverage/label-selector.ts';
import { fuzzing } from '../support/fuzzing.ts';

const name = fc.oneof(fc.stringMatching(/^[a-zA-Z0-9]([-\w.]{0,6}[a-zA-Z0-9])?$/), fc.constantFrom('in', 'notin'));
const key = fc.oneof(
  name,
  name.map((each) => `example.com/${each}`),
);
const value = fc.oneof(name, fc.constant(''));
const requirementOf = (operators, values) => fc.record({ key, operator: fc.constantFrom(...operators), values });
const requirement = fc.oneof(
  requirementOf(['Exists', 'DoesNotExist'], fc.constant([])),
  requirementOf(['In', 'NotIn'], fc.array(value, { minLength: 1, maxLength: 3 })),
  requirementOf(['Gt', 'Lt'], fc.tuple(fc.nat().map(String))),
);
const spelling = fc.record({ gap: fc.constantFrom('', ' ', '\t '), equals: fc.constantFrom('=', '==', undefined) });

function spell({ key, operator, values }, { gap, equals }) {
  if (values.length === 0) return operator === 'Exists' ? key : `!${gap}${key}`;
  const symbol = { Gt: '>', Lt: '<', In: equals, NotIn: equals && '!=' }[operator];
  if (symbol && values.length === 1) return [key, symbol, values[0]].join(gap);
  return [`${key} ${operator.toLowerCase()}`, '(', values.join(`${gap},${gap}`), ')'].join(gap);
}

const spellAll = (requirements, how) => requirements.map((each) => spell(each, how)).join(`${how.gap},${how.gap}`);

test('reads back any selector, however it is spelled', async () => {
  const property = fc.asyncProperty(fc.array(requirement, { maxLength: 4 }), spelling, async (requirements, how) => {
    expect(parseLabelSelector(spellAll(requirements, how))).toEqual(requirements);
  });
  await fc.assert(property, fuzzing(1000));
});

test('refuses any text, or reads all of it: no word is skipped, and none is made up', async () => {
  const piece = fc.constantFrom(...'ab1-./,,()=!<> \né*', ' in ', ' notin ', ' in (a,b)', 'x=y', '__proto__');
  const wordsIn = (text) => (text.match(/[^\s,()=!<>]+/g) ?? []).filter((word) => !['in', 'notin'].includes(word));
  const property = fc.asyncProperty(fc.string({ unit: piece, maxLength: 6 }), async (text) => {
    const selector = parseLabelSelector(text);
    fc.pre(selector !== undefined);

    expect(wordsIn(selector.flatMap(({ key, values }) => [key, ...values]).join())).toEqual(wordsIn(text));
    expect(typeof matchesSelector({ a: '1' }, selector)).toBe('boolean');
  });
  await fc.assert(property, fuzzing(1000));
});
