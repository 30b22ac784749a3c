import { HOUR_MS, latest, timestamp } from '../base/time.ts';
import { nodeInId } from '../coverage/fault.ts';
import type { Ended, Recovery } from '../coverage/recovery.ts';
import { isNodeFault, ruleNamed, type CauseName } from '../coverage/rules/index.ts';
import { withEvent, type Milestones } from '../messaging/outbox.ts';
import type { EarlyOpening } from './early.ts';
import type { FindingEventType } from './event-schemas.ts';
import { earlierThan, headlineOf, type Finding } from './finding.ts';
import { isActive, type FindingRecord } from './record.ts';
import { isFailure, isOngoing, spellAfter, spellEnded, type Lack } from './spell.ts';

// The life of a finding, as pure steps from one record to the next:
//
//   settling ──▶ open ──▶ escalated
//       └─────────┴───────────┴──▶ resolved

export interface Sighting {
  finding: Finding;
  incarnation: string;
  circumstances: string;
  graceMs: number;
  lastsUntil?: number;
  crashRunMs?: number;
  isProvisional?: boolean;
  /** Absent where it was not compared with the other nodes. */
  restsOnFleet?: boolean;
  podRevision?: string;
  lack?: Lack;
  nodeIsGone?: boolean;
}

/** An observation that shows no fault. */
export type Absence = Recovery & {
  /** Since when a pod serves. */
  servedAt?: number;
  /** It is the pod of the record's spell. */
  isSamePod?: boolean;
  /** That pod had served before, and has only regained its readiness. */
  isRegained?: boolean;
  /** Or it is being removed, and its pod has gone first. */
  nodeIsGone?: boolean;
  /** Why the observation cannot show whether the fault lasts. */
  doubt?: string;
};

/** A node that has given no sign of a fault for this long is excused. */
const LONGEST_DOUBT_MS = HOUR_MS;

/** How far the evidence of a fault that moves from node to node may fall behind. */
const EVIDENCE_KEPT_MS = HOUR_MS;

const MILESTONES: Milestones = {
  types: ['Finding Opened', 'Finding Resolved'] satisfies FindingEventType[],
  abridge: (detail) => ({ ...detail, finding: { ...(detail.finding as Finding), evidence: [], nextStep: undefined } }),
};

function announce(record: FindingRecord, type: FindingEventType, at: number): FindingRecord {
  const { state, finding, escalation, recovery } = record;
  const earlier = state === 'resolved' ? record.earlier : undefined;
  return withEvent(record, type, at, { state, finding, earlier, escalation, recovery }, MILESTONES);
}

function resolve(stored: FindingRecord, ended: Ended | undefined, at: number): FindingRecord {
  const resolved: FindingRecord = {
    ...stored,
    finding: { ...stored.finding, ending: ended?.ending },
    recovery: ended?.because,
    isCured: ended?.isCure,
    state: 'resolved',
    observedAt: at,
    resolvedAt: at,
    sightings: {},
    settlesAt: undefined,
    escalation: undefined,
    isFlapping: undefined,
    startingSince: undefined,
    inDoubtSince: undefined,
  };
  // One last job closes the attempt that is waiting to be verified.
  return isActive(stored) ? announce({ ...resolved, jobDueAt: at }, 'Finding Resolved', at) : resolved;
}

const begin = (
  tombstone: FindingRecord | undefined,
  { finding, incarnation, circumstances }: Sighting,
  at: number,
): FindingRecord => ({
  version: 1,
  id: finding.id,
  state: 'settling',
  finding,
  incarnation,
  circumstances,
  observedAt: at,
  sightings: {},
  // One that ended neither in service nor with its node says nothing of what follows.
  spell: isOngoing(tombstone?.spell) ? undefined : tombstone?.spell,
  servedAt: tombstone?.servedAt,
  jobDueAt: tombstone?.jobDueAt,
  revision: tombstone?.revision ?? 0,
  unannounced: tombstone?.unannounced ?? [],
});

function sightingsAfter(stored: FindingRecord, { finding, incarnation }: Sighting, at: number): Record<string, number> {
  const earlier = stored.incarnation === incarnation ? Object.entries(stored.sightings) : [];
  const kept = earlier.filter(([rule]) => rule === finding.rule || ruleNamed(rule)?.outlastsPod);
  return { [finding.rule]: at, ...Object.fromEntries(kept) };
}

const remedyKeyOf = ({ rule, remedies }: Finding) => `${rule} ${remedies.join()}`;

function confirm(stored: FindingRecord, next: FindingRecord, at: number): FindingRecord {
  if (!isActive(stored)) return announce({ ...next, state: 'open', openedAt: at, jobDueAt: at }, 'Finding Opened', at);

  const seen = { ...next, earlier: earlierThan(next.finding, stored) };
  if (remedyKeyOf(stored.finding) !== remedyKeyOf(seen.finding)) {
    return announce({ ...seen, state: 'open', escalation: undefined, jobDueAt: at }, 'Finding Changed', at);
  }
  const turnedCritical = seen.finding.severity === 'critical' && stored.finding.severity !== 'critical';
  const isNewChance = stored.settlesAt !== undefined || stored.circumstances !== seen.circumstances;
  const resumed = isNewChance || turnedCritical ? { ...seen, jobDueAt: at } : seen;
  return headlineOf(stored.finding) === headlineOf(seen.finding) ? resumed : announce(resumed, 'Finding Changed', at);
}

