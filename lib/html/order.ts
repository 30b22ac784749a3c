/** Compares lists of counts that begin with the gravest: more of the first comes first, then more of the second. */
export const byCounts = (a: readonly number[], b: readonly number[]): number =>
  a.reduce((order, count, at) => order || (b[at] ?? 0) - count, 0);
