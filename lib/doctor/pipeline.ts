import { DynamoTable } from '../aws/dynamo-table.ts';
import { EventBridgeBus } from '../aws/event-bridge-bus.ts';
import { FORWARDER, names, NAMESPACE, type QueueName } from '../base/names.ts';
import { pollUntil } from '../base/retry.ts';
import { describeDuration } from '../base/time.ts';
import { countOf } from '../base/wording.ts';
import { COLLECTIONS } from '../install/installed.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { hint } from '../messaging/hints.ts';
import { pagersIn } from '../notify/pagers/index.ts';
import { HEARTBEAT_TIMEOUT_MS, Heartbeats, MISSED_SWEEPS } from '../pipeline/heartbeats.ts';
import type { Settings } from '../settings/settings.ts';
import { fail, pass, unknown, worstOf, type CheckResult, type SuggestedFix } from './check.ts';
import { applyManifests, aws, kubectl, type AwsContext, type DoctorContext } from './context.ts';

export function queuesCalledFor(settings: Settings): string[] {
  const queues: QueueName[] = ['hints', 'jobs', 'requests', 'decisions'];
  if (settings.slack) queues.push('notices');
  if (settings.slack?.approvals?.receiver) queues.push('clicks');
  for (const { name } of pagersIn(settings)) queues.push(`page-${name}`);
  for (const { name, remedy } of settings.hooks) if (!remedy) queues.push(`hook-${name}`);
  return queues.map((queue) => names.queue(settings.cluster, queue));
}

export const REDEPLOY =
  'Deploy these settings. If the stack has them already, look for drift: a deploy does not restore deleted resources.';

async function checkTrigger(context: AwsContext, queue: string): Promise<CheckResult> {
  const triggers = await context.account.triggersOf(queue);
  if (triggers.some(({ state }) => state === 'Enabled')) return pass([]);
  const [trigger] = triggers;
  if (!trigger) return fail(`${queue} has no trigger.`, { advice: REDEPLOY });
  const found = `The trigger of ${queue} is ${trigger.state}.`;
  if (!['Disabled', 'Disabling'].includes(trigger.state)) return unknown(`${found} Ask again in a minute.`);
  return fail(found, {
    advice: 'Enable it, unless it was stopped on purpose. Its function then works through the backlog.',
    command: aws(context, 'lambda', 'update-event-source-mapping', '--uuid', trigger.id, '--enabled'),
  });
}

/** Checks every queue of the stack, including any that these settings do not call for. */
export async function checkTriggers(context: AwsContext): Promise<CheckResult> {
  const { account, settings } = context;
  const all = await account.queueDepths(`${names.stack(settings.cluster)}_`);
  const queues = all.map(({ name }) => name).filter((name) => !name.endsWith('_dead'));
  const missing = queuesCalledFor(settings).filter((queue) => !queues.includes(queue));
  const worst = worstOf([
    ...(await Promise.all(queues.map((queue) => checkTrigger(context, queue)))),
    ...missing.map((queue) => fail(`There is no queue ${queue}.`, { advice: REDEPLOY })),
  ]);
  return worst.result === 'pass' ? pass(`Each of ${countOf(queues.length, 'queue')} has an enabled trigger.`) : worst;
}

const heartbeatsOf = ({ settings }: DoctorContext) => new Heartbeats(new DynamoTable(names.table(settings.cluster)));

interface RawDeployment {
  status?: { availableReplicas?: number; conditions?: { reason?: string }[] };
}

const hasStalled = (deployment: RawDeployment | undefined) =>
  deployment?.status?.conditions?.some(({ reason }) => reason === 'ProgressDeadlineExceeded');

const inspectPods = (context: DoctorContext): SuggestedFix => ({
  advice: 'See what keeps its pods from running.',
  command: kubectl(context, '-n', NAMESPACE, 'describe', 'replicasets,pods'),
});

function whyNoHeartbeat(
  context: AwsContext,
  deployment: RawDeployment | undefined,
): { why: string; mend: SuggestedFix } {
  if (!deployment) return { why: 'It has no Deployment.', mend: applyManifests(context) };
  if (!deployment.status?.availableReplicas) return { why: 'None of its pods is ready.', mend: inspectPods(context) };
  const advice = 'If the round trip passes, its AWS credentials or its way to EventBridge are at fault. See its log.';
  return {
    why: 'It runs.',
    mend: { advice, command: kubectl(context, '-n', NAMESPACE, 'logs', `deployment/${FORWARDER}`) },
  };
}

