import { EventBridge } from '@aws-sdk/client-eventbridge';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { names } from '../../lib/base/names.ts';
import { DRAIN_REQUEST_SOURCE, drainEventSchemas } from '../../lib/messaging/drain-events.ts';
import { budgetManifest, daemonSetManifest, workloadManifest, staticPodManifest } from '../builders/manifests.ts';
import { appsOn, aServedPool, marksOn, refusedReplacement } from '../drain/nodes.ts';
import { SENDER } from '../lab/aws/moto.ts';
import { eventually, startLab } from '../lab/index.ts';

let lab, cluster;
beforeAll(async () => {
  const drain = { blockedAfter: '2s', budget: { nodes: 2 } };
  lab = await startLab({ settings: { mode: 'enforce', drain }, nodeGraceSeconds: 600 });
  ({ cluster } = lab);
});
afterAll(() => lab?.stop());

const cli = (...args) => lab.everynode(...args, '--cluster', 'lab');

async function newsOf(node) {
  const events = (await lab.events()).filter(({ source, detail }) => source !== DRAIN_REQUEST_SOURCE && detail.drain);
  const byId = new Map(events.map((event) => [event.detail.eventId, event]));
  return [...byId.values()]
    .filter(({ detail }) => detail.node === node)
    .sort((a, b) => a.detail.revision - b.detail.revision);
}

const announced = (node, type, subject = '') =>
  eventually(`"${type}" is announced for ${node}`, async () => {
    const news = await newsOf(node);
    const event = news.find((each) => each['detail-type'] === type && each.detail.summary.includes(subject));
    if (event) return drainEventSchemas[type].strict().parse(event.detail);
    throw new Error(`announced: ${news.map(({ detail }) => detail.summary).join(' | ')}`);
  });

/** A slow machine can make any wait long enough to be announced. */
const milestonesOf = async (node) =>
  (await newsOf(node)).map((event) => event['detail-type']).filter((type) => type !== 'Drain Blocked');

const request = (DetailType, node) =>
  new EventBridge(lab.moto.clientConfig).putEvents({
    Entries: [
      {
        EventBusName: names.bus('lab'),
        Source: DRAIN_REQUEST_SOURCE,
        DetailType,
        Detail: JSON.stringify({ version: 1, cluster: 'lab', node, requestedBy: 'the patch job' }),
      },
    ],
  });

test('an annotation and an event each drain a node once approved, without the forwarder, and undrain it', async () => {
  const [noted, asked] = await Promise.all([aServedPool(cluster, 'noted'), aServedPool(cluster, 'asked')]);
  const budget = budgetManifest('asked-app', { minAvailable: 1 });
  await cluster.apply(staticPodManifest('etcd', noted.node), budget);
  const nodes = [noted.node, asked.node];
  const marks = await Promise.all(nodes.map((node) => marksOn(cluster, node)));

  await cluster.kubectl('annotate', 'node', noted.node, 'everynode/drain=requested');
  await request('Drain Requested', asked.node);
  const proposals = await Promise.all(nodes.map((node) => announced(node, 'Drain Proposed')));
  await lab.forwarder.stop();
  const { stdout: findings } = await cli('findings');
  for (const { approval } of proposals) expect(findings).toContain(`everynode approve ${approval.id}`);
  for (const node of nodes) expect((await marksOn(cluster, node)).cordoned).toBe(false);

  const answers = await Promise.all(proposals.map(({ approval }) => cli('approve', approval.id)));
  expect(answers.map(({ stdout }) => stdout)).toEqual(
    nodes.map((node) => expect.stringContaining(`Under way: drain ${node}`)),
  );

  const { obstacles } = await announced(asked.node, 'Drain Blocked', 'asked-app');
  expect(obstacles).toEqual([
    { subject: expect.stringContaining('default/asked-app-'), because: expect.stringContaining('budget asked-app') },
  ]);
  expect(await appsOn(cluster, asked.node)).toEqual(['asked-app', 'asked-cni', 'asked-logs', 'asked-storage']);
  await cluster.delete(budget);

  expect(await announced(noted.node, 'Drain Finished')).toMatchObject({ staticPods: ['default/etcd'], keptPods: [] });
  await announced(asked.node, 'Drain Finished');
  await Promise.all([noted, asked].map(({ cni }) => refusedReplacement(cluster, cni)));
  expect(await Promise.all(nodes.map((node) => appsOn(cluster, node)))).toEqual([['etcd'], []]);

  await lab.forwarder.start();
  await cluster.nodes.reboot(noted.node);
  await cluster.kubectl('annotate', 'node', noted.node, 'everynode/drain-');
  await request('Undrain Requested', asked.node);
  await Promise.all(nodes.map((node) => announced(node, 'Drain Restored')));

  expect(await Promise.all(nodes.map((node) => marksOn(cluster, node)))).toEqual(marks);
  expect(await appsOn(cluster, asked.node)).toEqual(
    expect.arrayContaining(['asked-cni', 'asked-logs', 'asked-storage']),
  );
  for (const node of nodes) {
    expect(await milestonesOf(node)).toEqual(['Drain Proposed', 'Drain Started', 'Drain Finished', 'Drain Restored']);
  }
  expect((await lab.events()).filter((event) => event['detail-type'] === 'Finding Opened')).toEqual([]);
  expect(JSON.parse((await cli('history', 'drain@asked-0', '-o', 'json')).stdout).drains).toMatchObject([
    {
      state: 'restored',
      via: 'bus',
      requestedBy: 'the patch job',
      approval: { decidedBy: `aws:${SENDER}` },
    },
  ]);
  expect(await lab.deadLetters('jobs').read()).toEqual([]);
});

test('a drain that waits on a budget names the daemon that a taint keeps off the node, as do the CLI and a scan', async () => {
  const [node, nodeSelector] = ['storage-0', { pool: 'storage' }];
  const taint = { key: 'dedicated', value: 'storage', effect: 'NoSchedule' };
  const volumes = [{ name: 'disks', hostPath: { path: '/dev' } }];
  const engine = workloadManifest('engine', { nodeSelector, tolerations: [taint] });
  await cluster.nodes.add(node, { labels: nodeSelector, taints: [taint] });
  await cluster.apply(daemonSetManifest('manager', { nodeSelector, volumes }), engine);
  await cluster.readyPods(engine, node);
  await cluster.apply(budgetManifest('engine', { minAvailable: 1 }));

  await request('Drain Requested', node);
  await cli('approve', (await announced(node, 'Drain Proposed')).approval.id);

  expect((await announced(node, 'Drain Blocked', 'default/engine')).obstacles).toEqual([
    { subject: expect.stringContaining('default/engine-'), because: expect.stringContaining('budget engine') },
    { subject: 'default/manager', because: expect.stringMatching(/^likely-gap\/taint: .*dedicated=storage/) },
  ]);
  await request('Undrain Requested', node);
  await announced(node, 'Drain Restored');

  const rehearsal = await lab.everynode('drain', node, '--dry-run');
  expect(rehearsal.stdout).toContain('has a finding for default/manager: likely-gap/taint');
  const { status, stdout } = await lab.everynode('drain', node, '--yes', '--timeout', '5s');
  expect(stdout).toMatch(/default\/engine-.*budget engine.*\n +default\/manager: likely-gap\/taint/);
  expect(status).toBe(1);

  const impatient = cluster.workspace.write(
    'impatient.json',
    JSON.stringify({ version: 1, cluster: 'lab', grace: { 'likely-gap': '0s' } }),
  );
  const scan = await lab.everynode('scan', '--config', impatient);
  expect(scan.stdout).toContain('A taint keeps default/manager off storage-0');
});
