import type { RawDaemonSet } from '../kubernetes/raw.ts';

/** Keeps a DaemonSet's manifest outside the cluster for as long as the cluster may be without it. */
export interface Journal {
  /** Resolves once the manifest would survive a power cut. */
  save(daemonSet: RawDaemonSet): Promise<void>;
  close(daemonSet: RawDaemonSet): Promise<void>;
}
