import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { thisHost } from '../../lib/cli/drain/run-command.ts';
import { readRuns } from '../../lib/drain/exec-record.ts';
import { holdManifests } from '../../lib/drain/hold.ts';
import { grant, serviceAccount } from '../../lib/install/manifests/identity.ts';
import { planUninstall } from '../../lib/install/uninstall.ts';
import { paths } from '../../lib/kubernetes/paths.ts';
import {
  budgetManifest,
  daemonSetManifest,
  namespaceManifest,
  podManifest,
  workloadManifest,
} from '../builders/manifests.ts';
import { appsOn, marksOn, only } from '../drain/nodes.ts';
import { eventually, startCluster } from '../lab/index.ts';
import { everynode } from '../support/run.ts';

const folder = mkdtempSync(join(tmpdir(), 'everynode-exec-'));
const config = join(folder, 'settings.json');
let cluster;
beforeAll(async () => {
  writeFileSync(config, JSON.stringify({ version: 1, cluster: 'lab', periods: { proof: '1s' } }));
  cluster = await startCluster({ nodeGraceSeconds: 600 });
  await cluster.apply(holdManifests);
});
afterAll(async () => {
  await cluster?.stop();
  rmSync(folder, { recursive: true, force: true });
});

const cli = (...args) => everynode([...args, '--kubeconfig', cluster.kubeconfig, '--config', config]);
const patchNode = (name, body) => cluster.api.send({ method: 'PATCH', path: paths.node(name), body });
const relabel = (name, labels) => patchNode(name, { metadata: { labels } });
const isCordoned = async (name) => (await marksOn(cluster, name)).cordoned;

const aCni = (name, network) =>
  daemonSetManifest(name, {
    ...{ namespace: 'kube-system', priorityClassName: 'system-node-critical', hostNetwork: true },
    ...{ nodeSelector: { network }, volumes: [{ name: 'cni', hostPath: { path: '/etc/cni/net.d' } }] },
  });

/** Nodes with a CNI of their own. The command notes its node, and then waits for the test to give its exit status. */
async function aPool(pool, size) {
  const nodes = Array.from({ length: size }, (_, at) => `${pool}-${at}`);
  const [cni, here, labels] = [aCni(`${pool}-cni`, pool), join(folder, pool), { pool, network: pool }];
  await Promise.all([...nodes.map((node) => cluster.nodes.add(node, { labels })), cluster.apply(cni)]);
  await cluster.readyPods(cni, ...nodes);
  mkdirSync(here);

  const command = `cd ${here}; echo $PPID > cli; echo "$EVERYNODE_NODE" >> log
    while [ -e log ] && [ ! -s "$EVERYNODE_NODE" ]; do sleep 0.2; done; exit "$(cat "$EVERYNODE_NODE")"`;
  const read = (file) =>
    existsSync(join(here, file)) ? readFileSync(join(here, file), 'utf8').trim().split('\n') : [];
  return {
    ...{ nodes, cni, labels },
    roll: (...flags) => cli('drain', '-l', `pool=${pool}`, '--yes', '--exec', command, ...flags),
    ranOn: () => read('log'),
    untilRunningOn: (node) => eventually(`the command runs on ${node}`, async () => read('log').includes(node)),
    exitWith: (status, ...on) => on.forEach((node) => writeFileSync(join(here, node), `${status}`)),
    killCli: () => process.kill(Number(read('cli')[0]), 'SIGKILL'),
  };
}

