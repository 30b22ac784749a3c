import { HOUR_MS, MINUTE_MS } from '../../coverage/time.ts';
import { Budget, type Reservation } from '../guards/budget.ts';
import { hookLocks } from '../run-hook.ts';
import type { Attempt } from './attempts.ts';
import type { RemedyPorts } from './ports.ts';

export function budgetFor(
  impact: Attempt['impact'],
  { table, settings }: Pick<RemedyPorts, 'table' | 'settings'>,
): Budget {
  const { inFlight, perHour, nudgesPerMinute } = settings.remedies.budget;
  return impact === 'nudge'
    ? new Budget(table, { of: 'nudges', inFlight: Infinity, perWindow: nudgesPerMinute, windowMs: MINUTE_MS })
    : new Budget(table, { of: 'disruptive changes', inFlight, perWindow: perHour, windowMs: HOUR_MS });
}

export function windowFor(impact: Attempt['impact'], { settings }: RemedyPorts): number {
  return impact === 'nudge' ? settings.remedies.verifyNudgeWithin : settings.remedies.verifyWithin;
}

export const nodeLock = (node: string): string => `the node ${node}`;

export function claimFor(
  { id, impact, target, finding: { node, daemonSet } }: Attempt,
  ports: RemedyPorts,
): Reservation {
  const at = ports.now();
  if (impact === 'nudge') return { holder: id, locks: [], at, until: at };

  // A rehearsed eviction takes nothing from a disruption budget, so two at once for one DaemonSet could overdraw it.
  // Likewise two cordons at once could each find themselves under the cap.
  const shared = impact === 'containment' ? 'the cordons' : `the DaemonSet ${daemonSet ?? ''}`;
  const locks = [nodeLock(node ?? ''), shared, ...hookLocks(target)];
  return { holder: id, locks, at, until: at + windowFor(impact, ports) };
}
