import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { parseAllDocuments } from 'yaml';
import { daemonSetManifest, namespaceManifest } from '../builders/manifests.ts';
import { EVERY_TAINT } from '../builders/parts.ts';
import { eventually, startCluster } from '../lab/index.ts';
import { everynode, ROOT, SEALED } from '../support/run.ts';

const NEW_IMAGE = 'example.test/app:2';
const NAMESPACE = 'security';
let cluster, options;

// Every wait has only the rights that the example gives it.
beforeAll(async () => {
  cluster = await startCluster();
  const rights = readFileSync(join(ROOT, 'examples/wait-rights.yaml'), 'utf8');
  const manifests = parseAllDocuments(rights).map((document) => document.toJS());
  await cluster.apply(namespaceManifest(NAMESPACE), manifests);
  await eventually('pods are admitted', () =>
    cluster.api.find(`/api/v1/namespaces/${NAMESPACE}/serviceaccounts/default`),
  );
  const { kubeconfig } = await cluster.identity(NAMESPACE, 'everynode-wait');
  const settings = { version: 1, cluster: 'lab', periods: { proof: '12s' } };
  options = [
    '--kubeconfig',
    kubeconfig,
    '--config',
    cluster.workspace.write('settings.json', JSON.stringify(settings)),
  ];
});
afterAll(() => cluster?.stop());

/** A DaemonSet that serves three nodes of its own. */
async function aSite(name, fields = {}) {
  const nodes = [0, 1, 2].map((at) => `${name}-${at}`);
  const addNode = (node) => cluster.nodes.add(node, { labels: { site: name } });
  const manifest = (image) =>
    daemonSetManifest(name, { namespace: NAMESPACE, nodeSelector: { site: name }, image, ...fields });
  await Promise.all(nodes.map(addNode));
  await cluster.apply(manifest());
  await cluster.readyPods(manifest(), ...nodes);
  const rollout = (...args) => cluster.kubectl('-n', NAMESPACE, 'rollout', ...args, `daemonset/${name}`);
  return {
    ...{ nodes, addNode, rollout },
    podsOn: (node) => cluster.podsOf(manifest(), node),
    deploy: () => cluster.apply(manifest(NEW_IMAGE)),
    isNew: ({ metadata, spec }) => metadata.labels?.app === name && spec.containers[0].image === NEW_IMAGE,
    kubectlPasses: (seconds) =>
      rollout('status', `--timeout=${seconds}s`).then(
        () => true,
        (error) => (error.message.includes('Waiting for daemon set') ? false : Promise.reject(error)),
      ),
    async wait() {
      const { status, stdout, stderr } = await everynode([
        'wait',
        `${NAMESPACE}/${name}`,
        '--timeout=100s',
        '-o',
        'json',
        ...options,
      ]);
      if (status > 1) throw new Error(stderr);
      return { status, ...JSON.parse(stdout).daemonSets[0] };
    },
    /** A wait that has had its first look. */
    async startWait() {
      const args = [join(ROOT, 'bin/everynode.ts'), 'wait', `${NAMESPACE}/${name}`, ...options];
      const child = spawn(process.execPath, args, { env: SEALED });
      const [output, closed] = [child.stdout.toArray(), once(child, 'close')];
      await once(child.stderr, 'data');
      return { child, closed, stdout: async () => (await output).join('') };
    },
  };
}

test.concurrent('a good rollout passes both', async () => {
  const site = await aSite('good');
  await site.deploy();

  expect(await Promise.all([site.wait(), site.kubectlPasses(90)])).toMatchObject([
    { status: 0, revision: 2, provenNodes: 3, notWaitedFor: [] },
    true,
  ]);
});

test.concurrent('a dead node hangs kubectl, and is named and not waited for', async () => {
  const site = await aSite('dead', {
    tolerations: EVERY_TAINT,
    updateStrategy: { rollingUpdate: { maxUnavailable: 2 } },
  });
  await cluster.nodes.lose('dead-0');
  await site.deploy();

  expect(await site.wait()).toMatchObject({
    ...{ status: 0, provenNodes: 2 },
    notWaitedFor: [{ node: 'dead-0', because: 'has stopped reporting' }],
  });
  expect(await site.kubectlPasses(5)).toBe(false);
});

test.concurrent('under constant churn kubectl chases the count, and the wait ends', async () => {
  const site = await aSite('churn', { updateStrategy: { rollingUpdate: { maxUnavailable: '100%' } } });
  let [joined, isOver] = [0, false];
  // Each node's pod is starting until the next node's is, so the DaemonSet is never whole.
  async function addNext(release = () => undefined) {
    const name = `churn-new-${joined++}`;
    const hold = cluster.nodes.misbehave(({ spec }) => spec.nodeName === name, 'not-ready');
    await site.addNode(name);
    await eventually(`${name} has a pod that has been starting for two seconds`, async () => {
      const [pod] = await site.podsOn(name);
      return Date.now() - Date.parse(pod?.status.containerStatuses?.[0].state.running?.startedAt) > 2000;
    });
    release();
    if (joined > 10) await cluster.nodes.remove(`churn-new-${joined - 11}`);
    return hold;
  }
  let release = await addNext();
  const churning = (async () => {
    while (!isOver) release = await addNext(release);
  })();
  await site.deploy();

  try {
    const outcome = await site.wait();
    expect(outcome).toMatchObject({ status: 0, revision: 2 });
    expect(outcome.notWaitedFor).toContainEqual({ node: expect.any(String), because: 'joined during the wait' });
    expect(await site.kubectlPasses(5)).toBe(false);
  } finally {
    isOver = true;
    await churning;
  }
});

test.concurrent('a late crash passes kubectl and fails the wait, whose way back works', async () => {
  const site = await aSite('crash', { updateStrategy: { rollingUpdate: { maxUnavailable: 3 } } });
  cluster.nodes.misbehave(site.isNew, { readyForMs: 6000 });
  await site.deploy();
  const [outcome, kubectlPasses] = await Promise.all([site.wait(), site.kubectlPasses(60)]);

  expect(kubectlPasses).toBe(true);
  expect(outcome).toMatchObject({
    ...{ status: 1, reason: 'faults', provenNodes: 0 },
    changes: [`containers[main].image from example.test/app:1 to ${NEW_IMAGE}`],
  });
  expect(outcome.findings[0].cause).toBe('crash-loop');
  const undo = outcome.nextStep.command.split(' ').slice(1, -2);
  expect(await cluster.kubectl(...undo)).toContain('rolled back');
  // A colleague pastes it too, before or after the controller has renumbered that revision.
  expect(await cluster.kubectl(...undo).catch(String)).toMatch(/skipped rollback|unable to find specified revision/);
});

test.concurrent('a rollback fails the wait, and Ctrl-C ends it by the signal', async () => {
  const site = await aSite('undone');
  cluster.nodes.misbehave(site.isNew, 'not-ready');
  await site.deploy();
  const [interrupted, undone] = await Promise.all([site.startWait(), site.startWait()]);
  interrupted.child.kill('SIGINT');
  expect([await interrupted.closed, await interrupted.stdout()]).toEqual([[null, 'SIGINT'], '']);
  await site.rollout('undo');

  expect([await undone.closed, await undone.stdout()]).toEqual([[1, null], expect.stringContaining('put back')]);
});

test.concurrent.each([
  ['kube-system/agent', 'A wait takes list on nodes'],
  [`${NAMESPACE}/nothing`, 'found no DaemonSet'],
  ['agent', 'Expected NAMESPACE/NAME'],
])('%s gets the status 2', async (name, says) => {
  expect(await everynode(['wait', name, ...options])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(says),
  });
});
