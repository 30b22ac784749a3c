import { z } from 'zod';
import { drainNewsSchemas, type DrainNews } from '../../drain/events.ts';
import { someOf } from '../../coverage/evidence.ts';
import { DAY_MS } from '../../coverage/time.ts';
import { Collection, type Format } from '../../store/collection.ts';
import type { Table } from '../../store/table.ts';
import { clip } from '../blocks.ts';
import { NOTICES } from '../story.ts';

// A drain's state is on its Node, out of our reach. So its events are kept, in the order of their revisions.

const drainTypes = z.object(drainNewsSchemas).keyof();

const entrySchema = z.object({
  type: drainTypes,
  revision: z.int(),
  at: z.iso.datetime(),
  summary: z.string(),
  details: z.array(z.string()),
  approval: z.string().optional(),
});

const drainSchema = z.object({
  version: z.literal(1),
  id: z.string(),
  node: z.string(),
  latest: entrySchema,
  /** Oldest first. */
  earlier: z.array(entrySchema),
  /** The last revision that Slack shows in full. */
  toldRevision: z.int().optional(),
});

export type DrainEntry = z.infer<typeof entrySchema>;
export type DrainRecord = z.infer<typeof drainSchema>;

export const DRAIN_PREFIX = 'drain ';
const MOST_ENTRIES = 20;
const MOST_OBSTACLES = 10;
const LARGEST_LINE = 500;

const format: Format<DrainRecord> = {
  partition: NOTICES,
  schema: drainSchema,
  discardAfter: ({ latest }) => Date.parse(latest.at) + 30 * DAY_MS,
};

export const drainsIn = (table: Table): Collection<DrainRecord> => new Collection(table, format);

export const drainEventSchema = z.union(
  drainTypes.options.map((type) => z.object({ 'detail-type': z.literal(type), detail: drainNewsSchemas[type] })),
);

export const isDrainNews = (type: string): boolean => drainTypes.safeParse(type).success;

const listing = (label: string, names: readonly string[]) => (names.length > 0 ? [`${label}: ${someOf(names)}`] : []);

function detailsOf(news: DrainNews): string[] {
  if ('obstacles' in news) {
    const lines = news.obstacles.map(({ subject, because }) => `${subject}: ${because}`);
    const more = lines.length - MOST_OBSTACLES;
    return more > 0 ? [...lines.slice(0, MOST_OBSTACLES), `and ${more} more`] : lines;
  }
  if ('staticPods' in news) return [...listing('Static pods', news.staticPods), ...listing('Kept', news.keptPods)];
  return 'approvedBy' in news && news.approvedBy !== undefined ? [`Approved by ${news.approvedBy}`] : [];
}

/** Events may come twice, and in any order. */
export async function keepDrainNews(event: z.infer<typeof drainEventSchema>, table: Table): Promise<void> {
  const { 'detail-type': type, detail } = event;
  const { drain: id, node, revision, at, summary } = detail;
  const entry: DrainEntry = {
    type,
    revision,
    at,
    summary: clip(summary, LARGEST_LINE),
    details: detailsOf(detail).map((line) => clip(line, LARGEST_LINE)),
    approval: 'approval' in detail ? detail.approval.id : undefined,
  };
  await drainsIn(table).update(DRAIN_PREFIX + id, (stored) => {
    const known = stored ? [...stored.earlier, stored.latest] : [];
    if (known.some((each) => each.revision === revision)) return undefined;
    const entries = [...known, entry].sort((a, b) => a.revision - b.revision).slice(-MOST_ENTRIES);
    return { ...stored, version: 1, id, node, latest: entries.at(-1) ?? entry, earlier: entries.slice(0, -1) };
  });
}
