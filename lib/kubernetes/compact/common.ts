import type { V1LabelSelector } from '@kubernetes/client-node';
import { marks } from '../../coverage/marks.ts';
import type { Condition, NodeConstraints, Overrides, Requirement } from '../../coverage/model.ts';
import type { ConditionFields, MetadataFields } from '../protobuf/meta.ts';
import type { PodSpecFields } from '../protobuf/pod.ts';
import type { Time } from '../protobuf/schema.ts';
import { intern } from './intern.ts';

export const REVISION_LABEL = 'controller-revision-hash';

export function timeOf(raw: Time | undefined): number | undefined {
  const time = typeof raw === 'number' ? raw : Date.parse(raw ?? '');
  return Number.isNaN(time) ? undefined : time;
}

// A message can be kilobytes long, and a fault across the fleet repeats it on every node.
const MESSAGE_START = 200;
const MESSAGE_END = 400;

/** On one line. A long one loses its middle, since a log or a chain of errors ends with the cause. */
export function messageFrom(text: string | undefined): string | undefined {
  const line = text?.trim().replace(/\s+/g, ' ');
  if (!line) return undefined;
  const isLong = line.length > MESSAGE_START + MESSAGE_END;
  return isLong ? `${line.slice(0, MESSAGE_START)} … ${line.slice(-MESSAGE_END)}`.toWellFormed() : line;
}

export const identityOf = (metadata: MetadataFields = {}): { name: string; uid: string; createdAt: number } => ({
  name: metadata.name ?? '',
  uid: metadata.uid ?? '',
  createdAt: timeOf(metadata.creationTimestamp) ?? 0,
});

export function overridesOf(metadata: MetadataFields | undefined): Overrides {
  const annotation = (mark: string) => metadata?.annotations?.[mark] ?? 'false';
  const unclear = [marks.ignore, marks.handsOff].filter((mark) => !['true', 'false'].includes(annotation(mark)));
  return {
    // An unclear value such as "yes" gets the safe reading: findings are reported, and nothing is changed.
    ignored: annotation(marks.ignore) === 'true',
    handsOff: annotation(marks.handsOff) !== 'false',
    unclear: unclear.length > 0 ? unclear : undefined,
  };
}

export function conditionOf(conditions: ConditionFields[] | undefined, type: string): Condition | undefined {
  const condition = conditions?.find((candidate) => candidate.type === type);
  if (!condition) return undefined;
  const { status, lastTransitionTime, reason, message } = condition;
  const state: Condition = {
    status: status === 'True' || status === 'False' ? status : 'Unknown',
    since: timeOf(lastTransitionTime),
  };
  // Every healthy pod has a condition with neither, and an undefined field takes room too.
  return reason === undefined && message === undefined ? state : { ...state, reason, message };
}

const requirementsOf = (raw: { key: string; operator: string; values?: string[] }[] | undefined): Requirement[] =>
  raw?.map(({ key, operator, values }) => ({ key, operator, values: values ?? [] })) ?? [];

export function constraintsOf(spec: PodSpecFields | undefined): NodeConstraints {
  const required = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution;
  return {
    nodeName: spec?.nodeName && intern(spec.nodeName),
    nodeSelector: intern(spec?.nodeSelector ?? {}),
    affinity:
      required &&
      intern(
        (required.nodeSelectorTerms ?? []).map((term) => ({
          labels: requirementsOf(term.matchExpressions),
          fields: requirementsOf(term.matchFields),
        })),
      ),
    tolerations: intern(
      (spec?.tolerations ?? []).map(({ key, operator, value, effect }) => ({
        key: key ?? '',
        operator: operator ?? 'Equal',
        value: value ?? '',
        effect: effect ?? '',
      })),
    ),
    hostNetwork: spec?.hostNetwork ?? false,
  };
}

export const selectorOf = ({ matchLabels, matchExpressions }: V1LabelSelector): Requirement[] => [
  ...Object.entries(matchLabels ?? {}).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
  ...(matchExpressions ?? []).map(({ key, operator, values = [] }) => ({ key, operator, values })),
];

/** The controller pins a pod by requiring one value of the field `metadata.name`, and reads only the first such. */
export function targetNodeOf(spec: PodSpecFields | undefined): string | undefined {
  const terms = spec?.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  const names = terms
    ?.flatMap(({ matchFields }) => matchFields ?? [])
    .find(({ key, operator }) => key === 'metadata.name' && operator === 'In')?.values;
  return names?.length === 1 ? names[0] : undefined;
}