test.concurrent('a CNI that crashes after its node was restored stops the run before the next node', async () => {
  const { nodes, cni, roll, ranOn, untilRunningOn, exitWith } = await aPool('late', 3);
  exitWith(0, 'late-0', 'late-2');
  const run = roll();
  await untilRunningOn('late-1');

  const isFirstCni = ({ metadata, spec }) => metadata.labels.app === 'late-cni' && spec.nodeName === 'late-0';
  cluster.nodes.misbehave(isFirstCni, { readyForMs: 3000, reason: 'OOMKilled' });
  await eventually(
    'it has crashed',
    async () => (await cluster.podsOf(cni)).find(isFirstCni).status.containerStatuses[0].restartCount > 0,
  );
  exitWith(0, 'late-1');

  const { status, stdout } = await run;
  expect(stdout).toMatch(
    /no longer serve: late-0\..*\n {2}kube-system\/late-cni on late-0: .*\nlate-2 was not started/,
  );
  expect([status, ranOn(), await isCordoned('late-2')]).toEqual([1, nodes.slice(0, 2), false]);
});

test.concurrent('a node that failed after it left the selector comes first in a rerun, and stops it', async () => {
  const { roll, ranOn, untilRunningOn, exitWith } = await aPool('moved', 2);
  const run = roll();
  await untilRunningOn('moved-0');
  await relabel('moved-0', { pool: 'elsewhere' });
  exitWith(3, 'moved-0', 'moved-1');

  expect([(await run).status, (await roll()).status]).toEqual([1, 1]);
  expect(ranOn()).toEqual(['moved-0', 'moved-0']);
});

test.concurrent('a rerun leaves alone a waiting node that a colleague has drained', async () => {
  const { nodes, roll, ranOn, exitWith } = await aPool('disk', 2);
  exitWith(3, 'disk-0');
  expect(await roll()).toMatchObject({ status: 1 });
  expect(await cli('drain', 'disk-1', '--yes')).toMatchObject({ status: 0 });
  exitWith(0, ...nodes);

  expect(await roll()).toMatchObject({ status: 2, stderr: expect.stringContaining('someone else has drained disk-1') });
  expect([ranOn(), await isCordoned('disk-1')]).toEqual([['disk-0'], true]);
});

test.concurrent('a second run is refused while the first or its command lives, and then takes over', async () => {
  const { nodes, roll, ranOn, untilRunningOn, exitWith, killCli } = await aPool('twice', 2);
  const first = roll();
  await untilRunningOn('twice-0');
  expect(await roll()).toMatchObject({ status: 2, stderr: expect.stringContaining('a drain --exec is under way') });

  killCli();
  await first;
  for (const second of [roll(), cli('undrain', 'twice-0')]) {
    expect(await second).toMatchObject({ status: 2, stderr: expect.stringContaining('may still be running') });
  }

  exitWith(0, ...nodes);
  const { running } = JSON.parse((await marksOn(cluster, 'twice-0')).annotations['everynode/exec']);
  await eventually('the command has ended', async () => !thisHost().isRunning(running.pid));
  expect(await roll()).toMatchObject({ status: 0 });
  expect(ranOn()).toEqual(['twice-0', 'twice-0', 'twice-1']);
});

test.concurrent('--force evicts a bare pod, and only --allow-loss a CNI that a taint keeps off', async () => {
  const { roll, ranOn, exitWith } = await aPool('taint', 1);
  await cluster.apply(podManifest('bare', { nodeSelector: only('taint-0') }));
  await eventually('the bare pod is there', async () => (await appsOn(cluster, 'taint-0')).includes('bare'));
  await patchNode('taint-0', { spec: { taints: [{ key: 'dedicated', effect: 'NoSchedule' }] } });
  exitWith(0, 'taint-0');

  expect(await roll('--force')).toMatchObject({ status: 1, stdout: expect.stringMatching(/taint-cni.*--allow-loss/) });
  expect([ranOn(), await appsOn(cluster, 'taint-0')]).toEqual([[], ['taint-cni']]);

  expect(await roll('--allow-loss', 'kube-system/taint-cni')).toMatchObject({ status: 0 });
  expect([await appsOn(cluster, 'taint-0'), await isCordoned('taint-0')]).toEqual([[], false]);
});

