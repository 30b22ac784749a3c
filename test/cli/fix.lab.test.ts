import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { admissionPoliciesFor } from '../../lib/install/manifests/admission.ts';
import { paths } from '../../lib/kubernetes/paths.ts';
import { daemonSetManifest, podManifest } from '../builders/manifests.ts';
import { ghostPod, misscheduledPods, uidsOf } from '../e2e/faults.ts';
import { eventually, startCluster } from '../lab/index.ts';
import { BRIEF_PERIODS, CLI } from '../lab/lab.ts';
import { everynode, ROOT } from '../support/run.ts';

let cluster, options;

function useCluster(clusterOptions) {
  beforeAll(async () => {
    cluster = await startCluster(clusterOptions);
    const grace = { missing: '0s', misscheduled: '0s', unscheduled: '0s' };
    const settings = {
      version: 1,
      cluster: 'lab',
      grace,
      periods: BRIEF_PERIODS,
      remedies: { verifyNudgeWithin: '2s' },
    };
    options = [
      '--kubeconfig',
      cluster.kubeconfig,
      '--config',
      cluster.workspace.write('settings.json', JSON.stringify(settings)),
    ];
  });
  afterAll(() => cluster?.stop());
}

const fix = (args, input) =>
  everynode(['fix', ...options, ...args], { input, env: { HOME: cluster.workspace.folder } });

describe('on a current release', () => {
  useCluster();

  test('it shows the plan, and disrupts nothing on a dry run, a no or no answer; a yes goes ahead', async () => {
    const { daemonSet, pod } = await misscheduledPods(cluster, 'stray');

    const refusals = await Promise.all([fix(['--dry-run', '--yes']), fix([], 'n\n'), fix([], '')]);
    for (const { status, stdout } of refusals) {
      expect(stdout).toContain(`evict-misscheduled: evict default/${pod.metadata.name} from stray-0`);
      expect(status).toBe(1);
    }
    expect(await cluster.podsOf(daemonSet)).toEqual([pod]);

    expect(await fix([], 'y\n')).toMatchObject({ status: 0, stderr: expect.stringContaining('will not return') });
    expect(await cluster.podsOf(daemonSet)).toEqual([]);
  });

  test('killed between deleting and recreating a DaemonSet, it finishes that first when run again', async () => {
    const { daemonSet, pods, node } = await ghostPod(cluster, 'ghost');
    // While the garbage collector does not hear of the deletion, `fix` has to wait, and can be killed there.
    const loss = cluster.controllerManager.proxy.drop(
      ({ object }) => object.metadata.name === 'ghost' && object.metadata.deletionTimestamp,
    );
    const command = [
      process.execPath,
      join(ROOT, 'bin/everynode.ts'),
      'fix',
      ...options,
      '--allow',
      'recreate-daemonset',
      '--yes',
    ];
    const doomed = cluster.workspace.spawn({ command });
    await eventually('the DaemonSet is being deleted', () => loss.dropped.length > 0);
    await Promise.all([once(doomed, 'exit'), doomed.kill('SIGKILL')]);
    loss.stop();
    await cluster.kubectl('annotate', 'daemonset', 'ghost', 'seen=now');
    await eventually('the DaemonSet is gone', async () => !(await cluster.get(daemonSet)));

    const { stderr } = await fix([]);

    expect(stderr).toMatch(/^An earlier run was cut short while recreating default\/ghost/);
    const [replacement] = await cluster.readyPods(daemonSet, node);
    expect(uidsOf(await cluster.podsOf(daemonSet))).toEqual(uidsOf([replacement, ...pods.slice(1)]));
    expect((await fix([])).stderr).not.toContain('earlier run');
  });

  test('interrupted there, it says how to finish, and that run outlasts an outage and a full disk', async () => {
    const { daemonSet, node } = await ghostPod(cluster, 'cut');
    const loss = cluster.controllerManager.proxy.drop(
      ({ object }) => object.metadata.name === 'cut' && object.metadata.deletionTimestamp,
    );
    const env = { PATH: process.env.PATH, HOME: cluster.workspace.folder };
    const start = (script, ...args) => spawn('sh', ['-c', script, 'sh', ...CLI, 'fix', ...options, ...args], { env });
    const first = start('exec "$@" >/dev/null', '--allow', 'recreate-daemonset', '--yes');
    await eventually('the DaemonSet is being deleted', () => loss.dropped.length > 0);
    first.kill('SIGINT');

    const [, manifest, command] = /its manifest is (.+)\n.*\n +(.+)\n$/.exec(await text(first.stderr));
    expect([existsSync(manifest), command]).toEqual([
      true,
      `everynode fix -n default --kubeconfig=${cluster.kubeconfig} --context=lab`,
    ]);

    const second = start('exec "$@" >/dev/full', '-n', 'default');
    let said = '';
    second.stderr.on('data', (chunk) => (said += chunk));
    const ended = once(second, 'close');
    await eventually('it takes up the work', () => said.includes('cut short'));
    await cluster.apiServer.restart();
    loss.stop();
    await cluster.kubectl('annotate', 'daemonset', 'cut', 'seen=now').catch(() => undefined);

    expect((await ended)[0]).toBe(2);
    expect(said).toMatch(/default\/cut exists again[^]*its output could not be written: ENOSPC.*\n$/);
    await cluster.readyPods(daemonSet, node);
  });

  test('with -n it needs rights in that namespace only, beside reading the nodes', async () => {
    const { daemonSet } = await misscheduledPods(cluster, 'own');
    const grant = async (kind, resources, verbs) => {
      await cluster.kubectl('create', kind, 'tenant', `--resource=${resources}`, `--verb=${verbs}`);
      await cluster.kubectl(
        'create',
        `${kind}binding`,
        'tenant',
        `--${kind}=tenant`,
        '--serviceaccount=default:default',
      );
    };
    await grant('clusterrole', 'nodes', 'get,list');
    await grant('role', 'pods,pods/eviction,daemonsets', 'get,list,create,delete');
    const { kubeconfig, api } = await cluster.identity('default', 'default');
    await eventually('the roles apply', () => api.get(paths.pods('default')).catch(() => undefined));

    const { stdout, stderr } = await fix(['-n', 'default', '--yes', '--kubeconfig', kubeconfig]);

    expect(stdout).toMatch(/^fixed +default\/own@own-0/m);
    expect(stderr).toContain('the breaker cannot count');
    expect(await cluster.podsOf(daemonSet)).toEqual([]);
  });

  test('a DaemonSet that it deleted and could not create again is not called fixed', async () => {
    const { daemonSet, node } = await ghostPod(cluster, 'barred');
    const rehearsalsOnly = { expression: 'request.dryRun', mayOnly: 'rehearse' };
    const bar = admissionPoliciesFor('admin', { kind: 'Group', name: 'system:masters' }, [
      { apiGroup: 'apps', resource: 'daemonsets', operation: 'CREATE', ...rehearsalsOnly },
    ]);
    await cluster.apply(bar);

    const failure = await fix(['--allow', 'recreate-daemonset', '--yes']);

    expect(failure).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('deleted the DaemonSet, then stopped'),
    });
    expect(failure.stdout).toMatch(/^not fixed +default\/barred@barred-0 +the DaemonSet may be absent/m);
    await cluster.delete(bar[1]);
    await eventually('a later run restores it', async () => (await fix([])).stderr.includes('exists again'));
    await cluster.readyPods(daemonSet, node);
  });
});

