import * as fc from 'fast-check';

/** Options for fast-check. SEED tries other cases, and FUZZ_SHARE more or fewer of them. */
export const fuzzing = (cases: number) => ({
  seed: Number(process.env.SEED ?? 1),
  numRuns: Math.ceil(cases * Number(process.env.FUZZ_SHARE ?? 1)),
});

/** Undefined in all other cases. */
export const oneIn = (odds: number, arbitrary: fc.Arbitrary<unknown>) =>
  fc.oneof({ weight: 1, arbitrary }, { weight: odds - 1, arbitrary: fc.constant(undefined) });
