import type { DaemonSet, Node } from './model.ts';
import type { Diagnosis, Severity } from './rule.ts';
import type { CauseName, RuleName } from './rules/index.ts';

export type { Severity };

/** A diagnosis and its subject. It becomes a finding once it has outlasted its grace period. */
export interface Fault extends Diagnosis<CauseName> {
  id: string;
  rule: RuleName;
  severity: Severity;
  graceMs: number;
  daemonSetId?: string;
  nodeName?: string;
  daemonSet?: DaemonSet;
  node?: Node;
  pool?: string;
  /** The ID of the fault that probably causes this one. */
  causedBy?: string;
  /** It waits for another daemon or a lost peer. That one's fault may be too young for `causedBy` to name. */
  waitsForAnother?: boolean;
  /** Its probe fails for want of a lost node, so nothing is wrong with its own. */
  missesLostPeer?: boolean;
  /** Its pod is of the current revision, which serves nowhere and is taken to be the cause. */
  isOfBadRevision?: boolean;
  /** Set where such a pod is only not Ready, and should have been by now. */
  failedStart?: FailedStart;
}

export interface FailedStart {
  at: number;
  /** A line of evidence. */
  because: string;
  /** Only the time that it has taken speaks against the pod. */
  mayBeSlow?: boolean;
}

export const placementId = (daemonSetId: string, nodeName: string): string => `${daemonSetId}@${nodeName}`;
export const daemonSetFaultId = (daemonSetId: string, rule: string): string => `${daemonSetId}:${rule}`;
export const nodeFaultId = (rule: string, nodeName: string): string => `${rule}@${nodeName}`;

/** Kubernetes allows no `@` in a name, so the node of a finding can be read from its ID. */
export const nodeInId = (id: string): string | undefined => id.split('@')[1];
/** Of a placement's ID. */
export const daemonSetInId = (id: string): string => id.replace(/@.*/, '');

export const isSettling = ({ since, graceMs }: Pick<Fault, 'since' | 'graceMs'>, now: number): boolean =>
  now < since + graceMs;

/** Changes when a name passes to another DaemonSet or machine, or the machine boots again. */
export const incarnationOf = ({ daemonSet, node }: Fault): string =>
  [daemonSet?.uid, node?.uid, node?.providerId, node?.bootId].join(' ');
