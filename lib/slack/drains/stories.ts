import pLimit from 'p-limit';
import { timestamp } from '../../coverage/time.ts';
import { Approvals } from '../../remedies/path/approvals.ts';
import { bullets, header, mentionOf, messageWith, note, paragraph } from '../blocks.ts';
import { isPending, requestBlocks } from '../request-blocks.ts';
import { destinationOf } from '../routes.ts';
import { AT_ONCE, readable, type Reply, type Sources, type Story } from '../story.ts';
import { DRAIN_PREFIX, drainsIn, type DrainEntry, type DrainRecord } from './record.ts';

const SIGNS = {
  'Drain Proposed': '✋ Drain requested',
  'Drain Started': '⏳ Draining',
  'Drain Blocked': '🟠 Drain blocked',
  'Drain Finished': '⏸️ Drained',
  'Drain Restored': '✅ Back in service',
  'Drain Cancelled': '⏹️ Drain cancelled',
} satisfies Record<DrainEntry['type'], string>;

const entriesOf = ({ earlier, latest }: DrainRecord) => [...earlier, latest];
const timeOf = ({ at }: DrainEntry) => timestamp(Date.parse(at));
const accountOf = ({ summary, details }: DrainEntry) => paragraph(summary, ...bullets(details));

/** The request that the drain waits on. Being blocked neither answers it nor ends it. */
const requestOf = (drain: DrainRecord) => entriesOf(drain).findLast(({ type }) => type !== 'Drain Blocked')?.approval;

function repliesTo(drain: DrainRecord, cluster: string, mention: string | undefined): Reply[] {
  const steps = entriesOf(drain).filter(({ type }) => type !== 'Drain Proposed');
  const firstBlocked = steps.find(({ type }) => type === 'Drain Blocked');
  return steps.map((step) => ({
    id: `${step.revision}`,
    message: messageWith(`${SIGNS[step.type]} in ${cluster}: ${drain.node}`, [
      ...mentionOf(step === firstBlocked ? mention : undefined),
      accountOf(step),
      note(`Cluster ${cluster}`, timeOf(step)),
    ]),
  }));
}

async function storyOf(drain: DrainRecord, sources: Sources): Promise<Story> {
  const { id, node, latest } = drain;
  const { settings, slack, table, now } = sources;
  const requestId = requestOf(drain);
  const request = requestId === undefined ? undefined : await new Approvals(table).get(requestId);
  const isAsking = request !== undefined && isPending(request, now());
  const destination = destinationOf({ severity: 'warning', daemonSet: null }, slack);

  const title = `${SIGNS[latest.type]} in ${settings.cluster}: ${node}`;
  const blocks = [
    header(title),
    ...mentionOf(isAsking ? destination?.mention : undefined),
    accountOf(latest),
    ...(request ? requestBlocks(request, sources) : []),
    note(`Cluster ${settings.cluster}`, timeOf(latest)),
  ];
  const markTold = (stored: DrainRecord | undefined) =>
    stored && stored.toldRevision !== latest.revision ? { ...stored, toldRevision: latest.revision } : undefined;
  return {
    id: DRAIN_PREFIX + id,
    message: messageWith(title, blocks),
    replies: repliesTo(drain, settings.cluster, destination?.mention),
    destination,
    phase: `${latest.type} ${requestId ?? ''}`,
    isOver: latest.type === 'Drain Restored' || latest.type === 'Drain Cancelled',
    onTold: () => drainsIn(table).update(DRAIN_PREFIX + id, markTold),
  };
}

/** The drains with news, and those whose request may have been answered since. */
export async function drainStories(sources: Sources): Promise<Story[]> {
  const drains = await readable(drainsIn(sources.table), DRAIN_PREFIX, sources);
  const current = drains.filter((each) => each.toldRevision !== each.latest.revision || requestOf(each) !== undefined);
  return pLimit(AT_ONCE).map(current, (drain) => storyOf(drain, sources));
}
