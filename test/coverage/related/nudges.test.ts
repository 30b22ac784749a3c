import { expect, test } from '@jest/globals';
import { briefOf } from '../../../lib/findings/brief.ts';
import { findingOf } from '../../../lib/findings/finding.ts';
import { daemonSet, node, pod } from '../../builders/objects.ts';
import { taint } from '../../builders/parts.ts';
import { faultsIn } from '../verdicts.ts';

const CRITICAL = { priorityClassName: 'system-node-critical' };
const labels = { cni: 'yes' };

/** The node a still has its pod, and the controller has overlooked the node b. */
function findingsWith(template, a) {
  const agent = daemonSet({ template: { nodeSelector: labels, ...template }, status: { observedGeneration: 1 } });
  const faults = faultsIn([agent, node('a', a), pod('a'), node('b', { labels })]);
  return Object.fromEntries(faults.map((fault) => [fault.rule, findingOf(fault, [])]));
}

test.each([
  ['lost its label', {}],
  ['a NoExecute taint', { labels, taints: [taint('db', { effect: 'NoExecute' })] }],
])('no finding hands out a nudge that would delete a critical pod from a node that has %s', (_, a) => {
  const findings = findingsWith(CRITICAL, a);

  expect(Object.keys(findings).sort()).toEqual(['misscheduled', 'missing', 'status-drift']);
  expect(findings.missing.nextStep).toEqual({
    advice: expect.stringContaining('would make the controller delete ns/agent from a,'),
    command: 'kubectl describe node/a',
  });
  for (const finding of Object.values(findings)) expect(briefOf(finding, {}).command).toMatch(/^everynode explain/);
});

test.each([
  ['the pod may stay', CRITICAL, { labels, taints: [taint('db')] }],
  ['no other pod depends on it', {}, {}],
])('the nudge stands where %s', (_, template, a) => {
  expect(briefOf(findingsWith(template, a).missing, {}).command).toContain('annotate daemonset/agent node/b');
});
