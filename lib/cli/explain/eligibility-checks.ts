// The controller stops at the first obstacle. These name every one, so that nobody has to find them one at a time.

import { eligibilityOf } from '../../coverage/eligibility.ts';
import type { AffinityTerm, DaemonSet, Labels, Node, Requirement, Taint } from '../../coverage/model.ts';
import { labelValue, matchesTerm, meets } from '../../coverage/selectors.ts';
import { describeTaint, tolerates } from '../../coverage/taints.ts';
import { describeRequirement } from '../skips.ts';
import { check, type Check } from './check.ts';

function whatNodeHas(labels: Labels, key: string): string {
  const value = labelValue(labels, key);
  return value === undefined ? 'the node has no such label' : `the node has ${key}=${value}`;
}

function nodeNameChecks({ constraints: { nodeName } }: DaemonSet, node: Node): Check[] {
  if (nodeName === undefined) return [];
  return [check('node-name', nodeName === node.name, [`The template names the node ${nodeName}.`])];
}

export const unmetSelectors = ({ constraints }: DaemonSet, { labels }: Node): [string, string][] =>
  Object.entries(constraints.nodeSelector).filter(([key, wanted]) => labelValue(labels, key) !== wanted);

function selectorCheck(daemonSet: DaemonSet, node: Node): Check {
  const unmet = unmetSelectors(daemonSet, node);
  const failures = unmet.map(([key, wanted]) => `Wants ${key}=${wanted}, but ${whatNodeHas(node.labels, key)}.`);
  const pairs = Object.entries(daemonSet.constraints.nodeSelector).map((pair) => pair.join('='));
  const success = pairs.length === 0 ? 'None is set.' : `The node has ${pairs.join(', ')}.`;
  return check('node-selector', unmet.length === 0, unmet.length === 0 ? [success] : failures);
}

const unmetAmong = (requirements: readonly Requirement[], labels: Labels) =>
  requirements
    .filter((requirement) => !meets(labels, requirement))
    .map((requirement) => `wants ${describeRequirement(requirement)}, but ${whatNodeHas(labels, requirement.key)}`);

function whyUnmatched({ labels, fields }: AffinityTerm, node: Node): string[] {
  const unmet = [...unmetAmong(labels, node.labels), ...unmetAmong(fields, { 'metadata.name': node.name })];
  return unmet.length > 0 ? unmet : ['is empty or holds an invalid value, so it matches no node'];
}

function affinityCheck({ constraints: { affinity } }: DaemonSet, node: Node): Check {
  if (!affinity) return check('node-affinity', true, ['None is required.']);
  const match = affinity.findIndex((term) => matchesTerm(node, term));
  if (match >= 0) return check('node-affinity', true, [`Term ${match + 1} of ${affinity.length} matches.`]);
  const failures = affinity.flatMap((term, at) => whyUnmatched(term, node).map((why) => `Term ${at + 1} ${why}.`));
  return check('node-affinity', false, failures.length > 0 ? failures : ['It has no terms, so it matches no node.']);
}

/** The taints that would keep the DaemonSet away even if it selected the node. */
export function blockingTaints(daemonSet: DaemonSet, node: Node): readonly Taint[] {
  const { tolerations, hostNetwork } = daemonSet.constraints;
  const eligibility = eligibilityOf({ ...daemonSet, constraints: { nodeSelector: {}, tolerations, hostNetwork } }, node);
  return eligibility.kind === 'tainted' ? eligibility.taints : [];
}

export const tolerationFor = ({ key, value, effect }: Taint): object =>
  value === '' ? { key, operator: 'Exists', effect } : { key, operator: 'Equal', value, effect };

function taintsCheck(daemonSet: DaemonSet, node: Node): Check {
  const blocking = blockingTaints(daemonSet, node);
  const verdictOn = (taint: Taint) => {
    if (blocking.includes(taint)) return `is not tolerated. This would admit it: ${JSON.stringify(tolerationFor(taint))}`;
    if (taint.effect === 'PreferNoSchedule') return 'is only a preference.';
    const isOwn = daemonSet.constraints.tolerations.some((toleration) => tolerates(toleration, taint));
    return isOwn ? 'is tolerated by the template.' : 'is tolerated by every daemon pod of this kind.';
  };
  const details = node.taints.map((taint) => `${describeTaint(taint)} ${verdictOn(taint)}`);
  return check('taints', blocking.length === 0, details.length > 0 ? details : ['The node has none.']);
}

export const eligibilityChecks = (daemonSet: DaemonSet, node: Node): Check[] => [
  ...nodeNameChecks(daemonSet, node),
  selectorCheck(daemonSet, node),
  affinityCheck(daemonSet, node),
  taintsCheck(daemonSet, node),
];
