import type { DaemonSet, Node, NodeConstraints, Taint, Toleration } from './model.ts';
import { labelValue, matchesTerm } from './selectors.ts';
import { untolerated } from './taints.ts';

export type Mismatch =
  { kind: 'node-name'; wanted: string } | { kind: 'node-selector'; key: string; wanted: string } | { kind: 'affinity' };

export type Eligibility =
  | { kind: 'eligible' }
  | { kind: 'unselected'; mismatch: Mismatch }
  /** `evicts`: a pod that is already there must go. Otherwise it may stay, but will not be replaced. */
  | { kind: 'tainted'; taints: readonly Taint[]; evicts: boolean };

const automatic = (name: string, effect: string): Toleration => ({
  key: `node.kubernetes.io/${name}`,
  operator: 'Exists',
  value: '',
  effect,
});

// The NoSchedule taints not-ready and unreachable are not tolerated, so a dead node drops out of a DaemonSet's status.
const ADDED_TO_EVERY_POD = [
  automatic('not-ready', 'NoExecute'),
  automatic('unreachable', 'NoExecute'),
  automatic('disk-pressure', 'NoSchedule'),
  automatic('memory-pressure', 'NoSchedule'),
  automatic('pid-pressure', 'NoSchedule'),
  automatic('unschedulable', 'NoSchedule'),
];
const ADDED_ON_HOST_NETWORK = [...ADDED_TO_EVERY_POD, automatic('network-unavailable', 'NoSchedule')];

/** The tolerations that the controller adds to those of the template. */
export const addedTolerationsOf = ({ hostNetwork }: NodeConstraints): readonly Toleration[] =>
  hostNetwork ? ADDED_ON_HOST_NETWORK : ADDED_TO_EVERY_POD;

export const unmetSelectors = ({ nodeSelector }: NodeConstraints, { labels }: Node): [string, string][] =>
  Object.entries(nodeSelector).filter(([key, wanted]) => labelValue(labels, key) !== wanted);

export function mismatchOf(constraints: NodeConstraints, node: Node): Mismatch | undefined {
  const { nodeName, nodeSelector, affinity } = constraints;
  if (nodeName !== undefined && nodeName !== node.name) return { kind: 'node-name', wanted: nodeName };
  // A scan asks this several times for each placement, so it builds no list.
  for (const key in nodeSelector) {
    const wanted = nodeSelector[key] ?? '';
    if (labelValue(node.labels, key) !== wanted) return { kind: 'node-selector', key, wanted };
  }
  return affinity && !affinity.some((term) => matchesTerm(node, term)) ? { kind: 'affinity' } : undefined;
}

const ELIGIBLE: Eligibility = { kind: 'eligible' };

/** The DaemonSet controller's own decision. Conditions, capacity and ports play no part in it. */
export function eligibilityOf({ constraints }: DaemonSet, node: Node): Eligibility {
  const mismatch = mismatchOf(constraints, node);
  if (mismatch) return { kind: 'unselected', mismatch };
  if (node.taints.length === 0) return ELIGIBLE;

  const taints = untolerated(untolerated(node.taints, constraints.tolerations), addedTolerationsOf(constraints));
  if (taints.length === 0) return ELIGIBLE;
  return { kind: 'tainted', taints, evicts: taints.some(({ effect }) => effect === 'NoExecute') };
}
