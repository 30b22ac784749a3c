import { describe, expect, test } from '@jest/globals';
import { printable } from '../../lib/base/printable.ts';
import { MINUTE_MS } from '../../lib/base/time.ts';
import { aDaemonPod, aDaemonSet, aNode, aStatus, NOW } from '../builders/model.ts';
import { anUnrulyScan, aScan, UNRULY } from '../scan/scans.ts';
import { ROOT, run } from '../support/run.ts';
import { aLargeScan, nodeName } from './large-scan.ts';
import { complaints, htmlOf, open, page, pageUrl, requests, rows, textOf } from './open-page.ts';

describe('with 5,000 nodes', () => {
  const large = htmlOf(aLargeScan());

  test('the page loads nothing else, and opens on the worst cell', async () => {
    await open(large);

    expect((await rows()).slice(0, 2)).toEqual([nodeName(4321), nodeName(1001)]);
    expect(await textOf('#range')).toBe('1–100 of 5000 nodes');
    expect(await textOf('#details')).toContain(`${nodeName(4321)} is eligible for kube-system/cni`);
    expect({ complaints, requests }).toEqual({ complaints: [], requests: [pageUrl] });
  });

  test('filters combine, and paging reaches the last match', async () => {
    await open(large);
    await page.selectOption('#daemonset', 'kube-system/log-agent');
    await page.selectOption('#outcome', 'Skipped');
    for (let turn = 0; turn < 4; turn++) await page.click('#next');

    expect(await textOf('#range')).toBe('401–500 of 500 nodes');
    expect(await page.isDisabled('#next')).toBe(true);
    expect(await textOf('#details')).toContain('does not tolerate dedicated=gpu:NoSchedule');

    await page.fill('#search', 'IP-10-0-3-20.');
    expect(await rows()).toEqual([nodeName(770)]);

    await page.fill('#search', 'no such node');
    expect(await textOf('#range')).toBe('No node matches.');
    expect(complaints).toEqual([]);
  });

  test("a finding's link shows all of its nodes, and a click the evidence for one", async () => {
    await open(large);
    await page.locator('details.card', { hasText: 'log-agent on 18 nodes' }).getByRole('link').click();
    expect(await rows()).toHaveLength(18);

    await page.locator('#grid td').last().click();
    expect(await textOf('#details')).toContain('No FailedCreate event');
    expect(await textOf('#details')).toContain(`everynode explain kube-system/log-agent ${nodeName(1019)}`);
  });

  test('the grid is one tab stop, within which the arrow keys move', async () => {
    await open(large);
    await page.focus('#next');
    for (const key of ['Tab', 'ArrowUp', 'ArrowDown', 'ArrowRight']) await page.keyboard.press(key);
    expect(await textOf('#details h3')).toBe(`kube-system/log-agent on ${nodeName(1001)}`);

    await page.keyboard.press('Tab');
    expect(await page.locator('#details :focus').count()).toBe(1);
  });

  test('each outcome has a symbol of its own, and a name for screen readers', async () => {
    await open(large);
    const symbols = await page.locator('.foot .mark').allTextContents();
    const cell = page.getByRole('gridcell', { name: `cni on ${nodeName(4321)}: Critical` });

    expect(new Set(symbols).size).toBe(symbols.length);
    expect(symbols).toHaveLength(7);
    expect(await cell.textContent()).toBe(symbols[0]);
  });

  test('it follows a dark theme, and fits a phone', async () => {
    await open(large, { viewport: { width: 390, height: 800 } });
    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    const light = await background();
    await page.emulateMedia({ colorScheme: 'dark' });

    expect(await background()).not.toBe(light);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  });
});

test('text from the cluster stays text', async () => {
  await open(htmlOf(anUnrulyScan()));

  for (const part of ['header', '#findings', '#grid', '#details', '#daemonsets']) {
    expect(await textOf(part)).toContain(printable(UNRULY));
  }
  expect(await page.locator('img').count()).toBe(0);
  expect(complaints).toEqual([]);
});

test('the policy stops a script that is not ours', async () => {
  await open(htmlOf(aScan({})).replace('</main>', '</main><script>document.title = "ran"</script>'));

  expect(await page.title()).toMatch(/^everynode/);
  expect(complaints).toEqual([expect.stringContaining('Content Security Policy')]);
});

test('Copy puts a command on the clipboard', async () => {
  await open(htmlOf(aScan({})), { permissions: ['clipboard-read', 'clipboard-write'] });
  await page.locator('#details .copy').last().click();
  await page.getByText('Copied').waitFor();

  expect(await page.evaluate('navigator.clipboard.readText()')).toBe('everynode explain kube-system/agent worker-1');
});

test('"Copied" goes back to "Copy"', async () => {
  await open(htmlOf(aScan({})), { permissions: ['clipboard-write'] });
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60 * MINUTE_MS);
  const button = page.locator('#details .copy').last();
  await button.click();
  await page.getByText('Copied').waitFor();
  await page.clock.runFor(MINUTE_MS);

  expect(await button.textContent()).toBe('Copy');
});

test.each([
  { options: { context: 'prod eu', kubeconfig: 'k' }, flags: "--kubeconfig=k '--context=prod eu'" },
  {
    options: { filename: ['a.json', 'b'], config: 's.yaml', now: NOW },
    flags: '--filename=a.json --filename=b --config=s.yaml --now=2026-03-01T12:00:00Z',
  },
])('explain is asked about the same input: $flags', async ({ options, flags }) => {
  await open(htmlOf(aScan({}), options));

  expect(await page.locator('#details code').last().textContent()).toBe(
    `everynode explain kube-system/agent worker-1 ${flags}`,
  );
});

test('a settling fault of a whole DaemonSet is listed, counted and marked on its column', async () => {
  const daemonSet = aDaemonSet('agent', { templateGeneration: 2, status: { ...aStatus(1), updated: 0 } });
  const outdated = aDaemonPod(daemonSet, aNode(), { templateGeneration: 1, createdAt: NOW - 10 * MINUTE_MS });
  await open(htmlOf(aScan({ daemonSets: [daemonSet], pods: [outdated] })));

  expect(await textOf('h1')).toBe('No findings, 1 settling');
  expect(await textOf('#settling')).toContain('rollout-stalled');
  expect(await textOf('#details')).toContain('rollout-stalled');
  expect(await textOf('#daemonsets')).toContain('1 settling');
  expect(await textOf('#grid thead .mark')).toBe('◐');
});

test('a cluster without DaemonSets makes an empty map', async () => {
  await open(htmlOf(aScan({ daemonSets: [] })));

  expect(await textOf('h1')).toBe('No findings');
  expect(complaints).toEqual([]);
});

test("the built package's page works too", async () => {
  const node = (...args) => run([process.execPath, ...args], { cwd: ROOT });
  expect(await node('bin/package/build.ts')).toMatchObject({ status: 0 });
  const dump = 'test/fixtures/clusters/controller-lost-a-node/cluster.json';
  await open((await node('bin/launch.cjs', 'scan', '-f', dump, '-o', 'html')).stdout);
  await page.locator('#grid td').first().press('ArrowDown');

  expect(await textOf('#details h3')).toContain(` on ${(await rows())[1]}`);
  expect(complaints).toEqual([]);
});
