// A dump does not say what its command left out. What is absent from it reads as absent from the cluster, so these
// checks hold it against the DaemonSets' own counts before anything is judged.

import type { ClusterView, DaemonSet, Pod } from '../../coverage/model.ts';
import { daemonSetIdOf, isTerminating } from '../../coverage/predicates.ts';
import { narrow, omissionsOf, someOf, type Reading, type Scope } from '../scope.ts';
import { BadDump } from './bad-dump.ts';
import type { ListSummary } from './collector.ts';

/** A stale controller can count this many pods that are gone. More than that, and most of them, is a gap in the dump. */
const PLAUSIBLE_GHOSTS = 2;
/** default, kube-node-lease, kube-public and kube-system */
const NAMESPACES_OF_ANY_CLUSTER = 4;
const LACK_OF_ROOM = /Insufficient|Too many pods|free ports/;

type PodsByOwner = ReadonlyMap<string | undefined, readonly Pod[]>;

const unique = (names: readonly string[]) => [...new Set(names)].sort();

function checkPages(lists: readonly ListSummary[]): void {
  const snapshots = Map.groupBy(lists, ({ kind, resourceVersion }) => JSON.stringify([kind, resourceVersion]));
  for (const pages of snapshots.values()) {
    const held = pages.reduce((sum, { items }) => sum + items, 0);
    const hasLast = pages.some(({ remaining }) => remaining === undefined);
    const short = pages.find(
      ({ items, remaining }) => remaining !== undefined && (!hasLast || items + remaining > held),
    );
    if (short) throw new BadDump(`it holds a page of a longer ${short.kind}, and not all of the others`);
  }
}

/** How many nodes the controller counts that the dump does not hold. */
function nodesLeftOut({ nodes, daemonSets }: ClusterView, podsOf: PodsByOwner): number {
  const present = new Set<string | undefined>(nodes.map(({ name }) => name));
  return daemonSets.reduce((most, { id, status }) => {
    const pods = podsOf.get(id)?.filter((pod) => pod.bound && !isTerminating(pod)) ?? [];
    const elsewhere = pods.filter(({ node }) => !present.has(node)).length;
    const countedElsewhere = Math.min(elsewhere, status.current - (pods.length - elsewhere));
    return Math.max(most, status.desired - nodes.length, countedElsewhere);
  }, 0);
}

function allowForNodes(reading: Reading, leftOut: number): void {
  const { view, omissions } = reading;
  // One node too few is also what a controller shows that has missed a deletion.
  if (leftOut === 1 && view.nodes.length > 1) {
    omissions.push("A DaemonSet's status counts one node that is not in the dump. It was taken to be deleted.");
  } else if (leftOut > 0) {
    const present = new Set(view.nodes.map(({ name }) => name));
    const pods = view.pods.filter(({ node }) => node === undefined || present.has(node));
    reading.view = { ...view, onlyNodes: [...present], pods };
    omissions.push(`Only the nodes in the dump were judged. A DaemonSet's status counts ${leftOut} more.`);
  }
}

function checkPods({ pods, daemonSets, onlyNodes }: ClusterView, podsOf: PodsByOwner): void {
  const counting = daemonSets.filter(({ status }) => status.current > 0);
  const refuse = (what: string, { id, status }: DaemonSet) =>
    new BadDump(`it holds ${what}, although the status of ${id} counts ${status.current}`);

  const namespaces = new Set(pods.map(({ namespace }) => namespace));
  for (const daemonSet of counting) {
    const { id, namespace, status } = daemonSet;
    const held = podsOf.get(id)?.length ?? 0;
    if (pods.length === 0) throw refuse('no Pods', daemonSet);
    if (!namespaces.has(namespace)) throw refuse(`no Pods of the namespace ${namespace}`, daemonSet);
    // With only some nodes in view, the others may account for the rest.
    if (!onlyNodes && status.current - held > Math.max(held, PLAUSIBLE_GHOSTS)) {
      throw refuse(`only ${held} of a DaemonSet's Pods`, daemonSet);
    }
  }
}

/** Deleting a DaemonSet deletes its pods at once, so a pod that lives on shows a DaemonSet that was left out. */
function allowForDaemonSets(reading: Reading, podsOf: PodsByOwner): void {
  const { view, subjects, omissions } = reading;
  const present = new Set(view.daemonSets.map(({ id }) => id));
  const leftOut = [...subjects].filter((id) => !present.has(id) && podsOf.get(id)?.some((pod) => !isTerminating(pod)));
  if (leftOut.length === 0) return;
  if (present.size === 0) throw new BadDump(`it holds no DaemonSets, although it holds Pods of ${someOf(leftOut)}`);
  reading.subjects = subjects.difference(new Set(leftOut));
  omissions.push(`Not judged, because the dump holds their pods but not the DaemonSets: ${someOf(leftOut)}.`);
}

function spansNamespaces(lists: readonly ListSummary[], namespaces: readonly string[]): boolean {
  const ofPods = lists.filter(({ podNamespaces, kind }) => podNamespaces.size > 0 || kind === 'PodList');
  if (ofPods.some((list) => list.podNamespaces.size > 1) || ofPods.length >= NAMESPACES_OF_ANY_CLUSTER) return true;
  return ofPods.length === 0 && namespaces.length !== 1;
}

function allowForNamespaces(reading: Reading, lists: readonly ListSummary[], scope: Scope): void {
  const { view, omissions } = reading;
  const namespaces = unique(view.pods.map(({ namespace }) => namespace));
  if (namespaces.length === 0 || spansNamespaces(lists, namespaces)) return;
  // A small cluster can have all its pods in one namespace. It takes a further sign to conclude that some are missing.
  const isPartial =
    namespaces.length > 1 ||
    scope.namespace !== undefined ||
    view.pods.some(({ scheduled }) => LACK_OF_ROOM.test(scheduled?.message ?? ''));
  if (isPartial) reading.view = { ...view, onlyNamespaces: namespaces };
  omissions.push(`The dump has pods only in ${someOf(namespaces)}. No other namespace was judged.`);
}

/** Refuses a dump whose gaps would turn into false findings, and allows for those that only limit what can be said. */
export function assess(whole: ClusterView, lists: readonly ListSummary[], scope: Scope): Reading {
  checkPages(lists);
  if (whole.nodes.length === 0) throw new BadDump('it holds no Nodes');
  if (narrow(whole, {}).subjects.size === 0) throw new BadDump('it holds no DaemonSets');

  const reading = narrow(whole, scope);
  const podsOf = Map.groupBy(whole.pods, daemonSetIdOf);
  allowForDaemonSets(reading, podsOf);
  allowForNodes(reading, nodesLeftOut(whole, podsOf));
  checkPods({ ...reading.view, pods: whole.pods }, podsOf);
  allowForNamespaces(reading, lists, scope);
  reading.omissions.push(...omissionsOf(reading.view, 'are not in the dump'));
  return reading;
}
