import { type Message, SQS } from '@aws-sdk/client-sqs';
import { ACCOUNT, type Moto, REGION } from './moto.ts';

const LARGEST_RECEIVE = 10;

export const queueArn = (name: string): string => `arn:aws:sqs:${REGION}:${ACCOUNT}:${name}`;

export class Queue {
  readonly name: string;
  readonly url: string;
  readonly #sqs: SQS;

  constructor(moto: Moto, name: string) {
    this.name = name;
    this.url = `${moto.endpoint}/${ACCOUNT}/${name}`;
    this.#sqs = new SQS(moto.clientConfig);
  }

  async create(): Promise<void> {
    await this.#sqs.createQueue({ QueueName: this.name });
  }

  /** A string is sent as it is, and anything else as JSON. */
  async send(body: unknown): Promise<void> {
    const MessageBody = typeof body === 'string' ? body : JSON.stringify(body);
    await this.#sqs.sendMessage({ QueueUrl: this.url, MessageBody });
  }

  /** Removes the visible messages, and returns their bodies. */
  async take(): Promise<string[]> {
    // A batch at a time, or on a long queue the first would become visible again before the last was received.
    const messages = await this.receive(LARGEST_RECEIVE);
    await this.delete(messages);
    const bodies = messages.map(({ Body }) => Body!);
    return messages.length === LARGEST_RECEIVE ? [...bodies, ...(await this.take())] : bodies;
  }

  /** The bodies of the visible messages, which stay. SQS counts this as a delivery on the way to the dead letters. */
  async read(): Promise<string[]> {
    const messages = await this.receive(Infinity);
    await this.release(messages, 0);
    return messages.map(({ Body }) => Body!);
  }

  async depth(): Promise<{ visible: number; inFlight: number; delayed: number }> {
    const { Attributes } = await this.#sqs.getQueueAttributes({ QueueUrl: this.url, AttributeNames: ['All'] });
    return {
      visible: Number(Attributes?.ApproximateNumberOfMessages),
      inFlight: Number(Attributes?.ApproximateNumberOfMessagesNotVisible),
      delayed: Number(Attributes?.ApproximateNumberOfMessagesDelayed),
    };
  }

  async receive(most: number, waitSeconds = 0): Promise<Message[]> {
    const { Messages = [] } = await this.#sqs.receiveMessage({
      QueueUrl: this.url,
      MaxNumberOfMessages: Math.min(most, LARGEST_RECEIVE),
      WaitTimeSeconds: waitSeconds,
      MessageSystemAttributeNames: ['All'],
      MessageAttributeNames: ['All'],
    });
    const mayBeMore = Messages.length === LARGEST_RECEIVE && most > LARGEST_RECEIVE;
    return mayBeMore ? [...Messages, ...(await this.receive(most - LARGEST_RECEIVE))] : Messages;
  }

  async delete(messages: Message[]): Promise<void> {
    for (let start = 0; start < messages.length; start += LARGEST_RECEIVE) {
      const batch = messages.slice(start, start + LARGEST_RECEIVE);
      const Entries = batch.map(({ MessageId, ReceiptHandle }) => ({ Id: MessageId, ReceiptHandle }));
      await this.#sqs.deleteMessageBatch({ QueueUrl: this.url, Entries });
    }
  }

  async release(messages: Message[], afterSeconds: number): Promise<void> {
    for (const { ReceiptHandle } of messages) {
      await this.#sqs.changeMessageVisibility({ QueueUrl: this.url, ReceiptHandle, VisibilityTimeout: afterSeconds });
    }
  }
}