/** Earlier attempts, approvals and escalations were about another machine, boot or DaemonSet, so they no longer count. */
function startOver(stored: FindingRecord, at: number): FindingRecord {
  const reopened: FindingRecord = { ...stored, state: 'open', escalation: undefined, openedAt: at, jobDueAt: at };
  return stored.state === 'escalated' ? announce(reopened, 'Finding Changed', at) : reopened;
}

const subjectOf = ({ rule, cause, reason, pod, causedBy }: Finding) =>
  JSON.stringify([rule, cause, reason, pod, causedBy]);

/** A look at one node cannot see a cause that lies on another. */
function isSameSubject(stored: Finding, seen: Finding): boolean {
  const { causedBy, node } = stored;
  const isCausedElsewhere = causedBy !== undefined && nodeInId(causedBy) !== node;
  return subjectOf(stored) === subjectOf(isCausedElsewhere ? { ...seen, causedBy } : seen);
}

/** A look at one node knows less than a sweep, so it keeps the sweep's text. Otherwise the finding would alternate. */
function bestKnown(stored: FindingRecord, sighting: Sighting): Pick<FindingRecord, 'finding' | 'restsOnFleet'> {
  const { finding, restsOnFleet, isProvisional } = sighting;
  if (stored.incarnation === sighting.incarnation) {
    const wasTerminated = stored.finding.cause === ('terminated' satisfies CauseName);
    if (isProvisional && wasTerminated && stored.finding.rule === finding.rule) return stored;
    if (restsOnFleet === undefined && stored.restsOnFleet && isSameSubject(stored.finding, finding)) {
      return { finding: { ...stored.finding, severity: finding.severity }, restsOnFleet: true };
    }
  }
  return { finding, restsOnFleet: restsOnFleet ? true : undefined };
}

function spellSeen({ spell }: FindingRecord, { lack, graceMs, nodeIsGone }: Sighting, at: number) {
  if (lack) return spellAfter(spell, lack, graceMs, at);
  return nodeIsGone ? spellEnded(spell, { leftAt: at }) : spell;
}

const mayBeStarting = (finding: Finding) =>
  finding.cause === ('not-ready' satisfies CauseName) && !isNodeFault(finding);

/** Every repair passes through states that are faults in their own right only if they last. */
function mayBeMending(stored: FindingRecord, seen: Finding, podRevision: string | undefined): boolean {
  if (!isActive(stored) || isFailure(seen)) return false;
  // After a rollback, a pod that is starting looks just like the one that never turned Ready.
  const isOfOtherRevision = stored.podRevision !== undefined && podRevision !== stored.podRevision;
  return (
    seen.rule !== stored.finding.rule ||
    seen.cause !== stored.finding.cause ||
    (isOfOtherRevision && mayBeStarting(seen))
  );
}

function notice(stored: FindingRecord, sighting: Sighting, at: number): FindingRecord {
  const sightings = sightingsAfter(stored, sighting, at);
  const firstSeenAt = sightings[sighting.finding.rule] ?? at;
  const { finding: known, restsOnFleet } = bestKnown(stored, sighting);
  const finding = { ...known, since: timestamp(firstSeenAt) };
  const { incarnation, circumstances, graceMs, podRevision = stored.podRevision } = sighting;
  // The newest node that showed it may have gone.
  const lastsUntil = sighting.lastsUntil && latest(sighting.lastsUntil, stored.lastsUntil);
  const spell = spellSeen(stored, sighting, at);
  const crashRunMs = Math.max(stored.crashRunMs ?? 0, sighting.crashRunMs ?? 0) || undefined;
  const isFlapping = sighting.lack && spell?.earlier && crashRunMs === undefined ? true : stored.isFlapping;
  const seen: FindingRecord = {
    ...stored,
    ...{
      incarnation,
      circumstances,
      sightings,
      restsOnFleet,
      spell,
      crashRunMs,
      isFlapping,
      lastsUntil,
      observedAt: at,
    },
    ...{ settlesAt: undefined, recovery: undefined, startingSince: undefined, inDoubtSince: undefined },
  };

  // A pod that starts after a fix gets a whole grace period, or its first seconds would replace the real cause.
  const isMending = mayBeMending(stored, finding, podRevision);
  const isStarting = isMending && mayBeStarting(finding);
  const startingSince = isStarting ? (stored.startingSince ?? at) : undefined;
  const settlesAt = Math.max(firstSeenAt, startingSince ?? firstSeenAt) + graceMs;
  if (at >= settlesAt) return confirm(stored, { ...seen, finding, podRevision }, at);
  if (!isActive(stored)) return { ...seen, settlesAt, finding, podRevision };

  // A pod that has been created but does not serve yet has cured nothing, so what was open stays open.
  const held = { ...seen, settlesAt, finding: stored.finding };
  if (!isMending) return held;
  const recovery = `it now shows ${finding.rule}/${finding.cause}, which may pass`;
  return { ...held, recovery, startingSince: startingSince ?? stored.startingSince };
}

