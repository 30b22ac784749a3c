import * as z from 'zod';
import { periodSchema } from '../availability/formats.ts';
import type { Period } from '../availability/read.ts';
import { describeDuration, MINUTE_MS } from '../base/time.ts';
import { countOf } from '../base/wording.ts';
import type { Judgement } from '../coverage/judge.ts';
import { breakerOf } from '../safety/breaker.ts';
import type { Control } from '../safety/controls.ts';
import { unmatchedInSettings, unmatchedInSilence, warningOf } from '../safety/unmatched-names.ts';
import type { Settings } from '../settings/settings.ts';
import { Collection, type Format } from '../store/collection.ts';
import type { Table } from '../store/table.ts';

export const summarySchema = z.object({
  breaker: z.object({ open: z.boolean(), troubled: z.number(), nodes: z.number() }),
  /** Absent if there are too many for one item. */
  daemonSets: z.array(z.string()).optional(),
  /** About names in the settings and the silences that match nothing. */
  warnings: z.array(z.string()),
});

/** What the last sweep saw, for the commands that can reach the table and not the cluster. */
export type SweepSummary = z.infer<typeof summarySchema>;

const MOST_DAEMON_SETS = 1000;
const MOST_WARNINGS = 50;

export function summaryOf(
  judgement: Judgement,
  controls: readonly Control[],
  settings: Settings,
  failedStarts?: ReadonlySet<string>,
): SweepSummary {
  const daemonSets = judgement.fleet.daemonSetIds();
  const nodes = judgement.fleet.view.nodes.map(({ name }) => name);
  const unmatched = [
    ...unmatchedInSettings(settings, daemonSets),
    ...controls.flatMap((control) => unmatchedInSilence(control, daemonSets, nodes)),
  ];
  return {
    breaker: breakerOf(judgement, settings, failedStarts),
    daemonSets: daemonSets.length <= MOST_DAEMON_SETS ? daemonSets : undefined,
    warnings: unmatched.slice(0, MOST_WARNINGS).map(warningOf),
  };
}

const heartbeatSchema = z.object({
  version: z.literal(1),
  at: z.number(),
  /** Of a sweep: how often one is due, which a reader who has no settings file cannot know otherwise. */
  everyMs: z.number().optional(),
  /** Of a sweep: the number of subjects on which a rule threw. */
  unjudged: z.int().optional(),
  summary: summarySchema.optional(),
  /** Of the forwarder: its recent outages that have ended, each from one heartbeat to the next. */
  outages: z.array(periodSchema).optional(),
});

export type Sweep = Omit<z.infer<typeof heartbeatSchema>, 'version'>;

const format: Format<z.infer<typeof heartbeatSchema>> = { partition: 'pulses', schema: heartbeatSchema };

/**
 * `sweep`: when the last sweep to finish began. `forwarder`: the time of its last heartbeat. `resync`: when the last
 * request for a resync arrived, by which `everynode doctor` sees its own event come through. `next-sweep`: the latest
 * `requestedAt` of a sweep that was put off, and is on the queue. `drill`: when the forwarder last told of a drill.
 * `schedule`: when the sweep's schedule last fired, which `sweep` cannot show, since hints cause sweeps too.
 */
type Part = 'sweep' | 'forwarder' | 'resync' | 'next-sweep' | 'drill' | 'schedule';

/** The forwarder sends a heartbeat once a minute. */
export const HEARTBEAT_TIMEOUT_MS = 3 * MINUTE_MS;

/** A forwarder that was never heard has always been out. */
const outagesUntil = (to: number, { at = 0, outages = [] }: Partial<Sweep> = {}): Period[] =>
  to - at > HEARTBEAT_TIMEOUT_MS ? [...outages, { from: at, to }] : outages;

/** When the sweep and the forwarder were last known to work. */
export class Heartbeats {
  readonly #heartbeats: Collection<z.infer<typeof heartbeatSchema>>;

  constructor(table: Table) {
    this.#heartbeats = new Collection(table, format);
  }

  async last(part: Part): Promise<number | undefined> {
    return (await this.#heartbeats.get(part))?.at;
  }

  lastSweep(): Promise<Sweep | undefined> {
    return this.#heartbeats.get('sweep');
  }

  /** With the one that still lasts, if any. */
  async forwarderOutages(now: number): Promise<Period[]> {
    return outagesUntil(now, await this.#heartbeats.get('forwarder'));
  }

  /** An outage that this heartbeat ends is kept for `keepForMs`, for a sweep to put on record. */
  async recordForwarder(at: number, keepForMs: number): Promise<void> {
    await this.#heartbeats.update('forwarder', (last) => {
      if (last && last.at >= at) return undefined;
      const outages = outagesUntil(at, last).filter(({ to }) => to > at - keepForMs);
      return { version: 1, at, ...(outages.length > 0 && { outages }) };
    });
  }

  async record(part: Part, at: number, details: Omit<Sweep, 'at'> = {}): Promise<void> {
    await this.#heartbeats.update(part, (last) => (last && last.at >= at ? undefined : { version: 1, at, ...details }));
  }
}

/** Whether what the pipeline has stored can be taken for the state of the cluster. */
export type PipelineHealth = { state: 'current' } | { state: 'blind' | 'stale'; because: string };

/** As many as raise the alarm `sweep-failing`. */
export const MISSED_SWEEPS = 3;
/** For a record that does not give the interval. */
const DEFAULT_SWEEP_EVERY_MS = 5 * MINUTE_MS;

export function healthOf(sweep: Sweep | undefined, now: number): PipelineHealth {
  if (!sweep) return { state: 'blind', because: 'no sweep of the cluster has ever finished' };
  const { at, everyMs = DEFAULT_SWEEP_EVERY_MS, unjudged = 0 } = sweep;
  if (now - at > MISSED_SWEEPS * everyMs) {
    const because = `the last sweep to finish began ${describeDuration(now - at)} ago, and one is due every ${describeDuration(everyMs)}`;
    return { state: 'stale', because };
  }
  return unjudged > 0
    ? { state: 'blind', because: `the last sweep could not judge ${countOf(unjudged, 'subject')}` }
    : { state: 'current' };
}
