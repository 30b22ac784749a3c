import type { Degradation, Doubt, JobCheck } from './degradation/degradation.ts';
import { jobChecksOf, runChecks } from './degradation/index.ts';
import { eligibilityOf, type Eligibility } from './eligibility.ts';
import type {
  ClusterView,
  CreateEvent,
  DaemonSet,
  FailedPodEvent,
  Lift,
  Node,
  Pod,
  PodEvent,
  Requirement,
  Revision,
} from './model.ts';
import { NO_PODS, PodIndex } from './pod-index.ts';
import { isLost, isRuntimeDown, isServing } from './predicates.ts';
import { meets } from './selectors.ts';

/** One DaemonSet, by name, on one node. Either of the two may be gone while pods remain. */
export interface Placement {
  daemonSetId: string;
  nodeName: string;
  daemonSet?: DaemonSet;
  node?: Node;
  eligibility?: Eligibility;
  /** The pods that this DaemonSet owns. */
  pods: readonly Pod[];
  /** The pods of an earlier DaemonSet of the same name. */
  leftovers: readonly Pod[];
  /** Set if a pod is Ready, and does not do its job. */
  degradation?: Degradation;
  /** Set if a view of only some nodes cannot tell that. */
  doubt?: Doubt;
}

const ownAmong = (pods: readonly Pod[], daemonSet: DaemonSet | undefined) =>
  pods.filter(({ owner }) => owner?.uid === daemonSet?.uid);

/** They are rare, and a new list for every placement would be much of the garbage of judging a large fleet. */
function leftoversAmong(pods: readonly Pod[], daemonSet: DaemonSet | undefined): readonly Pod[] {
  let leftovers: Pod[] | undefined;
  for (const pod of pods) if (pod.owner?.uid !== daemonSet?.uid) (leftovers ??= []).push(pod);
  return leftovers ?? NO_PODS;
}

/** A view of a cluster, indexed for judging. */
export class Fleet {
  readonly view: ClusterView;
  readonly #nodes: Map<string, Node>;
  readonly #daemonSets: Map<string, DaemonSet>;
  readonly #jobChecks: Map<string, JobCheck[]>;
  readonly #csiDrivers: Map<string, readonly string[]>;
  readonly #pods: PodIndex;
  readonly #createEvents: Map<string, CreateEvent[]>;
  readonly #failedPodEvents: Map<string, FailedPodEvent[]>;
  readonly #podEvents: Map<string, PodEvent[]>;
  readonly #lifts: Map<string, Lift[]>;
  readonly #revisions: Map<string, Revision[]>;
  readonly #metByAnyNode = new Map<string, boolean>();

