import { PbfReader } from 'pbf';
import { listMeta, status, typeMeta, type ListMetadata, type StatusFields } from './meta.ts';
import { BadMessage, LENGTH_DELIMITED, optional, message, type Message } from './schema.ts';

export const PROTOBUF = 'application/vnd.kubernetes.protobuf';

/** An answer is these four bytes, and then an envelope with the object's kind and the object. */
export const MAGIC = Buffer.from('k8s\0');
export const ENVELOPE = { typeMeta: 1, object: 2 };
const LIST = { metadata: 1, items: 2 };
/** A tag of one byte, and a length. */
const LONGEST_HEADER = 11;

export interface ListSchema<Item> {
  kind: string;
  item: Message<Item>;
}

export interface ListVisitor<Item> {
  metadata(metadata: ListMetadata): void;
  item(item: Item): void;
}

/** The library throws plain errors at damaged bytes. */
function decoding<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new BadMessage((error as Error).message);
  }
}

/** The fields of an answer while it arrives. Those of an envelope and of a list each have a length. */
class Arriving {
  readonly #chunks: AsyncIterator<Buffer, undefined>;
  #reader = new PbfReader(Buffer.alloc(0));
  #rest: Buffer | undefined;
  #dropped = 0;

  constructor(chunks: AsyncIterator<Buffer, undefined>) {
    this.#chunks = chunks;
  }

  get position(): number {
    return this.#dropped + this.#reader.pos;
  }

  /** Nothing, at the end of the answer. */
  async header(): Promise<{ number: number; length: number } | undefined> {
    if ((await this.#await(LONGEST_HEADER)) === 0) return undefined;
    const reader = this.#reader;
    const [tag, length] = decoding(() => [reader.readVarint(), reader.readVarint()] as const);
    if (reader.pos > reader.length) throw new BadMessage('it is cut off');
    if ((tag & 7) !== LENGTH_DELIMITED) throw new BadMessage('a field has no length');
    return { number: tag >>> 3, length };
  }

  async take<Value>(length: number, read: (reader: PbfReader, end: number) => Value): Promise<Value> {
    if ((await this.#await(length)) < length) throw new BadMessage('it is cut off');
    const end = this.#reader.pos + length;
    const value = decoding(() => read(this.#reader, end));
    this.#reader.pos = end;
    return value;
  }

  /** Gives the number of unread bytes, which is less than wanted only at the end. */
  async #await(wanted: number): Promise<number> {
    const { buf, pos, length } = this.#reader;
    let unread = length - pos;
    if (unread >= wanted) return unread;
    const parts = unread > 0 ? [buf.subarray(pos)] : [];
    while (unread < wanted) {
      const chunk = this.#rest ?? (await this.#chunks.next()).value;
      if (!chunk) break;
      // Only a field that spans two chunks is copied.
      const used = parts.length > 0 ? Math.min(chunk.length, wanted - unread) : chunk.length;
      parts.push(chunk.subarray(0, used));
      this.#rest = used < chunk.length ? chunk.subarray(used) : undefined;
      unread += used;
    }
    this.#dropped += pos;
    this.#reader = new PbfReader(parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts));
    return unread;
  }
}

const skip = () => undefined;

async function visitItems<Item>(answer: Arriving, end: number, item: Message<Item>, visitor: ListVisitor<Item>) {
  while (answer.position < end) {
    const { number, length } = (await answer.header()) ?? { length: Infinity };
    if (answer.position + length > end) throw new BadMessage('it is cut off');
    if (number === LIST.items) visitor.item(await answer.take(length, item.readTo));
    else if (number === LIST.metadata) visitor.metadata(await answer.take(length, listMeta.readTo));
    else await answer.take(length, skip);
  }
}

/** Decodes each item as it arrives, so that a page is never in memory whole. Throws unless all of the list came. */
export async function visitList<Item>(
  chunks: AsyncIterator<Buffer, undefined>,
  schema: ListSchema<Item>,
  visitor: ListVisitor<Item>,
): Promise<void> {
  const answer = new Arriving(chunks);
  if (!(await answer.take(MAGIC.length, ({ buf }, end) => MAGIC.equals(buf.subarray(0, end))))) {
    throw new BadMessage("it is not Kubernetes' protobuf");
  }
  let kind: string | undefined;
  let hasList = false;
  for (let header = await answer.header(); header; header = await answer.header()) {
    const { number, length } = header;
    if (number === ENVELOPE.typeMeta) {
      ({ kind } = await answer.take(length, typeMeta.readTo));
    } else if (number === ENVELOPE.object && kind === schema.kind && !hasList) {
      await visitItems(answer, answer.position + length, schema.item, visitor);
      hasList = true;
    } else if (number === ENVELOPE.object) {
      throw new BadMessage(`it holds a ${kind ?? 'message of no kind'}`);
    } else {
      await answer.take(length, skip);
    }
  }
  if (!hasList) throw new BadMessage('it is cut off');
}

const statusEnvelope = message({ object: optional(ENVELOPE.object, status) });

/** A request that asks for protobuf is refused in protobuf too. */
export function statusIn(body: Buffer): StatusFields {
  const reader = new PbfReader(body.subarray(MAGIC.length));
  return statusEnvelope.readTo(reader, reader.length).object ?? {};
}
