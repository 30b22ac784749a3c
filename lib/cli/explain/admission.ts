import type { Placement } from '../../coverage/fleet.ts';
import type { DaemonSet, Node, Taint } from '../../coverage/model.ts';
import type { JudgingSettings, NextStep } from '../../coverage/rule.ts';
import { blockingTaints, tolerationFor, unmetSelectors } from './eligibility-checks.ts';

const IF_WANTED = 'Nothing, if that is meant. Otherwise';

// These state facts about a machine. Changing one would mislead everything else that reads it.
const isSetByKubelet = (key: string) => /^((beta|node|topology)\.)?kubernetes\.io\//.test(key);

const editStep = ({ name, namespace }: DaemonSet, field: string): NextStep => ({
  advice: `${IF_WANTED} change the template's ${field}, which rolls out to every node.`,
  command: ['kubectl', 'edit', `daemonset/${name}`, `--namespace=${namespace}`],
});

function labelStep(daemonSet: DaemonSet, node: Node): NextStep {
  const unmet = unmetSelectors(daemonSet, node);
  if (unmet.some(([key]) => isSetByKubelet(key))) return editStep(daemonSet, 'nodeSelector');
  return {
    advice: `${IF_WANTED} label the node. Other workloads may select on the same labels.`,
    command: ['kubectl', 'label', '--overwrite', `node/${node.name}`, '--', ...unmet.map((pair) => pair.join('='))],
  };
}

function tolerateStep({ name, namespace, constraints }: DaemonSet, taints: readonly Taint[]): NextStep {
  // Any other kind of patch would replace the tolerations that are there.
  const path = '/spec/template/spec/tolerations';
  const patch =
    constraints.tolerations.length === 0
      ? [{ op: 'add', path, value: taints.map(tolerationFor) }]
      : taints.map((taint) => ({ op: 'add', path: `${path}/-`, value: tolerationFor(taint) }));
  return {
    advice: `${IF_WANTED} add the toleration, which rolls out to every node.`,
    command: ['kubectl', 'patch', `daemonset/${name}`, `--namespace=${namespace}`, '--type=json', '-p', JSON.stringify(patch)],
  };
}

/** How to clear the first obstacle on a node that the DaemonSet skips. */
export function admissionStep({ daemonSet, node, eligibility }: Placement, settings: JudgingSettings): NextStep | undefined {
  if (!daemonSet || !node || !eligibility || eligibility.kind === 'eligible') return undefined;
  if (eligibility.kind === 'tainted') return tolerateStep(daemonSet, eligibility.taints);
  if (eligibility.mismatch.kind === 'node-selector') return labelStep(daemonSet, node);
  return editStep(daemonSet, eligibility.mismatch.kind === 'affinity' ? 'node affinity' : 'nodeName');
}
