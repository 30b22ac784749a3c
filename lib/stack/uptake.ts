import { setTimeout as sleep } from 'node:timers/promises';
import type { Deployment } from '../aws/deployment.ts';
import { InputError, messageOf } from '../base/errors.ts';
import { names } from '../base/names.ts';
import { pollUntil } from '../base/retry.ts';
import type { SentDecision } from '../pipeline/decisions.ts';
import { Approvals, whyClosed, whyVoid, type Approval, type Decision } from '../safety/approvals.ts';

const POLL_MS = 500;

const bears = (approval: Approval | undefined, state: SentDecision['state']): approval is Approval =>
  state === 'denied' ? approval?.state === state : approval?.decidedAt !== undefined && approval.state !== 'denied';

/** Sends a decision to `remediate`, which records it under the sender that AWS attests, and waits for that record. */
export async function sendDecision(
  decision: Pick<SentDecision, 'id' | 'state' | 'reason'>,
  { cluster, table, decisions }: Deployment,
  timeoutMs: number,
): Promise<Decision | { kind: 'unconfirmed' }> {
  const { id, state } = decision;
  const approvals = new Approvals(table);
  const because = whyVoid(await approvals.get(id), state, Date.now());
  if (because !== undefined) return { kind: 'void', because };

  const message: SentDecision = { version: 1, cluster, ...decision, sentAt: Date.now() };
  await decisions.send([{ message, delayMs: 0 }]).catch((error: unknown) => {
    const needs = 'That takes a stack of 0.3.0 or later, and sqs:GetQueueUrl and sqs:SendMessage on the queue';
    throw new InputError(`cannot send to ${names.queue(cluster, 'decisions')}. ${needs}: ${messageOf(error)}`, {
      cause: error,
    });
  });

  let outcome: Decision | undefined;
  await pollUntil(timeoutMs, async () => {
    const approval = await approvals.get(id);
    const overtaken = whyVoid(approval, state, Date.now());
    if (bears(approval, state)) outcome = { kind: 'recorded', approval };
    else if (overtaken !== undefined) outcome = { kind: 'void', because: overtaken };
    return outcome !== undefined;
  });
  return outcome ?? { kind: 'unconfirmed' };
}

/** What the pipeline has done with an approval. */
export type Uptake = { kind: 'used' | 'waiting' } | { kind: 'closed' | 'held-back'; because: string };

/** Waits for the pipeline, which reads the cluster again and may find that the approval no longer applies. */
export async function awaitUptake(id: string, waitMs: number, { table }: Deployment): Promise<Uptake> {
  const deadline = Date.now() + waitMs;
  while (Date.now() < deadline) {
    await sleep(POLL_MS);
    const approval = await new Approvals(table).get(id);
    if (approval?.state === 'used') return { kind: 'used' };
    const closed = approval && whyClosed(approval, Date.now());
    if (closed !== undefined) return { kind: 'closed', because: closed };
    if (approval?.note) return { kind: 'held-back', because: approval.note };
  }
  return { kind: 'waiting' };
}
