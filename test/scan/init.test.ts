import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { afterEach, expect, jest, test } from '@jest/globals';
import { parse } from 'yaml';
import { init } from '../../lib/cli/init.ts';
import { draftsFor } from '../../lib/scan/init/drafts.ts';
import { identityOf } from '../../lib/scan/init/identity.ts';
import { settingsText } from '../../lib/scan/init/settings-text.ts';
import { aNode, judged } from '../builders/model.ts';
import { condition, daemonSet, node, pod } from '../builders/objects.ts';
import { taint } from '../builders/parts.ts';
import { AGENT, busy, dedicated, GPU, gpuPool, inPool, taintedPool } from '../coverage/fleets.ts';
import { viewOf } from '../coverage/verdicts.ts';
import { useFolders } from '../support/folders.ts';
import { closedAfterTest, startCluster } from '../released/stand-ins.ts';
import { aScan } from './scans.ts';

const { fileWith, folderWith } = useFolders();
afterEach(() => jest.restoreAllMocks());

function drafted(objects, view = {}) {
  const scan = aScan({ ...viewOf(objects), ...view });
  return settingsText({ name: 'test' }, draftsFor(scan), scan);
}

const findingsWith = (text, objects) =>
  judged(viewOf(objects), parse(text))
    .faults.filter(({ severity }) => severity !== 'info')
    .map(({ rule, cause, nodeName = '' }) => `${rule}/${cause} ${nodeName}`.trim());

