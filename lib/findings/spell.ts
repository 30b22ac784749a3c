import * as z from 'zod';
import type { CauseName, RuleName } from '../coverage/rules/index.ts';

// A spell is one stretch of time in which a node lacks a daemon. The latest is kept in the finding's record, and stays
// in its tombstone, so the history of a pool costs no write of its own.

export const spellSchema = z.object({
  rule: z.string(),
  /** The last that was seen. */
  cause: z.string(),
  pool: z.string().optional(),
  /** A digest of where the daemon was asked for when it began. */
  scope: z.string().optional(),
  podUid: z.string().optional(),
  since: z.number(),
  /** When its pod lost its readiness. A later time shows that the pod was Ready while nobody looked. */
  unreadyAt: z.number().optional(),
  /** It began while the node was joining. */
  isFromJoining: z.boolean().optional(),
  /** Its node was seen to run a workload meanwhile. */
  isExposed: z.boolean().optional(),
  /** When its pod was first seen to fail, and not merely to be unready. */
  failedAt: z.number().optional(),
  /** The number of this pod's spells just before this one, and the time that they add up to. */
  earlier: z.object({ count: z.int(), ms: z.number() }).optional(),
  /** When the node was found deleted, if it had not been served by then. */
  leftAt: z.number().optional(),
  servedAt: z.number().optional(),
  /** Its finding had opened early, but its pod was merely unready, and served by itself within half of the grace period. */
  wasHarmless: z.boolean().optional(),
});

export type Spell = z.infer<typeof spellSchema>;

/** What one observation shows of a spell. */
export type Lack = Pick<
  Spell,
  'rule' | 'cause' | 'pool' | 'scope' | 'podUid' | 'since' | 'unreadyAt' | 'isFromJoining' | 'isExposed'
>;

const FAILING_RULES: readonly string[] = ['likely-gap'] satisfies RuleName[];
const FAILING_CAUSES: readonly string[] = [
  'unready/image-pull',
  'unready/config-error',
  'unready/crash-loop',
  'missing/create-refused',
  'excluded/taint',
  'excluded/selector',
] satisfies `${RuleName}/${CauseName}`[];

/** A sound pod does not pass through this state on its way to serving, however slowly it starts. */
export const isFailure = ({ rule, cause }: { rule: string; cause: string }): boolean =>
  FAILING_RULES.includes(rule) || FAILING_CAUSES.includes(`${rule}/${cause}`);

export const isOngoing = (spell: Spell | undefined): boolean =>
  spell !== undefined && spell.servedAt === undefined && spell.leftAt === undefined;

/** Service pays off earlier spells at this rate, so that a rare blip never adds up to a fault. */
const FORGIVEN_SHARE = 1 / 4;

/** The spell that goes on or begins with this lack. One that follows another within `graceMs` is a relapse. */
export function spellAfter(last: Spell | undefined, lack: Lack, graceMs: number, at: number): Spell {
  const isSamePod = lack.podUid !== undefined && last?.podUid === lack.podUid;
  const failedAt = (isSamePod ? last.failedAt : undefined) ?? (isFailure(lack) ? at : undefined);
  if (last?.rule !== lack.rule) return { ...lack, failedAt };
  const { count = 0, ms = 0 } = last.earlier ?? {};
  if (last.servedAt === undefined) {
    if (last.leftAt !== undefined) return { ...lack, failedAt };
    const { cause, podUid, unreadyAt } = lack;
    const isUnseenRelapse = isSamePod && (unreadyAt ?? 0) > (last.unreadyAt ?? Infinity);
    const earlier = isUnseenRelapse ? { count: count + 1, ms } : last.earlier;
    return { ...last, cause, podUid, unreadyAt, failedAt, earlier, isExposed: last.isExposed ?? lack.isExposed };
  }

  const since = Math.max(lack.since, last.servedAt);
  const servedMs = since - last.servedAt;
  if (!isSamePod || servedMs >= graceMs) return { ...lack, since, failedAt: isFailure(lack) ? at : undefined };
  const owedMs = Math.max(0, ms + last.servedAt - last.since - servedMs * FORGIVEN_SHARE);
  return { ...lack, since, failedAt, earlier: { count: count + 1, ms: Math.round(owedMs) } };
}

type End = Pick<Spell, 'leftAt' | 'servedAt' | 'wasHarmless'>;

export const spellEnded = (spell: Spell | undefined, end: End): Spell | undefined =>
  spell && isOngoing(spell) ? { ...spell, ...end } : spell;
