import { unconditional } from '../../lib/base/permit.ts';
import { judge } from '../../lib/coverage/judge.ts';
import { acceptRequest } from '../../lib/drain/queued/bus-requests.ts';
import { drainsIn } from '../../lib/drain/queued/record.ts';
import { compactDaemonSet } from '../../lib/kubernetes/compact/daemonset.ts';
import { compactNode } from '../../lib/kubernetes/compact/node.ts';
import { compactPod } from '../../lib/kubernetes/compact/pod.ts';
import { ClusterError } from '../../lib/kubernetes/errors.ts';
import { decideAndQueue } from '../../lib/pipeline/decisions.ts';
import { daemonSetManifest, nodeManifest, podManifest } from '../builders/manifests.ts';
import { World } from '../pipeline/world.ts';

const READY = [{ type: 'Ready', status: 'True' }];

export function merge(target, patch) {
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete target[key];
    else if (typeof value === 'object' && !Array.isArray(value)) merge((target[key] ??= {}), value);
    else if (value !== undefined) target[key] = value;
  }
}

/** The Leases of one namespace. As in a real cluster, a write conflicts unless it has seen the one before. */
export class ToyLeases extends Map {
  #writes = 0;

  answer({ method, path, body }) {
    const name = /\/leases\/?(.*)/.exec(path)[1] || body?.metadata.name;
    if (!name) return [...this.values()];
    const [lease, refusal] = [this.get(name), (status, why) => new ClusterError(`${method} ${path}`, status, why)];
    if (method === 'POST' && lease) throw refusal(409, 'already exists');
    if (method !== 'POST' && !lease) throw refusal(404, 'not found');
    if (method === 'GET') return lease;
    const seen = (body.preconditions ?? body.metadata).resourceVersion;
    if (seen !== undefined && seen !== lease?.metadata.resourceVersion) throw refusal(409, 'has been modified');
    if (method === 'DELETE') return (this.delete(name), lease);

    const written = lease ?? { metadata: { uid: `lease-${this.#writes}` } };
    merge(written, body);
    written.metadata.resourceVersion = `${++this.#writes}`;
    this.set(name, written);
    return written;
  }
}

/**
 * The pipeline in memory, over just enough of a cluster for a drain: evicted pods vanish at once, and the agent returns
 * to any node that is not held. What the real one does is for the lab to show.
 */
export class DrainWorld extends World {
  nodes = new Map();
  pods = [];
  agent = daemonSetManifest('agent');
  /** Pods, by name, whose disruption budget refuses. */
  guarded = new Set();
  createEvents = [];
  evicted = [];
  agentReturns = true;
  #requests = 0;

  constructor(drain = {}) {
    super({ drain });
    this.agent.metadata.uid = 'agent';
    for (const name of ['a', 'b']) this.addNode(name);

    const view = (onlyNodes) => ({
      onlyNodes,
      nodes: [...this.nodes.values()].map(compactNode).filter(({ name }) => onlyNodes?.includes(name) ?? true),
      pods: this.pods.map(compactPod),
      daemonSets: [compactDaemonSet(this.agent)],
    });
    const list = async (path, { fieldSelector }, compact) => {
      if (path.endsWith('/events')) return this.createEvents;
      const pods = this.pods.filter(({ spec }) => fieldSelector?.endsWith(`=${spec.nodeName}`) ?? true);
      const objects = { nodes: [...this.nodes.values()], pods, daemonsets: [this.agent], controllerrevisions: [] };
      return objects[path.split('/').at(-1)].map(compact);
    };
    Object.assign(this.ports, {
      cluster: { readFleet: async () => view(), readNodes: async (names) => view(names) },
      recentFleet: async () => judge(view(), this.ports.settings, this.now),
      api: { find: async (path) => structuredClone(this.nodes.get(path.split('/').at(-1))), list },
      clientsFor: async ({ name }, permit = unconditional) => ({
        api: { send: (request) => permit().then(() => this.#send(name, request)) },
      }),
    });
  }

  addNode(name, uid = name) {
    const node = nodeManifest(name, { annotations: {} });
    merge(node, { metadata: { uid }, status: { conditions: READY } });
    this.nodes.set(name, node);
    this.addPod(`app-${name}`, name, 'ReplicaSet');
    this.addPod(`agent-${name}`, name, 'DaemonSet');
  }

  addPod(name, nodeName, kind) {
    const pod = { ...podManifest(name, { nodeName }), status: { phase: 'Running', conditions: READY } };
    const ownerReferences = kind && [{ apiVersion: 'apps/v1', kind, name: 'agent', uid: 'agent', controller: true }];
    merge(pod.metadata, { uid: name, ownerReferences });
    this.pods.push(pod);
  }

  async #send(remedy, request) {
    const { path, body } = request;
    if (path.endsWith('/binding')) {
      const isHeld = compactNode(this.nodes.get(body.target.name)).held;
      throw new ClusterError('probe', isHeld ? 422 : 404, isHeld ? "policy 'everynode-hold' denied" : 'not found');
    }
    if (path.endsWith('/eviction')) this.#evict(body.metadata.name, request.query?.dryRun);
    else this.patch(path.split('/').at(-1), body);
    this.changes.push({ remedy, ...request });
    await this.onChange(request);
  }

  #evict(name, isDryRun) {
    if (this.guarded.has(name)) throw new ClusterError('evict', 429, 'The disruption budget app needs 1 healthy pods');
    if (isDryRun) return;
    this.pods = this.pods.filter(({ metadata }) => metadata.name !== name);
    this.evicted.push(name);
  }

  patch(name, changes) {
    merge(this.nodes.get(name), changes);
    const lacksAgent = !this.pods.some(({ metadata }) => metadata.name === `agent-${name}`);
    if (lacksAgent && this.agentReturns && !this.node(name).held) this.addPod(`agent-${name}`, name, 'DaemonSet');
  }

  node(name) {
    return compactNode(this.nodes.get(name));
  }

  annotate(name, value, key = 'everynode/drain') {
    this.patch(name, { metadata: { annotations: { [key]: value } } });
    return this.hint(name);
  }

  request(type, node, { id = `event-${++this.#requests}`, at = this.now } = {}) {
    const event = { id, time: new Date(at).toISOString(), 'detail-type': type, detail: { cluster: 'test', node } };
    return acceptRequest(event, this.ports);
  }

  news(type) {
    return this.events.filter((event) => event['detail-type'] === type).map(({ detail }) => detail);
  }

  /** Answers the latest request for approval. */
  decide(state) {
    const { id } = this.news('Drain Proposed').at(-1).approval;
    return decideAndQueue({ id, state, by: 'sam', now: this.now }, { ...this.ports, cluster: 'test' });
  }

  async states() {
    return (await drainsIn(this.table).list()).map(({ node, state }) => `${node} ${state}`);
  }
}
