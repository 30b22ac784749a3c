import { afterEach, expect, jest, test } from '@jest/globals';
import { DynamoTable } from '../../lib/aws/dynamo-table.ts';
import { EventBridgeBus } from '../../lib/aws/event-bridge-bus.ts';
import { MINUTE_MS } from '../../lib/base/time.ts';
import { checkRoundTrip } from '../../lib/doctor/pipeline.ts';
import { hint } from '../../lib/messaging/hints.ts';
import { evaluate } from '../../lib/pipeline/evaluate.ts';
import { World } from '../pipeline/world.ts';
import { aContext, lineOf } from './doctoring.ts';

afterEach(() => jest.restoreAllMocks());

async function roundTripIn(world) {
  jest.spyOn(DynamoTable.prototype, 'get').mockImplementation((...key) => world.table.get(...key));
  jest.spyOn(EventBridgeBus.prototype, 'publish').mockImplementation(async (events) => {
    await evaluate(events, world.ports);
    return [];
  });
  return lineOf(await checkRoundTrip({ ...aContext(), options: { timeout: 1000 } }));
}

test.each([
  { minutes: 15, says: /^pass An event on the bus led to a sweep[^.]*\.$/ },
  { minutes: 16, says: /^fail .*schedule last fired 16m ago.*aws events list-rules --region eu-west-1$/ },
])('$minutes minutes after the schedule fired, whatever else has caused sweeps since', async ({ minutes, says }) => {
  const world = new World();
  await world.sweep();
  world.now += minutes * MINUTE_MS;
  await evaluate([hint('evaluate', 'test', 'Sweep Due', { requestedAt: world.now })], world.ports);
  await evaluate([hint('remediate', 'test', 'Sweep Due', {})], world.ports);

  expect(await roundTripIn(world)).toMatch(says);
});

test('a new stack, whose schedule is not due yet, passes and says so', async () => {
  expect(await roundTripIn(new World())).toMatch(/^pass .*has not fired yet\. It is due every 5m\.$/);
});
