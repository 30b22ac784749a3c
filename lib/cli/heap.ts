import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

/** A lower `growthPercent` means less garbage at the peak, and more collections. */
export function keepHeapSmall(growthPercent = 30): void {
  // On a machine with much memory, V8 lets the heap grow to several times the live data of a large scan.
  setFlagsFromString(`--heap-growing-percent=${growthPercent}`);
  // With a larger young generation, unreferenced buffers accumulate until they force full collections.
  setFlagsFromString('--semi-space-growth-factor=1');
  // Once pods or placements have outlived a few collections, V8 would make all later ones in the old generation, where
  // those that are soon dropped force full collections too.
  setFlagsFromString('--no-allocation-site-pretenuring');
}

/** Less than a scan of the largest fleet leaves behind, and more than a quiet minute does. */
const TOLERATED_GROWTH_BYTES = 4e6;
/** Below this, a collection before each scan would cost more processor time than its memory is worth. */
const LARGE_HEAP_BYTES = 85e6;
const CHECK_EVERY_MS = 500;

const oldGenerationBytes = () =>
  getHeapSpaceStatistics()
    .filter(({ space_name }) => space_name !== 'new_space')
    .reduce((sum, { space_used_size }) => sum + space_used_size, 0);

export interface Heap {
  /** At once, if it has grown. */
  trim: () => void;
  /** For when much has become garbage without any growth. */
  makeRoom: () => void;
}

/**
 * For a command that runs for good: closes the holes that deleted pods leave, and gives the empty pages back. By itself,
 * V8 does that only once the process is idle, which on a cluster that scales it never is.
 */
export function keepTrimmingHeap(): Heap {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as NodeJS.GCFunction;
  let liveBytes = 0;
  function collectAbove(bytes: number): void {
    if (oldGenerationBytes() < bytes) return;
    collect({ type: 'major', execution: 'sync', flavor: 'last-resort' });
    liveBytes = oldGenerationBytes();
  }
  const trim = () => collectAbove(liveBytes + TOLERATED_GROWTH_BYTES);
  setInterval(trim, CHECK_EVERY_MS).unref();
  return { trim, makeRoom: () => collectAbove(LARGE_HEAP_BYTES) };
}
