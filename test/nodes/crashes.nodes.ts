import { expect, test } from '@jest/globals';
import { RESTARTS_OF_A_LOOP } from '../../lib/coverage/predicates.ts';
import { daemonSetManifest } from '../builders/manifests.ts';
import { marksOn } from '../drain/nodes.ts';
import { IDLE } from '../lab/nodes/index.ts';
import { aSite, cluster, podWhoseContainer, running } from './rig.ts';

// No daemon here has a readiness probe, so each start makes it Ready.

// This file on the node makes the daemon run out of memory.
const FLAG = '/var/lib/daemon/broken';
const mountingFlag = (script, fields) => ({
  ...running(script, { volumeMounts: [{ name: 'state', mountPath: '/var/lib/daemon' }], ...fields }),
  volumes: [{ name: 'state', hostPath: { path: '/var/lib/daemon', type: 'DirectoryOrCreate' } }],
});
const breakDaemonOn = (node) => node.exec('install', '-D', '/dev/null', FLAG);

const leaking = mountingFlag(`if [ -e ${FLAG} ]; then sleep 3; exec tail /dev/zero; fi; ${IDLE}`, {
  resources: { limits: { memory: '32Mi' } },
});
const probed = (check) => ({ livenessProbe: { exec: { command: check }, periodSeconds: 2, failureThreshold: 2 } });

// The proof outlasts a run of either daemon, and the time to verify outlasts the proof.
const SETTINGS = {
  grace: { unready: '0s' },
  periods: { proof: '12s' },
  remedies: { verifyEvery: '1s', verifyWithin: '35s', attemptLimit: 1 },
};

const inCrashLoop = (daemonSet, node) =>
  podWhoseContainer(
    daemonSet,
    node.name,
    'is in a crash loop',
    ({ restartCount }) => restartCount >= RESTARTS_OF_A_LOOP,
  );

async function findingsOf(cli, namespace) {
  const { stdout } = await cli(['scan', '-n', namespace, '-o', 'json'], SETTINGS);
  return JSON.parse(stdout).findings;
}

test.concurrent('fix does not call a daemon fixed that is OOMKilled seconds after each start', async () => {
  const { node, here, cli } = await aSite('oom-fix');
  const daemonSet = daemonSetManifest('agent', { ...here, ...leaking });
  await breakDaemonOn(node);
  await cluster.apply(daemonSet);
  const old = await inCrashLoop(daemonSet, node);
  const findings = await findingsOf(cli, here.namespace);
  expect(findings).toMatchObject([{ rule: 'unready', cause: 'crash-loop' }]);
  expect(JSON.stringify(findings)).toContain('OOMKilled');

  const { status, stdout } = await cli(['fix', '-n', here.namespace, '--yes'], SETTINGS);

  const [replacement] = await cluster.podsOf(daemonSet, node.name);
  expect(replacement.metadata.uid).not.toBe(old.metadata.uid);
  expect(stdout).toMatch(/^(not fixed|unproven) +oom-fix\/agent@oom-fix /m);
  expect(stdout).not.toMatch(/^fixed/m);
  expect(status).toBe(1);
});

test.concurrent('undrain keeps workloads off a node whose daemon is OOMKilled seconds after each start', async () => {
  const { node, here, cli } = await aSite('oom-undrain');
  const daemonSet = daemonSetManifest('cni', { ...here, ...leaking, priorityClassName: 'system-node-critical' });
  await cluster.apply(daemonSet);
  await cluster.readyPods(daemonSet, node.name);
  expect(await cli(['drain', node.name, '--yes', '--timeout', '90s'])).toMatchObject({ status: 0 });
  await breakDaemonOn(node);

  const first = await cli(['undrain', node.name, '--timeout', '35s'], SETTINGS);
  // What the first says depends on how soon the pod came back.
  await inCrashLoop(daemonSet, node);
  const second = await cli(['undrain', node.name, '--timeout', '15s'], SETTINGS);

  expect([first, second]).toMatchObject([
    { status: 1, stdout: expect.stringContaining('oom-undrain/cni') },
    { status: 1, stdout: expect.stringMatching(/oom-undrain\/cni.*(crash|OOMKilled)/) },
  ]);
  expect((await marksOn(cluster, node.name)).cordoned).toBe(true);
});

test.concurrent('fix does not call a daemon fixed whose liveness probe goes on failing', async () => {
  const { node, here, cli } = await aSite('dead');
  const daemonSet = daemonSetManifest('agent', { ...here, ...running(IDLE, probed(['false'])) });
  await cluster.apply(daemonSet);
  const old = await inCrashLoop(daemonSet, node);
  expect(await findingsOf(cli, here.namespace)).toMatchObject([{ rule: 'unready', cause: 'crash-loop' }]);

  const { status, stdout } = await cli(['fix', '-n', here.namespace, '--yes'], SETTINGS);

  const [replacement] = await cluster.podsOf(daemonSet, node.name);
  expect(replacement.metadata.uid).not.toBe(old.metadata.uid);
  expect(stdout).toMatch(/^(not fixed|unproven) +dead\/agent@dead /m);
  expect(status).toBe(1);
});

test.concurrent('fix cures a daemon whose liveness probe fails on state that a new pod does not have', async () => {
  const { node, here, cli } = await aSite('wedged');
  const volumeMounts = [{ name: 'scratch', mountPath: '/scratch' }];
  const daemonSet = daemonSetManifest('agent', {
    ...here,
    ...running(IDLE, { volumeMounts, ...probed(['test', '!', '-e', '/scratch/lock']) }),
    volumes: [{ name: 'scratch', emptyDir: {} }],
  });
  await cluster.apply(daemonSet);
  const [{ metadata }] = await cluster.readyPods(daemonSet, node.name);
  await node.exec('touch', `/var/lib/kubelet/pods/${metadata.uid}/volumes/kubernetes.io~empty-dir/scratch/lock`);
  await inCrashLoop(daemonSet, node);

  const remedies = { ...SETTINGS.remedies, verifyWithin: '90s' };
  const { status, stdout } = await cli(['fix', '-n', here.namespace, '--yes'], { ...SETTINGS, remedies });

  expect({ status, stdout }).toEqual({ status: 0, stdout: expect.stringMatching(/^fixed +wedged\/agent@wedged /m) });
  const [replacement] = await cluster.podsOf(daemonSet, node.name);
  const [{ ready, restartCount, state }] = replacement.status.containerStatuses;
  expect({ ready, restartCount }).toEqual({ ready: true, restartCount: 0 });
  expect(Date.now() - Date.parse(state.running.startedAt)).toBeGreaterThan(12_000);
});
