// What judging needs of a cluster, and no more: a sweep holds every pod at once. Times are epoch milliseconds.

import type { Demand, Resources } from './fit/demand.ts';

export type Labels = Readonly<Record<string, string>>;

export interface Taint {
  key: string;
  value: string;
  effect: string;
  addedAt?: number;
}

/** An empty key or effect matches any. */
export interface Toleration {
  key: string;
  operator: string;
  value: string;
  effect: string;
}

export interface Requirement {
  key: string;
  operator: string;
  values: readonly string[];
}

export interface AffinityTerm {
  labels: readonly Requirement[];
  fields: readonly Requirement[];
}

/** The part of a pod's spec that says which nodes it may run on. */
export interface NodeConstraints {
  nodeName?: string;
  nodeSelector: Labels;
  /** Required node affinity. Absent, it admits every node; empty, none. */
  affinity?: readonly AffinityTerm[];
  tolerations: readonly Toleration[];
  hostNetwork: boolean;
}

export interface Condition {
  status: 'True' | 'False' | 'Unknown';
  since?: number;
  reason?: string;
  message?: string;
}

/** What our annotations on a Node or DaemonSet ask for. */
export interface Overrides {
  ignored: boolean;
  handsOff: boolean;
  /** Which of the two annotations say neither "true" nor "false". */
  unclear?: readonly string[];
}

/** How a node's startup taint was lifted. */
export interface Lift {
  nodeUid: string;
  at: number;
  by: 'lifter' | 'pipeline' | 'operator';
  /** The awaited DaemonSets that did not serve yet. */
  without: readonly string[];
}

export interface Node extends Overrides {
  name: string;
  uid: string;
  createdAt: number;
  deletedAt?: number;
  labels: Labels;
  taints: readonly Taint[];
  cordoned: boolean;
  /** Held empty by our drain. */
  held: boolean;
  /** Set from a drain's cordon until the node is restored. `since` is when the drain or the undrain last began. */
  drain?: { restoring: boolean; since?: number };
  drainRequested: boolean;
  /** The DaemonSets whose pods everynode removed from this node for good. */
  evictedDaemonSets?: readonly string[];
  allocatable: Resources;
  /** The extended resources that it has, and of which none is allocatable. */
  unhealthyDevices?: readonly string[];
  /** The CSI drivers that its annotation lists. Absent if its annotations are missing, or that one is garbled. */
  csiDrivers?: readonly string[];
  hasUnreadableDrivers?: boolean;
  ready?: Condition;
  /** Set while that condition is true. */
  networkUnavailable?: Condition;
  providerId?: string;
  ips?: readonly string[];
  bootId?: string;
  system?: { osImage?: string; kernel?: string; runtime?: string; kubelet?: string };
}

/** The CSI drivers that are registered with the kubelet of the node of this name. */
export interface CsiNode {
  name: string;
  drivers: readonly string[];
}

export interface DaemonSetStatus {
  observedGeneration: number;
  desired: number;
  current: number;
  ready: number;
  updated: number;
  misscheduled: number;
}

/** A path of the node, as one container mounts it. */
export interface HostMount {
  path: string;
  container: string;
  /** The container must finish before the others start. A sidecar need not. */
  isInit: boolean;
  readOnly: boolean;
  /** What the container mounts beneath it appears on the node. */
  propagates: boolean;
}

export interface TemplateContainer {
  name: string;
  image?: string;
  memoryLimit?: string;
}

/** What a DaemonSet's template says of its pods, with the defaults that the API server gives a Pod. */
export interface PodTemplate {
  demand: Demand;
  /** Known only for the two built-in classes, since PriorityClasses are not read. */
  priority?: number;
  /** Init containers too. */
  containers: readonly TemplateContainer[];
  mountsHostPath: boolean;
  hostMounts: readonly HostMount[];
  hostPid: boolean;
  /** Set for a storage driver: the likely names of the CSI drivers that it registers. Empty if nothing suggests one. */
  csiDrivers?: readonly string[];
  /** The keys of the startup taints that its arguments or variables name. */
  givenTaints: readonly string[];
}

export interface DaemonSet extends Overrides {
  /** `namespace/name` */
  id: string;
  namespace: string;
  name: string;
  uid: string;
  generation: number;
  createdAt: number;
  deletedAt?: number;
  labels: Labels;
  constraints: NodeConstraints;
  template: PodTemplate;
  priorityClass?: string;
  /** The tool that manages it and would revert a manual change, such as "the Helm release monitoring/agent". */
  manager?: string;
  /** Set where that tool is Helm itself. */
  helmRelease?: { namespace: string; name: string };
  /** The annotation as written, and what it selects if it can be read. */
  requiredOn?: { text: string; selector?: readonly Requirement[] };
  /** `surge`: a new pod starts beside the old one. */
  updates: 'on-delete' | 'rolling' | 'surge';
  /** A number or a percentage. */
  maxUnavailable: number | string;
  /** `everynode doctor --drill` made it, and it can serve nothing. */
  isDrill?: true;
  minReadyMs: number;
  templateGeneration?: string;
  status: DaemonSetStatus;
}

export interface Owner {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
}

export interface Exit {
  code: number;
  reason?: string;
  /** The termination message. */
  message?: string;
  /** 0 if the container never started. */
  startedAt?: number;
  endedAt?: number;
}

