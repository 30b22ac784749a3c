import { hash } from 'node:crypto';
import { latest, latestOf, MINUTE_MS } from '../base/time.ts';
import { incarnationOf, type Fault } from '../coverage/fault.ts';
import type { Placement } from '../coverage/fleet.ts';
import { isAgentKeptOff, isSettledWorker } from '../coverage/gaps.ts';
import { isLeaving } from '../coverage/passing-taints.ts';
import { longestCrashRunOf } from '../coverage/pod-proof.ts';
import { isReady, isServing, isUserWorkload } from '../coverage/predicates.ts';
import { recoveryOf } from '../coverage/recovery.ts';
import { isDeclared } from '../coverage/required.ts';
import { graceOf, type JudgingSettings, type RuleContext } from '../coverage/rule.ts';
import { isNodeFault, type CauseName } from '../coverage/rules/index.ts';
import { likelyGap } from '../coverage/rules/likely-gap.ts';
import { unready } from '../coverage/rules/unready.ts';
import { isCovered } from '../coverage/service.ts';
import { findingOf, type Finding } from './finding.ts';
import type { Absence, Sighting } from './lifecycle.ts';
import { scopeOf } from './pool-history.ts';
import type { FindingRecord } from './record.ts';
import { isFailure, type Lack } from './spell.ts';

// What one view of the cluster says of a finding, in the terms of its lifecycle.

export interface ObservingContext extends RuleContext {
  settings: JudgingSettings & { pipeline: { sweepEvery: number } };
}

/** Nothing if the daemon serves, or if the node's own coming or going may explain why it does not. */
function lackOf(fault: Fault, { fleet, settings, now }: ObservingContext): Lack | undefined {
  const { daemonSet, node, pod, rule, cause, pool } = fault;
  if (!daemonSet || !node || isNodeFault(fault) || isLeaving(node, settings)) return undefined;
  if (!isFailure(fault) && !isReady(node)) return undefined;
  if (!fault.podIsUnfit && isCovered(fleet.placement(daemonSet.id, node.name))) return undefined;
  // The objects do not date every change, but the last sweep would have seen a fault that was older.
  const since = Math.min(now, latest(fault.since, now - settings.pipeline.sweepEvery));
  const isFromJoining = fault.since < node.createdAt + graceOf(unready, settings) || undefined;
  const unreadyAt = pod?.ready?.status === 'False' ? pod.ready.since : undefined;
  const isExposed = fleet.podsOn(node.name).some(isUserWorkload) || undefined;
  const scope = isFromJoining && scopeOf(daemonSet, settings);
  return { rule, cause, pool, scope, podUid: pod?.uid, since, unreadyAt, isFromJoining, isExposed };
}

export function sightingOf(fault: Fault, remedies: readonly string[], context: ObservingContext): Sighting {
  const { fleet, settings } = context;
  const { node, daemonSet, pod } = fault;
  const circumstances = [
    node?.taints.map(({ key }) => key),
    node?.handsOff,
    daemonSet?.handsOff,
    pod?.uid,
    pod?.deleteBy,
  ];
  return {
    finding: findingOf(fault, remedies),
    incarnation: incarnationOf(fault),
    circumstances: hash('sha256', JSON.stringify(circumstances)).slice(0, 16),
    graceMs: fault.graceMs,
    lastsUntil: fault.lastsUntil,
    isProvisional: fault.isProvisional,
    restsOnFleet: fleet.view.onlyNodes && !fault.isOfBadRevision ? undefined : (fault.restsOnFleet ?? false),
    crashRunMs: longestCrashRunOf(pod ? [pod] : [], settings),
    podRevision: pod?.revision,
    lack: lackOf(fault, context),
    nodeIsGone: fault.nodeName !== undefined && !node,
  };
}

/** Why its rule cannot tell at present, where the daemon is still kept off the node. */
function doubtAbout({ rule, cause }: Finding, placement: Placement, context: RuleContext): string | undefined {
  const { settings } = context;
  const { daemonSet, node, eligibility, pods } = placement;
  if (!daemonSet || !node || daemonSet.ignored || node.ignored || node.held) return undefined;
  if (pods.length > 0 || eligibility?.kind === 'eligible') return undefined;
  if (!isReady(node)) return `${node.name} is not Ready`;
  if (rule !== likelyGap.name || isDeclared(daemonSet, settings)) return undefined;
  if (!isSettledWorker(node, settings)) return `${node.name} is cordoned, joining or leaving`;
  const needsWorkloads = cause === ('taint' satisfies CauseName) && isAgentKeptOff(daemonSet, node, context);
  return needsWorkloads ? `${node.name} runs no workload` : undefined;
}

/** A pod that flaps has recovered once a further spell would no longer count as a relapse. */
function withLongerProof(context: RuleContext): RuleContext {
  const { settings } = context;
  const proof = latest(graceOf(unready, settings), settings.periods?.proof);
  return { ...context, settings: { ...settings, periods: { ...settings.periods, proof } } };
}

/** A spell that begins this soon after its pod was created is that pod's start. */
const POD_START_MS = MINUTE_MS;

/** Its spell is no start: the pod had been in service, on a node that was no longer joining. */
function lostReadiness({ finding, spell }: FindingRecord, { fleet }: RuleContext): boolean {
  if (finding.cause !== ('not-ready' satisfies CauseName) || !spell || spell.isFromJoining) return false;
  const { pods } = fleet.placement(finding.daemonSet ?? '', finding.node ?? '');
  return pods.some(({ uid, createdAt }) => uid === spell.podUid && createdAt < spell.since - POD_START_MS);
}

/** Its pod is Ready again though nothing was replaced or mended, so this may be the first of many spells. */
function mayFlap(record: FindingRecord, context: RuleContext): boolean {
  const { finding, crashRunMs } = record;
  if (isNodeFault(finding) || crashRunMs !== undefined || finding.causedBy !== undefined) return false;
  return lostReadiness(record, context);
}

/** What has become of a finding whose fault the view does not show. */
export function absenceOf(record: FindingRecord, context: RuleContext): Absence {
  const { finding, crashRunMs, isFlapping } = record;
  const needsLongerProof = isFlapping === true || mayFlap(record, context);
  const recovery = recoveryOf(finding, needsLongerProof ? withLongerProof(context) : context, crashRunMs);
  if (finding.daemonSet === null || finding.node === null) return recovery;

  const placement = context.fleet.placement(finding.daemonSet, finding.node);
  if (!placement.node) return { ...recovery, nodeIsGone: true };
  if (isCovered(placement)) {
    const readySince = placement.pods.filter(isServing).map(({ ready }) => ready?.since ?? context.now);
    const isSamePod = placement.pods.some(({ uid }) => uid === record.spell?.podUid);
    return { ...recovery, servedAt: latestOf(0, readySince), isSamePod, isRegained: lostReadiness(record, context) };
  }
  const isExcused = recovery.kind === 'ended' && recovery.ending === 'excused';
  const doubt = isExcused ? doubtAbout(finding, placement, context) : undefined;
  // Cluster Autoscaler evicts a node's daemons before it deletes the node.
  return { ...recovery, doubt, nodeIsGone: isLeaving(placement.node, context.settings) };
}
