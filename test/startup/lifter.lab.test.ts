import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { lifterChecks } from '../../lib/doctor/lifter.ts';
import { againOnConflict } from '../../lib/drain/node-edits.ts';
import { install, remove } from '../../lib/install/install.ts';
import { manifestsFor } from '../../lib/install/manifests/index.ts';
import { readLifts } from '../../lib/kubernetes/lifts.ts';
import { paths } from '../../lib/kubernetes/paths.ts';
import { LiveCluster } from '../../lib/kubernetes/reader.ts';
import { workloadManifest } from '../builders/manifests.ts';
import { settingsWith } from '../builders/model.ts';
import { taint } from '../builders/parts.ts';
import { eventually, startCluster } from '../lab/index.ts';
import { everynode } from '../support/run.ts';
import { anAwaitedDaemon, isClosed, newNodesOf, prepareLifter, STARTING } from './rig.ts';

const tolerations = [STARTING.key, 'dedicated', 'other'].map((key) => ({ key, operator: 'Exists' }));
const sensor = anAwaitedDaemon('sensor', { tolerations });
const vault = anAwaitedDaemon('vault', { nodeSelector: { pool: 'strict' } });
const SETTINGS = {
  startup: { daemonSets: ['default/sensor', 'default/vault'], strict: ['default/vault'], deadline: '1s' },
};
let cluster, nodes, lifters, settingsFile;

const cli = (...args) => everynode(args, { env: { KUBECONFIG: cluster.kubeconfig, HOME: cluster.workspace.folder } });
const findingsOn = async (name) =>
  JSON.parse((await cli('scan', '--config', settingsFile, '-o', 'json')).stdout).findings.filter(
    ({ node, rule }) => node === name && rule === 'startup',
  );

/** The deadline runs from the taint's date, which lies far ahead until this removes it. */
async function passDeadline(name) {
  await cluster.api.send({ method: 'PATCH', path: paths.node(name), body: { spec: { taints: [STARTING] } } });
}

beforeAll(async () => {
  cluster = await startCluster({ nodes: ['old'], nodeGraceSeconds: 120 });
  nodes = newNodesOf(cluster, { ...STARTING, timeAdded: '2100-01-01T00:00:00Z' });
  settingsFile = cluster.workspace.write('settings.json', JSON.stringify({ version: 1, cluster: 'lab', ...SETTINGS }));
  const { items } = JSON.parse((await cli('manifests', '--startup', '--config', settingsFile, '-o', 'json')).stdout);
  items.at(-1).spec.template.spec.nodeSelector = { 'kubernetes.io/hostname': 'old' };
  await cluster.apply(items, sensor, vault);
  lifters = await Promise.all(['a', 'b'].map((name) => prepareLifter(cluster, settingsFile, `lifter-${name}`)));
  await Promise.all(lifters.map((lifter) => lifter.start()));
});
afterAll(() => cluster?.stop());

