import pLimit from 'p-limit';
import { timestamp } from '../../base/time.ts';
import { drainsIn, isClosed, type DrainRecord } from '../../drain/queued/record.ts';
import { describeObstacle } from '../../drain/step.ts';
import { clusterCommand, targetNamed } from '../../kubernetes/cluster-flags.ts';
import { Approvals } from '../../safety/approvals.ts';
import { bullets, command, header, mentionOf, messageWith, note, paragraph } from './blocks.ts';
import { isPending, requestBlocks } from './request-blocks.ts';
import { destinationOf } from './routes.ts';
import { listReadable, TABLE_CONCURRENCY, type Reply, type SlackContext, type Thread } from './thread.ts';

const MOST_OBSTACLES = 10;

const STATUS_LABELS = {
  waiting: '✋ Drain requested',
  proposed: '✋ Drain requested',
  starting: '⏳ Draining',
  draining: '⏳ Draining',
  blocked: '🟠 Drain blocked',
  stalled: '🔴 Drain stalled',
  drained: '⏸️ Drained',
  restoring: '⏳ Undraining',
  restored: '✅ Back in service',
  cancelled: '⏹️ Drain cancelled',
} satisfies Record<DrainRecord['state'] | 'blocked', string>;

// A request is not called blocked, since its buttons ask for an answer all the same.
const statusOf = (drain: DrainRecord) =>
  drain.obstacles.length > 0 && !['stalled', 'proposed'].includes(drain.state) && !isClosed(drain)
    ? 'blocked'
    : drain.state;

const titleOf = (drain: DrainRecord, cluster: string) =>
  `${STATUS_LABELS[statusOf(drain)]} in ${cluster}: ${drain.node}`;

function summaryBlockOf({ summary, obstacles }: DrainRecord) {
  const untold = obstacles.filter(({ because }) => !summary.includes(because));
  return paragraph(summary, ...bullets(untold.slice(0, MOST_OBSTACLES).map(describeObstacle)));
}

function adviceFor(drain: DrainRecord): string | undefined {
  if (drain.state === 'drained') return 'When the work on the node is done, put it back in service:';
  if (drain.state === 'stalled') return 'See to what stopped it, and put the node back in service:';
  const isBlocked = drain.state === 'draining' && drain.obstacles.length > 0;
  return isBlocked ? 'See to what blocks it, and it goes on by itself. Or give up, and put the node back:' : undefined;
}

function nextStepBlocks(drain: DrainRecord, cluster: string) {
  const advice = adviceFor(drain);
  const undrain = clusterCommand(['everynode', 'undrain', drain.node], targetNamed(cluster));
  return advice ? [paragraph(`Next: ${advice}`), ...command(undrain)] : [];
}

function footerOf({ id, requestedBy, approval, state }: DrainRecord, cluster: string) {
  const approver = state === 'cancelled' ? undefined : approval?.decidedBy;
  return [
    // Whoever asks over the bus chooses these words, so they are kept out of a note.
    ...(requestedBy ? [paragraph(`Requested by ${requestedBy}`)] : []),
    note(`Cluster ${cluster}`, id, approver && `approved by ${approver}`),
  ];
}

/** Edits to the message notify nobody, so a reply is posted each time the drain needs a person. */
function repliesTo(drain: DrainRecord, cluster: string, mention: string | undefined): Reply[] {
  const status = statusOf(drain);
  // A request in the first revision mentions people in the message itself. A later one is an edit, so it needs a reply.
  const lateRequest = status === 'proposed' && drain.revision > 1 ? drain.approval?.id : undefined;
  if (lateRequest === undefined && !['blocked', 'stalled', 'drained'].includes(status)) return [];
  const blocks = [
    ...mentionOf(status === 'drained' ? undefined : mention),
    summaryBlockOf(drain),
    note(`Cluster ${cluster}`, `${drain.state} since ${timestamp(drain.since)}`),
  ];
  return [{ id: `${drain.state} ${lateRequest ?? status}`, message: messageWith(titleOf(drain, cluster), blocks) }];
}

async function threadOf(drain: DrainRecord, context: SlackContext): Promise<Thread> {
  const { settings, slack, table, now } = context;
  const requestId = drain.state === 'proposed' ? drain.approval?.id : undefined;
  const request = requestId === undefined ? undefined : await new Approvals(table).get(requestId);
  const destination = destinationOf({ severity: 'warning', daemonSet: null }, slack);
  const title = titleOf(drain, settings.cluster);
  return {
    id: `${drain.id} ${drain.requestedAt}`,
    message: messageWith(title, [
      header(title),
      ...mentionOf(request && isPending(request, now()) ? destination?.mention : undefined),
      summaryBlockOf(drain),
      ...(request ? requestBlocks(request, context) : []),
      ...nextStepBlocks(drain, settings.cluster),
      ...footerOf(drain, settings.cluster),
    ]),
    replies: repliesTo(drain, settings.cluster, destination?.mention),
    destination,
    phase: `${title} ${requestId ?? ''}`,
    isOver: isClosed(drain),
  };
}

/** Each drain that has been announced, unless it ended before `cutoff`. */
export async function drainThreads(cutoff: number, context: SlackContext): Promise<Thread[]> {
  const drains = await listReadable(drainsIn(context.table), '', context);
  const current = drains.filter((drain) => drain.revision > 0 && (!isClosed(drain) || drain.since > cutoff));
  return pLimit(TABLE_CONCURRENCY).map(current, (drain) => threadOf(drain, context));
}
