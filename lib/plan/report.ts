import { byName } from '../base/wording.ts';
import { describeFit } from '../coverage/fit/describe.ts';
import type { DaemonSet } from '../coverage/model.ts';
import { poolOf } from '../coverage/pools.ts';
import { isUserWorkload, podId } from '../coverage/predicates.ts';
import { entriesFor, isExcusedOnFargate } from '../coverage/required.ts';
import type { JudgingSettings } from '../coverage/rule.ts';
import { namedIn } from '../coverage/startup.ts';
import { describeTaint } from '../coverage/taints.ts';
import { withStartup } from '../settings/startup.ts';
import type { Admission } from './admission.ts';
import type { Baseline } from './cluster.ts';
import type { KindCount } from './input/unjudged.ts';
import { UNKNOWN, type NodePool, type PlannedChange } from './predict/change.ts';
import { expectationOf, type Expectation } from './predict/expectation.ts';
import type { NodePoolPlan, PoolPlacement } from './predict/node-pools.ts';
import {
  isEligible,
  isTakenOver,
  isUnfit,
  wasEligible,
  type DaemonSetPlan,
  type Plan,
  type Removal,
  type Stall,
  type Transition,
} from './predict/plan.ts';
import type { CheckedProposal } from './propose.ts';
import { describeUnselected, describeUntolerated, keyOfObstacles, whyIneligible, whyUnfit } from './reasons.ts';
import { checkStartup, type StartupCheck } from './startup.ts';

/** Nodes of one pool on which the change has the same effect. */
export interface Effect {
  /** `removed`: the node was already ineligible, and now loses the pod that it still had. */
  kind: 'lost' | 'removed' | 'unfit' | 'gained';
  pool?: string;
  isWholePool: boolean;
  nodes: string[];
  workloads: number;
  expectation?: Expectation;
  because?: string;
  removal?: Removal;
  /** Set for unfit Fargate nodes that an `except` matches. They do not fail the plan. */
  isAccepted?: true;
}

export interface DaemonSetReport {
  name: string;
  /** What the input does to it. Absent if it is not in the input. */
  manifest?: 'new' | 'changed' | 'same-template' | 'deleted';
  /** For a deleted one, the DaemonSets that take its place. */
  replacedBy?: readonly string[];
  /** Set for a deleted one that the setting `startup` names. */
  isStillAwaited?: true;
  namesake?: string;
  updates: DaemonSet['updates'];
  before: number;
  after: number;
  lost: string[];
  gained: string[];
  unfit: string[];
  effects: Effect[];
  preempts: { node: string; pod: string }[];
  stall?: Stall;
  admission?: Admission;
  notes: string[];
  fails: boolean;
}

export interface PoolCoverage {
  name: string;
  outcome: 'runs' | 'skips' | 'depends';
  because?: string;
  /** The startup taints that must be removed before its pod is created. */
  waitsFor: string[];
  expectation?: Expectation;
  servesPool: boolean;
  fails: boolean;
}

export interface PoolReport {
  kind: NodePool['kind'];
  name: string;
  daemonSets: PoolCoverage[];
  /** The attributes that are unknown until apply. */
  unknown: readonly string[];
  /** Set if it gives its nodes the startup taint. */
  startup?: StartupCheck;
  notes: string[];
}

export interface PlanReport {
  schemaVersion: 1;
  source: string;
  daemonSets: DaemonSetReport[];
  nodePools: PoolReport[];
  unjudged: KindCount[];
  omissions: string[];
  fails: boolean;
}

interface Context {
  settings: JudgingSettings;
  workloadsOn: ReadonlyMap<string | undefined, readonly unknown[]>;
}

const isLoss = (transition: Transition) =>
  wasEligible(transition) && !isEligible(transition) && !isTakenOver(transition);
