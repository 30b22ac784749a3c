import type { Feature } from './pipeline.ts';

export const addHooks: Feature = () => undefined;
