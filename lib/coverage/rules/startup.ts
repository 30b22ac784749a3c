import { LIFTER, NAMESPACE } from '../../base/names.ts';
import { describeDuration, HOUR_MS, MINUTE_MS, SECOND_MS, timestamp } from '../../base/time.ts';
import { someOf } from '../../base/wording.ts';
import { CLOSED_TO_WORKLOADS } from '../degradation/suffering.ts';
import type { Lift, Node } from '../model.ts';
import { listPodsOn } from '../next-steps.ts';
import { isLeaving } from '../passing-taints.ts';
import { isLost } from '../predicates.ts';
import { graceOf, type Diagnosis, type NodeRule, type RuleContext } from '../rule.ts';
import { hasStartup, isFaulty, isWait, judgeStartup, serviceOf, type Wait } from '../startup.ts';
import { unready } from './unready.ts';

type Cause = 'strict-daemon' | 'deadline-passed' | 'lifter-down';

/** After this, a daemon that does not serve may have done so in between, and only its own finding is left. */
const DEADLINE_TOLD_MS = HOUR_MS;
/** The sweep opens a node within seconds of this finding, which must last long enough to reach a person. */
const STAND_IN_TOLD_MS = 15 * MINUTE_MS;

const CHECK_THE_LIFTER = ['kubectl', '-n', NAMESPACE, 'describe', `deployment/${LIFTER}`];

const namesOf = (waits: readonly Wait[]) => someOf(waits.map(({ subject }) => subject));
const evidenceOf = (waits: readonly Wait[]) => waits.map(({ subject, because }) => `${subject} ${because}.`);

const keptClosed = ({ name }: Node, since: number, waits: Wait[]): Diagnosis<Cause> => ({
  cause: 'strict-daemon',
  severity: 'critical',
  since,
  graceMs: 0,
  summary: `${name} stays closed past the deadline, because the strict ${namesOf(waits)} does not serve it.`,
  evidence: [...evidenceOf(waits), CLOSED_TO_WORKLOADS],
  nextStep: {
    advice: 'See to the daemon, and the node opens by itself. To open it without, use everynode admit.',
    command: listPodsOn(name),
  },
});

const notLifted = ({ name }: Node, since: number, waits: Wait[]): Diagnosis<Cause> => ({
  cause: 'lifter-down',
  severity: 'critical',
  since,
  summary: `${name} is due to open, but nothing has lifted its startup taint.`,
  evidence: [
    waits.length > 0 ? `Its deadline has passed without ${namesOf(waits)}.` : 'Every daemon that it waits for serves.',
    CLOSED_TO_WORKLOADS,
  ],
  nextStep: {
    advice: 'Check that the lifter runs, and read its log. Meanwhile, everynode admit opens the node.',
    command: CHECK_THE_LIFTER,
  },
});

const liftedBySweep = ({ name }: Node, { at }: Lift): Diagnosis<Cause> => ({
  cause: 'lifter-down',
  since: at,
  graceMs: 0,
  summary: `The pipeline opened ${name}, because the lifter did not.`,
  evidence: [`It lifted the taint at ${timestamp(at)}.`],
  nextStep: {
    advice: 'Check that the lifter runs, and read its log. Until it does, new nodes open late.',
    command: CHECK_THE_LIFTER,
  },
});

function openedWithout(node: Node, { at, without }: Lift, context: RuleContext): Diagnosis<Cause> | undefined {
  const { fleet, settings, now } = context;
  const hasNeverServed = ({ subject }: Wait) =>
    fleet
      .placement(subject, node.name)
      .pods.some(({ ready, createdAt }) => ready?.status !== 'True' && (ready?.since ?? createdAt) <= at);
  const waits = without
    .map((id) => serviceOf(id, node, context))
    .filter(isWait)
    .filter((each) => now < at + DEADLINE_TOLD_MS || hasNeverServed(each));
  if (waits.length === 0) return undefined;
  // Later on the daemon may have served, and a rollout that replaces its pod must not page anyone.
  const startMs = graceOf(unready, settings);
  return {
    cause: 'deadline-passed',
    severity: 'critical',
    since: at,
    graceMs: now < at + startMs || waits.some(hasNeverServed) ? 0 : startMs,
    summary: `${node.name} was opened at the deadline, and takes workloads without ${namesOf(waits)}.`,
    evidence: [...evidenceOf(waits), `It was opened ${describeDuration(at - node.createdAt)} after it joined.`],
    nextStep: {
      advice: 'See to the daemon. Then restart the workloads there that need it from their start.',
      command: listPodsOn(node.name),
    },
  };
}

export const startup: NodeRule<'startup', Cause> = {
  scope: 'node',
  name: 'startup',
  summary:
    'A node with the [startup taint](startup.md) did not open as it should. While it is closed, this needs the setting `startup`.',
  causes: {
    'strict-daemon': 'The deadline has passed, and a strict daemon keeps it closed. This has no grace period.',
    'deadline-passed':
      'It was opened at the deadline, and a daemon still does not serve. This has no grace period at first, and lasts no longer than the Event of the lift.',
    'lifter-down': 'It is due to open and still closed, or the pipeline opened it in the last 15 minutes.',
  },
  graceMs: 30 * SECOND_MS,

  judge(node, context) {
    if (isLost(node) || isLeaving(node, context.settings)) return undefined;
    const verdict = hasStartup(context) ? judgeStartup(node, context) : undefined;
    if (verdict?.kind === 'blocked') return keptClosed(node, verdict.since, verdict.strict);
    if (verdict?.kind === 'open') return notLifted(node, verdict.since, verdict.waits);

    const lift = context.fleet.liftsOf(node).find(isFaulty);
    if (verdict || !lift) return undefined;
    const isStandIn = lift.by === 'pipeline' && context.now < lift.at + STAND_IN_TOLD_MS;
    return openedWithout(node, lift, context) ?? (isStandIn ? liftedBySweep(node, lift) : undefined);
  },
};