const isGain = (transition: Transition) => !wasEligible(transition) && isEligible(transition);
const losesLeftover = (transition: Transition) => {
  const { before, removal } = transition;
  return (
    !isTakenOver(transition) &&
    before?.kind === 'tainted' &&
    !before.evicts &&
    (removal === 'at-once' || removal === 'rollout')
  );
};
const namesOf = (transitions: readonly Transition[]) => transitions.map(({ node }) => node.name).sort(byName);

function effectsOf({ daemonSet, transitions }: DaemonSetPlan, { settings, workloadsOn }: Context): Effect[] {
  const poolOfNode = ({ oldNode }: Transition) => poolOf(oldNode, settings);
  const pools = Map.groupBy(transitions, poolOfNode);

  const group = (
    kind: Effect['kind'],
    applies: (transition: Transition) => boolean,
    keyOf: (transition: Transition) => unknown,
    explain: (first: Transition, all: Transition[]) => Pick<Effect, 'because' | 'removal' | 'isAccepted'>,
  ) => {
    const expectationOn = ({ oldNode, node }: Transition) => expectationOf(daemonSet, [oldNode], [node], settings);
    const groups = Map.groupBy(transitions.filter(applies), (each) =>
      JSON.stringify([poolOfNode(each), expectationOn(each), keyOf(each)]),
    );
    return [...groups.values()]
      .flatMap((all): Effect | [] => {
        const [first] = all;
        if (!first) return [];
        const pool = poolOfNode(first);
        return {
          kind,
          pool,
          isWholePool: pool !== undefined && pools.get(pool)?.length === all.length,
          nodes: namesOf(all),
          workloads: all.reduce((sum, { node }) => sum + (workloadsOn.get(node.name)?.length ?? 0), 0),
          expectation: expectationOn(first),
          ...explain(first, all),
        };
      })
      .sort((a, b) => byName(a.pool ?? '', b.pool ?? ''));
  };

  const departure = (transition: Transition) => ({ because: whyIneligible(transition), removal: transition.removal });
  const isAccepted = ({ node }: Transition) => isExcusedOnFargate(daemonSet, node, settings) || undefined;
  const obstacles = (transition: Transition) => [
    keyOfObstacles(transition.scheduling?.fit.obstacles ?? []),
    transition.scheduling?.arrival.surges,
    isAccepted(transition),
  ];
  return [
    ...group('lost', isLoss, departure, departure),
    ...group('removed', losesLeftover, departure, departure),
    ...group('unfit', isUnfit, obstacles, (first, all) => ({
      because: whyUnfit(all, daemonSet.id),
      isAccepted: isAccepted(first),
    })),
    ...group(
      'gained',
      isGain,
      () => '',
      () => ({}),
    ),
  ];
}

export const isHarm = ({ kind, expectation, isAccepted }: Effect): boolean =>
  (kind === 'unfit' && !isAccepted) || (kind === 'lost' && expectation !== 'excused');

const manifestOf = ({ isNew, changesTemplate }: CheckedProposal) =>
  isNew ? 'new' : changesTemplate ? 'changed' : 'same-template';

function daemonSetReportOf(
  plan: DaemonSetPlan,
  proposal: CheckedProposal | undefined,
  context: Context,
): DaemonSetReport {
  const { daemonSet, deletion, transitions, stall } = plan;
  const isStillRequired = deletion !== undefined && entriesFor(daemonSet.id, context.settings).length > 0;
  const { startup } = context.settings;
  const isStillAwaited = deletion !== undefined && startup !== undefined && namedIn(startup).includes(daemonSet.id);
  const effects = effectsOf(plan, context);
  const results = transitions.flatMap(({ scheduling }) => scheduling ?? []);
  const unchecked = new Set(results.flatMap(({ fit }) => describeFit({ ...fit, obstacles: [] })));
  return {
    name: daemonSet.id,
    manifest: deletion ? 'deleted' : proposal && manifestOf(proposal),
    replacedBy: deletion?.successors,
    isStillAwaited: isStillAwaited || undefined,
    namesake: proposal?.namesake,
    updates: daemonSet.updates,
    before: transitions.filter(wasEligible).length,
    after: transitions.filter(isEligible).length,
    lost: namesOf(transitions.filter(isLoss)),
    gained: namesOf(transitions.filter(isGain)),
    unfit: namesOf(transitions.filter(isUnfit)),
    effects,
    preempts: transitions.flatMap(
      ({ node, scheduling }) => scheduling?.victims.map((pod) => ({ node: node.name, pod: podId(pod) })) ?? [],
    ),
    stall,
    admission: proposal?.admission,
    notes: [
      ...(proposal?.notes ?? []),
      ...unchecked,
      ...(isStillRequired ? ['The setting required still names it.'] : []),
    ],
    fails: effects.some(isHarm) || proposal?.isRefused === true || stall?.isCertain === true || isStillAwaited,
  };
}

