import { getOrMake } from '../../lib/base/memo.ts';
import type { Clock } from './clock.ts';

const isOn = (pod, fieldSelector) => `spec.nodeName=${pod.spec.nodeName ?? ''}` === fieldSelector;

function isSelected({ metadata }, labelSelector = '') {
  const [, key, values] = /^(\S+) in \((.*)\)$/.exec(labelSelector) ?? [];
  return key === undefined || values.split(',').includes(metadata.labels[key]);
}

/** Answers the real reader's calls from the objects that exist now. It keeps no Events, which a cluster may drop too. */
export class ApiServer {
  readonly clock;
  /** Hears of each write, as a watch does. */
  onWrite: (resource: string, object: object, isDeleted: boolean) => void = () => undefined;
  readonly #objects = new Map<string, Map<string, object>>();
  /** An object is never changed in place, so it need be compacted only once. */
  readonly #compacted = new WeakMap();

  constructor(clock: Clock) {
    this.clock = { now: () => clock.now };
  }

  all(resource: string) {
    return [...this.#of(resource).values()];
  }

  put(resource: string, object): void {
    this.#of(resource).set(object.metadata.name, object);
    this.onWrite(resource, object, false);
  }

  delete(resource: string, name: string): void {
    const object = this.#of(resource).get(name);
    if (this.#of(resource).delete(name)) this.onWrite(resource, object, true);
  }

  async find(path: string) {
    const [resource, name] = path.split('/').slice(-2);
    return this.#of(resource).get(name);
  }

  async list(path: string, { fieldSelector, labelSelector }, compact) {
    return this.all(path.split('/').at(-1))
      .filter((object) => fieldSelector === undefined || isOn(object, fieldSelector))
      .filter((object) => isSelected(object, labelSelector))
      .flatMap((object) => getOrMake(this.#compacted, object, () => compact(object)) ?? []);
  }

  #of(resource: string) {
    return getOrMake(this.#objects, resource, () => new Map());
  }
}
