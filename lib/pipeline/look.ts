import type { HintedChange } from '../availability/moments.ts';
import { isSettling } from '../coverage/fault.ts';
import { judge, type Judgement } from '../coverage/judge.ts';
import type { ClusterView } from '../coverage/model.ts';
import { mayMissPeer } from '../coverage/related/peers.ts';
import { startup } from '../coverage/rules/startup.ts';
import { observing } from '../reconcile/observations.ts';
import type { Pipeline } from '../reconcile/ports.ts';
import { needsWholeFleet } from '../remedies/index.ts';
import { reconcile } from './reconcile.ts';

/** The nodes for which a sweep would give other findings or list other remedies, so that they would change back and forth. */
function nodesForSweep({ faults, fleet, now }: Judgement, { settings }: Pipeline): Set<string | undefined> {
  // The lifter compares nodes, so a daemon that seems to serve here may be what it rightly waits for.
  const unopened = new Set(faults.flatMap(({ rule, nodeName }) => (rule === startup.name ? nodeName : [])));
  const suspected = fleet.view.daemonSets
    .flatMap(({ id }) => fleet.placementsOf(id))
    .filter(({ doubt, nodeName }) => doubt === 'suspected' || (doubt === 'possible' && unopened.has(nodeName)));
  const unsure = faults.filter(
    (fault) => needsWholeFleet(fault, fleet, settings) || (!isSettling(fault, now) && mayMissPeer(fault, fleet)),
  );
  return new Set([...suspected, ...unsure].map(({ nodeName }) => nodeName));
}

const without = (names: ReadonlySet<string | undefined>, view: ClusterView): ClusterView => ({
  ...view,
  onlyNodes: view.onlyNodes?.filter((name) => !names.has(name)),
  nodes: view.nodes.filter(({ name }) => !names.has(name)),
});

export interface Look {
  changes?: readonly HintedChange[];
  /** Hears of a sweep that must judge some of the nodes instead. */
  requestSweep(at: number): void;
  /** Adds to the faults what is known of other nodes. */
  compare?(judgement: Judgement): void;
}

/** Reads a few nodes, and brings their findings and their record into line. */
export function lookAt(names: string[], look: Look, pipeline: Pipeline): Promise<void> {
  const { cluster, settings } = pipeline;
  return observing(names, pipeline, async ({ at }) => {
    const view = await cluster.readNodes(names);
    const forSweep = nodesForSweep(judge(view, settings, at), pipeline);
    if (forSweep.size > 0) look.requestSweep(at);
    const judgement = judge(without(forSweep, view), settings, at);
    look.compare?.(judgement);
    await reconcile(judgement, pipeline, undefined, look.changes);
  });
}