function poolCoverageOf(placement: PoolPlacement): PoolCoverage {
  const { daemonSet, verdict, misses, waitsFor, servesPool, expectation } = placement;
  const base = { name: daemonSet.id, expectation, servesPool, waitsFor: waitsFor.map(describeTaint), fails: false };
  if (verdict.kind === 'runs') return { ...base, outcome: 'runs' };
  if (verdict.kind === 'depends') {
    const open = verdict.labels.length > 0 ? `a new node's ${verdict.labels.join(', ')}` : `a taint ${UNKNOWN}`;
    const missed = misses ? `, and would skip one with ${misses.join(', ')}` : '';
    return { ...base, outcome: 'depends', because: `on ${open}${missed}`, fails: misses !== undefined };
  }
  return {
    ...base,
    outcome: 'skips',
    because: verdict.kind === 'tainted' ? describeUntolerated(verdict.taints) : describeUnselected(verdict.mismatch),
    waitsFor: [],
    fails: expectation === 'required' || (servesPool && expectation !== 'excused'),
  };
}

const poolReportOf = ({ pool, placements, learnt }: NodePoolPlan): PoolReport => ({
  kind: pool.kind,
  name: pool.name,
  daemonSets: placements.map(poolCoverageOf),
  unknown: pool.unknown ?? [],
  notes:
    learnt.length > 0 && !pool.previous
      ? [`New nodes were taken to get ${learnt.join(', ')} as its present ones did. --base shows if the pool set that.`]
      : [],
});

export const hasStartupProblem = ({ startup }: PoolReport): boolean => (startup?.problems.length ?? 0) > 0;

export function reportOf(
  plan: Plan,
  { proposals, nodeEdits }: Pick<PlannedChange, 'nodeEdits'> & { proposals: readonly CheckedProposal[] },
  { source, view, lifter, omissions, unjudged }: Baseline & Pick<PlanReport, 'unjudged'>,
  settings: JudgingSettings,
): PlanReport {
  const context = { settings, workloadsOn: Map.groupBy(view.pods.filter(isUserWorkload), ({ node }) => node) };
  const daemonSets = plan.daemonSets
    .filter(
      ({ proposal, deletion, transitions }) =>
        proposal ?? deletion ?? (nodeEdits.length > 0 || transitions.some(isUnfit)),
    )
    .map((each) =>
      daemonSetReportOf(
        each,
        proposals.find((proposal) => proposal === each.proposal),
        context,
      ),
    );
  const remaining = plan.daemonSets.flatMap(({ daemonSet, deletion }) => (deletion ? [] : daemonSet.id));
  const facts = { settings: withStartup(settings), liftedKey: lifter?.startup.taint, daemonSets: remaining, view };
  const nodePools = plan.nodePools.map((each) => ({ ...poolReportOf(each), startup: checkStartup(each, facts) }));
  const fails =
    [...daemonSets, ...nodePools.flatMap((pool) => pool.daemonSets)].some((each) => each.fails) ||
    nodePools.some(hasStartupProblem);
  return { schemaVersion: 1, source, daemonSets, nodePools, unjudged, omissions, fails };
}
