// Importing this gives a test file a browser, and closes each test's page.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, afterEach, beforeAll } from '@jest/globals';
import { pageOf } from '../../lib/html/scan-page.ts';
import { reportOf } from '../../lib/scan/report.ts';
import { launchChromium } from './chromium.ts';

const PATIENCE_MS = 120_000;
const folder = mkdtempSync(join(tmpdir(), 'everynode-page-'));
const file = join(folder, 'report.html');
let browser;

export const pageUrl = pathToFileURL(file).href;
export const PHONE = { viewport: { width: 390, height: 800 }, hasTouch: true };
export let page, complaints, requests;

export const htmlOf = (scan, options = {}) => pageOf(reportOf(scan), scan, options);

export async function open(html: string, options = {}) {
  writeFileSync(file, html);
  await visit(pageUrl, options);
}

export async function visit(url: string, options = {}) {
  page = await browser.newPage(options);
  page.setDefaultTimeout(PATIENCE_MS);
  [complaints, requests] = [[], []];
  page.on('console', (message) => complaints.push(message.text()));
  page.on('pageerror', (error) => complaints.push(error.message));
  page.on('request', (request) => requests.push(request.url()));
  await page.goto(url);
}

export const rows = () => page.locator('#grid tbody th div > :first-child').allTextContents();
export const textOf = (selector: string) => page.locator(selector).textContent();

beforeAll(async () => {
  browser = await launchChromium();
});
afterEach(() => page?.close());
afterAll(async () => {
  await browser?.close();
  rmSync(folder, { recursive: true });
});
