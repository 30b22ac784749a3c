import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { EventBridgeBus } from '../../lib/aws/event-bridge-bus.ts';
import { hint } from '../../lib/messaging/hints.ts';
import { useFolders } from '../support/folders.ts';
import { SEALED } from '../support/run.ts';
import { ScriptedServer, type Exchange } from '../support/scripted-server.ts';
import { ASSUMED_ROLE, webIdentityIn } from './web-identity.ts';

const { folderWith } = useFolders();

let server: ScriptedServer;

beforeEach(async () => {
  server = await ScriptedServer.start();
});
afterEach(() => (jest.restoreAllMocks(), server.close()));

const anEvent = (reason = 'a reason') => hint('forwarder', 'lab', 'Resync Needed', { reason });

function aBus({ deadlineMs = 60_000, credentials = async () => ({ accessKeyId: 'x', secretAccessKey: 'x' }) } = {}) {
  const client = new EventBridgeClient({ endpoint: server.url, region: 'us-east-1', credentials, maxAttempts: 1 });
  return new EventBridgeBus('the-bus', { newClient: () => client, deadlineMs });
}

async function accept(calls: number) {
  const batches = [];
  while (batches.length < calls) {
    const call = await server.next('POST /');
    const { Entries } = JSON.parse(call.body);
    call.answer({ Entries: Entries.map(() => ({ EventId: 'id' })) });
    batches.push(Entries);
  }
  return batches;
}

const sizesOf = (batches: unknown[][]) => batches.map(({ length }) => length).sort((one, other) => one - other);

test('puts an event on the named bus', async () => {
  const undelivered = aBus().publish([anEvent()]);
  const Detail = '{"version":1,"cluster":"lab","reason":"a reason"}';

  expect(await accept(1)).toEqual([
    [{ EventBusName: 'the-bus', Source: 'everynode.forwarder', DetailType: 'Resync Needed', Detail }],
  ]);
  expect(await undelivered).toEqual([]);
});

test('sends ten events in a call', async () => {
  const undelivered = aBus().publish(Array.from({ length: 21 }, () => anEvent()));

  expect(sizesOf(await accept(3))).toEqual([1, 10, 10]);
  expect(await undelivered).toEqual([]);
});

test('splits by size in bytes, and hands back an event that fits in no call', async () => {
  const [large, tooLarge] = [anEvent('é'.repeat(50_000)), anEvent('é'.repeat(128_000))];
  const undelivered = aBus().publish([large, tooLarge, large, large]);

  expect(sizesOf(await accept(2))).toEqual([1, 2]);
  expect(await undelivered).toMatchObject([{ event: tooLarge, retryable: false }]);
});

test('hands back the entries that an HTTP 200 refuses or leaves out', async () => {
  const events = ['accepted', 'throttled', 'malformed', 'forgotten'].map(anEvent);
  const undelivered = aBus().publish(events);
  const Entries = [
    { EventId: 'id' },
    { ErrorCode: 'ThrottlingException' },
    { ErrorCode: 'MalformedDetail', ErrorMessage: 'Detail is malformed.' },
  ];
  (await server.next('POST /')).answer({ FailedEntryCount: 2, Entries });

  expect(await undelivered).toMatchObject([
    { event: events[1], retryable: true },
    { event: events[2], retryable: false, reason: 'MalformedDetail: Detail is malformed.' },
    { event: events[3], retryable: true },
  ]);
});

const refusedAs = (type: string) => (call: Exchange) => call.answer({ __type: type, message: 'no' }, 400);

test.each([
  { story: 'a reset', fail: (call: Exchange) => call.reset(), retryable: true },
  { story: 'a missing grant', fail: refusedAs('AccessDeniedException'), retryable: true },
  { story: 'an invalid request', fail: refusedAs('ValidationException'), retryable: false },
])('hands back the whole call after $story', async ({ fail, retryable }) => {
  const undelivered = aBus().publish([anEvent(), anEvent()]);
  fail(await server.next('POST /'));

  expect(await undelivered).toMatchObject([{ retryable }, { retryable }]);
});

test.each([
  { story: 'the bus', options: {} },
  { story: 'the source of credentials', options: { credentials: () => new Promise<never>(() => undefined) } },
])('gives up when $story never answers', async ({ options }) => {
  expect(await aBus({ deadlineMs: 50, ...options }).publish([anEvent()])).toMatchObject([
    { retryable: true, reason: 'PutEvents on the-bus: no answer in time' },
  ]);
});

test('asks STS again, and delivers, after an answer that never ended', async () => {
  const account = { AWS_REGION: 'us-east-1', AWS_ENDPOINT_URL: server.url };
  jest.replaceProperty(process, 'env', {
    ...SEALED,
    ...account,
    ...webIdentityIn(folderWith({}), `${server.url}/sts`),
  });
  const deadline = new AbortController();
  jest.spyOn(AbortSignal, 'timeout').mockReturnValueOnce(deadline.signal);
  const bus = new EventBridgeBus('the-bus');

  const first = bus.publish([anEvent()]);
  // The SDK's own time limit ends with the headers.
  (await server.next('POST /sts/')).open();
  deadline.abort();
  expect(await first).toMatchObject([{ retryable: true }]);

  const second = bus.publish([anEvent()]);
  (await server.next('POST /sts/')).answer(ASSUMED_ROLE);
  await accept(1);
  expect(await second).toEqual([]);
});
