import { expect, test } from '@jest/globals';
import { nodeInId } from '../../lib/coverage/fault.ts';
import { judged } from '../builders/model.ts';
import {
  counting,
  daemonSet,
  heldNode,
  lostNode,
  node,
  pod,
  requiredOn,
  SURGE,
  unboundPod,
  unreadyPod,
} from '../builders/objects.ts';
import { EVERY_TAINT, taint } from '../builders/parts.ts';
import { faultsIn, viewOf } from './verdicts.ts';

const critical = (fields = {}) => daemonSet({ template: { priorityClassName: 'system-node-critical' }, ...fields });
const tainted = (key) => node('a', { taints: [taint(key)] });

test.each([
  ['an unready pod', [critical(), node(), unreadyPod()], 'critical'],
  ['a Ready pod on a lost node', [critical(), lostNode(), pod()], 'critical'],
  ['a lingering taint', [critical(), tainted('node.cilium.io/agent-not-ready')], 'critical'],
  ['a required node', [critical({ annotations: requiredOn('') }), tainted('db')], 'critical'],
  [
    'a new pod that waits while the old one serves',
    [critical({ spec: SURGE }), node(), pod('a', { name: 'old', hash: 'old' }), unboundPod()],
    'warning',
  ],
  ['a duplicate', [critical(), node(), pod(), pod('a', { name: 'second' })], 'warning'],
  ['an unready pod where none belongs', [critical(), tainted('db'), unreadyPod()], 'warning'],
  ['a pod of a deleted node', [critical(), pod()], 'warning'],
])('severity for a critical DaemonSet: %s', (_story, objects, severity) => {
  expect(faultsIn(objects)).toMatchObject([{ severity }]);
});

test('a Ready pod does not cover a node that has stopped reporting', () => {
  const objects = [daemonSet({ template: { tolerations: EVERY_TAINT } }), node('a'), pod('a'), lostNode('b'), pod('b')];

  expect(judged(viewOf(objects)).coverage).toMatchObject([{ eligible: 2, covered: 1 }]);
});

test('an ignored DaemonSet has no finding of any scope, and is still counted', () => {
  const ignored = daemonSet({ annotations: { 'everynode/ignore': 'true' }, status: counting(7, 7, 7) });

  expect(judged(viewOf([ignored, node()]))).toMatchObject({ faults: [], coverage: [{ eligible: 1 }], warnings: [] });
});

test('a requirement that cannot be read gives a warning, and other faults are still found', () => {
  const { warnings, faults } = judged(
    viewOf([daemonSet({ annotations: requiredOn('pool in web') }), tainted('db'), node('b')]),
  );

  expect(warnings).toEqual([expect.stringMatching(/ns\/agent.*required-on.*"pool in web"/)]);
  expect(faults).toMatchObject([{ id: 'ns/agent@b' }]);
});

test('an unclear annotation gives a warning, hides nothing and stops remedies', () => {
  const annotations = { 'everynode/ignore': 'yes', 'everynode/hands-off': 'True' };

  const { warnings, faults } = judged(viewOf([daemonSet(), node('a', { annotations })]));

  expect(warnings).toEqual([
    expect.stringMatching(/Node a.*ignore.*read as "false"/),
    expect.stringMatching(/hands-off.*read as "true"/),
  ]);
  expect(faults).toMatchObject([{ node: { handsOff: true } }]);
});

test('a placement on which a rule throws is unjudged, and the others are judged', () => {
  const view = viewOf([daemonSet(), lostNode('a'), pod('a'), node('b')]);
  view.pods[0].finalizers = {};

  expect(judged(view)).toMatchObject({ unjudged: [{ id: 'ns/agent@a' }], faults: [{ id: 'ns/agent@b' }] });
});

test('the node of a finding can be read from its ID in every scope', () => {
  const faults = faultsIn([daemonSet({ status: counting(7, 7, 7) }), node('a'), heldNode('b')]);

  expect(faults.map(({ id }) => nodeInId(id))).toEqual(['a', undefined, 'b']);
});
