import type { Fleet } from '../fleet.ts';
import type { Node, Pod } from '../model.ts';
import { isFinished } from '../predicates.ts';
import { labelValue } from '../selectors.ts';
import type { Aversion } from './demand.ts';

export interface AversePod {
  pod: Pod;
  aversion: Aversion;
}

/** The other pods that bear on whether one more fits a node. */
export interface Neighbours {
  /** Bound to the node or nominated for it. A terminating pod keeps its share until it has ended. */
  pods: readonly Pod[];
  /** Pods, here or elsewhere, whose anti-affinity reaches this node. */
  averse: readonly AversePod[];
  /** False when the pods of some namespaces are not in view. */
  complete: boolean;
}

interface Index {
  byNode: Map<string | undefined, Pod[]>;
  /** By topology key, then by its value on the pod's node. */
  averse: Map<string, Map<string | undefined, AversePod[]>>;
}

const seatOf = (pod: Pod) => (pod.bound ? pod.node : pod.nominatedNode);

function indexOf(fleet: Fleet): Index {
  const seated = fleet.view.pods.filter((pod) => seatOf(pod) !== undefined && !isFinished(pod));
  const averse = seated.flatMap((pod) => pod.demand.aversions.map((aversion) => ({ pod, aversion })));
  const domainOf = ({ pod, aversion }: AversePod) =>
    labelValue(fleet.node(seatOf(pod) ?? '')?.labels ?? {}, aversion.topologyKey);
  const byKey = Map.groupBy(averse, ({ aversion }) => aversion.topologyKey);
  return {
    byNode: Map.groupBy(seated, seatOf),
    averse: new Map(Array.from(byKey, ([key, pods]) => [key, Map.groupBy(pods, domainOf)])),
  };
}

// Built on first use: a sweep in which every daemon pod is bound never pays for it.
const indexes = new WeakMap<Fleet, Index>();

/** A view of only some nodes cannot show the anti-affinity of pods on the others. */
export function neighboursOn(node: Node, fleet: Fleet): Neighbours {
  const index = indexes.get(fleet) ?? indexOf(fleet);
  indexes.set(fleet, index);
  return {
    pods: index.byNode.get(node.name) ?? [],
    averse: [...index.averse].flatMap(([key, domains]) => {
      const domain = labelValue(node.labels, key);
      return domain === undefined ? [] : (domains.get(domain) ?? []);
    }),
    complete: fleet.view.onlyNamespaces === undefined,
  };
}
