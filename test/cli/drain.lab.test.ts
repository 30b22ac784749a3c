import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { cordon, stepDrain } from '../../lib/drain/drain.ts';
import { holdManifests, probeHold } from '../../lib/drain/hold.ts';
import { drainClientsFor } from '../../lib/drain/local/run-steps.ts';
import { readSnapshot } from '../../lib/drain/snapshot.ts';
import { release } from '../../lib/drain/undrain.ts';
import { grant, serviceAccount } from '../../lib/install/manifests/identity.ts';
import { paths } from '../../lib/kubernetes/paths.ts';
import {
  budgetManifest,
  daemonSetManifest,
  namespaceManifest,
  podManifest,
  staticPodManifest,
  workloadManifest,
} from '../builders/manifests.ts';
import { EVERY_TAINT } from '../builders/parts.ts';
import { settingsWith } from '../builders/model.ts';
import { appsOn, aServedPool, listPodsOn, marksOn, only, refusedReplacement } from '../drain/nodes.ts';
import { uidsOf } from '../e2e/faults.ts';
import { eventually, startCluster } from '../lab/index.ts';
import { everynode } from '../support/run.ts';

const folder = mkdtempSync(join(tmpdir(), 'everynode-drain-'));
const config = join(folder, 'settings.json');
let cluster;
beforeAll(async () => {
  writeFileSync(config, JSON.stringify({ version: 1, cluster: 'lab', periods: { proof: '1s' } }));
  cluster = await startCluster({ nodeGraceSeconds: 600 });
});
afterAll(async () => {
  await cluster?.stop();
  rmSync(folder, { recursive: true });
});

const cli = (args, { input = '', kubeconfig = cluster.kubeconfig } = {}) =>
  everynode([...args, '--kubeconfig', kubeconfig, '--config', config], { input });
const patch = (path, body) => cluster.api.send({ method: 'PATCH', path, body });

/** Gives "app evicted" and "app gone" for the pods of a node, in the order in which the API server stored them. */
async function departuresFrom(node) {
  const query = { watch: 'true', fieldSelector: `spec.nodeName=${node}` };
  const input = await cluster.api.open({ method: 'GET', path: paths.pods(), query });
  const seen = new Set();
  createInterface({ input })
    .on('error', () => undefined)
    .on('line', (line) => {
      const { type, object } = JSON.parse(line);
      const { labels, deletionTimestamp } = object.metadata;
      if (deletionTimestamp) seen.add(`${labels.app} ${type === 'DELETED' ? 'gone' : 'evicted'}`);
    });
  return seen;
}

describe('before the hold is installed', () => {
  test.concurrent('a dry run prints the order, and neither it nor a refusal to install changes anything', async () => {
    const { node } = await aServedPool(cluster, 'plan');
    const [marks, pods] = [await marksOn(cluster, node), await listPodsOn(cluster, node)];

    const [dry, declined] = await Promise.all([
      cli(['drain', node, '--dry-run', '--yes', '--keep', 'default/plan-logs']),
      cli(['drain', node], { input: 'n\n' }),
    ]);

    expect(dry.stdout.replace(/(plan-[a-z]+)-\w{5}/g, '$1').split('\n')).toEqual([
      'The admission policy everynode-hold would be installed.',
      'plan-0',
      '  1. cordon, and opt out of scale-down',
      '  2. evict workloads of priority 0: default/plan-app',
      '  3. hold the node',
      '  4. evict critical daemons: kube-system/plan-storage',
      '  5. evict host-network daemons: kube-system/plan-cni',
      '  stays (kept): default/plan-logs',
      '',
    ]);
    expect(dry).toMatchObject({ status: 0, stderr: expect.stringMatching(/plan-cni.* can stall a rollout/) });
    expect(declined).toMatchObject({ status: 1, stdout: 'Nothing was changed.\n' });
    expect(await marksOn(cluster, node)).toEqual(marks);
    expect(uidsOf(await listPodsOn(cluster, node))).toEqual(uidsOf(pods));
    expect(await cluster.get(holdManifests[0])).toBeUndefined();
  });

  test.concurrent('without the right to install it, it says which pods would return, and stops there', async () => {
    const { node } = await aServedPool(cluster, 'bare');
    const rights = [
      { apiGroups: ['', 'apps'], resources: ['nodes', 'pods', 'daemonsets'], verbs: ['get', 'list', 'patch'] },
      { apiGroups: [''], resources: ['pods/eviction'], verbs: ['create'] },
    ];
    const subject = { kind: 'ServiceAccount', namespace: 'everynode', name: 'operator' };
    await cluster.apply(namespaceManifest('everynode'), serviceAccount('operator'), grant('operator', subject, rights));

    const { status, stdout, stderr } = await cli(['drain', node], await cluster.identity('everynode', 'operator'));

    expect(stderr).toMatch(/cannot be relied on[^]*Warning: kube-system\/bare-cni-\w+: it would return[^]*cordoned/);
    expect(stdout).toMatch(/^bare-0 is not drained.*\n {2}kube-system\/bare-storage-\w+: it would return/);
    expect(status).toBe(1);
    expect(await appsOn(cluster, node)).toEqual(['bare-cni', 'bare-storage']);
  });
});