/** Opens a settling finding. It keeps its `settlesAt`, before which no remedy is tried. */
export function openEarly(stored: FindingRecord, { because, mayBeSlow }: EarlyOpening, at: number): FindingRecord {
  const mayBeSlowUntil = mayBeSlow ? stored.settlesAt : undefined;
  const finding = { ...stored.finding, evidence: stored.finding.evidence.toSpliced(1, 0, because) };
  return announce({ ...stored, finding, state: 'open', openedAt: at, mayBeSlowUntil }, 'Finding Opened', at);
}

/** Its pod may have been sound all along. One that had waited longer has more likely been helped. */
function passedByItself(stored: FindingRecord, { servedAt = Infinity, isSamePod }: Absence): boolean {
  const { finding, spell, settlesAt, recovery } = stored;
  if (!isSamePod || !spell || settlesAt === undefined || recovery !== undefined) return false;
  return mayBeStarting(finding) && servedAt < (spell.since + settlesAt) / 2;
}

function withEndOfSpell(stored: FindingRecord, absence: Absence, at: number): FindingRecord {
  const { servedAt, isRegained, nodeIsGone } = absence;
  if (nodeIsGone) return { ...stored, spell: spellEnded(stored.spell, { leftAt: at }) };
  if (servedAt === undefined) return stored;
  const wasHarmless = (isActive(stored) && passedByItself(stored, absence)) || undefined;
  const spell = spellEnded(stored.spell, { servedAt: Math.max(servedAt, stored.spell?.since ?? 0), wasHarmless });
  // A crash loop reads Ready between its crashes, and that is no sound start either.
  const isSoundStart = !isRegained && stored.crashRunMs === undefined;
  return { ...stored, spell, servedAt: isSoundStart ? servedAt : stored.servedAt };
}

/** Not knowing is no ending, and does not start the grace period again. Nothing once the doubt has lasted too long. */
function inDoubt(stored: FindingRecord, doubt: string, at: number): FindingRecord | undefined {
  const { inDoubtSince = at } = stored;
  const settlesAt = inDoubtSince + LONGEST_DOUBT_MS;
  const recovery = `${doubt}, so it is unknown whether the fault lasts`;
  return at < settlesAt ? { ...stored, observedAt: at, inDoubtSince, settlesAt, recovery } : undefined;
}

/** The record after an observation that began at `at` and showed no fault, or nothing if it stays as it is. */
export function afterRecovery(before: FindingRecord, absence: Absence, at: number): FindingRecord | undefined {
  if (before.observedAt > at || before.state === 'resolved') return undefined;
  const seemsMended = absence.kind === 'ended' && absence.ending === 'served';
  if (seemsMended && isActive(before) && at < (before.lastsUntil ?? 0)) return undefined;
  const doubted = absence.doubt === undefined ? undefined : inDoubt(before, absence.doubt, at);
  if (doubted) return doubted;

  const stored = withEndOfSpell(before, absence, at);
  // A finding that never opened ends without proof, since every pod that starts has one. A pod that has crashed must
  // prove itself even so, or each run that is a little longer than the last would start its grace period again.
  const mayCrashAgain = stored.crashRunMs !== undefined && absence.kind === 'proving';
  if (!isActive(stored) && !mayCrashAgain) return resolve(stored, undefined, at);
  if (absence.kind === 'ended') return resolve(stored, absence, at);

  const sightings = Object.fromEntries(
    Object.entries(stored.sightings).filter(([rule]) => ruleNamed(rule)?.outlastsPod),
  );
  return { ...stored, observedAt: at, sightings, settlesAt: absence.provenAt, recovery: absence.because };
}

/** Only the nodes that show the fault have changed, which on a cluster that scales they do at every sweep. */
const hasOnlyMoved = (stored: FindingRecord, { finding, incarnation, lastsUntil }: Sighting) =>
  lastsUntil !== undefined &&
  lastsUntil < (stored.lastsUntil ?? 0) + EVIDENCE_KEPT_MS &&
  isActive(stored) &&
  stored.incarnation === incarnation &&
  subjectOf(stored.finding) === subjectOf(finding);

/** The record after an observation that began at `at` and showed a fault, or nothing if it stays as it is. */
export function afterObserving(
  stored: FindingRecord | undefined,
  sighting: Sighting,
  at: number,
): FindingRecord | undefined {
  if (stored && (stored.observedAt > at || hasOnlyMoved(stored, sighting))) return undefined;
  const ongoing = stored?.state === 'resolved' ? undefined : stored;
  if (!ongoing) return notice(begin(stored, sighting, at), sighting, at);
  const isReplaced = isActive(ongoing) && ongoing.incarnation !== sighting.incarnation;
  return notice(isReplaced ? startOver(ongoing, at) : ongoing, sighting, at);
}

export const escalate = (stored: FindingRecord, because: string, at: number): FindingRecord =>
  announce({ ...stored, state: 'escalated', escalation: because }, 'Finding Escalated', at);
