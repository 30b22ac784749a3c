import type { Feature } from './pipeline.ts';

export const addSlack: Feature = () => undefined;
