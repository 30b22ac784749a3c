import { expect, test } from '@jest/globals';
import { printable } from '../../lib/base/printable.ts';
import { fleetPageOf } from '../../lib/html/fleet-page.ts';
import { mapDataOf } from '../../lib/html/map-data.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { aNode, aDaemonSet, aStatus, NOW, podsOn } from '../builders/model.ts';
import { anUnrulyScan, aScan, UNRULY } from '../scan/scans.ts';
import { anEksScan } from './eks-scan.ts';
import { complaints, open, page, pageUrl, PHONE, requests, rows, textOf, visit } from './open-page.ts';
import { aTroubledScan } from './troubled-scan.ts';

function scanned(context, read) {
  const scan = { ...read, source: context, target: { context } };
  const report = reportOf(scan);
  return {
    cluster: { label: context },
    status: 1,
    result: { report, target: scan.target, map: mapDataOf(report, scan, { context }) },
  };
}

const ODD = `</template></title>${UNRULY}&rows=#`;
const fleet = fleetPageOf([
  { cluster: { label: `down${ODD}` }, status: 2, error: `cannot reach the cluster\n${ODD}` },
  scanned('prod', anEksScan()),
  scanned(ODD, anUnrulyScan()),
]);

async function choose(name: string) {
  await page
    .locator('#clusters')
    .getByRole('link', { name: printable(name), exact: true })
    .click();
  await page.locator('#grid td').first().waitFor();
}

test.each([true, false])(
  'the summary has every cluster and its findings (JavaScript: %s)',
  async (javaScriptEnabled) => {
    await open(fleet, { javaScriptEnabled });

    expect(await textOf('h1')).toBe(printable(`3 clusters: 0 clean, 2 to look into, 1 could not be read (down${ODD})`));
    expect(await page.locator('#clusters tbody th').allInnerTexts()).toEqual(
      [`down${ODD}`, 'prod', ODD].map(printable),
    );
    expect(await page.innerText('.failure')).toContain(printable(ODD));
    expect(await page.locator('section:has(h2:text-is("prod")) code').first().innerText()).toContain('--context=prod');
    expect(await page.locator('img').count()).toBe(0);
    expect({ complaints, requests }).toEqual({ complaints: [], requests: [pageUrl] });
  },
);

test('each cluster has its own map, which filters, Back and a reload stay in', async () => {
  await open(fleet);
  await choose('prod');
  expect(await page.isVisible('#clusters')).toBe(false);
  await page.fill('#search', 'ingress');
  await page.reload();
  expect(await rows()).toHaveLength(20);
  await page.locator('#daemonsets').getByRole('link', { name: 'security/sensor' }).click();
  expect(await textOf('#details h3')).toContain('security/sensor');
  await page.click('#reset');
  expect(await textOf('#range')).toBe('8 pools, 1000 nodes');
  expect(await textOf('#details')).toContain('--context=prod');

  await page.getByRole('link', { name: 'All clusters' }).click();
  await choose(ODD);
  expect(await rows()).toHaveLength(2);
  expect(await textOf('#details')).toContain("'--context=</template>");
  expect(await page.locator('img').count()).toBe(0);

  for (let step = 0; step < 2; step++) await page.goBack();
  expect(await textOf('#range')).toBe('8 pools, 1000 nodes');
  expect(complaints).toEqual([]);
});

const agent = aDaemonSet('agent', { status: aStatus(1) });
const mixed = fleetPageOf([
  scanned('clean', aScan({ daemonSets: [agent], pods: podsOn([aNode()], agent) }, { now: NOW + 5000 })),
  scanned('warned', aTroubledScan({ gaps: [] })),
  scanned('critical', aTroubledScan()),
  { cluster: { label: 'down' }, status: 2, error: 'cannot reach the cluster' },
]);

test('the summary has the time of its oldest scan, and puts the worst first', async () => {
  await open(mixed);

  expect(await textOf('header')).toContain('As of 2026-03-01T12:00:00Z');
  expect(await page.locator('#clusters tbody th').allInnerTexts()).toEqual(['down', 'critical', 'warned', 'clean']);
  expect(await page.locator('h2').allInnerTexts()).toEqual(['down', 'critical', 'warned']);
});

test('a phone shows every figure of the summary, with its heading', async () => {
  await open(mixed, PHONE);
  const rightEdges = await page.$$eval('#clusters td', (all) => all.map((each) => each.getBoundingClientRect().right));

  expect(Math.max(...rightEdges)).toBeLessThanOrEqual(PHONE.viewport.width);
  expect(await page.locator('#clusters').ariaSnapshot()).toContain('Covered 128 of 130');
});

test("each of a cluster's links stays in that cluster in a new tab", async () => {
  await open(mixed);
  await choose('critical');
  const links = await page.$$eval('#cluster a:not(.cluster)', (all) => all.map(({ href }) => href));
  expect(links.length).toBeGreaterThan(15);
  expect(links.filter((link) => !/[?&]cluster=critical(&|$)/.test(link))).toEqual([]);

  for (const [wanted, section] of [
    ['pool=batch', '#map'],
    ['section=daemonsets', '#daemonsets'],
  ]) {
    await page.close();
    await visit(links.find((link) => link.includes(wanted)));
    expect(await textOf('#cluster > p')).toBe('All clusters / critical');
    expect(await page.locator(`${section}:focus`).count()).toBe(1);
  }
});

test("a finding of the summary leads to its cluster's map, and Back to its link", async () => {
  await open(mixed);
  await page.getByRole('link', { name: 'Show on the map' }).first().click();
  expect(await rows()).toEqual(['general-7', 'general-9']);

  await page.goBack();
  expect(await textOf('#fleet :focus')).toBe('Show on the map');
});