test.concurrent('a node that a label has cost its CNI stays cordoned until another network plugin serves', async () => {
  const { roll, untilRunningOn, exitWith } = await aPool('swap', 1);
  const run = roll('--timeout', '15s');
  await untilRunningOn('swap-0');
  await relabel('swap-0', { network: 'next' });
  exitWith(0, 'swap-0');

  expect(await run).toMatchObject({ status: 1, stdout: expect.stringContaining("kept off by the node's labels") });
  expect(await isCordoned('swap-0')).toBe(true);

  await cluster.apply(aCni('next-cni', 'next'));
  expect(await roll()).toMatchObject({ status: 0 });
  expect([await appsOn(cluster, 'swap-0'), await isCordoned('swap-0')]).toEqual([['next-cni'], false]);
});

test.concurrent(
  'a node that has gone is done, its workloads are waited for, and its replacement is spared',
  async () => {
    const { labels, roll, ranOn, untilRunningOn, exitWith } = await aPool('gone', 3);
    await relabel('gone-0', { fits: 'app' });
    const app = workloadManifest('gone-app', { nodeSelector: { fits: 'app' } });
    await cluster.apply(app);
    await cluster.readyPods(app, 'gone-0');
    const run = roll('--timeout', '15s');
    await untilRunningOn('gone-0');
    await cluster.nodes.remove('gone-0');
    exitWith(0, 'gone-0');

    const { status, stdout } = await run;
    expect(stdout).toMatch(
      /gone-0 has gone.*\n.*do not run again\..*\n {2}default\/gone-app-\w+: it replaces a pod of gone-0/,
    );
    expect([status, await isCordoned('gone-1')]).toEqual([1, false]);

    await cluster.nodes.add('gone-new', { labels: { ...labels, fits: 'app' } });
    const rerun = roll();
    await untilRunningOn('gone-1');
    // As an autoscaler would, while it waits for its turn.
    await cluster.nodes.remove('gone-2');
    exitWith(0, 'gone-1');

    expect(await rerun).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/gone-new has joined[^]*gone-2 has gone/),
    });
    expect([ranOn(), await appsOn(cluster, 'gone-new')]).toEqual([
      ['gone-0', 'gone-1'],
      ['gone-app', 'gone-cni'],
    ]);
  },
);

test.concurrent('a workload whose replacement a quota refuses stops the run, until it is created', async () => {
  const { roll, ranOn, untilRunningOn, exitWith } = await aPool('quota', 2);
  await relabel('quota-0', { fits: 'quota' });
  const app = workloadManifest('quota-app', { namespace: 'quota', nodeSelector: { fits: 'quota' } });
  const metadata = { namespace: 'quota', name: 'full' };
  const quota = { apiVersion: 'v1', kind: 'ResourceQuota', metadata, spec: { hard: { pods: '0' } } };
  await cluster.apply(namespaceManifest('quota'), app);
  await cluster.readyPods(app, 'quota-0');
  await cluster.apply(quota);
  // The lab has no quota controller to write this.
  const body = { status: { hard: { pods: '0' }, used: { pods: '0' } } };
  await cluster.api.send({ method: 'PATCH', path: '/api/v1/namespaces/quota/resourcequotas/full/status', body });
  await relabel('quota-1', { fits: 'quota' });
  const run = roll('--timeout', '15s');
  await untilRunningOn('quota-0');
  await cluster.nodes.remove('quota-0');
  exitWith(0, 'quota-0', 'quota-1');

  const refused = /quota\/quota-app: it cannot replace a pod of quota-0: .*exceeded quota/;
  expect([await run, ranOn()]).toMatchObject([{ status: 1, stdout: expect.stringMatching(refused) }, ['quota-0']]);

  await cluster.delete(quota);
  // Any change ends the controller's back-off.
  await cluster.kubectl('annotate', '-n', 'quota', 'replicaset/quota-app', 'retry=now');
  expect([(await roll()).status, ranOn()]).toEqual([0, ['quota-0', 'quota-1']]);
});

