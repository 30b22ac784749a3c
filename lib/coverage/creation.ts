import type { CreateEvent, DaemonSet } from './model.ts';
import type { Context } from './rule.ts';
import { HOUR_MS, MINUTE_MS } from './time.ts';

/** What the controller has been doing about a DaemonSet's gaps. */
export interface Creation {
  /** A refusal of the last hour that no successful create has followed. */
  refusal?: CreateEvent;
  /** It has many pods to create, and is getting on with them. */
  busy: boolean;
}

// The controller's default rate limit is 20 requests a second, so it is through fewer pods than this in no time.
const MANY_PODS = 20;
const LONGEST_PAUSE_MS = MINUTE_MS;

function standingRefusal(events: readonly CreateEvent[], now: number): CreateEvent | undefined {
  const [refusal] = events.filter(({ succeeded, at }) => !succeeded && now - at <= HOUR_MS).sort((a, b) => b.at - a.at);
  return refusal && !events.some(({ succeeded, at }) => succeeded && at > refusal.at) ? refusal : undefined;
}

// Progress is read from the pods, because Kubernetes drops most SuccessfulCreate events of a burst.
function isBusy(daemonSet: DaemonSet, { fleet, now }: Context): boolean {
  // A view of some nodes shows no progress elsewhere. It takes the controller's word, which the next sweep checks.
  if (fleet.view.onlyNodes) return daemonSet.status.desired - daemonSet.status.current >= MANY_PODS;

  const eligible = fleet.placementsOf(daemonSet.id).filter(({ eligibility }) => eligibility?.kind === 'eligible');
  const gaps = eligible.filter(({ pods }) => pods.length === 0).length;
  const fresh = eligible.filter(({ pods }) => pods.some(({ createdAt }) => now - createdAt < LONGEST_PAUSE_MS)).length;
  return fresh > 0 && fresh + gaps >= MANY_PODS;
}

// Thousands of gaps can ask the same question.
const known = new WeakMap<Context, Map<DaemonSet, Creation>>();

export function creationOf(daemonSet: DaemonSet, context: Context): Creation {
  const answers = known.get(context) ?? new Map<DaemonSet, Creation>();
  const creation = answers.get(daemonSet) ?? {
    refusal: standingRefusal(context.fleet.createEventsOf(daemonSet), context.now),
    busy: isBusy(daemonSet, context),
  };
  known.set(context, answers.set(daemonSet, creation));
  return creation;
}
