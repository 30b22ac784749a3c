import { expect, jest, test } from '@jest/globals';
import { DAY_MS, MINUTE_MS } from '../../lib/base/time.ts';
import { hint } from '../../lib/messaging/hints.ts';
import { evaluate } from '../../lib/pipeline/evaluate.ts';
import { World } from './world.ts';

const beat = (world) => evaluate([hint('forwarder', 'test', 'Heartbeat', { forwarder: 'a' })], world.ports);

/** The number of sweeps in 20 minutes, with four on the schedule. */
async function sweepsOf(world, eachMinute = async () => {}) {
  const readFleet = jest.spyOn(world.ports.cluster, 'readFleet');
  for (let minute = 0; minute < 20; minute++) {
    await eachMinute();
    if (minute % 5 === 0) await world.sweep();
    await world.pass(MINUTE_MS);
  }
  return readFleet.mock.calls.length;
}

async function afterSilenceOf(ms) {
  const world = new World();
  await beat(world);
  await world.pass(ms);
  return world;
}

test('while the forwarder is silent a sweep comes each minute, and those on the schedule start no second series', async () => {
  expect(await sweepsOf(await afterSilenceOf(4.5 * MINUTE_MS))).toBe(4 + 20);
});

test('the schedule is enough once the forwarder is back, after a day without it, and where it never ran', async () => {
  const back = await afterSilenceOf(10 * MINUTE_MS);
  await beat(back);
  await back.pass(1);

  expect(await sweepsOf(back, () => beat(back))).toBe(4);
  expect(await sweepsOf(await afterSilenceOf(DAY_MS))).toBe(4);
  expect(await sweepsOf(new World())).toBe(4);
});

test('a sweep that fails asks for no other, or each of its retries would start a series', async () => {
  const world = await afterSilenceOf(10 * MINUTE_MS);
  jest.spyOn(world.ports.meter, 'swept').mockImplementation(() => {
    throw new Error('it fails at its last step');
  });

  await expect(world.sweep()).rejects.toThrow('its last step');

  expect(world.queued.filter(({ body }) => body['detail-type'] === 'Sweep Due')).toEqual([]);
});
