import type { Register } from '../register.ts';

export const drainCommands: Register = () => undefined;
