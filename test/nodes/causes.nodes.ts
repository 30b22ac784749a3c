import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from '@jest/globals';
import { daemonSetManifest } from '../builders/manifests.ts';
import { eventually } from '../lab/index.ts';
import { IDLE, SHELL_IMAGE } from '../lab/nodes/index.ts';
import { aSite, cluster, running } from './rig.ts';

const SETTINGS = { grace: { unready: '0s' } };

const failing = (message) => ({ exec: { command: ['sh', '-c', `echo '${message}'; exit 1`] } });
const probe = (message) => ({ ...failing(message), periodSeconds: 2, failureThreshold: 2, timeoutSeconds: 5 });
const mounting = (volume) => ({
  ...running(IDLE, { volumeMounts: [{ name: 'data', mountPath: '/data' }] }),
  volumes: [{ name: 'data', ...volume }],
});

/** By the name of the DaemonSet: its pod, the cause and reason, words of the finding, and whether a restart is offered. */
const FAULTS = {
  secret: [mounting({ secret: { secretName: 'tls' } }), 'not-ready FailedMount', 'secret "tls" not found', false],
  path: [
    mounting({ hostPath: { path: '/no/such/folder', type: 'Directory' } }),
    'not-ready FailedMount',
    '/no/such/folder is not a directory',
    false,
  ],
  handler: [{ runtimeClassName: 'gvisor' }, 'not-ready FailedCreatePodSandBox', 'no runtime for "runsc"', false],
  sysctl: [
    { securityContext: { sysctls: [{ name: 'net.core.somaxconn', value: '1024' }] } },
    'terminated SysctlForbidden',
    'net.core.somaxconn',
    false,
  ],
  variable: [
    running(IDLE, { envFrom: [{ configMapRef: { name: 'settings' } }] }),
    'config-error CreateContainerConfigError',
    'configmap "settings" not found',
    false,
  ],
  image: [
    running(IDLE, { image: 'absent.example/agent:1', imagePullPolicy: 'Never' }),
    'image-pull ErrImageNeverPull',
    'absent.example/agent:1',
    false,
  ],
  command: [running('', { command: ['/no/such/program'] }), 'crash-loop StartError', '/no/such/program', false],
  memory: [
    running('sleep 1; exec tail /dev/zero', { resources: { limits: { memory: '32Mi' } } }),
    'crash-loop OOMKilled',
    'limit is 32Mi',
    true,
  ],
  message: [
    running('echo no kernel headers > /dev/termination-log; exit 3'),
    'crash-loop CrashLoopBackOff',
    'termination message: no kernel headers',
    true,
  ],
  liveness: [running(IDLE, { livenessProbe: probe('wedged') }), 'crash-loop LivenessProbe', 'failed: wedged', true],
  readiness: [running(IDLE, { readinessProbe: probe('cold') }), 'not-ready ReadinessProbe', 'failed: cold', true],
  init: [
    { initContainers: [{ name: 'setup', image: SHELL_IMAGE.name, command: ['sh', '-c', IDLE] }] },
    'not-ready PodInitializing',
    'init container setup',
    true,
  ],
} as const;

const gistOf = ({ cause, reason, summary, evidence, remedies }) => ({
  cause: `${cause} ${reason}`,
  text: [summary, ...evidence].join('\n'),
  restart: remedies.includes('restart-pod'),
});

/** A scan costs a second of a core that the kubelets need. */
const SCAN_EVERY_MS = 8000;

test.concurrent('each of twelve faults of a pod is named by its finding', async () => {
  const { here, cli } = await aSite('causes');
  await cluster.apply({
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'gvisor' },
    handler: 'runsc',
  });
  const faults = Object.entries(FAULTS);
  await cluster.apply(faults.map(([name, [pod]]) => daemonSetManifest(name, { ...here, ...pod })));

  // Each is kept from the first scan that shows its cause, as the loops pass through their states out of step.
  const seen = {};
  const isNamed = (name) => seen[name]?.cause === FAULTS[name][1];
  await eventually(
    'every cause has shown',
    async () => {
      await sleep(SCAN_EVERY_MS);
      const { stdout } = await cli(['scan', '-n', here.namespace, '-o', 'json'], SETTINGS);
      for (const finding of JSON.parse(stdout).findings.filter(({ rule }) => rule === 'unready')) {
        const name = finding.daemonSet.split('/')[1];
        if (!isNamed(name)) seen[name] = gistOf(finding);
      }
      return faults.every(([name]) => isNamed(name));
    },
    { timeoutMs: 170_000 },
  ).catch((error) => {
    throw new Error(`${error.message}: ${JSON.stringify(seen, null, 1)}`);
  });

  expect(seen).toEqual(
    Object.fromEntries(
      faults.map(([name, [, cause, words, restart]]) => [
        name,
        { cause, text: expect.stringContaining(words), restart },
      ]),
    ),
  );
});

test.concurrent('a pod that still reads Ready serves nothing once its container runtime is down', async () => {
  const { node, here, cli } = await aSite('no-runtime');
  const daemonSet = daemonSetManifest('agent', here);
  await cluster.apply(daemonSet);
  await cluster.readyPods(daemonSet, node.name);

  await node.containerd.stop();

  await eventually(
    'the kubelet says so',
    async () => JSON.stringify(await cluster.api.get(`/api/v1/nodes/${node.name}`)).includes('runtime is down'),
    { timeoutMs: 100_000 },
  );
  const { findings } = JSON.parse((await cli(['scan', '-n', here.namespace, '-o', 'json'], SETTINGS)).stdout);
  expect(findings.filter(({ rule }) => rule === 'unready').map(gistOf)).toEqual([
    { cause: 'not-ready RuntimeDown', text: expect.stringContaining('container runtime is down'), restart: false },
  ]);
  await node.containerd.start();
});
