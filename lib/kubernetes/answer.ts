import type { IncomingMessage } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { PROTOBUF, statusIn, visitList, type ListSchema, type ListVisitor } from './protobuf/list.ts';
import type { ListMetadata, StatusFields } from './protobuf/meta.ts';
import { BadMessage } from './protobuf/schema.ts';

/** What a server sent, once it is no longer compressed. */
export interface Answer {
  isProtobuf: boolean;
  body: AsyncGenerator<Buffer, undefined>;
}

// Large chunks, since each is a round trip to zlib's thread and a list of pods expands twentyfold.
const GUNZIP_CHUNK_BYTES = 256 * 1024;
// Each page leaves a chunk behind until the next full collection, and a list in small pages has many.
const SMALL_PAGE = { items: 100, chunkBytes: 64 * 1024 };

export function decompressed(response: IncomingMessage, mostItems = Infinity): Readable {
  if (response.headers['content-encoding'] !== 'gzip') return response;
  const chunkSize = mostItems <= SMALL_PAGE.items ? SMALL_PAGE.chunkBytes : GUNZIP_CHUNK_BYTES;
  // A failure of either stream reaches whoever reads the second.
  return pipeline(response, createGunzip({ chunkSize }), () => undefined);
}

export const isProtobuf = ({ headers }: IncomingMessage): boolean =>
  headers['content-type']?.split(';')[0] === PROTOBUF;

export const bytesOf = async ({ body }: Answer): Promise<Buffer> => Buffer.concat(await Array.fromAsync(body));

/** Why a request was refused. */
export async function explanationIn(answer: Answer): Promise<string> {
  const bytes = await bytesOf(answer);
  const excerpt = bytes.toString().slice(0, 200).trim();
  try {
    const { message = excerpt, details } = answer.isProtobuf
      ? statusIn(bytes)
      : (JSON.parse(bytes.toString()) as StatusFields);
    // Why an eviction was refused is told only in the causes.
    const causes = details?.causes?.flatMap((cause) => cause.message ?? []) ?? [];
    return [message, ...causes.filter((cause) => !message.includes(cause))].join(' ');
  } catch {
    return excerpt;
  }
}

/**
 * Only what it returns is kept, so that whole objects never pile up. It may be called out of order, and for the items of
 * a page that then fails.
 */
export type Compact<Item, Kept> = (item: Item) => Kept | undefined;

export interface Page<Kept> {
  metadata: ListMetadata | undefined;
  kept: Kept[];
}

export interface PageOptions<Item> {
  /** Asks for protobuf, and decodes only these fields. A server that answers in JSON gives whole objects. */
  schema?: ListSchema<Item>;
  /** Called with the list's metadata, which in protobuf is while the items are still arriving. */
  onHead?: (metadata: ListMetadata | undefined) => void;
}

export class BadPage extends Error {}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
// Go writes null for a list with nothing in it.
const isList = (value: unknown): value is { kind?: unknown; metadata?: ListMetadata; items: unknown[] | null } =>
  isObject(value) && (value.items === null || (Array.isArray(value.items) && value.items.every(isObject)));

/** As `PodList` is of `pods`, `PriorityClassList` of `priorityclasses`, and `…PolicyList` of `…policies`. */
function isListOf(resource: string, kind: unknown): boolean {
  if (typeof kind !== 'string' || !kind.endsWith('List')) return false;
  const singular = kind.slice(0, -'List'.length).toLowerCase();
  return [`${singular}s`, `${singular}es`, singular.replace(/y$/, 'ies')].includes(resource);
}

function visitJson<Item>(bytes: Buffer, resource: string, visitor: ListVisitor<Item>): void {
  let list: unknown;
  try {
    list = JSON.parse(bytes.toString());
  } catch {
    throw new BadPage('the answer is not JSON');
  }
  // Taken for an empty list, a proxy's stray answer would read as the deletion of everything.
  if (!isList(list) || !isListOf(resource, list.kind)) throw new BadPage(`the answer is not a list of ${resource}`);
  visitor.metadata(list.metadata ?? {});
  for (const item of list.items ?? []) visitor.item(item as Item);
}

export async function readPage<Item, Kept>(
  answer: Answer,
  resource: string,
  compact: Compact<Item, Kept>,
  { schema, onHead }: PageOptions<Item> = {},
): Promise<Page<Kept>> {
  const page: Page<Kept> = { metadata: undefined, kept: [] };
  const visitor: ListVisitor<Item> = {
    metadata(metadata) {
      page.metadata = metadata;
      onHead?.(metadata);
    },
    item(item) {
      const compacted = compact(item);
      if (compacted !== undefined) page.kept.push(compacted);
    },
  };
  try {
    if (schema && answer.isProtobuf) await visitList(answer.body, schema, visitor);
    else visitJson(await bytesOf(answer), resource, visitor);
  } catch (error) {
    throw error instanceof BadMessage ? new BadPage(`the answer is not a whole list: ${error.message}`) : error;
  } finally {
    await answer.body.return(undefined);
  }
  return page;
}
