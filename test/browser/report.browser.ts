import { expect, test } from '@jest/globals';
import { serviceReportOf } from '../../lib/availability/report.ts';
import { HOUR_MS } from '../../lib/base/time.ts';
import { fleetReportPageOf } from '../../lib/html/fleet-report-page.ts';
import { reportPageOf } from '../../lib/html/report-page.ts';
import { open, page, PHONE } from './open-page.ts';

/** A4 less the page's margins, at 96 pixels an inch. */
const A4_WIDTH = 688;

const daemonSet = 'amazon-cloudwatch/cloudwatch-agent-windows-container-insights';
const selector = 'kubernetes.io/os=linux,eks.amazonaws.com/compute-type notin (fargate,auto,hybrid)';
const censuses = [0, 1, 2, 3].map((hour) => ({
  ...{ version: 2, at: hour * HOUR_MS, from: (hour - 1) * HOUR_MS, recountUntil: 0, everyMs: HOUR_MS },
  ...{ daemonSets: [{ name: daemonSet, selector }], pools: ['general-purpose-20260114093012345600000001'] },
  rows: [[0, 0, 5000, 4000 * HOUR_MS, 0, 1000 * HOUR_MS, 900 * HOUR_MS, 9000]],
}));
const gap = {
  ...{ id: 'id', daemonSet, node: 'ip-100-100-123-234.ap-southeast-2.compute.internal' },
  ...{
    rule: 'unscheduled',
    cause: 'insufficient-resources',
    startedAt: 0,
    end: { at: 71.5 * HOUR_MS, ending: 'removed' },
  },
};

const period = { from: 0, to: 30 * HOUR_MS };
const report = serviceReportOf({ cluster: 'prod', period, now: 99 * HOUR_MS, censuses, gaps: [gap] });

test('on A4 the service report keeps every column, with names as long as those of EKS', async () => {
  await open(reportPageOf(report), { viewport: { width: A4_WIDTH, height: 1000 } });
  await page.emulateMedia({ media: 'print' });

  const rightEdges = await page
    .locator('table')
    .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().right));

  expect(rightEdges).toHaveLength(5);
  expect(Math.max(...rightEdges)).toBeLessThanOrEqual(A4_WIDTH);
});

test('the report of several clusters has its period, puts the worst first, and fits a phone', async () => {
  const daemonSets = report.daemonSets.map((each) => ({ ...each, nodeSeconds: { ...each.nodeSeconds, served: 0 } }));
  const outcomes = [
    { cluster: { label: 'better' }, result: report },
    { cluster: { label: 'worse' }, result: { ...report, daemonSets } },
    { cluster: { label: 'down' }, error: 'cannot reach AWS' },
  ];
  await open(fleetReportPageOf(outcomes), PHONE);
  const summary = page.locator('table').first();
  const rightEdges = await summary
    .locator('td')
    .evaluateAll((all) => all.map((td) => td.getBoundingClientRect().right));

  expect(await page.innerText('h1 + p')).toBe(`From ${report.from} to ${report.to}`);
  expect(await summary.locator('td:first-child').allInnerTexts()).toEqual(['down', 'worse', 'better']);
  expect(Math.max(...rightEdges)).toBeLessThanOrEqual(PHONE.viewport.width);
});
