// What a `drain --exec` must remember even when all its Nodes have gone. It is kept in a Lease, which also shows whether
// the run is alive, from before the first node is marked until the last mark is removed.

import * as z from 'zod';
import { marks } from '../coverage/marks.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { clusterCommand } from '../kubernetes/cluster-flags.ts';
import type { KubeconfigChoice } from '../kubernetes/kubeconfig.ts';
import type { Lease } from '../kubernetes/lease.ts';
import { OUR_LABELS } from '../kubernetes/manifest.ts';
import { processSchema } from './exec-progress.ts';

// A drain needs no install, so our namespace may not exist. In kube-system, the right to write Leases would extend to
// those by which the control plane elects its leaders.
const NAMESPACE = 'default';
export const RUN_LEASES = `/apis/coordination.k8s.io/v1/namespaces/${NAMESPACE}/leases`;
export const RUN_RIGHTS = `get, list, create, patch and delete on leases in the namespace ${NAMESPACE}`;

const evictionSchema = z.object({
  node: z.string(),
  uid: z.string(),
  at: z.number(),
  /** The controllers whose pods were serving there, by UID, and how many each had. */
  owners: z.record(z.string(), z.object({ namespace: z.string(), pods: z.int() })),
});

const recordSchema = z.object({
  version: z.literal(1),
  run: z.string(),
  /** A digest, as in the marks. */
  command: z.string(),
  /** A digest of the selector or the names that began the run. */
  choice: z.string(),
  /** The digests of other selectors or names with which it has gone on. */
  laterChoices: z.array(z.string()),
  startedAt: z.number(),
  /** When the cluster's newest Node was created, as of the start. Any later one may be a replacement. */
  newestNodeAt: z.number(),
  /** The process that took the Lease last. */
  process: processSchema,
  evicted: z.array(evictionSchema),
  /** The short IDs of the run's Nodes once all are done, so that they still count as done while their marks are removed. */
  done: z.array(z.string()).optional(),
});

export type EvictedWorkloads = z.infer<typeof evictionSchema>;
export type RunRecord = z.infer<typeof recordSchema>;

export interface StoredRun {
  lease: Lease;
  /** Absent if this release cannot read it. */
  record?: RunRecord;
}

/** Of two runs that start together with one choice, only one can create the Lease of this name. */
export const leaseNameFor = (choice: string): string => `everynode-exec-${choice}`;

export const metadataFor = (record: RunRecord): object => ({
  name: leaseNameFor(record.choice),
  labels: { ...OUR_LABELS, [marks.exec]: 'run' },
  annotations: { [marks.exec]: JSON.stringify(record) },
});

function storedRunOf(lease: Lease): StoredRun {
  try {
    return { lease, record: recordSchema.parse(JSON.parse(lease.metadata.annotations?.[marks.exec] ?? '')) };
  } catch {
    return { lease };
  }
}

export const readRuns = (api: KubernetesApi): Promise<StoredRun[]> =>
  api.list(RUN_LEASES, { labelSelector: `${marks.exec}=run` }, storedRunOf);

/** Without its Lease a run is forgotten, and its marks count for nothing. */
export const commandToForget = (leaseName: string, choice: KubeconfigChoice): string =>
  clusterCommand(['kubectl', 'delete', 'lease', '-n', NAMESPACE, leaseName], choice);