describe('with the hold', () => {
  test.concurrent('a node is emptied in order, stays empty, and comes back daemons first', async () => {
    const annotations = { 'karpenter.sh/do-not-disrupt': 'false' };
    const taints = [{ key: 'slow', effect: 'PreferNoSchedule' }];
    const { node, nodes, daemonSets, cni, app } = await aServedPool(cluster, 'main', 2, { annotations, taints });
    const dns = workloadManifest('main-dns', {
      nodeSelector: only(node),
      priorityClassName: 'system-cluster-critical',
    });
    await cluster.apply(dns, staticPodManifest('etcd', node));
    await cluster.readyPods(dns, node);
    const [marks, neighbours] = [await marksOn(cluster, node), await listPodsOn(cluster, nodes[1])];
    const departures = await departuresFrom(node);

    expect(await cli(['drain', node, '--yes'])).toMatchObject({
      status: 0,
      stdout: 'main-0 is drained and held. Only static pods remain: default/etcd.\n',
    });
    expect([...departures]).toEqual(
      ['app', 'dns', 'logs', 'storage', 'cni'].flatMap((name) => [`main-${name} evicted`, `main-${name} gone`]),
    );

    await refusedReplacement(cluster, cni);
    await cluster.nodes.add('main-new', { labels: { pool: 'main' } });
    await Promise.all(daemonSets.map((each) => cluster.readyPods(each, 'main-new')));
    await cluster.nodes.reboot(node);
    expect(await appsOn(cluster, node)).toEqual(['etcd']);
    expect(uidsOf(await listPodsOn(cluster, nodes[1]))).toEqual(uidsOf(neighbours));
    expect((await marksOn(cluster, node)).annotations).toMatchObject({
      'karpenter.sh/do-not-disrupt': 'true',
      'karpenter.sh/do-not-repair': 'true',
      'cluster-autoscaler.kubernetes.io/scale-down-disabled': 'true',
    });

    const heal = cluster.nodes.misbehave(
      ({ metadata, spec }) => metadata.labels.app === 'main-cni' && spec.nodeName === node,
      'not-ready',
    );
    const first = await cli(['undrain', node, '--timeout', '1s']);
    expect(first).toMatchObject({ status: 1, stdout: expect.stringContaining('kube-system/main-cni: ') });
    await eventually('the daemons are back', async () => (await appsOn(cluster, node)).length === 4);
    expect(await appsOn(cluster, node)).toEqual(['etcd', 'main-cni', 'main-logs', 'main-storage']);
    expect((await marksOn(cluster, node)).cordoned).toBe(true);

    heal();
    expect(await cli(['undrain', node])).toMatchObject({ status: 0, stdout: 'main-0 is back in service.\n' });
    expect(await marksOn(cluster, node)).toEqual(marks);
    await cluster.readyPods(app, node);
  });

  test.concurrent('a held node has no finding until it is overdue, but for the rollout that it holds up', async () => {
    const { node, cni } = await aServedPool(cluster, 'late', 2);
    await cluster.kubectl('cordon', node);
    const marks = await marksOn(cluster, node);
    expect(await cli(['drain', node, '--yes'])).toMatchObject({ status: 0 });
    await refusedReplacement(cluster, cni);
    await patch(paths.daemonSet(cni.metadata), { spec: { template: { metadata: { annotations: { v: '2' } } } } });
    await eventually('the rollout has begun', async () => {
      const { status } = await cluster.get(cni);
      return status.observedGeneration === 2 && status.updatedNumberScheduled === 1;
    });

    const findingsAfter = async (hours) => {
      const now = new Date(Date.now() + hours * 3_600_000).toISOString();
      const { findings } = JSON.parse((await cli(['scan', '-o', 'json', '--now', now])).stdout);
      return findings.filter(({ id }) => id.includes('late-')).map(({ rule, cause }) => `${rule}/${cause}`);
    };
    const [soon, overdue] = await Promise.all([findingsAfter(3), findingsAfter(5)]);
    expect(soon).toEqual(['rollout-stalled/held-node']);
    expect(overdue.sort()).toEqual(['hold-overdue/forgotten', 'rollout-stalled/held-node']);

    expect((await cli(['undrain', node])).stdout).toContain('It stays cordoned');
    expect(await marksOn(cluster, node)).toEqual({ ...marks, cordoned: true });
  });

  test.concurrent('what blocks a drain is named, the daemons stay, and the next node is not started', async () => {
    const { node, nodes, app } = await aServedPool(cluster, 'stuck', 2);
    const keeper = podManifest('keeper', { nodeSelector: only(node), volumes: [{ name: 'scratch', emptyDir: {} }] });
    keeper.metadata.finalizers = ['example.test/backup'];
    const budget = budgetManifest(app.metadata.name, { minAvailable: 1 });
    await cluster.apply(budget, keeper);
    await eventually('both are in effect', async () => {
      const [{ status }, pod] = await Promise.all([cluster.get(budget), cluster.get(keeper)]);
      return status.currentHealthy === 1 && pod.status.phase === 'Running';
    });

    const refused = await cli(['drain', node, '--yes']);
    expect(refused.stdout).toMatch(/keeper: no controller .*\n.*keeper: its emptyDir .*\nNothing was changed/);
    expect((await marksOn(cluster, node)).cordoned).toBe(false);

    const dry = await cli(['drain', node, '--dry-run']);
    expect(dry.stdout).toMatch(/would be blocked by default\/stuck-app-\w+: .*disruption budget stuck-app needs/);

    const overrides = ['--force', '--delete-emptydir-data', '--grace-period', '1'];
    const { status, stdout } = await cli(['drain', '-l', 'pool=stuck', '--yes', '--timeout', '5s', ...overrides]);

    expect(stdout).toMatch(/default\/stuck-app-\w+: .*disruption budget stuck-app needs 1 healthy pods/);
    expect(stdout).toContain('default/keeper: it is kept by the finalizer example.test/backup');
    expect(stdout).toContain('stuck-1 was not started.');
    expect(status).toBe(1);
    expect(await appsOn(cluster, node)).toEqual(['stuck-app', 'stuck-cni', 'stuck-logs', 'stuck-storage']);
    expect((await marksOn(cluster, nodes[1])).cordoned).toBe(true);
    expect(await appsOn(cluster, nodes[1])).toEqual(['stuck-cni', 'stuck-logs', 'stuck-storage']);
  });

  test.concurrent('a template with nodeName is warned of, and the node is never reported empty', async () => {
    const { node } = await aServedPool(cluster, 'pin');
    const pinned = daemonSetManifest('pin-agent', { nodeName: node });
    await cluster.apply(pinned);
    await cluster.readyPods(pinned, node);

    const { status, stdout, stderr } = await cli(['drain', node, '--yes']);

    expect(stderr).toMatch(/^Warning: default\/pin-agent-\w+: it would return, because its template sets nodeName/);
    expect({ status, stdout }).toEqual({ status: 1, stdout: expect.stringMatching(/^pin-0 is not drained/) });
    expect(await appsOn(cluster, node)).toEqual(['pin-agent', 'pin-cni', 'pin-storage']);
  });
});

