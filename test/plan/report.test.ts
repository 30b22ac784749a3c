import { expect, test } from '@jest/globals';
import { plain } from '../../lib/cli/colour.ts';
import { markdownOf, tableOf } from '../../lib/cli/plan/output.ts';
import {
  COMPUTE_TYPE,
  daemonSet,
  deleted,
  heldNode,
  lostNode,
  node,
  pod,
  unreadyPod,
  workload,
} from '../builders/objects.ts';
import { EVERY_TAINT, taint } from '../builders/parts.ts';
import { inPool } from '../coverage/fleets.ts';
import { manifest, planOn } from './planning.ts';

const needing = (cpu, fields = {}) => ({
  spec: { containers: [{ name: 'main', resources: { requests: { cpu } } }], ...fields },
});
const gpu = { taints: [taint('nvidia.com/gpu', { value: 'true' })] };

const CLUSTER = [
  daemonSet({ template: { tolerations: EVERY_TAINT } }),
  ...[inPool('gpu', 'gpu-1', gpu), inPool('gpu', 'gpu-2', gpu), inPool('system', 'a'), inPool('system', 'b')],
  ...['gpu-1', 'gpu-2', 'a', 'b'].map((name) => pod(name, needing('100m'))),
  workload('gpu-1'),
  workload('a', { name: 'db', ...needing('1590m') }),
];

test('the table says which pools are lost, where the pod will not fit, and why', async () => {
  const settings = { required: [{ daemonSet: 'ns/agent', nodes: 'karpenter.sh/nodepool=gpu' }] };

  expect(tableOf(await planOn(CLUSTER, [manifest({ requests: { cpu: 0.6 } })], { settings }), plain)).toBe(
    `ns/agent  4 → 2 nodes
  loses pool gpu (2 nodes, 1 workload, required): nvidia.com/gpu=true:NoSchedule is no longer tolerated
    gpu-1, gpu-2: removed by the rollout
  will not fit on 1 node of pool system: needs 600m cpu, 410m free
    a
  the rollout may stall: maxUnavailable is 1, and no new pod can run on a
  admission was not checked: a dump cannot answer a dry run

The change would leave nodes uncovered by 1 DaemonSet.`,
  );
});

test('an old pod in the middle of a resize makes way for its successor', async () => {
  const wants = (name, cpu) => ({ name, resources: { requests: { cpu } } });
  const has = (name, cpu) => ({ ...wants(name, cpu), allocatedResources: { cpu } });
  const [worker, resizing] = [node('a'), pod('a', { spec: { containers: [wants('x', '100m'), wants('y', '900m')] } })];
  worker.status.nodeInfo = { kubeletVersion: 'v1.37.0' };
  resizing.status.containerStatuses = [has('x', '900m'), has('y', '100m')];

  const report = await planOn([daemonSet(), worker, resizing], [manifest({ requests: { cpu: 1.5 } })]);

  expect(report).toMatchObject({ fails: false, daemonSets: [{ effects: [] }] });
});

test('a loss that the settings excuse is shown, and does not fail', async () => {
  const settings = { required: [{ daemonSet: 'ns/agent', except: ['karpenter.sh/nodepool=gpu'] }] };
  const [excused, undeclared] = [
    await planOn(CLUSTER, [manifest()], { settings }),
    await planOn(CLUSTER, [manifest()]),
  ];

  expect(excused).toMatchObject({
    fails: false,
    daemonSets: [{ lost: ['gpu-1', 'gpu-2'], effects: [{ expectation: 'excused' }] }],
  });
  expect(undeclared.fails).toBe(true);
});

test.each([
  [{ taint: ['x:NoExecute'] }, 'at-once'],
  [{ taint: ['x:NoSchedule'] }, 'restart'],
  [{ label: ['agent-'] }, 'at-once'],
])('%j removes the daemon: %s', async (flags, removal) => {
  const objects = [
    daemonSet({ template: { nodeSelector: { agent: 'on' } } }),
    node('a', { labels: { agent: 'on' } }),
    pod('a'),
  ];

  expect((await planOn(objects, [], flags)).daemonSets[0].effects).toMatchObject([{ kind: 'lost', removal }]);
});

test('a rollout removes a pod that had stayed on a tainted node', async () => {
  const report = await planOn([daemonSet(), node('a', gpu), pod('a')], [manifest()]);

  expect(report.daemonSets[0]).toMatchObject({ lost: [], effects: [{ kind: 'removed', removal: 'rollout' }] });
});

test('a rollout whose limit is a percentage of no nodes removes nothing', async () => {
  const limited = manifest({ updateStrategy: { rollingUpdate: { maxUnavailable: '50%' } } });
  const objects = [daemonSet({ template: { tolerations: EVERY_TAINT } }), node('a', gpu), pod('a')];

  expect((await planOn(objects, [limited])).daemonSets[0].effects).toMatchObject([
    { kind: 'lost', removal: 'restart' },
  ]);
});

