import type { Readable } from 'node:stream';
import { messageOf } from '../../base/errors.ts';
import { SECOND_MS } from '../../base/time.ts';
import type { KubernetesApi, Query } from '../api.ts';
import { ClusterError, UnreachableError } from '../errors.ts';
import { PROTOBUF, type ListSchema } from '../protobuf/list.ts';
import type { MetadataFields } from '../protobuf/meta.ts';
import { decodeWatchEvent, LENGTH_BYTES } from '../protobuf/watch-event.ts';
import type { RawStatus } from '../raw.ts';

export interface WatchTarget<Item> {
  path: string;
  query?: Query;
  /** Asks for protobuf, and decodes only these fields. A server that answers in JSON gives whole objects. */
  schema?: ListSchema<Item>;
}

export interface RawObject {
  metadata?: MetadataFields;
}

export type WatchEvent<Item> =
  { type: 'OPENED' } | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: Item; resourceVersion: string };

/** Nothing arrived for longer than a working watch can be quiet, as when a NAT forgets the connection. */
export class SilenceError extends Error {
  override readonly name = 'SilenceError';
}

/** A whole message arrived that is no watch event. Resuming would fetch the same one again. */
export class UnreadableEventError extends Error {
  override readonly name = 'UnreadableEventError';
}

// No server promises bookmarks. Asking it to end the watch well within the limit makes any longer silence a fault.
const timeoutSecondsWithin = (silenceMs: number) => Math.ceil((silenceMs / SECOND_MS) * (0.5 + Math.random() / 4));

/** How the events of a watch are written. */
interface Encoding {
  /** The length of the first event, once the bytes show it. */
  lengthOfFirst(bytes: Buffer): number | undefined;
  decode(frame: Buffer): unknown;
}

const JSON_LINES: Encoding = {
  lengthOfFirst: (bytes) => bytes.indexOf('\n') + 1 || undefined,
  decode: (line): unknown => JSON.parse(line.toString()),
};

const protobufOf = (schema: ListSchema<unknown>): Encoding => ({
  lengthOfFirst: (bytes) => (bytes.length < LENGTH_BYTES ? undefined : LENGTH_BYTES + bytes.readUInt32BE()),
  decode: (frame) => decodeWatchEvent(frame, schema),
});

/** Ten times what etcd stores. Without a limit, a damaged length would swallow all the events after it. */
const LONGEST_EVENT_BYTES = 16 * 1024 * 1024;

const unreadable = (doing: string, length: number) =>
  new UnreadableEventError(`${doing}: a message of ${length} bytes is not a watch event`);

const isBlank = (bytes: Buffer) => bytes.every((byte) => byte === 0x20 || (byte >= 0x09 && byte <= 0x0d));

async function* framesOf(body: Readable, encoding: Encoding, doing: string, onData: () => void) {
  let unread: Buffer = Buffer.alloc(0);
  try {
    for await (const chunk of body as AsyncIterable<Buffer>) {
      onData();
      unread = unread.length > 0 ? Buffer.concat([unread, chunk]) : chunk;
      for (let length = encoding.lengthOfFirst(unread); length; length = encoding.lengthOfFirst(unread)) {
        if (length > LONGEST_EVENT_BYTES) throw unreadable(doing, length);
        if (length > unread.length) break;
        const frame = unread.subarray(0, length);
        unread = unread.subarray(length);
        if (!isBlank(frame)) yield frame;
      }
    }
  } catch (error) {
    if (error instanceof UnreadableEventError) throw error;
    throw new UnreachableError(`${doing}: the connection broke: ${messageOf(error)}`, { cause: error });
  }
  if (!isBlank(unread)) throw new UnreachableError(`${doing}: the connection ended inside an event`);
}

function decoded(frame: Buffer, encoding: Encoding): { type?: string; object?: RawObject } | undefined {
  try {
    return encoding.decode(frame) as { type?: string; object?: RawObject };
  } catch {
    // The parser's message quotes the line, and a pod's spec can hold secrets.
    return undefined;
  }
}

function eventIn<Item>(frame: Buffer, encoding: Encoding, doing: string): WatchEvent<Item> {
  const { type, object } = decoded(frame, encoding) ?? {};
  if (type === 'ERROR') {
    const { code = 500, message = '', details } = (object ?? {}) as RawStatus;
    throw new ClusterError(doing, code, message, details?.retryAfterSeconds && details.retryAfterSeconds * SECOND_MS);
  }
  const resourceVersion = object?.metadata?.resourceVersion;
  if (resourceVersion && (type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED' || type === 'BOOKMARK')) {
    return { type, object: object as Item, resourceVersion };
  }
  throw unreadable(doing, frame.length);
}

/** One connection. It returns when the server ends it normally, and throws on any other end. */
export async function* watch<Item>(
  api: KubernetesApi,
  { path, query, schema }: WatchTarget<Item>,
  { resourceVersion, silenceMs, signal }: { resourceVersion: string; silenceMs: number; signal: AbortSignal },
): AsyncGenerator<WatchEvent<Item>> {
  const doing = `watching ${path}`;
  const silence = new AbortController();
  const timer = setTimeout(() => silence.abort(), silenceMs);
  const timeoutSeconds = `${timeoutSecondsWithin(silenceMs)}`;
  try {
    const { isProtobuf, body } = await api.openEncoded({
      method: 'GET',
      path,
      query: { ...query, watch: 'true', allowWatchBookmarks: 'true', resourceVersion, timeoutSeconds },
      prefer: schema && PROTOBUF,
      signal: AbortSignal.any([signal, silence.signal]),
    });
    yield { type: 'OPENED' };
    const encoding = schema && isProtobuf ? protobufOf(schema) : JSON_LINES;
    for await (const frame of framesOf(body, encoding, doing, () => timer.refresh()))
      yield eventIn<Item>(frame, encoding, doing);
  } catch (error) {
    if (!silence.signal.aborted) throw error;
    throw new SilenceError(`${doing}: nothing arrived for ${silenceMs / SECOND_MS}s`, { cause: error });
  } finally {
    clearTimeout(timer);
  }
}
