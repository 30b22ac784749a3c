// What the invariants are judged on. Only `stored` is everynode's own account of things.

/** A disruptive request, as seen on its way to the API server. */
export interface Change {
  action: 'remove pod' | 'bind pod' | 'delete node';
  /** Of the pod or the node. */
  name: string;
  /** The ServiceAccount, of which each remedy has its own. */
  account: string;
  tokenIssuedAt: number;
  at: number;
  accepted: boolean;
}

/** From a watch on the API server. */
export interface PodLife {
  name: string;
  node?: string;
  /** When it was first Ready. */
  readyAt?: number;
  /** When its deletion began. */
  leavingAt?: number;
  goneAt?: number;
}

/** An event that the bus has accepted. */
export interface Announcement {
  finding: string;
  type: string;
  revision: number;
  state: string;
}

export interface Injected {
  kind: string;
  /** The ID that a finding about it has. */
  finding: string;
  /** By a read of the cluster. */
  fixed: boolean;
}

export interface Evidence {
  faults: Injected[];
  changes: Change[];
  pods: PodLife[];
  /** The pods whose removal a fault justifies, from when it began to strike. */
  doomed: { name: string; since: number }[];
  /** The names of the pods that were Ready before any fault. */
  standing: string[];
  announcements: Announcement[];
  /** Each finding in the table, with the number of events that it has given rise to. */
  stored: { finding: string; revision: number }[];
  budget: { inFlight: number; perHour: number; verifyWithinMs: number };
}
