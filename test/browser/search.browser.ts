import { expect, test } from '@jest/globals';
import { aNode } from '../builders/model.ts';
import { aScan } from '../scan/scans.ts';
import { anEksScan, eksName, instanceOf, ipOf } from './eks-scan.ts';
import { htmlOf, open, page, rows } from './open-page.ts';

const eks = htmlOf(anEksScan());
const found = (text: string) => page.fill('#search', text).then(rows);

/** The searches that do not find this node alone. */
async function missesOf(name: string, searches: string[]) {
  const misses = [];
  for (const search of searches) if ((await found(search)).join() !== name) misses.push(search);
  return misses;
}

test('a search finds one node, as kubectl, an alert or AWS names it', async () => {
  await open(eks);

  const misses = await missesOf(eksName(251), [
    'ip-10-42-1-1',
    'node/ip-10-42-1-1',
    `node/${eksName(251)}`,
    `Nodes/${eksName(251)}`,
    ` ${instanceOf(251)} `,
    `aws:///eu-west-1a/${instanceOf(251)}`,
    `aws:////${instanceOf(251)}`,
    ipOf(251),
    `${ipOf(251)}:9100`,
    `${eksName(251)}:10250`,
    `https://${ipOf(251)}:10250/metrics`,
  ]);

  expect(misses).toEqual([]);
});

test('a search finds a pool, and a part of a name', async () => {
  await open(eks);

  expect(await found('ingress')).toHaveLength(20);
  expect(await found('42-1-24')).toHaveLength(11);
  expect(await found('')).toHaveLength(8);
});

test("a search takes other clouds' provider IDs and IPv6, and offers no other node for one that has gone", async () => {
  const azure = (at: number) => `azure:///subscriptions/1/virtualMachineScaleSets/aks-Pool/virtualMachines/${at}`;
  const nodes = [
    aNode('aks-1', { providerId: azure(1), ips: ['fd00::1'] }),
    aNode('aks-10', { providerId: azure(10), ips: ['fd00::10'] }),
    aNode('ip-10-0-0-10', { ips: ['10.0.0.10'] }),
  ];
  await open(htmlOf(aScan({ nodes })));

  expect(await missesOf('aks-1', [azure(1), 'fd00::1', '[fd00::1]:9100'])).toEqual([]);
  for (const gone of ['ip-10-0-0-1', '10.0.0.1', '10.0.0.1:9100', azure(2)]) expect(await found(gone)).toEqual([]);
});
