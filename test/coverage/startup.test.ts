import { describe, expect, test } from '@jest/globals';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { isSettling } from '../../lib/coverage/fault.ts';
import { Fleet } from '../../lib/coverage/fleet.ts';
import { recoveryOf } from '../../lib/coverage/recovery.ts';
import { describeWaits, judgeStartup } from '../../lib/coverage/startup.ts';
import { compactLift } from '../../lib/kubernetes/compact/event.ts';
import { aDaemonPod, aDaemonSetWith, aNode, aView, judged, LONG_AGO, NOW, settingsWith } from '../builders/model.ts';

const aTaint = (key, value = '') => ({ key, value, effect: 'NoSchedule' });
const STARTING = aTaint('everynode/starting');
const tolerating = (key, operator = 'Exists', value = '') => ({ tolerations: [{ key, operator, value, effect: '' }] });
const aSensor = (constraints = {}, fields = {}) =>
  aDaemonSetWith({ ...tolerating(STARTING.key), ...constraints }, 'sensor', fields);
const sensor = aSensor();
const ID = sensor.id;
const NAMED = { startup: { daemonSets: [ID] } };
const STRICT = { startup: { strict: [ID] } };
const REQUIRED = { startup: {}, required: [{ daemonSet: ID }] };

const aNewNode = (ageMs = MINUTE_MS, fields = {}) =>
  aNode('new', {
    createdAt: NOW - ageMs,
    ready: { status: 'True', since: NOW - ageMs },
    taints: [STARTING],
    ...fields,
  });
const [fresh, overdue] = [aNewNode(), aNewNode(10 * MINUTE_MS)];
const readyFor = (ms, daemonSet = sensor, fields = {}) =>
  aDaemonPod(daemonSet, fresh, { createdAt: NOW - ms, ready: { status: 'True', since: NOW - ms }, ...fields });
const unready = (since = NOW - MINUTE_MS) =>
  aDaemonPod(sensor, fresh, { createdAt: since, ready: { status: 'False', since } });

function verdictOn({ node = fresh, daemonSets = [sensor], pods = [], settings = NAMED, ...rest }) {
  const fleet = new Fleet(aView({ nodes: [node], daemonSets, pods, ...rest }));
  const { kind, waits } = judgeStartup(node, { fleet, settings: settingsWith(settings), now: NOW });
  return `${kind} ${describeWaits(waits)}`.trim();
}

