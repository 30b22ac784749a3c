import { getOrMake } from '../base/memo.ts';
import type { ClusterView, Pod } from './model.ts';
import { daemonSetIdOf } from './predicates.ts';

export const NO_PODS: readonly Pod[] = [];

/** The pods of one DaemonSet. */
interface Column {
  /** By the node's row. Nearly every node has one pod, and a list for each would make this eight times as large. */
  cells: (Pod | Pod[] | undefined)[];
  deletedNodes: string[];
}

/** The pods of a view by node and by DaemonSet. `serve` holds two of these at a time, so it is kept small. */
export class PodIndex {
  readonly #pods: readonly Pod[];
  /** The nodes in view come first, and then those that only a pod names. */
  readonly #rows = new Map<string, number>();
  readonly #nodeCount: number;
  readonly #columns = new Map<string, Column>();
  #byNode: Map<string | undefined, Pod[]> | undefined;

  constructor({ nodes, pods }: ClusterView) {
    this.#pods = pods;
    for (const { name } of nodes) this.#rowOf(name);
    this.#nodeCount = this.#rows.size;
    for (const pod of pods) this.#add(pod);
  }

  /** Those that have a pod. */
  daemonSetIds(): Iterable<string> {
    return this.#columns.keys();
  }

  /** The nodes that are not in view, and have a pod of the DaemonSet. */
  deletedNodesOf(daemonSetId: string): readonly string[] {
    return this.#columns.get(daemonSetId)?.deletedNodes ?? [];
  }

  of(daemonSetId: string, nodeName: string): readonly Pod[] {
    const row = this.#rows.get(nodeName);
    const cell = row === undefined ? undefined : this.#columns.get(daemonSetId)?.cells[row];
    return Array.isArray(cell) ? cell : cell ? [cell] : NO_PODS;
  }

  /** Grouped on first use, since few rules ask where all is well. */
  on(nodeName: string | undefined): readonly Pod[] {
    this.#byNode ??= Map.groupBy(this.#pods, ({ node }) => node);
    return this.#byNode.get(nodeName) ?? NO_PODS;
  }

  #rowOf(name: string): number {
    const row = this.#rows.get(name) ?? this.#rows.size;
    if (row === this.#rows.size) this.#rows.set(name, row);
    return row;
  }

  readonly #newColumn = (): Column => ({ cells: new Array<undefined>(this.#nodeCount), deletedNodes: [] });

  #add(pod: Pod): void {
    const id = daemonSetIdOf(pod);
    if (id === undefined) return;
    const { cells, deletedNodes } = getOrMake(this.#columns, id, this.#newColumn);
    if (pod.node === undefined) return;
    const row = this.#rowOf(pod.node);
    const others = cells[row];
    if (Array.isArray(others)) others.push(pod);
    else cells[row] = others ? [others, pod] : pod;
    if (!others && row >= this.#nodeCount) deletedNodes.push(pod.node);
  }
}
