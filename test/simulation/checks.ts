import { MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import type { Stack } from './stack.ts';
import { DAEMONSETS, type LastingFault } from './stories.ts';
import { overlapOf, SHARES, type Period, type Truth } from './truth.ts';

export interface Burst extends Period {
  story: string;
  hasChurn: boolean;
  /** `interrupted`: the forwarder is down for some minutes. */
  messages: 'prompt' | 'unreliable' | 'interrupted';
  fault?: LastingFault;
}

/** What a lost hint and a lost timer can add, at one sweep each. */
const DELAY_BY_LOSS_MS = 10 * MINUTE_MS;
const RESOLVED_WITHIN_MS = 45 * MINUTE_MS;

export const timeOfDay = (at: number) => new Date(at).toISOString().slice(11, 19);

export const describeBurst = ({ story, hasChurn, messages, fault, from, to }: Burst) =>
  `${story}${hasChurn ? ' beside churn' : ''}, ${timeOfDay(from)} to ${timeOfDay(to)}, ${messages} messages` +
  (fault ? ` (${fault.daemonSet} from ${timeOfDay(fault.from)} to ${timeOfDay(fault.to)}: ${fault.what})` : '');

const describeAlert = ({ payload, openedAt, resolvedAt }) =>
  `"${payload.summary}" from ${timeOfDay(openedAt)} to ${resolvedAt ? timeOfDay(resolvedAt) : 'the end'}`;

function wrongWithPages({ fault, messages, to }: Burst, alerts): string | undefined {
  if (!fault) return alerts.length > 0 ? 'paged though healthy' : undefined;
  if (alerts.length !== 1) return `paged ${alerts.length} times`;
  const [{ payload, openedAt, resolvedAt = Infinity }] = alerts;
  if (payload.component !== fault.daemonSet) return 'paged for another DaemonSet';
  const { from, pagedWithinMs, delayByLossMs = DELAY_BY_LOSS_MS } = fault;
  if (openedAt > from + pagedWithinMs + (messages === 'prompt' ? 0 : delayByLossMs)) return 'paged late';
  if (resolvedAt < fault.to) return 'resolved while the fault lasted';
  return resolvedAt > to + RESOLVED_WITHIN_MS ? 'not resolved in time' : undefined;
}

/** An alert belongs to the last burst that began before it, or else to the first. */
export function checkPages(bursts: readonly Burst[], alerts): string[] {
  const byBurst = Map.groupBy(alerts, ({ openedAt }) => bursts.findLast(({ from }) => from <= openedAt) ?? bursts[0]);
  return bursts.flatMap((burst) => {
    const own = byBurst.get(burst) ?? [];
    const wrong = wrongWithPages(burst, own);
    return wrong ? [`${wrong}: ${describeBurst(burst)}`, ...own.map(describeAlert)].join('\n      ') : [];
  });
}

export const checkFindings = (bursts: readonly Burst[], openedAt: readonly number[]): string[] =>
  bursts.flatMap((burst) => {
    const { from = 0, foundWithinMs } = burst.fault ?? {};
    if (foundWithinMs === undefined || burst.messages !== 'prompt') return [];
    return openedAt.some((at) => from <= at && at <= from + foundWithinMs) ? [] : `found late: ${describeBurst(burst)}`;
  });

export const checkBreaker = (bursts: readonly Burst[], openAt: readonly number[]): string[] =>
  bursts.flatMap((burst) => {
    const at = openAt.find((each) => !burst.fault && burst.from <= each && each <= burst.to);
    return at === undefined ? [] : `the breaker was open at ${timeOfDay(at)}: ${describeBurst(burst)}`;
  });

/** A shorter silence of the forwarder may be a few lost heartbeats. */
const SHORTEST_OUTAGE_MS = 3 * MINUTE_MS;

/** The report owns up to each outage of the forwarder, and to none while its messages arrive. */
export function checkOutages(bursts: readonly Burst[], outages: readonly Period[], report): string[] {
  const periodsOf = (all): Period[] => all.map(({ start, end }) => ({ from: Date.parse(start), to: Date.parse(end) }));
  const partlyBlind = periodsOf(report.partlyBlindPeriods);
  const marked = [...partlyBlind, ...periodsOf(report.blindPeriods)];
  const unmarkedMs = (outage) => marked.reduce((ms, each) => ms - overlapOf(outage, each), outage.to - outage.from);
  const troubled = [...outages, ...bursts.filter(({ messages }) => messages === 'unreliable')];
  return [
    ...outages
      // The bus and the report give whole seconds.
      .filter((outage) => outage.to - outage.from > SHORTEST_OUTAGE_MS && unmarkedMs(outage) > SECOND_MS)
      .map(({ from }) => `the outage of the forwarder from ${timeOfDay(from)} is not marked`),
    ...partlyBlind
      .filter((period) => !troubled.some((each) => overlapOf(period, each) > 0))
      .map(({ from }) => `partly blind from ${timeOfDay(from)}, though the forwarder was heard`),
  ];
}

/**
 * In points. A deleted object takes its times with it, and a condition keeps only its last, so what a lost hint was
 * about can be unknown for a whole sweep. That is little of a day, and much of an hour.
 */
export const TOLERANCES = { day: 1, 'burst with prompt messages': 1, 'burst with lost messages': 10 };

/** In points. Whatever is lost, time without service must not be reported as served, nor left out so that the share rises. */
export const MOST_OVERSTATED = 1;

const kindOf = ({ messages }: Partial<Burst>) =>
  messages === undefined ? 'day' : `burst with ${messages === 'prompt' ? 'prompt' : 'lost'} messages`;

const percent = (sums, share) => (100 * (sums?.[share] ?? 0)) / (sums?.wanted || 1);

/** For each period and DaemonSet, how far off the report's worst share is. */
export async function checkShares(periods: readonly (Period | Burst)[], truth: Truth, stack: Stack) {
  const reports = await Promise.all(periods.map(({ from, to }) => stack.report({ from, to })));
  return periods.flatMap((period, index) =>
    Object.keys(DAEMONSETS).map((daemonSet) => {
      const reported = reports[index].daemonSets.find(({ name }) => name === daemonSet)?.nodeSeconds;
      const real = truth.of(daemonSet, period, stack.sweeps);
      const points = Math.max(...SHARES.map((share) => Math.abs(percent(reported, share) - percent(real, share))));
      const kind = kindOf(period);
      const overstated = Math.max(
        (100 * ((reported?.served ?? 0) - real.served)) / (real.wanted || 1),
        percent(reported, 'served') - percent(real, 'served'),
      );
      if (points <= TOLERANCES[kind] && overstated <= MOST_OVERSTATED) return { kind, points, overstated };

      const both = (share) => `${share} ${percent(reported, share).toFixed(1)} (${percent(real, share).toFixed(1)})`;
      const failure = [
        `${daemonSet} is off by ${points.toFixed(1)} points: ${kind === 'day' ? 'the whole day' : describeBurst(period)}`,
        `reported (true): ${SHARES.map(both).join(', ')}, of ${reported?.wanted} (${Math.round(real.wanted)}) node-seconds`,
      ].join('\n      ');
      return { kind, points, overstated, failure };
    }),
  );
}
