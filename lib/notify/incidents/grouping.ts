import { MINUTE_MS } from '../../base/time.ts';
import { isNodeFault, type CauseName } from '../../coverage/rules/index.ts';
import type { Finding } from '../../findings/finding.ts';
import { isActive, type FindingRecord } from '../../findings/record.ts';
import { isOngoing, type Episode } from './episode.ts';

/** Beyond this many, as when a zone goes down, nodes or pools no longer get an incident each. */
const MOST_OWN_INCIDENTS = 5;

/** These are caused and fixed pool by pool. `shrank` is left out, since it is one change to the DaemonSet. */
const POOL_FAULTS = ['excluded/taint', 'excluded/selector', 'likely-gap/taint', 'likely-gap/odd-one-out'];

const isPoolFault = ({ rule, cause }: Finding): boolean => POOL_FAULTS.includes(`${rule}/${cause}`);

/** Daemons that skip a new pool are found apart by their grace periods. One that comes later is news of its own. */
const JOINS_WITHIN_MS = 30 * MINUTE_MS;

const stallsForPods = ({ cause, reason }: Finding) =>
  cause === ('new-pods-unready' satisfies CauseName) && reason === undefined;

/** Another finding probably causes it. */
export const isEffect = (finding: Finding): boolean => finding.causedBy !== undefined || stallsForPods(finding);

const sharedKey = (finding: Finding) =>
  isNodeFault(finding) ? `nodes ${finding.rule}` : `${finding.daemonSet ?? 'nodes'} ${finding.rule}/${finding.cause}`;

/** For a finding whose node or pool has an incident of its own, while few do. */
function ownKey(finding: Finding): string | undefined {
  const { node, pool } = finding;
  if (isNodeFault(finding)) return `node ${node ?? ''}`;
  return pool !== undefined && isPoolFault(finding) ? `${sharedKey(finding)} in ${pool}` : undefined;
}

/** Groups findings for a summary such as that of `scan`, where nodes with the same fault always share an entry. */
export const widestKeyOf = (finding: Finding): string =>
  isNodeFault(finding) ? sharedKey(finding) : (ownKey(finding) ?? sharedKey(finding));

/** The incidents that a finding can be part of. */
export const keysOf = (finding: Finding): string[] => [ownKey(finding) ?? [], sharedKey(finding)].flat();

/** The pool, if this is the key of the finding's pool. */
const poolIn = (key: string, finding: Finding) =>
  isPoolFault(finding) && key === ownKey(finding) ? finding.pool : undefined;

/** The pool that its daemons skip, for an incident that is about one. */
export const skippedPoolOf = ({
  key,
  joined,
  example,
}: Pick<Episode, 'key' | 'joined' | 'example'>): string | undefined =>
  [key, ...joined].map((each) => poolIn(each, example)).find((pool) => pool !== undefined);

/** A finding that another causes is part of that one's incident. */
export function leadFinder(records: readonly FindingRecord[]): (record: FindingRecord) => Finding {
  const reported = records.filter(({ openedAt }) => openedAt !== undefined);
  const byId = new Map(reported.map(({ id, finding }) => [id, finding]));
  const unready = Map.groupBy(
    reported.filter(({ finding }) => finding.rule === 'unready').sort((a, b) => (b.openedAt ?? 0) - (a.openedAt ?? 0)),
    ({ finding }) => finding.daemonSet,
  );
  // On nodes that live for minutes, no pod gets old enough for the stalled rollout to name it as the cause.
  const podBehind = ({ finding, openedAt = 0, resolvedAt = Infinity }: FindingRecord) =>
    unready
      .get(finding.daemonSet)
      ?.find((pod) => (pod.openedAt ?? 0) <= resolvedAt && (pod.resolvedAt ?? Infinity) >= openedAt);
  return (record) =>
    byId.get(record.finding.causedBy ?? '') ??
    (stallsForPods(record.finding) ? podBehind(record)?.finding : undefined) ??
    record.finding;
}

export interface Group {
  records: FindingRecord[];
  joined: string[];
}

/** Joins the groups of the daemons that skip one pool, under the key of the first. */
function joinByPool(byKey: ReadonlyMap<string, FindingRecord[]>, episodes: ReadonlyMap<string, Episode>) {
  const ongoing = [...episodes.values()].filter(isOngoing).sort((a, b) => a.since - b.since);
  const hosts = new Map(ongoing.map((episode) => [skippedPoolOf(episode), { key: episode.key, since: episode.since }]));

  function hostOf(key: string, records: readonly FindingRecord[], since: number): string {
    const episode = episodes.get(key);
    if (isOngoing(episode)) return episode.key;
    const pool = records.map(({ finding }) => poolIn(key, finding)).find((each) => each !== undefined);
    if (pool === undefined) return key;
    const host = hosts.get(pool);
    if (host && since < host.since + JOINS_WITHIN_MS) return host.key;
    hosts.set(pool, { key, since });
    return key;
  }

  const groups = new Map<string, Group>();
  const oldestFirst = Array.from(byKey, ([key, records]) => {
    const since = records.reduce((first, { openedAt = first }) => Math.min(first, openedAt), Infinity);
    return { key, records, since };
  }).sort((a, b) => a.since - b.since);
  for (const { key, records, since } of oldestFirst) {
    const host = hostOf(key, records, since);
    const group = groups.get(host) ?? { records: [], joined: [] };
    groups.set(host, { records: group.records.concat(records), joined: group.joined.concat(host === key ? [] : key) });
  }
  return groups;
}

/**
 * The findings that are open, or resolved and part of no ended incident, by the key of their incident. `episodes` has
 * the latest episode that each key was part of.
 */
export function groupFindings(
  records: readonly FindingRecord[],
  episodes: ReadonlyMap<string, Episode>,
  cutoffFor: (record: FindingRecord) => number,
): Map<string, Group> {
  const leadOf = leadFinder(records);
  const accountedUntil = (record: FindingRecord) => {
    const own = keysOf(leadOf(record)).flatMap((key) => episodes.get(key) ?? []);
    const cutoff = own.some(isOngoing) ? 0 : cutoffFor(record);
    return Math.max(cutoff, ...own.map((each) => each.membersUntil ?? each.membersAfter));
  };
  const current = records.filter(
    (record) =>
      isActive(record) || (record.openedAt !== undefined && (record.resolvedAt ?? 0) > accountedUntil(record)),
  );

  const sharedIncidents = new Set<string>();
  for (const [key, members] of Map.groupBy(current, (record) => sharedKey(leadOf(record)))) {
    const places = new Set(members.map((record) => ownKey(leadOf(record))));
    if (places.size > MOST_OWN_INCIDENTS || isOngoing(episodes.get(key))) sharedIncidents.add(key);
  }
  const byKey = Map.groupBy(current, (record) => {
    const [own, shared] = [ownKey(leadOf(record)), sharedKey(leadOf(record))];
    // A node or pool that already has its own incident stays in it.
    return own !== undefined && (isOngoing(episodes.get(own)) || !sharedIncidents.has(shared)) ? own : shared;
  });
  return joinByPool(byKey, episodes);
}
