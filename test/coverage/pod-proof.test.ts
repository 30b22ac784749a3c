import { expect, test } from '@jest/globals';
import { timestamp } from '../../lib/base/time.ts';
import { Fleet } from '../../lib/coverage/fleet.ts';
import { longestCrashRunOf, placementProofOf } from '../../lib/coverage/pod-proof.ts';
import { NOW, settingsWith } from '../builders/model.ts';
import { condition, daemonSet, deleted, lostNode, node, pod, unreadyPod } from '../builders/objects.ts';
import { viewOf } from './verdicts.ts';

const secondsAgo = (seconds) => timestamp(NOW - seconds * 1000);

const restarted = (runningFor, lastRun, reason = 'Error') => ({
  ...{ name: 'main', ready: true, restartCount: 1, state: { running: { startedAt: secondsAgo(runningFor) } } },
  lastState: {
    terminated: { reason, startedAt: secondsAgo(runningFor + lastRun), finishedAt: secondsAgo(runningFor) },
  },
});

const readyFor = (seconds, status = {}, options = {}) =>
  pod('a', { ...options, status: { conditions: [condition('Ready', 'True', seconds / 60)], ...status } });

const afterCrash = (...crash: Parameters<typeof restarted>) =>
  readyFor(3600, { containerStatuses: [restarted(...crash)] });

const writtenBy = (manager, seconds, written) => ({
  ...written,
  metadata: { ...written.metadata, managedFields: [{ manager, subresource: 'status', time: secondsAgo(seconds) }] },
});

function proofOf({ pods, on = node(), spec = {}, settings = {}, earlier = 0 }) {
  const placement = new Fleet(viewOf([on, daemonSet({ spec }), ...pods])).placement('ns/agent', 'a');
  return placementProofOf(placement, { settings: settingsWith(settings), now: NOW }, earlier * 1000);
}

test.each([
  { story: 'Ready for 30s by a time that was rounded down', pods: [readyFor(30)], wait: 1 },
  { story: 'minReadySeconds is longer', pods: [readyFor(40)], spec: { minReadySeconds: 60 }, wait: 21 },
  { story: 'the setting is longer', pods: [readyFor(40)], settings: { periods: { proof: '1m' } }, wait: 21 },
  { story: 'a restart left the Ready condition as it was', pods: [afterCrash(5, 86_400)], wait: 26 },
  { story: 'it has not outlasted its last run', pods: [afterCrash(40, 45)], wait: 36 },
  { story: 'it has not outlasted the pod that it replaced', pods: [readyFor(40)], earlier: 45, wait: 36 },
  { story: 'a sidecar restarted', pods: [readyFor(3600, { initContainerStatuses: [restarted(5, 2)] })], wait: 28 },
  { story: "the node's clock is behind", pods: [readyFor(600, {}, { age: 0 })], wait: 31 },
  { story: 'a slow clock backdates the Ready of an old pod', pods: [writtenBy('kubelet', 4, readyFor(600))], wait: 27 },
  { story: 'a slow clock backdates a restart', pods: [writtenBy('kubelet', 4, afterCrash(600, 45))], wait: 72 },
  { story: 'only the old pod of a surge has lasted', pods: [pod(), readyFor(6, {}, { name: 'b', age: 1 })], wait: 25 },
])('is still proving itself: $story', ({ wait, ...story }) => {
  expect(proofOf(story)).toMatchObject({ kind: 'proving', provenAt: NOW + wait * 1000 });
});

test.each([
  { story: 'Ready for 31s', pods: [readyFor(31)] },
  { story: 'the API server has had it as Ready for 31s', pods: [writtenBy('kubelet', 31, readyFor(600))] },
  { story: 'another writer keeps changing its status', pods: [writtenBy('gatekeeper', 1, readyFor(600))] },
  { story: 'it has outlasted its last run', pods: [afterCrash(76, 45)] },
  { story: 'its last run was too long for a crash loop', pods: [afterCrash(31, 600)] },
  { story: 'a reboot ended its last run', pods: [afterCrash(31, 120, 'Unknown')] },
])('has proved itself: $story', (story) => {
  expect(proofOf(story).kind).toBe('proven');
});

test.each([
  { pods: [], because: 'ns/agent has no pod on a' },
  { pods: [unreadyPod()], because: 'ns/agent-a is not Ready' },
  { pods: [pod('a', { metadata: deleted(1) })], because: 'ns/agent-a is not Ready' },
  { pods: [pod()], on: lostNode(), because: 'a has stopped reporting' },
])('does not serve: $because', ({ because, ...story }) => {
  expect(proofOf(story)).toEqual({ kind: 'not-serving', because });
});

test('the longest run is kept when a later one is shorter', () => {
  const runOf = (seconds, earlierMs) =>
    longestCrashRunOf(viewOf([afterCrash(1, seconds)]).pods, settingsWith(), earlierMs);

  expect(runOf(5, runOf(50, 0))).toBe(50_000);
});
