// Declares the fields of a Pod or a Node that everynode reads. One declaration gives their TypeScript types, their
// protobuf decoder, and the check of a dump in dumps/shapes.ts.

import type { PbfReader } from 'pbf';
import { SECOND_MS } from '../../base/time.ts';
import { readRecent } from './recent.ts';

const VARINT = 0;
export const LENGTH_DELIMITED = 2;

/** How a value is written. */
export interface Type<Value> {
  wireType: number;
  read: (reader: PbfReader) => Value;
}

export interface Field<Value> {
  number: number;
  /** These follow Kubernetes' JSON, so that an object reads the same in either encoding. */
  rule: 'always' | 'optional' | 'repeated' | 'map';
  type: Type<unknown>;
  /** A dump that lacks the field is refused. */
  isRequired: boolean;
  isShared?: true;
  /** Never set: it carries the field's type. */
  value?: Value;
}

export type Fields = Record<string, Field<unknown>>;

/** An object that has these fields. One that was parsed from JSON has them too, among others. */
export type Shape<Of extends Fields> = {
  [Name in keyof Of as Of[Name]['rule'] extends 'always' ? Name : never]: NonNullable<Of[Name]['value']>;
} & { [Name in keyof Of as Of[Name]['rule'] extends 'always' ? never : Name]?: Of[Name]['value'] };

export type Decoded<Of> = Of extends Type<infer Value> ? Value : never;

export class BadMessage extends Error {}

function endOfValue(reader: PbfReader): number {
  const end = reader.readVarint() + reader.pos;
  if (end > reader.length) throw new BadMessage('a field is longer than its message');
  return end;
}

export const string: Type<string> = { wireType: LENGTH_DELIMITED, read: (reader) => reader.readString() };
export const bytes: Type<Uint8Array> = { wireType: LENGTH_DELIMITED, read: (reader) => reader.readBytes() };
export const integer: Type<number> = { wireType: VARINT, read: (reader) => reader.readVarint(true) };
export const boolean: Type<boolean> = { wireType: VARINT, read: (reader) => reader.readBoolean() };

export const always = <Value>(number: number, type: Type<Value>): Field<Value> & { rule: 'always' } => ({
  number,
  rule: 'always',
  type,
  isRequired: true,
});

/** An API server always writes it, but a dump that was trimmed by hand may lack it. */
export const trimmable: typeof always = (number, type) => ({ ...always(number, type), isRequired: false });

/** Left out if it is empty, zero or false, which protobuf writes and JSON does not. */
export const optional = <Value>(number: number, type: Type<Value>): Field<Value> => ({
  number,
  rule: 'optional',
  type,
  isRequired: false,
});

export const repeated = <Value>(number: number, type: Type<Value>, { isRequired = false } = {}): Field<Value[]> => ({
  number,
  rule: 'repeated',
  type,
  isRequired,
});

export const map = (number: number, type: Type<string | undefined>): Field<Record<string, string>> => ({
  number,
  rule: 'map',
  type: message({ key: shared(always(1, string)), value: optional(2, type) }),
  isRequired: false,
  isShared: true,
});

/**
 * For text or a message that many objects have alike, as the pods of a template do. It is decoded once, and must not be
 * mutated.
 */
export const shared = <Of extends Field<unknown>>(field: Of): Of => ({ ...field, isShared: true });

export interface Message<Value> extends Type<Value> {
  fields: Fields;
  /** For a message that has no length before it. */
  readTo: (reader: PbfReader, end: number) => Value;
}

function store(object: Record<string, unknown>, name: string, rule: Field<unknown>['rule'], value: unknown): void {
  if (rule === 'repeated') {
    ((object[name] ??= []) as unknown[]).push(value);
  } else if (rule === 'map') {
    const entry = value as { key: string; value?: string };
    ((object[name] ??= {}) as Record<string, string>)[entry.key] = entry.value ?? '';
  } else if (value || rule === 'always') {
    object[name] = value;
  }
}

type FieldReader = Type<unknown> & { name: string; rule: Field<unknown>['rule']; isShared: boolean };

/** Any other field is skipped by its length. */
export function message<Of extends Fields>(fields: Of): Message<Shape<Of>> {
  const byNumber: (FieldReader | undefined)[] = [];
  for (const [name, { number, rule, type, isShared = false }] of Object.entries(fields))
    byNumber[number] = { name, rule, isShared, wireType: type.wireType, read: type.read };

  function readTo(reader: PbfReader, end: number): Shape<Of> {
    const object: Record<string, unknown> = {};
    for (let number = reader.nextField(end); number !== 0; number = reader.nextField(end)) {
      const field = byNumber[number];
      if (!field) continue;
      if (reader.type !== field.wireType) throw new BadMessage(`the field ${field.name} is of another type`);
      store(object, field.name, field.rule, field.isShared ? readRecent(reader, field.read) : field.read(reader));
    }
    if (reader.pos !== end) throw new BadMessage('a message does not end with a field');
    return object as Shape<Of>;
  }
  return { wireType: LENGTH_DELIMITED, fields, readTo, read: (reader) => readTo(reader, endOfValue(reader)) };
}

/** A message that JSON writes as the value of one of its fields. */
export function unwrapped<Value>(number: number, type: Type<Value>): Type<Value | undefined> & { inner: Field<Value> } {
  const inner = optional(number, type);
  const wrapper = message({ value: inner });
  return { wireType: LENGTH_DELIMITED, inner, read: (reader) => wrapper.read(reader).value };
}

/** For a field of which only the presence is read. */
export const anything = message({});

export const quantity = unwrapped(1, string);

const seconds = unwrapped(1, integer);

/** Text in JSON, and here milliseconds, to save writing out each time only to parse it again. */
export type Time = string | number;

export const time: Type<Time> = {
  wireType: LENGTH_DELIMITED,
  read: (reader) => (seconds.read(reader) ?? 0) * SECOND_MS,
};
