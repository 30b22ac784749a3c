import { HOUR_MS, MINUTE_MS } from '../base/time.ts';
import type { ClusterView, PodEvent } from '../coverage/model.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { REVISION_LABEL } from '../kubernetes/compact/common.ts';
import { compactDaemonSet, compactRevision } from '../kubernetes/compact/daemonset.ts';
import { compactEvent, eventsByKind } from '../kubernetes/compact/event.ts';
import { compactCsiNode, compactNode } from '../kubernetes/compact/node.ts';
import { compactPod } from '../kubernetes/compact/pod.ts';
import { LIFT_EVENTS } from '../kubernetes/lifts.ts';
import { paths } from '../kubernetes/paths.ts';
import { allPodsToExplain, readPodEvents } from '../kubernetes/pod-events.ts';
import { csiNodeList } from '../kubernetes/protobuf/csi-node.ts';
import { nodeList } from '../kubernetes/protobuf/node.ts';
import { podList } from '../kubernetes/protobuf/pod.ts';
import { ifAllowed, OF_DAEMONSETS } from '../kubernetes/reader.ts';
import { Mirror, type Identified, type Source } from '../kubernetes/watch/mirror.ts';
import { PodShelf } from '../kubernetes/watch/shelf.ts';

export type Sight =
  | { kind: 'listing' }
  | { kind: 'failed'; error: unknown }
  /** `unwatched` names the resources that the login may only list. `heardAt` is by this machine's clock. */
  | { kind: 'whole'; unwatched: string[]; heardAt: number };

type AnyMirror = Omit<Mirror<Identified, unknown>, 'values' | 'where'>;

/** A watch can lose an event without an error, and only a list makes up for that. */
const RELIST_AFTER_MS = HOUR_MS;
/** A watcher retries with the login that it has. After this, the kubeconfig is read again, for one that was renewed. */
const RECONNECT_AFTER_MS = MINUTE_MS;
/** Events have no index, and on a cluster that scales, some daemon pod is starting at every scan. */
const POD_EVENTS_KEPT_MS = MINUTE_MS / 2;

function mirrorsOf(namespace: string | undefined, onChange: (node?: string) => void) {
  const mirror = <Item extends Identified, Kept>(source: Source<Item, Kept>) => new Mirror(source, onChange);
  return {
    nodes: mirror({ path: paths.nodes(), schema: nodeList, compact: compactNode, nodeOf: ({ name }) => name }),
    csiNodes: mirror({ path: paths.csiNodes(), schema: csiNodeList, compact: compactCsiNode, isOptional: true }),
    daemonSets: mirror({ path: paths.daemonSets(namespace), compact: compactDaemonSet }),
    // Pods of every namespace take up room on a node, so they are read wherever that is allowed.
    pods: mirror({
      path: paths.pods(),
      narrowerPath: namespace === undefined ? undefined : paths.pods(namespace),
      schema: podList,
      compact: compactPod,
      nodeOf: ({ node }) => node,
      shelf: new PodShelf(),
    }),
    events: mirror({ path: paths.events(namespace), query: OF_DAEMONSETS, compact: compactEvent, isOptional: true }),
    lifts: mirror({ ...LIFT_EVENTS, isOptional: true }),
    revisions: mirror({
      path: paths.revisions(namespace),
      query: { labelSelector: REVISION_LABEL },
      compact: compactRevision,
      isOptional: true,
    }),
  };
}

function needsList({ state, listedAt }: AnyMirror): boolean {
  if (state.kind === 'failed') return Date.now() - state.since >= RECONNECT_AFTER_MS;
  return state.kind === 'watching' ? Date.now() - listedAt >= RELIST_AFTER_MS : state.kind !== 'listing';
}

const valuesIfAllowed = <Item extends Identified, Kept>(mirror: Mirror<Item, Kept>) =>
  mirror.state.kind === 'forbidden' ? undefined : mirror.values();

