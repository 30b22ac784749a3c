import { someOf } from '../base/wording.ts';
import { matchesSelector } from '../coverage/label-selector.ts';
import type { ClusterView, Pod, Requirement } from '../coverage/model.ts';
import { daemonSetIdOf } from '../coverage/predicates.ts';

/** Which DaemonSets were asked about. */
export interface Scope {
  namespace?: string;
  selector?: readonly Requirement[];
}

/** A view narrowed to a scope, with sentences on what it lacks. */
export interface ScopedView {
  view: ClusterView & Required<Pick<ClusterView, 'onlyDaemonSets'>>;
  omissions: string[];
  /** All that were read, those outside the scope too. */
  knownDaemonSets: string[];
}

export const isNarrowed = ({ namespace, selector = [] }: Scope): boolean =>
  namespace !== undefined || selector.length > 0;

export function narrow(whole: ClusterView, { namespace, selector = [] }: Scope): ScopedView {
  const isInside = (object: { namespace: string }) => namespace === undefined || object.namespace === namespace;
  const daemonSets = whole.daemonSets.filter((each) => isInside(each) && matchesSelector(each.labels, selector));
  const subjects = new Set(daemonSets.map(({ id }) => id));
  // A deleted DaemonSet is known by its pods alone, and has no labels left for a selector to match.
  for (const pod of selector.length === 0 ? whole.pods : []) {
    const id = daemonSetIdOf(pod);
    if (id !== undefined && isInside(pod)) subjects.add(id);
  }
  const knownDaemonSets = whole.daemonSets.map(({ id }) => id);
  const asked = namespace === undefined ? undefined : [namespace];
  const wholeNamespaces = selector.length > 0 ? [] : asked;
  return {
    view: { ...whole, daemonSets, onlyDaemonSets: [...subjects], wholeNamespaces },
    omissions: [],
    knownDaemonSets,
  };
}

/** Other API groups, such as OpenKruise's, have a kind named DaemonSet, with rules of its own. */
function foreignDaemonSetsAmong(pods: readonly Pod[]): string[] {
  const foreign = pods.filter((pod) => pod.owner?.kind === 'DaemonSet' && daemonSetIdOf(pod) === undefined);
  return [...Map.groupBy(foreign, ({ owner }) => owner?.apiVersion)].map(([apiVersion = '', own]) => {
    const names = new Set(own.map(({ namespace, owner }) => `${namespace}/${owner?.name ?? ''}`));
    return `Pods of DaemonSets of the API ${apiVersion} were not judged: ${someOf([...names])}.`;
  });
}

/** `why` completes a sentence such as "Events …". */
export function omissionsOf({ pods, createEvents, revisions, onlyNamespaces }: ClusterView, why: string): string[] {
  return [
    onlyNamespaces && `Pods outside ${someOf(onlyNamespaces)} ${why}, so the room left on each node is unknown.`,
    !createEvents &&
      `Events ${why}, so a refused pod cannot be told from one that was never created, nor a pod that the kubelet keeps rejecting from one that has just started. A node that was opened at its startup deadline is not reported as such.`,
    !revisions && `ControllerRevisions ${why}, so a stalled rollout or a dropped toleration may go unnoticed.`,
    ...foreignDaemonSetsAmong(pods),
  ].filter((sentence) => typeof sentence === 'string');
}
