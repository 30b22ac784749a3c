import type { Command } from 'commander';

/** Declares a command on the program. Its action reports its exit status through `finish`. */
export type Register = (program: Command, finish: (status: number) => void) => void;
