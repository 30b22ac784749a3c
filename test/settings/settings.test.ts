import { expect, test } from '@jest/globals';
import { parseSettings } from '../../lib/pipeline/settings.ts';
import { remedies } from '../../lib/remedies/index.ts';

const minimal = { version: 1, cluster: 'prod-eu' };

test('a deployment only observes unless it is told otherwise', () => {
  expect(parseSettings(minimal).mode).toBe('observe');
});

test('a duration may have several parts', () => {
  expect(parseSettings({ ...minimal, grace: { missing: '1h30m5s' } }).grace.missing).toBe(5_405_000);
});

test.each(remedies.filter(({ access }) => access !== 'operator'))(
  '$name can be given a policy in the settings',
  ({ name }) => {
    const policies = { [name]: 'off' };

    expect(parseSettings({ ...minimal, remedies: { policies } }).remedies.policies).toEqual(policies);
  },
);

test.each([
  { fields: { mode: 'fix' }, says: /mode: .*"observe"\|"enforce"/ },
  { fields: { version: 2 }, says: /version: .*expected 1/ },
  { fields: { cluster: 'Prod_EU' }, says: /cluster: expected 1 to 40 lower-case/ },
  { fields: { grace: { missing: 30 } }, says: /grace\.missing: expected a duration such as 30s/ },
  { fields: { grace: { mising: '30s' } }, says: /grace\.mising: unknown setting; allowed here: .*missing/ },
  { fields: { criticalDaemonSets: ['a/b', 'cni'] }, says: /criticalDaemonSets\[1\]: expected NAMESPACE\/NAME/ },
  { fields: { pipeline: { sweepEvery: '90s' } }, says: /pipeline\.sweepEvery: expected whole minutes/ },
])('$fields is refused with its path and what is allowed', ({ fields, says }) => {
  expect(() => parseSettings({ ...minimal, ...fields })).toThrow(says);
});

test('a file with thousands of unknown keys gets a screenful of errors', () => {
  const unknown = Object.fromEntries(Array.from({ length: 25_000 }, (_, at) => [`k${at}`, 1]));

  expect(() => parseSettings({ ...minimal, ...unknown })).toThrow(
    /^cannot use the settings:\n( {2}k\d+: .{1,500}\n){20} {2}and 24,?980 more problems$/,
  );
});
