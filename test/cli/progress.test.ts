import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { withProgress } from '../../lib/cli/progress.ts';

beforeEach(() => {
  jest.useFakeTimers();
  jest.replaceProperty(process, 'env', { TERM: 'xterm' });
});
afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
});

test.each([
  {
    story: 'a long read is counted, then cleared',
    isTTY: true,
    ms: 1000,
    shown: '\r\x1b[KReading: 1,500 objects\r\x1b[K',
  },
  { story: 'a short read shows nothing', isTTY: true, ms: 999, shown: '' },
  { story: 'a pipe gets nothing', isTTY: false, ms: 1000, shown: '' },
])('$story', async ({ isTTY, ms, shown }) => {
  const write = jest.fn();
  const read = async (onProgress) => {
    jest.advanceTimersByTime(ms);
    onProgress(1500);
    onProgress(1501);
  };
  await withProgress(read, { isTTY, write });

  expect(write.mock.calls.join('')).toBe(shown);
});
