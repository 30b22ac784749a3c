import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { PodIndex } from '../../lib/coverage/pod-index.ts';
import { fuzzing } from '../support/fuzzing.ts';

const NODES = ['a', 'b', 'c', 'd'];
const OWNERS = ['agent', 'cni'];

const pod = fc.record({
  uid: fc.uuid(),
  namespace: fc.constantFrom('one', 'other'),
  node: fc.constantFrom(...NODES, undefined),
  // Pods of two namespaces share these objects.
  owner: fc.constantFrom(
    ...OWNERS.map((name) => ({ apiVersion: 'apps/v1', kind: 'DaemonSet', name })),
    { apiVersion: 'apps.kruise.io/v1alpha1', kind: 'DaemonSet', name: 'agent' },
    undefined,
  ),
});

test('finds what a search through all pods finds, in their order', async () => {
  const property = fc.property(fc.subarray(NODES), fc.array(pod, { maxLength: 40, size: 'max' }), (names, pods) => {
    const index = new PodIndex({ nodes: names.map((name) => ({ name })), pods });

    for (const node of [...NODES, undefined]) expect(index.on(node)).toEqual(pods.filter((each) => each.node === node));
    for (const id of OWNERS.flatMap((name) => [`one/${name}`, `other/${name}`])) {
      const own = pods.filter(
        ({ namespace, owner }) => owner?.apiVersion === 'apps/v1' && `${namespace}/${owner.name}` === id,
      );
      const deleted = own.map(({ node }) => node).filter((node) => node && !names.includes(node));

      expect([...index.daemonSetIds()].includes(id)).toBe(own.length > 0);
      expect(index.deletedNodesOf(id)).toEqual([...new Set(deleted)]);
      for (const node of NODES) expect(index.of(id, node)).toEqual(own.filter((each) => each.node === node));
    }
  });
  await fc.assert(property, fuzzing(100));
});
