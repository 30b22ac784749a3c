import pLimit from 'p-limit';
import { countOf } from '../../../base/wording.ts';
import type { Finding } from '../../../findings/finding.ts';
import { findingKey, type FindingRecord } from '../../../findings/record.ts';
import { attemptFormat, isRequest, type Attempt } from '../../../remedies/engine/attempts.ts';
import { Approvals, type Approval } from '../../../safety/approvals.ts';
import { Controls, isSilenced, type Control } from '../../../safety/controls.ts';
import { Collection } from '../../../store/collection.ts';
import { keysOf } from '../../incidents/grouping.ts';
import { allKeysOf, type Incident } from '../../incidents/incident.ts';
import { destinationsOf, type Destination } from '../routes.ts';
import { listReadable, TABLE_CONCURRENCY, type SlackContext } from '../thread.ts';

/** An incident, with all that its message says about it. */
export interface IncidentDetails extends Incident {
  /** The open ones, or when there are none, the resolved ones. Never empty. */
  findings: Finding[];
  /** Oldest first. */
  attempts: Attempt[];
  requests: Approval[];
  moreRequests: number;
  silenced: number;
  pause: Control | undefined;
  /** The earliest route of its findings. */
  destination: Destination | undefined;
  /** Where several daemons skip one pool: the channels of the others. */
  otherDestinations: Destination[];
}

const MOST_REQUESTS_SHOWN = 5;
/** For more findings than this, one query for all attempts takes the place of one for each. */
const MOST_QUERIES = 100;

type AttemptsById = ReadonlyMap<string, Attempt[]>;

const idsOf = ({ open, resolved, episode }: Incident) =>
  new Set([...open, ...resolved].map(({ id }) => id).concat(episode.sample));

async function readAttempts(incidents: readonly Incident[], context: SlackContext): Promise<AttemptsById> {
  const ids = new Set(incidents.flatMap((incident) => [...idsOf(incident)]));
  const prefixes = ids.size > MOST_QUERIES ? [''] : [...ids].map((id) => `${findingKey(id)} `);
  const attempts = new Collection(context.table, attemptFormat);
  const found = await pLimit(TABLE_CONCURRENCY).map(prefixes, (prefix) => listReadable(attempts, prefix, context));
  return Map.groupBy(found.flat(), ({ finding }) => finding.id);
}

/** The attempts of its findings. For one that has moved to another incident, only those made before it moved. */
function attemptsIn(incident: Incident, attempts: AttemptsById): Attempt[] {
  const { since, endedAt = Infinity } = incident.episode;
  const keys = allKeysOf(incident.episode);
  const members = new Set([...incident.open, ...incident.resolved].map(({ id }) => id));
  return [...idsOf(incident)]
    .flatMap((id) => attempts.get(id) ?? [])
    .filter(({ openedAt }) => openedAt >= since && openedAt <= endedAt)
    .filter(({ finding }) => members.has(finding.id) || keysOf(finding).some((key) => keys.includes(key)))
    .sort((a, b) => a.recordedAt - b.recordedAt || (a.id < b.id ? -1 : 1));
}

async function detailsOf(
  incident: Incident,
  all: AttemptsById,
  controls: Control[],
  context: SlackContext,
): Promise<IncidentDetails> {
  const { open, resolved, episode } = incident;
  const attempts = attemptsIn(incident, all);
  const openIds = new Set(open.map(({ id }) => id));
  const requested = attempts.filter((attempt) => isRequest(attempt) && openIds.has(attempt.finding.id));
  // Those that still need an answer come first.
  const shown = requested.toSorted((a, b) => Number(a.state === 'approved') - Number(b.state === 'approved'));
  const approvals = new Approvals(context.table);
  const requests = await Promise.all(
    shown.slice(0, MOST_REQUESTS_SHOWN).map(({ approval }) => approvals.get(approval?.id ?? '')),
  );

  const current = (open.length > 0 ? open : resolved).map(({ finding }) => finding);
  const findings = current.length > 0 ? current : [episode.example];
  const unsilenced = findings.filter((finding) => !isSilenced(finding, controls));
  const [destination, ...others] = destinationsOf(unsilenced, context.slack);
  return {
    ...incident,
    findings,
    attempts,
    requests: requests.filter((request) => request !== undefined),
    moreRequests: requested.length - requests.length,
    silenced: findings.length - unsilenced.length,
    pause: controls.find(({ kind }) => kind === 'pause'),
    destination,
    otherDestinations: episode.joined.length > 0 && open.length > 0 ? others : [],
  };
}

export async function withDetails(incidents: readonly Incident[], context: SlackContext): Promise<IncidentDetails[]> {
  const [attempts, controls] = await Promise.all([
    readAttempts(incidents, context),
    new Controls(context.table).inForce(context.now()),
  ]);
  return pLimit(TABLE_CONCURRENCY).map(incidents, (incident) => detailsOf(incident, attempts, controls, context));
}

/** One deletion of a Node cures every finding on it, so a change counts for its whole node. */
function unfixedIn({ resolved, attempts }: IncidentDetails): FindingRecord[] {
  const changes = attempts.filter(({ state }) => ['started', 'applied', 'verified'].includes(state));
  const treated = new Set(changes.map(({ finding }) => finding.node));
  // A record of an earlier release has no ending. It counts as served, so that its message does not change.
  return resolved.filter(
    ({ finding: { ending = 'served', node }, isCured }) => ending !== 'served' && !(isCured && treated.has(node)),
  );
}

/** Each daemon serves, or was removed as a remedy intended. */
export const isSuccess = (incident: IncidentDetails): boolean => unfixedIn(incident).length === 0;

/** One line for each way in which findings ended without a fix, and then how many were fixed. */
export function endingLines(incident: IncidentDetails): string[] {
  const unfixed = unfixedIn(incident);
  const lines = [...Map.groupBy(unfixed, ({ finding }) => finding.ending)].map(([ending = '', records]) => {
    const example = records[0]?.recovery ?? '';
    return `${countOf(records.length, 'finding')} ended as ${ending}${records.length > 1 ? '. For one,' : ':'} ${example}.`;
  });
  const fixed = incident.resolved.length - unfixed.length;
  return lines.length > 0 && fixed > 0 ? [...lines, `Fixed: ${countOf(fixed, 'finding')}.`] : lines;
}

const isNudgeOnTrack = ({ impact, state }: Attempt) =>
  impact === 'nudge' && ['started', 'applied', 'verified'].includes(state);

/** A nudge may still fix every finding, and nothing has happened that needs a person. */
export const isBeingNudged = ({ open, attempts }: IncidentDetails): boolean =>
  open.length > 0 &&
  open.every(({ state, finding }) => state === 'open' && finding.remedies[0]?.startsWith('nudge-')) &&
  attempts.every(isNudgeOnTrack);

export function wasFixedByNudge(incident: IncidentDetails): boolean {
  const { open, moved, attempts } = incident;
  return (
    open.length + moved.length === 0 && attempts.length > 0 && attempts.every(isNudgeOnTrack) && isSuccess(incident)
  );
}
