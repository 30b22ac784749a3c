import { Fleet } from '../coverage/fleet.ts';
import type { ClusterView, CreateEvent, DaemonSet, Pod } from '../coverage/model.ts';
import type { KubernetesApi } from './api.ts';
import { compactDaemonSet } from './compact/daemonset.ts';
import { compactCreateEvent } from './compact/event.ts';
import { compactNode } from './compact/node.ts';
import { compactPod } from './compact/pod.ts';
import { hasStatus } from './errors.ts';
import { paths } from './paths.ts';
import type { RawNode } from './raw.ts';

/** Each read is whole or it throws: half a list would look like missing pods. */
export interface ClusterReader {
  readFleet(): Promise<ClusterView>;
  readNodes(names: readonly string[]): Promise<ClusterView>;
}

function hasEmptyPlacement(view: ClusterView): boolean {
  const fleet = new Fleet(view);
  return view.daemonSets.some(({ id }) =>
    fleet.placementsOf(id).some(({ eligibility, pods }) => eligibility?.kind === 'eligible' && pods.length === 0),
  );
}

export class LiveCluster implements ClusterReader {
  readonly #api: KubernetesApi;

  constructor(api: KubernetesApi) {
    this.#api = api;
  }

  async readFleet(): Promise<ClusterView> {
    // Pods come last, so that a node or DaemonSet that appears meanwhile is not seen without them.
    const [nodes, daemonSets] = await Promise.all([this.#api.list(paths.nodes(), {}, compactNode), this.#daemonSets()]);
    const [pods, createEvents] = await Promise.all([this.#pods(), this.#createEvents()]);
    return { nodes, daemonSets, pods, createEvents };
  }

  async readNodes(names: readonly string[]): Promise<ClusterView> {
    const [found, daemonSets] = await Promise.all([
      Promise.all(names.map((name) => this.#api.find<RawNode>(paths.node(name)))),
      this.#daemonSets(),
    ]);
    const nodes = found.flatMap((node) => (node ? compactNode(node) : []));

    // Unbound pods come first: one that is bound between the two reads is then seen twice, rather than never.
    const unbound = await this.#pods('spec.nodeName=');
    const bound = await Promise.all(names.map((name) => this.#pods(`spec.nodeName=${name}`)));
    const pods = [...new Map([...unbound, ...bound.flat()].map((pod) => [pod.uid, pod])).values()];

    const view = { onlyNodes: names, nodes, daemonSets, pods };
    return { ...view, createEvents: hasEmptyPlacement(view) ? await this.#createEvents() : [] };
  }

  #daemonSets(): Promise<DaemonSet[]> {
    return this.#api.list(paths.daemonSets(), {}, compactDaemonSet);
  }

  #pods(fieldSelector?: string): Promise<Pod[]> {
    return this.#api.list(paths.pods(), { fieldSelector }, compactPod);
  }

  async #createEvents(): Promise<CreateEvent[] | undefined> {
    try {
      return await this.#api.list(
        paths.events(),
        { fieldSelector: 'involvedObject.kind=DaemonSet' },
        compactCreateEvent,
      );
    } catch (error) {
      if (hasStatus(error, 403)) return undefined;
      throw error;
    }
  }
}
