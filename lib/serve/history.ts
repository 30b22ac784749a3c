import { MINUTE_MS } from '../base/time.ts';
import { isSettling, type Fault } from '../coverage/fault.ts';
import { Fleet } from '../coverage/fleet.ts';
import { remember, REMEMBERED_MS } from '../coverage/memory.ts';
import type { ClusterView } from '../coverage/model.ts';
import type { Memory } from '../coverage/rule.ts';
import { POOL_HISTORY_MS, SUCCESSION_HISTORY_MS } from '../findings/pool-history.ts';
import { isActive, isProving, mayBeSlowAt, type FindingRecord } from '../findings/record.ts';
import { AWAITS_SUCCESSOR, unansweredTest, wasFixed } from '../findings/unanswered.ts';
import { findingSteps } from '../pipeline/finding-steps.ts';
import { firstStartsDue } from '../pipeline/rollout-checks.ts';
import { causeOf } from '../scan/outcome.ts';
import type { ScanResult } from '../scan/scan.ts';
import type { Settings } from '../settings/settings.ts';
import { surplusAmong } from './departed-nodes.ts';
import { spareAmong, startsOfRelapsed, tombstoneBefore, type Start } from './sound-starts.ts';
import { withoutTextOfStart, withStartsAbridged } from './starting-pods.ts';

/** The `for` of the alert rule for critical findings. */
const ALERTS_AFTER_MS = 2 * MINUTE_MS;

const evidenceOf = ({ finding, recovery }: FindingRecord) => [
  ...(recovery === undefined ? [] : [`Not yet known to be over: ${recovery}.`]),
  ...finding.evidence,
];

const alertOf = (fault: Fault) => `${fault.daemonSetId ?? ''} ${fault.pool ?? ''} ${causeOf(fault)}`;

/** It was undone while it rested on time alone. The new pod's start confirms nothing, even past the grace period. */
const mendsUnconfirmed = (record: FindingRecord, earlier: Fault | undefined) =>
  record.mayBeSlowUntil !== undefined && isProving(record) && earlier?.severity !== 'critical';

const answers = ({ finding, resolvedAt = 0 }: FindingRecord, left: FindingRecord) =>
  finding.daemonSet === left.finding.daemonSet &&
  causeOf(finding) === causeOf(left.finding) &&
  resolvedAt > (left.spell?.leftAt ?? 0);

/** What the pipeline keeps in its table, kept in memory by the same code: the life of each finding, and what has served. */
export class History {
  /** By DaemonSet and ID. No finding rests on the history of another DaemonSet. */
  readonly #records = new Map<string | undefined, Map<string, FindingRecord>>();
  #lastFleet: Fleet | undefined;
  #starts = new Map<string, Start>();
  #memory: Memory = new Map();
  /** The fault of each open finding, as it last showed. Absent before the first scan. */
  #open: Map<string, Fault> | undefined;
  /** By ID, the last to leave of each alert's unanswered faults. It is kept while another node shows that alert, too. */
  #unanswered = new Map<string, Fault>();
  #dueAt = Infinity;

  get isEmpty(): boolean {
    return this.#open === undefined;
  }

  /** When a grace period or a proof next ends, by the API server's clock. */
  get dueAt(): number {
    return this.#dueAt;
  }

  /** The last fleet would otherwise stay in memory beside the next list. */
  lostSight(): void {
    this.#lastFleet = undefined;
  }

