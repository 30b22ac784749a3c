import type { Log } from '../base/log.ts';
import { isSettling, type Fault } from '../coverage/fault.ts';
import { Fleet } from '../coverage/fleet.ts';
import { remember, REMEMBERED_MS } from '../coverage/memory.ts';
import type { ClusterView } from '../coverage/model.ts';
import type { Memory } from '../coverage/rule.ts';
import { POOL_HISTORY_MS, SUCCESSION_HISTORY_MS } from '../findings/pool-history.ts';
import { findingFormat, findingKey, isActive, isProving, mayBeSlowAt, type FindingRecord } from '../findings/record.ts';
import { AWAITS_SUCCESSOR, unansweredTest, wasFixed } from '../findings/unanswered.ts';
import { findingKeeper } from '../pipeline/keep-findings.ts';
import { firstStartsDue } from '../pipeline/rollout-checks.ts';
import { causeOf } from '../scan/outcome.ts';
import type { ScanResult } from '../scan/scan.ts';
import type { Settings } from '../settings/settings.ts';
import { Collection } from '../store/collection.ts';
import { MemoryTable } from '../store/memory-table.ts';
import { RecentStarts, spareAmong } from './sound-starts.ts';

// The keeper logs each change of each finding, and `serve` only their totals.
const UNLOGGED: Log = { info: () => undefined, warn: () => undefined, error: () => undefined };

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
  readonly #table = new MemoryTable();
  readonly #recentStarts = new RecentStarts();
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

  remember(view: ClusterView, settings: Settings, now: number): Memory {
    const memory = remember({ fleet: new Fleet(view), settings, now, memory: this.#memory });
    this.#memory = new Map([...memory].filter(([, { goneAt = now }]) => now - goneAt < REMEMBERED_MS));
    return this.#memory;
  }

  /** The scan with its faults dated by the history, so that exactly those of open findings are past their grace period. */
  async apply(scan: ScanResult): Promise<ScanResult> {
    const { faults, unjudged, now } = scan;
    // The first scan goes by the objects' times. Otherwise a restart would resolve every alert for a grace period.
    const overdue = new Map(
      this.isEmpty ? faults.flatMap((fault) => (isSettling(fault, now) ? [] : [[fault.id, fault]])) : [],
    );
    const all = await this.#keep({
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
    return { ...scan, faults: [...open.values(), ...settling] };
  }

  #unansweredAmong(records: readonly FindingRecord[], { fleet, now }: ScanResult): Map<string, Fault> {
    const ended = records.flatMap((record) => {
      const fault = record.state === 'resolved' && (this.#open?.get(record.id) ?? this.#unanswered.get(record.id));
      // No further node could answer for a DaemonSet that is gone or ignored.
      const daemonSet = fault && fleet.daemonSet(fault.daemonSetId ?? '');
      return daemonSet && !daemonSet.ignored ? { record, fault } : [];
    });
    if (ended.length === 0) return new Map();
    const isUnanswered = unansweredTest(records, now);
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
  async #keep(scan: ScanResult): Promise<FindingRecord[]> {
    const { fleet, faults, settings, now } = scan;
    const findings = new Collection(this.#table, findingFormat);
    for (const tombstone of this.#recentStarts.takeFor(faults, now))
      await findings.update(findingKey(tombstone.id), () => tombstone);
    const keeper = await findingKeeper(scan, now, { table: this.#table, settings, log: UNLOGGED });
    const records: FindingRecord[] = [];
    for (const id of keeper.ids) {
      const record = (await keeper.keep(id, false))?.after;
      if (!record) continue;
      // There is no bus to take its events.
      if (record.unannounced.length > 0) await findings.update(findingKey(id), () => ({ ...record, unannounced: [] }));
      const keptMs = record.isKeptForPool || this.#unanswered.has(id) ? SUCCESSION_HISTORY_MS : POOL_HISTORY_MS;
      if (record.state !== 'resolved' || now - (record.resolvedAt ?? now) <= keptMs) records.push(record);
      else this.#forget(record);
    }
    for (const record of spareAmong(records)) {
      this.#recentStarts.add(record, settings);
      this.#forget(record);
    }
    const checks = firstStartsDue({ fleet, settings, now, memory: this.#memory }).map(([, at]) => at);
    this.#dueAt = records.reduce(
      (first, { settlesAt = now }) => (settlesAt > now ? Math.min(first, settlesAt) : first),
      Math.min(keeper.nextEarlyAt ?? Infinity, ...checks),
    );
    return records;
  }

  #forget({ id }: FindingRecord): void {
    this.#table.delete(findingFormat.partition, findingKey(id));
  }
}
