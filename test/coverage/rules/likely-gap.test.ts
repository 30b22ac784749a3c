import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { remedyNamesFor } from '../../../lib/remedies/index.ts';
import { judged, settingsWith } from '../../builders/model.ts';
import { condition, daemonSet, pod, requiredOn, revision } from '../../builders/objects.ts';
import { taint } from '../../builders/parts.ts';
import { AGENT, busy, dedicated, GPU, gpuPool, inPool, POOL, taintedPool } from '../fleets.ts';
import { faultsIn, verdictsOn, viewOf } from '../verdicts.ts';

const DAY = 24 * 60;
const gapsIn = (objects, settings = {}) => verdictsOn(objects, settings).filter((each) => each.includes('likely-gap'));
const past = (spec, replacedAgo = 60) => [
  { ...revision('old', 1, 30 * DAY), data: { spec: { template: { spec } } } },
  revision('new', 2, replacedAgo),
];
const TOLERANT = { tolerations: [{ key: 'dedicated', operator: 'Exists' }] };
const withTaint = (key) => ({ node: { taints: [...dedicated('payments'), taint(key)] } });

test.each([
  ['a node agent is kept off a busy node', {}, ['likely-gap/taint']],
  ['it shares process IDs', { template: { hostPID: true } }, ['likely-gap/taint']],
  ['the node is under pressure', withTaint('node.kubernetes.io/disk-pressure'), ['likely-gap/taint']],
  ['the node is 14 minutes old', { node: { age: 14 } }, ['settling likely-gap/taint']],
  ['it is no node agent', { template: {} }, []],
  ['the node is idle', { pods: [] }, []],
  ['the node runs only system pods', { pods: [busy('pay-1', { metadata: { namespace: 'kube-system' } })] }, []],
  ['it does not select the node either', { template: { ...AGENT, nodeSelector: { [POOL]: 'web' } } }, []],
  ['the node is joining', withTaint('karpenter.sh/unregistered'), []],
  ['the node is leaving', withTaint('karpenter.sh/disrupted'), []],
  ['the node is not Ready', { node: { ready: condition('Ready', 'False') } }, []],
  ['the node is of the control plane', { node: { labels: { 'node-role.kubernetes.io/control-plane': '' } } }, []],
  ['the node is on Fargate', { node: { labels: { 'eks.amazonaws.com/compute-type': 'fargate' } } }, []],
  ['an annotation says where it belongs', { agent: { annotations: requiredOn(`${POOL}=web`) } }, []],
])('a tainted pool, where %s', (_story, options, gaps) => {
  expect(gapsIn(taintedPool(options))).toEqual(gaps);
});

test.each([
  ['by hand', {}, []],
  ['by a drain', { drain: { restoring: false } }, ['likely-gap']],
  ['and held by a drain', { drain: { restoring: false }, held: true }, []],
  ['until an undrain ends', { drain: { restoring: true } }, []],
])('a node of a tainted pool is cordoned %s', (_story, fields, rules) => {
  const view = viewOf(taintedPool(withTaint('node.kubernetes.io/unschedulable')));
  const nodes = view.nodes.map((node) => (node.name === 'pay-1' ? { ...node, cordoned: true, ...fields } : node));

  const found = judged({ ...view, nodes }).faults.map(({ rule }) => rule);

  expect(found.filter((rule) => rule === 'likely-gap')).toEqual(rules);
});

test.each([
  ['dropped a toleration an hour ago', past(TOLERANT), {}, ['likely-gap/shrank']],
  ['dropped it eight days ago', past(TOLERANT, 8 * DAY), {}, []],
  ['never had it', past({}), {}, []],
  ['also narrowed the selector', past(TOLERANT), { nodeSelector: { [POOL]: 'web' } }, []],
])('an upgrade %s', (_story, revisions, template, gaps) => {
  expect(gapsIn([...taintedPool({ template, pods: [] }), ...revisions])).toEqual(gaps);
});

const odd = (options = {}) => inPool('gpu', 'odd', options);
const matchExpressions = [{ key: 'opt-out', operator: 'DoesNotExist' }];
const OPT_OUT = {
  affinity: {
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] } },
  },
};

test.each([
  ['three like it have it', [...gpuPool(3), odd()], ['likely-gap/odd-one-out']],
  ['only two have it', [...gpuPool(2), odd()], []],
  ['another lacks it too', [...gpuPool(3), odd(), inPool('gpu', 'other')], []],
  [
    'it is of another instance type',
    [...gpuPool(3), odd({ labels: { 'node.kubernetes.io/instance-type': 'm5' } })],
    [],
  ],
  ['it is of another pool', [...gpuPool(3), inPool('web', 'odd')], []],
  ['it is tainted too', [...gpuPool(3), odd({ taints: dedicated('x') })], []],
  ['the template was narrowed to leave it out', [...gpuPool(3), odd(), ...past({})], []],
  ['it has opted out', [...gpuPool(3, OPT_OUT), odd({ labels: { 'opt-out': 'yes', ...GPU } })], []],
])('a node is not selected, and %s', (_story, objects, gaps) => {
  expect(gapsIn(objects)).toEqual(gaps);
});

