import { expect, test } from '@jest/globals';
import { compactPod } from '../../../lib/kubernetes/compact/pod.ts';

function constraintsOn(nodeName, matchExpressions = undefined) {
  const matchFields = [{ key: 'metadata.name', operator: 'In', values: [nodeName] }];
  const required = { nodeSelectorTerms: [{ matchFields, matchExpressions }] };
  return compactPod({
    metadata: { ownerReferences: [{ kind: 'DaemonSet', name: 'agent', controller: true }] },
    spec: { nodeName, affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required } } },
  }).constraints;
}

test("a DaemonSet's bound pods share their constraints", () => {
  expect(constraintsOn('a')).toBe(constraintsOn('b'));
  expect(constraintsOn('a').affinity).toBeUndefined();
});

test('they keep the affinity that admission has added, which plan applies to other nodes', () => {
  const tier = { key: 'tier', operator: 'In', values: ['general'] };

  expect(constraintsOn('a', [tier]).affinity).toEqual([{ labels: [tier], fields: [] }]);
});
