import { expect, test } from '@jest/globals';
import { playDay } from './day.ts';
import { stories } from './stories.ts';

// On day 85 a pod flaps while the forwarder is down. On day 90 a new revision reads Ready between its first crashes.
const SEEDS = [1, 4, 5, 6, 11, 85, 90];
const { ofTheirOwn, others } = Object.groupBy(Object.keys(stories), (name) =>
  /brief nodes|probe/.test(name) ? 'ofTheirOwn' : 'others',
);
const DAYS = [...SEEDS.map((seed) => ({ seed, among: others })), { seed: 4, among: ofTheirOwn }];

test('a few days, which have every story between them, are counted and paged as they happened', async () => {
  const played = new Set();
  for (const { seed, among } of DAYS) {
    const { bursts, failures } = await playDay(seed, undefined, among);
    expect({ seed, failures }).toEqual({ seed, failures: [] });
    for (const { story } of bursts) played.add(story);
  }
  expect(played).toEqual(new Set(Object.keys(stories)));
});
