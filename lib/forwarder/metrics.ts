import { Counter, Gauge, Registry } from 'prom-client';

const PREFIX = 'everynode_forwarder_';

export class Metrics {
  readonly registry = new Registry();

  readonly objects = this.#gauge('objects', 'Objects that have a fingerprint.', 'resource');
  readonly watching = this.#gauge('watching', '1 while the resource is being watched.', 'resource');
  readonly lists = this.#counter('lists_total', 'Whole lists read.', 'resource');
  readonly observations = this.#counter('observations_total', 'Objects read from lists and watches.', 'resource');
  readonly interruptions = this.#counter('interruptions_total', 'Failed lists and watches.', 'resource', 'trouble');
  readonly buffered = this.#gauge('buffered_events', 'Events that the bus has not accepted yet.');
  readonly published = this.#counter('published_total', 'Events that the bus accepted.', 'type');
  readonly failures = this.#counter('publish_failures_total', 'Times that the bus did not accept an event.');
  readonly superseded = this.#counter('superseded_total', 'Hints given up in favour of a resync.');
  readonly lastPublished = this.#gauge('last_published_timestamp_seconds', 'When the bus last accepted an event.');

  #counter<Label extends string>(name: string, help: string, ...labelNames: Label[]): Counter<Label> {
    return new Counter({ name: PREFIX + name, help, labelNames, registers: [this.registry] });
  }

  #gauge<Label extends string>(name: string, help: string, ...labelNames: Label[]): Gauge<Label> {
    return new Gauge({ name: PREFIX + name, help, labelNames, registers: [this.registry] });
  }
}
