import type { Register } from '../register.ts';

export const installCommands: Register[] = [];
