import { countOf } from '../base/wording.ts';
import { offeredOn } from './degradation/devices.ts';
import type { Placement } from './fleet.ts';
import { marks } from './marks.ts';
import type { DaemonSet, Node } from './model.ts';
import { isLeaving } from './passing-taints.ts';
import { placementProofOf } from './pod-proof.ts';
import { isLive, isLost, isReady } from './predicates.ts';
import { periodOf, type RuleContext } from './rule.ts';
import { ruleNamed, type CauseName } from './rules/index.ts';
import { nodeClosed } from './rules/node-closed.ts';
import { outdatedTest, rolloutStalled } from './rules/rollout-stalled.ts';
import { startup } from './rules/startup.ts';
import { lacksService } from './service.ts';
import { awaitedOn, hasStartup, isWait, serviceOf, startupTaintOn } from './startup.ts';

export const ENDINGS = ['served', 'removed', 'excused'] as const;

export interface Ended {
  kind: 'ended';
  ending: (typeof ENDINGS)[number];
  because: string;
  /** A remedy may take the credit: a pod now serves or, under some rules, the pod is gone. */
  isCure: boolean;
}

/** What has become of a finding whose fault a fresh read no longer shows. `provenAt` is absent while no pod serves. */
export type Recovery = Ended | { kind: 'proving'; because: string; provenAt?: number };

interface Subject {
  rule: string;
  cause?: string;
  daemonSet: string | null;
  node: string | null;
  pod: string | null;
}

const served = (because: string): Ended => ({ kind: 'ended', ending: 'served', because, isCure: true });
const removed = (because: string, isCure = false): Ended => ({ kind: 'ended', ending: 'removed', because, isCure });
const excused = (because: string): Ended => ({ kind: 'ended', ending: 'excused', because, isCure: false });

function endOfSubject({ rule, daemonSet: id, node: name }: Subject, { fleet }: RuleContext): Ended | undefined {
  const daemonSet = id === null ? undefined : fleet.daemonSet(id);
  const node = name === null ? undefined : fleet.node(name);
  if (node?.ignored) return excused(`${node.name} is now ignored`);
  if (daemonSet?.ignored) return excused(`${daemonSet.id} is now ignored`);

  const isCure = ruleNamed(rule)?.curedByRemoval === 'with-its-owners';
  if (name !== null && !node) return removed(`the Node ${name} was deleted`, isCure);
  const isDeleted = id !== null && (!daemonSet || daemonSet.deletedAt !== undefined);
  return isDeleted ? removed(`the DaemonSet ${id} was deleted`, isCure) : undefined;
}

function endWithoutService({ rule, pod }: Subject, { daemonSetId, nodeName, node, pods }: Placement): Ended {
  if (node?.held) return (pods.length > 0 ? excused : removed)(`${nodeName} is drained`);
  return pod !== null && pods.length === 0
    ? removed(`${pod} is gone, and no pod takes its place`, ruleNamed(rule)?.curedByRemoval !== undefined)
    : excused(`${daemonSetId} is no longer expected to serve ${nodeName}`);
}

/**
 * One moment of Ready moves a rollout on, so a template that crashes can reach every node. Those pods that have proved
 * themselves need only outnumber those that crash, or one bad node would keep the finding open for ever.
 */
function recoveryOfRollout(daemonSet: DaemonSet, context: RuleContext): Recovery {
  const { fleet, settings, now } = context;
  if (daemonSet.updates === 'on-delete') return excused(`${daemonSet.id} is no longer rolled out by its controller`);
  const placements = fleet
    .placementsOf(daemonSet.id)
    .filter(({ eligibility, node }) => eligibility?.kind === 'eligible' && node && !node.ignored && !isLost(node));
  if (placements.length === 0) return excused(`${daemonSet.id} has no node left to serve`);

  const isOutdated = outdatedTest(daemonSet, fleet.currentRevisionOf(daemonSet));
  const updated = placements.map((each) => ({
    ...each,
    pods: each.pods.filter((pod) => isLive(pod) && !isOutdated(pod)),
  }));
  const { proven = [], unproven = [] } = Object.groupBy(updated, (each) =>
    placementProofOf(each, context).kind === 'proven' ? 'proven' : 'unproven',
  );
  const crashed = unproven.filter(({ pods }) => pods.some(({ restarts }) => restarts)).length;
  const because = `its current template has proved itself on ${countOf(proven.length, 'node')}${crashed > 0 ? `, and crashed on ${crashed}` : ''}`;
  if (proven.length > crashed) return served(because);
  return { kind: 'proving', because, provenAt: now + periodOf('proof', settings) };
}

