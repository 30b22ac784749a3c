import { expect, test } from '@jest/globals';
import { serviceReportOf } from '../../../lib/availability/report.ts';
import { HOUR_MS } from '../../../lib/base/time.ts';
import { plain } from '../../../lib/cli/colour.ts';
import { csvOf, textOf } from '../../../lib/cli/report/formats.ts';
import { reportPageOf } from '../../../lib/html/report-page.ts';
import { UNRULY } from '../../scan/scans.ts';

/** Four hours, of which the last is blind, with a gap on one node from the second. */
function aReport(node, { nodes = 2, gapMs = HOUR_MS, forwarderOutages } = {}) {
  const censuses = [0, 1, 2, 3].map((hour) => {
    const lost = hour === 2 ? Math.min(gapMs, HOUR_MS) : 0;
    return {
      ...{ version: 2, at: hour * HOUR_MS, from: (hour - 1) * HOUR_MS, recountUntil: 0, everyMs: HOUR_MS },
      ...{ daemonSets: [{ name: 'a/agent', selector: 'gpu=true' }], pools: ['spot'], forwarderOutages },
      rows: [[0, 0, nodes, nodes * HOUR_MS - lost, 0, lost, lost / 2]],
    };
  });
  const end = { at: HOUR_MS + gapMs, ending: 'served' };
  const gaps = [{ id: 'id', daemonSet: 'a/agent', node, rule: null, cause: null, startedAt: HOUR_MS, end }];
  return serviceReportOf({ cluster: 'test', period: { from: 0, to: 4 * HOUR_MS }, now: 9 * HOUR_MS, censuses, gaps });
}

test('the CSV has a row for each total, gap, blind period, pool and scope', () => {
  expect(csvOf(aReport('worker-1')).split('\n').slice(1, 6)).toEqual([
    '"total","test","a/agent",,1970-01-01T00:00:00Z,1970-01-01T04:00:00Z,,,,,0.625,28800,18000,3600,7200,,,0,1800,0,,,,,',
    '"gap","test","a/agent","worker-1",1970-01-01T01:00:00Z,1970-01-01T02:00:00Z,3600,,,"served",,,,,,,,,,,3600,,,,',
    '"blind","test",,,1970-01-01T03:00:00Z,1970-01-01T04:00:00Z,3600,,,,,,,,,,,,,,,,,,',
    '"pool","test","a/agent",,1970-01-01T00:00:00Z,1970-01-01T04:00:00Z,,,,,0.625,28800,18000,3600,7200,,"spot",0,1800,0,,,,,',
    '"scope","test","a/agent",,1970-01-01T00:00:00Z,1970-01-01T04:00:00Z,,,,,,,,,,,,,,,,"gpu=true",0,0,0',
  ]);
});

test.each([
  ['=1+1', `"'=1+1"`],
  ['\t@SUM(A1)', `"' @SUM(A1)"`],
  ['10-1-2', `"'10-1-2"`],
  ['mar-1', `"'mar-1"`],
  ['sept2', `"'sept2"`],
  ['true', `"'true"`],
  ['market-1', '"market-1"'],
  ['a",\n=1', '"a"", =1"'],
])('the node %j stays text in a spreadsheet', (node, cell) => {
  expect(csvOf(aReport(node))).toContain(`"a/agent",${cell},1970`);
});

test('one second in a large fleet does not round to no gap', () => {
  expect(textOf(aReport('worker-1', { nodes: 5000, gapMs: 1000 }), plain)).toMatch(
    /74\.999% +0\.000% +0\.001% +25\.000%/,
  );
});

test('a gap gives its length to the minute, and the part that is inside the period', () => {
  expect(textOf(aReport('worker-1', { gapMs: 71.5 * HOUR_MS }), plain)).toMatch(/2d 23h 30m +3h +a\/agent/);
});

test('a gap does not paint over a blind period', () => {
  expect(reportPageOf(aReport('worker-1', { gapMs: 3 * HOUR_MS }))).toMatch(/<rect class="gap".*<rect class="blind"/s);
});

test('each format shows the time without the forwarder, but for what is blind anyway', () => {
  const report = aReport('worker-1', { forwarderOutages: [{ from: 2 * HOUR_MS, to: 4 * HOUR_MS }] });

  expect(textOf(report, plain)).toMatch(/partly without the forwarder.*T03:00:00Z +1h +Nodes that lived between/s);
  expect(csvOf(report)).toContain('"partly-blind","test",,,1970-01-01T02:00:00Z,1970-01-01T03:00:00Z,3600,');
  expect(reportPageOf(report)).toMatch(/class="partly-blind"\s+x="500.0"\s+width="250.0"/);
});

test('the timeline puts each bar at its time, and the cluster’s text stays text', () => {
  const page = reportPageOf(aReport(UNRULY));

  expect(page).toMatch(/class="gap"\s+x="250.0"\s+width="250.0"/);
  expect(page).toMatch(/class="blind"\s+x="750.0"\s+width="250.0"/);
  expect(page).not.toMatch(/<img|<\/?script/);
  expect(textOf(aReport(UNRULY), plain)).not.toContain('\u001b');
});