describe('two replicas', () => {
  test.concurrent('keep workloads off a node until its daemon serves, and say so', async () => {
    const letServe = await nodes.join('plain', { labels: { 'eks.amazonaws.com/nodegroup': 'plain' } });
    const shop = workloadManifest('shop', { nodeSelector: { 'kubernetes.io/hostname': 'plain' } });
    await cluster.apply(shop);
    expect((await nodes.told('plain', 'WaitingForDaemons')).message).toMatch(/^Closed to workloads: default\/sensor /);
    await eventually('the scheduler has refused the workload', async () =>
      (await cluster.podsOf(shop))[0].status.conditions[0].message.includes('untolerated taint'),
    );

    letServe();

    await cluster.readyPods(shop, 'plain');
    expect(await nodes.liftOf('plain')).toMatchObject({ by: 'lifter', without: [] });
    expect(await cluster.kubectl('describe', 'node', 'plain')).toMatch(
      /Admitted .* everynode +Opened after \d+s, since/,
    );
    const metrics = (await Promise.all(lifters.map((lifter) => lifter.metrics()))).join('');
    expect(metrics.match(/^everynode_startup_wait_seconds_count\{pool="plain",outcome="served"\} .*/gm)).toEqual([
      expect.stringMatching(/ 1$/),
    ]);
  });

  test.concurrent('lose no taint that another writer adds meanwhile', async () => {
    const letServe = await nodes.join('busy', { taints: [taint('dedicated')] });
    await nodes.told('busy', 'WaitingForDaemons');
    const added = [];

    letServe();
    for (let node = await nodes.read('busy'); isClosed(node); node = await nodes.read('busy')) {
      const next = taint(`other-${added.length}`, { effect: 'PreferNoSchedule' });
      await againOnConflict(async () => {
        const { metadata, spec } = await nodes.read('busy');
        const body = {
          metadata: { resourceVersion: metadata.resourceVersion },
          spec: { taints: [...spec.taints, next] },
        };
        await cluster.api.send({ method: 'PATCH', path: paths.node('busy'), body });
      });
      added.push(next);
    }

    expect(added).not.toEqual([]);
    expect((await nodes.read('busy')).spec.taints).toEqual([taint('dedicated'), ...added]);
  });

  test.concurrent('wait for Karpenter, and lift again what it puts back', async () => {
    (await nodes.join('karpenter', { labels: { 'karpenter.sh/nodepool': 'batch' } }))();
    await cluster.readyPods(sensor, 'karpenter');
    (await nodes.join('later'))();
    await nodes.opened('later');
    expect(isClosed(await nodes.read('karpenter'))).toBe(true);

    await cluster.kubectl('label', 'node', 'karpenter', 'karpenter.sh/registered=true');
    await nodes.opened('karpenter');
    await cluster.kubectl('taint', 'node', 'karpenter', 'everynode/starting=:NoSchedule');

    expect((await nodes.opened('karpenter')).spec.taints).toBeUndefined();
  });

  test.concurrent('open a node at the deadline, which is a critical finding', async () => {
    await nodes.join('late');
    await passDeadline('late');

    const lift = await nodes.liftOf('late');
    expect([isClosed(await nodes.read('late')), lift.without]).toEqual([false, ['default/sensor']]);
    expect((await new LiveCluster(cluster.api).readNodes(['late', 'old'])).lifts).toEqual([lift]);
    expect(await nodes.told('late', 'AdmittedAtDeadline')).toMatchObject({ type: 'Warning' });
    expect(await findingsOn('late')).toMatchObject([{ cause: 'deadline-passed', severity: 'critical' }]);
  });

  test.concurrent('leave a node closed for a strict daemon, until an operator admits it', async () => {
    await nodes.join('strict', { labels: { pool: 'strict' } });
    await passDeadline('strict');
    await nodes.told('strict', 'KeptClosed');
    expect(await findingsOn('strict')).toMatchObject([{ cause: 'strict-daemon', severity: 'critical' }]);
    expect(await cli('admit', 'strict', 'typo')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('"typo"'),
    });
    expect(isClosed(await nodes.read('strict'))).toBe(true);

    const { status, stdout } = await cli('admit', 'node/strict', 'old');

    expect(status).toBe(0);
    expect(stdout).toMatch(
      /^strict: Opened by hand .* although default\/sensor .*; default\/vault .*\nold: It does not have/,
    );
    expect([isClosed(await nodes.read('strict')), (await nodes.liftOf('strict')).by]).toEqual([false, 'operator']);
  });

  test.concurrent('a drain and an undrain leave Events on the node and its pods', async () => {
    await cluster.nodes.add('drained');
    const [pod] = await cluster.readyPods(sensor, 'drained');

    expect(await cli('drain', 'drained', '--yes')).toMatchObject({ status: 0 });
    expect(await cli('undrain', 'drained', '--force')).toMatchObject({ status: 0 });

    expect((await nodes.eventsOn('drained')).map(({ reason, message }) => `${reason}: ${message}`).sort()).toEqual([
      'Drain: Cordoned for a drain by the operator.',
      `Drain: Evicted default/${pod.metadata.name}.`,
      expect.stringMatching(/^Drain: Held/),
      expect.stringMatching(/^Undrain: Restored/),
    ]);
    expect(await nodes.eventsOn(pod.metadata.name)).toMatchObject([{ reason: 'Drain' }]);
  });
});

test('a running node that gets the taint has waited since then, and not since it joined', async () => {
  await cluster.kubectl('label', 'node', 'old', 'eks.amazonaws.com/nodegroup=running');
  const taintedAt = Date.now();

  await cluster.kubectl('taint', 'node', 'old', 'everynode/starting=:NoSchedule');

  const [, seconds] = await eventually('the wait is exported', async () =>
    /^everynode_startup_wait_seconds_sum\{pool="running".* (.*)/m.exec(
      (await Promise.all(lifters.map((lifter) => lifter.metrics()))).join(''),
    ),
  );
  // The lifter knows the API server's clock only to the second.
  expect(Number(seconds)).toBeLessThan((Date.now() - taintedAt) / 1000 + 1);
});

test('a node opens although no Event can be written', async () => {
  const role = {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: 'everynode-lifter' },
  };
  const rules = (await cluster.get(role)).rules.filter(({ resources }) => !resources.includes('events'));
  await cluster.kubectl('patch', 'clusterrole', 'everynode-lifter', '-p', JSON.stringify({ rules }));
  const letServe = await nodes.join('quiet');

  letServe();

  await nodes.opened('quiet');
  const [failure] = await eventually('the failure is logged', () =>
    /Could not write an Event.*/.exec(lifters.map((each) => each.log()).join('')),
  );
  expect(failure).toContain('HTTP 403');
});