export interface ContainerProblem {
  name: string;
  image: string;
  /** It must finish before the others start. A sidecar need not. */
  isInit?: boolean;
  ready?: boolean;
  memoryLimit?: string;
  /** The shortest run that its liveness or startup probe can end. Absent if it has neither. */
  probedAfterMs?: number;
  /** Why it waits or has ended. Absent while it runs. */
  reason?: string;
  message?: string;
  restarts: number;
  lastExit?: Exit;
  runningSince?: number;
  /** Set while it is ready between crashes. If it still runs at this time, it has recovered. */
  recoversAt?: number;
}

/** What the kubelet says of a daemon pod that is not Ready, or has just been crashing. */
export interface PodProblem {
  boundAt?: number;
  reason?: string;
  message?: string;
  /** Those with a problem, init containers first. */
  containers: readonly ContainerProblem[];
  containersReady: boolean;
  /** Its volumes are mounted and its sandbox runs. Kubelets say so since 1.29. */
  isSetUp?: boolean;
  unmetGates: readonly string[];
}

/** Sums up those containers of a daemon pod that have exited before. */
export interface Restarts {
  /** The latest start of any of them. 0 while none runs. */
  lastStartedAt: number;
  /** How long each ran before it last exited. */
  lastRunsMs: readonly number[];
}

export interface Pod {
  namespace: string;
  name: string;
  uid: string;
  createdAt: number;
  /** When its grace period ends. Set from the moment it is deleted. */
  deleteBy?: number;
  deletedAt?: number;
  /** Its controller. */
  owner?: Owner;
  /** The node it is bound to or, until then, the one that its DaemonSet pinned it to. */
  node?: string;
  bound: boolean;
  /** A static pod, which goes only when its manifest file is removed. */
  static?: boolean;
  priority: number;
  /** As admitted, which can differ from its template. Once it is bound, only `node` names its node. */
  constraints: NodeConstraints;
  demand: Demand;
  /** Never empty. */
  finalizers?: readonly string[];
  phase: string;
  /** The condition PodScheduled, while it is unbound. Absent if no scheduler has tried. */
  scheduled?: Condition;
  /** The node on which the scheduler is making room for it. */
  nominatedNode?: string;
  ready?: Condition;
  /** When the API server last heard of a change to this Ready daemon pod, if later than the kubelet's own times say. */
  reportedAt?: number;
  /** When its sandbox or its first container started. */
  startedAt?: number;
  /** It has Failed, or a container that is not ready has exited with an error. */
  isFailing?: boolean;
  problem?: PodProblem;
  restarts?: Restarts;
  /** Which of its DaemonSet's templates it was made from, in the two ways that the controller records it. */
  revision?: string;
  templateGeneration?: string;
}

/** An Event in which the DaemonSet controller reports on creating a pod. */
export interface CreateEvent {
  daemonSetUid: string;
  succeeded: boolean;
  at: number;
  message: string;
}

/** An Event in which the DaemonSet controller reports that it replaces a Failed pod. */
export interface FailedPodEvent {
  daemonSetUid: string;
  node: string;
  at: number;
}

/** A warning about a pod, or the kubelet's note that a probe made it stop a container. */
export interface PodEvent {
  podUid: string;
  container?: string;
  reason: string;
  message: string;
  count: number;
  /** When the Event was last written. The kubelet throttles repeats, so the fault may have recurred since. */
  at: number;
}

export type TemplateValue =
  string | number | boolean | null | readonly TemplateValue[] | { readonly [field: string]: TemplateValue };

/** One template that a DaemonSet has had. The highest number is the current one. */
export interface Revision {
  daemonSetUid: string;
  number: number;
  hash: string;
  /** With a digest in place of each value that may be a secret. */
  template?: TemplateValue;
  createdAt: number;
  /** Absent if the template was left out of a dump. */
  constraints?: NodeConstraints;
}

export interface ClusterView {
  /** The nodes that were looked for, found or not. Absent when the view holds the whole fleet. */
  onlyNodes?: readonly string[];
  /** Set when pods of other namespaces are not in view, so that what they use of a node is unknown. */
  onlyNamespaces?: readonly string[];
  /** The DaemonSets that were asked about, deleted ones included. The pods of others only take up room. */
  onlyDaemonSets?: readonly string[];
  /** The namespaces whose DaemonSets are all in view. Absent if that is true of every namespace. */
  wholeNamespaces?: readonly string[];
  /** Set for a dump whose pods are all in one namespace, and which does not show whether others were listed. */
  mayLackWorkloads?: boolean;
  nodes: readonly Node[];
  /** Beside `onlyNodes`: the whole fleet's, where a daemon's work can be judged only by comparing its node with them. */
  allNodes?: readonly Node[];
  /** Absent where they were not read. The nodes' annotations then stand in. */
  csiNodes?: readonly CsiNode[];
  daemonSets: readonly DaemonSet[];
  pods: readonly Pod[];
  /** Absent when Events could not be read, which is not the same as there being none. */
  createEvents?: readonly CreateEvent[];
  failedPodEvents?: readonly FailedPodEvent[];
  /** At least those of the daemon pods that do not serve, where Events could be read. */
  podEvents?: readonly PodEvent[];
  /** Those whose Events have not expired. A view of some nodes may hold only the faulty ones. */
  lifts?: readonly Lift[];
  /** Absent when they could not be read, and in a view of only some nodes. */
  revisions?: readonly Revision[];
}
