import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { drillIn, drillObjectsIn } from '../doctor/drilling.ts';
import { startAlertmanager } from '../lab/alertmanager.ts';
import { eventually, startLab, type Lab } from '../lab/index.ts';
import { ROUTING_KEY } from '../lab/pagerduty.ts';
import { Workspace } from '../lab/workspace.ts';
import { BRIEF_GRACES, misscheduledPods } from './faults.ts';

const workspace = new Workspace();
let lab: Lab;
let alertmanager;

beforeAll(async () => {
  alertmanager = await startAlertmanager(workspace);
  const atOnce = { waitFor: '0s', gatherFor: '1s' };
  const settings = {
    // On a busy machine the controller can take seconds over its first pods, and that fault would name the alert.
    grace: { ...BRIEF_GRACES, missing: '1m', unscheduled: '1m' },
    pagerduty: { secret: 'pagerduty', ...atOnce },
    alertmanager: { urls: [alertmanager.url], ...atOnce },
    incidentEvents: { gatherFor: '1s' },
  };
  lab = await startLab({ nodes: [], settings, secrets: { pagerduty: JSON.stringify({ routingKey: ROUTING_KEY }) } });
});
afterAll(() => Promise.all([lab?.stop(), workspace.close()]));

const alertsOnce = (what, isSo) =>
  eventually(what, async () => {
    const alerts = await alertmanager.alerts();
    if (isSo(alerts)) return alerts;
    throw new Error(JSON.stringify([alerts, lab.lambda('alertmanager').logs]));
  });

test('a fault on many nodes is one alert until it is fixed, and an outage of PagerDuty delays only PagerDuty', async () => {
  const { cluster, pagerDuty } = lab;
  pagerDuty.outage = 503;
  const { pods } = await misscheduledPods(cluster, 'proxy', 4);

  const [first, ...others] = await alertsOnce('Alertmanager has the alert', (alerts) =>
    alerts.some(({ annotations }) => annotations.summary.includes('default/proxy on 4 nodes')),
  );
  expect(others).toEqual([]);
  expect(first.labels).toMatchObject({
    cluster: 'lab',
    rule: 'misscheduled',
    namespace: 'default',
    daemonset: 'proxy',
  });
  await eventually('PagerDuty has been tried', () => pagerDuty.calls.length > 0);
  pagerDuty.outage = undefined;

  await lab.fireSchedules();
  const renewed = await alertsOnce('a sweep renews it', (alerts) => alerts[0]?.endsAt > first.endsAt);
  expect(renewed).toMatchObject([{ fingerprint: first.fingerprint, startsAt: first.startsAt }]);
  await eventually('PagerDuty has the alert', () => pagerDuty.open.length > 0);

  await cluster.kubectl('delete', 'pod', '--wait=false', ...pods.map(({ metadata }) => metadata.name));
  await alertsOnce('Alertmanager drops it', (alerts) => alerts.length === 0);
  await eventually('PagerDuty has nothing open', () => pagerDuty.open.length === 0);
  expect(pagerDuty.alerts).toHaveLength(1);
  await eventually('the bus hears of the end', async () =>
    (await lab.events()).some((event) => event['detail-type'] === 'Incident Resolved'),
  );
});

test('in observe mode, a drill reaches each pager, says what it would have fixed, and leaves no alert open', async () => {
  await lab.cluster.nodes.add('calm');

  const { status, hops, troubles, checks } = await drillIn(lab);

  expect(troubles).toEqual({});
  expect(status).toBe(0);
  const pagers = ['pagerduty', 'alertmanager', 'incidents'].flatMap((pager) => [pager, `${pager}-end`]);
  expect(hops.toSorted()).toEqual(
    ['pod', 'forwarder', 'finding', 'fix', 'recovery', 'cleanup', 'alarm', ...pagers].sort(),
  );
  expect(checks.find(({ name }) => name === 'fix').details[0]).toMatch(
    /would ask to delete everynode.drill-.* on calm/,
  );
  expect(lab.pagerDuty.alerts.at(-1)).toMatchObject({ isOpen: false });
  expect(JSON.stringify(lab.pagerDuty.alerts.at(-1))).toContain('lab: DRILL: ');
  expect(JSON.stringify(await alertmanager.alerts())).not.toContain('DRILL');
  expect(await drillObjectsIn(lab)).toEqual([]);
});
