import { describe, expect, test } from '@jest/globals';
import { anEksScan, eksName, HELD, JUST_JOINED } from './eks-scan.ts';
import { complaints, htmlOf, open, page, PHONE, rows, textOf } from './open-page.ts';

const eks = htmlOf(anEksScan());
const BATCH = 'does not tolerate dedicated=batch:NoSchedule';
const PAYMENTS = 'does not tolerate dedicated=payments:NoSchedule';

const cell = (name: string) => page.getByRole('gridcell', { name: `${name}:` });
const focusedCell = () => page.evaluate(() => document.activeElement.title.split(':')[0]);
const showOnMap = (finding: string) => page.locator('details.card', { hasText: finding }).getByRole('link').click();

describe('pools', () => {
  test('the page opens with pools, and says which a DaemonSet skips and why', async () => {
    await open(eks);
    expect(await textOf('#range')).toBe('8 pools, 1000 nodes');
    const letter = await page.locator('#skips li', { hasText: PAYMENTS }).locator('.mark').textContent();
    expect(await cell('security/sensor on payments').textContent()).toContain(letter);
    expect(await cell('logging/fluent-bit on general-spot').textContent()).toBe('✓▲3');
    // One held node does not hide that the rest of its pool is skipped.
    expect(await cell('security/sensor on batch').getAttribute('class')).toBe('skipped');

    await cell('security/sensor on general').click();
    const skipped = await page.locator('#skipped-pools li').allInnerTexts();
    expect(skipped).toEqual(expect.arrayContaining([`payments\n${PAYMENTS}`, `139 nodes of batch\n${BATCH}`]));
    expect(complaints).toEqual([]);
  });

  test("Enter opens a pool's nodes, and stays with its DaemonSet", async () => {
    await open(eks);
    await cell('security/sensor on system').press('Enter');

    expect(await rows()).toHaveLength(12);
    expect(await focusedCell()).toMatch(/^security\/sensor on ip-/);
  });

  test('the reason for a skip filters, and includes skips that are findings', async () => {
    await open(eks);
    await page.selectOption('#skip', PAYMENTS);

    expect(await rows()).toEqual(['payments']);
    expect(await page.locator('#grid td:not(.unmatched)').count()).toBe(1);
  });

  test("each of the table's skip counts is the map's", async () => {
    await open(eks);
    const links = await page.locator('.skips a').all();
    expect(links.length).toBeGreaterThan(3);

    for (const link of links) {
      await link.click();
      expect(await textOf('#range')).toContain(`, ${parseInt(await link.textContent())} matching node`);
    }
  });

  test('a held node is uncovered only for the DaemonSets that belong on it', async () => {
    await open(eks);
    await page.fill('#search', eksName(HELD));
    const markOf = (daemonSet: string) => cell(`${daemonSet} on ${eksName(HELD)}`).getAttribute('class');

    expect(await markOf('logging/fluent-bit')).toBe('uncovered');
    expect(await markOf('kube-system/aws-node')).toBe('uncovered');
    expect(await markOf('kube-system/nvidia-device-plugin')).toBe('skipped');
    expect(await markOf('security/sensor')).toBe('skipped');
  });
});

