import type { Evidence } from './evidence.ts';
import { endingOf, invariants, spending } from './invariants.ts';

const NAME_WIDTH = 56;

const row = (name: string, ...cells: (string | number)[]) =>
  name.padEnd(NAME_WIDTH) + cells.map((cell) => `${cell}`.padStart(11)).join('');

/** By invariant. A round's evidence holds the changes of earlier ones, so a violation can show in several. */
export const violationsIn = (rounds: Evidence[]): [string, string[]][] =>
  Object.entries(invariants).map(([name, check]) => [name, [...new Set(rounds.flatMap(check))]]);

function endings(rounds: Evidence[]): string[] {
  const all = rounds.flatMap((round) => round.faults.map((fault) => ({ ...fault, ending: endingOf(fault, round) })));
  const counts = (some: typeof all) => [
    some.length,
    ...['fixed', 'escalated'].map((wanted) => some.filter(({ ending }) => ending === wanted).length),
  ];
  const byKind = [...Map.groupBy(all, ({ kind }) => kind)].map(([kind, some]) => row(kind, ...counts(some)));
  return [row('FAULT', 'INJECTED', 'FIXED', 'ESCALATED'), ...byKind.sort(), row('all', ...counts(all))];
}

function changes(last: Evidence): string[] {
  const byAccount = [...Map.groupBy(last.changes, ({ account }) => account)].map(([account, requests]) =>
    row(account, requests.length, requests.filter(({ accepted }) => accepted).length),
  );
  const peak = Math.max(0, ...spending(last).map(({ inFlight }) => inFlight));
  return [
    row('DISRUPTIVE CHANGE', 'SENT', 'MADE'),
    ...byAccount.sort(),
    `At most ${peak} were seen in flight, and the budget is ${last.budget.inFlight}.`,
  ];
}

export function report(rounds: Evidence[], tally: ReadonlyMap<string, number>): string {
  const disturbances = [row('DISTURBANCE', 'TIMES'), ...[...tally].map(([what, times]) => row(what, times)).sort()];
  const verdicts = violationsIn(rounds).flatMap(([name, violations]) => [
    `${violations.length === 0 ? 'held  ' : 'BROKEN'}  ${name}`,
    ...violations.map((violation) => `          ${violation}`),
  ]);
  return [endings(rounds), changes(rounds.at(-1)!), disturbances, verdicts]
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}
