// When a new node may take workloads. The lifter, the findings and the sweep that stands in for the lifter all ask here.

import { latest, latestOf, SECOND_MS } from '../base/time.ts';
import { describeDegradation } from './degradation/degradation.ts';
import { eligibilityOf } from './eligibility.ts';
import type { Placement } from './fleet.ts';
import type { JudgingSettings, StartupSettings } from './judging-settings.ts';
import type { DaemonSet, Lift, Node, Pod, Taint } from './model.ts';
import { lastingAmong } from './passing-taints.ts';
import { canRunDaemons, isLive, isReady, isServing } from './predicates.ts';
import { entriesFor, isDeclared, isRequiredOn, requires } from './required.ts';
import { periodOf, type RuleContext } from './rule.ts';
import { isCovered, isCritical } from './service.ts';
import { describeTaint, untolerated } from './taints.ts';

export type LiftingSettings = JudgingSettings & { startup: StartupSettings };

export interface StartupContext extends RuleContext {
  settings: LiftingSettings;
}

export const hasStartup = (context: RuleContext): context is StartupContext => context.settings.startup !== undefined;

export const isStartupTaint = ({ key, effect }: Pick<Taint, 'key' | 'effect'>, startup: { taint: string }): boolean =>
  key === startup.taint && effect === 'NoSchedule';

export const startupTaintOn = ({ taints }: Node, startup: { taint: string }): Taint | undefined =>
  taints.find((taint) => isStartupTaint(taint, startup));

/** Something that a node waits for. */
export interface Wait {
  /** The ID of a DaemonSet, or the name of what has yet to set the node up. */
  subject: string;
  /** Follows the subject in a sentence. */
  because: string;
  /** When it ends by itself, if nothing changes. */
  until?: number;
}

export const describeWaits = (waits: readonly Wait[]): string =>
  waits.map(({ subject, because }) => `${subject} ${because}`).join('; ');

export type StartupVerdict =
  /** `waits` is empty, unless it is the deadline that opens it. */
  | { kind: 'open'; since: number; waits: Wait[] }
  | { kind: 'wait'; until: number; waits: Wait[] }
  /** The deadline has passed, and the `strict` among its waits keep it closed. */
  | { kind: 'blocked'; since: number; waits: Wait[]; strict: Wait[] };

/** A new node waits for these even if they do not exist. */
export const namedIn = ({ daemonSets = [], strict }: StartupSettings): string[] => [
  ...new Set([...daemonSets, ...strict]),
];

const isNamed = (id: string, startup: StartupSettings) => namedIn(startup).includes(id);

/** On some node, at least. */
export const isAwaited = (daemonSet: DaemonSet, settings: LiftingSettings): boolean =>
  isNamed(daemonSet.id, settings.startup) ||
  (!settings.startup.daemonSets &&
    !daemonSet.ignored &&
    (isCritical(daemonSet, settings) || isDeclared(daemonSet, settings)));

/** Whether the node would wait for the DaemonSet, if that tolerated the startup taint. */
export function belongsOn(daemonSet: DaemonSet, node: Node, settings: LiftingSettings): boolean {
  if (!isAwaited(daemonSet, settings) || !canRunDaemons(node)) return false;
  const isRequired = isRequiredOn(daemonSet, node, settings);
  // The taints of a joining node will go, and a daemon that they keep off for now would then race the workloads.
  const { kind } = eligibilityOf(daemonSet, { ...node, taints: lastingAmong(node.taints, settings) });
  // A label may still come, as from node feature discovery. A lasting taint will not go.
  if (kind === 'unselected') return isRequired;
  if (kind === 'tainted') return isRequired && settings.startup.strict.includes(daemonSet.id);
  return isRequired || isNamed(daemonSet.id, settings.startup) || isCritical(daemonSet, settings);
}

export const toleratesTaint = ({ constraints }: DaemonSet, taint: Taint): boolean =>
  untolerated([taint], constraints.tolerations).length === 0;

/** One that does not exist may be about to, as on a new cluster or in the middle of a reinstall. */
function isAwaitedWhileAbsent(id: string, node: Node, settings: LiftingSettings): boolean {
  const entries = entriesFor(id, settings);
  const isRequired = entries.some((entry) => requires(entry, node));
  if (!isNamed(id, settings.startup)) return isRequired && !settings.startup.daemonSets;
  return entries.length > 0 ? isRequired : canRunDaemons(node);
}

/** Given the node's taint, it leaves out those that could never come while that is there. */
export function awaitedOn(node: Node, { fleet, settings }: StartupContext, taint?: Taint): string[] {
  const { startup, required = [] } = settings;
  const named = [...namedIn(startup), ...required.map(({ daemonSet }) => daemonSet)];
  return [...new Set([...fleet.view.daemonSets.map(({ id }) => id), ...named])].sort().filter((id) => {
    const daemonSet = fleet.daemonSet(id);
    if (!daemonSet || daemonSet.deletedAt !== undefined) return isAwaitedWhileAbsent(id, node, settings);
    return belongsOn(daemonSet, node, settings) && (!taint || toleratesTaint(daemonSet, taint));
  });
}

