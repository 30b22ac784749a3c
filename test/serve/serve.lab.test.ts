import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { workloadManifest } from '../builders/manifests.ts';
import { aPool, taint } from '../e2e/faults.ts';
import { eventually, freePort, startCluster } from '../lab/index.ts';
import { LOOPBACK } from '../lab/ports.ts';
import { shipped, startPrometheus } from '../lab/prometheus.ts';
import { everynode, ROOT, run } from '../support/run.ts';

// One story, in order: a pool is tainted, everynode loses state of it, and the taint is lifted.
let cluster, prometheus, manifests, address, pool;
const PATIENCE = { timeoutMs: 60_000 };
const get = (path) => fetch(`http://${address}${path}`);
const ofKind = (kind) => manifests.find((each) => each.kind === kind);
const firing = async () => (await prometheus.firing()).map(({ labels }) => labels);

const TAINTED_POOL = {
  alertname: 'EverynodeFinding',
  namespace: 'default',
  daemonset: 'sensor',
  pool: 'sensor',
  rule: 'likely-gap',
  cause: 'taint',
  severity: 'warning',
};

beforeAll(async () => {
  cluster = await startCluster();
  const { workspace } = cluster;
  const settings = {
    version: 1,
    cluster: 'lab',
    poolLabels: ['pool'],
    grace: { 'likely-gap': '0s' },
    periods: { proof: '1s' },
  };
  const config = workspace.write('settings.json', JSON.stringify(settings));
  const { stdout } = await everynode(['manifests', '--serve', '--config', config, '-o', 'json']);
  manifests = JSON.parse(stdout).items;
  await cluster.kubectl('apply', '-f', workspace.write('serve.json', stdout));
  pool = await aPool(cluster, 'sensor', { size: 3, hostPID: true });

  const { kubeconfig } = await cluster.identity('everynode-serve', 'everynode-serve');
  const port = await freePort();
  address = `${LOOPBACK}:${port}`;
  const options = [`--port=${port}`, '--interval=1s', `--config=${config}`, `--kubeconfig=${kubeconfig}`];
  const command = [process.execPath, join(ROOT, 'bin/everynode.ts'), 'serve', ...options];
  [prometheus] = await Promise.all([
    startPrometheus(workspace, address),
    workspace.service('serve', { command }, async () => (await get('/readyz')).ok).start(),
  ]);
});
afterAll(() => cluster?.stop());

test('a restricted namespace admits the pod of the manifests', async () => {
  await eventually('it has a pod', async () => (await cluster.podsOf(ofKind('Deployment'))).length === 1, PATIENCE);

  expect(ofKind('Namespace').metadata.labels['pod-security.kubernetes.io/enforce']).toBe('restricted');
  expect(new Set(ofKind('ClusterRole').rules.flatMap(({ verbs }) => verbs))).toEqual(new Set(['get', 'list', 'watch']));
});

test('Prometheus scrapes a healthy cluster, and nothing fires', async () => {
  await eventually(
    'it has scraped three covered nodes',
    async () => (await prometheus.values('everynode_nodes_covered'))[0] === 3 && (await firing()).length === 0,
    PATIENCE,
  );

  expect(await prometheus.values('everynode_findings')).toEqual([]);
  expect(await (await get('/')).text()).toContain('default/sensor');
});

test('promtool finds nothing wrong with the metrics', async () => {
  const input = await (await get('/metrics')).text();

  expect(await run(['promtool', 'check', 'metrics'], { input })).toEqual({ status: 0, stdout: '', stderr: '' });
});

test('the shipped rule fires once for a tainted pool, while the DaemonSet reads complete', async () => {
  const tolerations = [{ key: 'dedicated', operator: 'Exists' }];
  for (const node of pool.nodes.slice(1)) {
    await cluster.apply(
      workloadManifest(`db-${node}`, { nodeSelector: { 'kubernetes.io/hostname': node }, tolerations }),
    );
    await taint(cluster, node, 'dedicated=db:NoExecute');
  }

  await eventually(
    'both nodes are found, and an alert fires',
    async () => (await prometheus.values('everynode_findings{rule="likely-gap"}'))[0] === 2 && (await firing())[0],
    PATIENCE,
  );

  expect(await firing()).toEqual([TAINTED_POOL]);
  expect((await cluster.get(pool.daemonSet)).status).toMatchObject({ desiredNumberScheduled: 1, numberReady: 1 });
});

