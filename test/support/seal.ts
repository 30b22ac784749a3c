import { SEALED } from './run.ts';

// Not HOME, where npm finds its registry and the CDK its cache.
Object.assign(process.env, SEALED, { HOME: process.env.HOME });
