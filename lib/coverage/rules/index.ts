import type { Rule } from '../rule.ts';
import { missing } from './missing.ts';

/** In order: a placement gets the first that applies. */
export const rules: readonly Rule[] = [missing];
