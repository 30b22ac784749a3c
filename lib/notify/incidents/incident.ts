import { latestOf, SECOND_MS } from '../../base/time.ts';
import { byName } from '../../base/wording.ts';
import { findingSchema, type Finding } from '../../findings/finding.ts';
import { isActive, type FindingRecord } from '../../findings/record.ts';
import { unansweredTest, wasFixed } from '../../findings/unanswered.ts';
import { digestOf, episodeKey, isOngoing, type Episode } from './episode.ts';
import { groupFindings, isEffect, keysOf, leadFinder, skippedPoolOf, type Group } from './grouping.ts';

const SAMPLE_SIZE = 50;
const MOST_NODES = 200;

/** No event tells of a sound start, so an incident that waits for one is read again this often. */
export const RECHECK_EVERY_MS = 30 * SECOND_MS;

export interface Incident {
  episode: Episode;
  /** Causes before what they cause, and then worst first. */
  open: FindingRecord[];
  resolved: FindingRecord[];
  /** Those of `resolved` whose node left without ever being served. The next node will show whether the fault lasts. */
  unanswered: FindingRecord[];
  /** Findings that were part of it, and are now open under another rule or cause. */
  moved: FindingRecord[];
}

export const severityRank = ({ severity }: Pick<Finding, 'severity'>): number =>
  findingSchema.shape.severity.options.indexOf(severity);

const isCritical = ({ finding }: FindingRecord) => finding.severity === 'critical';

export const hasTurnedCritical = ({ episode, open }: Incident): boolean =>
  !episode.beganCritical && open.some(isCritical);

const worstFirst = ({ finding: a }: FindingRecord, { finding: b }: FindingRecord) =>
  Number(isEffect(a)) - Number(isEffect(b)) || severityRank(a) - severityRank(b) || byName(a.id, b.id);

export const allKeysOf = ({ key, joined }: Pick<Episode, 'key' | 'joined'>): string[] => [key, ...joined];

export interface IncidentContext {
  cluster: string;
  /** What was resolved before this starts no incident, unless its pool has yet to show that the fault is over. */
  cutoff: number;
  now: number;
  /** The item keys of episodes that cannot be read. */
  unreadable?: ReadonlySet<string>;
}

interface Known extends IncidentContext {
  episodes: readonly Episode[];
  latestByKey: ReadonlyMap<string, Episode>;
  byId: ReadonlyMap<string, FindingRecord>;
  isUnanswered: (record: FindingRecord) => boolean;
}

function newEpisode(key: string, example: Finding, { records, joined }: Group, known: Known): Episode {
  const { cluster, cutoff, now, episodes, latestByKey, unreadable } = known;
  const last = latestByKey.get(key);
  const pool = skippedPoolOf({ key, joined, example });
  const earlier = episodes.filter(
    (each) => each.key === key || (pool !== undefined && (each.pool ?? skippedPoolOf(each)) === pool),
  );
  let serial = 1 + Math.max(0, ...earlier.map((each) => each.serial));
  // To tell of an open fault twice is better than never to tell of it.
  while (records.some(isActive) && unreadable?.has(episodeKey({ key, pool, serial }))) serial++;
  const beforeFirstEnd = records.reduce((first, { resolvedAt = Infinity }) => Math.min(first, resolvedAt - 1), cutoff);
  return {
    ...{ version: 2, id: digestOf(cluster, key, serial, now), serial, key, pool, noticedAt: now, since: now, example },
    ...{ beganCritical: records.some(isCritical), sample: [], joined: [], nodes: [], nodeCount: 0 },
    membersAfter: Math.max(last?.membersUntil ?? last?.membersAfter ?? 0, beforeFirstEnd),
  };
}

