import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { counting, crashing, daemonSet, node, pod, unreadyPod, waiting } from '../builders/objects.ts';
import { freePort, LOOPBACK } from '../lab/ports.ts';
import { Workspace } from '../lab/workspace.ts';
import { ToyApi } from '../serve/toy-api.ts';
import { ROOT } from '../support/run.ts';
import { complaints, page, rows, textOf, visit } from './open-page.ts';

const NAMES = Array.from({ length: 40 }, (_, index) => `worker-${index}`);
const agent = (ready: number) =>
  daemonSet({ template: { priorityClassName: 'system-node-critical' }, status: counting(40, 40, ready) });
let workspace, toy, serve, url;

beforeEach(async () => {
  workspace = new Workspace();
  toy = await new ToyApi().start();
  workspace.onClose(() => toy.stop());
  toy.put(agent(40), ...NAMES.flatMap((name) => [node(name), pod(name)]));

  const kubeconfig = {
    clusters: [{ name: 'toy', cluster: { server: toy.url } }],
    contexts: [{ name: 'toy', context: { cluster: 'toy' } }],
    'current-context': 'toy',
  };
  const port = await freePort();
  url = `http://${LOOPBACK}:${port}/`;
  const command = [
    ...[process.execPath, join(ROOT, 'bin/everynode.ts'), 'serve', `--port=${port}`],
    `--kubeconfig=${workspace.write('kubeconfig', JSON.stringify(kubeconfig))}`,
    `--config=${workspace.write('settings.json', JSON.stringify({ version: 1, cluster: 'toy', grace: { unready: '0s' } }))}`,
  ];
  serve = workspace.service('serve', { command }, async () => (await fetch(`${url}healthz`)).ok);
});
afterEach(() => workspace.close());

const shows = (selector: string, hasText: string) => page.locator(selector, { hasText }).waitFor();

const place = () =>
  page.evaluate(() => ({
    search: document.querySelector('#search').value,
    focused: document.activeElement.title.split(':')[0],
    details: document.querySelector('#details h3').textContent,
    isFirstLoad: window.isFirstLoad,
  }));

test('a page that is left open follows a fault, an outage and a restart, and keeps the reader’s place', async () => {
  await serve.start();
  await visit(url, { viewport: { width: 1280, height: 500 } });
  await shows('h1', 'No findings');
  await page.fill('#search', 'worker-');
  await page.locator('#grid tr', { hasText: 'worker-25' }).locator('td').click();
  await page.evaluate(() => (window.isFirstLoad = true));
  const before = await place();
  expect(before).toMatchObject({ focused: 'ns/agent on worker-25', details: 'ns/agent on worker-25' });
  const scrolled = () => page.evaluate(() => scrollY + document.querySelector('#scroller').scrollTop);
  const scrolledBefore = await scrolled();
  expect(scrolledBefore).toBeGreaterThan(200);

  toy.put(agent(39), unreadyPod('worker-39', { container: crashing() }));
  await shows('h1', '1 critical');
  expect((await rows())[0]).toBe('worker-39');
  expect(await page.title()).toContain('1 critical');
  expect(await place()).toEqual(before);
  expect(Math.abs((await scrolled()) - scrolledBefore)).toBeLessThan(100);
  const card = page.locator('#findings .card', { hasText: 'crash-loop' });
  await card.evaluate((details) => (details.open = false));

  toy.stop();
  await shows('#stale', 'cannot reach the cluster');
  expect(await textOf('#stale')).toMatch(/^\s*Stale: this is the cluster as of 20/);
  expect(await page.title()).toBe('everynode: Stale');
  expect((await page.locator('#stale').boundingBox()).y).toBeGreaterThanOrEqual(0);

  toy.put(agent(38), unreadyPod('worker-7', { container: waiting('ImagePullBackOff') }));
  await toy.start();
  await shows('h1', '2 critical');
  expect(await page.locator('#stale').isVisible()).toBe(false);
  expect(await card.getAttribute('open')).toBeNull();

  await serve.stop();
  await shows('#stale', 'serve does not answer');
  await serve.start();
  await page.locator('#stale').waitFor({ state: 'hidden' });

  expect(await textOf('h1')).toContain('2 critical');
  expect(await place()).toEqual(before);
  expect(complaints.filter((text) => !text.startsWith('Failed to load resource'))).toEqual([]);
});

test('a page that is opened during an outage says why, and then shows the view that its link names', async () => {
  toy.stop();
  await serve.start();
  await visit(`${url}#map?search=worker-12`);
  await shows('#stale', 'cannot reach the cluster');

  await toy.start();

  await shows('#range', '1 node');
  expect(await rows()).toEqual(['worker-12']);
});