/** What `LiveCluster.readFleet` reads, kept current by watches. Nothing that changes a cluster may rest on it. */
export class WatchedCluster {
  readonly #connect: () => Promise<KubernetesApi>;
  readonly #namespace: string | undefined;
  readonly #mirrors: ReturnType<typeof mirrorsOf>;
  #api: KubernetesApi;
  #changes = 0;
  readonly #changedNodes = new Set<string>();
  #podEvents: { readAt: number; events: PodEvent[] | undefined } | undefined;

  constructor(api: KubernetesApi, reconnect: () => Promise<KubernetesApi>, namespace?: string) {
    this.#api = api;
    this.#connect = reconnect;
    this.#namespace = namespace;
    this.#mirrors = mirrorsOf(namespace, (node) => {
      this.#changes++;
      if (node !== undefined) this.#changedNodes.add(node);
    });
  }

  get api(): KubernetesApi {
    return this.#api;
  }

  /** Grows with every change to the view, or to how it is read. */
  get changes(): number {
    return this.#changes;
  }

  sight(): Sight {
    const readable = this.#all().filter(({ state }) => state.kind !== 'forbidden');
    for (const { state } of readable) if (state.kind === 'failed') return { kind: 'failed', error: state.error };
    if (readable.some(({ state }) => state.kind === 'unread' || state.kind === 'listing')) return { kind: 'listing' };
    return {
      kind: 'whole',
      unwatched: [...new Set(readable.filter(({ state }) => state.kind === 'listed').map(({ resource }) => resource))],
      heardAt: Math.min(...readable.map(({ heardAt }) => heardAt)),
    };
  }

  /** Lists whatever no watch keeps current, and whatever has not been listed for an hour. */
  async refresh(): Promise<void> {
    const due = this.#all().filter(needsList);
    if (due.length === 0) return;
    if (due.some(({ state }) => state.kind === 'failed')) this.#api = await this.#connect();
    // Pods come last, so that a node or DaemonSet that appears meanwhile is not seen without them.
    const { pods } = this.#mirrors;
    await Promise.all(due.filter((mirror) => mirror !== pods).map((mirror) => mirror.relist(this.#api)));
    if (due.includes(pods)) await pods.relist(this.#api);
  }

  /** Only while the sight is whole. */
  async view(): Promise<ClusterView> {
    const { nodes, csiNodes, daemonSets, pods, events, lifts, revisions } = this.#mirrors;
    this.#changedNodes.clear();
    const view = {
      nodes: nodes.values(),
      csiNodes: valuesIfAllowed(csiNodes),
      daemonSets: daemonSets.values(),
      pods: pods.values(),
      onlyNamespaces: pods.isNarrowed && this.#namespace !== undefined ? [this.#namespace] : undefined,
      ...eventsByKind(valuesIfAllowed(events)),
      lifts: valuesIfAllowed(lifts),
      revisions: valuesIfAllowed(revisions),
    };
    return { ...view, podEvents: await this.#podEventsFor(view) };
  }

  /** The nodes that have changed, or whose pods have, since the last `view`. */
  changedNodes(): ClusterView & { onlyNodes: string[] } {
    const { nodes, daemonSets, pods } = this.#mirrors;
    const names = this.#changedNodes;
    return {
      onlyNodes: [...names],
      nodes: nodes.where(({ name }) => names.has(name)),
      daemonSets: daemonSets.values(),
      pods: pods.where(({ node = '' }) => names.has(node)),
    };
  }

  stop(): void {
    for (const mirror of this.#all()) mirror.stop();
  }

  #all(): AnyMirror[] {
    return Object.values(this.#mirrors);
  }

  /** These are listed, since a watch would bring the Events of every workload, and a healthy cluster needs none. */
  async #podEventsFor(view: ClusterView): Promise<PodEvent[] | undefined> {
    const failing = allPodsToExplain(view, this.#api.clock.now());
    if (failing.length === 0) return [];
    const readAt = Date.now();
    if (!this.#podEvents || readAt - this.#podEvents.readAt >= POD_EVENTS_KEPT_MS) {
      this.#podEvents = { readAt, events: await ifAllowed(readPodEvents(this.#api, failing, { inBulk: true })) };
    }
    return this.#podEvents.events;
  }
}
