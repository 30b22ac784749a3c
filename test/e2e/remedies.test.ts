import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { paths } from '../../lib/kubernetes/paths.ts';
import { budgetManifest, daemonSetManifest } from '../builders/manifests.ts';
import { SENDER } from '../lab/aws/moto.ts';
import { eventually, schedulerLosesNode, startLab } from '../lab/index.ts';
import {
  aPool,
  BRIEF_GRACES,
  endedInstance,
  fullNode,
  ghostPod,
  misscheduledPods,
  stuckPod,
  taint,
  uidsOf,
} from './faults.ts';
import { recordsOf } from './records.ts';

let lab, cluster, records;

beforeAll(async () => {
  const remedies = {
    verifyEvery: '2s',
    verifyNudgeWithin: '5s',
    coolDown: '1s',
    budget: { inFlight: 10, perHour: 50 },
    // It counts these tests' lost nodes, and also those that another is just setting up. guards.test.ts tests it.
    breaker: { share: 1 },
  };
  const settings = { mode: 'enforce', grace: BRIEF_GRACES, criticalDaemonSets: ['default/vital'], remedies };
  lab = await startLab({ settings, scheduleEveryMs: 10_000, nodeGraceSeconds: 10 });
  ({ cluster } = lab);
  records = recordsOf(lab);
});
afterAll(() => lab?.stop());

const decide = (verb, { approval }) => lab.everynode(verb, approval.id, '--cluster', 'lab');
const exists = async (pod) => (await cluster.api.find(paths.pod(pod.metadata)))?.metadata.uid === pod.metadata.uid;

async function approve(id, remedy) {
  const request = await records.attemptThatIs('proposed', id, remedy);
  expect(await decide('approve', request)).toMatchObject({ status: 0, stdout: expect.stringContaining('Under way') });
  return request;
}

async function expectCure(id, remedy) {
  const { result } = await records.attemptThatIs('verified', id, remedy);
  const { finding } = await records.announced(id, 'Finding Resolved');
  const isRemoval = ['delete-node', 'force-delete-pod', 'evict-misscheduled'].includes(remedy);
  expect([finding.ending, result]).toEqual(
    isRemoval
      ? ['removed', expect.stringMatching(/was deleted|is gone|took effect/)]
      : ['served', expect.stringContaining('has been Ready without a restart')],
  );
}

test.concurrent(
  'a dead node with two daemons that tolerate everything is deleted once, on proof and approval',
  async () => {
    const tolerations = [{ operator: 'Exists' }];
    const { id, node, daemonSet } = await aPool(cluster, 'dead', { tolerations });
    const second = daemonSetManifest('dead-too', { nodeSelector: { pool: 'dead' }, tolerations });
    await cluster.apply(second);
    await cluster.readyPods(second, node);
    const ids = [id, `default/dead-too@${node}`];
    await cluster.nodes.lose(node);
    for (const each of ids)
      expect((await records.announced(each, 'Finding Escalated')).escalation).toContain('no proof');

    await taint(cluster, node, 'node.kubernetes.io/out-of-service=nodeshutdown:NoExecute');
    const attempts = async () => (await Promise.all(ids.map(records.attempts))).flat();
    const { finding } = await eventually('the deletion is asked for', async () => (await attempts())[0]);
    await approve(finding.id, 'delete-node');

    await expectCure(finding.id, 'delete-node');
    expect(await cluster.api.find(paths.node(node))).toBeUndefined();
    expect(await cluster.podsOf(daemonSet)).toEqual([]);
    expect(await attempts()).toHaveLength(1);
  },
);

test.concurrent('a ghost pod is escalated with the command that cures it, and that restarts no other pod', async () => {
  const { id, daemonSet, pods, node } = await ghostPod(cluster, 'ghost');
  expect((await records.announced(id, 'Finding Escalated')).escalation).toContain(
    'everynode fix may still help, with --allow recreate-daemonset',
  );

  const fix = await lab.everynode(
    'fix',
    '--allow',
    'recreate-daemonset',
    '--yes',
    '-l',
    'app=ghost',
    '--config',
    lab.settingsFile,
  );

  expect(fix).toMatchObject({ status: 0, stdout: expect.stringMatching(/^fixed +default\/ghost@ghost-0/m) });
  const [replacement] = await cluster.readyPods(daemonSet, node);
  expect(uidsOf(await cluster.podsOf(daemonSet))).toEqual(uidsOf([replacement, ...pods.slice(1)]));
  await records.announced(id, 'Finding Resolved');
});

