import { isLike, nearestFirst } from '../../base/nearest.ts';
import { latestOf, MINUTE_MS, timestamp } from '../../base/time.ts';
import { countOf } from '../../base/wording.ts';
import { mismatchEvidence, taintEvidence, unknownLabelEvidence } from '../evidence.ts';
import type { Fleet, Placement } from '../fleet.ts';
import { mayRunOn } from '../gaps.ts';
import { deletionOf } from '../memory.ts';
import type { DaemonSet } from '../model.ts';
import { onDaemonSet } from '../next-steps.ts';
import { isLive, isUserWorkload, seesWorkloads } from '../predicates.ts';
import { entriesFor } from '../required.ts';
import type { Diagnosis, NameRule, NameSubject, RuleContext } from '../rule.ts';
import { lacksService } from '../service.ts';
import { likelyGap } from './likely-gap.ts';

type Cause = 'not-found' | 'deleted' | 'no-nodes';

const listDaemonSets = (id: string) => ['kubectl', '-n', id.slice(0, id.indexOf('/')), 'get', 'daemonsets'];

const workloadsWithout = ({ view }: Fleet) =>
  !seesWorkloads(view)
    ? []
    : [`The cluster runs ${countOf(view.pods.filter(isUserWorkload).length, 'workload')} without it.`];

/** Only terminating pods show when a DaemonSet was deleted. Without any, it may be as long ago as the oldest node. */
function absentSince({ placements }: NameSubject, { view }: Fleet, now: number): number {
  const oldestNode = view.nodes.reduce((oldest, { createdAt }) => Math.min(oldest, createdAt), now);
  return latestOf(
    oldestNode,
    placements.flatMap(({ leftovers }) => leftovers.map(({ deletedAt }) => deletedAt)),
  );
}

function notFound(subject: NameSubject, { fleet, settings, now }: RuleContext): Diagnosis<Cause> | undefined {
  const { id } = subject;
  const isRequired = entriesFor(id, settings).length > 0;
  if (!isRequired && !settings.criticalDaemonSets.includes(id)) return undefined;
  const setting = isRequired ? 'required' : 'criticalDaemonSets';
  const others = fleet.view.daemonSets.map((each) => each.id).filter((each) => each !== id);
  const nearest = nearestFirst(id, others).find((each) => isLike(id, each));
  return {
    cause: 'not-found',
    severity: isRequired ? 'critical' : 'warning',
    since: absentSince(subject, fleet, now),
    summary: `${id} is ${isRequired ? 'required' : 'named as critical'}, and does not exist.`,
    evidence: [
      ...(nearest === undefined ? [] : [`The DaemonSet with the nearest name is ${nearest}.`]),
      `The settings list it under "${setting}".`,
      ...workloadsWithout(fleet),
    ],
    nextStep: {
      advice: `Install it. If it was renamed or retired, or its name is mistyped, correct "${setting}" in the settings.`,
      command: listDaemonSets(id),
    },
  };
}

/** A finalizer can keep the object for ever, as when a deletion in the foreground waits for a pod on a dead node. */
function neverGone(subject: NameSubject, deletedAt: number, context: RuleContext): Diagnosis<Cause> | undefined {
  const { id, placements } = subject;
  const absence = placements.some(({ pods }) => pods.some(isLive)) ? undefined : notFound(subject, context);
  return (
    absence && {
      ...absence,
      since: deletedAt,
      summary: `${id} was deleted, and only a finalizer keeps the object.`,
      evidence: [`It was deleted at ${timestamp(deletedAt)}, and gets no new pods.`, ...absence.evidence],
      nextStep: {
        advice:
          'Find out what its finalizers wait for. Once it has gone, install it again or take it out of the settings.',
        command: [...listDaemonSets(id), id.slice(id.indexOf('/') + 1), '-o', 'yaml'],
      },
    }
  );
}

function deleted({ id }: NameSubject, context: RuleContext): Diagnosis<Cause> | undefined {
  const deletion = deletionOf(id, context);
  return (
    deletion && {
      cause: 'deleted',
      severity: deletion.critical ? 'critical' : 'warning',
      since: deletion.at,
      summary: `${id} was deleted, and has not come back.`,
      evidence: [
        `The pipeline saw it serve, and found it gone at ${timestamp(deletion.at)}.`,
        ...workloadsWithout(context.fleet),
      ],
      nextStep: {
        advice:
          'Install it again; the API server\'s audit log says who deleted it. If it was retired, this finding ends by itself after a day. To keep such a finding open, name the DaemonSet under "required" in the settings.',
        command: listDaemonSets(id),
      },
    }
  );
}

/** What keeps the DaemonSet off one sample node, preferring a node that it selects. */
function obstaclesIn(daemonSet: DaemonSet, placements: readonly Placement[]): string[] {
  const { node, eligibility } =
    placements.find((each) => each.eligibility?.kind === 'tainted') ?? placements.find((each) => each.node) ?? {};
  if (!node || !eligibility || eligibility.kind === 'eligible') return ['The cluster has no nodes.'];
  return eligibility.kind === 'tainted'
    ? [...eligibility.taints.map((taint) => taintEvidence(taint, daemonSet)), `It selects ${node.name}.`]
    : mismatchEvidence(eligibility.mismatch, daemonSet, node);
}

function noNodes(
  daemonSet: DaemonSet,
  placements: readonly Placement[],
  context: RuleContext,
): Diagnosis<Cause> | undefined {
  const { fleet, settings } = context;
  // Where it may run, is required or has a likely gap, the rules for placements say more.
  const hasPlace = (placement: Placement) => mayRunOn(placement, settings) || lacksService(placement, settings);
  const isGap = (placement: Placement) => !placement.node?.ignored && likelyGap.judge(placement, context);
  if (placements.some(hasPlace) || placements.some(isGap)) return undefined;
  const unknownLabels = unknownLabelEvidence(daemonSet, fleet);
  return {
    cause: 'no-nodes',
    severity: 'info',
    since: daemonSet.createdAt,
    summary: `No node is eligible for ${daemonSet.id}.`,
    evidence: unknownLabels.length > 0 ? unknownLabels : obstaclesIn(daemonSet, placements),
    nextStep: {
      advice:
        'Nothing, if its pool has scaled to zero or it is meant for other clusters. Otherwise label a node, or correct the selector or the tolerations.',
      command: onDaemonSet('describe', daemonSet),
    },
  };
}

export const absent: NameRule<'absent', Cause> = {
  scope: 'name',
  name: 'absent',
  summary:
    'A DaemonSet runs nowhere. The rule is quiet where the input could not hold the DaemonSet, as with `-n`, `-l` or a partial dump.',
  causes: {
    'not-found':
      '`required` or `criticalDaemonSets` names a DaemonSet that does not exist, or that was deleted and has only finalizers left. It is `critical` if required, and else a `warning`.',
    deleted:
      'The pipeline saw it serve, and it is gone. It is `critical` if the DaemonSet was, and else a `warning`. It ends after a day.',
    'no-nodes':
      'It exists, but no node is eligible, has its pod or requires it, and none is a likely gap or is ruled out only by a passing taint. It is `info`.',
  },
  graceMs: 5 * MINUTE_MS,
  needsWholeFleet: true,
  advisory: true,

  judge(subject, context) {
    const { id, daemonSet, placements } = subject;
    if (daemonSet?.deletedAt !== undefined) return neverGone(subject, daemonSet.deletedAt, context);
    if (daemonSet) return noNodes(daemonSet, placements, context);
    return context.fleet.wouldHold(id) ? (notFound(subject, context) ?? deleted(subject, context)) : undefined;
  },
};