describe('what a node waits for', () => {
  const NO_POD = `wait ${ID} has no pod`;
  const critical = aSensor({}, { priorityClass: 'system-node-critical' });
  const dedicated = aNewNode(MINUTE_MS, { taints: [STARTING, aTaint('dedicated')] });
  const elsewhere = aSensor({ nodeSelector: { gpu: 'yes' } });

  test.each([
    ['one that is named', {}, NO_POD],
    ['by default, a critical one', { daemonSets: [critical], settings: { startup: {} } }, NO_POD],
    ['by default, a required one', { settings: REQUIRED }, NO_POD],
    ['a strict one, named nowhere else', { settings: STRICT }, NO_POD],
    ['no other by default', { settings: { startup: {} } }, 'open'],
    ['no ignored one by default', { daemonSets: [{ ...critical, ignored: true }], settings: { startup: {} } }, 'open'],
    [
      'no critical one that a list leaves out',
      { daemonSets: [sensor, { ...critical, id: 'a/b' }], pods: [readyFor(0)] },
      'open',
    ],
    [
      'none that is required only elsewhere',
      { settings: { startup: {}, required: [{ daemonSet: ID, nodes: 'gpu=yes' }] } },
      'open',
    ],
    ['none that selects other nodes', { daemonSets: [elsewhere] }, 'open'],
    [
      'a required one whose label has yet to come',
      { daemonSets: [elsewhere], settings: REQUIRED },
      `wait ${ID} is required, but does not select the node`,
    ],
    ['none that a lasting taint keeps off', { node: dedicated, settings: REQUIRED }, 'open'],
    [
      'a strict, required one that a lasting taint keeps off',
      { node: dedicated, settings: { ...REQUIRED, ...STRICT } },
      `wait ${ID} is kept off by dedicated:NoSchedule`,
    ],
    [
      'one that only another startup taint keeps off',
      { node: aNewNode(MINUTE_MS, { taints: [STARTING, aTaint('node.kubernetes.io/not-ready')] }) },
      `wait ${ID} is kept off by node.kubernetes.io/not-ready:NoSchedule`,
    ],
    ['none that could never come', { daemonSets: [aSensor({ tolerations: [] })], settings: STRICT }, 'open'],
    ['none that tolerates another value', { daemonSets: [aSensor(tolerating(STARTING.key, 'Equal', 'x'))] }, 'open'],
    ['one that is not installed yet', { daemonSets: [] }, `wait ${ID} does not exist`],
    ['none on Fargate', { node: aNewNode(0, { labels: { 'eks.amazonaws.com/compute-type': 'fargate' } }) }, 'open'],
  ])('%s', (_, scene, verdict) => {
    expect(verdictOn(scene)).toBe(verdict);
  });

  test.each([
    [{ labels: { 'karpenter.sh/nodepool': 'a' } }, 'wait Karpenter has not registered the node'],
    [{ taints: [STARTING, aTaint('karpenter.sh/unregistered')] }, 'wait Karpenter has not registered the node'],
    [{ labels: { 'karpenter.sh/nodepool': 'a', 'karpenter.sh/registered': 'true' } }, 'open'],
    [
      { taints: [STARTING, aTaint('node.cloudprovider.kubernetes.io/uninitialized')] },
      'wait the cloud provider has not registered the node',
    ],
  ])('the registration of %j', (fields, verdict) => {
    expect(verdictOn({ node: aNewNode(MINUTE_MS, fields), pods: [readyFor(0)] })).toBe(verdict);
  });
});

describe('when a daemon serves', () => {
  const TOO_SOON = `wait ${ID} has not been Ready for long enough`;
  const patient = aSensor({}, { minReadyMs: 10 * SECOND_MS });
  const driver = aSensor({}, { template: { ...sensor.template, csiDrivers: ['disk.example.test'] } });
  const registering = (...drivers) => ({
    daemonSets: [driver],
    pods: [readyFor(0)],
    csiNodes: [{ name: 'new', drivers }],
  });
  const crashing = { problem: { containers: [{ recoversAt: NOW + 1 }] } };

  test.each([
    ['as soon as it is Ready', { pods: [readyFor(0)] }, 'open'],
    ['even if its kubelet’s clock is ahead', { pods: [readyFor(-5 * SECOND_MS)] }, 'open'],
    ['not before it is Ready', { pods: [unready()] }, `wait ${ID} is not Ready`],
    ['not while it terminates', { pods: [readyFor(0, sensor, { deleteBy: NOW })] }, `wait ${ID} has no pod`],
    ['not before minReadySeconds and the rounding', { daemonSets: [patient], pods: [readyFor(10_999)] }, TOO_SOON],
    [
      'nor by the clock of a node that is behind',
      { daemonSets: [patient], pods: [readyFor(11_000, sensor, { reportedAt: NOW })] },
      TOO_SOON,
    ],
    ['after them', { daemonSets: [patient], pods: [readyFor(11_000)] }, 'open'],
    ['not between two crashes', { pods: [readyFor(0, sensor, crashing)] }, TOO_SOON],
    ['not while it is degraded', registering(), `wait ${ID} is Ready, but disk.example.test is not registered on new`],
    ['once it does its job', registering('disk.example.test'), 'open'],
    [
      'not by a report from an earlier Node of that name',
      { node: aNewNode(5000), pods: [readyFor(HOUR_MS)] },
      TOO_SOON,
    ],
    ['by that report, once the kubelet has let it stand', { pods: [readyFor(HOUR_MS)] }, 'open'],
  ])('%s', (_, scene, verdict) => {
    expect(verdictOn(scene)).toBe(verdict);
  });
});

