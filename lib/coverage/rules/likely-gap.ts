import { getOrMake } from '../../base/memo.ts';
import { latest, MINUTE_MS } from '../../base/time.ts';
import { draftFor, type DraftEntry } from '../draft.ts';
import { mismatchEvidence, taintEvidence, unknownLabelEvidence, workloadEvidence } from '../evidence.ts';
import type { Fleet } from '../fleet.ts';
import { gapOn, isSettledWorker, type SignOfGap } from '../gaps.ts';
import { writeLabelSelector } from '../label-selector.ts';
import type { DaemonSet, Node } from '../model.ts';
import { describeNode, labelNode, tolerate } from '../next-steps.ts';
import { poolOf } from '../pools.ts';
import { isLive } from '../predicates.ts';
import { isDeclared } from '../required.ts';
import type { NextStep, PlacementRule, RuleContext } from '../rule.ts';

/** Advice is cut at a thousand characters, and half a declaration would be worse than none. */
const LONGEST_DECLARATION = 500;

const SUMMARIES: Record<SignOfGap['cause'], (daemonSet: string, where: string) => string> = {
  paused: (daemonSet, where) => `A label has left ${daemonSet} paused on ${where}.`,
  shrank: (daemonSet, where) => `${daemonSet} used to be eligible on ${where}, and no longer is.`,
  taint: (daemonSet, where) => `A taint keeps ${daemonSet} off ${where}, which runs workloads.`,
  'odd-one-out': (daemonSet, where) => `${daemonSet} skips ${where}, although it is eligible on every similar node.`,
};

function inFlowStyle({ id }: DaemonSet, { nodes, except }: DraftEntry): string {
  const excused = except.map(({ selector }) => JSON.stringify(writeLabelSelector(selector)));
  const fields = [
    `daemonSet: ${id}`,
    ...(nodes.length > 0 ? [`nodes: ${JSON.stringify(writeLabelSelector(nodes))}`] : []),
    ...(excused.length > 0 ? [`except: [${excused.join(', ')}]`] : []),
  ];
  return `{${fields.join(', ')}}`;
}

/** Empty where it would also excuse nodes that are served. */
function declarationOf(daemonSet: DaemonSet, context: RuleContext): string {
  const { entries, amongServed } = draftFor(daemonSet, context);
  return amongServed.length > 0 ? '' : entries.map((entry) => inFlowStyle(daemonSet, entry)).join(', ');
}

// Cached, since a draft reads the whole fleet, and every node of a pool needs the same one.
const declarations = new WeakMap<Fleet, Map<string, string>>();

function howToDeclare(daemonSet: DaemonSet, context: RuleContext): string {
  const known = getOrMake(declarations, context.fleet, () => new Map());
  const entries = getOrMake(known, daemonSet.id, () => declarationOf(daemonSet, context));
  return entries === '' || entries.length > LONGEST_DECLARATION
    ? 'If it is deliberate, excuse the node by a label, under "required" in the settings; everynode init drafts that.'
    : `If its coverage is meant to be as it is, say so in the settings: required: [${entries}].`;
}

function labelStep({ cause }: SignOfGap, daemonSet: DaemonSet, node: Node, declare: string): NextStep {
  if (cause === 'paused') {
    return {
      advice:
        'Read the log of the operator that set the value, for an upgrade of this node that failed or is still going on. Once that is over, put the value back.',
      command: describeNode(node.name),
    };
  }
  return {
    advice: `${declare} To close the gap, give the node the label, and find out what should have set it.`,
    command: labelNode(daemonSet, node) ?? describeNode(node.name),
  };
}

export const likelyGap: PlacementRule<'likely-gap', SignOfGap['cause']> = {
  scope: 'placement',
  name: 'likely-gap',
  summary:
    'Nothing declares where the DaemonSet belongs, and it is [probably wanted](expectations.md#likely-gaps) on a Ready worker that is not eligible.',
  causes: {
    paused: 'Only a selected label keeps the pod off, and its value says that it is paused or suspended.',
    shrank:
      'A revision that was replaced in the last seven days was eligible here, by a toleration that has since gone. Or the pipeline saw this same Node served, and it has lost the label that was selected.',
    taint:
      'Only a lasting taint keeps it off a node that runs workloads, and it is a node agent or runs nowhere at all.',
    'odd-one-out':
      'Only a label that it lacks keeps the pod off, and all other nodes of the same pool, instance type, OS and architecture are eligible, three at least.',
  },
  graceMs: 15 * MINUTE_MS,
  severity: 'warning',
  needsWholeFleet: true,
  advisory: true,

  judge({ daemonSet, node, eligibility, pods }, context) {
    const { fleet, settings } = context;
    if (!daemonSet || !node || !eligibility || eligibility.kind === 'eligible') return undefined;
    if (daemonSet.deletedAt !== undefined || pods.some((pod) => pod.bound && isLive(pod))) return undefined;
    if (isDeclared(daemonSet, settings) || !isSettledWorker(node, settings)) return undefined;
    const gap = gapOn(daemonSet, node, context);
    if (!gap) return undefined;

    const taints = eligibility.kind === 'tainted' ? eligibility.taints : [];
    const obstacles =
      eligibility.kind === 'tainted'
        ? taints.map((taint) => taintEvidence(taint, daemonSet))
        : [...mismatchEvidence(eligibility.mismatch, daemonSet, node), ...unknownLabelEvidence(daemonSet, fleet)];
    const signs = [gap.because, workloadEvidence(node, fleet)];
    const pool = poolOf(node, settings);
    const declare = howToDeclare(daemonSet, context);
    return {
      cause: gap.cause,
      since: latest(
        daemonSet.createdAt,
        node.createdAt,
        node.ready?.since,
        gap.since,
        ...taints.map(({ addedAt }) => addedAt),
      ),
      summary: SUMMARIES[gap.cause](daemonSet.id, pool === undefined ? node.name : `${node.name} of the pool ${pool}`),
      // The other causes say in their own words what keeps the pod off.
      evidence: ['taint', 'odd-one-out'].includes(gap.cause) ? [...obstacles, ...signs] : [...signs, ...obstacles],
      nextStep:
        taints.length > 0
          ? tolerate(daemonSet, taints, `${declare} To close the gap, tolerate the taint.`)
          : labelStep(gap, daemonSet, node, declare),
    };
  },
};