export async function checkForwarder(context: AwsContext, api: KubernetesApi | undefined): Promise<CheckResult> {
  const last = await heartbeatsOf(context).last('forwarder');
  const ageMs = Date.now() - (last ?? -Infinity);
  const lastHeartbeat = last
    ? `Its last heartbeat came ${describeDuration(ageMs)} ago.`
    : 'No heartbeat has ever come.';
  const deployment = await api?.find<RawDeployment>(`${COLLECTIONS.Deployment}/${FORWARDER}`);
  if (ageMs <= HEARTBEAT_TIMEOUT_MS) {
    // The old pods keep sending heartbeats.
    const stalled = 'Its rollout has stalled, so that may be from a pod of an earlier version.';
    return hasStalled(deployment) ? fail([lastHeartbeat, stalled], inspectPods(context)) : pass(lastHeartbeat);
  }
  if (!api) return fail(lastHeartbeat, { advice: 'Run this with access to the cluster to learn why.' });
  const { why, mend } = whyNoHeartbeat(context, deployment);
  return fail([lastHeartbeat, why], mend);
}

/** Only once an event has reached `evaluate`, at `arrivedAt`: until then the queue or the function may be at fault. */
async function checkSchedule(context: AwsContext, arrivedAt: number): Promise<CheckResult> {
  const { sweepEvery } = context.settings.pipeline;
  const firedAt = await heartbeatsOf(context).last('schedule');
  const due = `It is due every ${describeDuration(sweepEvery)}.`;
  if (firedAt === undefined) return pass(`The sweep's schedule has not fired yet. ${due}`);
  if (arrivedAt - firedAt <= MISSED_SWEEPS * sweepEvery) return pass([]);
  return fail(`The sweep's schedule last fired ${describeDuration(arrivedAt - firedAt)} ago. ${due}`, {
    advice: "See that the stack's scheduled rules, on the default bus, exist and are enabled.",
    command: aws(context, 'events', 'list-rules'),
  });
}

/** Sends a resync event, as the forwarder does. It compares only the function's timestamps, so clock skew is harmless. */
export async function checkRoundTrip(context: AwsContext): Promise<CheckResult> {
  const { cluster } = context.settings;
  const { timeout } = context.options;
  const heartbeats = heartbeatsOf(context);
  const [before, sentAt] = [await heartbeats.last('resync'), Date.now()];
  const event = hint('forwarder', cluster, 'Resync Needed', { reason: 'doctor' });
  const [undelivered] = await new EventBridgeBus(names.bus(cluster)).publish([event]);
  if (undelivered) return unknown(undelivered.reason);

  if (!(await pollUntil(timeout, async () => (await heartbeats.last('resync')) !== before))) {
    return fail(`An event that was put on the bus did not reach evaluate within ${describeDuration(timeout)}.`, {
      advice: `See that the bus's rule and the trigger of the queue ${names.queue(cluster, 'hints')} are enabled, and read evaluate's log.`,
      command: aws(context, 'events', 'list-rules', '--event-bus-name', names.bus(cluster)),
    });
  }
  const arrivedAt = (await heartbeats.last('resync')) ?? Infinity;
  if (!(await pollUntil(timeout, async () => ((await heartbeats.last('sweep')) ?? 0) >= arrivedAt))) {
    return fail(
      `An event reached evaluate, which finished no sweep of the cluster within ${describeDuration(timeout)}.`,
      {
        advice:
          "Fix the checks that fail above. If none does, read evaluate's log: it may have no route to the API server.",
      },
    );
  }
  return worstOf([
    pass(`An event on the bus led to a sweep of the cluster in ${describeDuration(Date.now() - sentAt)}.`),
    await checkSchedule(context, arrivedAt),
  ]);
}

export async function checkDeadLetters({ account, settings: { cluster } }: AwsContext): Promise<CheckResult> {
  const queues = await account.queueDepths(`${names.stack(cluster)}_`);
  const dead = queues.filter(({ name }) => name.endsWith('_dead'));
  if (dead.length === 0) return unknown('SQS lists no dead-letter queue of this stack.');
  const holding = dead.filter(({ messages }) => messages > 0);
  if (holding.length === 0) return pass('There are none.');
  return fail(
    holding.map(({ name, messages }) => `${name} holds ${countOf(messages, 'message')}.`),
    {
      advice: "The log of the queue's function says why. Fix the cause, then redrive them as docs/operating.md shows.",
    },
  );
}