test.concurrent('a rerun spares the replacement though kill -9 came after the only node had gone', async () => {
  const { labels, roll, ranOn, untilRunningOn, exitWith, killCli } = await aPool('only', 1);
  const killed = roll();
  await untilRunningOn('only-0');
  const { run } = JSON.parse((await marksOn(cluster, 'only-0')).annotations['everynode/exec']);
  const leaseOfRun = async () => (await readRuns(cluster.api)).find(({ record }) => record.run === run)?.lease;
  await cluster.nodes.remove('only-0');
  killCli();
  exitWith(0, 'only-0', 'only-new');
  await killed;
  await cluster.nodes.add('only-new', { labels });
  const { name } = (await leaseOfRun()).metadata;

  expect(JSON.stringify(await planUninstall(cluster.api))).toContain(`Lease ${name}: forget`);
  expect(await roll('--exec', 'true')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`kubectl delete lease -n default ${name} --kubeconfig=`),
  });
  expect(await roll()).toMatchObject({ status: 0, stdout: expect.stringContaining('only-new has joined') });
  expect([ranOn(), await leaseOfRun()]).toEqual([['only-0'], undefined]);
});

test.concurrent('a run whose nodes have all gone ends well before any replacement joins', async () => {
  const { roll, untilRunningOn, exitWith } = await aPool('none', 1);
  const failing = roll();
  await untilRunningOn('none-0');
  await cluster.nodes.remove('none-0');
  exitWith(3, 'none-0');

  expect(await failing).toMatchObject({ status: 1 });
  expect(await roll()).toMatchObject({ status: 0, stdout: expect.stringContaining('The run is done') });
});

test.concurrent('of two runs that start together one is refused, and the advised command gives a run up', async () => {
  const { roll, ranOn, exitWith } = await aPool('race', 2);
  const runs = [roll(), roll()];
  expect(await Promise.race(runs)).toMatchObject({ status: 2 });
  exitWith(0, 'race-0');
  exitWith(3, 'race-1');
  const { stderr } = (await Promise.all(runs)).find(({ status }) => status === 1);

  await cluster.kubectl(.../first run: kubectl (.*) --kubeconfig=/.exec(stderr)[1].split(' '));
  exitWith(0, 'race-1');

  expect([(await roll()).status, ranOn()]).toEqual([0, ['race-0', 'race-1', 'race-1', 'race-0']]);
});

test.concurrent('without the rights to keep its record, a run names them and changes nothing', async () => {
  await aPool('rights', 1);
  const rights = [{ apiGroups: ['', 'apps'], resources: ['nodes', 'pods', 'daemonsets'], verbs: ['*'] }];
  const subject = { kind: 'ServiceAccount', namespace: 'everynode', name: 'operator' };
  await cluster.apply(namespaceManifest('everynode'), serviceAccount('operator'), grant('operator', subject, rights));
  const [{ kubeconfig }, marks] = [await cluster.identity('everynode', 'operator'), await marksOn(cluster, 'rights-0')];

  const { status, stderr } = await everynode(['drain', 'rights-0', '--exec', 'true', '-y', '--kubeconfig', kubeconfig]);

  expect([status, stderr]).toEqual([2, expect.stringContaining('delete on leases in the namespace default')]);
  expect(await marksOn(cluster, 'rights-0')).toEqual(marks);
});

test.concurrent('a drain that a budget blocks names the daemon that its node lacks', async () => {
  const { roll, ranOn } = await aPool('budget', 1);
  const nodeSelector = only('budget-0');
  const app = workloadManifest('budget-app', { nodeSelector });
  const manager = daemonSetManifest('budget-manager', { nodeSelector, serviceAccountName: 'absent' });
  await cluster.apply(app, manager, budgetManifest('budget-app', { minAvailable: 1 }));
  await cluster.readyPods(app, 'budget-0');

  const { status, stdout } = await roll('--timeout', '10s');

  expect(stdout).toMatch(/budget-app-\w+: .*disruption budget.*\n {2}default\/budget-manager: missing\//);
  expect([status, ranOn()]).toEqual([1, []]);
});