test('surge cannot hand over a host port, unless the template stays the same', async () => {
  const containers = (image) => [{ name: 'main', image, ports: [{ containerPort: 53, hostPort: 53 }] }];
  const at = (image) =>
    manifest({ containers: containers(image), updateStrategy: { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } } });
  const objects = [daemonSet({ spec: at('v1').spec }), node(), pod('a', { spec: { containers: containers('v1') } })];

  expect(tableOf(await planOn(objects, [at('v2')]), plain)).toContain('host port 53/TCP is held by its own old pod');
  expect(await planOn(objects, [at('v1')])).toMatchObject({
    fails: false,
    daemonSets: [{ manifest: 'same-template' }],
  });
});

test('a pod that a new taint evicts is not in the way of its successor', async () => {
  const updateStrategy = { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } };
  const tolerant = manifest({ tolerations: EVERY_TAINT, requests: { cpu: 2 }, updateStrategy });
  const objects = [daemonSet(), node('a'), node('b'), pod('a', needing('1')), pod('b', needing('1'))];
  const planWith = async (effect) => (await planOn(objects, [tolerant], { taint: [`x:${effect}`] })).daemonSets[0];

  expect(await planWith('NoExecute')).toMatchObject({ unfit: [], stall: undefined });
  expect(await planWith('NoSchedule')).toMatchObject({ unfit: ['a', 'b'], stall: { isCertain: true } });
});

test('a changed selector is refused', async () => {
  const objects = [daemonSet({ spec: { selector: { matchLabels: { app: 'old' } } } }), node()];

  expect(await planOn(objects, [manifest()])).toMatchObject({
    fails: true,
    daemonSets: [{ admission: { outcome: 'refused' } }],
  });
});

test('a daemon that is preempted and cannot return is unfit', async () => {
  const objects = [daemonSet(), node(), pod('a', needing('1'))];
  const critical = manifest({ name: 'cni', priorityClassName: 'system-node-critical', requests: { cpu: 1.5 } });

  expect((await planOn(objects, [critical])).daemonSets).toMatchObject([
    { name: 'ns/agent', unfit: ['a'], fails: true },
    { name: 'ns/cni', unfit: [], preempts: [{ node: 'a', pod: 'ns/agent-a' }] },
  ]);
});

test('the DaemonSets of one input share the room', async () => {
  const objects = [daemonSet(), node(), pod('a', needing('1500m'))];
  const unfitBeside = async (cpu) =>
    (
      await planOn(objects, [manifest({ name: 'added', requests: { cpu: 1 } }), manifest({ requests: { cpu } })])
    ).daemonSets.map(({ unfit }) => unfit);

  expect(await unfitBeside(1)).toEqual([[], []]);
  expect(await unfitBeside(1.5)).toEqual([['a'], []]);
});

test.each([
  ['is about to end', deleted(0, 1), []],
  ['has outlived its grace period', deleted(60, 1), ['a']],
])('the room of a pod that %s', async (_, metadata, unfit) => {
  const objects = [node(), workload('a', { metadata, ...needing('2') })];

  expect((await planOn(objects, [manifest({ requests: { cpu: 1 } })])).daemonSets[0].unfit).toEqual(unfit);
});

test('a lost node stalls the rollout, which fails the plan', async () => {
  const report = await planOn([daemonSet(), node(), lostNode('dead'), pod('a'), pod('dead')], [manifest()]);

  expect(report).toMatchObject({
    fails: true,
    daemonSets: [{ stall: { isCertain: true, limit: 1, blockedBy: ['dead'] } }],
  });
  expect(tableOf(report, plain)).toMatch(/\nThe rollout of 1 DaemonSet would stall\. See to the nodes/);
});

test.each([
  ['was lost a minute ago', lostNode('out', 1), [pod('out')]],
  ['a drain has held for a minute', heldNode('out', 1), []],
])('a node that %s only may stall the rollout', async (_, out, pods) => {
  const report = await planOn([daemonSet(), node(), pod('a'), out, ...pods], [manifest({ tolerations: EVERY_TAINT })]);

  expect(report).toMatchObject({ fails: false, daemonSets: [{ stall: { isCertain: false, blockedBy: ['out'] } }] });
});

test('a repair that would stall fails too, and passes with a higher maxUnavailable', async () => {
  const cluster = [daemonSet(), node(), lostNode('dead'), node('b'), pod('a'), pod('dead'), unreadyPod('b')];
  const raised = manifest();
  raised.spec.updateStrategy = { type: 'RollingUpdate', rollingUpdate: { maxUnavailable: 2 } };

  expect(await planOn(cluster, [manifest()])).toMatchObject({
    fails: true,
    daemonSets: [{ stall: { isCertain: true } }],
  });
  expect(await planOn(cluster, [raised])).toMatchObject({ fails: false });
});

