import { setTimeout as sleep } from 'node:timers/promises';
import type { Message } from '@aws-sdk/client-sqs';
import type { SQSBatchResponse } from 'aws-lambda';
import type { Lambda } from './lambda.ts';
import { REGION } from './moto.ts';
import { type Queue, queueArn } from './queues.ts';
import type { Mapping } from './template.ts';

// In place of the queue's own visibility timeout, which is minutes.
const RETRY_SECONDS = 1;
const POLL_SECONDS = 1;
const RECONNECT_MS = 200;

const recordOf = (message: Message, queue: string) => ({
  messageId: message.MessageId,
  receiptHandle: message.ReceiptHandle,
  body: message.Body,
  md5OfBody: message.MD5OfBody,
  attributes: message.Attributes,
  messageAttributes: Object.fromEntries(
    Object.entries(message.MessageAttributes ?? {}).map(([name, { StringValue, DataType }]) => [
      name,
      { stringValue: StringValue, dataType: DataType },
    ]),
  ),
  eventSource: 'aws:sqs',
  eventSourceARN: queueArn(queue),
  awsRegion: REGION,
});

/** Does the work of one event-source mapping. Moving a message to its dead-letter queue is left to SQS. */
export class Poller {
  readonly queue: Queue;
  readonly lambda: Lambda;
  /** How many batches it has handed over so far. */
  batches = 0;
  readonly #mapping: Mapping;
  readonly #deliveries = new Set<Promise<void>>();
  #polling: { stop: AbortController; ended: Promise<void> } | undefined;

  constructor(mapping: Mapping, queue: Queue, lambda: Lambda) {
    this.#mapping = mapping;
    this.queue = queue;
    this.lambda = lambda;
  }

  get isPaused(): boolean {
    return !this.#polling;
  }

  resume(): void {
    const stop = new AbortController();
    this.#polling ??= { stop, ended: this.#poll(stop.signal) };
  }

  /** Resolves once the last poll, and the invocations under way, have ended. */
  async pause(): Promise<void> {
    const polling = this.#polling;
    this.#polling = undefined;
    polling?.stop.abort();
    await polling?.ended;
    await Promise.all(this.#deliveries);
  }

  async #poll(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const messages = await this.queue
        .receive(this.#mapping.batchSize, POLL_SECONDS)
        .catch(() => sleep(RECONNECT_MS, []));
      if (messages.length === 0) continue;
      this.batches++;
      // If SQS cannot be told the outcome, the messages return after their visibility timeout, as they do on AWS.
      const delivery = this.#deliver(messages).catch(() => undefined);
      this.#deliveries.add(delivery);
      void delivery.then(() => this.#deliveries.delete(delivery));
      if (this.#deliveries.size >= this.#mapping.concurrency) await Promise.race(this.#deliveries);
    }
  }

  async #deliver(messages: Message[]): Promise<void> {
    const failed = await this.#failuresAmong(messages).catch(() => messages);
    await this.queue.delete(messages.filter((message) => !failed.includes(message)));
    await this.queue.release(failed, RETRY_SECONDS);
  }

  async #failuresAmong(messages: Message[]): Promise<Message[]> {
    const Records = messages.map((message) => recordOf(message, this.queue.name));
    const response = await this.lambda.invoke<SQSBatchResponse | undefined>({ Records });
    if (!this.#mapping.reportsFailures) return [];
    const ids = new Set(response?.batchItemFailures?.map(({ itemIdentifier }) => itemIdentifier));
    const failed = messages.filter(({ MessageId }) => ids.has(MessageId!));
    // Lambda fails the whole batch for an identifier that is not in it.
    return failed.length === ids.size ? failed : messages;
  }
}