  constructor(view: ClusterView) {
    this.view = view;
    this.#nodes = new Map(view.nodes.map((node) => [node.name, node]));
    this.#daemonSets = new Map(view.daemonSets.map((daemonSet) => [daemonSet.id, daemonSet]));
    this.#jobChecks = new Map(view.daemonSets.map((daemonSet) => [daemonSet.id, jobChecksOf(daemonSet)]));
    this.#csiDrivers = new Map(view.csiNodes?.map(({ name, drivers }) => [name, drivers]));
    this.#pods = new PodIndex(view);
    this.#createEvents = Map.groupBy(view.createEvents ?? [], (event) => event.daemonSetUid);
    this.#failedPodEvents = Map.groupBy(
      view.failedPodEvents ?? [],
      ({ daemonSetUid, node }) => `${daemonSetUid}@${node}`,
    );
    this.#podEvents = Map.groupBy(view.podEvents ?? [], (event) => event.podUid);
    this.#lifts = Map.groupBy(view.lifts ?? [], (lift) => lift.nodeUid);
    const oldestFirst = (view.revisions ?? []).toSorted((a, b) => a.number - b.number);
    this.#revisions = Map.groupBy(oldestFirst, (revision) => revision.daemonSetUid);
  }

  node(name: string): Node | undefined {
    return this.#nodes.get(name);
  }

  /** Nothing in a view of some nodes that was read without the others. */
  get allNodes(): readonly Node[] | undefined {
    return this.view.onlyNodes ? this.view.allNodes : this.view.nodes;
  }

  hasCsiNode({ name }: Node): boolean {
    return this.#csiDrivers.has(name);
  }

  /** The CSI drivers that are registered on the node, if that is known. */
  driversOn({ name, csiDrivers }: Node): readonly string[] | undefined {
    return this.#csiDrivers.get(name) ?? csiDrivers;
  }

  daemonSet(id: string): DaemonSet | undefined {
    return this.#daemonSets.get(id);
  }

  /** Whether a DaemonSet of this name would be in view if it existed. */
  wouldHold(id: string): boolean {
    const { onlyNodes, onlyNamespaces, wholeNamespaces } = this.view;
    const isAmong = (namespaces?: readonly string[]) => namespaces?.some((each) => id.startsWith(`${each}/`)) ?? true;
    return !onlyNodes && isAmong(onlyNamespaces) && isAmong(wholeNamespaces);
  }

  /** Bound to the node, or pinned to it by affinity. */
  podsOn(nodeName: string): readonly Pod[] {
    return this.#pods.on(nodeName);
  }

  /** Neither bound nor pinned to a node. */
  unplacedPods(): readonly Pod[] {
    return this.#pods.on(undefined);
  }

  createEventsOf({ uid }: DaemonSet): readonly CreateEvent[] {
    return this.#createEvents.get(uid) ?? [];
  }

  /** When the controller replaced a Failed pod on the node, newest first. */
  failuresOf({ uid }: DaemonSet, { name }: Node): number[] {
    return (this.#failedPodEvents.get(`${uid}@${name}`) ?? []).map(({ at }) => at).sort((a, b) => b - a);
  }

  /** Newest first. */
  eventsOf({ uid }: Pod): PodEvent[] {
    return (this.#podEvents.get(uid) ?? []).toSorted((a, b) => b.at - a.at);
  }

  liftsOf({ uid }: Node): readonly Lift[] {
    return this.#lifts.get(uid) ?? [];
  }

  /** Oldest first. */
  revisionsOf({ uid }: DaemonSet): readonly Revision[] {
    return this.#revisions.get(uid) ?? [];
  }

  currentRevisionOf(daemonSet: DaemonSet): Revision | undefined {
    return this.revisionsOf(daemonSet).at(-1);
  }

  hasNodeThatMeets(requirement: Requirement): boolean {
    const key = JSON.stringify(requirement);
    const isMet = this.#metByAnyNode.get(key) ?? this.view.nodes.some(({ labels }) => meets(labels, requirement));
    this.#metByAnyNode.set(key, isMet);
    return isMet;
  }

  /** Deleted DaemonSets count while their pods remain. */
  daemonSetIds(): string[] {
    const ids = this.view.onlyDaemonSets ?? new Set([...this.#daemonSets.keys(), ...this.#pods.daemonSetIds()]);
    return [...ids].sort();
  }

  placement(daemonSetId: string, nodeName: string): Placement {
    const daemonSet = this.daemonSet(daemonSetId);
    const node = this.node(nodeName);
    const pods = this.#pods.of(daemonSetId, nodeName);
    const leftovers = leftoversAmong(pods, daemonSet);
    const own = leftovers.length > 0 ? ownAmong(pods, daemonSet) : pods;
    const checked = daemonSet && node && this.#checkJob(daemonSet, node, own);
    return {
      daemonSetId,
      nodeName,
      daemonSet,
      node,
      eligibility: daemonSet && node && eligibilityOf(daemonSet, node),
      pods: own,
      leftovers,
      degradation: typeof checked === 'object' ? checked : undefined,
      doubt: typeof checked === 'string' ? checked : undefined,
    };
  }

  #checkJob(daemonSet: DaemonSet, node: Node, pods: readonly Pod[]): Degradation | Doubt | undefined {
    const checks = this.#jobChecks.get(daemonSet.id);
    if (!checks?.length || daemonSet.deletedAt !== undefined || isLost(node) || isRuntimeDown(node)) return undefined;
    return pods.some(isServing) ? runChecks(checks, daemonSet, node, this) : undefined;
  }

  /** One for each node in view, and one for each deleted node that still has a pod. */
  placementsOf(daemonSetId: string): Placement[] {
    return this.nodeNamesFor(daemonSetId).map((name) => this.placement(daemonSetId, name));
  }

  /** The pods of `placementsOf`, without the cost of its lists or of working out where it is eligible. */
  *ownPodsOf({ id, uid }: DaemonSet): Generator<Pod> {
    for (const name of this.nodeNamesFor(id))
      for (const pod of this.#pods.of(id, name)) if (pod.owner?.uid === uid) yield pod;
  }

  /** The nodes of `placementsOf`, for a caller that need not hold all of those at once. */
  nodeNamesFor(daemonSetId: string): readonly string[] {
    return this.view.onlyNodes ?? [...this.#nodes.keys(), ...this.#pods.deletedNodesOf(daemonSetId)];
  }
}
