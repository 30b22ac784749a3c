import { describeDuration } from '../../coverage/time.ts';
import { remedies } from '../index.ts';
import { objection, type Objection, type Remedy, type Situation } from '../remedy.ts';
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

export interface Climb {
  ticket: Ticket;
  situation: Situation;
  /** This finding's attempts, oldest first. */
  history: readonly Attempt[];
  /** Those of the other findings on its node. */
  neighbours: readonly Attempt[];
}

/** The attempts that count against a rung. Those of earlier openings do, or a fault that flaps would never escalate. */
function triesOn(rung: Rung, { history, ticket, situation: { now, settings } }: Climb): Attempt[] {
  return history.filter((attempt) => {
    if (!isOn(rung, attempt)) return false;
    if (attempt.openedAt === ticket.openedAt) return !['rehearsed', 'refused'].includes(attempt.state);
    return now - (attempt.madeAt ?? -Infinity) < settings.remedies.attemptWindow;
  });
}

function isFinal(attempt: Attempt): boolean {
  const wasMade = attempt.madeAt !== undefined;
  // Only a nudge is harmless enough to be repeated after it did not help.
  if (attempt.impact === 'nudge' && wasMade) return false;
  // A cordon that is needed a second time was lifted by a person, who has the last word.
  return isDeadEnd(attempt) || (attempt.impact === 'containment' && wasMade);
}

function whySpent(tries: readonly Attempt[], { ticket, situation }: Climb): string | undefined {
  const final = tries.findLast((attempt) => attempt.openedAt === ticket.openedAt && isFinal(attempt));
  if (final) return ending(final);

  const { attemptLimit, attemptWindow } = situation.settings.remedies;
  const last = tries.at(-1);
  if (!last || tries.length < attemptLimit) return undefined;
  return `the limit of ${attemptLimit} in ${describeDuration(attemptWindow)} is reached, and the last was ${ending(last)}`;
}

/** The fifteen findings of one lost node must not each ask for it to be deleted, whether at once or in turn. */
function twinOf({ steps, target }: Proposal, { neighbours, ticket, situation }: Climb): Attempt | undefined {
  const isSameChange = (attempt: Attempt) =>
    steps.every(({ remedy }) => remedy.impact !== 'nudge' && attempt.remedies.includes(remedy.name)) &&
    differences(attempt.target, target).length === 0;
  const stillCounts = (attempt: Attempt) => {
    const lapsesAt = attempt.recordedAt + situation.settings.remedies.attemptWindow;
    if (isDeadEnd(attempt)) return ticket.openedAt < lapsesAt;
    return (isRequest(attempt) || isAwaitingProof(attempt)) && situation.now < lapsesAt;
  };
  return neighbours.findLast((attempt) => isSameChange(attempt) && stillCounts(attempt));
}

async function tryRung(rung: Rung, climb: Climb, ports: RemedyPorts): Promise<Proposal | Objection | Outcome> {
  const { situation } = climb;
  const tries = triesOn(rung, climb);
  const spent = whySpent(tries, climb);
  if (spent !== undefined) return objection(spent);

  const answer = await propose(rung, situation, ports);
  if (answer.kind === 'objection') return answer;
  const twin = twinOf(answer, climb);
  if (twin && isDeadEnd(twin)) return objection(`${ending(twin)}, as ${twin.id}`);
  if (twin) return { kind: 'waiting', because: `${twin.id} is the same change` };

  const until = (tries.findLast(({ madeAt }) => madeAt)?.madeAt ?? -Infinity) + situation.settings.remedies.coolDown;
  return situation.now < until ? { kind: 'waiting', because: `${nameOf(rung)} is cooling down`, until } : answer;
}

export function operatorHints({ fault, settings }: Situation, ports: RemedyPorts): string[] {
  return remedies
    .filter((remedy) => remedy.access === 'operator' && remedy.treats(fault, settings))
    .filter((remedy) => ports.policyOf(remedy, fault.daemonSetId) === 'off')
    .map(({ name }) => `what may still help is: everynode fix --allow ${name}`);
}

const hadItsTurn = (rung: Rung, { history, ticket }: Climb) =>
  history.some((attempt) => isOn(rung, attempt) && attempt.madeAt && attempt.openedAt === ticket.openedAt);

/** The mildest rung that can be climbed. Every rung gets its turn before any is climbed again. */
export async function nextRung(track: Track, climb: Climb, ports: RemedyPorts): Promise<Proposal | Outcome> {
  const rungs = rungsFor(climb.situation, track, ports);
  const reasons: string[] = [];
  for (const rung of rungs.toSorted((a, b) => Number(hadItsTurn(a, climb)) - Number(hadItsTurn(b, climb)))) {
    const answer = await tryRung(rung, climb, ports);
    if (answer.kind !== 'objection') return answer;
    reasons.push(`${nameOf(rung)}: ${answer.because}`);
  }
  const because = [...reasons, ...operatorHints(climb.situation, ports)].join('; ');
  return { kind: 'exhausted', because: because || 'no remedy applies' };
}
