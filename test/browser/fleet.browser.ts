import { expect, test } from '@jest/globals';
import { printable } from '../../lib/base/printable.ts';
import { fleetPageOf } from '../../lib/html/fleet-page.ts';
import { mapDataOf } from '../../lib/html/map-data.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { anUnrulyScan, UNRULY } from '../scan/scans.ts';
import { anEksScan } from './eks-scan.ts';
import { complaints, open, page, pageUrl, requests, rows, textOf } from './open-page.ts';

function scanned(context, read) {
  const scan = { ...read, source: context, target: { context } };
  const report = reportOf(scan);
  return { cluster: { label: context }, status: 1, result: { report, map: mapDataOf(report, scan, { context }) } };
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
