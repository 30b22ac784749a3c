import { act } from './act.ts';
import { Attempts, isAwaitingProof, isRequest } from './attempts.ts';
import { decide } from './decide.ts';
import type { Track } from './ladder.ts';
import { lookAgain, situationIn, type Look } from './look.ts';
import type { Outcome, RemedyPorts, Ticket } from './ports.ts';
import { withdraw } from './requests.ts';
import { verify } from './verify.ts';

async function standDown({ id }: Ticket, { fault }: Look, ports: RemedyPorts): Promise<Outcome> {
  const because = fault ? 'the fault, its pod or its machine is no longer the same' : 'the fault is gone';
  for (const request of (await new Attempts(ports.table).of(id)).filter(isRequest))
    await withdraw(request, because, ports);
  return { kind: 'moot', because };
}

async function proceed(track: Track, ticket: Ticket, look: Look, ports: RemedyPorts): Promise<Outcome> {
  const situation = situationIn(look, ticket, ports);
  if (!situation) return standDown(ticket, look, ports);

  const decision = await decide(track, ticket, situation, ports);
  if (decision.kind !== 'cleared') return decision;
  // Nothing is disrupted on the strength of a read that was kept: it is all decided again on a fresh one.
  const isFinal = decision.proposal.impact === 'nudge' || look.fleet.view.onlyNodes === undefined;
  return isFinal ? act(decision, ports) : proceed(track, ticket, await lookAgain(ticket.id, 'fleet', ports), ports);
}

/** The one path to a change: look again, judge again, guard, reserve, record the intent, act, verify. */
export async function step(ticket: Ticket, ports: RemedyPorts): Promise<Outcome> {
  const pending = (await new Attempts(ports.table).of(ticket.id)).find(isAwaitingProof);
  const look = await lookAgain(ticket.id, 'node', ports);
  const verifying = pending && (await verify(pending, look, ports));
  if (verifying) return verifying;

  const cure = await proceed('cure', ticket, look, ports);
  if (cure.kind === 'moot' || cure.kind === 'verifying') return cure;
  const containment = await proceed('containment', ticket, look, ports);
  const times = [cure.until, containment.until].filter((time) => time !== undefined);
  return { ...cure, until: times.length > 0 ? Math.min(...times) : undefined };
}
