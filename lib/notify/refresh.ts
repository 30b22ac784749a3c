import * as z from 'zod';
import { messageOf } from '../base/errors.ts';
import type { Log } from '../base/log.ts';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../base/time.ts';
import { deliveredAt, LONGEST_DELAY_MS, type Queue } from '../messaging/queue.ts';
import { Collection } from '../store/collection.ts';
import type { Table } from '../store/table.ts';
import type { Unavailable } from './unavailable.ts';

const envelope = z.object({ version: z.literal(1), cluster: z.string() });

/** An event only says that the table has changed, so nothing else of it is read. */
export const noticeSchema = z.union([
  envelope.extend({ kind: z.literal('refresh'), dueAt: z.number() }),
  envelope.extend({ kind: z.literal('tick') }),
  z.object({ detail: z.object({ cluster: z.string() }) }),
]);

export type Notice = z.infer<typeof noticeSchema>;

/** Sent on a schedule. It covers lost events and timers, and silences that end. */
export const tick = (cluster: string): Notice => ({ version: 1, cluster, kind: 'tick' });

const timerSchema = z.object({
  version: z.literal(1),
  /** When the notifier was set up, or nearly. */
  firstAskedAt: z.number(),
  /** When the queued refresh is due. */
  dueAt: z.number().optional(),
  /** The lease of the refresh under way. */
  busyUntil: z.number().optional(),
  /** When the last refresh without failures began. */
  refreshedAt: z.number().optional(),
  outage: z.object({ since: z.number(), retryAt: z.number() }).optional(),
});

type RefreshState = z.infer<typeof timerSchema>;

const KEY = 'timer';
/** Shorter than the queue's visibility timeout. If sending the timer failed, the event's retry then sends it. */
const LOST_AFTER_MS = MINUTE_MS;

interface TimerPorts {
  cluster: string;
  table: Table;
  /** A notifier may not write to `leases`, so the timer's item holds its lease too. */
  partition: string;
  gatherMs: number;
  now: () => number;
  notices: Queue<Notice>;
}

/** Turns any number of events into one refresh, and lets one refresh run at a time. */
class RefreshTimer {
  readonly #timers: Collection<RefreshState>;
  readonly #ports: TimerPorts;

  constructor(ports: TimerPorts) {
    this.#timers = new Collection(ports.table, { partition: ports.partition, schema: timerSchema });
    this.#ports = ports;
  }

  /**
   * Makes sure that a refresh begins by then, though none sooner than the gathering time or an outage allows. Resolves to
   * the due time of one that was lost, if any.
   */
  async ask(by = 0): Promise<number | undefined> {
    const { notices, cluster, gatherMs } = this.#ports;
    const now = this.#ports.now();
    const update = await this.#timers.update(KEY, (timer = { version: 1, firstAskedAt: now }) => {
      const dueAt = Math.min(Math.max(by, now + gatherMs, timer.outage?.retryAt ?? 0), now + LONGEST_DELAY_MS);
      const isQueued = timer.dueAt !== undefined && timer.dueAt <= dueAt && now < timer.dueAt + LOST_AFTER_MS;
      return isQueued ? undefined : { ...timer, dueAt };
    });
    const dueAt = update?.after.dueAt;
    if (dueAt === undefined) return undefined;
    const message: Notice = { version: 1, cluster, kind: 'refresh', dueAt };
    await notices.send(deliveredAt(dueAt, message, now));
    const { dueAt: earlier = Infinity } = update?.before ?? {};
    return now >= earlier + LOST_AFTER_MS ? earlier : undefined;
  }

  /** Takes the lease. Nothing, if another refresh has done this one's work or it has to be put off. */
  async begin(dueAt: number, leaseMs: number): Promise<RefreshState | undefined> {
    const now = this.#ports.now();
    const isFree = ({ busyUntil = 0, outage }: RefreshState) => now >= Math.max(busyUntil, outage?.retryAt ?? 0);
    const update = await this.#timers.update(KEY, (timer) => {
      if (!timer || (timer.refreshedAt ?? 0) >= dueAt) return undefined;
      // The due time is cleared before the first read, so an event that this refresh misses queues another.
      if (isFree(timer)) return { ...timer, dueAt: undefined, busyUntil: now + leaseMs };
      return timer.dueAt === dueAt ? { ...timer, dueAt: undefined } : timer;
    });
    if (!update?.before || isFree(update.before)) return update?.after;
    await this.ask();
    return undefined;
  }

  async end(changes: Pick<RefreshState, 'refreshedAt' | 'outage'>): Promise<void> {
    await this.#timers.update(KEY, (timer) => timer && { ...timer, ...changes, busyUntil: undefined });
  }
}

