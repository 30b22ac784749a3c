import { byName } from '../../base/wording.ts';
import { eligibilityOf, type Eligibility } from '../../coverage/eligibility.ts';
import { neighboursOn } from '../../coverage/fit/neighbours.ts';
import type { Fleet } from '../../coverage/fleet.ts';
import { marks } from '../../coverage/marks.ts';
import type { DaemonSet, Node, Pod } from '../../coverage/model.ts';
import { daemonSetIdOf, isLive, isLost, isServing, nodesWithin, occupies } from '../../coverage/predicates.ts';
import { graceOf, type RuleContext } from '../../coverage/rule.ts';
import { rolloutStalled } from '../../coverage/rules/rollout-stalled.ts';
import { untolerated } from '../../coverage/taints.ts';
import { edited, type Deletion, type NewPod, type PlannedChange, type Proposal } from './change.ts';
import { podForNode, newPodLikeCurrent } from './new-pod.ts';
import { planNodePool, regressionsIn, type NodePoolPlan } from './node-pools.ts';
import { isAmong, schedule, type Arrival, type SchedulingResult } from './scheduling.ts';

/** A node that a rolling update has to deal with. */
export interface RolloutStep {
  node: string;
  /** Its old pod serves, so replacing it takes a share of the limit. */
  serves: boolean;
  /** No new pod can become available there. */
  isBlocked: boolean;
  /** It is blocked only by a loss or a drain so recent that it will probably be over before the change is applied. */
  mayClear?: boolean;
}

/** The rollout stops while some nodes have yet to be given a new pod. */
export interface Stall {
  /** If false, it depends on a node that may soon be back or gone, or on the controller's random order. */
  isCertain: boolean;
  limit: number;
  blockedBy: string[];
}

function stallOf(proposal: Proposal, eligible: number, steps: readonly RolloutStep[]): Stall | undefined {
  const { daemonSet, changesTemplate, rolloutLimit, isRefused } = proposal;
  if (!changesTemplate || daemonSet.updates === 'on-delete' || !steps.some(({ serves }) => serves)) return undefined;
  const surges = daemonSet.updates === 'surge';
  const limit = nodesWithin(rolloutLimit, eligible);

  // Under surge, only a node with two pods counts against the limit.
  const blocked = steps.filter(({ isBlocked, serves }) => isBlocked && (serves || !surges));
  const useUpLimit = (some: readonly RolloutStep[]) =>
    some.filter(({ serves }) => !serves).length >= limit || some.length > limit;
  const isCertain = useUpLimit(blocked.filter(({ mayClear }) => !mayClear)) || (surges && isRefused);
  const dependsOnOrder = blocked.length === limit && steps.some(({ isBlocked, serves }) => serves && !isBlocked);
  if (!isCertain && !useUpLimit(blocked) && !dependsOnOrder) return undefined;
  return { isCertain, limit, blockedBy: blocked.map(({ node }) => node) };
}

/** When a pod leaves a node that is not eligible. At `restart` it stays until something else removes it. */
export type Removal = 'at-once' | 'rollout' | 'restart';

/** `successors` says of each DaemonSet that takes its place whether it is eligible on the node. */
export interface Deleted {
  kind: 'deleted';
  successors: readonly Eligibility[];
}

/** One DaemonSet on one node, across the change. */
export interface Transition {
  /** After the change. */
  node: Node;
  oldNode: Node;
  /** Absent for a new DaemonSet. */
  before?: Eligibility;
  after: Eligibility | Deleted;
  /** The DaemonSet's pods on the node, less those that a new taint evicts. */
  pods: readonly Pod[];
  /** Absent without a pod, and on an eligible node. */
  removal?: Removal;
  /** What the scheduler does with the new pod, if one is created. */
  scheduling?: SchedulingResult;
}

export interface DaemonSetPlan {
  /** After the change. */
  daemonSet: DaemonSet;
  proposal?: Proposal;
  deletion?: Deletion;
  /** One for each node, in the order of the view. */
  transitions: Transition[];
  stall?: Stall;
}

export interface Plan {
  /** Every DaemonSet, whether or not the change touches it. */
  daemonSets: DaemonSetPlan[];
  nodePools: NodePoolPlan[];
}

