import { expect, test } from '@jest/globals';
import { plain } from '../../../lib/cli/colour.ts';
import { daemonSetText, placementText } from '../../../lib/cli/explain.ts';
import { explainDaemonSet, explainPlacement } from '../../../lib/scan/explain/explanation.ts';
import { aDaemonPod, aDaemonSet, aDaemonSetWith, aNode, NOW, podsOn, workers } from '../../builders/model.ts';
import { GPU_TAINT } from '../../builders/parts.ts';
import { aScan } from '../scans.ts';

const ID = 'kube-system/agent';
const roomy = (name, fields = {}) => aNode(name, { allocatable: { pods: 110n, cpu: 1000n }, ...fields });
const explained = (nodeFields, constraints = {}, pods = []) =>
  explainPlacement(
    aScan({ nodes: [roomy('n', nodeFields)], daemonSets: [aDaemonSetWith(constraints)], pods }),
    ID,
    'n',
  );
const failed = ({ checks }) =>
  Object.fromEntries(checks.filter(({ result }) => result === 'fail').map(({ name, details }) => [name, details]));

test('a healthy placement passes every check and rule, and needs no next step', () => {
  const { outcome, checks, rules, nextStep } = explained({}, {}, podsOn([aNode('n')], aDaemonSet()));

  expect(checks.map(({ name, result }) => `${name} ${result}`)).toEqual(
    ['daemonset', 'node', 'node-selector', 'node-affinity', 'taints', 'fit', 'pod'].map((name) => `${name} pass`),
  );
  expect(new Set(rules.map(({ result }) => result))).toEqual(new Set(['clear']));
  expect({ outcome, nextStep }).toEqual({ outcome: 'covered', nextStep: undefined });
});

test('every obstacle is named, not only the first', () => {
  const affinity = [{ labels: [{ key: 'zone', operator: 'In', values: ['a'] }], fields: [] }];
  const explanation = explained(
    { labels: { zone: 'b' }, taints: [GPU_TAINT] },
    { nodeSelector: { x: '1', y: '2' }, affinity },
  );

  expect(failed(explanation)).toEqual({
    'node-selector': [expect.stringContaining('x=1'), expect.stringContaining('y=2')],
    'node-affinity': [expect.stringMatching(/zone In \[a\].*zone=b/)],
    taints: [expect.stringContaining('{"key":"dedicated","operator":"Equal","value":"gpu","effect":"NoSchedule"}')],
  });
});

test.each([
  { story: 'a taint gets a patch', node: { taints: [GPU_TAINT] }, command: /patch daemonset\/agent .*"dedicated"/ },
  {
    story: 'the taint of a leaving node is never tolerated',
    node: { taints: [{ ...GPU_TAINT, key: 'karpenter.sh/disrupted' }] },
    command: /^kubectl describe node\/n$/,
  },
  { story: 'an absent label is added', wants: { nodeSelector: { a: 'b' } }, command: /^kubectl label node\/n -- a=b$/ },
  {
    story: 'a label that has another value is never overwritten',
    node: { labels: { a: 'c' } },
    wants: { nodeSelector: { a: 'b' } },
    command: /edit daemonset\/agent$/,
  },
  {
    story: 'Fargate gets no command',
    node: { labels: { 'eks.amazonaws.com/compute-type': 'fargate' }, taints: [GPU_TAINT] },
    command: /^$/,
  },
])('on a skipped node, $story', ({ node = {}, wants, command }) => {
  const { outcome, nextStep } = explained(node, wants);

  expect(outcome).toBe('skipped');
  expect(nextStep.command ?? '').toMatch(command);
});

test('a node without a pod is tried with the pod of another', () => {
  const pod = aDaemonPod(aDaemonSet(), aNode('other'));
  const large = { ...pod, demand: { ...pod.demand, requests: { cpu: 1500n } } };

  expect(failed(explained({ taints: [GPU_TAINT] }, {}, [large])).fit).toEqual([
    expect.stringContaining('needs 1500m cpu'),
    expect.stringContaining('agent-on-other'),
  ]);
});