test.each([
  ['waits until then', { node: aNewNode(10 * MINUTE_MS - 1) }, 'wait'],
  ['opens the node', { node: overdue }, 'open'],
  ['leaves it closed for a strict daemon', { node: overdue, settings: STRICT }, 'blocked'],
  ['runs from a taint that is dated', { node: { ...overdue, taints: [{ ...STARTING, addedAt: NOW }] } }, 'wait'],
])('the deadline %s', (_, scene, kind) => {
  expect(verdictOn(scene)).toBe(`${kind} ${ID} has no pod`);
});

describe('findings', () => {
  function findingsOn({ node = fresh, daemonSets = [sensor], pods = [], settings = NAMED, lifts }) {
    const { faults, unjudged } = judged({ nodes: [node], daemonSets, pods, lifts }, settings);
    expect(unjudged).toEqual([]);
    return faults
      .filter((fault) => ['startup', 'not-awaited', 'node-closed'].includes(fault.rule) && !isSettling(fault, NOW))
      .map(({ severity, rule, cause }) => `${severity} ${rule}/${cause}`);
  }
  const opened = (by, agoMs, without = [ID]) => ({
    node: aNewNode(agoMs + 10 * MINUTE_MS, { taints: [] }),
    lifts: [{ nodeUid: fresh.uid, by, at: NOW - agoMs, without }],
  });
  const old = aNewNode(HOUR_MS);
  const intolerant = aSensor({ tolerations: [] });
  const [PASSED, DOWN] = ['critical startup/deadline-passed', 'critical startup/lifter-down'];

  test.each([
    ['none while a node waits', { pods: [unready()] }, []],
    ['none while the lifter has time', { pods: [readyFor(29 * SECOND_MS)] }, []],
    ['a node that is left closed', { pods: [readyFor(30 * SECOND_MS)] }, [DOWN]],
    ['a node that is left closed past its deadline', { node: old }, [DOWN]],
    ['a strict daemon', { node: old, settings: STRICT }, ['critical startup/strict-daemon']],
    ['none on a node that is leaving', { node: { ...old, cordoned: true }, settings: STRICT }, []],
    ['a node opened at the deadline', { ...opened('lifter', 0), pods: [unready()] }, [PASSED]],
    ['the same without the setting', { ...opened('lifter', 0), pods: [unready()], settings: {} }, [PASSED]],
    ['none once that daemon serves', { ...opened('lifter', 0), pods: [readyFor(0)] }, []],
    ['still, if it has never served', { ...opened('lifter', HOUR_MS), pods: [unready(LONG_AGO)] }, [PASSED]],
    ['not again for a later fault', { ...opened('lifter', HOUR_MS), pods: [unready()] }, []],
    [
      'none on a later node of that name',
      { ...opened('lifter', 0), node: aNewNode(0, { uid: 'later', taints: [] }) },
      [],
    ],
    ['none where an operator chose to open it', { ...opened('operator', 0), pods: [unready()] }, []],
    ['a node that the pipeline opened', { ...opened('pipeline', 0, []) }, ['warning startup/lifter-down']],
    ['but not for long', { ...opened('pipeline', 15 * MINUTE_MS, []) }, []],
    [
      'the taint without the setting',
      { node: old, pods: [readyFor(0)], settings: {} },
      ['warning node-closed/startup-taint'],
    ],
    ['no toleration', { node: aNode(), daemonSets: [intolerant] }, ['warning not-awaited/no-toleration']],
    [
      'no toleration in a strict daemon',
      { node: aNode(), daemonSets: [intolerant], settings: STRICT },
      ['critical not-awaited/no-toleration'],
    ],
    [
      'none for a daemon that is not awaited',
      { node: aNode(), daemonSets: [intolerant], settings: { startup: {} } },
      [],
    ],
    [
      'none for a toleration by value',
      { node: aNode(), daemonSets: [aSensor(tolerating(STARTING.key, 'Equal', 'x'))] },
      [],
    ],
  ])('%s', (_, scene, findings) => {
    expect(findingsOn(scene)).toEqual(findings);
  });

  test('the next step adds the toleration', () => {
    const { faults } = judged({ daemonSets: [intolerant] }, NAMED);

    const [{ value }] = JSON.parse(faults.find(({ rule }) => rule === 'not-awaited').nextStep.command.at(-1));
    expect(value).toEqual([{ key: 'everynode/starting', operator: 'Exists', effect: 'NoSchedule' }]);
  });

  test('a daemon that a closed node keeps off points to why it is closed', () => {
    const logs = aDaemonSetWith({}, 'logs');

    const { faults } = judged({ nodes: [old], daemonSets: [sensor, logs] }, STRICT);

    expect(faults.find(({ daemonSetId }) => daemonSetId === logs.id).causedBy).toBe('startup@new');
  });

  test.each([
    ['served', 'is there', [readyFor(0)]],
    ['excused', 'is there', [unready()]],
    ['served', 'has expired', [readyFor(0)]],
    ['excused', 'has expired', [unready()]],
  ])('one ends as %s, where the Event %s', (ending, event, pods) => {
    const { node, lifts } = opened('lifter', HOUR_MS);
    const fleet = new Fleet(
      aView({ nodes: [node], daemonSets: [sensor], pods, lifts: event === 'is there' ? lifts : [] }),
    );
    const subject = { rule: 'startup', daemonSet: null, node: 'new', pod: null };

    expect(recoveryOf(subject, { fleet, settings: settingsWith(NAMED), now: NOW })).toMatchObject({ ending });
  });

  const logs = aDaemonSetWith({}, 'logs');
  const earlier = opened('pipeline', MINUTE_MS, []).lifts;
  test.each([
    ['excused', 'an awaited DaemonSet still does not exist', { daemonSets: [] }],
    ['excused', 'the only Event is of an earlier lift', { pods: [unready()], lifts: earlier }],
    [
      'served',
      'only a daemon that is not awaited has yet to start',
      { daemonSets: [sensor, logs], pods: [readyFor(0)] },
    ],
    ['excused', 'any daemon is lacking, and no settings say which are awaited', { pods: [unready()], settings: {} }],
  ])('without the Event of its lift, one ends as %s if %s', (ending, _, { settings = NAMED, ...scene }) => {
    const fleet = new Fleet(
      aView({ nodes: [opened('lifter', HOUR_MS).node], daemonSets: [sensor], pods: [], ...scene }),
    );
    const subject = { rule: 'startup', daemonSet: null, node: 'new', pod: null };

    expect(recoveryOf(subject, { fleet, settings: settingsWith(settings), now: NOW })).toMatchObject({ ending });
  });
});

