import { expect, test } from '@jest/globals';
import { DAY_MS, MINUTE_MS } from '../../../lib/base/time.ts';
import { judgeLive } from '../../../lib/scan/scan.ts';
import { History } from '../../../lib/serve/history.ts';
import { NOW, settingsWith } from '../../builders/model.ts';
import { ago, condition, crashing, daemonSet, exit, node, pod, revision, workload } from '../../builders/objects.ts';
import { World } from '../../pipeline/world.ts';
import { AGENT } from '../fleets.ts';
import { faultsIn, viewOf } from '../verdicts.ts';

const agent = daemonSet({ template: AGENT, age: 9000 });
const container = (started, fields = {}) => ({
  ...{ name: 'main', ready: true, restartCount: 0, state: { running: { startedAt: ago(started) } } },
  ...fields,
});
const statusOf = (started, ready, fields) => ({
  conditions: [condition('Ready', 'True', ready)],
  containerStatuses: [container(started, fields)],
});

/** A node that joined `age` minutes ago. Its workload started after 30 s, and its daemon served after a minute. */
const joined = ({ name = 'a', age = 60, machine = {}, daemon = {}, web = {} } = {}) => [
  node(name, { age, ...machine }),
  pod(name, { age, status: statusOf(age - 0.25, age - 1), ...daemon }),
  workload(name, { name: `web-${name}`, age, status: statusOf(age - 0.5, age - 0.5), ...web }),
];
const racesIn = (objects, settings = {}) => faultsIn(objects, settings).filter(({ rule }) => rule === 'late-start');

test('it names the nodes, the longest lead, and the workloads that fail', () => {
  const failing = {
    phase: 'Pending',
    conditions: [condition('PodReadyToStartContainers', 'True', 59.75)],
    initContainerStatuses: [{ name: 'check', ready: false, ...crashing() }],
  };
  const [fault] = racesIn([agent, ...joined(), ...joined({ name: 'b', web: { status: failing } })]);

  expect(fault).toMatchObject({ id: 'ns/agent:late-start', severity: 'info' });
  expect(fault.evidence).toEqual([
    '2 workloads came first on 2 nodes of the last day: b, a.',
    'The longest lead was 45s, on b.',
    'Of those workloads, these fail: ns/web-b.',
  ]);
  expect(fault.nextStep.command.join(' ')).toBe('everynode manifests --startup');
});

test('a daemon that is no node agent counts only if it is critical', () => {
  expect(racesIn([daemonSet(), ...joined()])).toEqual([]);
  expect(racesIn([daemonSet(), ...joined()], { criticalDaemonSets: ['ns/agent'] })).toHaveLength(1);
});

const restarted = { restartCount: 1, lastState: exit(58, 1.75) };
test.each([
  ['the daemon came first', joined({ web: { status: statusOf(58, 58) } })],
  ['the lead is within the rounding of times', joined({ web: { status: statusOf(59 + 1 / 60, 59) } })],
  [
    'the kubelet took the workload, which then waited',
    joined({ web: { status: { ...statusOf(58, 58), startTime: ago(60) } } }),
  ],
  ['the node is a day old', joined({ age: 24 * 60 })],
  [
    'the node has rebooted',
    joined({ machine: { ready: condition('Ready', 'True', 5) }, daemon: { status: statusOf(5, 4) } }),
  ],
  ['the daemon’s pod was replaced', joined({ daemon: { age: 10, status: statusOf(10, 9) } })],
  ['a rollout followed the node closely', [...joined({ daemon: { age: 59.2 } }), revision('new', 2, 59.3)]],
  ['the daemon lost its readiness later', joined({ daemon: { status: statusOf(59.75, 3) } })],
  ['the daemon restarted', joined({ daemon: { status: statusOf(58, 58, restarted) } })],
  ['the kubelet registered anew', joined({ web: { age: 500, status: statusOf(500, 500) } })],
  ['the pod is one of Kubernetes’ own', joined({ web: { metadata: { namespace: 'kube-system' } } })],
])('there is no race where %s', (_story, objects) => {
  expect(racesIn([agent, ...objects])).toEqual([]);
});

test('nor where the DaemonSet was installed after the node joined', () => {
  expect(racesIn([daemonSet({ template: AGENT, age: 59.4 }), ...joined({ daemon: { age: 59.4 } })])).toEqual([]);
});

test('on nodes that come and go, the pipeline says so once, writes once an hour, and ends it a day later', async () => {
  const world = new World({ grace: { 'status-drift': '30d' } });
  const written = new Set();
  const ID = 'ns/agent:late-start';
  for (let minute = 0; minute < 120; minute += 5) {
    const passing = minute % 10 === 0 ? joined({ name: `n${minute}`, age: 2 - minute }) : [];
    world.set(viewOf([agent, node('old'), pod('old'), ...passing]));
    await world.sweep();
    await world.pass(5 * MINUTE_MS);
    written.add(JSON.stringify(await world.record(ID)));
  }
  expect([world.eventTypes(), written.size]).toEqual([['Finding Opened'], 2]);

  await world.pass(DAY_MS);
  await world.sweep();
  expect(world.eventTypes()).toEqual(['Finding Opened', 'Finding Resolved']);
});

test('serve shows the latest nodes, and keeps the finding when they have gone', async () => {
  const [history, settings] = [new History(), settingsWith()];
  async function evidenceOn(objects) {
    const scan = judgeLive(viewOf([agent, ...objects]), {}, settings, NOW);
    const { faults } = history.apply({ ...scan, source: 'test' });
    return faults.find(({ rule }) => rule === 'late-start')?.evidence[1];
  }

  expect(await evidenceOn(joined())).toContain('on a.');
  expect(await evidenceOn(joined({ name: 'b', age: 50 }))).toContain('on b.');
  expect(await evidenceOn([])).toContain('on b.');
});