const excusingAll = (text) => text.replace(/(# DECIDE.*\n *)# /g, '$1');
const ROLE = 'node-role.kubernetes.io/control-plane';
const fleet = [
  ...taintedPool(),
  inPool('payments', 'pay-2', { taints: dedicated('payments') }),
  inPool('batch', 'idle-1', { taints: dedicated('batch') }),
  node('boss-1', { labels: { [ROLE]: '' }, taints: [taint(ROLE)] }),
];

test('a likely gap stays a finding, with its whole pool, until it is excused, and no node is named', () => {
  const text = drafted(fleet);

  expect(text).toContain('DECIDE: 2 nodes (pool payments): does not tolerate dedicated=payments:NoSchedule');
  expect(text).not.toMatch(/web-1|pay-\d|idle-1|boss-1/);
  expect(findingsWith(text, fleet)).toEqual(['excluded/taint pay-1', 'excluded/taint pay-2', 'excluded/taint idle-1']);
  expect(findingsWith(excusingAll(text), fleet)).toEqual([]);
});

const gpus = [...gpuPool(2), inPool('web', 'web-1')];
const withoutPods = (objects) => objects.filter(({ kind }) => kind !== 'Pod');

test.each([
  ['a new tainted pool', fleet, [...fleet, inPool('db', 'db-1', { taints: dedicated('db') })], ['excluded/taint db-1']],
  ['a lost label', gpus, [...gpuPool(1), inPool('gpu', 'gpu-1')], ['excluded/selector gpu-1']],
  [
    'a narrowed template',
    gpus,
    withoutPods(gpuPool(1, { nodeSelector: { big: 'true' } })),
    ['excluded/selector gpu-0'],
  ],
  [
    'a new pool with the label and a taint',
    gpus,
    [...gpus, inPool('big', 'b', { labels: GPU, taints: dedicated('x') })],
    ['excluded/taint b'],
  ],
  [
    'a second tainted pool, where it served none',
    [daemonSet(), inPool('db', 'db-1', { taints: dedicated('db') })],
    [daemonSet(), inPool('etl', 'etl-1', { taints: dedicated('etl') })],
    ['excluded/taint etl-1'],
  ],
  ['a deletion', gpus, [inPool('web', 'web-1')], ['absent/not-found']],
  ['a new pool that it does not select', gpus, [...gpus, inPool('db', 'db-1')], []],
])('after init a scan is clean, and then sees %s', (_story, before, after, findings) => {
  const text = excusingAll(drafted(before));

  expect([findingsWith(text, before), findingsWith(text, after)]).toEqual([[], findings]);
});

test.each([
  ['an odd one out', [...gpuPool(3), inPool('gpu', 'odd')], ['excluded/selector odd']],
  ['a canary', [...gpuPool(1, { nodeSelector: GPU }), inPool('gpu', 'x'), inPool('gpu', 'y')], []],
  ['a DaemonSet pinned by name', [daemonSet({ template: { nodeName: 'a' } }), node(), pod(), node('b')], []],
  [
    'a tainted node with no label, which needs no such daemon,',
    [daemonSet(), node(), pod(), node('b', { taints: dedicated('x') })],
    [],
  ],
])('%s leaves only what is to be decided', (_story, objects, findings) => {
  const text = drafted(objects);

  expect([findingsWith(text, objects), findingsWith(excusingAll(text), objects)]).toEqual([findings, []]);
});

test('a tainted node with no label, which an agent skips, is a finding until it gets one', () => {
  const objects = [daemonSet({ template: AGENT }), node(), pod(), node('b', { taints: dedicated('x') })];
  const text = drafted(objects);

  expect(text).toContain('To excuse them, give them one');
  expect(findingsWith(text, objects)).toEqual(['excluded/taint b']);
});

test('one tainted node does not excuse the pool that it is in, unless the operator says so', () => {
  const objects = [...taintedPool({ pods: [] }), inPool('web', 'web-2', { taints: [taint('repair')] })];
  const text = drafted(objects);

  expect(text).toMatch(/DECIDE: 1 node \(pool web\).*excuses the served nodes of the pool too/);
  expect([findingsWith(text, objects), findingsWith(excusingAll(text), objects)]).toEqual([
    ['excluded/taint pay-1', 'excluded/taint web-2'],
    [],
  ]);
});

const NOT_READY = { node: { ready: condition('Ready', 'False') } };

test.each([
  ['its workloads may be missing from the dump', taintedPool({ pods: [] }), { mayLackWorkloads: true }],
  ['only one namespace was read', taintedPool({ pods: [] }), { onlyNamespaces: ['ns'] }],
  ['its busy node is not Ready for now', taintedPool(NOT_READY), {}],
])('a tainted pool is left to decide where %s', (_story, objects, view) => {
  expect(findingsWith(drafted(objects, view), taintedPool())).toEqual(['excluded/taint pay-1']);
});

test('a tainted pool that is idle is left to decide, so that its workloads are not excused when they come', () => {
  const idle = taintedPool({ pods: [] });

  expect(draftsFor(aScan(viewOf(idle))).flatMap(({ decisions }) => decisions)).toEqual([
    'ns/agent, workloads would run without it on 1 node (pool payments): does not tolerate dedicated=payments:NoSchedule',
  ]);
  expect(findingsWith(drafted(idle), taintedPool())).toEqual(['excluded/taint pay-1']);
  expect(findingsWith(excusingAll(drafted(idle)), taintedPool())).toEqual([]);
});

test("the start page's harmless fault can be added where there is no DaemonSet", () => {
  const page = readFileSync(join(import.meta.dirname, '../../docs/start.md'), 'utf8');
  const added = /^printf '(.*)' >> everynode.yaml$/m.exec(page)[1].replaceAll('\\n', '\n');
  const text = drafted([node()]);

  expect([findingsWith(text, [node()]), findingsWith(text + added, [node()])]).toEqual([[], ['absent/not-found']]);
});

const ARCH = 'kubernetes.io/arch';
const [AMD, ARM] = [{ [ARCH]: 'amd64' }, { [ARCH]: 'arm64' }];
const sensor = daemonSet({ template: { ...AGENT, nodeSelector: AMD } });
const intel = [inPool('web', 'web-1', { labels: AMD }), pod('web-1')];
const graviton = [inPool('graviton', 'arm-1', { labels: ARM }), node('arm-2', { labels: ARM })];
const windows = inPool('iis', 'win-1', {
  labels: { ...AMD, 'kubernetes.io/os': 'windows' },
  taints: dedicated('windows'),
});

test('an architecture that runs workloads without an agent is left to decide, and Windows is not', () => {
  const objects = [sensor, ...intel, ...graviton, busy('arm-1'), windows, busy('win-1')];
  const text = drafted(objects);

  expect(text.match(/# DECIDE: .*\n.*/g)).toEqual([
    expect.stringMatching(/2 nodes.*\n *# - kubernetes.io\/arch=arm64/),
  ]);
  expect(findingsWith(text, objects)).toEqual(['excluded/selector arm-1', 'excluded/selector arm-2']);
  expect(findingsWith(excusingAll(text), objects)).toEqual([]);
});

const twin = daemonSet({ template: { ...AGENT, nodeSelector: ARM }, metadata: { name: 'agent-arm64', uid: 'twin' } });

test.each([
  ['it is idle', [sensor]],
  ['the daemon is no agent', [daemonSet({ template: { nodeSelector: AMD } }), busy('arm-1')]],
  ['another build selects it', [sensor, twin, busy('arm-1'), busy('web-1')]],
  [
    'it lacks another label too',
    [daemonSet({ template: { ...AGENT, nodeSelector: { ...AMD, ...GPU } } }), busy('arm-1')],
  ],
])('another architecture is not asked about where %s', (_story, objects) => {
  expect(drafted([...objects, intel[0], ...graviton])).not.toMatch(/# DECIDE.*graviton/);
});

test('text from the cluster stays in its comment', () => {
  const text = drafted(taintedPool({ node: { taints: dedicated('x\nhooks: []\u2028slack: {}') } }));

  expect(Object.keys(parse(text))).toEqual(['version', 'cluster', 'mode', 'required']);
});

test.each([
  ['arn:aws:eks:eu-west-1:111122223333:cluster/Prod_EU', {}, { name: 'prod-eu', eks: { name: 'Prod_EU' } }],
  ['ana@shop.eu-west-1.eksctl.io', {}, { name: 'shop', eks: { name: 'shop' } }],
  ['admin@kind', {}, { name: 'kind' }],
  [undefined, { 'eks.amazonaws.com/nodegroup': 'web' }, { eks: {} }],
])('the context %s, with the labels %j', (context, labels, identity) => {
  expect(identityOf([aNode('a', { labels })], context)).toEqual(identity);
});

test.each([{}, { name: 'Prod_EU' }])('on the EKS cluster %j, it drafts a stack without an administrator', (eks) => {
  const scan = aScan(viewOf([]));

  expect(parse(settingsText({ name: 'prod', eks }, [], scan)).eks).toEqual({ ...eks, applyManifests: false });
});

test('it writes a file from a dump, and never overwrites one', async () => {
  const template = { containers: [{ name: 'main' }] };
  const objects = [
    { ...daemonSet({ template, spec: { selector: {} }, status: {} }), apiVersion: 'apps/v1' },
    node(),
    pod(),
  ];
  const dump = fileWith(
    JSON.stringify({ kind: 'List', items: objects.map((each) => ({ apiVersion: 'v1', ...each })) }),
  );
  const file = join(folderWith({}), 'everynode.yaml');
  const said = jest.spyOn(console, 'error').mockReturnValue(undefined);

  await init(file, { filename: [dump], name: 'first' });
  await expect(init(file, { filename: [dump], name: 'second' })).rejects.toThrow('overwrites nothing');

  expect(parse(readFileSync(file, 'utf8'))).toMatchObject({ cluster: 'first', required: [{ daemonSet: 'ns/agent' }] });
  expect(said.mock.calls.join('\n')).toContain(`npm run deploy -- --config ${file}`);
});

test('the commands that follow name the file and the cluster that was read, from any folder and context', async () => {
  const nodes = { kind: 'NodeList', metadata: {}, items: [node()] };
  const kubeconfig = fileWith(closedAfterTest(await startCluster({ '/api/v1/nodes': nodes })).kubeconfig);
  const file = join(folderWith({}), 'everynode.yaml');
  const said = jest.spyOn(console, 'error').mockReturnValue(undefined);

  await init(relative('.', file), { kubeconfig: relative('.', kubeconfig) });

  const lines = said.mock.calls.flat();
  expect(lines).toContain(`  npm run deploy -- --config ${file} --kubeconfig=${kubeconfig} --context=test`);
  expect(lines.at(-1)).toMatch(/^Outside EKS, add the credentials/);
});
