import type { PbfReader } from 'pbf';

type Read = (reader: PbfReader) => unknown;

const SLOT_BITS = 12;
const WORD_BYTES = 4;
/** A longer value is decoded each time. */
const SLOT_WORDS = 32;

interface Entry {
  read: Read;
  length: number;
  value: unknown;
}

// A value takes the slot that its hash names, from whichever had it. So the size is fixed, whatever a list holds.
const entries = new Array<Entry | undefined>(1 << SLOT_BITS);
const slots = new Int32Array(SLOT_WORDS << SLOT_BITS);
const words = new Int32Array(SLOT_WORDS);

/** Copies the bytes into `words`, and gives the number of those. */
function loadWords({ buf, dataView }: PbfReader, start: number, end: number): number {
  let [count, at, rest] = [0, start, 0];
  for (; at + WORD_BYTES <= end; at += WORD_BYTES) words[count++] = dataView.getInt32(at, true);
  for (; at < end; at++) rest = (rest << 8) | (buf[at] ?? 0);
  words[count] = rest;
  return count + 1;
}

function slotOf(count: number): number {
  let hash = 0;
  for (let at = 0; at < count; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ (words[at] ?? 0), 0x9e3779b1);
  return hash >>> (32 - SLOT_BITS);
}

function holdsWords(slot: number, count: number): boolean {
  for (let at = 0; at < count; at++) if (slots[slot * SLOT_WORDS + at] !== words[at]) return false;
  return true;
}

/** Reads a value that has a length. Bytes that it has read recently give the very same result, without decoding. */
export function readRecent(reader: PbfReader, read: Read): unknown {
  const start = reader.pos;
  const end = reader.readVarint() + reader.pos;
  const length = end - start;
  reader.pos = start;
  if (length >= SLOT_WORDS * WORD_BYTES || end > reader.length) return read(reader);

  const count = loadWords(reader, start, end);
  const slot = slotOf(count);
  const entry = entries[slot];
  if (entry?.read === read && entry.length === length && holdsWords(slot, count)) {
    reader.pos = end;
    return entry.value;
  }
  const value = read(reader);
  // A field inside the value may have used `words`.
  slots.set(words.subarray(0, loadWords(reader, start, end)), slot * SLOT_WORDS);
  entries[slot] = { read, length, value };
  return value;
}
