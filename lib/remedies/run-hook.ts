import { hash } from 'node:crypto';
import type { Hook } from '../config/hook-settings.ts';
import type { Settings } from '../config/settings.ts';
import type { Fault } from '../coverage/fault.ts';
import { callId, type Call } from '../hooks/call.ts';
import { factsOf, fieldsOf, fill, type Parameters } from '../hooks/parameters.ts';
import { findingOf } from '../pipeline/finding.ts';
import { Declined, objection, type Objection, type Plan, type Remedy, type Situation, type Target } from './remedy.ts';

const NAME = 'run-hook';

const admits = (chosen: readonly string[] | undefined, value: string) => chosen?.includes(value) ?? true;

const hooksFor = ({ rule, cause, severity }: Fault, { hooks }: Settings) =>
  hooks.filter(
    ({ remedy, when }) =>
      remedy && admits(when.rules, rule) && admits(when.causes, cause) && admits(when.severities, severity),
  );

function describe({ name, ssm, webhook }: Hook, parameters: Parameters): string {
  const action = ssm
    ? `start version ${ssm.version ?? ''} of the SSM document ${ssm.document}`
    : `call ${URL.parse(webhook?.url ?? '')?.host ?? ''}`;
  const values = Object.entries(parameters).map(([key, value]) => `${key}=${value.join()}`);
  return `run the hook ${name}: ${action}${values.length > 0 ? ` with ${values.join(', ')}` : ''}`;
}

/** Findings of one node that arrive at the same target share one request, so it names no more than the hook is told. */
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

function planFor(hook: Hook, { fault, settings: { cluster }, now }: Situation): Plan | Objection {
  const finding = findingOf(fault, [NAME]);
  const filling = fill(hook.parameters, factsOf(cluster, finding));
  if (filling.kind === 'lacking') return objection(`${hook.name} cannot run, since ${filling.because}`);

  const { parameters } = filling;
  const call: Call = {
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

export const runHook: Remedy = {
  name: NAME,
  summary: 'Runs a runbook from the settings, for a cure that lies outside the Kubernetes API.',
  impact: 'disruption',
  defaultPolicy: 'approve',
  access: { permissions: [], confinements: [] },
  treats: (fault, settings) => hooksFor(fault, settings).length > 0,

  plan(situation) {
    const answers = hooksFor(situation.fault, situation.settings).map((hook) => planFor(hook, situation));
    return answers.find(({ kind }) => kind === 'plan') ?? answers[0] ?? objection('no hook treats this fault');
  },
};