test('doctor passes the lifter, and fails other settings and a name that matches nothing', async () => {
  const check = async (settings) =>
    (await lifterChecks({ options: { config: 'any' }, settings: settingsWith(settings) }, cluster.api))[0];

  expect(await check(SETTINGS)).toMatchObject({ name: 'lifter', result: 'pass' });
  expect(await check({})).toMatchObject({ result: 'pass' });
  expect(await check({ startup: { daemonSets: ['default/sensr'] } })).toMatchObject({
    result: 'fail',
    details: ['The lifter runs with other settings.', expect.stringContaining('the nearest is default/sensor')],
  });
});

test('plan finds the lifter of the cluster, and knows its taint', async () => {
  const planOf = (key, ...flags) => {
    const spec = { template: { spec: { startupTaints: [taint(key)] } } };
    const pool = { apiVersion: 'karpenter.sh/v1', kind: 'NodePool', metadata: { name: 'new' }, spec };
    return cli('plan', '-f', cluster.workspace.write('pool.json', JSON.stringify(pool)), ...flags);
  };
  const other = JSON.stringify({ version: 1, cluster: 'lab', startup: { taint: 'example.test/new' } });

  expect(await planOf(STARTING.key)).toMatchObject({ status: 0 });
  expect(await planOf('example.test/new', '--config', cluster.workspace.write('other.json', other))).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('Nothing lifts example.test/new'),
  });
});

describe('while nodes arrive with the taint', () => {
  const options = { rolloutTimeoutMs: 60_000, stageTimeoutMs: 60_000, progress: () => undefined };
  const forwarder = { nodeSelector: { 'kubernetes.io/hostname': 'old' } };
  const stackWith = (settings) =>
    manifestsFor(settingsWith({ forwarder, ...settings }), { region: 'any' }, Buffer.from('a'), Buffer.from('b'));
  const lifterObjects = async () =>
    (await cluster.kubectl('get', 'deploy,sa,clusterrole,validatingadmissionpolicy', '-A', '-o', 'name')).match(
      /.*lifter.*/g,
    );

  test('a stack takes the lifter over, and refuses to drop it, to change its taint, or to go', async () => {
    await Promise.all(lifters.map((lifter) => lifter.stop()));
    expect(await install(cluster.api, stackWith(SETTINGS), options)).toEqual({ kind: 'done' });
    const before = await lifterObjects();

    const REFUSAL = /still arrive with the taint everynode\/starting.*\n.*The newest node of a pool came with it/;
    await expect(install(cluster.api, stackWith({}), options)).rejects.toThrow(REFUSAL);
    await expect(install(cluster.api, stackWith({ startup: { taint: 'a/b' } }), options)).rejects.toThrow(REFUSAL);
    await expect(remove(cluster.api, stackWith(SETTINGS), options)).rejects.toThrow(REFUSAL);
    expect(await cli('uninstall', '--yes')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('add --force'),
    });

    expect(before).toHaveLength(5);
    expect(await lifterObjects()).toEqual(before);
  });

  test('a forced change of its taint opens the nodes that wait with the old one', async () => {
    await nodes.join('outdated');

    await install(cluster.api, stackWith({ startup: { taint: 'a/b' } }), { ...options, force: true });

    expect(isClosed(await nodes.read('outdated'))).toBe(false);
  });

  test('a forced install drops it, and opens the nodes that wait', async () => {
    await install(cluster.api, stackWith(SETTINGS), { ...options, force: true });
    await nodes.join('waiting');

    expect(await install(cluster.api, stackWith({}), { ...options, force: true })).toEqual({ kind: 'done' });

    expect(await lifterObjects()).toBeNull();
    expect(isClosed(await nodes.read('waiting'))).toBe(false);
  });

  test('a forced uninstall leaves no node closed, and no sign of a lifter', async () => {
    await install(cluster.api, stackWith(SETTINGS), options);
    await nodes.join('last');

    expect(await cli('uninstall', '--yes', '--force')).toMatchObject({ status: 0 });

    expect(await cluster.kubectl('get', 'nodes', '-o', 'json')).not.toMatch(/everynode\/starting/);
    expect(await readLifts(cluster.api)).toEqual([]);
  });
});
