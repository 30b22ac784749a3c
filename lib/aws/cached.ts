/** Shares one result of `load` among callers for a while. A failure is not remembered. */
export function cached<Value>(forMs: number, load: () => Promise<Value>): () => Promise<Value> {
  let entry: { value: Promise<Value>; until: number } | undefined;
  return () => {
    if (!entry || Date.now() >= entry.until) {
      entry = { value: load(), until: Date.now() + forMs };
      entry.value.catch(() => (entry = undefined));
    }
    return entry.value;
  };
}
