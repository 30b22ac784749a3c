// The forwarder and a warm Lambda live on, so the pool is emptied when it is full.
const MOST_CHARACTERS = 4_000_000;
const pool = new Map<string, unknown>();
let characters = 0;

/** One copy of equal values, which nobody may then change. The pods of a template differ in little but their names. */
export function intern<Value extends object | string>(value: Value, key = JSON.stringify(value)): Value {
  if (pool.has(key)) return pool.get(key) as Value;
  if (characters > MOST_CHARACTERS) {
    pool.clear();
    characters = 0;
  }
  characters += key.length;
  pool.set(key, value);
  return value;
}
