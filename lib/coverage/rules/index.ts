import type { Rule } from '../rule.ts';
import { duplicate } from './duplicate.ts';
import { excluded } from './excluded.ts';
import { holdOverdue } from './hold-overdue.ts';
import { misscheduled } from './misscheduled.ts';
import { missing } from './missing.ts';
import { rolloutStalled } from './rollout-stalled.ts';
import { statusDrift } from './status-drift.ts';
import { stranded } from './stranded.ts';
import { unready } from './unready.ts';
import { unscheduled } from './unscheduled.ts';

/** In order: a placement gets the first that applies. */
export const rules: readonly Rule[] = [
  stranded,
  misscheduled,
  duplicate,
  unscheduled,
  unready,
  missing,
  excluded,
  rolloutStalled,
  holdOverdue,
  statusDrift,
];
