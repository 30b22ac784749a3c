import { Stack } from 'aws-cdk-lib';
import type { EventPattern } from 'aws-cdk-lib/aws-events';
import type { Function } from 'aws-cdk-lib/aws-lambda';
import { isIncidentEvent } from '../lib/findings/event-schemas.ts';
import { eventSources, INCIDENT_SOURCE } from '../lib/messaging/bus.ts';
import { isEverOn } from '../lib/remedies/index.ts';
import { runHook } from '../lib/remedies/run-hook.ts';
import { LONGEST_WEBHOOK_WAIT_MS, type Hook, type SsmSettings } from '../lib/settings/hooks.ts';
import { allow, type Core } from './core.ts';
import type { Feature } from './pipeline.ts';
import { QueueWorker } from './queue-worker.ts';

/** A failed message returns after twice the time limit, so this many deliveries take an hour. */
const DEFAULT_TRIES = 30;

function allowAutomation(grantee: Function, { document, version, role }: SsmSettings): void {
  const arn = (resource: string, resourceName: string, account?: string) =>
    Stack.of(grantee).formatArn({ service: 'ssm', resource, resourceName, account });
  // Amazon reserves these prefixes for its own documents, whose ARNs name no account.
  const owner = /^(aws|amazon|amzn)/i.test(document) ? '' : undefined;
  const documentArn = document.startsWith('arn:') ? document : arn('document', document, owner);
  const ofVersion = version ? { 'ForAnyValue:StringEquals': { 'ssm:DocumentVersion': [`${version}`] } } : undefined;

  // The action is checked against the document and against the execution that it is about to create.
  allow(grantee, ['ssm:StartAutomationExecution'], [documentArn], ofVersion);
  allow(grantee, ['ssm:StartAutomationExecution'], [arn('automation-execution', '*')]);
  allow(grantee, ['iam:PassRole'], [role], { StringEquals: { 'iam:PassedToService': 'ssm.amazonaws.com' } });
}

function allowHook(grantee: Function, { webhook, ssm }: Hook, core: Core): void {
  if (webhook) core.allowSecret(grantee, webhook.secret);
  if (ssm) allowAutomation(grantee, ssm);
}

function detailPatternFor({ rules, causes, severities, endings }: Hook['when']): EventPattern['detail'] {
  const ending = endings && { finding: { ending: endings } };
  const filters = Object.entries({ rule: rules, cause: causes, severity: severities }).filter(([, values]) => values);
  if (filters.length === 0) return ending;
  // A finding may end as something that the filters do not match. The function compares them with what it was, since a
  // pattern that listed every combination could exceed its 2,048 characters.
  const changed = { earlier: [{ exists: true }], ...ending };
  return { $or: [{ finding: { ...Object.fromEntries(filters), ...ending?.finding } }, changed] };
}

function patternFor({ when }: Hook): EventPattern {
  const { events } = when;
  return {
    source: [
      eventSources.evaluate,
      eventSources.remediate,
      ...(events?.some(isIncidentEvent) ? [INCIDENT_SOURCE] : []),
    ],
    ...(events && { detailType: events }),
    detail: detailPatternFor(when),
  };
}

export const addHooks: Feature = (scope, core, { remediate }) => {
  const { settings } = core;
  const { listeners = [], remedies = [] } = Object.groupBy(settings.hooks, ({ remedy }) =>
    remedy ? 'remedies' : 'listeners',
  );

  // One queue for each hook, so that the backlog of a hook that hangs does not delay the others.
  for (const hook of listeners) {
    const worker = new QueueWorker(scope, `Hook-${hook.name}`, {
      settings: core.settingsInput,
      program: 'hooks',
      queue: `hook-${hook.name}`,
      environment: { EVERYNODE_HOOK: hook.name },
      timeLimitMs: 2 * LONGEST_WEBHOOK_WAIT_MS,
      memoryMegabytes: 256,
      polling: { batchSize: 10, maxConcurrency: 2 },
      maxReceiveCount: hook.tries ?? DEFAULT_TRIES,
    });
    core.route(`EventsFor-${hook.name}`, patternFor(hook), worker);
    allowHook(worker.function, hook, core);
  }

  // A remedy gets no rule and no queue, and no function but `remediate` can run it.
  if (settings.mode === 'enforce' && isEverOn(runHook, settings)) {
    for (const hook of remedies) allowHook(remediate.function, hook, core);
  }
};