export const wasEligible = ({ before }: Transition): boolean => before?.kind === 'eligible';
export const isEligible = ({ after }: Transition): boolean => after.kind === 'eligible';
export const isTakenOver = ({ after }: Transition): boolean =>
  after.kind === 'deleted' && after.successors.some(({ kind }) => kind === 'eligible');
export const isUnfit = ({ scheduling }: Transition): boolean =>
  scheduling !== undefined && scheduling.fit.obstacles.length > 0;

function removalOf(after: Eligibility, proposal: Proposal | undefined): Removal | undefined {
  if (after.kind === 'eligible') return undefined;
  if (after.kind === 'unselected' || after.evicts) return 'at-once';
  return proposal?.changesTemplate && proposal.daemonSet.updates !== 'on-delete' ? 'rollout' : 'restart';
}

/** Whether a new NoExecute taint evicts the pod. The pod's own tolerations decide that, not its template's. */
function isEvicted(pod: Pod, oldNode: Node, node: Node): boolean {
  if (node === oldNode || pod.static) return false;
  const added = node.taints.filter((taint) => taint.effect === 'NoExecute' && !oldNode.taints.includes(taint));
  return untolerated(added, pod.constraints.tolerations).length > 0;
}

function transitionOf(daemonSet: DaemonSet, proposal: Proposal | undefined, oldNode: Node, node: Node, fleet: Fleet) {
  const { eligibility: before, pods } = fleet.placement(daemonSet.id, node.name);
  const after = before && !proposal && node === oldNode ? before : eligibilityOf(daemonSet, node);
  const removal = pods.some((pod) => pod.bound && isLive(pod)) ? removalOf(after, proposal) : undefined;
  const staying = node === oldNode ? pods : pods.filter((pod) => !isEvicted(pod, oldNode, node));
  return { node, oldNode, before, after, pods: staying, removal } satisfies Transition;
}

function deletionOn(daemonSet: DaemonSet, successors: readonly DaemonSet[], oldNode: Node, node: Node, fleet: Fleet) {
  const { eligibility: before, pods } = fleet.placement(daemonSet.id, node.name);
  const after: Deleted = { kind: 'deleted', successors: successors.map((each) => eligibilityOf(each, node)) };
  const removal = pods.some((pod) => pod.bound && isLive(pod)) ? 'at-once' : undefined;
  return { node, oldNode, before, after, pods, removal } satisfies Transition;
}

/** A pod that was Pending before the change is judged only if its DaemonSet is in the input. */
function getsNewPod(transition: Transition, proposal: Proposal | undefined): boolean {
  if (!isEligible(transition)) return false;
  if (proposal?.changesTemplate) return true;
  return (
    (proposal !== undefined || !wasEligible(transition)) && !transition.pods.some((pod) => pod.bound && isLive(pod))
  );
}

function isBrieflyOut(node: Node, { settings, now }: RuleContext): boolean {
  const heldAt = node.taints.find(({ key }) => key === marks.held)?.addedAt;
  const starts = [...(isLost(node) ? [node.ready?.since] : []), ...(node.held ? [heldAt] : [])];
  return starts.length > 0 && starts.every((since = 0) => now - since < graceOf(rolloutStalled, settings));
}

function rolloutStepOf(
  transition: Transition,
  { daemonSet, isRefused }: Proposal,
  context: RuleContext,
): RolloutStep | [] {
  const { node, pods, removal } = transition;
  const serves = !isLost(node) && pods.some(isServing);
  const mayClear = isBrieflyOut(node, context);
  if (isEligible(transition)) {
    const isBlocked = isRefused || isLost(node) || node.held || isUnfit(transition);
    return { node: node.name, serves, isBlocked, mayClear: mayClear && !isRefused };
  }
  // With no kubelet to end it, the old pod stays Terminating.
  if (isLost(node) && pods.some(occupies)) return { node: node.name, serves, isBlocked: true, mayClear };
  return removal === 'rollout' && daemonSet.updates === 'rolling' ? { node: node.name, serves, isBlocked: false } : [];
}

