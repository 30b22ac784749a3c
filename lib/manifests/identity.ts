import { names, NAMESPACE } from '../config/names.ts';
import type { Settings } from '../config/settings.ts';
import type { Permission } from '../remedies/access.ts';

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels: Record<string, string>; annotations?: Record<string, string> };
  [field: string]: unknown;
}

export const OUR_LABELS = { 'app.kubernetes.io/part-of': 'everynode' };

const RBAC = 'rbac.authorization.k8s.io';

export type Subject =
  { kind: 'ServiceAccount'; name: string; namespace: string } | { kind: 'Group'; name: string; apiGroup: string };

/** Whom the API server sees when one of our accounts calls. On EKS the functions come as IAM roles, in a group each. */
export const subjectOf = ({ eks }: Settings, account: string): Subject =>
  eks && (account === 'evaluate' || account === 'remediate')
    ? { kind: 'Group', name: names.group(account), apiGroup: RBAC }
    : { kind: 'ServiceAccount', name: account, namespace: NAMESPACE };

export const serviceAccount = (name: string): Manifest => ({
  apiVersion: 'v1',
  kind: 'ServiceAccount',
  metadata: { name, namespace: NAMESPACE, labels: OUR_LABELS },
  automountServiceAccountToken: false,
});

/** A role and its binding to one of our accounts: in one namespace if that is given, otherwise cluster-wide. */
export function grant(account: string, subject: Subject, rules: readonly Permission[], namespace?: string): Manifest[] {
  const kind = namespace === undefined ? 'ClusterRole' : 'Role';
  const metadata = { name: `everynode-${account}`, ...(namespace && { namespace }), labels: OUR_LABELS };
  return [
    { apiVersion: `${RBAC}/v1`, kind, metadata, rules },
    {
      apiVersion: `${RBAC}/v1`,
      kind: `${kind}Binding`,
      metadata,
      roleRef: { apiGroup: RBAC, kind, name: metadata.name },
      subjects: [subject],
    },
  ];
}
