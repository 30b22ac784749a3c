import { expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS } from '../../../lib/base/time.ts';
import { escalate } from '../../../lib/findings/lifecycle.ts';
import { findingFormat, findingKey } from '../../../lib/findings/record.ts';
import { Collection } from '../../../lib/store/collection.ts';
import { ROUTING_KEY, TEAM_KEY } from '../../lab/pagerduty.ts';
import { fitsPublishedSchema } from '../../package/published-schema.ts';
import { impose } from '../../pipeline/world.ts';
import { aFinding, onNodes, open, resolve } from '../slack/findings.ts';
import { PagerWorld } from './world.ts';

const start = (pagerduty = {}, settings = {}) =>
  PagerWorld.start({ pagerduty: { secret: 'pagerduty', waitFor: '0s', ...pagerduty }, ...settings });

async function after(change, world, findings) {
  await change(world, findings);
  await world.pass(MINUTE_MS);
}

async function giveUp(world, [{ id }]) {
  await new Collection(world.table, findingFormat).update(findingKey(id), (it) => escalate(it, 'no remedy', world.now));
  world.tick();
}

const tickOnly = (world) => world.tick();
const severitiesOf = (alerts) => alerts.map(({ payload }) => payload.severity);

test('a fault on 40 nodes is one alert until the last is resolved, whatever comes again or out of order', async () => {
  const world = await start();
  const findings = onNodes(40);
  async function replay() {
    for (const message of world.received.toReversed()) await world.deliver(message);
    await world.pass(MINUTE_MS);
  }

  await after(open, world, findings);
  await replay();
  await after(resolve, world, findings.slice(1));
  expect(world.pagerDuty.open).toMatchObject([
    { payload: { summary: 'test: unready/crash-loop, kube-system/agent on 40 nodes' } },
  ]);

  await after(resolve, world, findings);
  await replay();
  expect(world.pagerDuty.alerts).toMatchObject([{ isOpen: false }]);
  expect(world.pagerDuty.calls).toHaveLength(2);

  await after(open, world, findings);
  expect(world.pagerDuty.alerts).toMatchObject([{ isOpen: false }, { isOpen: true }]);
});

test('an incident that turns critical alerts anew, once', async () => {
  const world = await start();

  for (const severity of ['warning', 'critical', 'warning', 'critical'])
    await after(open, world, [aFinding({ severity })]);

  expect(severitiesOf(world.pagerDuty.alerts)).toEqual(['warning', 'critical']);
  expect(severitiesOf(world.pagerDuty.open)).toEqual(['critical']);
  await after(resolve, world, [aFinding()]);
  expect(world.pagerDuty.open).toEqual([]);
});

test('a remedy gets its time first, unless the finding is escalated', async () => {
  const world = await start({ waitFor: '5m' });
  const [cured, hopeless, lasting] = ['a', 'b', 'c'].map((name) => [aFinding({ daemonSet: `apps/${name}` })]);
  const paged = () => world.pagerDuty.alerts.map(({ payload }) => payload.component);

  await after(open, world, [...cured, ...hopeless, ...lasting]);
  await after(resolve, world, cured);
  await after(giveUp, world, hopeless);
  expect(paged()).toEqual(['apps/b']);
  await world.pass(3 * MINUTE_MS);
  expect(paged()).toEqual(['apps/b', 'apps/c']);
});

test('a fault that changes its cause back and forth is not called resolved, and pages once for each cause', async () => {
  const world = await start();

  for (const cause of ['crash-loop', 'not-ready', 'crash-loop', 'not-ready'])
    await after(open, world, [aFinding({ cause })]);

  expect(world.pagerDuty.alerts).toMatchObject([{ isOpen: true }, { isOpen: true }]);
  await after(resolve, world, [aFinding()]);
  expect(world.pagerDuty.open).toEqual([]);
});

test('an alert outlasts a fall to a severity that is muted, but not a fall to info', async () => {
  const world = await start({ routes: [{ severities: ['warning'], mute: true }] });

  for (const severity of ['critical', 'warning', 'critical', 'warning'])
    await after(open, world, [aFinding({ severity })]);

  expect(world.pagerDuty.alerts).toMatchObject([{ isOpen: true }]);
  await after(open, world, [aFinding({ severity: 'info' })]);
  expect(world.pagerDuty.open).toEqual([]);
});

test('a pod that has only its proof to come wakes nobody, unless its finding is escalated', async () => {
  const world = await start({ waitFor: '5m' });
  const findings = [aFinding()];
  await after(open, world, findings);
  await resolve(world, findings, { kind: 'proving', because: 'it is Ready', provenAt: world.now + HOUR_MS });
  await world.pass(10 * MINUTE_MS);
  expect(world.pagerDuty.alerts).toEqual([]);

  await after(giveUp, world, findings);
  expect(world.pagerDuty.open).toHaveLength(1);
});

test('routes mute and choose the team, and info is sent only where a route names it', async () => {
  const routes = [
    { namespaces: ['sandbox'], mute: true },
    { namespaces: ['logging'], team: 'logging' },
    { namespaces: ['storage'], team: 'not-in-the-secret' },
    { namespaces: ['curious'], severities: ['info'] },
  ];
  const world = await start({ routes });

  await after(open, world, [
    ...['sandbox/a', 'logging/a', 'storage/a'].map((daemonSet) => aFinding({ daemonSet })),
    ...['apps/a', 'curious/a'].map((daemonSet) => aFinding({ daemonSet, severity: 'info' })),
  ]);

  expect(Object.fromEntries(world.pagerDuty.open.map((it) => [it.payload.component, it.routing_key]))).toEqual({
    'logging/a': TEAM_KEY,
    'storage/a': ROUTING_KEY,
    'curious/a': ROUTING_KEY,
  });
});