function scheduleOn(
  transitions: ReadonlyMap<DaemonSetPlan, Transition>,
  node: Node,
  newPodOf: (plan: DaemonSetPlan) => NewPod,
  { fleet, now }: RuleContext,
): void {
  const arrivalOf = (plan: DaemonSetPlan, oldPods: readonly Pod[]): Arrival => {
    const newPod = newPodOf(plan);
    // The controller does not keep an old pod that is not Ready beside its successor.
    const surges = plan.daemonSet.updates === 'surge' && oldPods.some(isServing);
    return { pod: podForNode(node, plan.daemonSet, newPod), mayPreempt: newPod.mayPreempt, oldPods, surges };
  };
  const all = [...transitions];
  const arrivals = all.flatMap(([plan, each]) => (getsNewPod(each, plan.proposal) ? arrivalOf(plan, each.pods) : []));
  if (arrivals.length === 0) return;

  const of = (pod: Pod) => all.find(([{ daemonSet }]) => daemonSet.id === daemonSetIdOf(pod));
  const successorOf = (victim: Pod) => {
    const [plan, transition] = of(victim) ?? [];
    return plan && transition && isEligible(transition) ? arrivalOf(plan, []) : undefined;
  };
  const removed = all.flatMap(([, { removal, pods }]) => (removal === 'at-once' || removal === 'rollout' ? pods : []));
  const oldNode = fleet.node(node.name) ?? node;
  // A pod that has outlived its grace period may never end.
  const goes = (pod: Pod) =>
    isAmong(removed, pod) || (pod.deleteBy !== undefined && pod.deleteBy >= now) || isEvicted(pod, oldNode, node);

  const neighbours = neighboursOn(node, fleet);
  const staying = { ...neighbours, pods: neighbours.pods.filter((pod) => !goes(pod)) };
  for (const result of schedule(node, staying, arrivals, successorOf)) {
    const [, transition] = of(result.arrival.pod) ?? [];
    if (transition) transition.scheduling = result;
  }
}

/** What the DaemonSet controller and the scheduler would make of a change. */
export function planChange(change: PlannedChange, context: RuleContext): Plan {
  const { fleet } = context;
  const { view } = fleet;
  const proposals = new Map(change.proposals.map((proposal) => [proposal.daemonSet.id, proposal]));
  const others = view.daemonSets.filter(({ id, deletedAt }) => !proposals.has(id) && deletedAt === undefined);
  const plans = [...change.proposals.map(({ daemonSet }) => daemonSet), ...others]
    .sort((a, b) => byName(a.id, b.id))
    .map((daemonSet): DaemonSetPlan => ({
      daemonSet,
      proposal: proposals.get(daemonSet.id),
      deletion: change.deletions.find((each) => each.daemonSet.id === daemonSet.id),
      transitions: [],
    }));

  const newPods = new Map<DaemonSetPlan, NewPod>();
  const newPodOf = (plan: DaemonSetPlan) => {
    const pod =
      plan.proposal?.pod ?? newPods.get(plan) ?? newPodLikeCurrent(plan.daemonSet, change.priorityClasses, view);
    newPods.set(plan, pod);
    return pod;
  };

  for (const oldNode of view.nodes) {
    const node = edited(oldNode, change.nodeEdits);
    const transitionFor = ({ daemonSet, proposal, deletion }: DaemonSetPlan): Transition => {
      if (!deletion) return transitionOf(daemonSet, proposal, oldNode, node, fleet);
      const successors = deletion.successors.flatMap((id) => proposals.get(id)?.daemonSet ?? []);
      return deletionOn(daemonSet, successors, oldNode, node, fleet);
    };
    const here = new Map(plans.map((plan) => [plan, transitionFor(plan)]));
    for (const [plan, transition] of here) plan.transitions.push(transition);
    scheduleOn(here, node, newPodOf, context);
  }
  for (const plan of plans) {
    const { proposal, transitions } = plan;
    if (!proposal) continue;
    const eligible = transitions.filter(isEligible).length;
    // With no eligible node, a limit in percent comes to 0, so the rollout never begins.
    if (eligible === 0 && typeof proposal.rolloutLimit === 'string') {
      for (const transition of transitions) if (transition.removal === 'rollout') transition.removal = 'restart';
    }
    const steps = transitions.flatMap((transition) => rolloutStepOf(transition, proposal, context));
    plan.stall = stallOf(proposal, eligible, steps);
  }

  const remaining = plans.filter(({ deletion }) => !deletion).map(({ daemonSet }) => daemonSet);
  const nodePools = change.nodePools.map((pool) => planNodePool(pool, remaining, change.deletions, context));
  const regressions = change.standingPools.flatMap((pool) => regressionsIn(pool, change, context) ?? []);
  return { daemonSets: plans, nodePools: [...nodePools, ...regressions] };
}
