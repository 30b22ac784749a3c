import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import type { KubeObject as Json } from '../../lab/builders.ts';
import { LOOPBACK } from '../../lab/ports.ts';
import type { Workspace } from '../../lab/workspace.ts';

const KB = 1024;
const units = (bytes: number, size: number) => Math.max(1, Math.ceil(bytes / size));
const sizeOf = (item: Json = {}) =>
  Object.entries(item).reduce((sum, [name, { S, N }]) => sum + name.length + Buffer.byteLength(S ?? N), 0);

/**
 * The few AWS calls that our functions make, answered from memory and counted as AWS bills them. At 200 writes a
 * second, moto would be all that a large run measures.
 */
export class QuickAws {
  readonly billed = { readUnits: 0, writeUnits: 0, queueRequests: 0, events: 0, secretReads: 0 };
  readonly largest = { item: 0, message: 0, event: 0 };
  readonly secrets = new Map<string, string>();
  readonly events: Json[] = [];
  readonly queued: { queue: string; body: string; dueAt: number }[] = [];
  calls = 0;
  queuesFor: (event: Json) => string[] = () => [];
  readonly #partitions = new Map<string, Map<string, Json>>();

  async listen(workspace: Workspace) {
    const server = createServer(async (request, response) => {
      this.calls++;
      const answer = this[request.headers['x-amz-target'].split('.').at(-1)](JSON.parse(await text(request)));
      response.writeHead(answer.__type ? 400 : 200).end(JSON.stringify(answer));
    });
    server.keepAliveTimeout = 0;
    await once(server.listen(0, LOOPBACK), 'listening');
    workspace.onClose(() => server.close().closeAllConnections());
    return {
      AWS_ENDPOINT_URL: `http://${LOOPBACK}:${server.address().port}`,
      AWS_REGION: 'us-east-1',
      AWS_ACCESS_KEY_ID: 'bench',
      AWS_SECRET_ACCESS_KEY: 'bench',
      AWS_EC2_METADATA_DISABLED: 'true',
    };
  }

  enqueue(queue: string, body: string, delaySeconds = 0): void {
    this.largest.message = Math.max(this.largest.message, Buffer.byteLength(body));
    this.queued.push({ queue, body, dueAt: Date.now() + delaySeconds * 1000 });
  }

  publish(entry: Json): void {
    const event = { ...entry, time: new Date().toISOString() };
    this.billed.events++;
    this.events.push(event);
    for (const queue of this.queuesFor(event)) {
      this.billed.queueRequests++;
      this.enqueue(queue, JSON.stringify(event));
    }
  }

  bytesIn(partition: string): number {
    return this.partition(partition)
      .values()
      .reduce((sum, item) => sum + sizeOf(item), 0);
  }

  partition(name: string): Map<string, Json> {
    if (!this.#partitions.has(name)) this.#partitions.set(name, new Map());
    return this.#partitions.get(name);
  }

  GetItem({ Key: { pk, sk } }) {
    const Item = this.partition(pk.S).get(sk.S);
    this.billed.readUnits += units(sizeOf(Item), 4 * KB);
    return { Item };
  }

  PutItem({ Item, ExpressionAttributeValues: values }) {
    this.billed.writeUnits += units(sizeOf(Item), KB);
    this.largest.item = Math.max(this.largest.item, sizeOf(Item));
    const items = this.partition(Item.pk.S);
    if (![values[':replacing']?.S, values[':own'].S].includes(items.get(Item.sk.S)?.etag.S)) {
      return { __type: 'com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException' };
    }
    items.set(Item.sk.S, Item);
    return {};
  }

  Query({ ExpressionAttributeValues: values, ExclusiveStartKey: after }) {
    const items = this.partition(values[':pk'].S);
    const keys = [
      ...items.keys().filter((key) => key.startsWith(values[':prefix']?.S ?? '') && key > (after?.sk.S ?? '')),
    ].sort();
    const Items = [];
    let bytes = 0;
    while (Items.length < keys.length && bytes < KB * KB)
      bytes += sizeOf(Items[Items.push(items.get(keys[Items.length])) - 1]);
    this.billed.readUnits += units(bytes, 4 * KB);
    const { pk, sk } = Items.at(-1) ?? {};
    return { Items, LastEvaluatedKey: Items.length < keys.length ? { pk, sk } : undefined };
  }

  GetQueueUrl({ QueueName }) {
    this.billed.queueRequests++;
    return { QueueUrl: `http://${LOOPBACK}/0/${QueueName}` };
  }

  SendMessageBatch({ QueueUrl, Entries }) {
    this.billed.queueRequests++;
    for (const { MessageBody, DelaySeconds } of Entries)
      this.enqueue(QueueUrl.split('/').at(-1), MessageBody, DelaySeconds);
    return { Successful: [] };
  }

  PutEvents({ Entries }) {
    for (const { Source, DetailType, Detail } of Entries) {
      this.largest.event = Math.max(this.largest.event, Buffer.byteLength(Source + DetailType + Detail));
      this.publish({ source: Source, 'detail-type': DetailType, detail: JSON.parse(Detail) });
    }
    return { FailedEntryCount: 0, Entries: Entries.map(() => ({ EventId: randomUUID() })) };
  }

  GetSecretValue({ SecretId }) {
    this.billed.secretReads++;
    return { SecretString: this.secrets.get(SecretId) };
  }
}
