import { describe, expect, test } from '@jest/globals';
import { reportOf } from '../../lib/scan/report.ts';
import { anEksScan } from './eks-scan.ts';
import { complaints, htmlOf, open, page, rows, textOf } from './open-page.ts';
import { aTroubledScan, REQUIRES_SENSOR } from './troubled-scan.ts';

const scan = aTroubledScan();
const troubled = htmlOf(scan);
const [worst] = reportOf(scan).findings;

const cell = (name: string) => page.getByRole('gridcell', { name: `${name}:` });
const commandsIn = (selector: string) => page.locator(`${selector} code:visible`).allTextContents();
const legend = () => page.locator('#legend li').allTextContents();

describe('the panel', () => {
  test("of a pool gives the worst finding's nodes, cause and command, and folds a milder one", async () => {
    await open(troubled);

    expect(await textOf('#details h3')).toBe('kube-system/cni on general');
    expect(await page.innerText('#details')).toMatch(
      /Critical missing\/controller-stale on 2 nodes\s+general-7, general-9/,
    );
    expect(await commandsIn('#details')).toEqual([worst.nextStep.command, 'everynode explain kube-system/cni']);

    await page.locator('#details summary', { hasText: 'status-drift' }).click();
    expect(await commandsIn('#details')).toHaveLength(3);
    await page.locator('#details').getByRole('link', { name: '2 nodes' }).click();
    expect(await rows()).toEqual(['general-7', 'general-9']);
    expect(complaints).toEqual([]);
  });

  test('leads with the finding that a filter asks for', async () => {
    await open(troubled);
    await page.selectOption('#outcome', 'hold-overdue/unfinished');

    expect((await commandsIn('#details'))[0]).toBe('everynode undrain batch-2');
  });
});

test.each(['#details', '#findings > :nth-child(2)'])(
  'a finding leads with what, why and one command, and folds the rest (%s)',
  async (selector) => {
    await open(troubled);
    const [why, ...rest] = worst.evidence;
    const shown = await page.innerText(selector);

    for (const line of [worst.summary, why, worst.nextStep.command]) expect(shown).toContain(line);
    for (const line of [...rest, worst.nextStep.advice]) expect(shown).not.toContain(line);

    await page.locator(`${selector} .more summary`).first().press('Enter');
    for (const line of [...rest, worst.nextStep.advice]) expect(await page.innerText(selector)).toContain(line);
  },
);

test('a change that is right only in some cases is folded with its advice, and explain leads', async () => {
  const eks = anEksScan();
  const { node, nextStep } = reportOf(eks).findings.find(({ rule }) => rule === 'excluded');
  await open(htmlOf(eks));
  await cell('security/sensor on payments').click();
  expect((await commandsIn('#details'))[0]).toBe(`everynode explain security/sensor ${node}`);
  expect(await commandsIn('main')).not.toContain(nextStep.command);

  await page.locator('#details .more summary').click();
  expect(await page.locator('#details .more > :is(p, .command)').allTextContents()).toEqual([
    `Next: ${nextStep.advice}`,
    `${nextStep.command}Copy`,
  ]);
});

test("the page of a dump says what to put in place of its commands' context", async () => {
  await open(htmlOf({ ...scan, target: { filename: ['cluster.json'] } }));

  expect((await commandsIn('#details'))[0]).toContain('--context=CONTEXT');
  expect(await textOf('header')).toContain("replace CONTEXT with this cluster's context");
});

test('a taint finds the nodes that have a second taint too', async () => {
  await open(troubled);
  await page.selectOption('#skip', 'does not tolerate dedicated=payments:NoSchedule');
  expect(await textOf('#range')).toBe('1 pool, 60 matching nodes');
  expect(await page.locator('#skipped-pools strong').allTextContents()).toEqual(['payments', '12 nodes of payments']);

  await page.selectOption('#skip', 'does not tolerate compliance=pci:NoSchedule');
  expect(await textOf('#range')).toBe('1 pool, 12 matching nodes');

  for (const list of ['#daemonsets', '#details']) {
    await page.locator(list).getByRole('link', { name: '48 nodes' }).click();
    expect(await textOf('#range')).toMatch(/\b48 (matching )?nodes$/);
  }
});

describe('a fault without a cell of its own', () => {
  test('an absent DaemonSet has a column, which is marked where it is required', async () => {
    await open(htmlOf(aTroubledScan({ gaps: [], settings: REQUIRES_SENSOR })));

    expect(await textOf('#grid thead th:nth-child(2)')).toBe('security/sensor✕');
    expect(await cell('security/sensor on payments').textContent()).toBe('✕');
    expect(await cell('security/sensor on general').textContent()).toBe('–');
    expect(await textOf('#details h3')).toBe('security/sensor on payments');
    expect(await commandsIn('#details')).toContain('kubectl -n security get daemonsets');

    await page.locator('#findings .card', { hasText: 'absent/not-found' }).getByRole('link').click();
    expect(await page.inputValue('#daemonset')).toBe('security/sensor');
    expect(complaints).toEqual([]);
  });

  test('the map opens on an absent DaemonSet that no node requires', async () => {
    await open(htmlOf(aTroubledScan({ gaps: [], settings: { criticalDaemonSets: ['security/sensor'] } })));

    expect(await page.innerText('#details')).toContain('Warning absent/not-found of the whole DaemonSet');
  });

  test('an unfinished drain marks its pool and its node, which comes first', async () => {
    await open(troubled);
    const marked = page.locator('#grid tbody th', { has: page.getByRole('img', { name: 'hold-overdue/unfinished' }) });
    expect(await marked.allTextContents()).toEqual(['batch5 nodes▲1']);

    await page.selectOption('#pool', 'batch');
    expect(await marked.allTextContents()).toEqual(['batch-2▲']);
    expect((await rows())[0]).toBe('batch-2');
    expect((await commandsIn('#details'))[0]).toBe('everynode undrain batch-2');

    await page.locator('#findings .card', { hasText: 'hold-overdue' }).getByRole('link').click();
    expect(await rows()).toEqual(['batch-2']);
  });

  test('the legend explains the marks on headings', async () => {
    await open(troubled);
    expect(await legend()).toEqual(
      expect.arrayContaining(['◆Info, of a whole DaemonSet', '▲Warning, of a whole node']),
    );

    await page.selectOption('#daemonset', 'kube-system/log-agent');
    expect((await legend()).join()).not.toContain('whole DaemonSet');
  });
});
