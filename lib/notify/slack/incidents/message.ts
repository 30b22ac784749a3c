import type { KnownBlock } from '@slack/web-api';
import { latestOf, timestamp } from '../../../base/time.ts';
import { countOf, namesWithin, someOf } from '../../../base/wording.ts';
import { shownStateOf, type ShownState } from '../../../findings/attempt.ts';
import { briefOf } from '../../../findings/brief.ts';
import { targetNamed, withPinnedCommand } from '../../../kubernetes/cluster-flags.ts';
import type { Attempt } from '../../../remedies/engine/attempts.ts';
import { hasTurnedCritical } from '../../incidents/incident.ts';
import { diagnosisOf, distinct, incidentTitle, worstSeverityOf } from '../../incidents/summary.ts';
import {
  bullets,
  command,
  header,
  LARGEST_MESSAGE,
  mentionOf,
  messageWith,
  note,
  paragraph,
  sizeOf,
  type Message,
} from '../blocks.ts';
import { MOST_REPLIES } from '../publisher.ts';
import { howToListRequests, requestBlocks } from '../request-blocks.ts';
import type { Reply, SlackContext } from '../thread.ts';
import { endingLines, isSuccess, wasFixedByNudge, type IncidentDetails } from './details.ts';
import { progressOf } from './progress.ts';

const NAMES_WIDTH = 400;
const MOST_EVIDENCE = 4;
/** For the header, the footer and the note of further requests. */
const RESERVED_BYTES = 1200;
const STATUS_LABELS = { critical: '🔴 Critical', warning: '🟠 Warning', info: '🔵 Info' };

export function statusOf({ open, moved }: IncidentDetails): 'open' | 'escalated' | 'moved' | 'resolved' {
  if (open.length === 0) return moved.length > 0 ? 'moved' : 'resolved';
  return open.some(({ state }) => state === 'escalated') ? 'escalated' : 'open';
}

function affectedLines({ findings, open, episode }: IncidentDetails): string[] {
  const nodes = [...findings.map(({ node }) => node), ...(open.length > 0 ? [] : episode.nodes)];
  const listing = (label: string, names: string[]) =>
    names.length > 1 ? `${label}: ${namesWithin(NAMES_WIDTH, names)}` : [];
  return [
    listing('Nodes', distinct(nodes)),
    listing('Pools', distinct(findings.map(({ pool }) => pool ?? null))),
    listing('DaemonSets', distinct(findings.map(({ daemonSet }) => daemonSet))),
  ].flat();
}

const HEADINGS = {
  rehearsed: 'Would have been done',
  refused: 'Held back',
  proposed: 'Waiting for approval',
  approved: 'Approved',
  denied: 'Denied',
  expired: 'Not answered in time',
  stale: 'Withdrawn',
  started: 'Under way',
  applied: 'Done, and being verified',
  verified: 'Done and verified',
  ineffective: 'Done, but did not help',
  unproven: 'Done, but not proved in time',
  overtaken: 'Done, then overtaken by events',
  failed: 'Failed',
  undone: 'Undone',
} satisfies Record<ShownState, string>;

/** A webhook has no thread, so the message itself counts what was done. */
function remedyCountsOf({ attempts }: IncidentDetails): string[] {
  const made = attempts.filter(({ madeAt }) => madeAt !== undefined);
  const groups = Map.groupBy(made, (each) => `${HEADINGS[shownStateOf(each)]}: ${each.remedies.join(' and ')}`);
  return [...groups].map(([what, { length }]) => (length > 1 ? `${what} (${length} times)` : what));
}

/** In the past tense, because updates to this message may stop before the other fault ends. */
function movesOf({ moved }: IncidentDetails): string | undefined {
  const diagnoses = distinct(moved.map(({ finding }) => diagnosisOf(finding)));
  return diagnoses.length > 0 ? `The fault went on as ${someOf(diagnoses)}.` : undefined;
}

function statusLineOf(incident: IncidentDetails, context: SlackContext): string | undefined {
  const progress = progressOf(incident, context);
  return statusOf(incident) === 'escalated' ? `Needs a person. ${progress ?? 'The fault lasts.'}` : progress;
}

function footerOf({ episode, open, resolved, silenced }: IncidentDetails, { settings }: SlackContext): KnownBlock {
  const resolvedAt = latestOf(
    0,
    resolved.map((record) => record.resolvedAt),
  );
  const progress = open.length > 0 ? `${resolved.length} resolved so far` : `resolved ${timestamp(resolvedAt)}`;
  return note(
    `Cluster ${settings.cluster}`,
    `incident ${episode.id}`,
    `opened ${timestamp(episode.since)}`,
    resolved.length > 0 ? progress : undefined,
    silenced > 0 ? `${silenced} silenced` : undefined,
    open.length > 0 ? `more in everynode findings --cluster ${settings.cluster}` : undefined,
  );
}

/** As many as fit beside the rest of the message. */
function requestsBeside(
  rest: KnownBlock[],
  { requests, moreRequests }: IncidentDetails,
  context: SlackContext,
): KnownBlock[] {
  const blocks: KnownBlock[] = [];
  let unshown = moreRequests;
  for (const request of requests.map((each) => requestBlocks(each, context))) {
    if (sizeOf([...rest, ...blocks, ...request]) <= LARGEST_MESSAGE - RESERVED_BYTES) blocks.push(...request);
    else unshown++;
  }
  if (unshown === 0) return blocks;
  const more = `${countOf(unshown, 'more request')} will appear here as these are answered. To list them all:`;
  return [...blocks, note(more), ...howToListRequests(context.settings.cluster)];
}

