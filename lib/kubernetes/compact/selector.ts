import type { V1LabelSelector } from '@kubernetes/client-node';
import type { Requirement } from '../../coverage/model.ts';

export const selectorOf = ({ matchLabels, matchExpressions }: V1LabelSelector): Requirement[] => [
  ...Object.entries(matchLabels ?? {}).map(([key, value]) => ({ key, operator: 'In', values: [value] })),
  ...(matchExpressions ?? []).map(({ key, operator, values = [] }) => ({ key, operator, values })),
];
