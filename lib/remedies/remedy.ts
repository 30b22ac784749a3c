import type { Fault } from '../coverage/fault.ts';
import type { Fleet } from '../coverage/fleet.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';

export interface Permission {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

/** All that a remedy's own ServiceAccount may do. The manifests are generated from it. */
export interface Access {
  permissions: Permission[];
}

/** What a fresh look at the cluster found. */
export interface Situation {
  fault: Fault;
  fleet: Fleet;
  now: number;
}

/** One exact change, worked out but not made. */
export interface Plan {
  kind: 'plan';
  change: string;
  apply(api: KubernetesApi): Promise<void>;
}

/** Why a remedy cannot help in this case. */
export interface Objection {
  kind: 'objection';
  because: string;
}

export const objection = (because: string): Objection => ({ kind: 'objection', because });

export interface Remedy {
  name: string;
  summary: string;
  access: Access;
  treats(fault: Pick<Fault, 'rule' | 'cause'>): boolean;
  plan(situation: Situation): Plan | Objection;
}
