import { latest, MINUTE_MS, SECOND_MS, timestamp } from '../../base/time.ts';
import { creationOf } from '../creation.ts';
import { marks } from '../marks.ts';
import type { CreateEvent, DaemonSet, Node } from '../model.ts';
import { onDaemonSet } from '../next-steps.ts';
import { occupies } from '../predicates.ts';
import { graceOf, type Diagnosis, type PlacementRule, type RuleContext } from '../rule.ts';

type Cause = 'create-refused' | 'controller-stale';

const BUSY_GRACE = 'busy-controller';
const BUSY_GRACE_MS = 5 * MINUTE_MS;

const ADVICE_BY_REFUSAL: readonly (readonly [RegExp, string])[] = [
  [/failed calling webhook/, "Bring the webhook's backend up, or have its owner exempt this namespace."],
  [/quota/, 'Give the namespace a ResourceQuota with room for this pod and its priority class.'],
  [/PodSecurity/, "Make the pod meet the namespace's Pod Security level, or run it in a namespace that allows it."],
  [/time allotted|timeout/i, 'Look for a slow admission webhook. Create no pod by hand: the request may yet succeed.'],
];

const eligibleSince = (daemonSet: DaemonSet, node: Node, { fleet }: RuleContext) =>
  latest(
    daemonSet.createdAt,
    fleet.currentRevisionOf(daemonSet)?.createdAt,
    node.createdAt,
    node.ready?.since,
    node.drain?.restoring ? node.drain.since : undefined,
    ...node.taints.map(({ addedAt }) => addedAt),
  );

function createRefused(
  daemonSet: DaemonSet,
  node: Node,
  { message }: CreateEvent,
  context: RuleContext,
): Diagnosis<Cause> {
  const advice =
    ADVICE_BY_REFUSAL.find(([pattern]) => pattern.test(message))?.[1] ?? 'Fix the cause that the refusal gives.';
  return {
    cause: 'create-refused',
    since: eligibleSince(daemonSet, node, context),
    summary: `The API server refuses the pod of ${daemonSet.id} for ${node.name}.`,
    evidence: [`FailedCreate: ${message}`],
    nextStep: {
      advice: `${advice} Until then, delete none of this DaemonSet's pods: they would not be replaced.`,
      command: onDaemonSet('describe', daemonSet),
    },
  };
}

function controllerStale(daemonSet: DaemonSet, node: Node, busy: boolean, context: RuleContext): Diagnosis<Cause> {
  const { fleet, settings, now } = context;
  const { namespace, name, status } = daemonSet;
  return {
    cause: 'controller-stale',
    since: eligibleSince(daemonSet, node, context),
    graceMs: Math.max(graceOf(missing, settings), busy ? (settings.grace[BUSY_GRACE] ?? BUSY_GRACE_MS) : 0),
    summary: `${node.name} is eligible for ${daemonSet.id}, but the controller has created no pod for it.`,
    evidence: [
      fleet.view.createEvents
        ? "No FailedCreate event explains the gap. The controller's cache is probably stale."
        : 'Events were not available, so a refused create cannot be ruled out.',
      `The DaemonSet's status reads ${status.ready} of ${status.desired} ready.`,
      ...(busy ? ['The controller is still working through many pods of this DaemonSet.'] : []),
    ],
    nextStep: {
      advice:
        'Annotate the DaemonSet and the Node, once. That wakes the controller and puts the node back in its cache, and replaces no pod.',
      command: [
        ...['kubectl', '-n', namespace, 'annotate', `daemonset/${name}`, `node/${node.name}`],
        ...['--overwrite', `${marks.nudged}=${timestamp(now)}`],
      ],
    },
  };
}

export const missing: PlacementRule<'missing', Cause> = {
  scope: 'placement',
  name: 'missing',
  summary: 'The node is eligible, and has no pod. It does not apply to a DaemonSet that is being deleted.',
  causes: {
    'create-refused': 'The API server refused the pod within the last hour, and none has been created since.',
    'controller-stale': 'Nothing refuses the pod, or Events cannot be read, and the controller does not create it.',
  },
  graceMs: 30 * SECOND_MS,
  staleCacheCauses: ['controller-stale'],
  otherGraces: {
    [BUSY_GRACE]: { ms: BUSY_GRACE_MS, when: 'while the controller is still working through a large DaemonSet' },
  },

  judge({ daemonSet, node, eligibility, pods }, context) {
    if (!daemonSet || !node || eligibility?.kind !== 'eligible' || daemonSet.deletedAt !== undefined) return undefined;
    if (pods.some(occupies)) return undefined;

    const { refusal, busy } = creationOf(daemonSet, context);
    return refusal ? createRefused(daemonSet, node, refusal, context) : controllerStale(daemonSet, node, busy, context);
  },
};
