import { getOrMake } from '../../base/memo.ts';
import type { Pod } from '../../coverage/model.ts';

/** Where a mirror keeps its objects. `like` is any version of the object with this UID. */
export interface Shelf<Kept> {
  readonly size: number;
  get(uid: string, like: Kept | undefined): Kept | undefined;
  set(uid: string, kept: Kept): unknown;
  delete(uid: string, like: Kept): unknown;
  clear(): void;
  forEach(visit: (kept: Kept, uid: string) => void): void;
}

const placeOf = (pod: Pod | undefined) => (pod?.bound ? pod.node : undefined);

/**
 * A short list for each node, since a bound pod never moves. A map of 150,000 pods that come and go takes ten times the
 * memory, and as much again whenever it is rebuilt.
 */
export class PodShelf implements Shelf<Pod> {
  readonly #unbound = new Map<string, Pod>();
  readonly #byNode = new Map<string, Pod[]>();

  get size(): number {
    return this.#byNode.values().reduce((sum, { length }) => sum + length, this.#unbound.size);
  }

  get(uid: string, like: Pod | undefined): Pod | undefined {
    return this.#byNode.get(placeOf(like) ?? '')?.find((pod) => pod.uid === uid) ?? this.#unbound.get(uid);
  }

  set(uid: string, pod: Pod): void {
    const node = placeOf(pod);
    this.delete(uid, pod);
    if (node === undefined) this.#unbound.set(uid, pod);
    else getOrMake(this.#byNode, node, () => []).push(pod);
  }

  delete(uid: string, like: Pod): void {
    const node = placeOf(like) ?? '';
    const pods = this.#byNode.get(node) ?? [];
    const index = pods.findIndex((pod) => pod.uid === uid);
    if (index >= 0) pods.splice(index, 1);
    else this.#unbound.delete(uid);
    if (pods.length === 0) this.#byNode.delete(node);
  }

  clear(): void {
    this.#unbound.clear();
    this.#byNode.clear();
  }

  forEach(visit: (pod: Pod, uid: string) => void): void {
    for (const pods of [this.#unbound.values(), ...this.#byNode.values()]) for (const pod of pods) visit(pod, pod.uid);
  }
}
