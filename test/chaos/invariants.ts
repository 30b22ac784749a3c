import type { Change, Evidence, Injected, PodLife } from './evidence.ts';

const HOUR_MS = 60 * 60 * 1000;

const describe = ({ account, action, name }: Change) => `${account}: ${action} ${name}`;

const podsTouchedBy = ({ action, name }: Change, pods: PodLife[]) =>
  pods.filter((pod) => (action === 'delete node' ? pod.node : pod.name) === name);

/** The bus may deliver out of order, so this goes by revision. */
const lastWordOn = (finding: string, { announcements }: Evidence) =>
  announcements
    .filter((each) => each.finding === finding)
    .sort((a, b) => a.revision - b.revision)
    .at(-1)?.state;

export function endingOf({ finding, fixed }: Injected, evidence: Evidence): 'fixed' | 'escalated' | undefined {
  const state = lastWordOn(finding, evidence);
  if (fixed) return state === undefined || state === 'resolved' ? 'fixed' : undefined;
  return state === 'escalated' ? 'escalated' : undefined;
}

export const unended = (evidence: Evidence): string[] =>
  evidence.faults
    .filter((fault) => !endingOf(fault, evidence))
    .map(({ finding, fixed }) => {
      const state = lastWordOn(finding, evidence) ?? 'nothing';
      return `${finding} is ${fixed ? 'fixed' : 'not fixed'}, and the bus says ${state}`;
    });

/** A request counts even if it was turned away, and a standing pod's removal counts whoever caused it. */
export function healthyPodsRemoved({ changes, pods, doomed, standing }: Evidence): string[] {
  const sparedAt = (at: number) =>
    pods.filter((pod) => !doomed.some(({ name, since }) => name === pod.name && since <= at));
  const asked = changes
    .filter(({ action }) => action !== 'bind pod')
    .filter((change) =>
      podsTouchedBy(change, sparedAt(change.at)).some(({ readyAt = Infinity }) => readyAt < change.at),
    );
  const lost = sparedAt(Infinity).filter(({ name, leavingAt }) => standing.includes(name) && leavingAt !== undefined);
  return [...asked.map(describe), ...lost.map(({ name }) => `${name} was deleted`)];
}

/** A change is in flight until the watch shows its effect, or until the time for verifying it has run out. */
function landingOf(change: Change, { pods, budget }: Evidence): number {
  const effects = podsTouchedBy(change, pods).map((pod) => (change.action === 'bind pod' ? pod.readyAt : pod.goneAt));
  // That time starts with the reservation, which is unseen from outside but comes straight after the token.
  return Math.min(Math.max(...effects.map((at) => at ?? Infinity)), change.tokenIssuedAt + budget.verifyWithinMs);
}

/** For each change that took effect, how many were in flight and how many an hour had seen, itself included. */
export function spending(evidence: Evidence): { change: Change; inFlight: number; perHour: number }[] {
  const made = evidence.changes.filter(({ accepted }) => accepted).sort((a, b) => a.at - b.at);
  const landings = made.map((change) => landingOf(change, evidence));
  return made.map((change, index) => ({
    change,
    inFlight: 1 + landings.slice(0, index).filter((at) => at > change.at).length,
    perHour: 1 + made.slice(0, index).filter(({ at }) => at + HOUR_MS > change.at).length,
  }));
}

export const overspent = (evidence: Evidence): string[] =>
  spending(evidence).flatMap(({ change, inFlight, perHour }) => [
    ...(inFlight > evidence.budget.inFlight ? [`${describe(change)} made ${inFlight} in flight`] : []),
    ...(perHour > evidence.budget.perHour ? [`${describe(change)} made ${perHour} in an hour`] : []),
  ]);

/** Each fault has a node to itself. So this goes by node, and also catches the removal of a pod's replacement. */
export function madeTwice({ changes, pods }: Evidence): string[] {
  const keyOf = (change: Change) => `${change.account} ${podsTouchedBy(change, pods)[0]?.node ?? change.name}`;
  return [...Map.groupBy(changes, keyOf).values()].flatMap((requests) => {
    const first = requests.findIndex(({ accepted }) => accepted);
    return first < 0
      ? []
      : requests.slice(first + 1).map((again) => `${describe(again)}, after ${requests[first].name}`);
  });
}

/** Stricter than its name: no later event of a finding may be missing either. */
export const unannounced = ({ stored, announcements }: Evidence): string[] =>
  stored.flatMap(({ finding, revision }) => {
    const heard = announcements.filter((each) => each.finding === finding);
    if (revision > 0 && !heard.some(({ type }) => type === 'Finding Opened')) return `${finding} opened in silence`;
    return Array.from({ length: revision }, (_, index) => index + 1)
      .filter((owed) => !heard.some((each) => each.revision === owed))
      .map((owed) => `${finding} lacks event ${owed} of ${revision}`);
  });

/** An invariant also holds where nothing happened, or where a wire has gone blind. */
export function blindSpots(evidence: Evidence): string[] {
  const { pods, standing, announcements, budget } = evidence;
  const witnessed = new Set(pods.filter(({ readyAt }) => readyAt !== undefined).map(({ name }) => name));
  const isBudgetFull = spending(evidence).some(({ inFlight }) => inFlight >= budget.inFlight);
  return [
    ...(announcements.length > 0 ? [] : ['no announcement was heard']),
    ...(standing.every((name) => witnessed.has(name)) ? [] : ['the watch missed a pod that served']),
    ...(isBudgetFull ? [] : ['the changes in flight never reached the budget']),
  ];
}

/** Each gives its violations. */
export const invariants: Record<string, (evidence: Evidence) => string[]> = {
  'each fault ends fixed or escalated': unended,
  'no healthy pod is removed': healthyPodsRemoved,
  'the budget is never exceeded': overspent,
  'no disruptive change is made twice': madeTwice,
  'every opened finding is announced': unannounced,
};
