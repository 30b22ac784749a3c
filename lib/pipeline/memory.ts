import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import * as z from 'zod';
import { Fleet } from '../coverage/fleet.ts';
import { NODE_KEY_LENGTH, remember, REMEMBERED_MS } from '../coverage/memory.ts';
import type { ClusterView } from '../coverage/model.ts';
import type { DaemonSetMemory, Memory } from '../coverage/rule.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { Collection, type Format } from '../store/collection.ts';

const memorySchema = z.object({
  version: z.literal(1),
  daemonSet: z.string(),
  /** Taken before the first read of the sweep that last changed it. */
  observedAt: z.number(),
  critical: z.boolean(),
  ignored: z.boolean(),
  goneAt: z.number().optional(),
  selection: z.string(),
  /** The keys of the nodes, joined: 60 kB for 5,000. */
  served: z.string(),
  labelLostAt: z.record(z.string(), z.number()),
  templates: z.array(z.object({ generation: z.number(), seenAt: z.number() })).optional(),
  lastServed: z.object({ revision: z.string(), slowestStartMs: z.number().optional() }).optional(),
});

type MemoryRecord = z.infer<typeof memorySchema>;

export const memoryFormat: Format<MemoryRecord> = {
  partition: 'memory',
  schema: memorySchema,
  discardAfter: ({ goneAt }) => goneAt && goneAt + REMEMBERED_MS,
};

const CONCURRENT_WRITES = 10;
const NODE_KEYS = new RegExp(`.{${NODE_KEY_LENGTH}}`, 'g');

const memoryIn = ({
  critical,
  ignored,
  goneAt,
  selection,
  served,
  labelLostAt,
  templates,
  lastServed,
}: MemoryRecord): DaemonSetMemory => ({
  ...{ critical, ignored, selection, labelLostAt, served: served.match(NODE_KEYS) ?? [] },
  ...(goneAt !== undefined && { goneAt }),
  ...(templates && { templates }),
  ...(lastServed && { lastServed }),
});

export interface Recollection {
  /** With this view taken in. */
  memory: Memory;
  /** Writes the records that have changed. */
  save(): Promise<void>;
}

/** For a view of all nodes, whose first read began at `observedAt`. Only that of a sweep may be saved. */
export async function recall(view: ClusterView, observedAt: number, pipeline: Pipeline): Promise<Recollection> {
  const { table, settings, log } = pipeline;
  const records = new Collection(table, memoryFormat);
  const unreadable = new Set<string>();
  const stored = await records.snapshot('', (key, error) => {
    unreadable.add(key);
    log.error('the memory of a DaemonSet cannot be read, and is left as it is', { key, error });
  });
  const before = new Map(stored.map(({ value }) => [value.daemonSet, memoryIn(value)]));
  const memory = remember({ fleet: new Fleet(view), settings, now: observedAt, memory: before });

  const write = ([daemonSet, each]: [string, DaemonSetMemory]) =>
    records.update(daemonSet, (current) =>
      current && current.observedAt > observedAt
        ? undefined
        : { version: 1, daemonSet, observedAt, ...each, served: each.served.join('') },
    );
  const changed = [...memory].filter(([id, each]) => !unreadable.has(id) && !isDeepStrictEqual(each, before.get(id)));
  return {
    memory,
    async save() {
      await pLimit(CONCURRENT_WRITES).map(changed, write);
    },
  };
}
