import { setImmediate as settle } from 'node:timers/promises';
import { MINUTE_MS, SECOND_MS, timestamp } from '../../../lib/base/time.ts';
import { matchesSelector, parseLabelSelector } from '../../../lib/coverage/label-selector.ts';
import { ClusterError } from '../../../lib/kubernetes/errors.ts';
import { daemonSetManifest, nodeManifest } from '../../builders/manifests.ts';
import { EVERY_TAINT } from '../../builders/parts.ts';
import { merge, ToyLeases } from '../toy-cluster.ts';

const TICK_MS = SECOND_MS;
/** As long as the pod garbage collector takes to notice that a Node has gone. */
const ORPHANS_LAST_MS = 40 * SECOND_MS;
const BACK_OFF_MS = 10 * SECOND_MS;

export const aNetworkPlugin = (name, network) =>
  daemonSetManifest(name, {
    ...{ nodeSelector: { network }, tolerations: EVERY_TAINT, hostNetwork: true },
    ...{ priorityClassName: 'system-node-critical', volumes: [{ name: 'cni', hostPath: { path: '/etc/cni/net.d' } }] },
  });

const ready = (isReady, at) => [
  { type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime: timestamp(at) },
];
const matches = (labels, selector) => Object.entries(selector ?? {}).every(([key, value]) => labels[key] === value);
export const isHeld = (node) => 'everynode/held' in node.metadata.labels;

/**
 * A cluster on a clock of its own. As in a real one, writes conflict, pods take time to start and to end, a crashing pod
 * is Ready between its crashes, and the pods of a deleted Node read as Ready for a while.
 */
export class ToyPool {
  now = Date.parse('2026-03-01T12:00:00Z');
  nodes = new Map();
  pods = [];
  leases = new ToyLeases();
  daemonSets = [aNetworkPlugin('cni', 'old'), daemonSetManifest('logs')];
  replicas;
  /** By the Node's UID: how long its CNI runs before it is killed, and when that first happened. */
  crashes = new Map();
  isGuarded = () => false;
  onPatch = () => undefined;
  #timers = [];
  #serial = 0;

  constructor(names) {
    for (const each of this.daemonSets) Object.assign(each.metadata, { uid: each.metadata.name });
    for (const name of names) this.addNode(name);
    this.replicas = names.length;
    void this.#reconcileForEver();
  }

  sleep = (ms, signal?) =>
    new Promise((wake) => {
      if (signal?.aborted) return wake();
      signal?.addEventListener('abort', wake, { once: true });
      const at = this.now + ms;
      this.#timers.splice(this.#timers.findLastIndex((timer) => timer.at <= at) + 1, 0, { at, wake });
    });

  /** Runs the clock until the condition holds. */
  async until(isMet) {
    const deadline = this.now + 120 * MINUTE_MS;
    for (await settle(); !isMet(); await settle()) {
      if (this.now > deadline) throw new Error(`never: ${isMet}`);
      const { at, wake } = this.#timers.shift();
      this.now = at;
      wake();
    }
  }

  pass(ms) {
    const end = this.now + ms;
    return this.until(() => this.now >= end);
  }

  addNode(name) {
    const node = nodeManifest(name, { labels: { pool: 'batch', network: 'old' }, annotations: {} });
    const metadata = { uid: `node-${++this.#serial}`, resourceVersion: '1', creationTimestamp: timestamp(this.now) };
    merge(node, { metadata, status: { conditions: ready(true, this.now) } });
    this.nodes.set(name, node);
  }

  removeNode(name) {
    this.nodes.delete(name);
    for (const pod of this.podsOn(name)) pod.goesAt ??= this.now + ORPHANS_LAST_MS;
  }

  patch(name, changes) {
    const node = this.nodes.get(name);
    const before = structuredClone(node);
    merge(node, changes);
    node.metadata.resourceVersion = `${Number(before.metadata.resourceVersion) + 1}`;
    this.onPatch(before, node);
  }

  podsOn = (name) => this.pods.filter(({ spec }) => spec.nodeName === name);

