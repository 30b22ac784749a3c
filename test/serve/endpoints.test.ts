import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { MINUTE_MS } from '../../lib/base/time.ts';
import { serveEndpoints } from '../../lib/serve/endpoints.ts';
import { LatestScan } from '../../lib/serve/latest-scan.ts';
import { NodeSeconds } from '../../lib/serve/node-seconds.ts';
import { everynodeInProcess } from '../support/in-process.ts';
import { everynode } from '../support/run.ts';

const SCAN = {
  judgedAt: '1970-01-01T00:01:40Z',
  metrics: 'everynode_nodes_covered 3\n',
  etag: '"1"',
  page: () => Buffer.from('the map'),
};
let now, latest, nodeSeconds, server;

beforeEach(async () => {
  now = 0;
  latest = new LatestScan(MINUTE_MS, () => now);
  nodeSeconds = new NodeSeconds();
  server = await serveEndpoints({ latest, nodeSeconds }, { address: '127.0.0.1', port: 0 });
});
afterEach(() => server.close().closeAllConnections());

async function ask(path, options = {}) {
  const sent = request({ host: '127.0.0.1', port: server.address().port, path, ...options }).end();
  const [response] = await once(sent, 'response');
  return { status: response.statusCode, body: await text(response) };
}
const samples = async () => (await ask('/metrics')).body.split('\n').filter((line) => /^[^#]/.test(line));

test('before the first scan it is alive, not ready, and has no figures', async () => {
  expect(await ask('/healthz')).toMatchObject({ status: 200 });
  expect(await ask('/readyz')).toMatchObject({ status: 503, body: expect.stringContaining('first scan') });
  expect(await samples()).toEqual(['everynode_scan_success 0', 'everynode_last_scan_timestamp_seconds 0']);
});

test('failed scans take the figures and the map away, and keep the time of the last good one', async () => {
  latest.succeeded(SCAN);
  expect(await ask('/?node=a')).toEqual({ status: 200, body: 'the map' });

  latest.failed('it timed out');
  latest.failed('it refused');

  expect(await ask('/')).toMatchObject({ status: 503, body: expect.stringMatching(/it refused\n.*00:01:40Z/) });
  expect(await samples()).toEqual(['everynode_scan_success 0', 'everynode_last_scan_timestamp_seconds 100']);
});

test('while it is blind, a browser that has the last map gets the reason as a page, and as text', async () => {
  latest.succeeded(SCAN);
  latest.failed('it said <b>no</b>');

  const answer = await ask('/', { headers: { Accept: 'text/html', 'If-None-Match': SCAN.etag } });

  expect(answer).toMatchObject({ status: 503, body: expect.stringContaining('it said &#60;b&#62;no') });
});

test('the counters stay while it is blind', async () => {
  nodeSeconds.surveyed([{ daemonSet: 'kube-system/cni', pool: 'spot', wanted: 3, unserved: 2, exposed: 1 }], 0);
  nodeSeconds.confirmed(10_000, MINUTE_MS);
  latest.failed('it refused');

  expect((await samples()).slice(2)).toEqual([
    'everynode_wanted_node_seconds_total{namespace="kube-system",daemonset="cni",pool="spot"} 30',
    'everynode_unserved_node_seconds_total{namespace="kube-system",daemonset="cni",pool="spot"} 20',
    'everynode_exposed_node_seconds_total{namespace="kube-system",daemonset="cni",pool="spot"} 10',
  ]);
});

test('a scan that hangs for over three intervals takes the figures away', async () => {
  latest.succeeded(SCAN);
  now = 3 * MINUTE_MS;
  expect(await samples()).toEqual(['everynode_nodes_covered 3']);

  now++;

  expect(await samples()).toEqual(['everynode_scan_success 0', 'everynode_last_scan_timestamp_seconds 100']);
  expect(await ask('/readyz')).toMatchObject({ status: 503, body: expect.stringContaining('for 3m') });
});

test.each([
  ['/', { headers: { Host: 'localhost:9811' } }, 200],
  ['/', { headers: { Host: '[::1]:9811' } }, 200],
  ['/', { headers: { Host: 'site.example.test' } }, 403],
  ['/', { headers: { 'If-None-Match': '"1"' } }, 304],
  ['/', { headers: { 'If-None-Match': '"0"' } }, 200],
  ['/', { method: 'POST' }, 405],
  ['/other', {}, 404],
])('%s with %j is answered with %d', async (path, options, status) => {
  latest.succeeded(SCAN);

  expect(await ask(path, options)).toMatchObject({ status });
});

test.each([
  ['/', '::ffff:127.0.0.1', 'localhost:9811', 200],
  ['/', '::ffff:127.0.0.1', 'site.example.test', 403],
  ['/', '::ffff:10.0.0.5', 'localhost:9811', 403],
  ['/metrics', '::ffff:10.0.0.5', '10.0.0.5:9811', 200],
])('with a local map, %s at %s for %s is answered with %d', async (path, localAddress, Host, status) => {
  server.close();
  server = await serveEndpoints({ latest, nodeSeconds }, { address: '127.0.0.1', port: 0, localMap: true });
  // Tests listen only on loopback, so the socket is given the addresses that a pod's would have.
  server.on('connection', (socket) => Object.defineProperty(socket, 'localAddress', { value: localAddress }));
  latest.succeeded(SCAN);

  expect(await ask(path, { headers: { Host } })).toMatchObject({ status });
});

test('a port that is taken is bad input', async () => {
  await expect(
    serveEndpoints({ latest, nodeSeconds }, { address: '127.0.0.1', port: server.address().port }),
  ).rejects.toMatchObject({
    name: 'InputError',
    message: expect.stringContaining('--port'),
  });
});

test.each([
  [['--address='], 'Expected an address'],
  [['--port=65536'], 'Expected a port'],
  [['--config=absent.yaml'], 'cannot read the settings file'],
])('serve %j is refused', async (args, message) => {
  expect(await everynodeInProcess(['serve', ...args])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(message),
  });
});

test('serve ends at once without a kubeconfig', async () => {
  expect(await everynode(['serve'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('found no kubeconfig'),
  });
});
