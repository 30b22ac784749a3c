import { describeDuration } from '../../coverage/time.ts';
import { remedies } from '../index.ts';
import type { Remedy, Situation } from '../remedy.ts';
import { isAwaitingProof, isRequest, type Attempt } from './attempts.ts';
import type { Outcome, RemedyPorts, Ticket } from './ports.ts';
import { differences, nameOf, propose, type Proposal, type Rung } from './proposal.ts';

/** Containment neither waits for a cure to be approved nor holds one up. */
export type Track = 'cure' | 'containment';

export const trackOf = ({ impact }: Pick<Remedy, 'impact'>): Track => (impact === 'containment' ? impact : 'cure');

export function rungsFor({ fault, settings }: Situation, track: Track, ports: RemedyPorts): Rung[] {
  const usable = remedies.filter(
    (remedy) =>
      trackOf(remedy) === track &&
      remedy.treats(fault, settings) &&
      ports.policyOf(remedy, fault.daemonSetId) !== 'off',
  );
  const rungs = Map.groupBy(usable, (remedy) => (remedy.impact === 'nudge' ? 'nudges' : remedy.name));
  return [...rungs.values()] as unknown as Rung[];
}

const isOn = (rung: Rung, attempt: Attempt) => rung.some(({ name }) => attempt.remedies.includes(name));
const isDeadEnd = ({ state }: Attempt) => ['denied', 'expired', 'ineffective', 'failed'].includes(state);
const ending = ({ state, result }: Attempt) => (result === undefined ? state : `${state} (${result})`);

/** The attempts that count against a rung. Those of earlier openings do, or a fault that flaps would never escalate. */
function triesOn(rung: Rung, history: readonly Attempt[], { openedAt }: Ticket, { now, settings }: Situation) {
  return history.filter((attempt) => {
    if (!isOn(rung, attempt)) return false;
    if (attempt.openedAt === openedAt) return !['rehearsed', 'refused', 'undone'].includes(attempt.state);
    return now - (attempt.madeAt ?? -Infinity) < settings.remedies.attemptWindow;
  });
}

function whySpent(tries: readonly Attempt[], { openedAt }: Ticket, { settings }: Situation): string | undefined {
  // Only a nudge is harmless enough to be repeated after it did not help.
  const deadEnd = tries.findLast(
    (attempt) => attempt.openedAt === openedAt && isDeadEnd(attempt) && (attempt.impact !== 'nudge' || !attempt.madeAt),
  );
  if (deadEnd) return ending(deadEnd);

  const { attemptLimit, attemptWindow } = settings.remedies;
  const last = tries.at(-1);
  if (!last || tries.length < attemptLimit) return undefined;
  return `the limit of ${attemptLimit} in ${describeDuration(attemptWindow)} is reached, and the last was ${ending(last)}`;
}

/** The fifteen findings of one lost node must not each ask for it to be deleted. */
function twinOf({ steps, target }: Proposal, neighbours: readonly Attempt[], { now, settings }: Situation) {
  return neighbours.findLast(
    (attempt) =>
      steps.every(({ remedy }) => remedy.impact !== 'nudge' && attempt.remedies.includes(remedy.name)) &&
      differences(attempt.target, target).length === 0 &&
      now - attempt.recordedAt < settings.remedies.attemptWindow &&
      (isRequest(attempt) || isAwaitingProof(attempt) || isDeadEnd(attempt)),
  );
}

export function operatorHints({ fault, settings }: Situation, ports: RemedyPorts): string[] {
  return remedies
    .filter((remedy) => remedy.access === 'operator' && remedy.treats(fault, settings))
    .filter((remedy) => ports.policyOf(remedy, fault.daemonSetId) === 'off')
    .map(({ name }) => `what may still help is: everynode fix --allow ${name}`);
}

export interface Climb {
  ticket: Ticket;
  situation: Situation;
  /** This finding's attempts, oldest first. */
  history: readonly Attempt[];
  /** Those of the other findings on its node. */
  neighbours: readonly Attempt[];
}

/** The mildest rung that can be climbed. Every rung gets its turn before any is climbed again. */
export async function nextRung(track: Track, climb: Climb, ports: RemedyPorts): Promise<Proposal | Outcome> {
  const { ticket, situation, history, neighbours } = climb;
  const { now, settings } = situation;
  const rungs = rungsFor(situation, track, ports).map((rung) => ({
    rung,
    tries: triesOn(rung, history, ticket, situation),
  }));
  const hadItsTurn = (tries: Attempt[]) =>
    Number(tries.some(({ openedAt, madeAt }) => madeAt && openedAt === ticket.openedAt));

  const reasons: string[] = [];
  for (const { rung, tries } of rungs.toSorted((a, b) => hadItsTurn(a.tries) - hadItsTurn(b.tries))) {
    const spent = whySpent(tries, ticket, situation);
    const answer =
      spent === undefined ? await propose(rung, situation, ports) : ({ kind: 'objection', because: spent } as const);
    const twin = answer.kind === 'proposal' ? twinOf(answer, neighbours, situation) : undefined;
    if (answer.kind === 'objection') reasons.push(`${nameOf(rung)}: ${answer.because}`);
    else if (twin && isDeadEnd(twin)) reasons.push(`${nameOf(rung)}: ${ending(twin)}, as ${twin.id}`);
    else if (twin) return { kind: 'waiting', because: `${twin.id} is the same change` };
    else {
      const until = (tries.findLast(({ madeAt }) => madeAt)?.madeAt ?? -Infinity) + settings.remedies.coolDown;
      return now < until ? { kind: 'waiting', because: `${nameOf(rung)} is cooling down`, until } : answer;
    }
  }
  const because = [...reasons, ...operatorHints(situation, ports)].join('; ');
  return { kind: 'exhausted', because: because || 'no remedy applies' };
}