describe('finding the way back', () => {
  const state = async () => [await page.inputValue('#daemonset'), await page.inputValue('#pool'), await rows()];

  test('Back restores the filters and the map together, also from another page', async () => {
    await open(eks);
    await page.selectOption('#pool', 'system');
    const before = await state();
    await showOnMap('fluent-bit on 3 nodes');
    expect(await rows()).toHaveLength(3);

    await page.goBack();
    expect(await state()).toEqual(before);

    await page.getByRole('link', { name: 'Findings' }).click();
    await page.goto('about:blank');
    await page.goBack();
    expect(await state()).toEqual(before);
  });

  test('Back and Forward return the selection and the focus to where they were', async () => {
    await open(eks);
    await cell('security/sensor on system').press('Enter');
    await page.keyboard.press('ArrowDown');
    const node = await focusedCell();

    await page.goBack();
    expect([await focusedCell(), await textOf('#details h3')]).toEqual(Array(2).fill('security/sensor on system'));
    await page.goForward();
    expect(await focusedCell()).toBe(node);

    await showOnMap('fluent-bit on 3 nodes');
    await page.goBack();
    expect(await textOf(':focus')).toBe('Show on the map');
  });

  test('a node that leftover filters hide is offered, and Reset clears them', async () => {
    await open(eks);
    await showOnMap('fluent-bit on 3 nodes');
    await page.fill('#search', eksName(5));
    expect(await textOf('#range')).toContain('The search finds 1 node, which the other filters hide.');

    await page.getByRole('link', { name: 'Show it' }).click();
    expect(await rows()).toEqual([eksName(5)]);

    await page.click('#reset');
    expect(await textOf('#range')).toBe('8 pools, 1000 nodes');
  });

  test('a link to a pool that has gone shows its filter', async () => {
    await open(eks);
    await page.goto(`${page.url()}#map?pool=retired&page=x`);

    expect(await state()).toEqual(['', 'retired', []]);
    expect(complaints).toEqual([]);
  });

  test('the last page keeps the focus', async () => {
    await open(eks);
    await page.selectOption('#pool', 'batch');
    await page.focus('#next');
    for (const key of ['Enter', 'Enter']) await page.keyboard.press(key);

    expect(await textOf('#range')).toBe('101–140 of 140 nodes');
    expect(await textOf(':focus')).toBe('Next');
  });
});

describe('other media', () => {
  const overflowing = (selector: string) =>
    page.$$eval(selector, (all) =>
      all
        .filter((each) => each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1)
        .map((each) => each.textContent.slice(0, 80)),
    );

  test('on a phone the first screen has the worst finding and its command', async () => {
    await open(eks, PHONE);
    const { y, height } = await page.locator('#findings code').first().boundingBox();

    expect(y + height).toBeLessThan(PHONE.viewport.height);
  });

  test('on a phone a tap or a key leaves both the cell and its panel in sight', async () => {
    const isInSight = (selector: string) =>
      page.$eval(selector, (each) => {
        const { x, y, width, height } = each.getBoundingClientRect();
        return each.contains(document.elementFromPoint(x + width / 2, y + height / 2));
      });
    const inSight = async () => [await isInSight('#grid [aria-selected]'), await isInSight('#details h3')];
    await open(eks, PHONE);
    await page.selectOption('#pool', 'batch');
    await page.locator('#scroller').evaluate((scroller) => scroller.scrollIntoView());

    await page.locator('#grid tbody tr:nth-child(2) td').first().tap();
    expect(await textOf('#details h3')).toContain((await rows())[1]);
    expect(await inSight()).toEqual([true, true]);

    await page.keyboard.press('PageDown');
    expect(await inSight()).toEqual([true, true]);
  });

  test('no name is cut at 390 px', async () => {
    await open(eks, { viewport: { width: 390, height: 800 } });
    await page.selectOption('#pool', 'system');

    expect(await textOf('#grid thead')).toContain('opentelemetry-collector-agent-traces');
    expect(await overflowing('#grid th, #grid th div, #grid thead a, #daemonsets .card')).toEqual([]);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  });

  test('print clips nothing, and includes closed cards', async () => {
    await open(eks, { viewport: { width: 700, height: 900 } });
    await page.selectOption('#rows', 'Nodes');
    await page.emulateMedia({ media: 'print' });

    expect(await overflowing('#scroller, .card')).toEqual([]);
    expect(await page.innerText('#settling')).toContain(`${eksName(JUST_JOINED)} is eligible for`);
  });

  test('without JavaScript there is no dead control, and the findings come first', async () => {
    await open(eks, { javaScriptEnabled: false });

    expect(await page.locator(':is(input, select, button, a[href^="#map"]):visible').count()).toBe(0);
    expect(await page.locator('main > section:visible').first().getAttribute('id')).toBe('findings');
    expect(await page.innerText('#daemonsets')).toContain(
      '(pool gpu-inference): does not tolerate nvidia.com/gpu=true',
    );
  });
});