describe('no node is left worse off', () => {
  test.concurrent('a drain stops before a daemon pod that could not return, unless its loss is allowed', async () => {
    const { node, storage } = await aServedPool(cluster, 'lost');
    const containers = [{ name: 'main', image: 'example.test/app:1', resources: { requests: { cpu: '64' } } }];
    const spec = { updateStrategy: { type: 'OnDelete', rollingUpdate: null }, template: { spec: { containers } } };
    await patch(paths.daemonSet(storage.metadata), { spec });

    const { status, stdout, stderr } = await cli(['drain', node, '--yes', '--force']);

    expect(stderr).toMatch(/^Warning: kube-system\/lost-storage-\w+: it could not return.*will stop there/m);
    expect([status, stdout]).toEqual([1, expect.stringMatching(/lost-storage-\w+: it could not return.*not fit/)]);
    expect(await appsOn(cluster, node)).toEqual(['lost-cni', 'lost-storage']);
    expect(await cli(['drain', node, '--allow-loss', 'kube-system/lost-storage'])).toMatchObject({ status: 0 });

    const stuck = await cli(['undrain', node, '--timeout', '5s']);
    expect([stuck.status, stuck.stdout]).toEqual([1, expect.stringMatching(/lost-storage: unscheduled\/.*cpu/)]);
  });
});

