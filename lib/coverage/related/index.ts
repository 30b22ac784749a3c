import type { Fault } from '../fault.ts';
import type { RuleContext } from '../rule.ts';
import { blameClosure } from './closed.ts';
import { blameSuppliers } from './dependencies.ts';
import { noteDegradedEverywhere } from './everywhere.ts';
import { blameFargate } from './fargate.ts';
import { withholdHarmfulNudges } from './nudges.ts';
import { blameLostPeers } from './peers.ts';
import { blameRevision } from './revision.ts';
import { noteSharedTraits } from './traits.ts';

/** Compares the faults, and adds to each which other fault causes it and what the failing nodes have in common. */
export function relateFaults(faults: readonly Fault[], context: RuleContext): void {
  // First, since an effect takes over the command of its cause.
  withholdHarmfulNudges(faults, context);
  for (const onNode of Map.groupBy(faults, ({ nodeName }) => nodeName).values()) {
    blameSuppliers(onNode, context);
    blameClosure(onNode, context);
  }
  if (context.fleet.view.onlyNodes) return;

  blameLostPeers(faults, context);
  for (const [daemonSet, own] of Map.groupBy(faults, (fault) => fault.daemonSet)) {
    if (!daemonSet) continue;
    const subject = { daemonSet, placements: context.fleet.placementsOf(daemonSet.id) };
    noteSharedTraits(subject, own, context);
    noteDegradedEverywhere(subject, own);
    blameRevision(subject, own, context);
    blameFargate(own, context);
  }
}
