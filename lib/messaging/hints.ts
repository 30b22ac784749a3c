import * as z from 'zod';
import { eventSources, type BusEvent } from './bus.ts';

// A hint says where to look, never what is true, so a late, repeated or reordered one is harmless.

const nodeName = z.string().regex(/^[a-z0-9][-a-z0-9.]{0,252}$/, 'expected the name of a node');
const namespacedName = z.string().min(3).max(320);
const changed = z.array(z.string());

const hintOf = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({
    source: z.string(),
    time: z.string().optional(),
    'detail-type': z.literal(type),
    detail: z.object({ version: z.literal(1), cluster: z.string(), ...shape }),
  });

/** A message on the hints queue: an event from the bus, or one of the pipeline's own in the same envelope. */
export const hintSchema = z.discriminatedUnion('detail-type', [
  hintOf('Node Changed', { node: nodeName, changed }),
  hintOf('Pod Changed', { node: nodeName, pod: namespacedName, daemonSet: namespacedName, changed }),
  hintOf('DaemonSet Changed', { daemonSet: namespacedName, changed }),
  hintOf('Resync Needed', { reason: z.string() }),
  hintOf('Heartbeat', { forwarder: z.string() }),
  // `isForWorkload` asks only whether a new node runs a workload yet.
  hintOf('Recheck Due', { node: nodeName, isForWorkload: z.boolean().optional() }),
  // Whether each node ran a workload when it was last read, by the sweep that began at `sweptAt` or a check since.
  hintOf('Exposure Check Due', {
    sweptAt: z.number(),
    nodes: z.array(z.object({ name: nodeName, isBusy: z.boolean() })),
  }),
  // Any check of that DaemonSet that began after `requestedAt` has answered the request.
  hintOf('Rollout Check Due', { daemonSet: namespacedName, requestedAt: z.number() }),
  // Any sweep that began after `requestedAt` has answered the request.
  hintOf('Sweep Due', { requestedAt: z.number().optional() }),
]);

export type Hint = z.infer<typeof hintSchema>;
export type HintType = Hint['detail-type'];
export type HintFields<Type extends HintType> = Omit<
  Extract<Hint, { 'detail-type': Type }>['detail'],
  'version' | 'cluster'
>;

export const hint = <Type extends HintType>(
  publisher: keyof typeof eventSources,
  cluster: string,
  type: Type,
  fields: HintFields<Type>,
): BusEvent => ({ source: eventSources[publisher], 'detail-type': type, detail: { version: 1, cluster, ...fields } });

/** From this many nodes on, one read of the fleet asks less of the API server than a read of each. */
export const NODES_WORTH_A_SWEEP = 8;
