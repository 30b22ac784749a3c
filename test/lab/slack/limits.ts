import * as z from 'zod';

// The part of Block Kit that everynode uses, with Slack's limits. Any other block or field is refused.

const text = (longest = Infinity) => z.string().min(1).max(longest);
const plain = (longest: number) =>
  z.strictObject({ type: z.literal('plain_text'), text: text(longest), emoji: z.boolean().optional() });
const anyText = (longest: number) =>
  plain(longest).or(
    z.strictObject({ type: z.literal('mrkdwn'), text: text(longest), verbatim: z.boolean().optional() }),
  );

const button = z.strictObject({
  type: z.literal('button'),
  action_id: text(255),
  text: plain(75),
  value: text(2000),
  style: z.enum(['primary', 'danger']).optional(),
  confirm: z.strictObject({ title: plain(100), text: plain(300), confirm: plain(30), deny: plain(30) }).optional(),
});

const richTextPart = z.strictObject({
  type: z.enum(['rich_text_section', 'rich_text_preformatted']),
  elements: z.array(z.strictObject({ type: z.literal('text'), text: text() })).min(1),
});

const aBlock = (type: string, shape: z.ZodRawShape) =>
  z.strictObject({ type: z.literal(type), block_id: text(255).optional(), ...shape });

const areDistinct = (ids: unknown[]) => new Set(ids).size === ids.length;

const buttons = z.array(button).min(1).max(25);
const blocksSchema = z
  .array(
    z.discriminatedUnion('type', [
      aBlock('header', { text: plain(150) }),
      aBlock('section', { text: anyText(3000) }),
      aBlock('context', { elements: z.array(anyText(3000)).min(1).max(10) }),
      aBlock('rich_text', { elements: z.array(richTextPart).min(1) }),
      aBlock('actions', { elements: buttons.refine((all) => areDistinct(all.map(({ action_id }) => action_id))) }),
    ]),
  )
  .max(50)
  .refine((all) => areDistinct(all.flatMap(({ block_id }) => block_id ?? [])), 'a block_id is used twice');

/** Slack documents no such limit, but is reported to refuse blocks from about 13,000 characters in all. */
const MOST_BYTES = 12_000;
const LONGEST_TEXT = 4000;

/** The error with which Slack would refuse a message, and what is wrong with it. */
export function refusalOf({ text = '', blocks = [] }: { text?: string; blocks?: unknown[] }) {
  const { error } = blocksSchema.safeParse(blocks);
  if (error) return { error: 'invalid_blocks', detail: z.prettifyError(error) };
  if (Buffer.byteLength(JSON.stringify(blocks)) > MOST_BYTES) return { error: 'msg_blocks_too_long' };
  if (text.length > LONGEST_TEXT) return { error: 'msg_too_long' };
  return text === '' && blocks.length === 0 ? { error: 'no_text' } : undefined;
}

/** One post a second in each channel, with a short burst allowed. */
export const POSTS = { most: 3, withinMs: 2500 };
export const UPDATES = { most: 50, withinMs: 60_000 };

export class RateLimits {
  readonly #calls = new Map<string, number[]>();

  /** Counts a call, or returns the seconds until one is allowed. */
  waitFor(lane: string, { most, withinMs }: typeof POSTS, now: number): number | undefined {
    const recent = (this.#calls.get(lane) ?? []).filter((at) => at > now - withinMs);
    if (recent.length >= most) return Math.ceil((recent[0] + withinMs - now) / 1000);
    this.#calls.set(lane, [...recent, now]);
    return undefined;
  }
}