export const NOTIFY_TIME_LIMIT_MS = 60 * SECOND_MS;

const LONGEST_BACK_OFF_MS = 2 * MINUTE_MS;
/** After this long an outage fails the message, so that the alarm on the dead-letter queue fires. */
const LONGEST_OUTAGE_MS = 2 * HOUR_MS;
/** The first event arrives with a delay, and its incident may have ended already. */
const BEFORE_THE_FIRST_EVENT_MS = 5 * MINUTE_MS;
const LOOKBACK_MS = 4 * DAY_MS;

export interface RefreshResult {
  /** When another refresh is needed, whether or not an event comes. */
  requeueAt?: number | undefined;
  unavailable?: Unavailable | undefined;
  /** What the service refused. Each stops only its own incident. */
  failures: unknown[];
}

/** Reads the table, and changes whatever the service shows differently. It may skip what ended before `cutoff`. */
type Refresh = (cutoff: number) => Promise<RefreshResult>;

type RefreshPorts = TimerPorts & { log: Log };

function outageAfter({ retryAfterMs }: Unavailable, { outage }: RefreshState, now: number): RefreshState['outage'] {
  // Rate limiting does not count as an outage, however long a backlog makes it last.
  if (retryAfterMs !== undefined) return { since: now, retryAt: now + retryAfterMs };
  const since = outage?.since ?? now;
  return { since, retryAt: now + Math.min((now - since) / 2, LONGEST_BACK_OFF_MS) };
}

async function refreshIfDue(dueAt: number, timer: RefreshTimer, ports: RefreshPorts, refresh: Refresh): Promise<void> {
  const { log, now } = ports;
  const beganAt = now();
  const state = await timer.begin(dueAt, NOTIFY_TIME_LIMIT_MS);
  if (!state) return;

  const cutoff = Math.max(state.firstAskedAt - BEFORE_THE_FIRST_EVENT_MS, beganAt - LOOKBACK_MS);
  const { requeueAt, unavailable, failures } = await refresh(cutoff).catch((error: unknown) => ({
    requeueAt: undefined,
    unavailable: undefined,
    failures: [error],
  }));

  const outage = unavailable && outageAfter(unavailable, state, now());
  if (outage) log.warn(unavailable.message, { ...outage });
  if (outage && now() - outage.since > LONGEST_OUTAGE_MS) failures.push(unavailable);

  await timer.end(failures.length > 0 ? { outage } : { outage, refreshedAt: beganAt });
  if (requeueAt !== undefined) await timer.ask(requeueAt);
  if (failures.length > 0) throw new Error([...new Set(failures.map(messageOf))].join('; '));
}

/** Events and ticks only set the timer, at one read for each batch. The refresh runs when it is due, or found lost. */
export async function onNotices(notices: readonly Notice[], ports: RefreshPorts, refresh: Refresh): Promise<void> {
  const timer = new RefreshTimer(ports);
  const dueTimes = notices.flatMap((notice) => ('dueAt' in notice ? notice.dueAt : []));
  const lostAt = dueTimes.length < notices.length ? await timer.ask() : undefined;
  if (lostAt !== undefined) dueTimes.push(lostAt);
  if (dueTimes.length > 0) await refreshIfDue(Math.max(...dueTimes), timer, ports, refresh);
}
