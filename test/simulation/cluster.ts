import { SECOND_MS } from '../../lib/base/time.ts';
import type { Dice } from '../chaos/dice.ts';
import { ApiServer } from './api-server.ts';
import type { Clock } from './clock.ts';
import { CREATING, startsIn, type Behaviour } from './containers.ts';
import { daemonSetObject, nodeObject, podObject, POOL, revisionObject, taintsOf } from './objects.ts';
import { Truth } from './truth.ts';

const CONTROLLER_LAG_MS = 50;
const SCHEDULER_LAG_MS = 50;
const KUBELET_LAG_MS = 400;
/** Pod garbage collection waits 40 s for a missing Node, and runs every 20 s. */
const ORPHANS_GO_AFTER_MS = 55 * SECOND_MS;

const selects = ({ spec }, node) => (spec.nodeSelector?.[POOL] ?? node.pool) === node.pool;
const isEligible = (daemonSet, node) =>
  selects(daemonSet, node) && (daemonSet.spec.tolerations !== undefined || taintsOf(node).length === 0);
const isAvailable = (pod) => pod?.isReady === true && !pod.deletedAt;

/** The DaemonSet controller, the scheduler, the node controller and the kubelets. A DaemonSet tolerates all or nothing. */
export class Cluster {
  readonly api: ApiServer;
  readonly truth = new Truth();
  readonly nodes = new Set();
  readonly daemonSets = new Map();
  /** The first to answer decides how a new daemon pod behaves. */
  readonly behaviours: ((pod) => Behaviour | false | undefined)[] = [];
  readonly #clock: Clock;
  readonly #dice: Dice;
  #serial = 0;
  #isSyncDue = false;

  constructor(clock: Clock, dice: Dice) {
    this.api = new ApiServer(clock);
    this.#clock = clock;
    this.#dice = dice;
  }

  /** It registers as NotReady. */
  addNode(pool: string, fields = {}) {
    const { now } = this.#clock;
    const node = {
      name: `${pool}-${++this.#serial}`,
      pool,
      createdAt: now,
      ready: 'False',
      readySince: now,
      pods: new Set(),
    };
    this.nodes.add(node);
    this.changeNode(node, fields);
    return node;
  }

  changeNode(node, fields): void {
    this.api.put('nodes', nodeObject(Object.assign(node, fields)));
    this.#changed();
  }

