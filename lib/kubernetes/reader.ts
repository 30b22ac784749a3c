import { Fleet } from '../coverage/fleet.ts';
import type { ClusterView, CreateEvent, DaemonSet, Pod, Revision } from '../coverage/model.ts';
import type { KubernetesApi } from './api.ts';
import { compactDaemonSet } from './compact/daemonset.ts';
import { compactCreateEvent } from './compact/event.ts';
import { compactNode } from './compact/node.ts';
import { compactPod } from './compact/pod.ts';
import { compactRevision, REVISION_LABEL } from './compact/revision.ts';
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

async function ifAllowed<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await read;
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw error;
  }
}

export class LiveCluster implements ClusterReader {
  readonly #api: KubernetesApi;

  constructor(api: KubernetesApi) {
    this.#api = api;
  }

  async readFleet(): Promise<ClusterView> {
    // Pods come last, so that a node or DaemonSet that appears meanwhile is not seen without them.
    const [nodes, daemonSets] = await Promise.all([this.#api.list(paths.nodes(), {}, compactNode), this.#daemonSets()]);
    const [pods, createEvents, revisions] = await Promise.all([this.#pods(), this.#createEvents(), this.#revisions()]);
    return { nodes, daemonSets, pods, createEvents, revisions };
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

  #createEvents(): Promise<CreateEvent[] | undefined> {
    const query = { fieldSelector: 'involvedObject.kind=DaemonSet' };
    return ifAllowed(this.#api.list(paths.events(), query, compactCreateEvent));
  }

  #revisions(): Promise<Revision[] | undefined> {
    return ifAllowed(this.#api.list(paths.revisions(), { labelSelector: REVISION_LABEL }, compactRevision));
  }
}
