import { isDeepStrictEqual } from 'node:util';
import type { NodeConstraints, Pod } from '../coverage/model.ts';
import { compactPod } from './compact/pod.ts';
import type { RawPod } from './raw.ts';

const reuse = <Part>(part: Part, earlier: Part): Part => (isDeepStrictEqual(part, earlier) ? earlier : part);

/**
 * A `compactPod` for one read of many pods. Those of one controller are nearly alike, and daemon pods of one node have
 * the same affinity, so they share those parts instead of holding a copy each.
 */
export function sharingCompactor(): (raw: RawPod) => Pod {
  const siblings = new Map<string | undefined, Pod>();
  const affinities = new Map<string, NodeConstraints['affinity']>();

  function shared(affinity: NodeConstraints['affinity']) {
    if (!affinity) return undefined;
    const key = JSON.stringify(affinity);
    if (!affinities.has(key)) affinities.set(key, affinity);
    return affinities.get(key);
  }

  return (raw) => {
    const pod = compactPod(raw);
    const { constraints } = pod;
    const sibling = siblings.get(pod.owner?.uid) ?? pod;
    siblings.set(pod.owner?.uid, pod);
    pod.namespace = reuse(pod.namespace, sibling.namespace);
    pod.owner = reuse(pod.owner, sibling.owner);
    pod.demand = reuse(pod.demand, sibling.demand);
    pod.finalizers = reuse(pod.finalizers, sibling.finalizers);
    constraints.tolerations = reuse(constraints.tolerations, sibling.constraints.tolerations);
    constraints.nodeSelector = reuse(constraints.nodeSelector, sibling.constraints.nodeSelector);
    constraints.affinity = shared(constraints.affinity);
    return pod;
  };
}
