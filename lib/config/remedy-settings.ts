import { z } from 'zod';
import { duration, positiveDuration, section } from './fields.ts';

export const remedySettings = section({
  verifyWithin: positiveDuration.prefault('2m'),
  verifyEvery: positiveDuration.prefault('15s'),
  attemptLimit: z.int().min(1).max(10).default(2),
  attemptWindow: positiveDuration.prefault('6h'),
  // The controller's expectations last five minutes, and a nudge before they expire does nothing.
  coolDown: duration.prefault('5m'),
});
