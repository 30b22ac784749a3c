import { once } from 'node:events';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { pause } from '../kubernetes/watch/backoff.ts';
import { Follower, type WatchTimings } from '../kubernetes/watch/follower.ts';
import type { RawObject } from '../kubernetes/watch/stream.ts';
import { resync } from './buffer.ts';
import { Feed } from './feed.ts';
import { daemonPods } from './kinds/daemon-pods.ts';
import { daemonSets } from './kinds/daemonsets.ts';
import type { Kind } from './kinds/kind.ts';
import { nodes } from './kinds/nodes.ts';
import { Outbox, type OutboxPorts, type OutboxSettings } from './outbox.ts';

export interface ForwarderSettings extends OutboxSettings, WatchTimings {
  /** Tells the replicas' heartbeats apart. */
  name: string;
  heartbeatMs: number;
  shutdownMs: number;
}

export interface ForwarderPorts extends OutboxPorts {
  api: KubernetesApi;
}

interface Watch {
  feed: Pick<Feed<RawObject>, 'resource' | 'hasBaseline' | 'objects'>;
  follower: Pick<Follower<RawObject>, 'watching' | 'run'>;
}

export class Forwarder {
  readonly #settings: ForwarderSettings;
  readonly #ports: ForwarderPorts;
  readonly #outbox: Outbox;
  readonly #watches: Watch[];

  constructor(settings: ForwarderSettings, ports: ForwarderPorts) {
    this.#settings = settings;
    this.#ports = ports;
    this.#outbox = new Outbox(settings, ports);
    this.#watches = [this.#watchOf(nodes), this.#watchOf(daemonSets), this.#watchOf(daemonPods)];
  }

  /** Forwards until `stop`, and then flushes. Resolves with the number of events that the bus never accepted. */
  async run(stop: AbortSignal): Promise<number> {
    const followers = this.#watches.map(({ follower }) => follower.run(stop));
    const running = Promise.all([...followers, this.#beat(stop), this.#outbox.run(stop)]);
    if (!stop.aborted) await Promise.race([running, once(stop, 'abort')]);

    const deadline = new AbortController();
    const flushed = running.then(() => this.#outbox.flush(deadline.signal));
    await Promise.race([flushed, pause(this.#settings.shutdownMs, deadline.signal)]);
    deadline.abort();
    return this.#outbox.undelivered;
  }

  /** Why a change in the cluster would not reach the bus just now. */
  obstacles(): string[] {
    const unwatched = this.#unwatched().map((resource) => `not watching ${resource}`);
    return this.#outbox.delivering ? unwatched : [...unwatched, 'not delivering to the bus'];
  }

  metrics(): Promise<string> {
    const { objects, watching, buffered, registry } = this.#ports.metrics;
    for (const { feed, follower } of this.#watches) {
      objects.set({ resource: feed.resource }, feed.objects);
      watching.set({ resource: feed.resource }, Number(follower.watching));
    }
    buffered.set(this.#outbox.undelivered);
    return registry.metrics();
  }

  #watchOf<Item extends RawObject>(kind: Kind<Item>): Watch {
    const { api, log, metrics } = this.#ports;
    const feed = new Feed(kind, {
      log,
      metrics,
      onChange: (change) => this.#outbox.add(change),
      onFirstList: () => this.#announceStart(),
    });
    return { feed, follower: new Follower(api, kind, feed, this.#settings) };
  }

  // Only after the last baseline, or a change could fall between the sweep and a list that is silent about it.
  #announceStart(): void {
    if (this.#watches.every(({ feed }) => feed.hasBaseline)) this.#outbox.add(resync('the forwarder started'));
  }

  #unwatched(): string[] {
    return this.#watches.filter(({ follower }) => !follower.watching).map(({ feed }) => feed.resource);
  }

  // A blind forwarder keeps quiet, so that the missing heartbeat tells of it. It beats as soon as it sees again.
  async #beat(stop: AbortSignal): Promise<void> {
    const { name, heartbeatMs, coalesceMs } = this.#settings;
    let seeing: boolean;
    do {
      seeing = this.#unwatched().length === 0;
      if (seeing) this.#outbox.add({ type: 'Heartbeat', fields: { forwarder: name } });
    } while (await pause(seeing ? heartbeatMs : coalesceMs, stop));
  }
}
