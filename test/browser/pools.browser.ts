import { describe, expect, test } from '@jest/globals';
import { anEksScan, eksName, HELD, instanceOf, ipOf, JUST_JOINED } from './eks-scan.ts';
import { complaints, htmlOf, open, page, rows, textOf } from './open-page.ts';

const eks = htmlOf(anEksScan());
const BATCH = 'does not tolerate dedicated=batch:NoSchedule';
const PAYMENTS = 'does not tolerate dedicated=payments:NoSchedule';

const cell = (name: string) => page.getByRole('gridcell', { name: `${name}:` });
const showOnMap = (finding: string) => page.locator('details', { hasText: finding }).getByRole('link').click();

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
    expect(skipped).toEqual(expect.arrayContaining([`payments\n${PAYMENTS}`, `138 nodes of batch\n${BATCH}`]));
    expect(complaints).toEqual([]);
  });

  test("Enter opens a pool's nodes, and keeps the focus in the map", async () => {
    await open(eks);
    await cell('security/sensor on system').press('Enter');

    expect(await rows()).toHaveLength(12);
    expect(await page.locator('#grid td:focus').count()).toBe(1);
  });

  test('the reason for a skip filters, and includes skips that are findings', async () => {
    await open(eks);
    await page.selectOption('#skip', PAYMENTS);

    expect(await rows()).toEqual(['payments']);
    expect(await page.locator('#grid td:not(.unmatched)').count()).toBe(1);
  });

  test('a search finds a pool, an instance ID and a whole IP', async () => {
    await open(eks);
    const found = (text: string) => page.fill('#search', text).then(rows);

    expect(await found('ingress')).toHaveLength(20);
    expect(await found(` ${instanceOf(812)} `)).toEqual([eksName(812)]);
    expect(await found(ipOf(2))).toEqual([eksName(2)]);
    expect(await found('')).toHaveLength(8);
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
    expect(await page.locator('main > :visible').first().getAttribute('id')).toBe('findings');
    expect(await page.innerText('#daemonsets')).toContain(
      '(pool gpu-inference): does not tolerate nvidia.com/gpu=true',
    );
  });
});
