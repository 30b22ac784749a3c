import { addedTolerationsOf } from '../eligibility.ts';
import type { DaemonSet, Node, Pod } from '../model.ts';

/**
 * The pod that the controller would create for a node, as far as the template tells: a LimitRange, a RuntimeClass or a
 * webhook may add to it. `priority` stands in where the template names a class whose value is not known.
 */
export function podFromTemplate(daemonSet: DaemonSet, node: Node, priority = 0): Pod {
  const { namespace, name, uid, constraints, template } = daemonSet;
  return {
    namespace,
    name,
    uid: `${uid}@${node.name}`,
    createdAt: 0,
    owner: { apiVersion: 'apps/v1', kind: 'DaemonSet', name, uid },
    node: node.name,
    bound: false,
    priority: template.priority ?? priority,
    constraints: { ...constraints, tolerations: [...constraints.tolerations, ...addedTolerationsOf(constraints)] },
    demand: template.demand,
    phase: 'Pending',
  };
}
