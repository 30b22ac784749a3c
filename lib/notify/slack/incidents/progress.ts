// What everynode is doing about an open incident, in one sentence. Its reasons are left to `findings` and `history`.

import { isActive, isProving } from '../../../findings/record.ts';
import { AWAITS_SUCCESSOR } from '../../../findings/unanswered.ts';
import { isAwaitingProof, type Attempt } from '../../../remedies/engine/attempts.ts';
import { isPending } from '../request-blocks.ts';
import type { SlackContext } from '../thread.ts';
import type { IncidentDetails } from './details.ts';

const WAITS_ITS_TURN = 'everynode has a fix, which waits for other changes to finish.';
const HELD_BACK = 'everynode is holding its fix back.';

const BY_GUARD: ReadonlyMap<string | undefined, string> = new Map([
  ['breaker', 'everynode is holding its fix back, because too many nodes are in trouble at once.'],
  ['hands-off', 'everynode will not fix this, because the node or the DaemonSet is marked hands-off.'],
  ['silenced', 'everynode will not fix this while it is silenced.'],
  ['misnamed', 'everynode is holding its fix back, because a name in its settings or in a silence matches nothing.'],
  ['budget', WAITS_ITS_TURN],
  ['one-at-a-time', WAITS_ITS_TURN],
]);

const BY_LAST_STATE: ReadonlyMap<Attempt['state'] | undefined, string> = new Map([
  ['denied', 'The fix was denied, and everynode has no other.'],
  ['expired', 'Nobody approved the fix in time, and everynode has no other.'],
  ['ineffective', "everynode's fix did not help, and it has no other."],
  ['failed', "everynode's fix failed, and it has no other."],
  ['verified', 'The fault has come back after a fix, and everynode has no other.'],
]);

function requestLine(pending: readonly Attempt[], { pause }: IncidentDetails): string {
  const offer = pending.every(({ impact }) => impact === 'containment')
    ? 'everynode can keep new workloads off the node once someone approves. That does not fix the daemon.'
    : 'everynode has a fix, which waits for approval.';
  return pause ? `${offer} Even then it waits until the pause by ${pause.by} ends.` : offer;
}

/** A request comes before all else, since its buttons stand below this line. */
export function progressOf(incident: IncidentDetails, { settings, now }: SlackContext): string | undefined {
  const { open, requests, pause } = incident;
  const ids = new Set(open.map(({ id }) => id));
  const attempts = incident.attempts.filter(({ finding }) => ids.has(finding.id));
  const asked = new Set(requests.filter((request) => isPending(request, now())).map(({ id }) => id));
  const pending = attempts.filter(({ approval }) => asked.has(approval?.id ?? ''));
  if (pending.length > 0) return requestLine(pending, incident);

  if (!open.some(isActive)) return AWAITS_SUCCESSOR;
  const cures = attempts.filter(({ impact }) => impact !== 'containment');
  if (cures.some(isAwaitingProof)) return 'everynode has made a fix, and is checking that it worked.';
  if (open.every(isProving)) return 'The fault does not show at present, and is not yet known to be over.';
  // The request's own lines say who approved it, and what it waits for.
  if (requests.some(({ state }) => state === 'approved')) return undefined;
  if (settings.mode === 'observe') return 'everynode only observes this cluster, and will change nothing.';

  const last = cures.at(-1);
  const hasGivenUp = open.some(({ state, isOverdue }) => state === 'escalated' && !isOverdue);
  if (hasGivenUp || open.every(({ finding }) => finding.remedies.length === 0))
    return BY_LAST_STATE.get(last?.state) ?? 'everynode has no safe fix for this.';
  if (pause) return `everynode will not fix this while ${pause.by} has changes paused: ${pause.reason}`;
  return last?.state === 'refused' ? (BY_GUARD.get(last.refusals[0]?.guard) ?? HELD_BACK) : undefined;
}
