import { beforeEach, expect, test } from '@jest/globals';
import { Outbox } from '../../lib/forwarder/outbox.ts';
import { quickSettings, recordingPorts } from './harness.ts';

const THROTTLED = { reason: 'ThrottlingException', retryable: true };
const MALFORMED = { reason: 'MalformedDetail', retryable: false };

let ports: ReturnType<typeof recordingPorts>;
let outbox: Outbox;

beforeEach(() => {
  ports = recordingPorts();
  outbox = new Outbox({ ...quickSettings, bufferSize: 150 }, ports);
});

const change = (node: string, ...changed: string[]) =>
  outbox.add({ subject: { type: 'Node Changed', names: { node } }, changed });
const changeMany = (count: number) => Array.from({ length: count }, (_, index) => change(`node-${index}`, 'labels'));
const flush = () => outbox.flush(new AbortController().signal);
const sent = () => ports.bus.accepted.map(({ node, type }) => node ?? type);
const superseded = async () => (await ports.metrics.superseded.get()).values[0].value;

test('makes one hint of several changes to one object', async () => {
  change('a', 'taints');
  change('b', 'labels');
  change('a', 'taints', 'cordon');
  await flush();

  expect(ports.bus.accepted).toMatchObject([
    { node: 'a', changed: ['taints', 'cordon'] },
    { node: 'b', changed: ['labels'] },
  ]);
});

test('repeats only the entry that failed, with what changed meanwhile', async () => {
  ports.bus.refuse = ({ node }) => {
    if (node !== 'a' || ports.bus.offers > 1) return undefined;
    change('a', 'cordon');
    return THROTTLED;
  };
  change('a', 'taints');
  change('b', 'labels');
  await flush();

  expect(ports.bus.accepted).toMatchObject([{ node: 'b' }, { node: 'a', changed: ['cordon', 'taints'] }]);
  expect(ports.lines).toMatchObject([{ level: 'warn', events: 1, reasons: ['ThrottlingException'] }]);
});

test('replaces a hint that is refused for good with a resync, and never gives that up', async () => {
  ports.bus.refuse = () => (ports.bus.offers <= 3 ? MALFORMED : undefined);
  change('a', 'taints');
  await flush();

  expect(sent()).toEqual(['Resync Needed']);
  expect(ports.lines[0]).toMatchObject({ level: 'error', reasons: ['MalformedDetail'] });
  expect(await superseded()).toBe(1);
});

test('sends every hint of a buffer that is just full', async () => {
  changeMany(150);
  await flush();

  expect(new Set(sent()).size).toBe(150);
});

test('collapses an overflow into one resync, says so once, and then takes hints again', async () => {
  changeMany(5000);
  expect(outbox.undelivered).toBe(1);
  await flush();
  change('later', 'labels');
  await flush();

  expect(sent()).toEqual(['Resync Needed', 'later']);
  expect(ports.lines).toMatchObject([{ level: 'warn', hints: 151 }]);
  expect(await superseded()).toBe(5000);
});

test.each([
  { story: 'is sent, if the resync got through', refusal: undefined, expected: ['Resync Needed', 'meanwhile'] },
  { story: 'is left to the resync, if that has to be repeated', refusal: THROTTLED, expected: ['Resync Needed'] },
])('a change made while the resync is on its way $story', async ({ refusal, expected }) => {
  ports.bus.refuse = () => {
    if (ports.bus.offers > 1) return undefined;
    change('meanwhile', 'labels');
    return refusal;
  };
  changeMany(151);
  await flush();

  expect(sent()).toEqual(expected);
});