test('a silence holds back new alerts until it ends, and neither ends an alert nor keeps it open', async () => {
  const world = await start();
  const [early, late] = ['apps/early', 'apps/late'].map((daemonSet) => [aFinding({ daemonSet })]);
  await after(open, world, early);
  await impose(world, { kind: 'silence', until: world.now + HOUR_MS });

  await after(open, world, late);
  expect(world.pagerDuty.alerts).toMatchObject([{ isOpen: true }]);
  await after(resolve, world, early);
  await world.pass(HOUR_MS);
  expect(world.pagerDuty.open).toEqual([]);
  await after(tickOnly, world);
  expect(world.pagerDuty.open).toMatchObject([{ payload: { component: 'apps/late' } }]);
});

test('a tick that finds the timer lost pages at once, and relies on no further message', async () => {
  const world = await start();
  await open(world, [aFinding()]);
  await world.pass(0);
  world.queued.length = 0;
  await world.pass(5 * MINUTE_MS);
  expect(world.pagerDuty.open).toEqual([]);

  world.tick();
  await world.pass(0);

  expect(world.pagerDuty.open).toHaveLength(1);
});

test('a trigger whose answer was lost is resolved all the same', async () => {
  const world = await start();
  world.pagerDuty.losesAnswers = true;
  await after(open, world, [aFinding()]);
  expect(world.pagerDuty.open).toHaveLength(1);

  await resolve(world, [aFinding()]);
  world.pagerDuty.losesAnswers = false;
  await world.pass(5 * MINUTE_MS);

  expect(world.pagerDuty.alerts).toMatchObject([{ isOpen: false }]);
});

test('an outage delays no other notifier, and afterwards what is open is paged and what has ended is resolved', async () => {
  const world = await start({}, { incidentEvents: {} });
  const [before, during] = ['apps/before', 'apps/during'].map((daemonSet) => [aFinding({ daemonSet })]);
  await after(open, world, before);

  world.pagerDuty.outage = 503;
  await after(resolve, world, before);
  await after(open, world, during);
  expect(world.eventTypes()).toEqual(['Incident Opened', 'Incident Resolved', 'Incident Opened']);
  await world.pass(HOUR_MS);
  world.pagerDuty.outage = undefined;
  await world.pass(3 * MINUTE_MS);

  expect(world.pagerDuty.open).toMatchObject([{ payload: { component: 'apps/during' } }]);
  expect(world.failures).toEqual([]);
});

test('more incidents than the rate limit allows all arrive', async () => {
  const world = await start();

  await open(
    world,
    Array.from({ length: 130 }, (_, index) => aFinding({ daemonSet: `apps/agent-${index}` })),
  );
  await world.pass(5 * MINUTE_MS);

  expect(world.pagerDuty.calls.map(({ status }) => status)).toContain(429);
  expect(world.pagerDuty.open).toHaveLength(130);
});

test('a refused event keeps failing without another call, until the key is corrected', async () => {
  const world = await start();
  world.secret = { routingKey: 'c'.repeat(32) };
  await after(open, world, [aFinding()]);
  await after(tickOnly, world);
  expect(world.pagerDuty.calls).toMatchObject([{ status: 400 }]);
  expect(world.failures).toEqual([expect.stringContaining('HTTP 400'), expect.stringContaining('HTTP 400')]);

  world.secret = { routingKey: ROUTING_KEY };
  await after(tickOnly, world);
  expect(world.pagerDuty.open).toHaveLength(1);
});

test('the bus hears the life of an incident, through an outage, in events that fit the published schema', async () => {
  const world = await PagerWorld.start({ incidentEvents: {} });
  const findings = onNodes(3);

  await after(open, world, findings.slice(0, 2));
  await after(open, world, findings);
  await after(giveUp, world, findings);
  world.busIsDown = true;
  await after(resolve, world, findings);
  world.busIsDown = false;
  await world.pass(5 * MINUTE_MS);

  expect(
    world.events.map(({ 'detail-type': type, detail }) => [type, detail.revision, detail.incident.nodeCount]),
  ).toEqual([
    ['Incident Opened', 1, 2],
    ['Incident Changed', 2, 3],
    ['Incident Escalated', 3, 3],
    ['Incident Resolved', 4, 3],
  ]);
  expect(new Set(world.events.map(({ detail }) => detail.incident.id)).size).toBe(1);
  expect(world.events.filter((event) => !fitsPublishedSchema(event))).toEqual([]);
});

test('the end of an incident says what else its leading finding has been', async () => {
  const world = await PagerWorld.start({ incidentEvents: {} });
  const [first, second] = onNodes(2);
  const [worse, milder] = [
    { ...first, severity: 'critical' },
    { ...second, severity: 'warning' },
  ];

  await after(open, world, [worse, milder]);
  await after(resolve, world, [worse]);
  await after(resolve, world, [milder]);
  await world.pass(5 * MINUTE_MS);

  expect(
    world.events.map(({ 'detail-type': type, detail }) => [type, detail.finding.severity, detail.earlier]),
  ).toEqual([
    ['Incident Opened', 'critical', undefined],
    ['Incident Changed', 'warning', undefined],
    ['Incident Resolved', 'warning', [`${first.rule}/${first.cause}/critical`]],
  ]);
  expect(world.events.filter((event) => !fitsPublishedSchema(event))).toEqual([]);
});
