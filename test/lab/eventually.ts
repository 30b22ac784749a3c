import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';

const PATIENCE_MS = 60_000;
const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 200;

interface Patience {
  timeoutMs?: number;
  /** Ends the wait early, when what it waits for can no longer happen. */
  signal?: AbortSignal;
}

/**
 * Asks until the probe neither throws nor answers `false`, `null` or `undefined`, and returns that answer. A probe may
 * hold `expect` calls, and then ends with `return true`; the last failed one is quoted if time runs out.
 */
export async function eventually<Answer>(
  description: string,
  probe: () => Answer | Promise<Answer>,
  { timeoutMs = PATIENCE_MS, signal }: Patience = {},
): Promise<Exclude<NonNullable<Answer>, false>> {
  // Made before the first pause, so that its stack points at the caller.
  const failure = new Error();
  const deadline = Date.now() + timeoutMs;
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 1.5, LONGEST_PAUSE_MS)) {
    signal?.throwIfAborted();
    let last: string;
    try {
      const answer = await probe();
      if (answer !== false && answer !== null && answer !== undefined) return answer as never;
      last = `answered ${inspect(answer)}`;
    } catch (error) {
      last = `threw: ${(error as Error).message}`;
    }
    if (Date.now() >= deadline) {
      failure.message = `Waited ${timeoutMs / 1000} s in vain until ${description}. The last probe ${last}`;
      throw failure;
    }
    await sleep(pause);
  }
}
