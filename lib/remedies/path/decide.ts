import { findingOf } from '../../pipeline/finding.ts';
import { Controls } from '../guards/controls.ts';
import type { Refusal } from '../guards/guard.ts';
import { refusalsFor } from '../guards/index.ts';
import { remedyNamesFor } from '../index.ts';
import type { Situation } from '../remedy.ts';
import { Attempts, following, isRequest, type Attempt } from './attempts.ts';
import { budgetFor, claimFor } from './budgets.ts';
import { nextRung, trackOf, type Climb, type Track } from './ladder.ts';
import type { Outcome, RemedyPorts, Ticket } from './ports.ts';
import type { Proposal } from './proposal.ts';
import { ask, standingOf } from './requests.ts';
import { withhold } from './withhold.ts';

/** A change that nothing stands in the way of. Its attempt is stored already only if it was a request. */
export interface Cleared {
  kind: 'cleared';
  proposal: Proposal;
  attempt: Attempt;
}

export function draftOf(
  { impact, steps, target, inDoubt }: Proposal,
  { ticket, situation, history }: Climb,
  ports: RemedyPorts,
): Attempt {
  const { fault, settings } = situation;
  return following(history.at(-1), {
    state: 'rehearsed',
    actor: ports.actor,
    impact,
    remedies: steps.map(({ remedy }) => remedy.name),
    changes: steps.map(({ plan }) => plan.change),
    risk: steps.map(({ plan }) => plan.risk).join(' '),
    target,
    inDoubt,
    refusals: [],
    finding: findingOf(fault, remedyNamesFor(fault, settings)),
    openedAt: ticket.openedAt,
    recordedAt: ports.now(),
  });
}

export async function refusalsOf(attempt: Attempt, situation: Situation, ports: RemedyPorts): Promise<Refusal[]> {
  const [controls, wholeFleet, overBudget] = await Promise.all([
    new Controls(ports.table).inForce(ports.now()),
    attempt.impact === 'nudge' ? undefined : situation.wholeFleet(),
    budgetFor(attempt.impact, ports).refusalsFor(claimFor(attempt, ports)),
  ]);
  return [...refusalsFor({ subject: situation.fault, controls, wholeFleet, settings: ports.settings }), ...overBudget];
}

const OBSERVING: Refusal = { guard: 'observe', because: 'this deployment only observes' };

async function guard(cleared: Cleared, situation: Situation, ports: RemedyPorts): Promise<Cleared | Outcome> {
  const { attempt, proposal } = cleared;
  const refusals = await refusalsOf(attempt, situation, ports);
  if (ports.settings.mode === 'observe') refusals.unshift(OBSERVING);
  if (refusals.length > 0) return withhold(attempt, refusals, ports);
  return proposal.needsApproval && !attempt.approval ? ask(attempt, ports) : cleared;
}

/** Works out the next change on one track, and takes it as far as it goes without touching the cluster. */
export async function decide(
  track: Track,
  ticket: Ticket,
  situation: Situation,
  ports: RemedyPorts,
): Promise<Cleared | Outcome> {
  const around = await new Attempts(ports.table).around(ticket.id);
  const history = around.filter(({ finding }) => finding.id === ticket.id);

  const request = history.find((attempt) => isRequest(attempt) && trackOf(attempt) === track);
  if (request) {
    const standing = await standingOf(request, situation, ports);
    if (standing.kind === 'closed') return decide(track, ticket, situation, ports);
    if (standing.kind !== 'granted') return standing;
    return guard({ kind: 'cleared', proposal: standing.proposal, attempt: standing.request }, situation, ports);
  }

  const climb = { ticket, situation, history, neighbours: around.filter((attempt) => !history.includes(attempt)) };
  const proposal = await nextRung(track, climb, ports);
  if (proposal.kind !== 'proposal') return proposal;
  return guard({ kind: 'cleared', proposal, attempt: draftOf(proposal, climb, ports) }, situation, ports);
}
