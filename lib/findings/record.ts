import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { DAY_MS, HOUR_MS } from '../base/time.ts';
import { nodeInId } from '../coverage/fault.ts';
import { marks } from '../coverage/marks.ts';
import { outboxShape } from '../messaging/outbox.ts';
import type { Format } from '../store/collection.ts';
import { earlierSchema, findingSchema } from './finding.ts';
import { spellSchema } from './spell.ts';

const findingRecordSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  state: z.enum(['settling', 'open', 'escalated', 'resolved']),
  finding: findingSchema,
  earlier: earlierSchema,
  /** The hash of the revision of the finding's pod. */
  podRevision: z.string().optional(),
  incarnation: z.string(),
  /** A digest of what the choice of a remedy rests on. When it changes, a job is queued. */
  circumstances: z.string(),
  /** Taken before the first read of the observation that last wrote it. Later ones may have seen the same. */
  observedAt: z.number(),
  /** When each rule's fault was first seen here. */
  sightings: z.record(z.string(), z.number()),
  /** When the fault last seen outlasts its grace period, or the pod has proved itself. A re-check is queued for then. */
  settlesAt: z.number().optional(),
  openedAt: z.number().optional(),
  /** It opened early on time alone. For paging it opens at this time, when its grace period ends or it is confirmed. */
  mayBeSlowUntil: z.number().optional(),
  resolvedAt: z.number().optional(),
  /** Its node is one of the last of a pool, none of which was served. */
  isKeptForPool: z.boolean().optional(),
  /** While its own fault does not show: what it waits for, such as its pod's proof, or why it ended. */
  recovery: z.string().optional(),
  /** It ended in the way that its remedy aims for, and not because its subject went away. */
  isCured: z.boolean().optional(),
  /** The longest run that ended in a crash, of all its pods so far. */
  crashRunMs: z.number().optional(),
  /** The latest time that its node went without the daemon. */
  spell: spellSchema.optional(),
  /** When a pod last started soundly after a fault here, open or not. */
  servedAt: z.number().optional(),
  /** Its pod has lost its readiness again soon after regaining it. */
  isFlapping: z.boolean().optional(),
  /** It is open for another cause, and since this time shows only a pod that is not Ready yet. */
  startingSince: z.number().optional(),
  /** Since when its rule has been unable to tell whether the fault lasts. */
  inDoubtSince: z.number().optional(),
  /** Its text rests on other nodes, which only a sweep or a check of its rollout reads. */
  restsOnFleet: z.boolean().optional(),
  /** It stays open until then, even if its fault no longer shows. */
  lastsUntil: z.number().optional(),
  /** Why a person is needed. */
  escalation: z.string().optional(),
  /** It was escalated for its age, while a remedy was still to come. */
  isOverdue: z.boolean().optional(),
  /** When this finding's next `remediate` job is due. */
  jobDueAt: z.number().optional(),
  ...outboxShape,
});

export type FindingRecord = z.infer<typeof findingRecordSchema>;

export const isActive = (record: FindingRecord | undefined): boolean =>
  record?.state === 'open' || record?.state === 'escalated';

/** Its fault no longer shows, and it is not yet known to be over: a pod has to start or prove itself, or it is in doubt. */
export const isProving = (record: FindingRecord): boolean => isActive(record) && record.recovery !== undefined;

/** So far only the time that its pod has taken speaks against it. */
export const mayBeSlowAt = ({ mayBeSlowUntil = 0 }: FindingRecord, at: number): boolean => at < mayBeSlowUntil;

/** A suggested nudge carries the time of the judgement, though any new value would do. */
const NUDGE_TIME = new RegExp(`(?<=${marks.nudged}=)[\\dTZ:-]+`, 'g');

const contentOf = (record: FindingRecord): unknown =>
  JSON.parse(JSON.stringify({ ...record, observedAt: undefined, spell: undefined }).replaceAll(NUDGE_TIME, ''));

/** They differ at most in when they were observed, and in their spell, which is never worth a write of its own. */
export const saysTheSame = (a: FindingRecord, b: FindingRecord): boolean =>
  isDeepStrictEqual(contentOf(a), contentOf(b));

/** Keys begin with the node, so that a hint about one node reads only that node's findings. */
export const nodePrefix = (node: string): string => `${node} `;
export const prefixOfNeighbours = (id: string): string => nodePrefix(nodeInId(id) ?? id);
export const findingKey = (id: string): string => prefixOfNeighbours(id) + id;

export const findingFormat: Format<FindingRecord> = {
  partition: 'findings',
  schema: findingRecordSchema,
  // A resolved finding stays as a tombstone, which is what stops an older observation from opening it again.
  discardAfter: ({ resolvedAt, revision, isKeptForPool }) =>
    resolvedAt && resolvedAt + (revision > 0 || isKeptForPool ? 7 * DAY_MS : HOUR_MS),
};
