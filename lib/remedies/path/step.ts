import { incarnationOf, nodeInId } from '../../coverage/fault.ts';
import { judge } from '../../coverage/judge.ts';
import { describeDuration } from '../../coverage/time.ts';
import { remediesFor } from '../index.ts';
import type { Situation } from '../remedy.ts';
import { attempt } from './attempt.ts';
import { Attempts, isAwaitingProof, wasMade, type Attempt } from './attempts.ts';
import type { Outcome, RemedyPorts, Ticket } from './ports.ts';

async function lookAgain({ id }: Ticket, { cluster, settings, now }: RemedyPorts) {
  const node = nodeInId(id);
  const at = now();
  const view = node === undefined ? await cluster.readFleet() : await cluster.readNodes([node]);
  const { fleet, faults, unjudged } = judge(view, settings, at);
  const failure = unjudged.find((subject) => subject.id === id);
  if (failure) throw new Error(`could not judge ${id}`, { cause: failure.error });
  return { fleet, fault: faults.find((fault) => fault.id === id), now: at };
}

function heldBack(history: readonly Attempt[], { now }: Situation, { settings }: RemedyPorts): Outcome | undefined {
  const { attemptLimit, attemptWindow, coolDown } = settings.remedies;
  // Earlier openings count, or a fault that flaps would be treated for ever.
  const recent = history.filter((made) => wasMade(made) && now - made.startedAt < attemptWindow);
  if (recent.length >= attemptLimit) {
    return { kind: 'exhausted', because: `tried ${recent.length} times within ${describeDuration(attemptWindow)}` };
  }
  const until = (recent.at(-1)?.startedAt ?? -Infinity) + coolDown;
  return now < until ? { kind: 'wait', until, because: 'cooling down after the last attempt' } : undefined;
}

/** The one path to a change: look again, judge again, guard, record the intent, act, verify. */
export async function step(ticket: Ticket, ports: RemedyPorts): Promise<Outcome> {
  const attempts = new Attempts(ports.table);
  const history = await attempts.of(ticket.id);
  const { fleet, fault, now } = await lookAgain(ticket, ports);

  const pending = history.find(isAwaitingProof);
  if (pending && !fault) {
    await attempts.advance(pending, 'verified', now, 'a fresh read shows the fault gone');
  } else if (pending && fault) {
    const { verifyBy = now } = pending;
    const until = Math.min(verifyBy, now + ports.settings.remedies.verifyEvery);
    if (now < verifyBy) return { kind: 'wait', until, because: 'verifying' };
    await attempts.advance(pending, 'ineffective', now, `a fresh read shows ${fault.rule}/${fault.cause}`);
  }

  if (!ticket.mayAct || fault?.rule !== ticket.rule || incarnationOf(fault) !== ticket.incarnation) {
    return { kind: 'moot' };
  }
  const situation = { fault, fleet, now };
  const rung = remediesFor(fault);
  if (rung.length === 0) return { kind: 'exhausted', because: 'no remedy applies' };
  return heldBack(history, situation, ports) ?? attempt(rung, situation, ticket, history.at(-1), ports);
}
