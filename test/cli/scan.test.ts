import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { everynodeInProcess } from '../support/in-process.ts';
import { everynode, ROOT } from '../support/run.ts';

const CLUSTERS = join(ROOT, 'test', 'fixtures', 'clusters');
const recordings = readdirSync(CLUSTERS, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => ({
    name,
    dump: join(CLUSTERS, name, 'cluster.json'),
    ...JSON.parse(readFileSync(join(CLUSTERS, name, 'expected.json'), 'utf8')),
  }));
const lostNode = recordings.find(({ name }) => name === 'controller-lost-a-node');
const keysOf = (findings) =>
  findings.map(({ rule, cause, daemonSet, node }) => `${rule}/${cause} ${daemonSet} ${node}`).sort();

test.each(recordings)('$name: $story', async ({ dump, now, findings, withholds = [] }) => {
  const { status, stdout } = await everynodeInProcess(['scan', '-f', dump, '--now', now, '-o', 'json']);

  expect(keysOf(JSON.parse(stdout).findings.filter(({ severity }) => severity !== 'info'))).toEqual(keysOf(findings));
  expect(status).toBe(findings.length > 0 ? 1 : 0);
  for (const remedy of withholds) expect(stdout).not.toContain(remedy);
});

test('the JSON report of a dump on standard input has the documented fields', async () => {
  const input = readFileSync(lostNode.dump);
  const { stdout } = await everynode(['scan', '-f', '-', '--now', lostNode.now, '-o', 'json'], { input });

  const report = JSON.parse(stdout);
  expect(report).toMatchObject({
    schemaVersion: 1,
    daemonSets: [{ name: 'kube-system/cni', eligible: 4, covered: 3, settling: 0 }],
  });
  expect(report.findings[0]).toMatchObject({
    id: 'kube-system/cni@worker-4',
    severity: 'critical',
    pod: null,
    since: expect.stringMatching(/^\d{4}-.*:\d\dZ$/),
    summary: expect.stringContaining('worker-4'),
    evidence: expect.arrayContaining([expect.stringContaining('3 of 3')]),
    remedies: ['nudge-daemonset', 'nudge-node'],
  });
});

test.each([
  { story: 'a file that is not there', args: ['-f', 'absent.json'], says: 'absent.json' },
  { story: 'a dump without Nodes', args: ['-f', '-'], input: '{"kind":"List","items":[]}', says: 'no Nodes' },
  { story: 'a time without a zone', args: ['-f', lostNode.dump, '--now', '2026-01-02 10:00'], says: 'with its zone' },
])('$story is refused with status 2', async ({ args, input, says }) => {
  expect(await everynodeInProcess(['scan', ...args], { input })).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(says),
  });
});

test('no kubeconfig is refused with status 2', async () => {
  expect(await everynode(['scan'])).toEqual({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('found no kubeconfig'),
  });
});