  /** Begins a scan, and lets go of the last one's fleet. */
  remember(view: ClusterView, settings: Settings, now: number): Memory {
    this.#starts = this.#lastFleet ? startsOfRelapsed(view.pods, this.#lastFleet) : new Map<string, Start>();
    this.#lastFleet = undefined;
    const memory = remember({ fleet: new Fleet(view), settings, now, memory: this.#memory });
    this.#memory = new Map([...memory].filter(([, { goneAt = now }]) => now - goneAt < REMEMBERED_MS));
    return this.#memory;
  }

  /** The scan with its faults dated by the history, so that exactly those of open findings are past their grace period. */
  apply(scan: ScanResult): ScanResult {
    const { faults, unjudged, now } = scan;
    // The first scan goes by the objects' times. Otherwise a restart would resolve every alert for a grace period.
    const overdue = new Map(
      this.isEmpty ? faults.flatMap((fault) => (isSettling(fault, now) ? [] : [[fault.id, fault]])) : [],
    );
    const all = this.#keep({
      ...scan,
      faults: faults.map((fault) => (overdue.has(fault.id) ? { ...fault, graceMs: 0 } : fault)),
    });

    const seen = new Map(faults.map((fault) => [fault.id, fault]));
    const open = new Map<string, Fault>();
    const settling: Fault[] = [];
    for (const record of all.filter(({ state }) => state !== 'resolved')) {
      const { id, settlesAt = now, finding } = record;
      const [fault, earlier] = [seen.get(id), this.#open?.get(id) ?? overdue.get(id)];
      const since = Math.min(earlier?.since ?? Date.parse(finding.since), now);
      // While a pod is starting or proving itself, the finding keeps the cause that it had.
      const shown = fault && causeOf(fault) === causeOf(finding) ? fault : (earlier ?? fault);
      // The record of a fault that moves from node to node is renewed only now and then.
      const evidence = shown?.lastsUntil === undefined ? evidenceOf(record) : shown.evidence;
      // A critical alert wakes someone, which a pod that may only be slow must not.
      const isUnconfirmed = mayBeSlowAt(record, now) || mendsUnconfirmed(record, earlier);
      const lowered = shown?.severity === 'critical' && isUnconfirmed && { severity: 'warning' as const };
      if (isActive(record) && shown) open.set(id, { ...shown, ...lowered, since, graceMs: 0, evidence });
      else if (fault) settling.push({ ...fault, since, graceMs: settlesAt - since });
    }
    for (const { id } of unjudged) {
      const earlier = this.#open?.get(id);
      if (earlier) open.set(id, earlier);
    }
    this.#unanswered = this.#unansweredAmong(all, scan);
    // Otherwise an alert would end with every node.
    const alerts = new Set(open.values().map(alertOf));
    for (const [id, fault] of this.#unanswered) if (!alerts.has(alertOf(fault))) open.set(id, fault);
    this.#open = open;
    return { ...scan, faults: [...open.values(), ...withStartsAbridged(settling)] };
  }

  #unansweredAmong(records: readonly FindingRecord[], { fleet, now }: ScanResult): Map<string, Fault> {
    const ended = records.flatMap((record) => {
      const fault = record.state === 'resolved' && (this.#open?.get(record.id) ?? this.#unanswered.get(record.id));
      // No further node could answer for a DaemonSet that is gone or ignored.
      const daemonSet = fault && fleet.daemonSet(fault.daemonSetId ?? '');
      return daemonSet && !daemonSet.ignored ? { record, fault } : [];
    });
    if (ended.length === 0) return new Map();
    const isUnanswered = unansweredTest(records, now, ALERTS_AFTER_MS);
    const fixes = records.filter(wasFixed);
    const waiting = ended
      // A fix that has worked on another node, in whichever pool, is answer enough.
      .filter(({ record }) => isUnanswered(record) && !fixes.some((fix) => answers(fix, record)))
      .sort((a, b) => (a.record.spell?.leftAt ?? 0) - (b.record.spell?.leftAt ?? 0))
      .map(({ fault }) => ({
        ...fault,
        evidence: [...new Set([...fault.evidence.slice(0, 1), AWAITS_SUCCESSOR, ...fault.evidence])],
      }));
    const lastOfEach = new Map(waiting.map((fault) => [alertOf(fault), fault])).values();
    return new Map(lastOfEach.map((fault) => [fault.id, fault]));
  }

  /** Takes the scan into the records, and returns them. */
  #keep(scan: ScanResult): FindingRecord[] {
    const { fleet, faults, settings, now } = scan;
    const byDaemonSet = Map.groupBy(faults, ({ daemonSetId }) => daemonSetId);
    const due = firstStartsDue({ fleet, settings, now, memory: this.#memory }).map(([, at]) => at);
    // One at a time, since all that a step needs beside its records is then garbage before the next begins.
    for (const id of new Set([...this.#records.keys(), ...byDaemonSet.keys()])) {
      const { records, nextEarlyAt } = this.#step(
        { ...scan, faults: byDaemonSet.get(id) ?? [] },
        this.#records.get(id),
      );
      if (records.size > 0) this.#records.set(id, records);
      else this.#records.delete(id);
      due.push(nextEarlyAt ?? Infinity);
    }
    this.#lastFleet = fleet;
    const all = [...this.#records.values().flatMap((records) => records.values())];
    this.#dueAt = all.reduce(
      (first, { settlesAt = now }) => (settlesAt > now ? Math.min(first, settlesAt) : first),
      Math.min(...due),
    );
    return all;
  }

  #step(scan: ScanResult, records = new Map<string, FindingRecord>()) {
    const { faults, settings, now } = scan;
    for (const fault of faults) {
      const start = this.#starts.get(fault.pod?.uid ?? '');
      const tombstone = start && !records.has(fault.id) && tombstoneBefore(fault, start, settings);
      if (tombstone) records.set(fault.id, tombstone);
    }
    const steps = findingSteps(scan, records, settings);
    for (const id of steps.ids) {
      const next = steps.next(id, records.get(id));
      // There is no bus to take its events.
      if (next) records.set(id, next.unannounced.length > 0 ? { ...next, unannounced: [] } : withoutTextOfStart(next));
    }
    for (const { id, resolvedAt = now, isKeptForPool } of records.values()) {
      const keptMs = isKeptForPool || this.#unanswered.has(id) ? SUCCESSION_HISTORY_MS : POOL_HISTORY_MS;
      if (now - resolvedAt > keptMs) records.delete(id);
    }
    for (const { id } of surplusAmong([...records.values()])) if (!this.#unanswered.has(id)) records.delete(id);
    for (const { id } of spareAmong([...records.values()], scan)) records.delete(id);
    return { records, nextEarlyAt: steps.nextEarlyAt };
  }
}
