import { latest, MINUTE_MS } from '../../base/time.ts';
import { isSlowRun } from '../crashes.ts';
import type { ContainerProblem, Node, Pod } from '../model.ts';
import { isFinished, isRuntimeDown, isServing, isTerminating, podId } from '../predicates.ts';
import type { PlacementRule } from '../rule.ts';
import { unreadyCauseOf } from '../unready/index.ts';
import { RUNTIME_DOWN } from '../unready/not-ready.ts';
import type { Cause } from '../unready/symptoms.ts';

/** Containers start a little before their node is Ready, or after it. */
const START_UP_MS = 2 * MINUTE_MS;

// One exit since the node rebooted is not a crash loop, however many restarts earlier reboots have left.
const isFirstSinceBoot = ({ ready, lastExit }: ContainerProblem, node: Node) =>
  ready && isSlowRun(lastExit) && (lastExit?.startedAt ?? 0) < (node.ready?.since ?? 0) + START_UP_MS;

/** Forgets the containers that have recovered since they last crashed. */
function asOf(now: number, pod: Pod, node: Node): Pod {
  if (!pod.problem) return pod;
  const containers = pod.problem.containers.filter(
    (each) => now < (each.recoversAt ?? Infinity) && !isFirstSinceBoot(each, node),
  );
  return containers.length < pod.problem.containers.length ? { ...pod, problem: { ...pod.problem, containers } } : pod;
}

// If being Ready between crashes counted as recovery, every restart would reset the grace period.
const isBetweenCrashes = ({ problem }: Pod) =>
  problem?.containers.some(({ recoversAt }) => recoversAt !== undefined) ?? false;

/** True of nearly every pod, so it spares a large fleet the lists of `failingAmong`. */
const isSound = (pod: Pod) => isServing(pod) && !pod.problem;

function failingAmong(pods: readonly Pod[], node: Node, now: number): Pod | undefined {
  const failing = pods
    .map((pod) => asOf(now, pod, node))
    .filter(
      (pod) => pod.bound && !isTerminating(pod) && (!isServing(pod) || isBetweenCrashes(pod) || isRuntimeDown(node)),
    );
  // A finished pod beside one that serves has been replaced, and only awaits its deletion.
  return (pods.some(isServing) ? undefined : failing.find(isFinished)) ?? failing.find((pod) => !isFinished(pod));
}

export const unready: PlacementRule<'unready', Cause> = {
  scope: 'placement',
  name: 'unready',
  summary: 'The pod is bound to the node, and does not serve.',
  causes: {
    terminated: 'It has Failed or Succeeded, as after an eviction or a rejection by the kubelet.',
    'image-pull': 'An image cannot be pulled.',
    'config-error': 'A container cannot be created, as when a Secret is missing.',
    'crash-loop':
      'A container keeps exiting, or being killed. It has recovered once it has run 30 seconds longer than last time, or twice as long if that was over two minutes.',
    'not-ready':
      'Anything else, such as a failing probe, a sandbox that does not start, or a container runtime that is down.',
  },
  graceMs: 5 * MINUTE_MS,
  outlastsPod: true,
  nodeReasons: [RUNTIME_DOWN],

  judge({ daemonSet, node, pods }, context) {
    if (!daemonSet || !node || (pods.every(isSound) && !isRuntimeDown(node))) return undefined;
    const pod = failingAmong(pods, node, context.now);
    if (!pod) return undefined;
    const { firstAt = Infinity, ...unreadyCause } = unreadyCauseOf(pod, daemonSet, node, context);
    const unreadySince = latest(pod.createdAt, pod.problem?.boundAt, pod.ready?.since);
    return {
      ...unreadyCause,
      // A node that has just come back, perhaps as another machine, is still starting its pods.
      since: latest(Math.min(unreadySince, firstAt), node.ready?.since),
      summary: `${podId(pod)} on ${node.name} ${unreadyCause.summary}.`,
      pod,
      podIsUnfit: true,
    };
  },
};
