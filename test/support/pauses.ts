import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import { afterAll, beforeAll } from '@jest/globals';

const { setTimeout: sleep } = timers;

function sleepWith(setTimeout: typeof sleep) {
  timers.setTimeout = setTimeout;
  syncBuiltinESMExports();
}

/** For unit tests of what the product does after a pause, whatever its length. Deadlines stay as they are. */
export function useShortPauses() {
  beforeAll(() => sleepWith((ms, ...rest) => sleep(ms / 20, ...rest)));
  afterAll(() => sleepWith(sleep));
}
