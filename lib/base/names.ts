export const NAMESPACE = 'everynode';

/** The name of the forwarder's Deployment and of its ServiceAccount. */
export const FORWARDER = 'forwarder';

/** Likewise for the program that lifts the startup taint. */
export const LIFTER = 'lifter';

export const SERVE_PORT = 9811;
export const LIFTER_PORT = 9812;
/** The version that the tests run on. Not from Docker Hub, which limits pulls by address, and nodes share theirs. */
export const STOCK_NODE_IMAGE = 'public.ecr.aws/docker/library/node:24.16.0-bookworm-slim';

export type QueueName =
  'hints' | 'jobs' | 'requests' | 'decisions' | 'notices' | 'clicks' | `page-${string}` | `hook-${string}`;

/** The functions that log in to the cluster. */
export const CLUSTER_IDENTITIES = ['evaluate', 'remediate'] as const;
export type ClusterIdentity = (typeof CLUSTER_IDENTITIES)[number];

/** Every name is derived from the cluster's name, so the CLI finds a stack without asking CloudFormation. */
export const names = {
  stack: (cluster: string): string => `everynode-${cluster}`,
  bus: (cluster: string): string => `everynode-${cluster}`,
  table: (cluster: string): string => `everynode-${cluster}`,
  // A cluster's name has no underscore, so no two clusters can arrive at the same queue name.
  queue: (cluster: string, queue: QueueName): string => `everynode-${cluster}_${queue}`,
  deadLetterQueue: (cluster: string, queue: QueueName): string => `everynode-${cluster}_${queue}_dead`,
  credentialsSecret: (cluster: string, identity: ClusterIdentity): string => `everynode/${cluster}/${identity}`,
  alarm: (cluster: string, alarm: string): string => `everynode-${cluster}_${alarm}`,
  outputsParameter: (cluster: string): string => `/everynode/${cluster}/outputs`,
  functionsParameter: (cluster: string): string => `/everynode/${cluster}/functions`,
  /** What a function's IAM role is to RBAC on EKS. */
  group: (identity: string): string => `everynode:${identity}`,
  remedyAccount: (remedy: string): string => `remedy-${remedy}`,
};

/** Read from the current folder where no other file is named. */
export const SETTINGS_FILE = 'everynode.yaml';

/** Stands in where no context is known. kubectl refuses it, whereas without the flag it would use the current one. */
export const UNKNOWN_CONTEXT = 'CONTEXT';