test('rules after the one that applies are not run', () => {
  const explanation = explained({});

  expect(explanation.rules.slice(-4).map(({ result }) => result)).toEqual(['clear', 'applies', 'not-run', 'not-run']);
  expect(placementText(explanation, plain)).toMatch(
    /^kube-system\/agent on n: finding \(missing\/controller-stale\)\n[^]*\nNext: /,
  );
});

test.each([
  { story: 'an ignored node', node: { ignored: true }, outcome: 'ignored' },
  { story: 'a node that a drain holds', node: { held: true }, outcome: 'uncovered' },
])('no rule is called clear on $story', ({ node, outcome }) => {
  const explanation = explained(node);

  expect(explanation.outcome).toBe(outcome);
  expect(new Set(explanation.rules.map(({ result }) => result))).toEqual(new Set(['not-run']));
});

test('a settling fault says when it becomes a finding', () => {
  expect(placementText(explained({ createdAt: NOW }), plain)).toContain('a finding from 2026-03-01T12:00:30Z');
});

test('a pod can be explained after its node and its DaemonSet are gone', () => {
  const scanResult = aScan({ daemonSets: [], pods: podsOn([aNode('gone')], aDaemonSet()) });

  expect(Object.keys(failed(explainPlacement(scanResult, ID, 'gone')))).toEqual(['daemonset', 'node']);
});

test('without a node, nodes are grouped by outcome, worst first', () => {
  const nodes = [...workers(11), aNode('gpu', { taints: [GPU_TAINT], labels: { 'karpenter.sh/nodepool': 'ml' } })];
  const explanation = explainDaemonSet(aScan({ nodes, pods: podsOn(nodes.slice(2, 9), aDaemonSet()) }), ID);

  expect(explanation.outcomes).toEqual([
    {
      outcome: 'finding',
      reason: 'missing/controller-stale',
      nodes: ['worker-1', 'worker-2', 'worker-10', 'worker-11'],
      pools: [],
    },
    { outcome: 'skipped', reason: 'does not tolerate dedicated=gpu:NoSchedule', nodes: ['gpu'], pools: ['ml'] },
    { outcome: 'covered', reason: 'a pod serves', nodes: nodes.slice(2, 9).map(({ name }) => name), pools: [] },
  ]);
  expect(daemonSetText(explanation, plain)).toContain(
    'skipped on 1 node (pool ml): does not tolerate dedicated=gpu:NoSchedule\n  gpu\n',
  );
});

test.each([
  { typed: ['kube-system/agnet', 'a'], says: /no DaemonSet kube-system\/agnet .*Nearest: kube-system\/agent,/ },
  { typed: ['default/cni', 'a'], says: /Nearest: kube-system\/cni,/ },
  { typed: ['cni', 'a'], says: /Nearest: kube-system\/cni,/ },
  { typed: [ID, 'ip-10-0-0-2'], says: /no node ip-10-0-0-2 .*Nearest: ip-10-0-0-2.ec2.internal,/ },
])('the unknown name in $typed gets the nearest ones', ({ typed: [id, node], says }) => {
  const nodes = ['ip-10-0-0-1', 'ip-10-0-0-2.ec2.internal'].map((name) => aNode(name));
  const scanResult = aScan({ nodes, daemonSets: [aDaemonSet(), aDaemonSet('cni')] });

  expect(() => explainPlacement(scanResult, id, node)).toThrow(says);
});

test('commands are aimed at the cluster that was examined', () => {
  const target = { context: 'staging' };
  const nodes = [aNode('bare', { labels: { a: 'b' } }), aNode('unlabelled')];
  const scanResult = aScan({ nodes, daemonSets: [aDaemonSetWith({ nodeSelector: { a: 'b' } })] }, { target });

  expect(explainPlacement(scanResult, ID, 'bare').nextStep.command).toMatch(/ --context=staging$/);
  expect(explainPlacement(scanResult, ID, 'unlabelled').nextStep.command).toMatch(/ --context=staging -- a=b$/);
});
