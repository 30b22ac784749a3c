import { describeDuration, latest } from '../base/time.ts';
import { Fleet } from '../coverage/fleet.ts';
import type { ClusterView, Lift, Node } from '../coverage/model.ts';
import {
  closedSince,
  describeWaits,
  isFaulty,
  isStartupTaint,
  judgeStartup,
  startupTaintOn,
  type LiftingSettings,
  type Wait,
} from '../coverage/startup.ts';
import { againOnConflict, editNode } from '../drain/node-edits.ts';
import type { KubernetesApi } from '../kubernetes/api.ts';
import { compactNode } from '../kubernetes/compact/node.ts';
import { hasStatus } from '../kubernetes/errors.ts';
import { annotationsOf, faultyLiftNameOf } from '../kubernetes/lifts.ts';
import { paths } from '../kubernetes/paths.ts';
import type { RawNode } from '../kubernetes/raw.ts';
import { onNode, type ClusterEvent } from '../kubernetes/record-event.ts';

export interface LiftPorts {
  settings: LiftingSettings;
  /** An operator opens a node whatever it waits for. */
  by: Lift['by'];
  api: Pick<KubernetesApi, 'find'>;
  /** Holds the node's daemon pods as they are now, and the other nodes if judging needs them. */
  read(name: string): Promise<ClusterView>;
  /** The client that may lift the taint, or nothing if it may not be lifted. */
  acting(node: Node): Promise<KubernetesApi | undefined>;
  now: () => number;
  /** Kubernetes does not date a NoSchedule taint, so without this the wait runs from the node's creation. */
  taintedAt?: number;
}

export interface Lifted {
  kind: 'lifted';
  node: Node;
  lift: Lift;
  waitedMs: number;
  /** What it was opened without. */
  waits: Wait[];
}

export type LiftOutcome = Lifted | { kind: 'gone' | 'open' | 'closed' };

/** The list of taints is replaced whole, so the edit is pinned to this version of the Node, and loses no other taint. */
export const removeTaint = (api: KubernetesApi, raw: RawNode, startup: { taint: string }): Promise<void> =>
  editNode(api, raw, { spec: { taints: raw.spec?.taints?.filter((taint) => !isStartupTaint(taint, startup)) } });

async function tryToLift(name: string, ports: LiftPorts): Promise<LiftOutcome> {
  const { settings, by } = ports;
  // The Node is read last, which leaves the least time for another writer to get in before the edit.
  const view = await ports.read(name);
  const raw = await ports.api.find<RawNode>(paths.node(name));
  if (!raw) return { kind: 'gone' };

  const [node, now] = [compactNode(raw), ports.now()];
  const taint = startupTaintOn(node, settings.startup);
  const verdict = judgeStartup(node, { fleet: new Fleet({ ...view, nodes: [node] }), settings, now });
  if (!taint || !verdict) return { kind: 'open' };
  const api = verdict.kind === 'open' || by === 'operator' ? await ports.acting(node) : undefined;
  if (!api) return { kind: 'closed' };

  const { waits } = verdict;
  const without = waits.flatMap(({ subject }) => (subject.includes('/') ? subject : []));
  await removeTaint(api, raw, settings.startup);
  const waitedMs = Math.max(0, now - latest(closedSince(node, taint), ports.taintedAt));
  return { kind: 'lifted', node, lift: { nodeUid: node.uid, at: now, by, without }, waitedMs, waits };
}

/** Reads the node and its daemons afresh, and lifts the startup taint if that is due. It is safe to run twice at once. */
export async function lift(name: string, ports: LiftPorts): Promise<LiftOutcome> {
  try {
    return await againOnConflict(() => tryToLift(name, ports));
  } catch (error) {
    if (hasStatus(error, 404)) return { kind: 'gone' };
    throw error;
  }
}

const OPENERS = {
  lifter: 'Opened',
  pipeline: "Opened by the pipeline, in the lifter's place,",
  operator: 'Opened by hand',
};

export function eventOf({ node, lift, waitedMs, waits }: Lifted): ClusterEvent {
  const { by } = lift;
  const isAtDeadline = waits.length > 0 && by !== 'operator';
  const state = waits.length > 0 ? `although ${describeWaits(waits)}` : 'since every awaited daemon serves';
  return {
    on: onNode(node),
    reason: isAtDeadline ? 'AdmittedAtDeadline' : 'Admitted',
    message: `${OPENERS[by]} ${isAtDeadline ? 'at the deadline, ' : ''}after ${describeDuration(waitedMs)}, ${state}.`,
    isWarning: waits.length > 0,
    metadata: { annotations: annotationsOf(lift), ...(isFaulty(lift) && { name: faultyLiftNameOf(node) }) },
  };
}