function incidentOf(key: string, group: Group, ongoing: Episode | undefined, known: Known): Incident | undefined {
  const { now, byId, isUnanswered } = known;
  const open = group.records.filter(isActive).sort(worstFirst);
  const resolved = group.records.filter((record) => !isActive(record)).sort(worstFirst);
  const members = [...open, ...resolved];
  // The effects of a fault can outlast it, and the incident keeps its cause.
  const candidates = [...members.map(({ finding }) => finding), ...(ongoing ? [ongoing.example] : [])];
  const example = candidates.find((finding) => !isEffect(finding)) ?? candidates[0];
  if (!example) return undefined;

  const before = ongoing ?? newEpisode(key, example, group, known);
  const joined = [...new Set([...before.joined, ...group.joined])];
  const moved = before.sample
    .flatMap((id) => byId.get(id) ?? [])
    .filter((record) => isActive(record) && !open.includes(record))
    .filter(
      ({ finding }) => isEffect(finding) || !keysOf(finding).some((each) => each === key || joined.includes(each)),
    );
  // A fix that has worked on another of its nodes, in whichever pool, is answer enough.
  const fixedAt = latestOf(
    0,
    resolved.filter(wasFixed).map(({ resolvedAt }) => resolvedAt),
  );
  const unanswered = resolved.filter((record) => (record.spell?.leftAt ?? 0) > fixedAt && isUnanswered(record));
  const nodes = [...new Set([...before.nodes, ...members.flatMap(({ finding }) => finding.node ?? [])])];
  const episode: Episode = {
    ...before,
    example,
    joined,
    since: members.reduce((first, { openedAt = now }) => Math.min(first, openedAt), before.since),
    beganCritical: before.beganCritical ?? example.severity === 'critical',
    sample: [...new Set([...open, ...moved].map(({ id }) => id).concat(before.sample))].slice(0, SAMPLE_SIZE),
    nodes: nodes.slice(0, MOST_NODES),
    nodeCount: Math.max(before.nodeCount, nodes.length),
  };
  if (open.length + moved.length + unanswered.length > 0) return { episode, open, resolved, unanswered, moved };

  const membersUntil = latestOf(
    episode.membersAfter,
    resolved.map(({ resolvedAt }) => resolvedAt),
  );
  return { episode: { ...episode, membersUntil, endedAt: now }, open, resolved, unanswered, moved };
}

/** Every incident that is going on or ends now, with its episode brought into line with the findings. */
export function incidentsAmong(
  findings: readonly FindingRecord[],
  episodes: readonly Episode[],
  context: IncidentContext,
): Incident[] {
  const ongoing = new Map(episodes.filter(isOngoing).map((episode) => [episode.key, episode]));
  const latestLast = episodes.toSorted((a, b) => (a.endedAt ?? Number.MAX_VALUE) - (b.endedAt ?? Number.MAX_VALUE));
  const latestByKey = new Map([
    ...latestLast.flatMap((each) => allKeysOf(each).map((key) => [key, each] as const)),
    ...ongoing,
  ]);
  const isUnanswered = unansweredTest(findings, context.now);
  // A node can come and go between two refreshes, and its fault is not over because it has gone.
  const groups = groupFindings(findings, latestByKey, (record) => (isUnanswered(record) ? 0 : context.cutoff));
  const byId = new Map(findings.map((record) => [record.id, record]));
  const known = { ...context, episodes, latestByKey, byId, isUnanswered };

  return [...new Set([...groups.keys(), ...ongoing.keys()])].flatMap(
    (key) => incidentOf(key, groups.get(key) ?? { records: [], joined: [] }, ongoing.get(key), known) ?? [],
  );
}

/** The incidents of episodes that had already ended, with those of their findings that are still on record. */
export function endedIncidents(
  wanted: readonly Episode[],
  all: readonly Episode[],
  findings: readonly FindingRecord[],
): Incident[] {
  if (wanted.length === 0) return [];
  const leadOf = leadFinder(findings);
  const byKey = Map.groupBy(
    all.flatMap((episode) => allKeysOf(episode).map((key) => ({ key, episode }))),
    ({ key }) => key,
  );
  const holds = (
    { since, membersAfter, membersUntil = Infinity }: Episode,
    { openedAt = 0, resolvedAt = 0 }: FindingRecord,
  ) => openedAt >= since && resolvedAt > membersAfter && resolvedAt <= membersUntil;
  const members = Map.groupBy(
    findings,
    (record) =>
      keysOf(leadOf(record))
        .flatMap((key) => byKey.get(key) ?? [])
        .find(({ episode }) => holds(episode, record))?.episode,
  );
  return wanted.map((episode) => {
    const resolved = (members.get(episode) ?? []).sort(worstFirst);
    return { episode, open: [], resolved, unanswered: [], moved: [] };
  });
}