const gapOf = (objects) => faultsIn(objects).find(({ rule }) => rule === 'likely-gap');

test('the evidence says why it is expected, what runs without it, and that the toleration has another value', () => {
  const tolerations = [{ key: 'dedicated', value: 'batch' }];
  const { evidence, pool } = gapOf(taintedPool({ template: { ...AGENT, tolerations } }));

  expect(pool).toBe('payments');
  expect(evidence.join('\n')).toMatch(/only dedicated=batch[^]*mounts a hostPath[^]*runs 1 workload without it/);
});

test.each([
  ['a taint', taintedPool()],
  ['a label', [...gpuPool(3), odd()]],
])('the declaration in the next step excuses the gap of %s', (_story, objects) => {
  const [declaration] = /required: \[.*\]/.exec(gapOf(objects).nextStep.advice);

  expect(verdictsOn(objects, parse(declaration)).filter((each) => /gap|excluded/.test(each))).toEqual([]);
});

test('the next step drafts no declaration that would excuse served nodes too', () => {
  const { advice } = gapOf([...taintedPool(), inPool('payments', 'pay-2')]).nextStep;

  expect(advice).toContain('excuse the node by a label');
});

test('a gap of a critical DaemonSet is a warning, and a remedy hook for the cause "taint" is not offered', () => {
  const webhook = { url: 'https://hooks.example.test', secret: 'key' };
  const hook = { name: 'fix', when: { causes: ['taint'] }, webhook, remedy: { risk: 'Some.' } };
  const written = { criticalDaemonSets: ['ns/agent'], hooks: [hook] };
  const { faults, fleet } = judged(viewOf(taintedPool()), written);
  const gap = faults.find(({ rule }) => rule === 'likely-gap');

  expect([gap.severity, remedyNamesFor(gap, fleet, settingsWith(written))]).toEqual(['warning', []]);
  expect(() => settingsWith({ hooks: [{ ...hook, when: { rules: ['likely-gap'] } }] })).toThrow('hooks[0]: no remedy');
});

const OS = 'kubernetes.io/os';
const WINDOWS = { labels: { [OS]: 'windows' } };
const onWindows = (template = AGENT) => taintedPool({ template, node: WINDOWS });

test.each([
  ['selects no system', onWindows(), []],
  ['dropped a toleration', [...onWindows(), ...past(TOLERANT)], []],
  ['selects Windows', onWindows({ ...AGENT, nodeSelector: WINDOWS.labels }), ['likely-gap/taint']],
  ['serves another Windows node', [...onWindows(), inPool('iis', 'iis', WINDOWS), pod('iis')], ['likely-gap/taint']],
])('a taint keeps an agent off a busy Windows node, and it %s', (_story, objects, gaps) => {
  expect(gapsIn(objects)).toEqual(gaps);
});

test('an agent that is required on a tainted Windows node gets no patch that would put it there', () => {
  const [{ rule, nextStep }] = faultsIn(onWindows(), { required: [{ daemonSet: 'ns/agent' }] });

  expect([rule, nextStep]).toEqual(['excluded', { advice: expect.stringMatching(/runs Windows.*"except"/) }]);
});

const gpuNode = (name, taints = dedicated('gpu')) => inPool('gpu', name, { labels: GPU, taints });
const forGpus = [daemonSet({ template: { nodeSelector: GPU } }), inPool('web', 'web-1'), gpuNode('gpu-1')];
const addOns = [inPool('system', 'a', { taints: [taint('CriticalAddonsOnly')] }), busy('a')];

test.each([
  ['it runs workloads', [...forGpus, busy('gpu-1')], ['taint']],
  ['it is idle', forGpus, ['no-nodes']],
  ['the daemon runs on another', [...forGpus, busy('gpu-1'), gpuNode('gpu-2', []), pod('gpu-2')], []],
  [
    'only a passing taint keeps it off another',
    [...forGpus, busy('gpu-1'), gpuNode('gpu-2', [taint('karpenter.sh/disrupted')])],
    [],
  ],
  ['it is the pool for add-ons, with all others at zero', [daemonSet(), ...addOns], ['no-nodes']],
])('a daemon that is no agent selects a tainted node, and %s', (_story, objects, causes) => {
  const { faults } = judged(viewOf(objects));

  expect(faults.filter(({ rule }) => rule !== 'status-drift').map(({ cause }) => cause)).toEqual(causes);
});
