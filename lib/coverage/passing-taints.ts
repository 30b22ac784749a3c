import { marks } from './marks.ts';
import type { Taint } from './model.ts';
import type { JudgingSettings } from './rule.ts';

export type Passage = 'joining' | 'leaving';

/** The first that matches a key decides. A final `*` stands for any ending. */
export const PASSING_TAINTS: readonly { key: string; passage: Passage; owner: string }[] = [
  { key: 'node.kubernetes.io/out-of-service', passage: 'leaving', owner: 'whoever took the node out of service' },
  { key: 'node.kubernetes.io/unschedulable', passage: 'leaving', owner: 'Kubernetes' },
  { key: 'node.kubernetes.io/*', passage: 'joining', owner: 'Kubernetes' },
  { key: 'node.cloudprovider.kubernetes.io/uninitialized', passage: 'joining', owner: 'the cloud provider' },
  { key: 'node.cloudprovider.kubernetes.io/shutdown', passage: 'leaving', owner: 'the cloud provider' },
  { key: 'karpenter.sh/unregistered', passage: 'joining', owner: 'Karpenter' },
  { key: 'karpenter.sh/disrupted', passage: 'leaving', owner: 'Karpenter' },
  { key: 'karpenter.sh/disruption', passage: 'leaving', owner: 'Karpenter' },
  { key: 'ToBeDeletedByClusterAutoscaler', passage: 'leaving', owner: 'Cluster Autoscaler' },
  { key: 'startup-taint.cluster-autoscaler.kubernetes.io/*', passage: 'joining', owner: 'the agent that it names' },
  { key: 'ignore-taint.cluster-autoscaler.kubernetes.io/*', passage: 'joining', owner: 'the agent that it names' },
  { key: 'aws-node-termination-handler/*', passage: 'leaving', owner: 'the AWS node termination handler' },
  { key: 'node.cilium.io/agent-not-ready', passage: 'joining', owner: 'Cilium' },
  { key: 'ebs.csi.aws.com/agent-not-ready', passage: 'joining', owner: 'the EBS CSI driver' },
  { key: 'efs.csi.aws.com/agent-not-ready', passage: 'joining', owner: 'the EFS CSI driver' },
  { key: marks.held, passage: 'leaving', owner: 'everynode' },
];

const names = (pattern: string, { key }: Taint) =>
  pattern.endsWith('*') ? key.startsWith(pattern.slice(0, -1)) : key === pattern;

const wellKnown = (taint: Taint) => PASSING_TAINTS.find(({ key }) => names(key, taint));

/** Whether the taint marks a node that is joining or leaving. Nothing, for a taint that is meant to stay. */
export function passageOf(taint: Taint, { passingTaints }: JudgingSettings): Passage | undefined {
  if (passingTaints.leaving.some((pattern) => names(pattern, taint))) return 'leaving';
  if (passingTaints.joining.some((pattern) => names(pattern, taint))) return 'joining';
  return wellKnown(taint)?.passage;
}

export const lastingAmong = (taints: readonly Taint[], settings: JudgingSettings): Taint[] =>
  taints.filter((taint) => passageOf(taint, settings) === undefined);

export const ownerOf = (taint: Taint): string => wellKnown(taint)?.owner ?? 'whatever set it';