/** A DaemonSet that ran nowhere is back once one of its pods has proved itself. */
function endOfAbsence(subject: Subject, id: string, context: RuleContext): Recovery {
  const { fleet } = context;
  if (!fleet.daemonSet(id) && subject.cause !== ('no-nodes' satisfies CauseName)) {
    return excused(`${id} is still gone, and is no longer expected`);
  }
  const end = endOfSubject(subject, context);
  if (end) return end;

  const proofs = fleet.placementsOf(id).map((placement) => placementProofOf(placement, context));
  const proven = proofs.find(({ kind }) => kind === 'proven');
  if (proven) return served(proven.because);
  return (
    proofs.find((proof) => proof.kind === 'proving') ?? { kind: 'proving', because: `${id} has no pod that serves yet` }
  );
}

function endOfClosure(node: Node, context: RuleContext): Ended {
  if (nodeClosed.judge(node, context)) return excused(`another finding on ${node.name} now explains it`);
  if (isLeaving(node, context.settings)) return excused(`${node.name} is cordoned, or leaving`);
  return isReady(node)
    ? served(`${node.name} takes workloads`)
    : excused(`${node.name} is not Ready, for another reason`);
}

/** The Event of the lift is not enough: it expires, and a look at one node finds only that of a faulty lift. */
function mayHaveWaitedFor(node: Node, context: RuleContext): string[] {
  const { fleet, settings } = context;
  const without = fleet.liftsOf(node).flatMap((lift) => lift.without);
  if (hasStartup(context)) return [...without, ...awaitedOn(node, context)];
  if (without.length > 0) return without;
  return fleet.view.daemonSets
    .map(({ id }) => id)
    .filter((id) => lacksService(fleet.placement(id, node.name), settings));
}

function endOfStartup(node: Node, context: RuleContext): Ended {
  if (startupTaintOn(node, context.settings.startup ?? { taint: marks.starting }))
    return excused(`${node.name} is still closed, for another reason`);
  const lacking = mayHaveWaitedFor(node, context)
    .map((id) => serviceOf(id, node, context))
    .find(isWait);
  return lacking ? excused(`${node.name} is open, without ${lacking.subject}`) : served(`${node.name} is open`);
}

/** Tells a real recovery from a subject that was deleted, tainted or ignored, or a pod that is between two crashes. */
export function recoveryOf(subject: Subject, context: RuleContext, crashRunMs?: number): Recovery {
  if (ruleNamed(subject.rule)?.scope === 'name' && subject.daemonSet !== null)
    return endOfAbsence(subject, subject.daemonSet, context);
  const end = endOfSubject(subject, context);
  if (end) return end;
  const rolledOut = subject.rule === rolloutStalled.name && context.fleet.daemonSet(subject.daemonSet ?? '');
  if (rolledOut) return recoveryOfRollout(rolledOut, context);
  const closed = subject.rule === nodeClosed.name && context.fleet.node(subject.node ?? '');
  if (closed) return endOfClosure(closed, context);
  const started = subject.rule === startup.name && context.fleet.node(subject.node ?? '');
  if (started) return endOfStartup(started, context);
  if (subject.daemonSet === null || subject.node === null) return served('a fresh read shows no fault');

  const placement = context.fleet.placement(subject.daemonSet, subject.node);
  const proof = placementProofOf(placement, context, crashRunMs);
  if (proof.kind === 'not-serving' || placement.node?.held) return endWithoutService(subject, placement);
  // The rule also falls silent when the like nodes, or the pods that wanted a device, have gone.
  if (subject.cause === ('no-devices' satisfies CauseName) && placement.node && offeredOn(placement.node).length === 0)
    return excused(`${subject.node} still offers no device, and nothing shows any longer that it should`);
  return proof.kind === 'proven' ? served(proof.because) : proof;
}
