import { expect, test } from '@jest/globals';
import { matchesSelector, parseLabelSelector } from '../../lib/coverage/label-selector.ts';

const labels = { 'kubernetes.io/os': 'linux', pool: 'web', cores: '8', blank: '' };
const selects = (text) => matchesSelector(labels, parseLabelSelector(text));

test.each([
  '',
  ' ',
  'pool',
  '!spot',
  '! spot',
  'pool=web',
  'pool == web',
  'pool!=db',
  'spot!=yes',
  'blank=',
  'pool in (db, web)',
  'pool in(web)',
  'spot notin (yes)',
  'cores>7',
  'cores<9',
  '!constructor',
  'kubernetes.io/os=linux, pool in (db,web),!spot',
])('"%s" selects the node', (text) => {
  expect(selects(text)).toBe(true);
});

test.each([
  'spot',
  '!pool',
  'pool=db',
  'pool!=web',
  'spot=',
  'pool notin (db,web)',
  'cores>8',
  'cores<8',
  'pool>1',
  'pool=web,spot',
])('"%s" does not', (text) => {
  expect(selects(text)).toBe(false);
});

test.each([
  ',',
  'pool=web,',
  '=web',
  'pool=a b',
  'pool=a=b',
  'pool in web',
  'pool in (web',
  'pool: web',
  '!pool=web',
  'cores>many',
  'cores>',
  'a/b/c',
  '*',
  '{"pool":"web"}',
])('"%s" is no selector', (text) => {
  expect(parseLabelSelector(text)).toBeUndefined();
});

test('a selector may be 4,096 characters long', () => {
  expect(parseLabelSelector('a'.padEnd(4096))).toHaveLength(1);
  expect(parseLabelSelector('a'.padEnd(4097))).toBeUndefined();
});
