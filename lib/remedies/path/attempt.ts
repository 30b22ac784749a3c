import { messageOf } from '../../config/input-error.ts';
import { ClusterError } from '../../kubernetes/errors.ts';
import { findingOf } from '../../pipeline/finding.ts';
import { refusalsFor } from '../guards/index.ts';
import { remedyNamesFor } from '../index.ts';
import type { Remedy, Situation } from '../remedy.ts';
import { Attempts, type Attempt } from './attempts.ts';
import type { Outcome, RemedyPorts, Ticket } from './ports.ts';

export async function attempt(
  rung: readonly Remedy[],
  situation: Situation,
  { openedAt }: Ticket,
  previous: Attempt | undefined,
  ports: RemedyPorts,
): Promise<Outcome> {
  const { settings, actor, now } = ports;
  const attempts = new Attempts(ports.table);
  const plans = rung.flatMap((remedy) => {
    const plan = remedy.plan(situation);
    return plan.kind === 'plan' ? { remedy: remedy.name, plan } : [];
  });
  const refusals = refusalsFor(situation);
  const intent = {
    finding: findingOf(situation.fault, remedyNamesFor(situation.fault)),
    openedAt,
    actor,
    remedies: plans.map(({ remedy }) => remedy),
    changes: plans.map(({ plan }) => plan.change),
    refusals,
    startedAt: now(),
  };

  if (refusals.length > 0 || settings.mode === 'observe') {
    const state = refusals.length > 0 ? 'refused' : 'rehearsed';
    if (previous?.state !== state || previous.openedAt !== openedAt)
      await attempts.append({ ...intent, state }, previous);
    return { kind: 'withheld', because: refusals.map(({ because }) => because).join('; ') || 'observe mode' };
  }

  // Credentials come first, so that a failure to get them uses up no attempt.
  const steps = await Promise.all(plans.map(async ({ remedy, plan }) => ({ plan, api: await ports.actAs(remedy) })));
  const { verifyWithin, verifyEvery } = settings.remedies;
  const started = await attempts.append({ ...intent, state: 'started', verifyBy: now() + verifyWithin }, previous);
  if (started) {
    try {
      for (const { plan, api } of steps) await plan.apply(api);
    } catch (error) {
      // Any other failure may have come after the change took effect, so verification gets the last word.
      if (!(error instanceof ClusterError && error.status < 500)) throw error;
      await attempts.advance(started, 'failed', now(), messageOf(error));
      return { kind: 'wait', until: now(), because: 'the change was refused' };
    }
    await attempts.advance(started, 'applied', now());
  }
  return { kind: 'wait', until: now() + verifyEvery, because: 'verifying' };
}
