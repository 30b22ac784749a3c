// The forwarder and a warm Lambda live on, so the pool is emptied when it is full.
const MOST_VALUES = 30_000;
const pool = new Map<number, unknown>();

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

/** A step of FNV-1a. */
const mix = (hash: number, part: number) => Math.imul(hash ^ part, 0x01000193);

function hashOf(value: unknown, hash: number): number {
  if (typeof value === 'string') {
    for (let at = 0; at < value.length; at++) hash = mix(hash, value.charCodeAt(at));
  } else if (Array.isArray(value)) {
    for (const item of value) hash = hashOf(item, hash);
    hash = mix(hash, 1);
  } else if (isObject(value)) {
    for (const name in value) hash = hashOf(value[name], hashOf(name, hash));
  } else {
    return hashOf(String(value), hash);
  }
  return mix(hash, 0);
}

function haveSameItems(one: unknown[], other: unknown[]): boolean {
  for (let at = 0; at < one.length; at++) if (!isSame(one[at], other[at])) return false;
  return one.length === other.length;
}

function haveSameFields(one: Fields, other: Fields): boolean {
  for (const name in one) if (!Object.hasOwn(other, name) || !isSame(one[name], other[name])) return false;
  for (const name in other) if (!Object.hasOwn(one, name)) return false;
  return true;
}

/** Unlike `isDeepStrictEqual` it allocates nothing, and it runs several times for each pod. */
function isSame(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (Array.isArray(one)) return Array.isArray(other) && haveSameItems(one, other);
  return isObject(one) && isObject(other) && !Array.isArray(other) && haveSameFields(one, other);
}

/**
 * Shares one copy of equal values, since the pods of a template are nearly alike. It takes plain data, with no Map or
 * Date in it, and the result must not be mutated.
 */
export function intern<Value extends object | string>(value: Value): Value {
  const hash = hashOf(value, 1);
  const known = pool.get(hash);
  if (isSame(value, known)) return known as Value;
  if (pool.size >= MOST_VALUES) pool.clear();
  pool.set(hash, value);
  return value;
}
