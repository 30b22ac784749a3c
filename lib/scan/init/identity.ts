import type { Node } from '../../coverage/model.ts';
import { labelValue } from '../../coverage/selectors.ts';

export interface ClusterIdentity {
  /** As the setting `cluster` allows it. Absent if nothing gives a name. */
  name?: string;
  /** Absent for a dump, and if the login may not read it. */
  uid?: string;
  /** Set for an EKS cluster, with its name as EKS spells it if that is known. */
  eks?: { name?: string };
}

const LONGEST_NAME = 40;

/** As `aws eks update-kubeconfig` and eksctl name a context. */
const EKS_CONTEXTS = [/^arn:[-a-z]+:eks:[-a-z0-9]+:\d+:cluster\/([-\w]+)$/, /@([-\w]+)\.[-a-z0-9]+\.eksctl\.io$/];

const asSetting = (name: string) =>
  name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .replace(/^[^a-z]+/, '')
    .slice(0, LONGEST_NAME)
    .replace(/-$/, '') || undefined;

/** A cluster does not know its own name, so it is taken from the kubeconfig's context or from eksctl's label. */
export function identityOf(nodes: readonly Node[], context: string | undefined): ClusterIdentity {
  const eksName = [
    ...EKS_CONTEXTS.map((pattern) => pattern.exec(context ?? '')?.[1]),
    ...nodes.map(({ labels }) => labelValue(labels, 'alpha.eksctl.io/cluster-name')),
  ].find(Boolean);
  const hasEksLabels = nodes.some(({ labels }) =>
    Object.keys(labels).some((key) => key.startsWith('eks.amazonaws.com/')),
  );
  return {
    name: asSetting(eksName ?? context?.split('@').at(-1) ?? ''),
    eks: eksName !== undefined || hasEksLabels ? { name: eksName } : undefined,
  };
}
