import { describeDuration, latest } from '../../base/time.ts';
import { isLive, podId } from '../../coverage/predicates.ts';
import { differences, machineOf, type Target } from '../../safety/machine.ts';
import { remedies, treats } from '../index.ts';
import { objection, type Objection, type Plan, type PlanContext, type Remedy } from '../remedy.ts';
import { isAwaitingProof, isRequest, type Attempt } from './attempts.ts';
import type { StepOutcome, RemediationTask, RemedyPorts } from './ports.ts';

/** Remedies that go out as one attempt. Only the nudges share a tier. */
export type Tier = readonly [Remedy, ...Remedy[]];

/** The changes that one tier would make. */
export interface Proposal {
  kind: 'proposal';
  impact: Remedy['impact'];
  steps: { remedy: Remedy; plan: Plan }[];
  target: Target;
  inDoubt: boolean;
  needsApproval: boolean;
}

export const nameOf = (tier: Tier): string => tier.map(({ name }) => name).join(' and ');

/** A finding can be older than its pod, so the pod gets a grace period of its own before it is disrupted. */
function graceOfPod({ fault: { pod, graceMs }, now }: PlanContext): Objection | undefined {
  if (!pod || !isLive(pod)) return undefined;
  const startedAt = latest(pod.createdAt, pod.problem?.boundAt);
  const until = startedAt + graceMs;
  const because = `${podId(pod)} has had only ${describeDuration(now - startedAt)} of its ${describeDuration(graceMs)} to start`;
  return now < until ? { kind: 'objection', because, until } : undefined;
}

export async function propose(tier: Tier, context: PlanContext, ports: RemedyPorts): Promise<Proposal | Objection> {
  const { node, daemonSetId } = context.fault;
  const answers = await Promise.all(tier.map(async (remedy) => ({ remedy, plan: await remedy.plan(context) })));
  const steps = answers.flatMap(({ remedy, plan }) => (plan.kind === 'plan' ? { remedy, plan } : []));
  const objection = answers.map(({ plan }) => plan).find((plan) => plan.kind === 'objection');
  if (objection && steps.length === 0) return objection;

  const grace = tier[0].impact === 'disruption' ? graceOfPod(context) : undefined;
  if (grace) return grace;

  const inDoubt = steps.some(({ plan }) => plan.inDoubt);
  return {
    kind: 'proposal',
    impact: tier[0].impact,
    steps,
    target: Object.fromEntries(
      [machineOf(node), ...steps.map(({ plan }) => plan.target)].flatMap((part) => Object.entries(part)),
    ),
    inDoubt,
    needsApproval: inDoubt || steps.some(({ remedy }) => ports.policyOf(remedy, daemonSetId) !== 'auto'),
  };
}

/** Containment neither waits for a cure to be approved nor holds one up. */
export type Track = 'cure' | 'containment';

export const trackOf = ({ impact }: Pick<Remedy, 'impact'>): Track => (impact === 'containment' ? impact : 'cure');

export function tiersFor({ fault, settings }: PlanContext, track: Track, ports: RemedyPorts): Tier[] {
  const usable = remedies.filter(
    (remedy) =>
      trackOf(remedy) === track &&
      treats(remedy, fault, settings) &&
      ports.policyOf(remedy, fault.daemonSetId) !== 'off',
  );
  const tiers = Map.groupBy(usable, (remedy) => (remedy.impact === 'nudge' ? 'nudges' : remedy.name));
  return [...tiers.values()] as unknown as Tier[];
}

const isOn = (tier: Tier, attempt: Attempt) => tier.some(({ name }) => attempt.remedies.includes(name));
const hasFailed = ({ state }: Attempt) => ['denied', 'expired', 'ineffective', 'failed'].includes(state);
const describeEnd = ({ state, result }: Attempt) => (result === undefined ? state : `${state} (${result})`);

export interface Selection {
  task: RemediationTask;
  context: PlanContext;
  /** This finding's attempts, oldest first. */
  history: readonly Attempt[];
  /** Those of the other findings on its node. */
  neighbours: readonly Attempt[];
}

/** The attempts that count against a tier. Those of earlier openings do, or a fault that flaps would never escalate. */
function triesOn(tier: Tier, { history, task, context: { now, settings } }: Selection): Attempt[] {
  return history.filter((attempt) => {
    if (!isOn(tier, attempt)) return false;
    if (attempt.openedAt === task.openedAt) return !['rehearsed', 'refused'].includes(attempt.state);
    return now - (attempt.madeAt ?? -Infinity) < settings.remedies.attemptWindow;
  });
}

