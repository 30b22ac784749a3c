import { BadDump } from './dump/bad-dump.ts';
import { JsonDocument } from './dump/json-document.ts';
import { isSpace } from './dump/parts.ts';
import { withoutManagedFields } from './managed-fields.ts';
import type { RawList } from './raw.ts';

/** Only what it returns is kept, so that whole objects never pile up. */
export type Compact<Kept> = (item: never) => Kept | undefined;

export interface Page<Kept> {
  metadata: RawList['metadata'];
  kept: Kept[];
}

export class BadPage extends Error {}

const HEAD_BYTES = 2048;
/** The server writes a list's metadata before its items. */
const LEADING_TOKEN = /^[^[]*"continue":\s*"([\w=-]+)"/;

/** The token of the next page, if it can be told without parsing this one. */
export const foreseeToken = ([first]: readonly Buffer[]): string | undefined =>
  LEADING_TOKEN.exec(first?.toString('utf8', 0, HEAD_BYTES) ?? '')?.[1];

/** Item by item: parsed at once, a page outlives several garbage collections, and the heap grows to hold it. */
export function parsePage<Kept>(
  chunks: readonly Buffer[],
  compact: Compact<Kept>,
  omitManagedFields: boolean,
): Page<Kept> {
  const kept: Kept[] = [];
  let envelope: Partial<RawList> | undefined;
  const sink = {
    item(item: unknown) {
      const compacted = compact(item as never);
      if (compacted !== undefined) kept.push(compacted);
    },
    document: (document: unknown) => (envelope = document as typeof envelope),
  };

  const document = new JsonDocument(sink, omitManagedFields ? withoutManagedFields : undefined);
  try {
    for (const chunk of chunks) {
      const rest = chunk.subarray(document.read(chunk, 0));
      if (!rest.every(isSpace)) throw new BadPage('the answer is not JSON');
    }
  } catch (error) {
    throw error instanceof BadDump ? new BadPage('the answer is not JSON', { cause: error }) : error;
  }
  if (!envelope) throw new BadPage('the answer is not JSON');
  // Taken for an empty list, a proxy's stray answer would read as the deletion of everything.
  const { metadata, items } = envelope;
  const isEmptied = items === null || (Array.isArray(items) && items.length === 0);
  if (!isEmptied) throw new BadPage('the answer is not a list');
  return { metadata, kept };
}