describe('drain --exec', () => {
  const linesOf = (file) => readFileSync(file, 'utf8').trim().split('\n');

  const wordsOf = ({ stdout, stderr }) => `${stderr}${stdout}`.match(/\S+/g).length;

  test.concurrent('says under 200 words of two busy nodes, as do drain and undrain', async () => {
    const { nodes } = await aServedPool(cluster, 'busy', 2);
    const nodeSelector = { pool: 'busy' };
    const agents = ['proxy', 'metrics', 'security', 'dns-cache', 'traces'].map((name) =>
      daemonSetManifest(`busy-${name}`, { nodeSelector, tolerations: EVERY_TAINT }),
    );
    const apps = nodes.flatMap((node) =>
      Array.from({ length: 10 }, (_, at) => ({
        node,
        app: workloadManifest(`${node}-app-${at}`, {
          nodeSelector: only(node),
          priorityClassName: at === 0 ? 'system-cluster-critical' : undefined,
        }),
      })),
    );
    const allRun = () =>
      Promise.all([
        ...agents.map((each) => cluster.readyPods(each, ...nodes)),
        ...apps.map(({ app, node }) => cluster.readyPods(app, node)),
      ]);
    await cluster.apply(
      agents,
      apps.map(({ app }) => app),
    );
    const both = ['-l', 'pool=busy', '--parallel', '2'];

    for (const args of [['drain', '--yes'], ['undrain'], ['drain', '--yes', '--exec', 'true']]) {
      if (args[0] === 'drain') await allRun();
      const said = await cli([...args, ...both]);
      expect(said).toMatchObject({ status: 0, stderr: expect.not.stringContaining('forbidden') });
      expect(wordsOf(said)).toBeLessThan(200);
    }
  });

  test.concurrent('stops at a failure and at Ctrl-C, and goes on without repeating or skipping a node', async () => {
    const { nodes } = await aServedPool(cluster, 'roll', 3);
    const marks = await Promise.all(nodes.map((node) => marksOn(cluster, node)));
    const log = join(folder, 'roll');
    // Its second run fails. Its third succeeds, and interrupts the CLI as it ends.
    const command = `echo "$EVERYNODE_NODE" >> ${log}; case $(grep -c . ${log}) in 2) exit 3;; 3) kill -INT $PPID;; esac`;
    const roll = (exec = command) => cli(['drain', '-l', 'pool=roll', '--yes', '--exec', exec]);

    const failed = await roll();
    expect(failed.stdout).toMatch(
      /roll-0 is back in service[^]*roll-1 stays drained .* exited with 3\..*\nroll-2 was not/,
    );
    expect(failed.status).toBe(1);
    expect(await Promise.all(nodes.map((node) => marksOn(cluster, node)))).toMatchObject([
      { cordoned: false, taints: [] },
      { cordoned: true, labels: { 'everynode/held': 'v1' } },
      { cordoned: false, taints: [{ key: 'everynode/waiting', effect: 'PreferNoSchedule' }] },
    ]);
    expect(await roll('true')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('another command on roll-0'),
    });

    expect(await roll()).toMatchObject({ status: null, stderr: expect.stringContaining('again to go on from here') });
    expect(linesOf(log)).toEqual(['roll-0', 'roll-1', 'roll-1']);

    expect(await roll()).toMatchObject({ status: 0, stdout: expect.stringContaining('has run on 3 nodes') });
    expect(linesOf(log)).toEqual(['roll-0', 'roll-1', 'roll-1', 'roll-2']);
    expect(await Promise.all(nodes.map((node) => marksOn(cluster, node)))).toEqual(marks);
  });
});

