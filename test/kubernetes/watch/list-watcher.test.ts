import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { nodeList } from '../../../lib/kubernetes/protobuf/node.ts';
import { podList } from '../../../lib/kubernetes/protobuf/pod.ts';
import { ListWatcher } from '../../../lib/kubernetes/watch/list-watcher.ts';
import { eventually } from '../../lab/eventually.ts';
import { encodeEvent, PROTOBUF_WATCH } from '../../support/protobuf.ts';
import { aStatus, ScriptedServer, type Exchange } from '../../support/scripted-server.ts';

let server: ScriptedServer;
let stop: AbortController;
let running: Promise<void>;

beforeEach(async () => {
  server = await ScriptedServer.start();
  stop = new AbortController();
});
afterEach(async () => {
  stop.abort();
  await running;
  await server.close();
});

const thing = (name: string, resourceVersion = '1') => ({ metadata: { name, resourceVersion } });
const nextList = () => server.next('GET /things');
const nextWatch = () => server.next('WATCH /things');

function startWatcher(timings = {}) {
  const calls: string[] = [];
  const waits: number[] = [];
  const errors: unknown[] = [];
  const watcher = new ListWatcher(
    server.api(),
    { path: '/things', schema: nodeList, query: { labelSelector: 'chosen' } },
    {
      listBegan: () => calls.push('['),
      listEnded: () => calls.push(']'),
      present: ({ metadata }) => calls.push(metadata.name),
      deleted: ({ metadata }) => calls.push(`-${metadata.name}`),
      interrupted: (trouble, error, retryInMs) => [calls.push(trouble), errors.push(error), waits.push(retryInMs)],
    },
    { silenceMs: 120_000, firstRetryMs: 2, longestRetryMs: 16, ...timings },
  );
  running = watcher.run(stop.signal);
  const received = (word: string) => eventually(`the observer hears "${word}"`, () => calls.includes(word));
  return { watcher, calls, waits, errors, received };
}

async function watchEmptyList(timings = {}) {
  const started = startWatcher(timings);
  (await nextList()).list([], '10');
  const watch = await nextWatch();
  started.calls.length = 0;
  return { ...started, watch };
}

test('reads every page, and then watches from that snapshot', async () => {
  const { calls, received } = startWatcher();
  (await nextList()).list([thing('a')], '10', 'more');
  (await nextList()).list([thing('b')], '10');
  const watch = await nextWatch();
  watch.event('ADDED', thing('c', '11')).event('MODIFIED', thing('a', '12')).event('DELETED', thing('b', '13'));
  await received('-b');

  expect(calls).toEqual(['[', 'a', 'b', ']', 'c', 'a', '-b']);
  expect(watch.query).toMatchObject({ resourceVersion: '10', allowWatchBookmarks: 'true', labelSelector: 'chosen' });
  expect(Number(watch.query.timeoutSeconds)).toBeLessThan(120);
});

test('resumes from a bookmark when the server ends a watch, and calls that no trouble', async () => {
  const { calls, watch, watcher } = await watchEmptyList();
  watch.event('BOOKMARK', { metadata: { resourceVersion: '99' } }).end();

  expect((await nextWatch()).query.resourceVersion).toBe('99');
  expect(calls).toEqual([]);
  expect(watcher.watching).toBe(true);
});

test('puts together an event that is split inside a character', async () => {
  const { calls, watch, received } = await watchEmptyList();
  const line = Buffer.from(`${JSON.stringify({ type: 'ADDED', object: thing('größer', '12') })}\n`);
  const cut = line.indexOf('ö') + 1;
  watch.event('ADDED', thing('a', '11')).write(line.subarray(0, cut));
  await received('a');
  watch.write(line.subarray(cut));
  await received('größer');

  expect(calls).toEqual(['a', 'größer']);
});

test.each([
  { story: 'a 410 as the status', fail: (watch: Exchange) => watch.refuse(410), trouble: 'expired' },
  {
    story: 'a 410 in a stream that the server leaves open',
    fail: (watch: Exchange) => watch.event('ERROR', aStatus(410, 'too old resource version')),
    trouble: 'expired',
  },
  {
    story: 'word that the server is behind us',
    fail: (watch: Exchange) => watch.refuse(504, 'Timeout: Too large resource version: 10, current: 4'),
    trouble: 'expired',
  },
  { story: 'a line that is not JSON', fail: (watch: Exchange) => watch.write('<html>\n'), trouble: 'unreadable' },
  { story: 'an event without a version', fail: (watch: Exchange) => watch.event('ADDED', {}), trouble: 'unreadable' },
])('lists again after $story', async ({ fail, trouble }) => {
  const { calls, watch } = await watchEmptyList();
  fail(watch);
  await watch.closed;
  (await nextList()).list([thing('a')], '50');

  expect((await nextWatch()).query.resourceVersion).toBe('50');
  expect(calls).toEqual([trouble, '[', 'a', ']']);
});

test.each([
  { story: 'a reset', fail: (watch: Exchange) => watch.reset(), trouble: 'unreachable' },
  { story: 'an end inside an event', fail: (watch: Exchange) => watch.write('{"type":').end(), trouble: 'unreachable' },
  { story: 'a 500 in the stream', fail: (watch: Exchange) => watch.event('ERROR', aStatus(500, '')), trouble: 'other' },
])('resumes from the last event, without a list, after $story', async ({ fail, trouble }) => {
  const { calls, watch, received, watcher } = await watchEmptyList();
  watch.event('ADDED', thing('a', '11'));
  await received('a');
  fail(watch);

  expect((await nextWatch()).query.resourceVersion).toBe('11');
  expect(calls).toEqual(['a', trouble]);
  expect(watcher.watching).toBe(false);
});

