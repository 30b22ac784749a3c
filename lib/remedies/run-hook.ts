import { hash } from 'node:crypto';
import { Declined } from '../base/errors.ts';
import type { Fault } from '../coverage/fault.ts';
import { findingOf } from '../findings/finding.ts';
import { factsOf, fieldsOf, fill, type Parameters } from '../findings/hook-parameters.ts';
import type { Target } from '../safety/machine.ts';
import { matchesFilters, type Hook } from '../settings/hooks.ts';
import type { Settings } from '../settings/settings.ts';
import { callId, type HookCall } from './hook-call.ts';
import { objection, type Objection, type Plan, type PlanContext, type Remedy } from './remedy.ts';

const NAME = 'run-hook';

const hooksFor = (fault: Fault, { hooks }: Settings) =>
  hooks.filter((hook) => hook.remedy && matchesFilters(hook, fault));

function describe({ name, ssm, webhook }: Hook, parameters: Parameters): string {
  const action = ssm
    ? `start version ${ssm.version ?? ''} of the SSM document ${ssm.document}`
    : `call ${URL.parse(webhook?.url ?? '')?.host ?? ''}`;
  const values = Object.entries(parameters).map(([key, value]) => `${key}=${value.join()}`);
  return `run the hook ${name}: ${action}${values.length > 0 ? ` with ${values.join(', ')}` : ''}`;
}

/** Holds only what the hook is sent, so that findings which would make the same call share one request. */
function targetOf(hook: Hook, parameters: Parameters, { pod }: Fault): Target {
  return {
    hook: hook.name,
    destination: hash('sha256', JSON.stringify([hook.ssm, hook.webhook?.url])).slice(0, 32),
    parameters: JSON.stringify(parameters),
    ...(pod && fieldsOf(hook.parameters).includes('pod') && { pod: pod.uid }),
  };
}

/** Findings on different nodes can call for the very same run, such as a restart of the scheduler. */
export const hookLocks = ({ hook, parameters = '' }: Target): string[] =>
  hook === undefined ? [] : [`the target of the hook ${hook} ${parameters}`];

function planFor(hook: Hook, { fault, settings: { cluster }, now }: PlanContext): Plan | Objection {
  const finding = findingOf(fault, [NAME]);
  const filling = fill(hook.parameters, factsOf(cluster, finding));
  if (filling.kind === 'lacking') return objection(`${hook.name} cannot run, since ${filling.because}`);

  const { parameters } = filling;
  const call: HookCall = {
    id: callId(cluster, hook, `${fault.id} ${now}`),
    type: 'remedy.requested',
    at: new Date(now).toISOString(),
    data: { version: 1, cluster, finding },
    parameters,
  };
  return {
    kind: 'plan',
    change: describe(hook, parameters),
    risk: hook.remedy?.risk ?? '',
    target: targetOf(hook, parameters, fault),
    async apply({ callHook }) {
      if (!callHook) throw new Declined('only a deployed stack runs hooks');
      await callHook(hook, call);
    },
  };
}

export const runHook: Remedy<typeof NAME> = {
  name: NAME,
  summary: 'Runs a runbook from the settings, for a cure that lies outside the Kubernetes API.',
  impact: 'disruption',
  defaultPolicy: 'approve',
  access: { permissions: [], admissionRules: [] },
  treats: (fault, settings) => hooksFor(fault, settings).length > 0,

  plan(context) {
    const answers = hooksFor(context.fault, context.settings).map((hook) => planFor(hook, context));
    return answers.find(({ kind }) => kind === 'plan') ?? answers[0] ?? objection('no hook treats this fault');
  },
};
