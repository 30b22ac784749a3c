import { countOf } from '../../base/wording.ts';
import type { Fault } from '../fault.ts';
import type { Node } from '../model.ts';
import { templateCaveat } from '../next-steps.ts';
import { poolOf } from '../pools.ts';
import type { DaemonSetSubject, JudgingSettings, RuleContext } from '../rule.ts';
import type { RuleName } from '../rules/index.ts';
import { isCovered } from '../service.ts';

const ARCH_LABEL = 'kubernetes.io/arch';
const ARCHITECTURE = 'architecture';
const RULES_OF_A_POD: readonly RuleName[] = ['unready', 'unscheduled', 'missing'];

const TRAITS: Readonly<Record<string, (node: Node, settings: JudgingSettings) => string | undefined>> = {
  [ARCHITECTURE]: ({ labels }) => labels[ARCH_LABEL],
  pool: poolOf,
  'instance type': ({ labels }) => labels['node.kubernetes.io/instance-type'],
  zone: ({ labels }) => labels['topology.kubernetes.io/zone'],
  'OS image': ({ system }) => system?.osImage,
  kernel: ({ system }) => system?.kernel,
  'container runtime': ({ system }) => system?.runtime,
};

/** The traits that have one value on every failing node, which no other node has. */
function traitsOf(failing: ReadonlySet<Node>, others: readonly Node[], settings: JudgingSettings): Map<string, string> {
  const shared = new Map<string, string>();
  for (const [trait, read] of Object.entries(TRAITS)) {
    const values = new Set(Array.from(failing, (node) => read(node, settings)));
    const [value] = values;
    if (value && values.size === 1 && others.every((node) => read(node, settings) !== value)) shared.set(trait, value);
  }
  return shared;
}

/** As a program does that was built for another architecture. */
const exitsSilently = ({ reason, container }: Fault) => reason === 'CrashLoopBackOff' && !container?.lastExit?.message;

/** Adds evidence if a DaemonSet fails in the same way on all nodes that share a trait, and on no others. */
export function noteSharedTraits(
  { daemonSet, placements }: DaemonSetSubject,
  faults: readonly Fault[],
  { settings }: RuleContext,
): void {
  const judged = placements.filter(
    ({ eligibility, node }) => eligibility?.kind === 'eligible' && !node?.ignored && !node?.held,
  );
  const faulty = new Set(faults.map(({ node }) => node));
  const healthy = judged.filter((placement) => isCovered(placement) && !faulty.has(placement.node)).length;
  if (healthy === 0) return;

  const ofPods = faults.filter(({ rule }) => RULES_OF_A_POD.includes(rule));
  for (const alike of Map.groupBy(ofPods, ({ rule, cause }) => `${rule}/${cause}`).values()) {
    const failing = new Set(alike.flatMap(({ node }) => node ?? []));
    const others = judged.flatMap(({ node }) => (node && !failing.has(node) ? node : []));
    const traits = traitsOf(failing, others, settings);
    if (traits.size === 0) continue;

    const kind = Array.from(traits, ([trait, value]) => `${trait} ${value}`).join(', ');
    const which = failing.size === 1 ? 'the only node' : `all ${failing.size} nodes`;
    const architecture = traits.get(ARCHITECTURE);
    const contrast = `It fails in this way on ${which} with ${kind}, and serves on ${countOf(healthy, 'other node')}.`;
    for (const fault of alike) {
      fault.restsOnFleet = true;
      if (architecture && exitsSilently(fault)) fault.evidence.unshift(contrast);
      else fault.evidence.push(contrast);
      const mayBeImage = !fault.waitsForAnother && (fault.cause === 'crash-loop' || fault.cause === 'image-pull');
      if (architecture && fault.nextStep && mayBeImage) {
        const advice = `Check that the image is built for ${architecture}. If not, use one that is, or select nodes by ${ARCH_LABEL}. ${templateCaveat(daemonSet)}`;
        fault.nextStep = { ...fault.nextStep, advice: `${advice} Otherwise: ${fault.nextStep.advice}` };
      }
    }
  }
}
