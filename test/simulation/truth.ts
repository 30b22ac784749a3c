// The shares as the contract words them. Nothing here may come from lib, or a mistake there would be made twice.

/** The default grace period of a pod that does not serve. */
const GRACE_MS = 300_000;
/** One and a half times the default interval of the sweep. */
const BLIND_AFTER_MS = 450_000;

export interface Period {
  from: number;
  to: number;
}

export const SHARES = ['served', 'starting', 'inGaps', 'blind', 'exposed'] as const;

export const overlapOf = (...periods: Period[]) =>
  Math.max(0, Math.min(...periods.map(({ to }) => to)) - Math.max(...periods.map(({ from }) => from)));

/** Knows, for every millisecond, where each DaemonSet was wanted, whether it served, and whether a workload ran. */
export class Truth {
  /** Times in which nothing changed for one DaemonSet on one node. Those without service name their spell. */
  readonly #stretches = [];
  readonly #current = new Map();

  /** `facts` has an entry for each node on which a DaemonSet is wanted from now on. */
  note(now: number, facts: { daemonSet: string; node: string; isServed: boolean; isBusy: boolean }[]): void {
    const unwanted = new Set(this.#current.keys());
    for (const fact of facts) {
      const key = `${fact.daemonSet} ${fact.node}`;
      unwanted.delete(key);
      const last = this.#current.get(key);
      if (last?.isServed === fact.isServed && last.isBusy === fact.isBusy) continue;
      if (last) last.to = now;
      if (last?.spell && fact.isServed) last.spell.servedAt = now;
      const spell = fact.isServed ? undefined : (last?.spell ?? { from: now, servedAt: Infinity });
      const stretch = { ...fact, spell, from: now, to: Infinity };
      this.#current.set(key, stretch);
      this.#stretches.push(stretch);
    }
    for (const key of unwanted) {
      this.#current.get(key).to = now;
      this.#current.delete(key);
    }
  }

  /** In node-seconds. `sweeps` are the times at which the whole fleet was read. */
  of(daemonSet: string, period: Period, sweeps: readonly number[]) {
    const blindPeriods = sweeps
      .map((to, index) => ({ from: sweeps[index - 1] ?? -Infinity, to }))
      .filter(({ from, to }) => to - from > BLIND_AFTER_MS);
    const sums = { wanted: 0, served: 0, starting: 0, inGaps: 0, blind: 0, exposed: 0 };
    for (const stretch of this.#stretches.filter((each) => each.daemonSet === daemonSet)) {
      const { spell, isBusy } = stretch;
      const wanted = overlapOf(stretch, period) / 1000;
      const blind = blindPeriods.reduce((sum, each) => sum + overlapOf(stretch, period, each), 0) / 1000;
      sums.wanted += wanted;
      sums.blind += blind;
      sums[!spell ? 'served' : spell.servedAt - spell.from <= GRACE_MS ? 'starting' : 'inGaps'] += wanted - blind;
      if (spell && isBusy) sums.exposed += wanted - blind;
    }
    return sums;
  }
}
