import { expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS, timestamp } from '../../lib/base/time.ts';
import { signsOfTaint } from '../../lib/startup/installed.ts';
import { NOW, settingsWith } from '../builders/model.ts';
import { node } from '../builders/objects.ts';

function aNodeOf(pool, name, ageMs) {
  const raw = node(name, { labels: { 'eks.amazonaws.com/nodegroup': pool } });
  return { ...raw, metadata: { ...raw.metadata, uid: name, creationTimestamp: timestamp(NOW - ageMs) } };
}

const liftOf = (uid) => ({
  metadata: { annotations: { 'everynode/lift': '{"version":1,"by":"lifter","without":[]}' } },
  involvedObject: { kind: 'Node', uid },
});

function signsIn(objects, installedAt?) {
  const list = async (path, _, compact) => (objects[path.split('/').at(-1)] ?? []).map(compact);
  return signsOfTaint({ list, clock: { now: () => NOW } }, settingsWith({ startup: {} }), installedAt);
}

const [older, newer] = [aNodeOf('a', 'older', 30 * MINUTE_MS), aNodeOf('a', 'newer', MINUTE_MS)];

test('a pool sets the taint if its newest node was lifted', async () => {
  expect(await signsIn({ nodes: [older, newer], events: [liftOf('newer')] })).toEqual({
    signs: ['The newest node of a pool came with it: newer.'],
    doubts: [],
  });
});

test('it has stopped once a node has come without it', async () => {
  expect(await signsIn({ nodes: [older, newer], events: [liftOf('older')] })).toEqual({ signs: [], doubts: [] });
});

test('it is in doubt if the Event of its newest node would have expired', async () => {
  expect(await signsIn({ nodes: [newer, aNodeOf('b', 'lasting', HOUR_MS)] })).toEqual({
    signs: [],
    doubts: [expect.stringMatching(/Events last only an hour: lasting\.$/)],
  });
});

test.each([
  [HOUR_MS - 1, 0],
  [HOUR_MS, 1],
])('with a lifter that is %i ms old, an old node leaves %i doubts', async (ageMs, count) => {
  const { doubts } = await signsIn({ nodes: [aNodeOf('a', 'lasting', 5 * HOUR_MS)] }, NOW - ageMs);

  expect(doubts).toHaveLength(count);
});
