import type { Settings } from '../../config/settings.ts';
import type { KubernetesApi } from '../../kubernetes/api.ts';
import type { ClusterReader } from '../../kubernetes/reader.ts';
import type { Log } from '../../pipeline/log.ts';
import type { Table } from '../../store/table.ts';

export interface RemedyPorts {
  settings: Settings;
  cluster: ClusterReader;
  table: Table;
  /** The only source of a client that can change anything. */
  actAs: (remedy: string) => Promise<KubernetesApi>;
  /** Who goes on record. */
  actor: string;
  log: Log;
  now: () => number;
}

/** The finding to work on, as it was when it was confirmed. */
export interface Ticket {
  id: string;
  rule: string;
  incarnation: string;
  openedAt: number;
  /** False when an earlier attempt may be verified, but no new one made. */
  mayAct: boolean;
}

export type Outcome =
  /** The fault is gone, or is no longer the one on the ticket. */
  | { kind: 'moot' }
  | { kind: 'wait'; until: number; because: string }
  /** Nothing will be done until something else changes. */
  | { kind: 'withheld'; because: string }
  | { kind: 'exhausted'; because: string };
