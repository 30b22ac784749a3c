import { expect, test } from '@jest/globals';
import * as fc from 'fast-check';
import { PodShelf } from '../../../lib/kubernetes/watch/shelf.ts';
import { fuzzing } from '../../support/fuzzing.ts';

function contentsOf(shelf) {
  const contents = [];
  shelf.forEach((pod, uid) => contents.push([uid, pod]));
  return contents.sort(([a], [b]) => a.localeCompare(b));
}

test('it holds what a map would, as pods are created, bound, changed and deleted', async () => {
  const change = fc.record({ number: fc.nat(7), binds: fc.boolean(), deletes: fc.boolean() });
  await fc.assert(
    fc.property(fc.array(change, { maxLength: 40, size: 'max' }), (changes) => {
      const [shelf, map] = [new PodShelf(), new Map()];
      for (const [version, { number, binds, deletes }] of changes.entries()) {
        const uid = `pod-${number}`;
        const bound = binds || map.get(uid)?.bound === true;
        // A pod can be bound to another node than the one that it was aimed at.
        const pod = { uid, bound, node: bound ? `node-${number % 3}` : 'node-0', version };

        expect(shelf.get(uid, pod)).toBe(map.get(uid));
        for (const each of [shelf, map]) each[deletes ? 'delete' : 'set'](uid, pod);
      }

      expect([shelf.size, contentsOf(shelf)]).toEqual([map.size, contentsOf(map)]);
    }),
    fuzzing(500),
  );
});
