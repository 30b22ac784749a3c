import { isDeepStrictEqual } from 'node:util';
import { SECOND_MS } from '../../base/time.ts';
import type { Compact } from '../answer.ts';
import type { KubernetesApi } from '../api.ts';
import { hasStatus } from '../errors.ts';
import { ListWatcher, type WatchHandler, type WatchTimings } from './list-watcher.ts';
import type { Shelf } from './shelf.ts';
import type { WatchTarget } from './stream.ts';

export interface Identified {
  metadata?: { uid?: string };
}

export interface Source<Item, Kept> extends WatchTarget<Item> {
  compact: Compact<Item, Kept>;
  /** The node whose service an object bears on. */
  nodeOf?: (kept: Kept) => string | undefined;
  /** By default, a map. */
  shelf?: Shelf<Kept>;
  /** Tried if the login may not list `path`. */
  narrowerPath?: string;
  /** A cluster can be judged without it. */
  isOptional?: boolean;
}

export type MirrorState =
  | { kind: 'unread' | 'listing' | 'watching' }
  /** The login may list it and not watch it, so it is only as current as its last list. */
  | { kind: 'listed' }
  /** It is optional, and the login may not list it. */
  | { kind: 'forbidden' }
  | { kind: 'failed'; error: unknown; since: number };

// A connection that dies without a word goes unnoticed for `silenceMs`.
const TIMINGS: WatchTimings = { silenceMs: 30 * SECOND_MS, firstRetryMs: 500, longestRetryMs: 10 * SECOND_MS };

/** A copy of one collection, in the compact model, that a watch keeps current. */
export class Mirror<Item extends Identified, Kept> {
  readonly #source: Source<Item, Kept>;
  readonly #onChange: (node?: string) => void;
  readonly #shelf: Shelf<Kept>;
  /** During a list, the objects that it has brought so far. */
  #listed: Kept[] | undefined;
  #state: MirrorState = { kind: 'unread' };
  #settledAs: MirrorState['kind'] = 'unread';
  #path: string;
  #listedAt = 0;
  #heardAt = 0;
  #stop = new AbortController();
  #settled = Promise.withResolvers<undefined>();

  constructor(source: Source<Item, Kept>, onChange: (node?: string) => void) {
    this.#source = source;
    this.#onChange = onChange;
    this.#shelf = source.shelf ?? new Map<string, Kept>();
    this.#path = source.path;
  }

  get state(): MirrorState {
    return this.#state;
  }

  get resource(): string {
    return this.#path.slice(this.#path.lastIndexOf('/') + 1);
  }

  get isNarrowed(): boolean {
    return this.#path !== this.#source.path;
  }

  /** When its last list began, by this machine's clock. */
  get listedAt(): number {
    return this.#listedAt;
  }

  /** The last sign that the copy was current, by this machine's clock. */
  get heardAt(): number {
    return this.#heardAt;
  }

  values(): Kept[] {
    // A list that grows to 150,000 items leaves twice its size behind.
    const values = new Array<Kept>(this.#shelf.size);
    let count = 0;
    this.#shelf.forEach((kept) => (values[count++] = kept));
    return values;
  }

  where(isWanted: (kept: Kept) => boolean): Kept[] {
    const wanted: Kept[] = [];
    this.#shelf.forEach((kept) => isWanted(kept) && wanted.push(kept));
    return wanted;
  }

  /** Lists it anew, and then watches it. Resolves once the watch is open, or it is clear that it will not be. */
  async relist(api: KubernetesApi): Promise<void> {
    this.#settled = Promise.withResolvers();
    this.#follow(api, this.#source.path);
    await this.#settled.promise;
  }

  stop(): void {
    this.#stop.abort();
  }

  #follow(api: KubernetesApi, path: string): void {
    this.stop();
    this.#stop = new AbortController();
    this.#path = path;
    this.#state = { kind: 'listing' };
    const { signal } = this.#stop;
    void new ListWatcher(api, { ...this.#source, path }, this.#handler(api), TIMINGS).run(signal);
  }

  #handler(api: KubernetesApi): WatchHandler<Item> {
    return {
      listBegan: () => {
        this.#listedAt = Date.now();
        this.#listed = [];
        // After an outage most nodes may have been replaced, and the old copy would double the memory.
        if (this.#settledAs === 'failed') this.#keepOnly([]);
      },
      listEnded: () => {
        this.#keepOnly(this.#listed ?? []);
        this.#listed = undefined;
        this.#heardAt = this.#listedAt;
      },
      present: (item) => this.#store(item),
      deleted: (item) => this.#remove(item.metadata?.uid ?? '', this.#source.compact(item)),
      heard: () => {
        this.#heardAt = Date.now();
        if (this.#state.kind !== 'watching') this.#settle({ kind: 'watching' });
      },
      interrupted: (failure, error) => {
        // A watch of a quiet collection expires now and then, and the watcher lists again.
        if (failure === 'expired' && this.#state.kind === 'watching') this.#state = { kind: 'listing' };
        else this.#fail(error, api);
      },
    };
  }

  #store(item: Item): void {
    const uid = item.metadata?.uid ?? '';
    const kept = this.#source.compact(item);
    const known = this.#shelf.get(uid, kept);
    if (kept === undefined) {
      this.#remove(uid, known);
    } else if (known !== undefined && isDeepStrictEqual(kept, known)) {
      // A kubelet's heartbeat changes nothing in the model. An equal object is dropped while it is young and cheap to collect.
      this.#listed?.push(known);
    } else {
      this.#listed?.push(kept);
      this.#shelf.set(uid, kept);
      this.#onChange(this.#source.nodeOf?.(kept));
    }
  }

  #keepOnly(listed: readonly Kept[]): void {
    // A list has each object once. After a working watch it lacks none, and a set of 150,000 pods takes 10 MB to build.
    if (listed.length === this.#shelf.size) return;
    const present = new Set(listed);
    const gone: [string, Kept][] = [];
    this.#shelf.forEach((kept, uid) => present.has(kept) || gone.push([uid, kept]));
    for (const [uid, kept] of gone) this.#remove(uid, kept);
  }

  #remove(uid: string, like: Kept | undefined): void {
    const kept = this.#shelf.get(uid, like);
    if (kept === undefined) return;
    this.#shelf.delete(uid, kept);
    this.#onChange(this.#source.nodeOf?.(kept));
  }

  #fail(error: unknown, api: KubernetesApi): void {
    const { narrowerPath, isOptional } = this.#source;
    const wasListing = this.#listed !== undefined;
    const isListRefused = wasListing && hasStatus(error, 403);
    if (isListRefused && narrowerPath !== undefined && !this.isNarrowed) {
      this.#follow(api, narrowerPath);
    } else if (isListRefused && isOptional) {
      this.stop();
      this.#shelf.clear();
      this.#settle({ kind: 'forbidden' });
    } else if (!wasListing && hasStatus(error, 403, 405)) {
      this.stop();
      this.#settle({ kind: 'listed' });
    } else {
      this.#settle({ kind: 'failed', error, since: this.#state.kind === 'failed' ? this.#state.since : Date.now() });
    }
  }

  #settle(state: MirrorState): void {
    if (state.kind !== this.#settledAs) this.#onChange();
    this.#state = state;
    this.#settledAs = state.kind;
    this.#settled.resolve(undefined);
  }
}
