import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { EventBridgeBus } from '../../../lib/aws/event-bridge-bus.ts';
import { eventSources } from '../../../lib/messaging/bus.ts';
import { eventually } from '../../lab/eventually.ts';
import { ScriptedServer } from '../../support/scripted-server.ts';
import { awsWire } from './aws.ts';

const EVENT = {
  source: eventSources.evaluate,
  'detail-type': 'Finding Opened',
  detail: { version: 1, cluster: 'lab' },
};
let aws, closeWire;

beforeEach(async () => void (aws = await ScriptedServer.start()));
afterEach(() => (closeWire(), aws.close()));

async function publishThroughWire({ mishap, detour, bus = 'everynode-lab' }) {
  const workspace = { onClose: (close) => (closeWire = close) };
  const lab = { settings: { cluster: 'lab' }, moto: { endpoint: aws.url }, cluster: { workspace } };
  const weather = { mishapFor: () => mishap, detourFor: () => detour, delay: async () => undefined };
  const { url, events } = await awsWire(lab, weather);
  const credentials = { accessKeyId: 'lab', secretAccessKey: 'lab' };
  const client = new EventBridgeClient({ endpoint: url, region: 'us-east-1', credentials, maxAttempts: 1 });
  return { events, publishing: new EventBridgeBus(bus, { newClient: () => client }).publish([EVENT]) };
}

test.each([
  { story: 'on a calm day', arrivals: 1, noted: 1, undelivered: 0 },
  { story: 'to another bus', bus: 'other', arrivals: 1, noted: 0, undelivered: 0 },
  { story: 'and throttled', mishap: 'throttled', arrivals: 0, noted: 0, undelivered: 1 },
  { story: 'and cut off', mishap: 'cut off after taking effect', arrivals: 1, noted: 1, undelivered: 1 },
  { story: 'and half answered', mishap: 'cut off in mid-answer', arrivals: 1, noted: 1, undelivered: 1 },
  { story: 'and dropped', detour: 'dropped', arrivals: 0, noted: 0, undelivered: 0 },
  { story: 'and repeated', detour: 'repeated', arrivals: 2, noted: 2, undelivered: 0 },
  { story: 'and reordered', detour: 'reordered', arrivals: 1, noted: 1, undelivered: 0 },
])('an event sent $story is noted $noted times', async ({ arrivals, noted, undelivered, ...weather }) => {
  const { events, publishing } = await publishThroughWire(weather);
  for (let count = 0; count < arrivals; count++) (await aws.next('POST /')).answer({ Entries: [{ EventId: 'one' }] });

  expect(await publishing).toHaveLength(undelivered);
  await eventually('the events are noted', () => events.length >= noted);
  const heard = { 'detail-type': EVENT['detail-type'], detail: EVENT.detail, at: expect.any(Number) };
  expect(events).toEqual(Array(noted).fill(heard));
  expect(aws.routes).toHaveLength(arrivals);
});