test("every kind that was not judged is counted, and an operator's DaemonSet is named", async () => {
  const collector = (name, mode) => ({
    apiVersion: 'a.example/v1',
    kind: 'Collector',
    metadata: { name },
    spec: { mode },
  });
  const report = await planOn(CLUSTER, [
    collector('logs', 'daemonset'),
    collector('gateway', 'deployment'),
    { kind: 'Service' },
  ]);

  expect(report).toMatchObject({ fails: false, omissions: [expect.stringMatching(/^Collector logs /)] });
  expect(tableOf(report, plain)).toContain('Not judged: 2 Collector, 1 Service.');
});

test('a node that a drain holds empty stalls the rollout, if the DaemonSet is eligible there', async () => {
  const stallWith = async (tolerations) =>
    (await planOn([daemonSet(), node(), heldNode('held'), pod('a')], [manifest({ tolerations })])).daemonSets[0].stall;

  expect(await stallWith(EVERY_TAINT)).toMatchObject({ isCertain: true, blockedBy: ['held'] });
  expect(await stallWith([])).toBeUndefined();
});

test('what had to be assumed is said', async () => {
  const elsewhere = manifest({ namespace: 'default', priorityClassName: 'gold', runtimeClassName: 'kata' });

  expect((await planOn([daemonSet(), node()], [elsewhere])).daemonSets[0].notes).toEqual([
    expect.stringContaining('PriorityClass gold was not found'),
    expect.stringContaining('RuntimeClass kata was not found'),
    expect.stringContaining('add -n ns'),
  ]);
});

test('in Markdown, text from outside stays inside the code block', async () => {
  const report = await planOn(CLUSTER, [manifest()]);
  report.daemonSets[0].admission = { outcome: 'refused', because: 'no\n````\n@team <img src=x> \u001b[2J' };

  const [outside, inside, rest] = markdownOf(report).split(/^`{5}(?:text)?$/m);

  expect(outside).toContain('| `ns/agent` | 4 → 2 | 2 | 0 | 0 | **fails** |');
  expect(inside).toContain('would be refused: no ```` @team <img src=x> \\u001b[2J\n');
  expect(rest).toBe('');
});

test.each([
  [['agent-'], 'required'],
  [['agent-', 'sandbox=true'], 'excused'],
])('a required node that is labelled %j is %s', async (label, expectation) => {
  const labels = { agent: 'on' };
  const objects = [daemonSet({ template: { nodeSelector: labels } }), node('a', { labels }), pod('a')];
  const settings = { required: [{ daemonSet: 'ns/agent', nodes: 'agent=on', except: ['sandbox=true'] }] };

  expect(await planOn(objects, [], { label, settings })).toMatchObject({
    fails: expectation === 'required',
    daemonSets: [{ effects: [{ expectation }] }],
  });
});

const openPool = {
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodePool',
  metadata: { name: 'open' },
  spec: { template: { spec: {} } },
};

test.each([
  ['would be new', [daemonSet(), node()], manifest({ namespace: 'default' })],
  ['would lose pods', [daemonSet(), node('a', gpu), pod('a')], manifest()],
  [
    'may not finish rolling out',
    [daemonSet(), node(), heldNode('held'), pod('a'), pod('held')],
    manifest({ tolerations: EVERY_TAINT }),
  ],
  [
    'would preempt',
    [node(), workload('a', needing('2'))],
    manifest({ priorityClassName: 'system-node-critical', requests: { cpu: 1 } }),
  ],
  ['may skip', [daemonSet({ template: { nodeSelector: { 'kubernetes.io/arch': 'amd64' } } }), node()], openPool],
])('the verdict of a plan that passes says that a DaemonSet %s', async (warning, objects, change) => {
  const verdict = tableOf(await planOn(objects, [change]), plain)
    .split('\n')
    .at(-1);

  expect(verdict).toMatch(new RegExp(`^No .* 1 DaemonSet ${warning}`));
});

test('what could change coverage and was not judged is named', async () => {
  const kruise = { ...manifest({ name: 'kruise' }), apiVersion: 'apps.kruise.io/v1alpha1' };
  const flags = { label: ['typo-', 'karpenter.sh/nodepool-'], taint: ['gpu-', 'nvidia.com/gpu-'] };

  expect((await planOn(CLUSTER, [manifest(), kruise, { kind: 'Service' }], flags)).omissions).toEqual([
    expect.stringMatching(/kruise.* in chart\.yaml, line \d+, as a plan cannot judge/),
    '--label typo-, as none of the nodes has it.',
    '--taint gpu-, as none of the nodes has it.',
  ]);
});

test.each([
  ['no settings', undefined, true],
  ['an entry that does not mention it', [], true],
  ['an exception for it', [`${COMPUTE_TYPE}=fargate`], false],
])('a pod for a Fargate node is unfit, and under %s', async (_story, except, fails) => {
  const fargate = node('fargate-1', { labels: { [COMPUTE_TYPE]: 'fargate' } });
  const settings = except && { required: [{ daemonSet: 'ns/agent', except }] };
  const report = await planOn([node('a'), fargate], [manifest()], { settings });

  expect(report).toMatchObject({ fails, daemonSets: [{ unfit: ['fargate-1'] }] });
  expect(tableOf(report, plain).includes('(excused)')).toBe(!fails);
});
