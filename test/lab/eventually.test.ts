import { expect, test } from '@jest/globals';
import { eventually } from './eventually.ts';

test('a wait that runs out says what it waited for and what it last saw', async () => {
  const waiting = eventually('the sum is right', () => expect(1 + 1).toBe(3), { timeoutMs: 0 });

  await expect(waiting).rejects.toThrow(/until the sum is right.*Expected/s);
});