const titleOf = ({ episode, findings, open }: IncidentDetails) =>
  incidentTitle(episode.example, findings, open.length > 0 ? 0 : episode.nodeCount);

const paragraphIfAny = (...lines: (string | undefined)[]) => (lines.some(Boolean) ? [paragraph(...lines)] : []);

function openBlocks(incident: IncidentDetails, context: SlackContext): KnownBlock[] {
  const { example } = incident.episode;
  const target = targetNamed(context.settings.cluster);
  const { what, why } = briefOf(example, target);
  const { evidence, nextStep } = withPinnedCommand(example, target);
  const facts = [
    ...mentionOf(incident.destination?.mention),
    paragraph(what, ...affectedLines(incident)),
    ...paragraphIfAny(...bullets(why ? [why, ...evidence.slice(1, MOST_EVIDENCE)] : [])),
    ...paragraphIfAny(...remedyCountsOf(incident), statusLineOf(incident, context)),
  ];
  // The advice comes last, or readers would think that the buttons run its command.
  const label = incident.requests.length > 0 ? 'By hand' : 'Next';
  const advice = [...paragraphIfAny(nextStep && `${label}: ${nextStep.advice}`), ...command(nextStep?.command)];
  return [...facts, ...requestsBeside([...facts, ...advice], incident, context), ...advice];
}

const closedBlocks = (incident: IncidentDetails) => [
  paragraph(
    movesOf(incident),
    ...endingLines(incident),
    `Was: ${incident.episode.example.summary}`,
    ...affectedLines(incident),
    ...remedyCountsOf(incident),
  ),
];

function closedLabelOf(incident: IncidentDetails): string {
  if (statusOf(incident) === 'moved') return '➡️ Changed';
  return isSuccess(incident) ? '✅ Resolved' : '⚪ Ended without a fix';
}

/** It holds no age or other reading of the clock, so it changes only when the incident does. */
export function incidentMessage(incident: IncidentDetails, context: SlackContext): Message {
  const headline = (label: string) => `${label} in ${context.settings.cluster}: ${titleOf(incident)}`;
  if (wasFixedByNudge(incident)) return messageWith(headline('Fixed by a nudge'), [note(headline('Fixed by a nudge'))]);

  const isOpen = incident.open.length > 0;
  const title = headline(isOpen ? STATUS_LABELS[worstSeverityOf(incident.findings)] : closedLabelOf(incident));
  const body = isOpen ? openBlocks(incident, context) : closedBlocks(incident);
  return messageWith(title, [header(title), ...body, footerOf(incident, context)]);
}

/** For an incident that ended before it was posted. "Resolved" would send people looking for an earlier message. */
export function messageAfterwards(incident: IncidentDetails, context: SlackContext): Message {
  if (wasFixedByNudge(incident) || !isSuccess(incident)) return incidentMessage(incident, context);
  const title = `Came and went in ${context.settings.cluster}: ${titleOf(incident)}`;
  return messageWith(title, [note(title), ...closedBlocks(incident), footerOf(incident, context)]);
}

function attemptReply(attempt: Attempt, cluster: string, mention: string | undefined): Reply {
  const { id, changes, result, approval, remedies } = attempt;
  const state = shownStateOf(attempt);
  const headline = `${HEADINGS[state]}: ${changes.join('; ')}`;
  const decision = approval?.decidedBy && `${state === 'denied' ? 'denied' : 'approved'} by ${approval.decidedBy}`;
  const blocks = [
    // An edit alerts nobody, so the mention goes in the reply.
    ...mentionOf(mention),
    paragraph(headline, result && `Result: ${result}`),
    note(`Cluster ${cluster}`, remedies.join(' and '), id, decision),
  ];
  return { id, message: messageWith(`${cluster}: ${HEADINGS[state]}: ${remedies.join(' and ')}`, blocks) };
}

/** Three replies are reserved, so that no number of attempts can crowd out a later request or an alert. */
function shownOf(attempts: readonly Attempt[]): Attempt[] {
  const first = attempts.slice(0, MOST_REPLIES - 3);
  const laterRequest = attempts.slice(first.length).find(({ approval }) => approval);
  return laterRequest ? [...first, laterRequest] : first;
}

/** One reply for each of the first attempts that was not refused, one if it turns critical, and one when a person is needed. */
export function repliesTo(incident: IncidentDetails, cluster: string): Reply[] {
  const mention = incident.destination?.mention;
  const shown = shownOf(incident.attempts.filter(({ state }) => state !== 'refused'));
  // Only the first request has a mention, so that the same request on many nodes notifies once.
  const firstRequest = shown.find(({ state }) => state === 'proposed');
  const replies = shown.map((attempt) =>
    attemptReply(attempt, cluster, attempt === firstRequest ? mention : undefined),
  );
  const alert = (id: string, preview: string, text: string): Reply => ({
    id,
    message: messageWith(`${cluster}: ${preview}`, [
      ...mentionOf(mention),
      paragraph(text),
      note(`Cluster ${cluster}`),
    ]),
  });
  if (hasTurnedCritical(incident)) replies.push(alert('critical', 'Now critical', 'This has become critical.'));
  // It outlasts the escalation, so it says nothing that a later request could contradict.
  if (statusOf(incident) === 'escalated')
    replies.push(alert('escalation', 'Needs a person', `Needs a person: ${incident.episode.example.summary}`));
  return replies;
}