test.concurrent(
  'a pod that holds up its DaemonSet’s deletion on a lost node is forced only with approval',
  async () => {
    const { id, node, daemonSet } = await aPool(cluster, 'doomed', { tolerations: [{ operator: 'Exists' }] });
    await cluster.nodes.lose(node);
    await cluster.api.send({
      method: 'DELETE',
      path: paths.daemonSet(daemonSet.metadata),
      body: { propagationPolicy: 'Foreground' },
    });

    expect(await approve(id, 'force-delete-pod')).toMatchObject({
      risk: expect.stringContaining('may still be running'),
    });

    await expectCure(id, 'force-delete-pod');
    await eventually('the DaemonSet is gone', async () => !(await cluster.get(daemonSet)));
  },
);

test.concurrent.each([
  { name: 'terminated', end: 'terminateInstances', state: 'verified', stays: false },
  { name: 'stopped', end: 'stopInstances', state: 'proposed', stays: true },
])('a pod stuck on a $name instance ends with an attempt that is $state', async ({ name, end, state, stays }) => {
  const providerID = await endedInstance(lab, end);

  const { id, pod } = await stuckPod(cluster, name, { node: { providerID } });

  const attempt = await records.attemptThatIs(state, id, 'force-delete-pod');
  expect(attempt.risk).toContain(`EC2 reports ${providerID.split('/').at(-1)} as ${name}`);
  expect(await exists(pod)).toBe(stays);
});

test.concurrent('a misscheduled pod is evicted on approval, which works once and goes on record', async () => {
  const { id, pod } = await misscheduledPods(cluster, 'stray');
  const request = await records.attemptThatIs('proposed', id);
  const listed = JSON.parse((await lab.everynode('findings', '--cluster', 'lab', '-o', 'json')).stdout);
  expect(listed.approvals).toContainEqual(
    expect.objectContaining({ id: request.approval.id, risk: expect.stringContaining('will not return') }),
  );
  expect(await exists(pod)).toBe(true);

  await approve(id, 'evict-misscheduled');

  await expectCure(id, 'evict-misscheduled');
  expect(await exists(pod)).toBe(false);
  expect(await decide('approve', request)).toMatchObject({
    status: 1,
    stdout: expect.stringContaining('has been used'),
  });
  expect((await lab.everynode('history', id, '--cluster', 'lab')).stdout).toMatch(
    new RegExp(`misscheduled/taint +verified +aws:${SENDER} +evict default/stray-`),
  );
});

test.concurrent('an approval does not override a disruption budget', async () => {
  await cluster.apply(budgetManifest('guarded', { minAvailable: 1 }));
  const { id, pod } = await misscheduledPods(cluster, 'guarded');

  await approve(id, 'evict-misscheduled');

  expect((await records.announced(id, 'Finding Escalated')).escalation).toMatch(/disruption budget protects .*guarded/);
  expect((await cluster.api.get(paths.pod(pod.metadata))).metadata.deletionTimestamp).toBeUndefined();
});

test.concurrent('a denied request changes nothing, and the finding is escalated', async () => {
  const { id, pod } = await misscheduledPods(cluster, 'spared');

  expect(await decide('deny', await records.attemptThatIs('proposed', id))).toMatchObject({ status: 0 });

  expect((await records.announced(id, 'Finding Escalated')).escalation).toContain(`denied by aws:${SENDER}`);
  expect(await exists(pod)).toBe(true);
});

test.concurrent('room is made on a full node by evicting a workload that fits elsewhere', async () => {
  const { id, daemonSet, workload, victim, node, spare } = await fullNode(cluster, 'full');

  expect((await approve(id, 'make-room')).changes.join()).toContain(victim.metadata.name);

  await expectCure(id, 'make-room');
  await cluster.readyPods(daemonSet, node);
  await cluster.readyPods(workload, spare);
});

test.concurrent('a node that the scheduler lost is cured by a nudge, with nobody asked', async () => {
  await schedulerLosesNode(cluster, 'unseen-0', { labels: { pool: 'unseen' } });
  await cluster.apply(daemonSetManifest('unseen', { nodeSelector: { pool: 'unseen' } }));

  await expectCure('default/unseen@unseen-0', 'nudge-node');
  expect(await records.attempts('default/unseen@unseen-0')).toMatchObject([{ finding: { cause: 'scheduler-blind' } }]);
});

test.concurrent(
  'a critical daemon that crashes on one node has it cordoned, is restarted, and the cordon is lifted',
  async () => {
    const { id, node, pod } = await aPool(cluster, 'vital', { size: 3 });
    const isCordoned = async () => (await cluster.api.get(paths.node(node))).spec.unschedulable === true;
    cluster.nodes.misbehave(({ metadata }) => metadata.uid === pod.metadata.uid, 'crash-loop');

    await approve(id, 'cordon-node');
    await records.attemptThatIs('verified', id, 'cordon-node');
    expect(await isCordoned()).toBe(true);
    await approve(id, 'restart-pod');

    await expectCure(id, 'restart-pod');
    await records.attemptThatIs('undone', id);
    expect(await isCordoned()).toBe(false);
    expect(JSON.stringify((await cluster.api.get(paths.node(node))).metadata.labels)).not.toContain('everynode');
  },
);
