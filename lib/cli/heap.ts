import { setFlagsFromString } from 'node:v8';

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