test.each([
  { story: 'never answers', start: (watch: Exchange) => watch },
  { story: 'answers and then falls silent', start: (watch: Exchange) => watch.open() },
])('hangs up on a server that $story', async ({ start }) => {
  const { calls } = startWatcher({ silenceMs: 500 });
  (await nextList()).list([], '10');
  await start(await nextWatch()).closed;

  expect((await nextWatch()).query.resourceVersion).toBe('10');
  expect(calls.slice(0, 3)).toEqual(['[', ']', 'silent']);
});

test.each([
  { story: 'a header', refuse: (watch: Exchange) => watch.refuse(429, 'busy', { 'Retry-After': '40' }) },
  {
    story: 'the stream',
    refuse: (watch: Exchange) => watch.event('ERROR', aStatus(429, 'busy', { retryAfterSeconds: 40 })),
  },
])('waits as long as a 429 asks in $story', async ({ refuse }) => {
  const { watch, received, waits } = await watchEmptyList();
  refuse(watch);
  await received('throttled');

  expect(waits[0]).toBeGreaterThan(40_000);
  expect(server.routes).toEqual(['GET /things', 'WATCH /things']);
});

test('starts over when the snapshot expires between two pages, and never ends the broken list', async () => {
  const { calls } = startWatcher();
  (await nextList()).list([thing('a')], '10', 'more');
  (await nextList()).refuse(410);
  const again = await nextList();
  again.list([thing('b')], '20');
  await nextWatch();

  expect(again.query.continue).toBeUndefined();
  expect(calls).toEqual(['[', 'a', 'expired', '[', 'b', ']']);
});

test('tells of nothing in a page that broke off, since it may be gone when the page is read again', async () => {
  const { calls } = startWatcher();
  const first = await nextList();
  first.beginList(nodeList, [thing('gone'), thing('unsent')], 'more')();
  // The request for the next page shows that the start of this one has been parsed.
  await nextList();
  first.reset();
  (await nextList()).list([thing('a')], '20');
  await nextWatch();

  expect(calls).toEqual(['[', 'a', ']']);
});

test('keeps asking while access is denied', async () => {
  const { calls } = startWatcher();
  (await nextList()).refuse(403);
  (await nextList()).refuse(401);
  (await nextList()).list([]);
  await nextWatch();

  expect(calls).toEqual(['[', 'denied', '[', 'denied', '[', ']']);
});

test('backs off from a server that lists but will not watch, until a watch delivers', async () => {
  const { waits } = startWatcher();
  for (let round = 0; round < 5; round++) {
    (await nextList()).list([], '10');
    (await nextWatch()).refuse(410);
  }
  (await nextList()).list([], '10');
  (await nextWatch()).event('ADDED', thing('a', '11')).event('ERROR', aStatus(500, ''));
  await nextWatch();

  expect(waits.map((wait) => 2 ** Math.ceil(Math.log2(wait)))).toEqual([2, 4, 8, 16, 16, 2]);
  expect(waits[3]).not.toBe(waits[4]);
});

test('never quotes a line that it cannot read', async () => {
  const { watch, received, errors } = await watchEmptyList();
  watch.write('{"env":"hunter2",}\n');
  await received('unreadable');

  expect(String(errors[0])).not.toContain('hunter2');
});

test('closes its connection when stopped, and calls that no trouble', async () => {
  const { calls, watch, watcher } = await watchEmptyList();
  watch.open();
  await eventually('it watches', () => watcher.watching);
  stop.abort();
  await Promise.all([running, watch.closed]);

  expect(calls).toEqual([]);
});

describe('in protobuf', () => {
  const event = (type: string, object: object) => encodeEvent(nodeList, type, object);
  async function watchInProtobuf() {
    const started = await watchEmptyList();
    started.watch.open({ 'Content-Type': PROTOBUF_WATCH });
    return started;
  }

  test.each([2, 4, 20])('puts together an event that is split after %i bytes', async (cut) => {
    const { calls, watch, received } = await watchInProtobuf();
    const split = event('MODIFIED', thing('b', '12'));
    watch.write(Buffer.concat([event('ADDED', thing('a', '11')), split.subarray(0, cut)]));
    await received('a');
    const bookmark = event('BOOKMARK', { metadata: { resourceVersion: '99' } });
    watch.write(Buffer.concat([split.subarray(cut), event('DELETED', thing('a', '13')), bookmark])).end();

    expect((await nextWatch()).query.resourceVersion).toBe('99');
    expect(calls).toEqual(['a', 'b', '-a']);
    expect(watch.headers.accept).toBe('application/vnd.kubernetes.protobuf, application/json');
  });

  test('resumes from the last whole event', async () => {
    const { calls, watch } = await watchInProtobuf();
    watch.write(event('ADDED', thing('a', '11')));
    watch.write(event('ADDED', thing('b', '12')).subarray(0, -1)).end();

    expect((await nextWatch()).query.resourceVersion).toBe('11');
    expect(calls).toEqual(['a', 'unreachable']);
  });

  test.each([
    ['a 410', event('ERROR', aStatus(410, 'too old resource version')), 'expired'],
    ['an object of another kind', encodeEvent(podList, 'ADDED', thing('a')), 'unreadable'],
    ['an event with nothing in it', Buffer.alloc(4), 'unreadable'],
    ['a login page', Buffer.from('<html>'), 'unreadable'],
  ])('lists again after %s', async (_, bytes, trouble) => {
    const { calls, watch } = await watchInProtobuf();
    watch.write(bytes);
    await nextList();

    expect(calls).toEqual([trouble, '[']);
  });
});
