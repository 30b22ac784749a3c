import { Fleet } from '../coverage/fleet.ts';
import type {
  ClusterView,
  CreateEvent,
  CsiNode,
  DaemonSet,
  Lift,
  Node,
  Pod,
  PodEvent,
  Revision,
} from '../coverage/model.ts';
import { isFinished } from '../coverage/predicates.ts';
import { isStorageDriver } from '../coverage/roles.ts';
import type { Compact } from './answer.ts';
import type { KubernetesApi, Query } from './api.ts';
import { REVISION_LABEL } from './compact/common.ts';
import { compactDaemonSet, compactRevision } from './compact/daemonset.ts';
import { compactCreateEvent, compactEvent, eventsByKind, type KeptEvent } from './compact/event.ts';
import { compactCsiNode, compactNode } from './compact/node.ts';
import { compactPod } from './compact/pod.ts';
import { hasStatus } from './errors.ts';
import { readFaultyLifts, readLifts } from './lifts.ts';
import { paths } from './paths.ts';
import { allPodsToExplain, readPodEvents } from './pod-events.ts';
import { csiNodeList, type CsiNodeFields } from './protobuf/csi-node.ts';
import type { ListSchema } from './protobuf/list.ts';
import { nodeList, type NodeFields } from './protobuf/node.ts';
import { podList } from './protobuf/pod.ts';

/** Each read is whole or it throws: half a list would look like missing pods. */
export interface ClusterReader {
  readFleet(): Promise<ClusterView>;
  /** `comparing`: the DaemonSets for whose sake all other Nodes are read too, if their work cannot be judged without. */
  readNodes(names: readonly string[], comparing?: readonly string[]): Promise<ClusterView>;
}

export interface DaemonSetReader {
  /** All nodes, with no pods but those of these DaemonSets' revisions. */
  readDaemonSets(ids: readonly string[]): Promise<ClusterView>;
}

export interface LiveOptions {
  /** Reads only the DaemonSets of this namespace. */
  namespace?: string;
  /** Beside `namespace`: reads no pod of another, although those take up room on the nodes. */
  onlyOwnPods?: boolean;
  /** Saves a request for each read, where no startup taint is lifted. */
  withoutLifts?: boolean;
  onProgress?: (objects: number) => void;
}

/** Beyond this, one list costs less than a request for each node. */
const MOST_SINGLE_READS = 20;

function hasEmptyPlacement(view: ClusterView): boolean {
  const fleet = new Fleet(view);
  return view.daemonSets.some(({ id }) =>
    fleet.placementsOf(id).some(({ eligibility, pods }) => eligibility?.kind === 'eligible' && pods.length === 0),
  );
}

function isInDoubt(view: ClusterView, daemonSetIds: readonly string[]): boolean {
  const fleet = new Fleet(view);
  return daemonSetIds.some((id) => fleet.placementsOf(id).some(({ doubt }) => doubt));
}

export async function ifAllowed<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await read;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

export const OF_DAEMONSETS = { fieldSelector: 'involvedObject.kind=DaemonSet' };

/** Nothing, if the login may not list Events. */
export const readCreateEvents = (
  api: Pick<KubernetesApi, 'list'>,
  namespace?: string,
): Promise<CreateEvent[] | undefined> =>
  ifAllowed(api.list(paths.events(namespace), OF_DAEMONSETS, compactCreateEvent));

export class LiveCluster implements ClusterReader, DaemonSetReader {
  readonly #api: KubernetesApi;
  readonly #options: LiveOptions;
  #objectsRead = 0;

  constructor(api: KubernetesApi, options: LiveOptions = {}) {
    this.#api = api;
    this.#options = options;
  }

