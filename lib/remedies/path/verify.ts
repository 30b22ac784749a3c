import { remedies } from '../index.ts';
import { Attempts, type Attempt } from './attempts.ts';
import { budgetFor } from './budgets.ts';
import type { Look } from './look.ts';
import type { Outcome, RemedyPorts } from './ports.ts';

type Verdict = Pick<Attempt, 'state' | 'result'>;

/** The rules whose cure is a pod on the node. */
const WANT_A_POD = ['missing', 'unscheduled', 'unready'];

/** A fault also vanishes when its node is deleted, tainted or ignored, and that is no remedy's doing. */
function isOvertaken({ finding: { rule, daemonSet, node } }: Attempt, { fault, fleet }: Look): boolean {
  const placement = fleet.placement(daemonSet ?? '', node ?? '');
  if (placement.node?.ignored || placement.daemonSet?.ignored) return true;
  const wantsPod = placement.eligibility?.kind === 'eligible' && fault !== undefined;
  return WANT_A_POD.includes(rule) && placement.pods.length === 0 && !wantsPod;
}

function verdictOn(attempt: Attempt, look: Look): Verdict | undefined {
  const { fault, fleet, now } = look;
  if (isOvertaken(attempt, look)) return { state: 'overtaken', result: 'the placement is no longer in question' };

  const remedy = remedies.find(({ name }) => name === attempt.remedies[0]);
  const shown = `a fresh read shows ${fault ? `${fault.rule}/${fault.cause}` : 'no fault'}`;
  if (remedy?.hasWorked?.({ target: attempt.target, fault, fleet }) ?? !fault) {
    return { state: 'verified', result: fault ? 'a fresh read shows that it took effect' : shown };
  }
  return now < (attempt.verifyBy ?? now) ? undefined : { state: 'ineffective', result: shown };
}

/** Closes an attempt that has worked or run out of time. Until then, it says when to look again. */
export async function verify(attempt: Attempt, look: Look, ports: RemedyPorts): Promise<Outcome | undefined> {
  const verdict = verdictOn(attempt, look);
  if (!verdict) {
    const until = Math.min(attempt.verifyBy ?? Infinity, look.now + ports.settings.remedies.verifyEvery);
    return { kind: 'verifying', because: attempt.changes.join('; '), until };
  }
  await new Attempts(ports.table).advance(attempt, verdict, look.now);
  await budgetFor(attempt.impact, ports).release(attempt.id, ports.now());
  return undefined;
}