describe('on Kubernetes 1.18.4', () => {
  useCluster({ version: '1.18' });

  test('the scheduler’s zone bug is diagnosed, the nudge fails, and bind-pod cures it', async () => {
    const join = (name) => cluster.nodes.add(name, { labels: { 'failure-domain.beta.kubernetes.io/zone': name[0] } });
    for (const name of ['b-1', 'b-2']) await join(name);
    await cluster.apply(podManifest('any'));
    await eventually(
      'the scheduler has taken a snapshot',
      async () => (await cluster.get(podManifest('any'))).spec.nodeName,
    );
    for (const name of ['b-3', 'b-4', 'a-1']) await join(name);
    const cni = daemonSetManifest('cni');
    await cluster.apply(cni);
    await cluster.readyPods(cni, 'b-1', 'b-3', 'b-4', 'a-1');
    const skipped = await eventually('the scheduler gives up on a pod', async () =>
      (await cluster.podsOf(cni)).find(({ status }) =>
        status.conditions?.some(({ reason }) => reason === 'Unschedulable'),
      ),
    );

    const { status, stdout, stderr } = await fix(['--yes']);

    expect(stdout).toMatch(/default\/cni@b-2 +unscheduled\/scheduler-blind/);
    expect(stderr).toMatch(/nudge-node ineffective[^]*bind-pod verified/);
    expect((await cluster.api.get(paths.pod(skipped.metadata))).spec.nodeName).toBe('b-2');
    expect(status).toBe(0);
  });
});
