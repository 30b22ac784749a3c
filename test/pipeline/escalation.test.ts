import { expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS } from '../../lib/base/time.ts';
import { impose, World } from './world.ts';

const policies = { 'cordon-node': 'off' };
const CRITICAL = { criticalDaemonSets: ['kube-system/agent'], remedies: { policies } };
const ASKING = { remedies: { policies: { ...policies, 'nudge-node': 'approve' } } };

async function missingPod(settings) {
  const world = new World({ grace: { missing: '0s' }, ...settings });
  await world.sweep();
  return world;
}

async function sweepFor(world, minutes) {
  for (let passed = 0; passed < minutes; passed += 3) {
    await world.pass(Math.min(3, minutes - passed) * MINUTE_MS);
    await world.sweep();
  }
  await world.pass(0);
}

const escalationsIn = (world) => world.events.flatMap(({ detail }) => detail.escalation ?? []);

test.each([
  ['is only observed', { mode: 'observe' }, 'observe'],
  ['waits for approval', ASKING, 'for approval'],
])('a critical finding that %s is escalated after ten minutes, once', async (_, settings, reason) => {
  const world = await missingPod({ ...CRITICAL, ...settings });

  await sweepFor(world, 9);
  expect(escalationsIn(world)).toEqual([]);
  await world.pass(MINUTE_MS);
  expect(escalationsIn(world)).toEqual([expect.stringMatching(`still open after 10m.*${reason}`)]);
  await sweepFor(world, 30);
  expect(escalationsIn(world)).toHaveLength(1);
});

test('a critical finding is escalated again, with the new reason, when its request expires', async () => {
  const world = await missingPod({ ...CRITICAL, ...ASKING });

  await sweepFor(world, 120);

  expect(escalationsIn(world)).toEqual([expect.stringContaining('still open'), expect.stringContaining('expired')]);
});

test.each([
  ['a warning', {}],
  ['a longer setting', { ...CRITICAL, remedies: { policies, escalateCriticalAfter: '1h' } }],
])('%s stays open', async (_, settings) => {
  const world = await missingPod({ mode: 'observe', ...settings });

  await sweepFor(world, 30);

  expect(world.eventTypes('Finding')).toEqual(['Finding Opened']);
});

test('a silence puts off the escalation until the silence has ended', async () => {
  const world = await missingPod({ ...CRITICAL, mode: 'observe' });
  await impose(world, { kind: 'silence', until: world.now + HOUR_MS });

  await sweepFor(world, 59);
  expect(escalationsIn(world)).toEqual([]);
  await sweepFor(world, 20);
  expect(escalationsIn(world)).toHaveLength(1);
});
