import { expect, test } from '@jest/globals';
import { HOUR_MS } from '../../../lib/base/time.ts';
import { startAws } from '../../released/stand-ins.ts';
import { everynodeInProcess } from '../../support/in-process.ts';

const sweptAgo = (ms, details = {}) => ({
  ...{ pk: { S: 'pulses' }, sk: { S: 'sweep' }, etag: { S: 'e' } },
  json: { S: JSON.stringify({ version: 1, at: Date.now() - ms, ...details }) },
});

async function runOnTable(items, ...args) {
  const aws = await startAws(items);
  return everynodeInProcess([...args, '--cluster', 'test'], { env: aws.env }).finally(aws.close);
}

test.each([
  { command: 'findings', items: [], first: /^The pipeline is blind: no sweep/ },
  { command: 'history', items: [sweptAgo(HOUR_MS)], first: /^The pipeline is stale: .* 60m ago/ },
])('$command says first that the pipeline cannot be trusted, and fails', async ({ command, items, first }) => {
  const { status, stdout } = await runOnTable(items, command);

  expect([status, stdout]).toEqual([1, expect.stringMatching(first)]);
  expect(stdout).not.toContain('No findings');
});

test.each([
  { items: [sweptAgo(HOUR_MS)], state: 'stale', status: 1 },
  { items: [sweptAgo(0)], state: 'current', status: 0 },
])('the JSON of findings says $state, with the status $status', async ({ items, state, status }) => {
  const result = await runOnTable(items, 'findings', '-o', 'json');

  expect([result.status, JSON.parse(result.stdout).pipeline.state]).toEqual([status, state]);
});

test('findings says that the breaker is open, and which names match nothing', async () => {
  const summary = {
    breaker: { open: true, troubled: 3, nodes: 6 },
    warnings: ['a/b in drain.keep matches no DaemonSet.'],
  };

  const { stdout } = await runOnTable([sweptAgo(0, { summary })], 'findings');

  expect(stdout).toMatch(/Warning: The breaker is open: 3 of 6 nodes[^]*\nWarning: a\/b in drain.keep/);
});

test('silence warns of a DaemonSet that the last sweep did not see', async () => {
  const summary = { breaker: { open: false, troubled: 0, nodes: 6 }, daemonSets: ['kube-system/cni'], warnings: [] };
  const args = ['silence', '--daemonset', 'default/cni', '--for', '1h', '--reason', 'upgrade'];

  expect(await runOnTable([sweptAgo(0, { summary })], ...args)).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('matches no DaemonSet; the nearest is kube-system/cni'),
  });
});
