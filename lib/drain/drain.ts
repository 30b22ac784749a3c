import { isTerminating, podId } from '../coverage/predicates.ts';
import { evictAll } from './evictions.ts';
import { HOLD, probeHold } from './hold.ts';
import { cordoning, editNode, holding, optingOutOfRepair } from './node-edits.ts';
import { withNodeFindings } from './node-findings.ts';
import {
  ignoresCordon,
  irreplaceableAmong,
  lasting,
  refusedEvictionsIn,
  terminationOf,
  unstoppableDaemonSets,
  wouldReturn,
} from './obstacles.ts';
import { evictionOrderOf, type EvictionOrder, type Wave } from './order.ts';
import { essentialOn, evictedMarkAtHold, notesAtHold } from './removed-daemons.ts';
import type { DrainPod, NodeSnapshot } from './snapshot.ts';
import { hasHoldLabel, hasHoldTaint } from './state.ts';
import { did, trace, waitingFor, type DrainClients, type DrainOptions, type InProgress } from './step.ts';
import { failingAlready } from './undrain.ts';
import { attachedVolumes } from './volumes.ts';

export type Drained = { kind: 'drained' } & Omit<EvictionOrder, 'waves'>;

/** The hold comes as late as it can. Until then a daemon that dies is replaced, and goes on serving the workloads. */
export const needsHold = ({ of, pods }: Wave): boolean => of === 'daemons' || pods.some(ignoresCordon);

/** Starts a drain, or takes up one that was cut short. */
export async function cordon(
  snapshot: NodeSnapshot,
  options: DrainOptions,
  clients: DrainClients,
): Promise<InProgress> {
  const notes = {
    failing: await failingAlready(snapshot, options.settings, clients.cluster),
    essential: essentialOn(snapshot, options.settings),
  };
  await editNode(await clients.acting(), snapshot.raw, cordoning(snapshot.raw, notes, options, clients.now()));
  await trace('Drain', `Cordoned for a drain by the ${options.owner}.`, snapshot, clients);
  return did('cordoned, and opted out of scale-down', 'cordoned');
}

async function hold(snapshot: NodeSnapshot, options: DrainOptions, clients: DrainClients): Promise<InProgress> {
  const { raw } = snapshot;
  const notes = notesAtHold(snapshot, options, clients.now());
  const annotations = { ...optingOutOfRepair(raw, notes), ...evictedMarkAtHold(snapshot, options) };
  await editNode(await clients.acting(), raw, { ...holding(raw, clients.now()), annotations });
  await trace('Drain', 'Held: no pod can be bound to it until it is undrained.', snapshot, clients);
  return did('marked as held', 'held');
}

async function traceEvictions(pods: readonly DrainPod[], snapshot: NodeSnapshot, clients: DrainClients): Promise<void> {
  if (pods.length === 0) return;
  const message = `Evicted for a drain of ${snapshot.node.name}.`;
  await Promise.all([
    trace('Drain', `Evicted ${pods.map(podId).join(', ')}.`, snapshot, clients),
    ...pods.map(async ({ namespace, name, uid }) =>
      clients.recordEvent?.({ on: { kind: 'Pod', namespace, name, uid }, reason: 'Drain', message }),
    ),
  ]);
}

async function clear(
  wave: Wave,
  snapshot: NodeSnapshot,
  isHeld: boolean,
  options: DrainOptions,
  clients: DrainClients,
): Promise<InProgress> {
  const ending = wave.pods.filter(isTerminating).map((pod) => terminationOf(pod, snapshot, clients.now()));
  const staying = wave.pods.filter((pod) => !isTerminating(pod));
  const returning = staying.flatMap((pod) => wouldReturn(pod, snapshot, isHeld) ?? []);
  const evictable = staying.filter((pod) => !wouldReturn(pod, snapshot, isHeld));
  const irreplaceable = await irreplaceableAmong(evictable, snapshot, options, clients);
  const leaving = evictable.filter((pod) => !irreplaceable.some(({ subject }) => subject === podId(pod)));
  const obstacles = [...ending, ...returning, ...irreplaceable];
  if (leaving.length === 0) return waitingFor(obstacles);

  const { gracePeriodSeconds } = options;
  const { evicted, refusals } = await evictAll(await clients.acting(), leaving, { gracePeriodSeconds });
  await traceEvictions(
    leaving.filter((pod) => evicted.includes(podId(pod))),
    snapshot,
    clients,
  );
  const refused = evicted.length > 0 ? refusals : await withNodeFindings(refusals, snapshot, options, clients);
  return {
    kind: 'working',
    step: `evicting ${wave.of}`,
    did: evicted.length > 0 ? [`evicted ${wave.name}: ${evicted.join(', ')}`] : [],
    obstacles: [...refused, ...obstacles],
  };
}

/** Takes the next step of a drain that has begun. It follows from the snapshot alone, so any run can take it. */
export async function stepDrain(
  snapshot: NodeSnapshot,
  options: DrainOptions,
  clients: DrainClients,
): Promise<InProgress | Drained> {
  const { raw, node } = snapshot;
  if (!node.cordoned) return cordon(snapshot, options, clients);

  const { waves, ...remaining } = evictionOrderOf(snapshot, options);
  const losses = refusedEvictionsIn(waves, snapshot, options);
  if (losses.length > 0) return waitingFor(losses);

  const [wave] = waves;
  if (wave && !needsHold(wave)) return clear(wave, snapshot, false, options, clients);
  const awaitsVolumes = wave?.of !== 'workloads' && !options.skipVolumeWait;
  const volumes = awaitsVolumes ? await attachedVolumes(snapshot, options, clients.reader) : [];
  if (volumes.length > 0) return waitingFor(volumes);

  if (!hasHoldLabel(raw) || !hasHoldTaint(raw)) return hold(snapshot, options, clients);
  const isHeld = (await probeHold(await clients.acting(), node.name)) === 'held';
  if (!isHeld && !options.mayLackHold) {
    return waitingFor([{ subject: node.name, because: `the policy ${HOLD} is not in force`, outlook: 'uncertain' }]);
  }
  const toCome = wave?.of === 'workloads' ? [] : unstoppableDaemonSets(snapshot, options);
  if (toCome.length > 0) return waitingFor(toCome);
  if (wave) return clear(wave, snapshot, isHeld, options, clients);
  return isHeld
    ? { kind: 'drained', ...remaining }
    : waitingFor([lasting(node.name, 'its pods have left, but only a taint keeps others away')]);
}

export function describeDrained(node: string, { staticPods, keptPods }: Drained): string {
  const statics = staticPods.length > 0 ? `static pods remain: ${staticPods.join(', ')}` : undefined;
  if (keptPods.length === 0) return `${node} is drained and held. ${statics ? `Only ${statics}` : 'No pod remains'}.`;
  return `${node} is drained and held, but not empty. Kept: ${keptPods.join(', ')}${statics ? `; and ${statics}` : ''}.`;
}