test.each(['', 'null', '{', '{"version":2,"by":"lifter","without":[]}', '{"version":1}'])(
  'the mark %j counts as none',
  (mark) => {
    const event = { metadata: { annotations: { 'everynode/lift': mark } }, involvedObject: { uid: 'new' } };

    expect(compactLift(event)).toBeUndefined();
  },
);

describe('the settings', () => {
  test('are off unless given, and an empty section turns them on', () => {
    const defaults = { strict: [], deadline: 10 * MINUTE_MS, taint: 'everynode/starting' };

    expect([{}, { startup: null }, { startup: {} }].map((each) => settingsWith(each).startup)).toEqual([
      undefined,
      defaults,
      defaults,
    ]);
  });

  test('take the prefix of Cluster Autoscaler', () => {
    const taint = 'startup-taint.cluster-autoscaler.kubernetes.io/everynode';

    expect(settingsWith({ startup: { taint } }).startup.taint).toBe(taint);
  });

  test.each([
    [{ taint: 'everynode/starting:NoSchedule' }, 'only the key'],
    [{ taint: "a' || true || '" }, 'only the key'],
    [{ taint: 'everynode/held' }, 'a key of its own'],
    [{ taint: 'node.kubernetes.io/not-ready' }, 'a key of its own'],
    [{ taint: 'node-role.kubernetes.io/control-plane' }, 'a key of its own'],
    [{ taint: 'node.cilium.io/agent-not-ready' }, 'a key of its own'],
    [{ daemonSets: [] }, 'at least one'],
    [{ daemonSets: ['a/b'], strict: ['a/c'] }, 'startup.strict'],
    [{ deadline: '0s' }, 'at least 1s'],
  ])('refuse %j', (startup, message) => {
    expect(() => settingsWith({ startup })).toThrow(message);
  });
});
