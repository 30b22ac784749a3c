import { PbfReader } from 'pbf';
import { ENVELOPE, MAGIC, type ListSchema } from './list.ts';
import { status, typeMeta } from './meta.ts';
import { BadMessage, bytes, message, optional, string, unwrapped, type Message } from './schema.ts';

/** Each event of a watch has its length before it, in so many bytes. */
export const LENGTH_BYTES = 4;

const watchEvent = message({ type: optional(1, string), object: optional(2, unwrapped(1, bytes)) });
const envelope = message({ typeMeta: optional(ENVELOPE.typeMeta, typeMeta), object: optional(ENVELOPE.object, bytes) });

const whole = <Value>({ readTo }: Message<Value>, encoded: Uint8Array) =>
  readTo(new PbfReader(encoded), encoded.length);

/** What the event is in JSON, but with only the fields of the schema. Throws at damaged bytes. */
export function decodeWatchEvent(frame: Buffer, schema: ListSchema<unknown>): { type?: string; object: unknown } {
  const { type, object: wrapped } = whole(watchEvent, frame.subarray(LENGTH_BYTES));
  if (!wrapped || !MAGIC.equals(wrapped.subarray(0, MAGIC.length))) throw new BadMessage('it holds no object');
  const { typeMeta: { kind = '' } = {}, object } = whole(envelope, wrapped.subarray(MAGIC.length));
  const isError = type === 'ERROR';
  if (!object || !(isError || `${kind}List` === schema.kind)) throw new BadMessage('it holds another kind');
  return { type, object: whole(isError ? status : schema.item, object) };
}
