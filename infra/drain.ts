import type { Feature } from './pipeline.ts';

export const addDrain: Feature = () => undefined;