function isFinal(attempt: Attempt): boolean {
  const wasMade = attempt.madeAt !== undefined;
  // Only a nudge is harmless enough to be repeated after it did not help.
  if (attempt.impact === 'nudge' && wasMade) return false;
  // A cordon that is needed a second time was lifted by a person, and is not set again.
  return hasFailed(attempt) || (attempt.impact === 'containment' && wasMade);
}

function whyExhausted(tries: readonly Attempt[], { task, context }: Selection): string | undefined {
  const final = tries.findLast((attempt) => attempt.openedAt === task.openedAt && isFinal(attempt));
  if (final) return describeEnd(final);

  const { attemptLimit, attemptWindow } = context.settings.remedies;
  const last = tries.at(-1);
  if (!last || tries.length < attemptLimit) return undefined;
  return `the limit of ${attemptLimit} in ${describeDuration(attemptWindow)} is reached, and the last was ${describeEnd(last)}`;
}

/** The fifteen findings of one lost node must not each ask for it to be deleted, whether at once or in turn. */
function duplicateOf({ steps, target }: Proposal, { neighbours, task, context }: Selection): Attempt | undefined {
  const isSameChange = (attempt: Attempt) =>
    steps.every(({ remedy }) => remedy.impact !== 'nudge' && attempt.remedies.includes(remedy.name)) &&
    differences(attempt.target, target).length === 0;
  const stillCounts = (attempt: Attempt) => {
    const lapsesAt = attempt.recordedAt + context.settings.remedies.attemptWindow;
    if (hasFailed(attempt)) return task.openedAt < lapsesAt;
    return (isRequest(attempt) || isAwaitingProof(attempt)) && context.now < lapsesAt;
  };
  return neighbours.findLast((attempt) => isSameChange(attempt) && stillCounts(attempt));
}

async function tryTier(
  tier: Tier,
  selection: Selection,
  ports: RemedyPorts,
): Promise<Proposal | Objection | StepOutcome> {
  const { context } = selection;
  const tries = triesOn(tier, selection);
  const exhausted = whyExhausted(tries, selection);
  if (exhausted !== undefined) return objection(exhausted);

  const answer = await propose(tier, context, ports);
  if (answer.kind === 'objection') return answer;
  const duplicate = duplicateOf(answer, selection);
  if (duplicate && hasFailed(duplicate)) return objection(`${describeEnd(duplicate)}, as ${duplicate.id}`);
  if (duplicate) return { kind: 'waiting', because: `${duplicate.id} is the same change` };

  const until = (tries.findLast(({ madeAt }) => madeAt)?.madeAt ?? -Infinity) + context.settings.remedies.coolDown;
  if (context.now >= until) return answer;
  return { kind: 'waiting', because: `${nameOf(tier)} is cooling down`, requeueAt: until };
}

export function operatorHints({ fault, settings }: PlanContext, ports: RemedyPorts): string[] {
  return remedies
    .filter((remedy) => remedy.access === 'operator' && treats(remedy, fault, settings))
    .filter((remedy) => ports.policyOf(remedy, fault.daemonSetId) === 'off')
    .map(({ name }) => `everynode fix may still help, with --allow ${name}`);
}

const hadItsTurn = (tier: Tier, { history, task }: Selection) =>
  history.some((attempt) => isOn(tier, attempt) && attempt.madeAt && attempt.openedAt === task.openedAt);

/** The proposal of the mildest tier that has one. Every tier is tried once before any is tried again. */
export async function nextProposal(
  track: Track,
  selection: Selection,
  ports: RemedyPorts,
): Promise<Proposal | StepOutcome> {
  const tiers = tiersFor(selection.context, track, ports);
  const reasons: string[] = [];
  for (const tier of tiers.toSorted((a, b) => Number(hadItsTurn(a, selection)) - Number(hadItsTurn(b, selection)))) {
    const answer = await tryTier(tier, selection, ports);
    if (answer.kind !== 'objection') return answer;
    if (answer.until !== undefined) return { kind: 'withheld', because: answer.because, requeueAt: answer.until };
    reasons.push(`${nameOf(tier)}: ${answer.because}`);
  }
  const because = [...reasons, ...operatorHints(selection.context, ports)].join('; ');
  return { kind: 'exhausted', because: because || 'no remedy applies' };
}
