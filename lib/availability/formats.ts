import * as z from 'zod';
import { HOUR_MS } from '../base/time.ts';
import { ENDINGS } from '../coverage/recovery.ts';
import type { Format } from '../store/collection.ts';

const gapSchema = z.object({
  version: z.literal(1),
  /** That of its finding. */
  id: z.string(),
  daemonSet: z.string(),
  /** Null if the DaemonSet itself is absent, so that no node is served. */
  node: z.string().nullable(),
  /** Null if no rule explains it, as on a node that is still joining. */
  rule: z.string().nullable(),
  cause: z.string().nullable(),
  startedAt: z.number(),
  /** It has outlasted its grace period. One that ends before then is counted, and not listed. */
  isConfirmed: z.boolean(),
  /** Only from 0.2.0: since when a pod has been proving itself. If it does, the gap ended then. */
  servingSince: z.number().optional(),
  /** `storage.keepGapsFor` when it began. It is kept for no less, so that it outlasts the censuses that count it. */
  keepForMs: z.number().optional(),
  end: z.object({ at: z.number(), ending: z.enum(ENDINGS), keepUntil: z.number() }).optional(),
  /** When the observation that last wrote it began. */
  observedAt: z.number(),
});

/** A time in which a DaemonSet was wanted on a node, and did not serve it. */
export type Gap = z.infer<typeof gapSchema>;

/** The latest gap of each subject, under its finding's key. One that has ended stays as a tombstone, as a finding does. */
export const openGapFormat: Format<Gap> = {
  partition: 'open-gaps',
  schema: gapSchema,
  discardAfter: ({ end, observedAt }) => end && observedAt + HOUR_MS,
};

export const endedGapFormat: Format<Gap> = {
  partition: 'ended-gaps',
  schema: gapSchema,
  discardAfter: ({ end }) => end?.keepUntil,
};

/** The gaps that 0.2.0 ended, whose keys begin with the DaemonSet. */
export const earlierGapFormat: Format<Gap> = { partition: 'gaps', schema: gapSchema };

export const timeKey = (at: number): string => new Date(at).toISOString();

/** The day, month and year of a time, and then all time. */
export const calendarUnitsOf = (at: number): string[] => [
  ...['YYYY-MM-DD', 'YYYY-MM', 'YYYY'].map(({ length }) => timeKey(at).slice(0, length)),
  'any',
];

/** Begins with the smallest calendar unit that holds the whole gap, so a report can read the gaps of its period alone. */
export function endedGapKey({ id, startedAt, end }: Gap): string {
  const ofEnd = calendarUnitsOf(end?.at ?? startedAt);
  const unit = calendarUnitsOf(startedAt).find((each) => ofEnd.includes(each));
  return `${unit} ${id} ${timeKey(startedAt)}`;
}

/** Why a DaemonSet that would belong on a node is not wanted there. */
export const EXEMPTIONS = ['held', 'ignored', 'excused'] as const;

/** `unknown`: service stopped at some time in it, and neither an object nor a hint says when. */
const STATES = ['served', 'unserved', 'unknown', 'unwanted', 'gone', ...EXEMPTIONS] as const;

const spellSchema = z.object({
  /** It lasts until the next one. */
  from: z.number(),
  state: z.enum(STATES),
  rule: z.string().optional(),
  cause: z.string().optional(),
  /** It is a gap however soon it ends, as when its rule has a short grace period. */
  isGap: z.literal(true).optional(),
  /** Since when the node has been seen to have no pod at all. */
  podlessSince: z.number().optional(),
  /** Of `gone`, if nothing says when the node went: the daemon may have been wanted there until this time. */
  goneBy: z.number().optional(),
});

const trackSchema = z.object({
  /** Oldest first. */
  spells: z.array(spellSchema),
  /** When the pod that serves became Ready. A later time shows a break in service that nobody saw. */
  readyAt: z.number().optional(),
  /** That pod's, if the DaemonSet's updates surge. */
  revision: z.string().optional(),
  /** Only a likely gap makes it wanted here. */
  isInferred: z.literal(true).optional(),
});

const historySchema = z.object({
  version: z.literal(1),
  /** The node's name. */
  id: z.string(),
  uid: z.string(),
  pool: z.string().nullable(),
  tracks: z.record(z.string(), trackSchema),
  /** When it ran a workload. That is followed only while some daemon does not serve. */
  busy: z.array(z.object({ from: z.number(), to: z.number().optional() })),
  /** The Node was deleted between `at` and `noticedAt`. */
  gone: z.object({ at: z.number(), noticedAt: z.number(), keepUntil: z.number() }).optional(),
  /** When the observation that last wrote it began. */
  observedAt: z.number(),
});

/** A time in which one DaemonSet had one state on one node. */
export type Spell = z.infer<typeof spellSchema>;
export type State = Spell['state'];
/** The recent spells of one DaemonSet on one node. */
export type Track = z.infer<typeof trackSchema>;
/** The recent spells of every DaemonSet on a node, in one item, so that a look costs one write however many changed. */
export type NodeHistory = z.infer<typeof historySchema>;

export const historyFormat: Format<NodeHistory> = {
  partition: 'node-histories',
  schema: historySchema,
  discardAfter: ({ gone }) => gone?.keepUntil,
};

/** In node-milliseconds, but for the number `shortGaps`. The order is that of a census's rows. */
export const SUMS = ['served', 'starting', 'inGaps', 'exposed', 'shortGaps', 'blind', ...EXEMPTIONS] as const;
export type Sums = Record<(typeof SUMS)[number], number>;

export const periodSchema = z.object({ from: z.number(), to: z.number() });

const sweepFields = {
  at: z.number(),
  /** How often a sweep was due. */
  everyMs: z.number(),
  keepUntil: z.number(),
};

const censusSchema = z.discriminatedUnion('version', [
  z.object({
    version: z.literal(1),
    ...sweepFields,
    /** On how many nodes each DaemonSet was wanted. */
    wanted: z.record(z.string(), z.int()),
  }),
  z.object({
    version: z.literal(2),
    ...sweepFields,
    /** The sweep before. Absent where the record begins. */
    from: z.number().optional(),
    /** Until when the histories reach back to `from`. Absent if some may not have, and the sums may then fall short. */
    recountUntil: z.number().optional(),
    /** The times without the forwarder that reach past `from`. Absent if there are none. */
    forwarderOutages: z.array(periodSchema).optional(),
    /** When the sweep that last wrote it began. */
    observedAt: z.number(),
    /** `selector` and `createdAt` are absent while the DaemonSet is. */
    daemonSets: z.array(
      z.object({ name: z.string(), selector: z.string().optional(), createdAt: z.number().optional() }),
    ),
    pools: z.array(z.string().nullable()),
    /** The index of a DaemonSet and of a pool, the nodes wanted at `at`, and the `SUMS` since `from`, less final zeros. */
    rows: z.array(z.array(z.number())),
  }),
]);

/** What a sweep counted. It is written last, so it also proves that the gaps were up to date at that time. */
export type Census = z.infer<typeof censusSchema>;
export type SummedCensus = Extract<Census, { version: 2 }>;

export const censusFormat: Format<Census> = {
  partition: 'censuses',
  schema: censusSchema,
  discardAfter: ({ keepUntil }) => keepUntil,
};
