import { expect, test } from '@jest/globals';
import { podShape, schemaErrorIn } from '../../lib/dumps/shapes.ts';

const errorIn = (spec, status = {}) =>
  schemaErrorIn({ metadata: { name: 'cni-abcde', namespace: 'kube-system' }, spec, status }, podShape);

test.each([
  ['a scalar', { priority: 'high' }, 'spec.priority: expected number'],
  ['a map', { nodeSelector: { gpu: true } }, 'spec.nodeSelector.gpu: expected string'],
  ['a quantity', { overhead: { cpu: [] } }, 'spec.overhead.cpu: expected a string or a number'],
  ["a volume's source", { volumes: [{ hostPath: { path: 1 } }] }, 'spec.volumes[0].hostPath.path: expected string'],
  ['a field that only dumps need', { hostPID: 'yes' }, 'spec.hostPID: expected boolean'],
])('%s of another type is named', (_, spec, error) => {
  expect(errorIn(spec)).toContain(error);
});

test('a field that judging cannot do without is required', () => {
  expect(errorIn({}, { conditions: [{ type: 'Ready' }] })).toContain('status.conditions[0].status: expected string');
});

test('a pod that was trimmed by hand passes', () => {
  expect(errorIn({ containers: [{}], overhead: { cpu: 1 } }, { containerStatuses: [{}] })).toBeUndefined();
});

test.each([
  ['metadata.name', { name: '--server=https://evil.test', namespace: 'ns' }, {}],
  ['metadata.namespace', { name: 'a', namespace: '--config=x' }, {}],
  ['spec.nodeName', { name: 'a', namespace: 'ns' }, { nodeName: '-A' }],
])('a %s that would be an option in a suggested command is refused', (path, metadata, spec) => {
  expect(schemaErrorIn({ metadata, spec, status: {} }, podShape)).toContain(`${path}: expected a name`);
});
