import { quoting } from '../base/wording.ts';
import type { Node } from '../coverage/model.ts';
import { isLost, isReady } from '../coverage/predicates.ts';
import type { JudgingSettings } from '../coverage/rule.ts';
import { isCovered, isCritical } from '../coverage/service.ts';
import { editNode, releasingToDaemons, restoring } from './node-edits.ts';
import { allowedLossesOf, criticalLossesOf, evictedMarkAtRestore } from './removed-daemons.ts';
import type { NodeSnapshot } from './snapshot.ts';
import { hasState, stateOf } from './state.ts';
import {
  did,
  trace,
  waitingFor,
  type DrainClients,
  type DrainObstacle,
  type InProgress,
  type UndrainOptions,
} from './step.ts';
import { expectedOn, unprovenOn, withDegradations, type CrashRuns } from './unproven.ts';

export interface Restored {
  kind: 'restored';
  staysCordoned: boolean;
}

/** One broken agent must not keep every drained node out of service. A critical daemon is always waited for. */
export async function failingAlready(
  snapshot: NodeSnapshot,
  settings: JudgingSettings,
  cluster: DrainClients['cluster'],
): Promise<string[]> {
  if (!isReady(snapshot.node)) return [];
  const excusable = expectedOn(snapshot, settings).filter(
    ({ daemonSet }) => daemonSet && !isCritical(daemonSet, settings),
  );
  const { placements } = await withDegradations(snapshot.node.name, excusable, cluster);
  return placements.filter((placement) => !isCovered(placement)).map(({ daemonSetId }) => daemonSetId);
}

export const unreadiness = ({ name, ready }: Node): DrainObstacle => ({
  subject: name,
  because: `it is not Ready${quoting(ready?.reason, ready?.message)}`,
  outlook: 'uncertain',
});

/** Starts an undrain. The cordon stays, which lets daemons in and keeps workloads out. */
export async function release(snapshot: NodeSnapshot, clients: DrainClients): Promise<InProgress> {
  const { raw } = snapshot;
  await editNode(await clients.acting(), raw, releasingToDaemons(raw, clients.now()));
  await trace('Undrain', 'Released, so that its daemons can return.', snapshot, clients);
  return did('released the hold', 'released, and waiting for its daemons');
}

/** Takes the next step of an undrain that has begun. */
export async function stepUndrain(
  snapshot: NodeSnapshot,
  options: UndrainOptions,
  clients: DrainClients,
  crashRuns: CrashRuns,
): Promise<InProgress | Restored> {
  const [{ raw, node }, { settings }] = [snapshot, options];
  if (!hasState(raw)) return { kind: 'restored', staysCordoned: node.cordoned };

  const before = stateOf(raw)?.before;
  const losses = criticalLossesOf(snapshot, options);
  const passedOver = [
    ...(before?.failing ?? []),
    ...allowedLossesOf(snapshot, options),
    ...losses.map(({ subject }) => subject),
  ];
  const awaited = expectedOn(snapshot, settings).filter(({ daemonSetId }) => !passedOver.includes(daemonSetId));
  // A missing daemon is often why a node is not Ready, so both are reported.
  const obstacles = [
    ...(isReady(node) ? [] : [unreadiness(node)]),
    ...losses,
    ...(isLost(node) ? [] : await unprovenOn(node.name, awaited, crashRuns, settings, clients)),
  ];
  if (obstacles.length > 0) return waitingFor(obstacles);

  const edit = restoring(raw);
  const annotations = { ...edit.annotations, ...evictedMarkAtRestore(snapshot, settings) };
  await editNode(await clients.acting(), raw, { ...edit, annotations });
  await trace('Undrain', 'Restored.', snapshot, clients);
  return { kind: 'restored', staysCordoned: node.cordoned && before?.cordoned !== false };
}

export const describeRestored = (node: string, { staysCordoned }: Restored): string =>
  staysCordoned
    ? `${node} is restored. It stays cordoned, because the drain did not set that cordon.`
    : `${node} is back in service.`;
