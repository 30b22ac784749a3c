import { isTerminating } from '../coverage/predicates.ts';
import { evictAll } from './evictions.ts';
import { HOLD, probeHold } from './hold.ts';
import { cordoning, editNode, holding } from './node-edits.ts';
import { attachedVolumes, endingOf, ignoresCordon, lasting, lossesIn, returnOf, stillToCome } from './obstacles.ts';
import { orderOf, type Order, type Wave } from './order.ts';
import type { Site } from './site.ts';
import { hasHoldLabel, hasHoldTaint } from './state.ts';
import { did, waitingFor, type Hands, type Terms, type Working } from './terms.ts';
import { failingAlready } from './undrain.ts';

export type Drained = { kind: 'drained' } & Omit<Order, 'waves'>;

/** The hold comes as late as it can. Until then a daemon that dies is replaced, and goes on serving the workloads. */
export const needsHold = ({ of, pods }: Wave): boolean => of === 'daemons' || pods.some(ignoresCordon);

/** Starts a drain, or takes up one that was cut short. */
export async function cordon(site: Site, terms: Terms, hands: Hands): Promise<Working> {
  await editNode(await hands.acting(), site.raw, cordoning(site.raw, failingAlready(site, terms.settings)));
  return did('cordoned, and opted out of scale-down');
}

async function clear(wave: Wave, site: Site, isHeld: boolean, terms: Terms, hands: Hands): Promise<Working> {
  const ending = wave.pods.filter(isTerminating).map((pod) => endingOf(pod, site, hands.now()));
  const staying = wave.pods.filter((pod) => !isTerminating(pod));
  const returning = staying.flatMap((pod) => returnOf(pod, site, isHeld) ?? []);
  const leaving = staying.filter((pod) => !returnOf(pod, site, isHeld));
  if (leaving.length === 0) return waitingFor([...ending, ...returning]);

  const { evicted, refusals } = await evictAll(await hands.acting(), leaving, terms);
  return {
    kind: 'working',
    did: evicted.length > 0 ? [`evicted ${wave.name}: ${evicted.join(', ')}`] : [],
    obstacles: [...refusals, ...ending, ...returning],
  };
}

/** Takes the next step of a drain that has begun. It follows from the site alone, so any run can take it. */
export async function stepDrain(site: Site, terms: Terms, hands: Hands): Promise<Working | Drained> {
  const { raw, node } = site;
  if (!node.cordoned) return cordon(site, terms, hands);

  const { waves, ...remaining } = orderOf(site, terms);
  const losses = lossesIn(waves, terms);
  if (losses.length > 0) return waitingFor(losses);

  const [wave] = waves;
  if (wave && !needsHold(wave)) return clear(wave, site, false, terms, hands);
  const volumes = wave?.of === 'workloads' || terms.skipVolumeWait ? [] : attachedVolumes(site);
  if (volumes.length > 0) return waitingFor(volumes);

  if (!hasHoldLabel(raw) || !hasHoldTaint(raw)) {
    await editNode(await hands.acting(), raw, holding(raw, hands.now()));
    return did('marked as held');
  }
  const isHeld = (await probeHold(await hands.acting(), node.name)) === 'held';
  if (!isHeld && !terms.mayLackHold) {
    return waitingFor([{ subject: node.name, because: `the policy ${HOLD} is not in force`, outlook: 'uncertain' }]);
  }
  const toCome = wave?.of === 'workloads' ? [] : stillToCome(site, terms);
  if (toCome.length > 0) return waitingFor(toCome);
  if (wave) return clear(wave, site, isHeld, terms, hands);
  return isHeld
    ? { kind: 'drained', ...remaining }
    : waitingFor([lasting(node.name, 'its pods have left, but only a taint keeps others away')]);
}

export function describeDrained(node: string, { staticPods, keptPods }: Drained): string {
  const statics = staticPods.length > 0 ? `static pods remain: ${staticPods.join(', ')}` : undefined;
  if (keptPods.length === 0) return `${node} is drained and held. ${statics ? `Only ${statics}` : 'No pod remains'}.`;
  return `${node} is drained and held, but not empty. Kept: ${keptPods.join(', ')}${statics ? `; and ${statics}` : ''}.`;
}
