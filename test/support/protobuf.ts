import { PbfWriter } from 'pbf';
import { PROTOBUF, type ListSchema } from '../../lib/kubernetes/protobuf/list.ts';
import { listMeta, status, typeMeta } from '../../lib/kubernetes/protobuf/meta.ts';
import { boolean, integer, string, time } from '../../lib/kubernetes/protobuf/schema.ts';

// Writes by the product's own schemas, so it cannot show that their numbers are right: the real API server does that.

/** A field that the schema lacks is written here as JSON, so that there is as much to skip as from a real server. */
const UNKNOWN_FIELD = 99;

function writeValue(writer: PbfWriter, number: number, type, value) {
  if (type === string) writer.writeStringField(number, value);
  else if (type === integer) writer.writeVarintField(number, value);
  else if (type === boolean) writer.writeBooleanField(number, value);
  else if (type === time) writer.writeMessage(number, () => writer.writeVarintField(1, Date.parse(value) / 1000), {});
  else if (type.inner)
    writer.writeMessage(number, () => writeValue(writer, type.inner.number, type.inner.type, value), {});
  else writer.writeMessage(number, () => writeFields(writer, type, value), {});
}

function writeFields(writer: PbfWriter, { fields }, object: object) {
  for (const [name, value] of Object.entries(object)) {
    if (value === undefined || value === null) continue;
    const field = fields[name];
    const values =
      field?.rule === 'map' ? Object.entries(value).map(([key, value]) => ({ key, value })) : [value].flat();
    for (const each of values) {
      if (field) writeValue(writer, field.number, field.type, each);
      else writer.writeStringField(UNKNOWN_FIELD, JSON.stringify(each));
    }
  }
}

function written(write: (writer: PbfWriter) => void): Buffer {
  const writer = new PbfWriter();
  write(writer);
  return Buffer.from(writer.finish());
}

/** With the tag and the length that it has in a list. */
export const encodeItem = ({ item }: ListSchema<unknown>, object: object) =>
  written((writer) => writeValue(writer, 2, item, object));

/** All that comes before the items, and then those. */
export function encodeList({ kind }: ListSchema<unknown>, metadata: object, items: Buffer[]): Buffer[] {
  const listHead = written((writer) => writeValue(writer, 1, listMeta, metadata));
  const envelope = written((writer) => {
    writeValue(writer, 1, typeMeta, { kind });
    writer.writeTag(2, 2);
    writer.writeVarint(items.reduce((sum, { length }) => sum + length, listHead.length));
  });
  return [Buffer.concat([Buffer.from('k8s\0'), envelope, listHead]), ...items];
}

export const PROTOBUF_WATCH = `${PROTOBUF};stream=watch`;

/** One event of a watch, with its length before it. */
export function encodeEvent({ kind, item }: ListSchema<unknown>, type: string, object: object): Buffer {
  const envelope = written((writer) => {
    writeValue(writer, 1, typeMeta, { kind: type === 'ERROR' ? 'Status' : kind.replace(/List$/, '') });
    writeValue(writer, 2, type === 'ERROR' ? status : item, object);
  });
  const frame = written((writer) => {
    writer.writeFixed32(0);
    writer.writeStringField(1, type);
    writer.writeMessage(2, () => writer.writeBytesField(1, Buffer.concat([Buffer.from('k8s\0'), envelope])), {});
  });
  frame.writeUInt32BE(frame.length - 4);
  return frame;
}