  /** The node controller marks the pods of a node that is not Ready, and its kubelet takes that back. */
  setReady(node, ready: 'True' | 'False' | 'Unknown'): void {
    this.changeNode(node, { ready, readySince: this.#clock.now });
    for (const pod of node.pods) if (pod.container) this.show(pod, pod.container);
  }

  deleteNode(node): void {
    this.nodes.delete(node);
    this.api.delete('nodes', node.name);
    this.#clock.after(ORPHANS_GO_AFTER_MS, () => node.pods.forEach((pod) => this.#removePod(pod)));
    this.#changed();
  }

  startWorkload(node): void {
    this.#createPod({ name: `web-${++this.#serial}`, node }, startsIn(3 * SECOND_MS, 0.9));
  }

  stopWorkloads(node): void {
    for (const pod of node.pods) if (!pod.daemonSet) this.#deletePod(pod);
  }

  addDaemonSet(id: string, spec): void {
    const [namespace, name] = id.split('/');
    const identity = { id, namespace, name, uid: `${name}-${++this.#serial}`, createdAt: this.#clock.now };
    this.daemonSets.set(id, { ...identity, spec, generation: 0, probes: {}, revisions: new Map() });
    this.rollOut(id);
  }

  /** With an earlier version this is a rollback, which renumbers its revision and leaves the date. */
  rollOut(id: string, version = ++this.#serial, probes?): number {
    const daemonSet = Object.assign(this.daemonSets.get(id), { version });
    daemonSet.probes[version] ??= probes;
    const { createdAt = this.#clock.now } = daemonSet.revisions.get(version) ?? {};
    const revision = revisionObject({ daemonSet, version, createdAt, number: ++daemonSet.generation });
    daemonSet.revisions.set(version, { createdAt, name: revision.metadata.name });
    this.api.put('daemonsets', daemonSetObject(daemonSet));
    this.api.put('controllerrevisions', revision);
    this.#changed();
    return version;
  }

  /** It stays wanted where it ran. */
  deleteDaemonSet(id: string): void {
    const daemonSet = Object.assign(this.daemonSets.get(id), { isGone: true });
    this.api.delete('daemonsets', daemonSet.name);
    for (const { name } of daemonSet.revisions.values()) this.api.delete('controllerrevisions', name);
    for (const pod of [...this.nodes].flatMap((node) => this.podOf(id, node) ?? [])) this.#deletePod(pod);
  }

  podOf(id: string, node) {
    return node.pods.values().find(({ daemonSet }) => daemonSet?.id === id);
  }

  /** Takes a status from the kubelet. */
  show(pod, container): void {
    const { now } = this.#clock;
    const isReady = container.ready === true && pod.node.ready === 'True';
    if (isReady !== pod.isReady) pod.readySince = now;
    if (!pod.container || !container.ready !== !pod.container.ready) pod.containerReadySince = now;
    this.#changePod(pod, { container, isReady });
  }

  #createPod(fields, behaviour: Behaviour): void {
    const pod = { ...fields, createdAt: this.#clock.now };
    const { node } = pod;
    node.pods.add(pod);
    this.#changePod(pod, {});
    this.#clock.start(this.#runPod(pod, behaviour), () => !pod.deletedAt && this.nodes.has(node));
  }

  *#runPod(pod, behaviour: Behaviour) {
    yield SCHEDULER_LAG_MS;
    this.#changePod(pod, { boundAt: this.#clock.now });
    yield KUBELET_LAG_MS;
    this.show(pod, CREATING);
    while (pod.node.ready !== 'True') yield SECOND_MS;
    yield* behaviour({ show: (container) => this.show(pod, container), now: () => this.#clock.now });
  }

  #changePod(pod, fields): void {
    this.api.put('pods', podObject(Object.assign(pod, fields)));
    this.#changed();
  }

  #deletePod(pod): void {
    if (pod.deletedAt) return;
    this.#changePod(pod, { deletedAt: this.#clock.now });
    this.#clock.after(SECOND_MS + this.#dice.below(4 * SECOND_MS), () => this.#removePod(pod));
  }

  #removePod(pod): void {
    pod.node.pods.delete(pod);
    this.api.delete('pods', pod.name);
    this.#changed();
  }

  #changed(): void {
    this.truth.note(
      this.#clock.now,
      [...this.nodes].flatMap((node) => this.#factsOf(node)),
    );
    if (this.#isSyncDue) return;
    this.#isSyncDue = true;
    this.#clock.after(CONTROLLER_LAG_MS, () => {
      this.#isSyncDue = false;
      for (const daemonSet of this.daemonSets.values()) if (!daemonSet.isGone) this.#sync(daemonSet);
    });
  }

  /** A node that a lasting taint keeps an agent off wants it from its first workload on. */
  #factsOf(node) {
    const isBusy = node.pods.values().some(({ daemonSet, container }) => !daemonSet && container?.state.running);
    node.hasWorked ||= isBusy;
    return [...this.daemonSets.values()]
      .filter(
        (each) =>
          selects(each, node) && (!(node.dedicated || node.isBootstrapping) || each.spec.tolerations || node.hasWorked),
      )
      .map(({ id }) => {
        const pod = this.podOf(id, node);
        return { daemonSet: id, node: node.name, isBusy, isServed: isAvailable(pod) && !pod.container.isDoomed };
      });
  }

  /** A rolling update with `maxUnavailable: 1`. Outdated pods that are unavailable go at once. */
  #sync(daemonSet): void {
    const { id, name, version, generation } = daemonSet;
    const eligible = [...this.nodes].filter((node) => isEligible(daemonSet, node));
    for (const node of eligible.filter((each) => !this.podOf(id, each))) {
      const pod = { name: `${name}-${++this.#serial}`, node, daemonSet, version, generation };
      const chosen = this.behaviours
        .values()
        .map((choose) => choose(pod))
        .find(Boolean);
      this.#createPod(pod, chosen ?? startsIn(5 * SECOND_MS + this.#dice.below(20 * SECOND_MS)));
    }

    const pods = eligible.map((node) => this.podOf(id, node));
    const outdated = pods.filter((pod) => pod.version !== version);
    const replaced = pods.every(isAvailable) ? outdated.slice(0, 1) : outdated.filter((pod) => !isAvailable(pod));
    for (const pod of replaced) this.#deletePod(pod);

    const status = {
      observedGeneration: generation,
      desiredNumberScheduled: pods.length,
      currentNumberScheduled: pods.length,
      updatedNumberScheduled: pods.length - outdated.length,
      numberReady: pods.filter(({ isReady }) => isReady).length,
      numberMisscheduled: [...this.nodes].filter((node) => !eligible.includes(node) && this.podOf(id, node)).length,
    };
    if (JSON.stringify(status) === JSON.stringify(daemonSet.status)) return;
    this.api.put('daemonsets', daemonSetObject(Object.assign(daemonSet, { status })));
  }
}