function whyNotServing({ daemonSet, nodeName, eligibility, pods, degradation, doubt }: Placement): string {
  if (!daemonSet) return 'does not exist';
  if (degradation) return `is Ready, but ${describeDegradation(degradation, nodeName)}`;
  if (doubt === 'suspected') return 'is Ready, but the node does not show its work';
  if (pods.some(isLive)) return pods.some(({ bound }) => bound) ? 'is not Ready' : 'is not scheduled';
  if (eligibility?.kind === 'tainted') return `is kept off by ${eligibility.taints.map(describeTaint).join(', ')}`;
  return eligibility?.kind === 'unselected' ? 'is required, but does not select the node' : 'has no pod';
}

/** Kubernetes cuts its times down to whole seconds. */
const ROUNDING_MS = SECOND_MS;

/** When a Ready pod has been so for long enough. Nothing if it need not wait, so that no clock can hold it up. */
function availableAt(pod: Pod, { minReadyMs }: DaemonSet, node: Node, settings: JudgingSettings): number | undefined {
  const since = latest(pod.createdAt, pod.ready?.since, pod.restarts?.lastStartedAt);
  const times = (pod.problem?.containers ?? []).flatMap(({ recoversAt }) => recoversAt ?? []);
  if (minReadyMs > 0) times.push(latest(since, pod.reportedAt) + minReadyMs + ROUNDING_MS);
  // It was Ready on an earlier Node of this name, and the new kubelet needs time to report otherwise.
  if (since < node.createdAt)
    times.push(isReady(node) ? latest(node.createdAt, node.ready?.since) + periodOf('proof', settings) : Infinity);
  return times.length > 0 ? latestOf(0, times) : undefined;
}

/** Since when the DaemonSet serves the node, or why it does not yet. */
export function serviceOf(id: string, node: Node, { fleet, settings, now }: RuleContext): { since: number } | Wait {
  const placement = fleet.placement(id, node.name);
  const { daemonSet, pods, doubt } = placement;
  const pod = pods.filter(isServing).sort((a, b) => a.createdAt - b.createdAt)[0];
  if (!daemonSet || !pod || !isCovered(placement) || doubt === 'suspected')
    return { subject: id, because: whyNotServing(placement) };
  const until = availableAt(pod, daemonSet, node, settings);
  if (until !== undefined && now < until) return { subject: id, because: 'has not been Ready for long enough', until };
  return { since: latest(pod.createdAt, pod.ready?.since, until) };
}

export const isWait = (service: object): service is Wait => 'because' in service;

/** Until these go, the node lacks labels that decide which daemons belong on it. */
const INITIALIZING = new Map([
  ['node.cloudprovider.kubernetes.io/uninitialized', 'the cloud provider'],
  ['node.cluster.x-k8s.io/uninitialized', 'Cluster API'],
]);

function setUpOf({ labels, taints }: Node): Wait[] {
  // Karpenter copies the pool's labels and taints to the node as it registers it, which would undo an earlier lift.
  const isUnregistered =
    taints.some(({ key }) => key === 'karpenter.sh/unregistered') ||
    ('karpenter.sh/nodepool' in labels && labels['karpenter.sh/registered'] !== 'true');
  const subjects = [
    ...(isUnregistered ? ['Karpenter'] : []),
    ...taints.flatMap(({ key }) => INITIALIZING.get(key) ?? []),
  ];
  return subjects.map((subject) => ({ subject, because: 'has not registered the node' }));
}

/** The deadline had passed, or the lifter was down. An operator's lift is a choice. */
export const isFaulty = ({ by, without }: Lift): boolean =>
  by === 'pipeline' || (by === 'lifter' && without.length > 0);

export const closedSince = (node: Node, taint: Taint): number => latest(node.createdAt, taint.addedAt);

/** Nothing for a node that does not have the startup taint. */
export function judgeStartup(node: Node, context: StartupContext): StartupVerdict | undefined {
  const { startup } = context.settings;
  const taint = startupTaintOn(node, startup);
  if (!taint) return undefined;

  const services = awaitedOn(node, context, taint).map((id) => serviceOf(id, node, context));
  const waits = [...setUpOf(node), ...services.filter(isWait)];
  const servedAt = latestOf(
    closedSince(node, taint),
    services.map((each) => (isWait(each) ? undefined : each.since)),
  );
  if (waits.length === 0) return { kind: 'open', since: servedAt, waits };

  const deadline = closedSince(node, taint) + startup.deadline;
  if (context.now < deadline)
    return { kind: 'wait', until: Math.min(deadline, ...waits.map(({ until = Infinity }) => until)), waits };
  const strict = waits.filter(({ subject }) => startup.strict.includes(subject));
  if (strict.length > 0) return { kind: 'blocked', since: deadline, waits, strict };
  return { kind: 'open', since: Math.max(deadline, servedAt), waits };
}
