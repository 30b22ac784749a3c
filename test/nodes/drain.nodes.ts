import { expect, test } from '@jest/globals';
import { daemonSetManifest, podManifest, workloadManifest } from '../builders/manifests.ts';
import { EVERY_TAINT } from '../builders/parts.ts';
import { marksOn, refusedReplacement } from '../drain/nodes.ts';
import { eventually, isReady } from '../lab/index.ts';
import { csiDriver, csiDriverManifest, PLUGIN_IMAGE } from '../lab/nodes/index.ts';
import { aSite, cluster, running } from './rig.ts';

test.concurrent('a drained node runs nothing across a restart of containerd, and gets its daemons back', async () => {
  const { node, here, cli } = await aSite('upgrade');
  const critical = { priorityClassName: 'system-node-critical', tolerations: EVERY_TAINT };
  const cni = daemonSetManifest('cni', { ...here, ...critical, hostNetwork: true });
  const [logs, app] = [daemonSetManifest('logs', here), workloadManifest('app', here)];
  const runningApps = async () => (await node.runningPods()).map((pod) => pod.split('-')[0]);
  await cluster.apply(cni, logs, app);
  await Promise.all([cni, logs, app].map((owner) => cluster.readyPods(owner, node.name)));
  const marks = await marksOn(cluster, node.name);
  expect(await runningApps()).toEqual(['app', 'cni', 'logs']);

  expect(await cli(['drain', node.name, '--yes', '--timeout', '90s'])).toMatchObject({ status: 0 });
  expect(await node.ctr('tasks', 'list', '--quiet')).toBe('');

  await node.containerd.stop();
  await expect(node.exec('test', '-S', '/run/containerd/containerd.sock')).rejects.toThrow('status 1');
  await node.containerd.start();

  // A pod that names its node passes the hold. Once it runs, the kubelet is at work on the new containerd.
  const witness = podManifest('witness', { ...here, nodeName: node.name, tolerations: EVERY_TAINT });
  await cluster.apply(witness);
  await eventually('the witness is Ready', async () => isReady(await cluster.get(witness)));
  await refusedReplacement(cluster, cni);
  expect(await runningApps()).toEqual(['witness']);

  const undrained = await cli(['undrain', node.name, '--timeout', '90s'], { periods: { proof: '5s' } });
  expect(undrained).toMatchObject({ status: 0, stdout: 'upgrade is back in service.\n' });
  expect(await runningApps()).toEqual(expect.arrayContaining(['cni', 'logs']));
  expect(await marksOn(cluster, node.name)).toEqual(marks);
  await cluster.readyPods(app, node.name);
});

test.concurrent(
  'a host-network agent leaves before the driver of its inline volume, and the network last',
  async () => {
    const { node, here, cli } = await aSite('volumes', { images: [PLUGIN_IMAGE] });
    const driver = 'inline.example.test';
    const csi = daemonSetManifest('csi', { ...here, ...csiDriver(driver) });
    const agent = daemonSetManifest('agent', {
      ...here,
      hostNetwork: true,
      volumes: [{ name: 'keys', csi: { driver } }],
      ...running('trap exit TERM; cat /keys/driver || exit; while :; do sleep 1; done', {
        volumeMounts: [{ name: 'keys', mountPath: '/keys' }],
      }),
    });
    const cni = daemonSetManifest('cni', {
      ...here,
      hostNetwork: true,
      volumes: [{ name: 'cni', hostPath: { path: '/etc/cni' } }],
    });
    await cluster.apply(csiDriverManifest(driver), csi, cni);
    await cluster.readyPods(csi, node.name);
    await cluster.apply(agent);
    await Promise.all([agent, cni].map((owner) => cluster.readyPods(owner, node.name)));

    const { status, stderr } = await cli(['drain', node.name, '--yes', '--verbose', '--timeout', '90s']);

    expect(stderr.match(/(?<=evicted .*: volumes\/)\w+/g)).toEqual(['agent', 'csi', 'cni']);
    expect(status).toBe(0);
    expect(await node.runningPods()).toEqual([]);
  },
);
