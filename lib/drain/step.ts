import type { ClusterView } from '../coverage/model.ts';
import type { JudgingSettings } from '../coverage/rule.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import type { RehearsePod } from '../kubernetes/pod-rehearsal.ts';
import type { ClusterReader } from '../kubernetes/reader.ts';
import { onNode, type RecordEvent } from '../kubernetes/record-event.ts';
import type { NodeSnapshot, SnapshotReader } from './snapshot.ts';
import type { DrainOwner } from './state.ts';

/** What an operator or the settings allow a drain to do. */
export interface DrainOptions {
  owner: DrainOwner;
  /** The `drain --exec` that the drain belongs to. */
  run?: string;
  settings: JudgingSettings;
  /** DaemonSets whose pods stay. */
  keep: readonly string[];
  /** Evict pods that no controller would replace. */
  force: boolean;
  /** DaemonSets that the node may be left without. */
  allowLoss: readonly string[];
  deleteEmptyDirData: boolean;
  gracePeriodSeconds?: number;
  skipVolumeWait?: boolean;
  /** If the hold's policy is not in force, evict the pods that the taint alone keeps away, rather than wait. */
  mayLackHold?: boolean;
}

export type UndrainOptions = Pick<DrainOptions, 'settings' | 'allowLoss'>;

export interface DrainReaders {
  reader: SnapshotReader;
  cluster: Pick<ClusterReader, 'readNodes'>;
  /** The whole fleet, as it was a short while ago. */
  recentView: () => Promise<ClusterView>;
  /** Absent in the pipeline, none of whose accounts may create a pod. */
  rehearsePod?: RehearsePod;
  recordEvent?: RecordEvent;
  now: () => number;
}

export interface DrainClients extends DrainReaders {
  /** The only source of anything that can change the cluster. */
  acting: () => Promise<KubernetesApi>;
}

export interface DrainObstacle {
  /** A pod, a volume, a DaemonSet or the node. */
  subject: string;
  because: string;
  /** `passing`: it ends by itself. `uncertain`: it may. `lasting`: waiting will not help. */
  outlook: 'passing' | 'uncertain' | 'lasting';
  /** A daemon is starting or proving itself, and nothing is known to be wrong with it. */
  isStarting?: boolean;
}

export interface InProgress {
  kind: 'working';
  /** What the drain is at, in a few words that do not depend on its pods. */
  step?: string;
  did: string[];
  obstacles: DrainObstacle[];
}

export const did = (action: string, step: string): InProgress => ({
  kind: 'working',
  step,
  did: [action],
  obstacles: [],
});

/** Leaves a Kubernetes Event on the node. */
export const trace = async (
  reason: 'Drain' | 'Undrain',
  message: string,
  { node }: NodeSnapshot,
  { recordEvent }: DrainReaders,
): Promise<void> => recordEvent?.({ on: onNode(node), reason, message });

export const waitingFor = (obstacles: DrainObstacle[]): InProgress => ({ kind: 'working', did: [], obstacles });

export const describeObstacle = ({ subject, because }: Omit<DrainObstacle, 'outlook'>): string =>
  `${subject}: ${because}`;
