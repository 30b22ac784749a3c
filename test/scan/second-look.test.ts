import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { DAY_MS } from '../../lib/base/time.ts';
import { isSettling } from '../../lib/coverage/fault.ts';
import { explainFailure } from '../../lib/kubernetes/failures.ts';
import { runScan } from '../../lib/scan/scan.ts';
import { confirmGaps } from '../../lib/scan/second-look.ts';
import { judged, NOW, settingsWith } from '../builders/model.ts';
import {
  daemon,
  DEVICE_PLUGIN,
  DRIVER,
  GPU,
  nodeWithDevices,
  nodeWithDrivers,
  storageDriver,
} from '../builders/plugins.ts';
import { viewOf, viewOfNode } from '../coverage/verdicts.ts';
import { json, ofKind } from '../dumps/samples.ts';
import { useFolders } from '../support/folders.ts';
import { ScriptedServer } from '../support/scripted-server.ts';

const { fileWith } = useFolders();
const [pod] = ofKind('Pod');
const now = Date.parse(pod.metadata.creationTimestamp) + DAY_MS;

let server: ScriptedServer;
let kubeconfig: string;
let config: string;
beforeEach(async () => {
  server = await ScriptedServer.start();
  const clusters = [{ name: 'test', cluster: { server: server.url, 'insecure-skip-tls-verify': true } }];
  kubeconfig = fileWith(
    json({ clusters, contexts: [{ name: 'test', context: { cluster: 'test' } }], 'current-context': 'test' }),
  );
  config = fileWith(json({ version: 1, cluster: 'test', periods: { 'second-look': '0s' } }));
});
afterEach(() => server.close());

async function answerFirstLook() {
  (await server.next('GET /api/v1/nodes')).list(ofKind('Node'));
  (await server.next('GET /apis/apps/v1/daemonsets')).list(ofKind('DaemonSet'));
  (await server.next('GET /api/v1/pods')).list(ofKind('Pod'));
  (await server.next('GET /api/v1/events')).list([]);
  (await server.next('GET /api/v1/namespaces/default/events')).list([]);
  (await server.next('GET /apis/apps/v1/controllerrevisions')).list([]);
}

test.each([
  { story: 'a gap that is still there is a finding', pods: [], settling: false },
  {
    story: 'a gap that has closed is settling',
    pods: [{ ...pod, spec: { ...pod.spec, nodeName: 'worker-4' } }],
    settling: true,
  },
])('$story, after reading only that node again', async ({ pods, settling }) => {
  const result = runScan({ kubeconfig, config, now });
  await answerFirstLook();
  (await server.next('GET /api/v1/nodes/worker-4')).answer(ofKind('Node')[3]);
  (await server.next('GET /apis/apps/v1/namespaces/kube-system/daemonsets')).list(ofKind('DaemonSet'));
  (await server.next('GET /api/v1/namespaces/kube-system/pods')).list([]);
  const onNode = await server.next('GET /api/v1/namespaces/kube-system/pods');
  onNode.list(pods);

  const { faults, coverage } = await result;
  expect(
    isSettling(
      faults.find(({ rule }) => rule === 'missing'),
      now,
    ),
  ).toBe(settling);
  expect(coverage[0].settling).toBe(settling ? 1 : 0);
  expect(onNode.query.fieldSelector).toBe('spec.nodeName=worker-4');
  expect(server.routes).toHaveLength(10);
});

test('a second look that fails reports nothing, and says that the cluster is out of reach', async () => {
  const failure = runScan({ kubeconfig, config, now }).catch(explainFailure);
  await answerFirstLook();
  (await server.next('GET /apis/apps/v1/namespaces/kube-system/daemonsets')).list(ofKind('DaemonSet'));
  for (let attempt = 0; attempt < 3; attempt++) (await server.next('GET /api/v1/nodes/worker-4')).reset();

  expect(await failure).toContain('cannot reach the cluster');
});

const withDrivers = (drivers) => [nodeWithDrivers('a', drivers), ...daemon('disk', storageDriver())];
const withDevices = (onA) => [
  ...[nodeWithDevices('a', onA), nodeWithDevices('b', { [GPU]: '4' })],
  ...daemon('plugin', DEVICE_PLUGIN, ['a', 'b']),
];

test.each([
  ['a driver that has registered again', withDrivers([]), withDrivers([DRIVER]), true],
  ['a driver that has not', withDrivers([]), withDrivers([]), false],
  ['devices that are back', withDevices({ [GPU]: '0' }), withDevices({ [GPU]: '4' }), true],
  ['devices that only like nodes show to be lacking', withDevices({}), withDevices({}), false],
])('a second look at %s', async (_story, first, second, settling) => {
  const settings = settingsWith({ periods: { 'second-look': '0s' } });
  const judgement = judged(viewOf(first));
  await confirmGaps({ ...judgement, settings, now: NOW }, { readPlacements: async () => viewOfNode(second, 'a') });

  expect(judgement.faults.map((fault) => [fault.rule, isSettling(fault, NOW)])).toEqual([['degraded', settling]]);
});