describe('after an interruption', () => {
  const options = {
    owner: 'operator',
    settings: settingsWith(),
    keep: [],
    allowLoss: [],
    force: false,
    deleteEmptyDirData: false,
  };
  const STEPS = [
    'cordoned',
    'evicted workloads',
    'marked as held',
    'evicted agents',
    'evicted critical',
    'evicted host',
  ];

  /** A run keeps nothing in memory or on disk, so one that stops after a step leaves just what a killed one would. */
  const stopAfter = (step, node) =>
    eventually(`${node} is past "${step}"`, async () => {
      const snapshot = await readSnapshot(cluster.api, node);
      const { did } = await (snapshot.node.cordoned ? stepDrain : cordon)(
        snapshot,
        options,
        drainClientsFor(cluster.api),
      );
      return did.some((deed) => deed.startsWith(step));
    });

  async function cutShort(pool) {
    await cluster.apply(holdManifests);
    const { nodes, daemonSets } = await aServedPool(cluster, pool, STEPS.length);
    const apps = nodes.slice(1).map((node) => workloadManifest(`${node}-app`, { nodeSelector: only(node) }));
    await cluster.apply(apps);
    await Promise.all(apps.map((app, at) => cluster.readyPods(app, nodes[at + 1])));
    const marks = await Promise.all(nodes.map((node) => marksOn(cluster, node)));
    await Promise.all(STEPS.map((step, at) => stopAfter(step, nodes[at])));
    return { nodes, daemonSets, marks, all: ['-l', `pool=${pool}`, '--parallel', `${STEPS.length}`] };
  }

  test.concurrent('at any step, a drain resumes, and still knows what was there before', async () => {
    const { nodes, marks, all } = await cutShort('resume');
    // On one of them an undrain was cut short too.
    await eventually('the hold is released', async () =>
      release(await readSnapshot(cluster.api, nodes[2]), drainClientsFor(cluster.api)),
    );

    expect(await cli(['drain', ...all])).toMatchObject({ status: 0 });
    for (const node of nodes) expect(await listPodsOn(cluster, node)).toEqual([]);

    expect(await cli(['undrain', ...all, '--force'])).toMatchObject({ status: 0 });
    expect(await Promise.all(nodes.map((node) => marksOn(cluster, node)))).toEqual(marks);
  });

  test.concurrent('at any step, a drain can be undone', async () => {
    const { nodes, marks, all } = await cutShort('undo');

    expect(await cli(['undrain', ...all])).toMatchObject({ status: 0 });

    expect(await Promise.all(nodes.map((node) => marksOn(cluster, node)))).toEqual(marks);
    for (const node of nodes) {
      expect(await appsOn(cluster, node)).toEqual(expect.arrayContaining(['undo-cni', 'undo-logs', 'undo-storage']));
    }
  });
});

test('the hold works again after its policy was removed, and goes with a Node that is deleted', async () => {
  const { node, cni } = await aServedPool(cluster, 'again');
  await cluster.nodes.add('witness', { labels: { 'everynode/held': 'v1' } });
  await cluster.apply(holdManifests);
  await eventually('the hold is in force', async () => (await probeHold(cluster.api, 'witness')) === 'held');
  for (const manifest of holdManifests) await cluster.delete(manifest);
  await eventually('the hold is gone', async () => (await probeHold(cluster.api, 'witness')) === 'open');

  const drained = await cli(['drain', node], { input: 'y\n' });
  expect(drained).toMatchObject({ status: 0, stderr: expect.stringContaining('Installed the admission policy') });
  await refusedReplacement(cluster, cni);
  expect(await listPodsOn(cluster, node)).toEqual([]);

  await cluster.nodes.remove(node);
  await cluster.nodes.add(node, { labels: { pool: 'again' } });
  await cluster.readyPods(cni, node);
});
