import { timestamp } from '../../coverage/time.ts';
import type { Situation } from '../remedy.ts';
import { Approvals, whyClosed, type Approval } from './approvals.ts';
import { Attempts, type Attempt } from './attempts.ts';
import { rungsFor, trackOf } from './ladder.ts';
import type { Outcome, RemedyPorts } from './ports.ts';
import { differences, propose, type Proposal } from './proposal.ts';

// A request is an attempt that waits for a person.

/** Whoever decides queues a job, but may be cut off first, so we also look in at the pace of the sweep. */
const awaiting = ({ id, expiresAt }: Approval, { now, settings }: RemedyPorts): Outcome => ({
  kind: 'waiting',
  because: `for approval ${id}`,
  until: Math.min(expiresAt, now() + settings.pipeline.sweepEvery),
});

export async function ask(draft: Attempt, ports: RemedyPorts): Promise<Outcome> {
  const { table, now, settings } = ports;
  const approvals = new Approvals(table);
  const approval = await approvals.request({
    subject: draft.finding.id,
    change: draft.changes.join('; '),
    risk: draft.risk,
    expiresAt: now() + settings.remedies.approvalLasts,
  });
  const reference = { id: approval.id, expiresAt: timestamp(approval.expiresAt) };
  if (!(await new Attempts(table).append({ ...draft, state: 'proposed', approval: reference }))) {
    await approvals.amend(approval.id, { state: 'stale', note: 'another request took its place' });
  }
  return awaiting(approval, ports);
}

export async function withdraw(request: Attempt, because: string, { table, now }: RemedyPorts): Promise<void> {
  await new Approvals(table).amend(request.approval?.id ?? '', { state: 'stale', note: because });
  await new Attempts(table).advance(request, { state: 'stale', result: because }, now());
}

/** The same change as was asked for, planned afresh, or why there no longer is one. */
async function planAgain(request: Attempt, situation: Situation, ports: RemedyPorts): Promise<Proposal | string> {
  const rung = rungsFor(situation, trackOf(request), ports).find((each) =>
    each.some(({ name }) => name === request.remedies[0]),
  );
  if (!rung) return 'the remedy no longer applies';
  const answer = await propose(rung, situation, ports);
  if (answer.kind === 'objection') return answer.because;
  const changed = differences(request.target, answer.target);
  return changed.length === 0 ? answer : `its target has changed (${changed.join(', ')})`;
}

export type Standing = { kind: 'closed' } | { kind: 'granted'; request: Attempt; proposal: Proposal } | Outcome;

/** Brings a request up to date with the cluster, the clock and whatever was decided. */
export async function standingOf(request: Attempt, situation: Situation, ports: RemedyPorts): Promise<Standing> {
  const [approvals, attempts, now] = [new Approvals(ports.table), new Attempts(ports.table), ports.now()];
  const approval = await approvals.get(request.approval?.id ?? '');
  const decided = request.approval && { ...request.approval, decidedBy: approval?.decidedBy };

  const closed = approval ? whyClosed(approval, now) : 'it expired';
  if (!approval || closed !== undefined) {
    const state = approval?.state === 'denied' ? 'denied' : now < (approval?.expiresAt ?? now) ? 'stale' : 'expired';
    if (approval) await approvals.amend(approval.id, { state });
    await attempts.advance(request, { state, result: closed, approval: decided }, now);
    if (state !== 'expired') return { kind: 'closed' };
    return { kind: 'exhausted', because: `the request to ${request.changes.join('; ')} expired` };
  }

  const proposal = await planAgain(request, situation, ports);
  if (typeof proposal === 'string') {
    await withdraw(request, proposal, ports);
    return { kind: 'closed' };
  }
  // Proof that has arrived since can make the question unnecessary.
  if (approval.state === 'pending' && !proposal.needsApproval) {
    await withdraw(request, 'it no longer needs approval', ports);
    return { kind: 'closed' };
  }
  if (approval.state === 'pending') return awaiting(approval, ports);

  const approved =
    request.state === 'approved'
      ? request
      : await attempts.advance(request, { state: 'approved', approval: decided }, now);
  return approved ? { kind: 'granted', request: approved, proposal } : awaiting(approval, ports);
}
