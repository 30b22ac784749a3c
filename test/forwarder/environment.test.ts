import { expect, test } from '@jest/globals';
import { readEnvironment } from '../../lib/forwarder/environment.ts';

const required = { EVERYNODE_CLUSTER: 'prod', EVERYNODE_BUS: 'everynode-prod' };

test('needs only the cluster and the bus, and takes an empty value for none', () => {
  expect(readEnvironment({ ...required, EVERYNODE_HTTP_PORT: '' })).toMatchObject({
    busName: 'everynode-prod',
    address: { host: undefined, port: 8080 },
    settings: { cluster: 'prod', heartbeatMs: 60_000 },
  });
});

test('reads fractions of a second', () => {
  expect(readEnvironment({ ...required, EVERYNODE_COALESCE_SECONDS: '0.05' }).settings.coalesceMs).toBe(50);
});

test('names every missing variable at once', () => {
  expect(() => readEnvironment({})).toThrow(/EVERYNODE_CLUSTER is not set: .*; EVERYNODE_BUS is not set: /);
});

test.each([
  ['EVERYNODE_HTTP_PORT', 'tcp://127.0.0.1:80', 'a whole number from 0 to 65535'],
  ['EVERYNODE_HTTP_PORT', '80.5', 'a whole number from 0 to 65535'],
  ['EVERYNODE_HEARTBEAT_SECONDS', '1m', 'a number of seconds from 0.1 to 3600'],
  ['EVERYNODE_SILENCE_SECONDS', '0', 'a number of seconds from 5 to 3600'],
  ['EVERYNODE_BUS', 'my bus', 'the name or ARN of the event bus, without spaces'],
])('refuses %s=%s and says what is allowed', (variable, value, allowed) => {
  expect(() => readEnvironment({ ...required, [variable]: value })).toThrow(
    `${variable} is "${value}": expected ${allowed}`,
  );
});