  async readFleet(): Promise<ClusterView> {
    // Pods come last, so that a node or DaemonSet that appears meanwhile is not seen without them.
    const [nodes, daemonSets] = await Promise.all([this.#allNodes(), this.#daemonSets()]);
    const [pods, events, revisions, csiNodes, lifts] = await Promise.all([
      this.#widest((namespace) => this.#pods(namespace)),
      this.#daemonSetEvents(),
      this.#revisions(),
      this.#csiNodes(daemonSets),
      this.#lifts(),
    ]);
    const view = { nodes, csiNodes, daemonSets, ...pods, ...eventsByKind(events), revisions, lifts };
    return { ...view, podEvents: await this.#podEvents(view, { inBulk: true }) };
  }

  async readNodes(names: readonly string[], comparing: readonly string[] = []): Promise<ClusterView> {
    const [nodes, daemonSets] = await Promise.all([this.#nodes(names), this.#daemonSets()]);
    const [pods, csiNodes, lifts] = await Promise.all([
      this.#widest((namespace) => this.#podsFor(names, namespace)),
      this.#csiNodes(daemonSets, names),
      this.#lifts(nodes),
    ]);
    const view = { onlyNodes: names, nodes, csiNodes, daemonSets, ...pods };
    const hasFailedPod = view.pods.some((pod) => pod.problem && isFinished(pod));
    const [events, podEvents, others] = await Promise.all([
      hasFailedPod || hasEmptyPlacement(view) ? this.#daemonSetEvents() : [],
      this.#podEvents(view, { inBulk: false }),
      isInDoubt(view, comparing) ? this.#nodesToCompare(daemonSets) : {},
    ]);
    return { ...view, ...others, ...eventsByKind(events), podEvents, lifts };
  }

  async readDaemonSets(ids: readonly string[]): Promise<ClusterView> {
    const [nodes, all, allRevisions] = await Promise.all([this.#allNodes(), this.#daemonSets(), this.#revisions()]);
    const daemonSets = all.filter(({ id }) => ids.includes(id));
    const revisionsOf = ({ uid }: DaemonSet) => allRevisions?.filter(({ daemonSetUid }) => daemonSetUid === uid) ?? [];
    const pods = await Promise.all(daemonSets.map((each) => this.#podsOf(revisionsOf(each), each.namespace)));
    const view = { nodes, daemonSets, revisions: daemonSets.flatMap(revisionsOf), pods: pods.flat() };
    return { ...view, podEvents: await this.#podEvents(view, { inBulk: true }) };
  }

  /** Just enough to tell whether the DaemonSets of some namespaces have their pods, drivers and devices on some nodes. */
  async readPlacements(namespaces: readonly string[], names: readonly string[]): Promise<ClusterView> {
    const isFew = names.length * namespaces.length <= MOST_SINGLE_READS;
    const inEach = async <Kept>(read: (namespace: string) => Promise<Kept[]>) =>
      (await Promise.all(namespaces.map(read))).flat();
    const [nodes, daemonSets] = await Promise.all([
      isFew ? this.#nodes(names) : this.#allNodes(),
      inEach((namespace) => this.#daemonSets(namespace)),
    ]);
    const pods = await inEach((namespace) => (isFew ? this.#podsFor(names, namespace) : this.#pods(namespace)));
    const csiNodes = await this.#csiNodes(daemonSets, isFew ? names : undefined);
    return { onlyNodes: names, onlyNamespaces: namespaces, nodes, csiNodes, daemonSets, pods };
  }

  #allNodes(): Promise<Node[]> {
    return this.#list(paths.nodes(), {}, compactNode, nodeList);
  }

  async #nodes(names: readonly string[]): Promise<Node[]> {
    const found = await Promise.all(names.map((name) => this.#api.find<NodeFields>(paths.node(name))));
    return found.flatMap((node) => (node ? compactNode(node) : []));
  }

  /** Nothing where there is no storage driver to judge, or the login may not read them. */
  async #csiNodes(daemonSets: readonly DaemonSet[], names?: readonly string[]): Promise<CsiNode[] | undefined> {
    if (!daemonSets.some(isStorageDriver)) return undefined;
    if (!names) return ifAllowed(this.#list(paths.csiNodes(), {}, compactCsiNode, csiNodeList));
    const found = await ifAllowed(Promise.all(names.map((name) => this.#api.find<CsiNodeFields>(paths.csiNode(name)))));
    return found?.flatMap((csiNode) => (csiNode ? compactCsiNode(csiNode) : []));
  }

  async #nodesToCompare(daemonSets: readonly DaemonSet[]): Promise<Pick<ClusterView, 'allNodes' | 'csiNodes'>> {
    const [allNodes, csiNodes] = await Promise.all([this.#allNodes(), this.#csiNodes(daemonSets)]);
    return { allNodes, ...(csiNodes && { csiNodes }) };
  }

  #daemonSets(namespace = this.#options.namespace): Promise<DaemonSet[]> {
    return this.#list(paths.daemonSets(namespace), {}, compactDaemonSet);
  }

  /** Pods of every namespace take up room on a node, so they are read wherever that is allowed. */
  async #widest(read: (namespace?: string) => Promise<Pod[]>): Promise<Pick<ClusterView, 'pods' | 'onlyNamespaces'>> {
    const { namespace, onlyOwnPods } = this.#options;
    if (namespace === undefined) return { pods: await read() };
    const pods = onlyOwnPods ? undefined : await ifAllowed(read());
    return pods ? { pods } : { pods: await read(namespace), onlyNamespaces: [namespace] };
  }

  async #podsFor(names: readonly string[], namespace?: string): Promise<Pod[]> {
    // Unbound pods come first: one that is bound between the two reads is then seen twice, rather than never.
    const unbound = await this.#pods(namespace, 'spec.nodeName=');
    const bound = await Promise.all(names.map((name) => this.#pods(namespace, `spec.nodeName=${name}`)));
    return [...new Map([...unbound, ...bound.flat()].map((pod) => [pod.uid, pod])).values()];
  }

  #pods(namespace?: string, fieldSelector?: string): Promise<Pod[]> {
    return this.#list(paths.pods(namespace), { fieldSelector }, compactPod, podList);
  }

  async #podsOf(revisions: readonly Revision[], namespace: string): Promise<Pod[]> {
    if (revisions.length === 0) return [];
    const labelSelector = `${REVISION_LABEL} in (${revisions.map(({ hash }) => hash).join()})`;
    return this.#list(paths.pods(namespace), { labelSelector }, compactPod, podList);
  }

  #daemonSetEvents(): Promise<KeptEvent[] | undefined> {
    return ifAllowed(this.#list(paths.events(this.#options.namespace), OF_DAEMONSETS, compactEvent));
  }

  #podEvents(view: ClusterView, options: { inBulk: boolean }): Promise<PodEvent[] | undefined> {
    return ifAllowed(readPodEvents(this.#api, allPodsToExplain(view, this.#api.clock.now()), options));
  }

  async #lifts(nodes?: readonly Node[]): Promise<Lift[] | undefined> {
    if (this.#options.withoutLifts) return undefined;
    return ifAllowed(nodes ? readFaultyLifts(this.#api, nodes) : readLifts(this.#api));
  }

  #revisions(): Promise<Revision[] | undefined> {
    const query = { labelSelector: REVISION_LABEL };
    return ifAllowed(this.#list(paths.revisions(this.#options.namespace), query, compactRevision));
  }

  #list<Item, Kept>(
    path: string,
    query: Query,
    compact: Compact<Item, Kept>,
    schema?: ListSchema<Item>,
  ): Promise<Kept[]> {
    const counted = (item: Item) => {
      this.#options.onProgress?.(++this.#objectsRead);
      return compact(item);
    };
    return this.#api.list(path, query, counted, { schema });
  }
}
