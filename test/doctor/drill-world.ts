import { timestamp } from '../../lib/base/time.ts';
import { drillManifest } from '../../lib/doctor/drill/daemonset.ts';
import { compactDaemonSet } from '../../lib/kubernetes/compact/daemonset.ts';
import { compactPod } from '../../lib/kubernetes/compact/pod.ts';
import { recordSentDecision } from '../../lib/pipeline/decisions.ts';
import { aSizedNode, aStatus } from '../builders/model.ts';
import { ownedBy } from '../builders/parts.ts';
import { World } from '../pipeline/world.ts';

export const NAME = 'drill-abc123';
export const ID = `everynode/${NAME}@a`;

export const aDrillManifest = () =>
  JSON.parse(JSON.stringify(drillManifest(NAME, aSizedNode('a'), { image: 'node:24' })));

/** The pipeline in memory with a drill under way, a controller that replaces its pod, and a kubelet that heeds its gate. */
export class DrillWorld extends World {
  #manifest;
  #pod;
  #pods = 0;

  constructor(settings = {}, manifest = aDrillManifest()) {
    super(settings);
    this.now = Date.now();
    this.#manifest = manifest;
    const daemonSet = { ...compactDaemonSet(manifest), uid: 'uid-drill', createdAt: this.now, status: aStatus(0, 1) };
    this.set({ nodes: ['a', 'b'].map((name) => aSizedNode(name)), daemonSets: [daemonSet], createEvents: [] });
    this.#startPod();
    this.onChange = ({ method }) => method === 'DELETE' && this.#startPod();
  }

  /** What the drill's hops work with. */
  get drill() {
    const { settings, table } = this.ports;
    const api = {
      list: async (_path, _query, compact) => [compact(this.#pod)],
      send: async () => this.#setReady('True'),
    };
    const decisions = {
      send: ([{ message }]) =>
        recordSentDecision(message, { SenderId: 'sam', SentTimestamp: `${Date.now()}` }, this.ports),
    };
    const deployment = { cluster: 'test', table, decisions };
    return { options: {}, settings, api, deployment, name: NAME, node: 'a', findingId: ID };
  }

  #startPod() {
    const name = `${NAME}-${++this.#pods}`;
    const ownerReferences = ownedBy('DaemonSet', NAME, 'uid-drill');
    this.#pod = {
      metadata: { namespace: 'everynode', name, uid: name, creationTimestamp: timestamp(this.now), ownerReferences },
      spec: { ...this.#manifest.spec.template.spec, nodeName: 'a' },
    };
    this.#setReady('False');
  }

  #setReady(status) {
    const lastTransitionTime = timestamp(this.now);
    const conditions = [
      { type: 'Ready', status, lastTransitionTime },
      { type: 'ContainersReady', status: 'True', lastTransitionTime },
    ];
    const containerStatuses = [{ name: 'drill', ready: true, state: { running: { startedAt: lastTransitionTime } } }];
    this.#pod.status = { phase: 'Running', conditions, containerStatuses };
    this.set({ pods: [compactPod(this.#pod)] });
  }
}
