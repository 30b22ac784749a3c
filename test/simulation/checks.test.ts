import { expect, test } from '@jest/globals';
import { MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { checkBreaker, checkFindings, checkOutages, checkPages, checkShares } from './checks.ts';
import { Truth } from './truth.ts';

const SENSOR = 'security/sensor';
const PERIOD = { from: 0, to: 1000 * SECOND_MS };
const SWEEPS = [0, 300, 600, 900, 1200].map((at) => at * SECOND_MS);

/** Each step is a second, and what holds on the one node from then on. */
function truthOf(...steps) {
  const truth = new Truth();
  for (const [at, state] of steps) {
    const fact = { daemonSet: SENSOR, node: 'a', isServed: state === 'served', isBusy: state !== 'idle' };
    truth.note(at * SECOND_MS, state === 'gone' ? [] : [fact]);
  }
  return truth;
}

test.each([
  ['ends in service within the grace period is a start', [300, 'served'], { served: 700, starting: 300, exposed: 260 }],
  ['ends in service a second later is a gap', [301, 'served'], { served: 699, inGaps: 301, exposed: 261 }],
  ['ends with its node is a gap', [100, 'gone'], { wanted: 100, inGaps: 100, exposed: 60 }],
])('in truth a spell that %s', (_, end, sums) => {
  const none = { wanted: 1000, served: 0, starting: 0, inGaps: 0, blind: 0 };
  expect(truthOf([0, 'idle'], [40, 'busy'], end).of(SENSOR, PERIOD, SWEEPS)).toEqual({ ...none, ...sums });
});

test('in truth the time around a missed sweep is blind', () => {
  const sums = truthOf([0, 'served']).of(SENSOR, PERIOD, SWEEPS.toSpliced(1, 1));
  expect(sums).toMatchObject({ served: 400, blind: 600 });
});

test.each([
  [{ served: 909, starting: 91, exposed: 91 }, 0],
  [{ served: 911, starting: 89, exposed: 100 }, 1],
  [{ served: 900, inGaps: 100, exposed: 100 }, 1],
  [{ served: 900, starting: 100, exposed: 0 }, 1],
])('a report of %j for an exposed start of 100 s fails %i times', async (sums, count) => {
  const report = async () => ({ daemonSets: [{ name: SENSOR, nodeSeconds: { wanted: 1000, ...sums } }] });
  const shares = await checkShares([PERIOD], truthOf([0, 'busy'], [100, 'served']), { report, sweeps: SWEEPS });
  expect(shares.filter(({ failure }) => failure)).toHaveLength(count);
});

test('even with lost messages, unserved time may not be left out so that the served share rises', async () => {
  const nodeSeconds = { wanted: 950, served: 900, starting: 50, exposed: 50 };
  const stack = { report: async () => ({ daemonSets: [{ name: SENSOR, nodeSeconds }] }), sweeps: SWEEPS };
  const [{ failure }] = await checkShares(
    [{ ...PERIOD, messages: 'unreliable' }],
    truthOf([0, 'busy'], [100, 'served']),
    stack,
  );
  expect(failure).toContain('served 94.7 (90.0)');
});

test('an outage of the forwarder must be marked, and nothing else', () => {
  const marked = [{ start: new Date(PERIOD.from).toISOString(), end: new Date(PERIOD.to).toISOString() }];
  const check = (outages, partlyBlindPeriods) => checkOutages([], outages, { partlyBlindPeriods, blindPeriods: [] });
  expect(check([PERIOD], marked)).toEqual([]);
  expect(check([PERIOD], [])).toEqual([expect.stringContaining('is not marked')]);
  expect(check([], marked)).toEqual([expect.stringContaining('though the forwarder was heard')]);
});

const healthy = { story: 'a story', messages: 'prompt', from: 0, to: 60 * MINUTE_MS };
const faulty = { ...healthy, fault: { daemonSet: SENSOR, from: 0, to: 30 * MINUTE_MS, pagedWithinMs: 10 * MINUTE_MS } };
const alert = (opened, resolved, component = SENSOR) => ({
  payload: { component },
  openedAt: opened * MINUTE_MS,
  resolvedAt: resolved && resolved * MINUTE_MS,
});

test.each([
  ['paged though healthy', healthy, [alert(5, 6)]],
  ['paged 0 times', faulty, []],
  ['paged 2 times', faulty, [alert(5, 31), alert(31, 32)]],
  ['paged for another DaemonSet', faulty, [alert(5, 31, 'logging/shipper')]],
  ['paged late', faulty, [alert(11, 31)]],
  ['resolved while the fault lasted', faulty, [alert(5, 29)]],
  ['not resolved in time', faulty, [alert(5, undefined)]],
])('a burst fails as "%s"', (wrong, burst, alerts) => {
  expect(checkPages([burst], alerts)).toEqual([expect.stringContaining(wrong)]);
});

test('one timely page for a fault passes, and the breaker may open only for a fault', () => {
  expect(checkPages([faulty], [alert(10, 30)])).toEqual([]);
  expect(checkBreaker([faulty], [MINUTE_MS])).toEqual([]);
  expect(checkBreaker([healthy], [MINUTE_MS])).toHaveLength(1);
});

test('a fault with a time to be found in is late unless a finding opens within it', () => {
  const fault = { what: 'it fails', daemonSet: SENSOR, from: MINUTE_MS, to: 9 * MINUTE_MS, foundWithinMs: MINUTE_MS };
  const bursts = [{ ...PERIOD, story: 'bad rollout', messages: 'prompt', fault }];

  expect(checkFindings(bursts, [2 * MINUTE_MS])).toEqual([]);
  expect(checkFindings(bursts, [0, 2 * MINUTE_MS + 1])).toEqual([expect.stringMatching(/^found late/)]);
});