  answer({ method, path, query = {}, body }) {
    if (path.includes('/leases')) return this.leases.answer({ method, path, body });
    const [, kind, name, action] = /(nodes|pods|daemonsets|events|controllerrevisions)\/?([^/]*)\/?(.*)/.exec(path);
    const refusal = (status, why) => new ClusterError(`${method} ${path}`, status, why);
    if (method === 'GET' && !name) return this.#list(kind, query);
    if (kind === 'daemonsets') throw refusal(403, 'cannot get resource');
    if (action === 'binding') {
      const node = this.nodes.get(body.target.name);
      throw node && isHeld(node) ? refusal(422, "policy 'everynode-hold' denied") : refusal(404, 'not found');
    }

    const object = kind === 'nodes' ? this.nodes.get(name) : this.pods.find(({ metadata }) => metadata.name === name);
    if (!object) throw refusal(404, 'not found');
    if (action === 'eviction') {
      if (this.isGuarded(object)) throw refusal(429, 'The disruption budget app needs 1 healthy pods');
      this.#delete(object);
    } else if (method === 'PATCH') {
      const { uid, resourceVersion } = object.metadata;
      if (!matches(body.metadata, { uid, resourceVersion })) throw refusal(409, 'the object has been modified');
      this.patch(name, body);
    }
    return object;
  }

  #list(kind, { labelSelector, fieldSelector }) {
    if (kind === 'pods') return fieldSelector ? this.podsOn(fieldSelector.split('=')[1] || undefined) : this.pods;
    if (kind !== 'nodes') return kind === 'daemonsets' ? this.daemonSets : [];
    const selector = parseLabelSelector(labelSelector ?? '');
    return [...this.nodes.values()].filter(({ metadata }) => matchesSelector(metadata.labels, selector));
  }

  #delete(pod) {
    pod.metadata.deletionTimestamp ??= timestamp(this.now + 30 * SECOND_MS);
    pod.goesAt ??= this.now + 2 * SECOND_MS;
  }

  #create(kind, owner, spec) {
    const name = `${owner}-${++this.#serial}`;
    const ownerReferences = [{ apiVersion: 'apps/v1', kind, name: owner, uid: owner, controller: true }];
    const metadata = { name, namespace: 'default', uid: name, creationTimestamp: timestamp(this.now), ownerReferences };
    this.pods.push({
      owner,
      metadata,
      spec: { containers: [{ name: 'main' }], ...spec },
      status: { phase: 'Pending' },
    });
  }

  async #reconcileForEver() {
    for (;;) {
      this.pods = this.pods.filter(({ goesAt = Infinity }) => goesAt > this.now);
      for (const pod of this.pods) this.#runContainer(pod);
      for (const node of this.nodes.values()) for (const each of this.daemonSets) this.#placeDaemon(each, node);
      this.#placeWorkloads();
      await this.sleep(TICK_MS);
    }
  }

  #placeDaemon({ metadata: { name: owner }, spec: { template } }, node) {
    const { name, labels } = node.metadata;
    const pod = this.podsOn(name).find((each) => each.owner === owner);
    const isTainted = !template.spec.tolerations && node.spec.taints?.some(({ effect }) => effect === 'NoSchedule');
    if (!matches(labels, template.spec.nodeSelector)) return pod && this.#delete(pod);
    if (!pod && !isHeld(node) && !isTainted) this.#create('DaemonSet', owner, { ...template.spec, nodeName: name });
  }

  #placeWorkloads() {
    const apps = this.pods.filter(({ owner, metadata }) => owner === 'app' && !metadata.deletionTimestamp);
    if (apps.length < this.replicas) this.#create('ReplicaSet', 'app', {});
    const load = ({ metadata }) => apps.filter(({ spec }) => spec.nodeName === metadata.name).length;
    const open = [...this.nodes.values()].filter(
      (node) => !node.spec.unschedulable && !isHeld(node) && load(node) < this.room,
    );
    const pending = apps.find(({ spec }) => !spec.nodeName);
    if (pending) pending.spec.nodeName = open.sort((a, b) => load(a) - load(b))[0]?.metadata.name;
  }

  /** How many pods of the workload fit on a node. */
  room = Infinity;

  #runContainer(pod) {
    const node = this.nodes.get(pod.spec.nodeName);
    if (!node || pod.goesAt) return;
    const { state, lastState, restartCount = -1 } = pod.status.containerStatuses?.[0] ?? {};
    const report = (container) => {
      const containerStatuses = [{ name: 'main', ready: 'running' in container.state, ...container }];
      pod.status = { phase: 'Running', conditions: ready(containerStatuses[0].ready, this.now), containerStatuses };
      pod.changedAt = this.now;
    };
    const crash = pod.owner === 'cni' && this.crashes.get(node.metadata.uid);
    if (!state || (state.waiting && this.now >= pod.changedAt + BACK_OFF_MS)) {
      report({ state: { running: { startedAt: timestamp(this.now) } }, lastState, restartCount: restartCount + 1 });
    } else if (state.running && crash && this.now >= pod.changedAt + crash.afterMs) {
      crash.firstAt ??= this.now;
      const terminated = { exitCode: 137, reason: 'OOMKilled', ...state.running, finishedAt: timestamp(this.now) };
      report({ state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState: { terminated }, restartCount });
    }
  }
}