const dashboard = JSON.parse(readFileSync(shipped('dashboard.json'), 'utf8'));
const withAll = (query) => query.replace(/\$(cluster|namespace)/g, '.*').replace(/\$__\w+/g, '5m');
const valuesOfPanels = async () =>
  Object.fromEntries(
    await Promise.all(
      dashboard.panels.map(async ({ title, targets }) => [
        title,
        (await Promise.all(targets.map(({ expr }) => prometheus.values(withAll(expr))))).flat(),
      ]),
    ),
  );

test('every query of the dashboard gives what the cluster holds', async () => {
  const exposed = 'everynode_exposed_node_seconds_total{daemonset="sensor",pool="sensor"}';
  await eventually('exposure has been counted', async () => (await prometheus.values(exposed))[0] > 0, PATIENCE);

  const panels = await valuesOfPanels();
  expect(panels['Served share by pool'][0]).toBeLessThan(1);
  expect(panels).toEqual({
    Coverage: [1],
    'Critical findings': [0],
    Warnings: [2],
    'Age of the last scan': [expect.closeTo(0, -2)],
    'Coverage by DaemonSet': [1],
    'Eligible nodes without service': [0],
    'Findings now': [2],
    'Findings by cause': [2],
    'Could everynode see?': [1],
    'Exposed nodes by pool': [expect.any(Number)],
    'Served share by pool': [expect.any(Number)],
    'Exposure in this period': [expect.any(Number)],
  });

  const choices = {};
  for (const { name, query } of dashboard.templating.list.filter(({ type }) => type === 'query')) {
    const [, metric, label] = /^label_values\((\w+), (\w+)\)$/.exec(query);
    choices[name] = await prometheus.ask(`label/${label}/values`, { 'match[]': metric });
  }
  expect(choices).toEqual({ cluster: [], namespace: ['default'] });
});

test('without its rights it says so, serves no figures, and the alert does not resolve', async () => {
  await cluster.delete(ofKind('ClusterRoleBinding'));
  await eventually(
    'the rules have run several times since it went blind',
    async () => (await prometheus.values('max_over_time(everynode_scan_success[3s])'))[0] === 0,
    PATIENCE,
  );

  const [page, ready, live] = await Promise.all(['/', '/readyz', '/healthz'].map(get));
  expect([page.status, ready.status, live.status]).toEqual([503, 503, 200]);
  expect(await page.text()).toMatch(/no current view.*refused.*everynode-serve/);
  const shown = Object.entries(await valuesOfPanels()).filter(([, values]) => values.length > 0);
  expect(shown.map(([title]) => title)).toEqual([
    'Age of the last scan',
    'Could everynode see?',
    'Exposed nodes by pool',
    'Served share by pool',
    'Exposure in this period',
  ]);
  expect(await prometheus.values('changes(everynode_wanted_node_seconds_total[3s])')).toEqual([0]);
  expect(await firing()).toEqual([TAINTED_POOL]);
});

test('the alert resolves once it sees the pool served again, even with a login that may not watch', async () => {
  const role = ofKind('ClusterRole');
  await cluster.apply({ ...role, rules: role.rules.map((rule) => ({ ...rule, verbs: ['get', 'list'] })) });
  for (const node of pool.nodes.slice(1)) await taint(cluster, node, 'dedicated-');
  await cluster.apply(ofKind('ClusterRoleBinding'));

  await eventually(
    'three nodes are covered, and nothing fires',
    async () => (await prometheus.values('everynode_nodes_covered'))[0] === 3 && (await firing()).length === 0,
    PATIENCE,
  );

  expect((await get('/readyz')).status).toBe(200);
  // A watch that was opened with the earlier rights stays open until its time is up.
  await eventually(
    'the page says so',
    async () => (await (await get('/')).text()).includes('may not watch nodes'),
    PATIENCE,
  );
});
