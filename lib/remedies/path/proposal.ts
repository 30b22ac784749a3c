import type { Objection, Plan, Remedy, Situation, Target } from '../remedy.ts';
import type { RemedyPorts } from './ports.ts';

/** Remedies that go out as one attempt. Only the nudges share a rung. */
export type Rung = readonly [Remedy, ...Remedy[]];

/** What climbing one rung would take. */
export interface Proposal {
  kind: 'proposal';
  impact: Remedy['impact'];
  steps: { remedy: Remedy; plan: Plan }[];
  target: Target;
  inDoubt: boolean;
  needsApproval: boolean;
}

export const nameOf = (rung: Rung): string => rung.map(({ name }) => name).join(' and ');

export async function propose(rung: Rung, situation: Situation, ports: RemedyPorts): Promise<Proposal | Objection> {
  const { node, daemonSetId } = situation.fault;
  const answers = await Promise.all(rung.map(async (remedy) => ({ remedy, plan: await remedy.plan(situation) })));
  const steps = answers.flatMap(({ remedy, plan }) => (plan.kind === 'plan' ? { remedy, plan } : []));
  const objection = answers.map(({ plan }) => plan).find((plan) => plan.kind === 'objection');
  if (objection && steps.length === 0) return objection;

  // A Node object can outlive its machine, so its UID alone does not say which machine was meant.
  const machine = { node: node?.uid ?? '', machine: node?.providerId ?? '', boot: node?.bootId ?? '' };
  const inDoubt = steps.some(({ plan }) => plan.inDoubt);
  return {
    kind: 'proposal',
    impact: rung[0].impact,
    steps,
    target: Object.fromEntries(
      [machine, ...steps.map(({ plan }) => plan.target)].flatMap((part) => Object.entries(part)),
    ),
    inDoubt,
    needsApproval: inDoubt || steps.some(({ remedy }) => ports.policyOf(remedy, daemonSetId) !== 'auto'),
  };
}

/** The parts of a target that are not what they were. */
export const differences = (before: Target, after: Target): string[] =>
  Object.keys({ ...before, ...after }).filter((key) => before[key] !== after[key]);
