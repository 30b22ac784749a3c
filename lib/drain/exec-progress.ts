import * as z from 'zod';
import { marks } from '../coverage/marks.ts';
import type { RawNode } from '../kubernetes/raw.ts';
import type { NodeEdit } from './node-edits.ts';
import { hasState, stateOf } from './state.ts';

// `drain --exec` keeps each node's progress on the Node, so that it can resume from any machine. A Node without the mark
// that is as old as the run is still to do, so no interruption can make a run skip one.

export const processSchema = z.object({ host: z.string(), pid: z.int().positive() });

export type ProcessId = z.infer<typeof processSchema>;

const progressSchema = z.object({
  version: z.literal(1),
  /** A digest, since a command may hold a secret. */
  command: z.string(),
  /** `ran`: the command has succeeded, and the node is not restored yet. */
  stage: z.enum(['waiting', 'ran', 'done']),
  /** It stays the same however often the run is resumed. */
  run: z.string().optional(),
  /**
   * The start of the run that claimed the node last. An earlier one that is still going stops when it sees this.
   * Releases up to 0.2.0 wrote none of the fields from here to `served`, and kept no record of the run.
   */
  holder: z.string().optional(),
  /** The command's process, from before it begins until its end is recorded. */
  running: processSchema.optional(),
  /** The node had no cordon when the run first claimed it, so one that it gets while it waits is someone else's. */
  wasSchedulable: z.boolean().optional(),
  ranAt: z.number().optional(),
  /** The DaemonSets that the node's undrain does not wait for. */
  excused: z.array(z.string()).optional(),
  /** The DaemonSets that served the node when it was restored. */
  served: z.array(z.string()).optional(),
  /** Only from 0.2.0: while a finished run removed its marks, one Node listed the others here as done. */
  alsoDone: z.array(z.string()).optional(),
});

export type ExecProgress = z.infer<typeof progressSchema>;

export const hasProgress = ({ metadata }: RawNode): boolean => metadata?.annotations?.[marks.exec] !== undefined;

/** Nothing if there is none, or none that this release can read. */
export function progressOf({ metadata }: RawNode): ExecProgress | undefined {
  try {
    return progressSchema.parse(JSON.parse(metadata?.annotations?.[marks.exec] ?? ''));
  } catch {
    return undefined;
  }
}

/** The `drain --exec` that the node's drain belongs to, if it has one that does. */
export function runOfDrain(node: RawNode): string | undefined {
  const [state, progress] = [stateOf(node), progressOf(node)];
  if (!state || state.owner === 'pipeline') return undefined;
  // Up to 0.2.0 a drain did not say, and a run counted any drain on one of its nodes as its own.
  if (state.run === undefined) return progress?.holder === undefined ? progress?.run : undefined;
  return state.run ?? undefined;
}

export const runsOf = (node: RawNode): string[] =>
  [progressOf(node)?.run, runOfDrain(node)].filter((run) => run !== undefined);

/** A run must leave such a node alone: whoever drained it may still be working there. */
export const isOthersDrain = (node: RawNode, run: string): boolean => hasState(node) && runOfDrain(node) !== run;

/** As by `kubectl drain`, or by an autoscaler that is about to remove the node. */
export const isCordonedSinceClaim = (node: RawNode): boolean =>
  node.spec?.unschedulable === true && !hasState(node) && progressOf(node)?.wasSchedulable === true;

/** The end of a UID, so that thousands fit in one annotation. */
export const shortIdOf = ({ metadata }: RawNode): string => metadata?.uid?.slice(-12) ?? '';

export const isWaiting = ({ spec }: RawNode): boolean =>
  spec?.taints?.some(({ key }) => key === marks.waiting) ?? false;

/** Without `progress`, it removes the mark. A node that waits stays schedulable, but the scheduler prefers others. */
export function recordingProgress({ spec }: RawNode, progress: ExecProgress | undefined): NodeEdit {
  const others = spec?.taints?.filter(({ key }) => key !== marks.waiting) ?? [];
  const ours = progress?.stage === 'waiting' ? [{ key: marks.waiting, effect: 'PreferNoSchedule' }] : [];
  return {
    annotations: { [marks.exec]: progress ? JSON.stringify(progress) : null },
    spec: { taints: [...others, ...ours] },
  };
}
